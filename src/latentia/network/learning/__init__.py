"""Learning a Bayesian network's tables and structure from a table of cases."""
