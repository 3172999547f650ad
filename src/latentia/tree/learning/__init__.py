"""Growing, pruning and cross-validating a tree."""
