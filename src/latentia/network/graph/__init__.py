"""Algorithms on numbered variables and their edges. They know no names of states and no probabilities."""
