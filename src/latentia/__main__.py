"""`python -m latentia` is the `latentia` command."""

from latentia.cli.main import run

if __name__ == "__main__":
    run()
