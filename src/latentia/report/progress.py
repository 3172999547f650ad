"""Showing a method's progress: as a bar in a terminal or a notebook, and as occasional lines in a log."""

import contextlib
import html
import math
import multiprocessing
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from latentia.core.progress import Progress, Watcher

_LOG_SECONDS = 5  # between lines, where there is no bar
_PATIENCE_SECONDS = 0.5  # in Python, a fit that ends sooner shows nothing
_REFRESH_SECONDS = 0.1


def _counts(progress: Progress) -> str:
    return f"{progress.label}: {progress.done:,.0f} of {progress.total:,.0f} {progress.unit}. {progress.status}".strip()


class Bar(Protocol):
    """The picture of one stage's progress."""

    def show(self, progress: Progress) -> None:
        """Bring it up to date."""

    def clear(self) -> None:
        """Take it away."""


class TerminalBar:
    """A bar on standard error."""

    def __init__(self, first: Progress) -> None:
        from rich import progress
        from rich.console import Console

        columns: list[Any] = [progress.BarColumn(20), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()]
        if shutil.get_terminal_size().columns >= 100:
            columns.append("{task.fields[status]}")
        console = Console(stderr=True)
        self._bar = progress.Progress(first.label, *columns, console=console, transient=True, redirect_stdout=False)
        self._task = self._bar.add_task(first.label, total=first.total, completed=int(first.done), status="")
        self._bar.start()

    def show(self, progress: Progress) -> None:
        self._bar.update(self._task, completed=progress.done, total=progress.total, status=progress.status)

    def clear(self) -> None:
        with contextlib.suppress(OSError):  # the terminal was closed
            self._bar.stop()


class NotebookBar:
    """A bar in a notebook's output. It needs no widgets."""

    def __init__(self, first: Progress) -> None:
        self._handle = sys.modules["IPython.display"].display(self._bundle(first), raw=True, display_id=True)
        self._shown = time.monotonic()

    @staticmethod
    def _bundle(progress: Progress) -> dict[str, str]:
        bar = f'<progress value="{progress.done}" max="{progress.total}"></progress>'
        return {"text/html": f"{bar} {html.escape(_counts(progress))}", "text/plain": _counts(progress)}

    def show(self, progress: Progress) -> None:
        if time.monotonic() - self._shown >= _REFRESH_SECONDS:
            self._shown = time.monotonic()
            self._handle.update(self._bundle(progress), raw=True)

    def clear(self) -> None:
        self._handle.update({"text/html": "", "text/plain": ""}, raw=True)


class Display:
    """Follows a method's stages. `log` takes a line when one is done, and in place of a bar if there is none."""

    def __init__(
        self, make_bar: Callable[[Progress], Bar] | None, log: Callable[[str], None] | None, patience: float = 0
    ) -> None:
        self._make_bar = make_bar
        self._log = log
        self._silent_until = time.monotonic() + patience
        self._bar: Bar | None = None
        self._label = ""
        self._started = self._logged = 0.0

    def watch(self, progress: Progress) -> None:
        """Show how far the method has come."""
        now = time.monotonic()
        if progress.label != self._label:
            self.clear()
            self._label, self._started = progress.label, now
            self._logged = now if progress.minor else -math.inf
        if progress.done >= progress.total:
            self.clear()
            if self._log and not progress.minor:
                took = f"{progress.total:,.0f} {progress.unit} in {now - self._started:.1f} s"
                self._log(f"{progress.label}: {took}. {progress.status}".rstrip())
        elif self._bar:
            self._bar.show(progress)
        elif self._make_bar:
            if now >= self._silent_until:
                self._bar = self._make_bar(progress)
        elif self._log and now - self._logged > _LOG_SECONDS:
            self._logged = now
            self._log(_counts(progress))

    def clear(self) -> None:
        """End the present stage."""
        if self._bar:
            self._bar.clear()
        self._bar, self._label = None, ""


def is_terminal() -> bool:
    """Say whether a person is watching standard error."""
    return bool(getattr(sys.stderr, "isatty", bool)())


def _python_bar() -> Callable[[Progress], Bar] | None:
    if threading.current_thread() is not threading.main_thread() or multiprocessing.parent_process():
        return None  # the fits of a parallel search would draw over each other
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    if getattr(shell, "kernel", None) is not None:
        return NotebookBar
    return TerminalBar if is_terminal() else None


@contextlib.contextmanager
def shown_progress(quiet: bool) -> Iterator[Watcher | None]:
    """Give a fit in Python its watcher: a bar in a terminal or a notebook, and elsewhere nothing."""
    if quiet or (make_bar := _python_bar()) is None:
        yield None
        return
    display = Display(make_bar, None, _PATIENCE_SECONDS)
    try:
        yield display.watch
    finally:
        display.clear()
