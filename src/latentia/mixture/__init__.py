"""Naive Bayes mixtures: latent classes with all, some or no labels."""
