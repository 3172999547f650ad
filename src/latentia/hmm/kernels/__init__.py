"""The compiled passes over a sequence."""
