"""The command line. Its modules import NumPy and the models only once a command runs."""
