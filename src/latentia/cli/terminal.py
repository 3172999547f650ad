"""What a command says: its result on standard output; progress and warnings on standard error."""

import contextlib
import errno
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO

from latentia.cli.options import Common
from latentia.core.progress import Progress
from latentia.report.progress import Display, TerminalBar, is_terminal
from latentia.report.result import Finding
from latentia.report.text import CONTROL, as_lines

_NOBODY_LISTENS = errno.EPIPE, errno.EIO, errno.EINVAL  # a closed pipe, a closed terminal, a closed pipe on Windows


def silence(stream: TextIO) -> None:
    """Send what is still written to a closed stream nowhere. Python's last flush would fail too."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: str, stream: TextIO, go_on: bool = True) -> None:
    """Print a line. If nobody listens any more, as under `| head`, go on in silence or raise BrokenPipeError."""
    try:
        print(CONTROL.sub(" ", text), file=stream, flush=True)
    except OSError as error:
        if error.errno not in _NOBODY_LISTENS:
            raise
        if not go_on:
            raise BrokenPipeError from None
        silence(stream)


class Terminal:
    """One command's voice."""

    def __init__(self, common: Common) -> None:
        self._common = common
        self._display = Display(TerminalBar if is_terminal() else None, self.note)
        self._said: set[str] = set()

    def note(self, text: str) -> None:
        """Say what is going on."""
        if not self._common.quiet:
            say(text, sys.stderr)

    def warn(self, text: str) -> None:
        """Say what must be heard, even under --quiet."""
        self._display.clear()
        say(text, sys.stderr)

    def warnings(self, messages: Iterable[str]) -> None:
        """Give each warning once."""
        for message in messages:
            if self._is_new(message):
                self.warn(f"Warning: {message}")

    def _is_new(self, message: str) -> bool:
        is_new = message not in self._said
        self._said.add(message)
        return is_new

    def _print(self, text: str) -> None:
        say(text, sys.stdout, go_on=self._common.output is not None)

    def summary(self, *lines: str) -> None:
        """Print lines of the readable result, unless JSON was asked for."""
        if lines and not self._common.json:
            self._print("\n".join(lines))

    def findings(self, make: Callable[[], Iterable[Finding]]) -> None:
        """Print a result's findings, unless JSON was asked for."""
        if not self._common.json:
            self.summary(*as_lines(make()))

    def table(self, table: Any) -> None:
        """Print a table as CSV, unless JSON was asked for."""
        from latentia.io.tidy import print_csv

        if not self._common.json:
            print_csv(sys.stdout, table.replace("\t|\r", " ", regex=True))

    def json(self, make: Callable[[], dict[str, Any]]) -> None:
        """Print the result as JSON, if that was asked for."""
        if self._common.json:
            self._print(json.dumps(make(), allow_nan=False))

    def watch(self, progress: Progress) -> None:
        """Show how far a method has come."""
        if not self._common.quiet:
            self._display.watch(progress)

    def _note_compiling(self) -> None:
        message = "Compiling for this processor. It takes some seconds, once; the result is cached."
        if self._is_new(message):
            self.note(message)

    @contextlib.contextmanager
    def speaking(self, compiles: bool = True) -> Iterator["Terminal"]:
        """Announce compilation and word Python's warnings plainly while a command runs; then clear the bar away."""
        with contextlib.ExitStack() as stack:
            if compiles:
                from latentia.core.compile import on_compile

                stack.enter_context(on_compile(self._note_compiling))
            stack.enter_context(warnings.catch_warnings())
            warnings.showwarning = lambda message, *_, **__: self.warnings([str(message)])
            stack.callback(self._display.clear)
            yield self
