"""Bayesian and Markov networks of discrete variables."""
