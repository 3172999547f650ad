"""The files that a command reads and writes."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from latentia.cli.options import Input
from latentia.core.errors import InputError
from latentia.core.wording import listed
from latentia.io.output import prepare_folder
from latentia.text.documents import Documents
from latentia.text.readers import Reading, read_documents


def read_input(paths: Sequence[Path], flags: Input, usual_column: str | None = None) -> Documents:
    """Read documents as the flags say."""
    return read_documents(paths, Reading(**dataclasses.asdict(flags)), usual_column)


def left_over(folder: Path, patterns: Iterable[str], model: Path) -> str:
    """Name the outputs in a folder that are older than its model, and so describe another."""
    saved = model.stat().st_mtime_ns
    found = (path for pattern in patterns for path in folder.glob(pattern) if path.stat().st_mtime_ns < saved)
    names = sorted({path.relative_to(folder).as_posix() for path in found})
    return f"Warning: left from an earlier run, and not about this model: {listed(names)}." if names else ""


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
