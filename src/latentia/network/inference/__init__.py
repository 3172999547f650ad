"""Exact and sampled inference: from a network and evidence to marginals, explanations and draws."""
