"""Findings as lines of text."""

import html
import re
from collections.abc import Iterable, Iterator

from latentia.report.result import Finding, Grid

CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # in users' text, these must not steer the terminal
_NOTEBOOK_LINES = 41


def aligned(rows: Grid) -> list[str]:
    """Return the lines of a table whose columns are right-aligned, but for the last."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]).rstrip() for row in rows]


def as_lines(findings: Iterable[Finding]) -> Iterator[str]:
    """Yield each sentence, and each row of each table."""
    for finding in findings:
        if isinstance(finding, str):
            yield finding
        else:
            yield from aligned(finding)


def for_notebook(heading: str, findings: Iterable[Finding]) -> dict[str, str]:
    """Return a summary by media type. A long one keeps its beginning and its end, where the verdicts are."""
    lines = CONTROL.sub(" ", "\n".join(as_lines(findings))).strip("\n").split("\n")
    if len(lines) > _NOTEBOOK_LINES:
        half = _NOTEBOOK_LINES // 2
        lines[half:-half] = [f"… {len(lines) - 2 * half:,} more lines …"]
    text = "\n".join([heading, "", *lines])
    return {"text/plain": text, "text/html": f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>'}


def and_more(n_all: int, n_shown: int) -> list[str]:
    """Return the line that ends a list which was cut short, or none."""
    return [f"and {n_all - n_shown:,} more"] if n_all > n_shown else []
