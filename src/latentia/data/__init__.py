"""Tables as variables: each column's type and role is decided here, once, for every family."""
