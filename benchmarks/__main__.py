"""Run benchmarks, and write what they print into the manual: `python -m benchmarks ["topics sweeps" tree ...]`."""

import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
TOPICS = (
    "defaults",
    "coherence",
    "sweeps",
    "scaling",
    "sections",
    "effects",
    "covariates",
    "covariate-sweeps",
    "vectors",
    "steps",
    "segments",
    "verdicts",
    "commands",
)
JOBS = (
    *(f"topics {part}" for part in TOPICS),
    "mixture",
    "mixture_studies",
    "emissions",
    "hmm",
    "cluster",
    "tree",
    "network",
    "reading",
    "documents",
    "small",
)
_OPENING = (
    "# Measurements\n\n`make bench` writes this page. [Performance](performance.md) sums it up and gives the method.\n"
)
_CASES = "threads", "states", "pass", "depth"  # columns
_HEADER = "| benchmark | times as fast as the peer | targets met | missed |\n| --- | --- | --- | --- |\n"


def _summary(job, title, table):
    """Return a table's row in the summary, or nothing if it has neither ratios nor targets."""
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
    measured = re.findall(
        r"(\d[\d.,]*)×(?!,)", table.partition("\n")[2]
    )  # a target has a comma and its verdict after it
    ratios = sorted(float(ratio.replace(",", "")) for ratio in measured)
    n_met, n_missed = len(re.findall(r"\bmet\b", table)), table.count("**missed**")
    if not (ratios or n_met or n_missed):
        return ""
    named = table.splitlines()[0].strip("| ").split(" | ")
    missed = (_case(named, row) for row in rows if "**missed**" in "".join(row))
    span = " to ".join(dict.fromkeys(f"{ratio:g}" for ratio in ratios[:1] + ratios[-1:]))
    met = f"{n_met} of {n_met + n_missed}" * bool(n_met + n_missed)
    link = f"[{job.split()[0]}](measurements.md#{job.replace(' ', '-')})"
    return f"| {link}: {title} | {span} | {met} | {'all' if n_missed > 1 and not n_met else '; '.join(missed)} |\n"


def _case(header, row):
    """Name a row by its first cell, and by the next ones that say what was run."""
    cells = [(name, cell) for at, (name, cell) in enumerate(zip(header, row, strict=False)) if not at or name in _CASES]
    return ", ".join(f"{name} {cell}" if cell.isdigit() else cell for name, cell in cells)


def record(job, output):
    """Replace one benchmark's tables, and make the summary anew from all."""
    page, summary = DOCS / "measurements.md", DOCS / "performance.md"
    parts = re.split(r"^## (.*)\n", page.read_text("utf-8"), flags=re.MULTILINE)
    found = dict(zip(parts[1::2], parts[2::2], strict=True)) | {job: output}
    found = {name: found[name].strip() for name in JOBS if name in found}
    page.write_text(_OPENING + "".join(f"\n## {name}\n\n{text}\n" for name, text in found.items()), "utf-8")
    tables = (
        (name, *table) for name, text in found.items() for table in re.findall(r"### (.*)\n\n((?:\|.*\n?)+)", text)
    )
    rows = _HEADER + "".join(_summary(*table) for table in tables)
    summary.write_text(re.sub(r"\| benchmark \|.*\n(\|.*\n)*", lambda _: rows, summary.read_text("utf-8")), "utf-8")


def main(jobs):
    if not set(jobs) <= set(JOBS):
        sys.exit(f"The benchmarks are: {', '.join(JOBS)}.")
    for job in jobs:
        command, lines = [sys.executable, "-m", *f"benchmarks.{job}".split()], []
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
            for line in process.stdout:
                print(line, end="", flush=True)
                lines.append(line)
        if process.returncode:
            sys.exit(f"{job} failed, and its tables are left as they were.")
        record(job, "".join(lines))


if __name__ == "__main__":
    main(sys.argv[1:] or JOBS)
