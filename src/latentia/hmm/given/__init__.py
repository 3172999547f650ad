"""Parameters that a user gives, as arrays or as a folder of text files."""
