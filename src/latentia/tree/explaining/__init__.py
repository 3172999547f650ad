"""A fitted tree as words, paths, tables and a picture, and as the rules behind another model's groups."""
