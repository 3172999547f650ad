"""The results of questions that are put to a network."""
