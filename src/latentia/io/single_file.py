"""An output that is one named file, such as a drawing or a converted network."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from latentia.core.errors import InputError
from latentia.io.folder import CHANGED, FOREIGN, refusal, refuse_input
from latentia.io.ledger import LEDGER, SINGLE_FILES, Entry, digest_of, read_ledger, recorded_files, write_ledger
from latentia.io.manifest import read_label
from latentia.io.output import prepare_folder, require_closed


def _protection(path: Path, kind: str | None) -> str:
    """Say why an existing file must not be replaced, or nothing if it may."""
    recorded = recorded_files(read_ledger(path.parent / SINGLE_FILES)).get(path.name)
    if recorded is not None:
        return "" if recorded == digest_of(path) else CHANGED
    if label := read_label(path):
        return "" if label.kind == kind else f"is another of latentia's files ({label.kind})"
    if path.name in recorded_files(read_ledger(path.parent / LEDGER)):
        return "is one of the files that another command saved in this folder"
    return FOREIGN


@contextlib.contextmanager
def output_file(path: Path, inputs: Sequence[Path], overwrite: bool, kind: str | None = None) -> Iterator[None]:
    """Raise, before any work, unless this file may be written within.

    An archive of the given `kind` shows by itself who wrote it. Any other file is noted in a ledger beside it.
    """
    if path.is_dir():
        raise InputError(f"{path}: is a folder, and the result is one file. Give the file's own name.")
    refuse_input(path, inputs)
    if path.is_file() and not overwrite and (why := _protection(path, kind)):
        raise refusal(path, why)
    require_closed(path)
    prepare_folder(path.parent)
    yield
    if kind is None:
        ledger = read_ledger(path.parent / SINGLE_FILES)
        ledger = {name: entry for name, entry in ledger.items() if (path.parent / name).exists()}
        write_ledger(path.parent / SINGLE_FILES, ledger | {path.name: Entry({path.name: digest_of(path)})})
