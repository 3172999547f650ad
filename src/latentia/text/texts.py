"""Running text that stays in a file until it is asked for."""

import contextlib
import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np

from latentia.core.arrays import IntArray
from latentia.core.errors import InputError

IN_MEMORY = 16 << 20  # bytes of text that are not worth a file


def _no_room(error: OSError) -> InputError:
    return InputError(
        f"{tempfile.gettempdir()}: cannot hold the text while it is read ({error.strerror}). "
        "Free some space, or name another folder in the environment variable TMPDIR."
    )


def _discard(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # of a full disk, which has been reported
        file.close()


class Spool:
    """UTF-8 in a file. A new one is temporary, and goes when nothing refers to it."""

    def __init__(self, file: IO[bytes] | None = None) -> None:
        self._file = file or tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        self._lock, self._edges = threading.Lock(), array("q", [0])
        weakref.finalize(self, _discard, self._file)

    def add(self, text: str) -> int:
        """Keep a text, and return its number."""
        return self.add_bytes(text.encode("utf-8", "surrogatepass"))

    def add_bytes(self, data: bytes | memoryview) -> int:
        """Keep any bytes, and return their number."""
        try:
            if self._file.tell() != self._edges[-1]:
                self._file.seek(self._edges[-1])
            self._file.write(data)
        except OSError as error:
            raise _no_room(error) from None
        self._edges.append(self._edges[-1] + len(data))
        return len(self._edges) - 2

    def read(self, start: int, end: int) -> bytes:
        """Return the bytes between two places."""
        with self._lock:
            try:
                self._file.seek(start)  # which writes what was still buffered
            except OSError as error:
                raise _no_room(error) from None
            return self._file.read(end - start)

    def texts(self, numbers: Iterable[int]) -> "Texts":
        """Return the texts of these numbers."""
        chosen = np.fromiter(numbers, np.int64)
        return Texts(self, np.array(self._edges)[np.c_[chosen, chosen + 1]])


class Texts(Sequence[str]):
    """A list of strings, but for where it lies."""

    def __init__(self, spool: Spool, spans: IntArray) -> None:
        self._spool, self.spans = spool, spans  # (texts, 2): where each starts and ends

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Texts":
        """Put texts away, one after another."""
        spool = Spool()
        return spool.texts(map(spool.add, texts))

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, rows: Any) -> Any:
        """Return one text, or those of a slice or an array of positions."""
        spans = self.spans[rows]
        return Texts(self._spool, spans) if spans.ndim == 2 else self._decode(self._spool.read(*spans.tolist()))

    def __iter__(self) -> Iterator[str]:
        return map(self._decode, self.encoded())

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)

    def encoded(self) -> Iterator[bytes]:
        """Yield each text as UTF-8."""
        return map(self._spool.read, map(int, self.spans[:, 0]), map(int, self.spans[:, 1]))

    @staticmethod
    def _decode(data: bytes) -> str:
        try:
            return data.decode("utf-8", "surrogatepass")
        except UnicodeDecodeError:
            raise InputError("The corpus file's text is damaged. Build it again.") from None


class SpooledIds:
    """Word ids in a temporary file, which can only be read a slice at a time."""

    def __init__(self) -> None:
        self._spool, self._size = Spool(), 0

    def extend(self, data: memoryview) -> None:
        """Add the bytes of some 32-bit ids."""
        self._spool.add_bytes(data)
        self._size += len(data) // 4

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, places: slice) -> IntArray:
        start, end, _ = places.indices(self._size)
        return np.frombuffer(self._spool.read(4 * start, 4 * end), np.int32)


def sizes_of(texts: Sequence[str]) -> IntArray:
    """Return about how many bytes each text has, without reading it."""
    return np.diff(texts.spans)[:, 0] if isinstance(texts, Texts) else np.fromiter(map(len, texts), np.int64)
