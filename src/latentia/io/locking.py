"""One run at a time in an output folder. The system lifts the lock when a process ends, however it ends."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from latentia.core.errors import InputError
from latentia.io.output import unwritable

_LOCK = ".latentia-lock"


def _lock(file: BinaryIO) -> bool:
    """Return False if another process holds the lock."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:  # some network file systems have no locks
        return True
    return True


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder, or raise at once if another run does."""
    path = folder / _LOCK
    try:
        file = path.open("ab")
    except OSError as error:
        raise unwritable(folder, error) from None
    with file:
        # A run that has just ended may have removed the file that was opened here.
        if not (_lock(file) and path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat())):
            raise InputError(f"{folder}: another run is writing here. Wait for it to end, or choose another folder.")
        try:
            yield
        finally:
            if sys.platform == "win32":  # where an open file cannot be removed
                file.close()
            with contextlib.suppress(OSError):
                path.unlink()
