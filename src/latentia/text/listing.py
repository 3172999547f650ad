"""The user's files in a folder or a zip: all but hidden ones and latentia's own output."""

import contextlib
import functools
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from latentia.core.errors import InputError
from latentia.io.ledger import LEDGER, MALLET_FILES, MODEL_FILE, SINGLE_FILES, parse_ledger, recorded_files
from latentia.io.source import MOST_EXPANSION, is_bomb, unreadable
from latentia.text.formats.prose import ENCRYPTED, TOO_LARGE, Unreadable

READ_ERRORS = OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError, ValueError
_HIDDEN = ".", "~$", "__MACOSX", "Icon\r"
_SYSTEM_FILES = "Thumbs.db", "desktop.ini"
_MOST_LEDGER = 16 << 20
_IS_ENCRYPTED, _HAS_UTF8_NAME = 0x1, 0x800  # flags of a zip's member


class Source(NamedTuple):
    """A file that may be a document."""

    name: str  # its id
    path: Path  # for messages and its extension. That of a zip's member is never opened
    open: Callable[[], IO[bytes]]


def file_source(path: Path, name: str) -> Source:
    """Return a file on disk under an id."""
    return Source(name, path, lambda: path.open("rb"))


def _own_output(sources: dict[str, Source]) -> Callable[[str], bool]:
    """Return a test of whether latentia wrote a file."""
    written, models = set[str](), list[str]()
    for name, source in sources.items():
        last = name.rpartition("/")[2]
        folder = name.removesuffix(last)
        if last in (LEDGER, SINGLE_FILES):
            with contextlib.suppress(Unreadable, *READ_ERRORS), source.open() as file:
                written |= {folder + own for own in recorded_files(parse_ledger(file.read(_MOST_LEDGER)))}
        elif last == MALLET_FILES[0] and all(folder + own in sources for own in MALLET_FILES):
            written |= {folder + own for own in MALLET_FILES}
        elif last == MODEL_FILE and folder:
            models.append(name)
    # An output folder of format 1 has no ledger, so all of it is left out.
    unrecorded = tuple(name.removesuffix(MODEL_FILE) for name in models if name not in written)
    return lambda name: name in written or name.startswith(unrecorded)


def _is_hidden(name: str) -> bool:
    return name.endswith(_SYSTEM_FILES) or any(part.startswith(_HIDDEN) and part != ".." for part in name.split("/"))


def _users_files(sources: dict[str, Source]) -> list[Source]:
    is_output = _own_output(sources)
    names = (name for name in sources if not _is_hidden(name) and not is_output(name))
    return [sources[name] for name in sorted(names, key=lambda name: name.split("/"))]


def list_folder(folder: Path) -> list[Source]:
    """Return the files in a folder and below. A folder that cannot be listed is one file that cannot be opened."""
    sources = {}

    def add(path: Path, name: str) -> None:
        sources[name] = file_source(path, name)

    def add_closed(error: OSError) -> None:
        if Path(error.filename) == folder:
            raise unreadable(folder, error)
        add(Path(error.filename), Path(error.filename).relative_to(folder).as_posix())

    for place, folders, files in os.walk(folder, onerror=add_closed):
        folders[:] = [name for name in folders if not name.startswith(_HIDDEN)]
        parent = Path(place)
        prefix = "".join(f"{part}/" for part in parent.relative_to(folder).parts)
        for name in files:
            if (path := parent / name).is_file() or not path.exists():  # a pipe would block; a broken link is reported
                add(path, prefix + name)
    return _users_files(sources)


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _HAS_UTF8_NAME:  # macOS and Linux write UTF-8 without saying so
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return PurePosixPath(name.replace("\\", "/")).as_posix().lstrip("/")


def _open_member(bundle: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & _IS_ENCRYPTED:
        raise Unreadable(ENCRYPTED)
    if is_bomb(member.file_size, member.compress_size):
        raise Unreadable(TOO_LARGE)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # which alone unpack in bounded steps
        raise Unreadable("as packed by another method than deflate")
    return io.BufferedReader(bundle.open(member))  # type: ignore[type-var]


@contextlib.contextmanager
def list_zip(path: Path) -> Iterator[list[Source]]:
    """Give the files in a zip, under the names that they have in the folder that was packed."""
    try:
        bundle = zipfile.ZipFile(path)
    except OSError as error:
        raise unreadable(path, error) from None
    except READ_ERRORS as error:
        raise InputError(f"{path}: the zip is damaged or cut short ({error}). Copy it again.") from None
    with bundle:
        members = [member for member in bundle.infolist() if not member.filename.endswith(("/", "\\"))]
        if is_bomb(sum(member.file_size for member in members), path.stat().st_size):
            raise InputError(
                f"{path}: unpacks to over {MOST_EXPANSION} times its size, which no real documents do. "
                "If it is what you meant, unpack it first."
            )
        names = list(map(_member_name, members))
        if len(set(names)) < len(names):
            raise InputError(f"{path}: has two files of the same name. Unpack it, and pass the folder.")
        tops = {"".join(name.partition("/")[:2]) for name in names if not _is_hidden(name)}
        top = tops.pop() if len(tops) == 1 and next(iter(tops)).endswith("/") else ""
        sources = [
            Source(name.removeprefix(top), Path(f"{path}/{name}"), functools.partial(_open_member, bundle, member))
            for name, member in zip(names, members, strict=True)
        ]
        yield _users_files({source.name: source for source in sources})
