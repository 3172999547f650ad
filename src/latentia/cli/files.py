"""The files that a command reads and writes."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from latentia.cli.options import Common, Input, Types
from latentia.cli.terminal import Terminal
from latentia.core.errors import InputError
from latentia.data.columns import Typing
from latentia.data.sheet import Sheet
from latentia.io.archive import MODEL_FILE
from latentia.io.formats import Reading, read_table
from latentia.io.output import prepare_folder
from latentia.wording import listed

if TYPE_CHECKING:
    from latentia.text.documents import Documents


def reading_of(flags: Input) -> Reading:
    """Return what the flags say about the file."""
    return Reading(**dataclasses.asdict(flags))


def typing_of(flags: Input, types: Types) -> Typing:
    """Return what the flags say about a table's columns."""
    return Typing(flags.columns, flags.ignore, **vars(types))


def read_sheet(path: Path, flags: Input, types: Types, expected: Sequence[str] = ()) -> Sheet:
    """Read a table as the flags say, for a new model or for one that had the `expected` columns."""
    return Sheet(read_table(path, reading_of(flags).like(expected)), typing_of(flags, types))


def one_input(paths: Sequence[Path]) -> Path:
    """Return the only input."""
    if len(paths) > 1:
        raise InputError("This model is applied to one table or folder at a time.")
    return paths[0]


def check_figures(kind: str | None, common: Common) -> None:
    """Raise if figures are asked for and have nowhere to go."""
    if common.output is None and kind:
        raise InputError("--figures writes files. Say where with -o FOLDER.")


def read_input(paths: Sequence[Path], flags: Input, usual_column: str | None = None) -> "Documents":
    """Read documents as the flags say."""
    from latentia.text.readers import read_documents  # slow to import, and tables do not need it

    return read_documents(paths, reading_of(flags), usual_column)


def warn_of_leftovers(terminal: Terminal, folder: Path, patterns: Iterable[str]) -> None:
    """Name the outputs in a folder that are older than its model, and so describe another."""
    saved = (folder / MODEL_FILE).stat().st_mtime_ns
    found = (path for pattern in patterns for path in folder.glob(pattern) if path.stat().st_mtime_ns < saved)
    if names := sorted({path.relative_to(folder).as_posix() for path in found}):
        terminal.warn(f"Warning: left from an earlier run, and not about this model: {listed(names)}.")


@contextlib.contextmanager
def open_output(folder: Path | None, names: Iterable[str], inputs: Iterable[Path]) -> Iterator[None]:
    """Make the output folder, unless a file that would be written there is an input. A new one left empty goes."""
    if folder is None:
        yield
        return
    existing = [folder / name for name in names if (folder / name).is_file()]
    for path in inputs:
        if path.is_file() and any(map(path.samefile, existing)):
            raise InputError(f"{path}: is an input, and the results would replace it. Choose another folder with -o.")
    is_new = not folder.exists()
    prepare_folder(folder)
    try:
        yield
    finally:
        if is_new:
            with contextlib.suppress(OSError):
                folder.rmdir()
