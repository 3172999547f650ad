"""What a command says: its result on standard output; progress and warnings on standard error."""

import contextlib
import json
import math
import re
import shutil
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from latentia.cli.options import REPORT, Common
from latentia.core.progress import Progress

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_LOG_SECONDS = 5  # between lines of progress, where standard error is not a terminal


def say(text: str, stream: TextIO) -> None:
    """Print a line. Control characters in users' text must not steer the terminal."""
    print(_CONTROL.sub(" ", text), file=stream, flush=True)


def aligned(rows: list[list[str]]) -> list[str]:
    """Return the lines of a table whose columns are right-aligned, but for the last."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]).rstrip() for row in rows]


class Terminal:
    """One command's voice."""

    def __init__(self, common: Common) -> None:
        self._common = common
        self._bar: Any = None
        self._label, self._started, self._logged = "", 0.0, 0.0
        self._compiling = False

    def note(self, text: str) -> None:
        """Say what is going on."""
        if not self._common.quiet:
            say(text, sys.stderr)

    def warn(self, text: str) -> None:
        """Say what must be heard, even under --quiet."""
        self._end()
        say(text, sys.stderr)

    def cautions(self, warnings: Iterable[str]) -> None:
        """Say a result's warnings."""
        for warning in warnings:
            self.warn(f"Warning: {warning}")

    def table(self, table: Any, name: str) -> None:
        """Give a table as the result: in the output folder, or else as CSV on standard output."""
        from latentia.io.tidy import print_csv, write_csv

        if folder := self._common.output:
            write_csv(folder / name, table)
            self.summary(f"Wrote {folder / name}.")
        elif not self._common.json:
            print_csv(sys.stdout, table.replace(_CONTROL, " ", regex=True))
        if self._common.json:
            self.result({"n_rows": len(table), "columns": {str(name): own.tolist() for name, own in table.items()}})

    def summary(self, *lines: str) -> None:
        """Print lines of the readable result, unless JSON was asked for."""
        if not self._common.json:
            say("\n".join(lines), sys.stdout)

    def conclude(self, folder: Path | None) -> None:
        """End a fit's summary with where its results are."""
        if folder:
            self.summary("", f"The model and tables are in {folder}.", f"Open the report: {folder / REPORT}")
        else:
            self.summary("", "Nothing was saved. Add -o FOLDER for the model, the tables and a report.")

    def conclude_table(self, folder: Path | None, name: str) -> None:
        """End the summary of `apply` with where its table is."""
        self.summary("", f"Wrote {folder / name}." if folder else "Nothing was saved. Add -o FOLDER for a table.")

    def result(self, value: dict[str, Any]) -> None:
        """Print the JSON result, if it was asked for."""
        if self._common.json:
            print(json.dumps(value, allow_nan=False), flush=True)

    def watch(self, progress: Progress) -> None:
        """Show how far a method has come."""
        if self._common.quiet:
            return
        label, done, total, status, minor, unit = progress
        now = time.monotonic()
        if label != self._label:
            self._begin(label, total)
            self._logged = now if minor else -math.inf
        if done >= total:
            self._end()
            if not minor:
                self.note(f"{label}: {total:,.0f} {unit} in {now - self._started:.1f} s. {status}".rstrip())
        elif self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, status=status)
        elif now - self._logged > _LOG_SECONDS:
            self._logged = now
            self.note(f"{label}: {done:,.0f} of {total:,.0f} {unit}. {status}".rstrip())

    def _begin(self, label: str, total: float) -> None:
        self._end()
        self._label, self._started = label, time.monotonic()
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            columns = progress.BarColumn(20), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
            self._bar = progress.Progress(
                label,
                *columns,
                "{task.fields[status]}" * (shutil.get_terminal_size().columns >= 100),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(label, total=total, status="")
            self._bar.start()

    def _end(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar, self._label = None, ""

    def _note_compiling(self) -> None:
        if not self._compiling:
            self._compiling = True
            self.note("Compiling for this processor. It takes some seconds, once; the result is cached.")

    @contextlib.contextmanager
    def speaking(self) -> Iterator["Terminal"]:
        """Announce compilation and word warnings plainly while a command runs; then clear the bar away."""
        from latentia.core.compile import on_compile

        with on_compile(self._note_compiling), warnings.catch_warnings():
            said: set[str] = set()

            def show(message: Warning | str, *_: Any, **__: Any) -> None:
                if str(message) not in said:
                    said.add(str(message))
                    say(f"Warning: {message}", sys.stderr)

            warnings.showwarning = show
            try:
                yield self
            finally:
                self._end()
