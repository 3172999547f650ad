"""Small jobs as whole commands, start-up included, on a warm cache and on none: `python -m benchmarks.small`."""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import DATA, ENVIRONMENT, alternate, run, table, verdict

JOBS = {
    "a network query": "network query student.bif S --given B=T",
    "the tumor tree": "tree fit tumors.csv --target Malignant --algorithm id3",
    "decoding 128 tokens": "hmm decode hmm-paras",
}
FIRST_JOBS = {
    "topics": ["topics", "fit", DATA / "text" / "gadarian.csv", "-k", "3"],
    "mixture": ["mixture", "fit", DATA / "classes" / "carcinoma.csv", "-k", "3"],
    "hmm": ["hmm", "fit", DATA / "sequences" / "geyser.csv", "-k", "2"],
    "cluster": ["cluster", "fit", DATA / "clusters" / "iris.csv", "-k", "3"],
    "tree": ["tree", "fit", "tumors.csv", "--target", "Malignant"],
    "network": JOBS["a network query"].split(),
}
ROOT = Path(__file__).parents[1]
RELEASE = "5fae766"  # version 0.1.0


def run_command(arguments, environment):
    command = [sys.executable, "-m", "latentia", *arguments]
    subprocess.run(command, cwd=ROOT / "examples", env=environment, check=True, capture_output=True)


def _row(name, arguments, folder):
    def call(*more):
        return lambda: run_command([*arguments.split(), *more], ENVIRONMENT)

    return name, *(f"{seconds:.2f} ({verdict(seconds < 2)})" for seconds in alternate([call(), call("-o", folder)]))


def commands():
    with tempfile.TemporaryDirectory() as folder:
        rows = (_row(*job, folder) for job in JOBS.items())
        table("Seconds for a small job, against a target of 2", ["job", "the answer", "with its report"], rows)


def _first_row(family, arguments, released):
    def cold(source):
        def call():
            with tempfile.TemporaryDirectory() as folder:
                environment = ENVIRONMENT | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": f"{folder}/cache"}
                run_command([*arguments, "-o", f"{folder}/results"], environment)

        return call

    now, then = alternate([cold(ROOT / "src"), cold(released)], rounds=1)
    return family, f"{now:.1f}", f"{then:.1f}", f"{now / then:.2f}, {verdict(now <= then / 2)}"


@contextlib.contextmanager
def released_source():
    """Yield a folder with the source of the last release."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, check=True, capture_output=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        yield Path(folder) / "src"


def first_runs():
    with released_source() as released:
        rows = (_first_row(*job, released) for job in FIRST_JOBS.items())
        table("Seconds for a first run, with its report", ["family", "now", "version 0.1.0", "at most half"], rows)


if __name__ == "__main__":
    run({"commands": commands, "first": first_runs}, [])
