"""Small jobs as whole commands, start-up included, on a warm cache: `python -m benchmarks.small`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import ENVIRONMENT, alternate, run, table, verdict

JOBS = {
    "a network query": "network query student.bif S --given B=T",
    "the tumor tree": "tree fit tumors.csv --target Malignant --algorithm id3",
    "decoding 128 tokens": "hmm decode hmm-paras",
}


def _row(name, arguments, folder):
    def call(*more):
        command, examples = (
            [sys.executable, "-m", "latentia", *arguments.split(), *more],
            Path(__file__).parents[1] / "examples",
        )
        return lambda: subprocess.run(command, cwd=examples, env=ENVIRONMENT, check=True, capture_output=True)

    return name, *(f"{seconds:.2f} ({verdict(seconds < 2)})" for seconds in alternate([call(), call("-o", folder)]))


def commands():
    with tempfile.TemporaryDirectory() as folder:
        rows = (_row(*job, folder) for job in JOBS.items())
        table("Seconds for a small job, against a target of 2", ["job", "the answer", "with its report"], rows)


if __name__ == "__main__":
    run({"commands": commands}, [])
