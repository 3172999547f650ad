"""The user's cache of sentence vectors: a database for each encoder, in which a text is known by its hash.

It also notes where an encoder's folder is, which a model file must not say. A cache that cannot be used costs time
and never a run.
"""

import contextlib
import hashlib
import os
import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.io.output import replacing

_RECIPE = 1  # raise it when a text's vector changes
_PATIENCE_SECONDS = 30  # with another run that is writing


def cache_folder() -> Path:
    """Return where the vectors are kept."""
    if own := os.environ.get("LATENTIA_CACHE"):
        return Path(own).expanduser() / "vectors"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "latentia" / "vectors"


def _private_folder() -> Path:
    """Make the folder, for this user alone: a vector tells much about its text."""
    cache_folder().mkdir(0o700, parents=True, exist_ok=True)
    return cache_folder()


def remember_folder(digest: str, folder: Path) -> None:
    """Note where the encoder with this digest lies."""
    with contextlib.suppress(OSError, InputError), replacing(_private_folder() / f"{digest}.folder") as file:
        file.write(os.fsencode(folder.resolve()))


def remembered_folder(digest: str) -> Path | None:
    """Return the folder in which this user last named the encoder with this digest."""
    with contextlib.suppress(OSError):
        return Path(os.fsdecode((cache_folder() / f"{digest}.folder").read_bytes()))
    return None


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


class VectorCache:
    """One encoder's vectors."""

    def __init__(self, digest: str, n_dimensions: int) -> None:
        self._path = cache_folder() / f"{digest}-{_RECIPE}.sqlite"
        self._n_bytes = 2 * n_dimensions
        self._database: sqlite3.Connection | None = None
        with self._or_giving_up():
            _private_folder()
            self._database = sqlite3.connect(self._path, _PATIENCE_SECONDS)
            self._database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

    @contextlib.contextmanager
    def _or_giving_up(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.close()
            warnings.warn(
                f"{self._path}: cannot keep the sentence vectors ({error}), so the next run makes them again. Delete "
                "it, or name another folder in the environment variable LATENTIA_CACHE.",
                stacklevel=2,
            )

    def find(self, texts: Sequence[str]) -> dict[str, FloatArray]:
        """Return the vectors of those texts that are known."""
        found = {}
        with self._or_giving_up():
            for text in texts if self._database else ():
                assert self._database
                row = self._database.execute("SELECT vector FROM vectors WHERE key = ?", (_key(text),)).fetchone()
                if row and len(row[0]) == self._n_bytes:
                    found[text] = np.frombuffer(row[0], "<f2")
        return found

    def add(self, texts: Sequence[str], vectors: FloatArray) -> None:
        """Keep vectors."""
        if self._database:
            rows = zip(map(_key, texts), (vector.tobytes() for vector in vectors.astype("<f2")), strict=True)
            with self._or_giving_up(), self._database:
                self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def close(self) -> None:
        """Let the database go."""
        if self._database:
            self._database.close()
        self._database = None
