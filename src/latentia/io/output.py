"""Writing files so that a failure leaves the old one whole."""

import contextlib
import errno
import os
import secrets
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from latentia.core.errors import InputError
from latentia.io.source import PathLike
from latentia.wording import printable


def _in_use(path: Path) -> InputError:
    return InputError(f"{path}: is open in another program, or is read-only. Close it, or choose another place.")


def unwritable(path: Path, error: OSError) -> InputError:
    """Word a failure to write. Windows denies access to a file that a spreadsheet or a viewer has open."""
    if path.is_file() and (isinstance(error, PermissionError) or error.errno in (errno.EBUSY, errno.ETXTBSY)):
        return _in_use(path)
    return InputError(f"{path}: cannot be written ({error.strerror}). Free some space or choose another place.")


def require_closed(path: Path) -> None:
    """Raise if there is a file here that another program will not let go of."""
    try:
        if path.is_file():
            path.open("r+b").close()
    except PermissionError:
        raise _in_use(path) from None
    except OSError as error:
        raise unwritable(path, error) from None


def prepare_folder(folder: Path) -> None:
    """Make an output folder and check that it takes files, before any long work is done for it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except FileExistsError:
        raise InputError(f"{folder}: is a file, and the output must be a folder. Choose another name.") from None
    except OSError as error:
        raise unwritable(folder, error) from None


def _part_name(path: Path, middle: str) -> str:
    return f".{zlib.crc32(os.fsencode(path.name)):08x}-{middle}.part"


def discard_parts(path: Path) -> None:
    """Remove what a killed process had begun to write in this file's place."""
    for part in path.parent.glob(_part_name(path, "*")):
        part.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing(target: PathLike) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the target's place once it is complete and on disk."""
    path = Path(target)
    temporary = path.parent / _part_name(path, secrets.token_hex(6))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise unwritable(path, error) from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text, without control characters."""
    with replacing(path) as file:
        file.write(printable(text).encode("utf-8", "replace"))
