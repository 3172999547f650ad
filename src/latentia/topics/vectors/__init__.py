"""Sentence vectors: making them, and guiding a topic model by them."""
