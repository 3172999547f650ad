"""Posteriors, paths and forecasts from a table of log-likelihoods."""
