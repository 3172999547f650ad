"""Compiled loops over a forest of buckets. They check nothing."""
