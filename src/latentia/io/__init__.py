"""Files: bytes to text, tables, model files and writes that cannot leave half a file."""
