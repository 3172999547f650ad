"""The files that a command reads and writes."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from latentia.cli.options import Input
from latentia.core.errors import InputError
from latentia.io.output import prepare_folder
from latentia.text.documents import Documents
from latentia.text.readers import Reading, read_documents

MODEL_FILE = "model.latentia"


def read_input(paths: Sequence[Path], flags: Input, usual_column: str | None = None) -> Documents:
    """Read documents as the flags say."""
    fields = dataclasses.asdict(flags)
    lists = {name: fields[name].split(",") for name in ("columns", "ignore") if fields[name] is not None}
    return read_documents(paths, Reading(**fields | lists), usual_column)


def model_path(path: Path) -> Path:
    """Let an output folder stand for the model in it."""
    return path / MODEL_FILE if path.is_dir() else path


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
