"""What all benchmarks share: the data, alternating runs, and tables with a verdict on each target."""

import importlib.metadata
import os
import platform
import statistics
import sys
import time
from pathlib import Path

from llvmlite import binding

DATA = Path(os.environ.get("LATENTIA_DATA", Path(__file__).parents[2] / "shared" / "data"))
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}  # of commands


def timed(work, rest=0):
    """Return the seconds that a call takes, after a rest, and its result."""
    if rest:
        time.sleep(rest)
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def alternate(contestants, rounds=5, rest=0):
    """Return each call's median seconds. They take turns, so that noise falls on all alike; round 0 only warms up."""
    seconds = [[timed(work, rest)[0] for work in contestants] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*seconds[1:], strict=True)]


def verdict(met):
    return "met" if met else "**missed**"


def table(title, header, rows):
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def introduce(packages):
    """Print what is measured and on what, or stop if the data is absent."""
    if not DATA.is_dir():
        sys.exit(f"The reference data is not in {DATA}. Set LATENTIA_DATA; docs/performance.md lists the files.")
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ["latentia", "numba", *packages])
    print(f"{binding.get_host_cpu_name()}, {os.cpu_count()} cores, Python {platform.python_version()}; {versions}")


def run(parts, packages):
    """Run the parts named on the command line, or all."""
    chosen = sys.argv[1:] or list(parts)
    if not set(chosen) <= set(parts):
        sys.exit(f"The parts are {', '.join(parts)}.")
    introduce(packages)
    for name in chosen:
        parts[name]()
