"""The compiled parts of Lloyd's iteration and of its seeding."""
