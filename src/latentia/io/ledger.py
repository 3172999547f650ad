"""The record, in an output folder, of which files latentia wrote there and what they held."""

import hashlib
import json
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from latentia.io.fields import Record
from latentia.io.output import write_text

LEDGER = ".latentia-files.json"
SINGLE_FILES = ".latentia-single-files.json"  # of commands that write one named file, and hold no lock on its folder
MODEL_FILE, REPORT = "model.latentia", "report.html"
MALLET_FILES = "state.gz", "tokens.txt", "doc-topics.txt", "topic-keys.txt"
FIT = "fit"  # the run that made the folder's model


class Entry(NamedTuple):
    """What one run wrote."""

    files: dict[str, str]  # from a path within the folder to the digest of its content
    about_model: bool = False  # the run used the folder's own model, and so is outdated with it
    verified: bool = True  # False if the digests were taken later, and so do not prove that nothing was changed


Ledger = dict[str, Entry]  # by the run's name


def digest_of(path: Path) -> str:
    """Return the digest of a file's content, or nothing if there is no file that can be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def read_files(stored: Any) -> dict[str, str]:
    """Check files and their digests. A ledger may come from someone else, and must not lead out of its folder."""
    for name in stored:
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts or "\\" in name or ":" in name:
            raise ValueError("a file lies outside the folder")
    return {name: str(digest) for name, digest in stored.items()}


_ENTRY = Record(Entry, files=read_files, about_model=bool, verified=bool)


def parse_ledger(content: bytes) -> Ledger:
    """Return a ledger. One that is damaged is empty, which protects every file."""
    try:
        return {name: _ENTRY.read(entry) for name, entry in json.loads(content).items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def read_ledger(path: Path) -> Ledger:
    """Return the ledger in a file. One that is absent is empty."""
    try:
        return parse_ledger(path.read_bytes())
    except OSError:
        return {}


def write_ledger(path: Path, ledger: Ledger) -> None:
    """Replace a ledger."""
    write_text(path, json.dumps({name: _ENTRY.write(entry) for name, entry in ledger.items()}, indent=1) + "\n")


def recorded_files(ledger: Ledger) -> dict[str, str]:
    """Return the files of all runs, with their digests."""
    return {name: digest for entry in ledger.values() for name, digest in entry.files.items()}
