"""The one way in which a command runs: hold the folder, do the work, publish the files, and say what was found."""

import contextlib
import contextvars
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia.cli.options import Common
from latentia.cli.spelling import CommandSpelling
from latentia.cli.terminal import Terminal
from latentia.core.errors import InputError
from latentia.core.signals import held_interrupt
from latentia.families import FAMILIES
from latentia.io.ledger import FIT, MODEL_FILE, REPORT
from latentia.report.commands import recorded_command
from latentia.report.result import Result

if TYPE_CHECKING:
    from latentia.io.folder import OutputFolder

COMMAND_LINE: contextvars.ContextVar[tuple[str, ...]] = contextvars.ContextVar("command_line", default=())
SPELLING: contextvars.ContextVar[CommandSpelling] = contextvars.ContextVar("spelling")


class Run:
    """One command while it works."""

    def __init__(self, common: Common, terminal: Terminal, folder: "OutputFolder | None", figures: str | None) -> None:
        self.terminal = terminal
        self.folder = folder
        self.command = recorded_command(COMMAND_LINE.get())  # for the model and the page
        self._common = common
        self._figures = figures

    @property
    def threads(self) -> int:
        """The number of threads."""
        from latentia.core.threads import resolve_threads

        return resolve_threads(self._common.threads)

    @property
    def seed(self) -> int:
        """The seed of the random numbers."""
        from latentia.core.random import resolve_seed

        return resolve_seed(self._common.seed)

    def expect(self, *names: str) -> None:
        """Claim files that depend on the input. Call it once that is read, and before the fit."""
        if self.folder:
            self.folder.expect(*names)

    def finish(self, result: Result) -> None:
        """Save the result, and only then say it, so that nothing which happens to the terminal can cost a file."""
        written = self._save(result, self.folder) if self.folder else {}
        if result.is_table and not self.folder:
            self.terminal.table(next(iter(result.tables()))[1])
        self.terminal.findings(result.findings)
        self.terminal.warnings([*result.warnings(), *(self.folder.warnings if self.folder else ())])
        if written:
            self.terminal.summary(*([] if result.is_table else [""]), *_where(written))
        elif result.unsaved:
            self.terminal.summary("", f"Nothing was saved. Add -o FOLDER for {result.unsaved}.")
        self.terminal.json(result.as_json)

    def _save(self, result: Result, folder: "OutputFolder") -> dict[str, Path]:
        from latentia.report.files import write_files

        requests: list[int] = []
        try:
            with contextlib.ExitStack() as stack:
                if folder.has_new_model:  # otherwise Ctrl-C loses nothing, and need not wait
                    requests = stack.enter_context(held_interrupt())
                if not folder.is_beside_fit:
                    result.save_model(folder.staging.new / MODEL_FILE)
            if requests:
                raise KeyboardInterrupt
            write_files(result, folder.staging.new, self._figures)
        except BaseException:
            with contextlib.suppress(OSError):
                if folder.has_new_model and (kept := folder.keep_model()):
                    self.terminal.warn(f"The tables and the report were not written. The model is saved as {kept}.")
            raise
        with held_interrupt():  # by now it is quicker to finish
            return folder.publish()


def _where(written: dict[str, Path]) -> list[str]:
    """Say where the results are."""
    page, tables = written.get(REPORT), [path for name, path in written.items() if name.endswith(".csv")]
    lines = []
    if MODEL_FILE in written:
        lines.append(f"The model and tables are in {written[MODEL_FILE].parent}.")
    elif tables:
        lines.append(f"Wrote {', '.join(map(str, tables))}.")
    if page:
        lines.append(f"Open the report: {page}")
    return lines


@contextlib.contextmanager
def running(
    common: Common,
    family: str | None = None,
    files: Sequence[str] = (),
    inputs: Sequence[Path | None] = (),
    *,
    run: str = FIT,
    figures: str | None = None,
    compiles: bool = True,
    **claim: Any,
) -> Iterator[Run]:
    """Run a command's body, which ends with `Run.finish`.

    A command of a `family` takes an output folder, in which it will write `files`. A fit writes its model and its
    report too. `run` and further keywords are those of `io.folder.Claim`. Unless it `compiles`, Numba is not loaded.
    """
    if common.output is None and figures:
        raise InputError("--figures writes files. Say where with -o FOLDER.")
    if common.output is not None and family is None:
        raise InputError("This command has no folder of results, so -o has no use. --json prints them for programs.")
    if family is not None:
        SPELLING.get().family = family
    with contextlib.ExitStack() as stack:
        folder = None
        if common.output is not None and family is not None:
            from latentia.io.folder import Claim, output_folder

            names = [MODEL_FILE, *files, REPORT] if run == FIT else list(files)
            if figures:
                names.append(f"figures/*.{figures}")
            wanted = Claim(FAMILIES[family].kind, names, [path for path in inputs if path], run, **claim)
            folder = stack.enter_context(output_folder(common.output, wanted, common.overwrite))
        yield Run(common, stack.enter_context(Terminal(common).speaking(compiles)), folder, figures)
