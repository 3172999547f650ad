"""From files, tables and arrays to the steps of sequences."""
