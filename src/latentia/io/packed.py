"""A column of a large table, kept as bytes.

Making a Python string of every cell takes longer than all the rest of reading. So the cells stay packed, numbers are
read straight from the bytes, and a string is made only of a cell that is looked at.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take

from latentia.core.arrays import BoolArray, IntArray, offsets_of

_CELLS_AT_ONCE, _FEWEST_AT_ONCE = 400_001, 250  # the second is in rows
_END = object()
_LEAST_SHARE = 0.001  # of a file, from which the room for the rest is judged


class Entries(Sequence[str]):
    """Texts in UTF-8, each followed by a NUL. They come out stripped."""

    def __init__(self, data: IntArray, offsets: IntArray) -> None:
        self.data = data
        self.offsets = offsets  # where each starts, and then where the last ends

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return list(self.select(np.arange(*at.indices(len(self)))))
        return str(self.data[self.offsets[at] : self.offsets[at + 1] - 1].data, "utf-8", "surrogatepass").strip()

    def __iter__(self) -> Iterator[str]:
        return map(str.strip, str(self.data.data, "utf-8", "surrogatepass").split("\0")[:-1])

    def select(self, places: IntArray) -> "Entries":
        """Return the entries at some places."""
        from latentia.io.kernels import copy_entries

        offsets = offsets_of(self.offsets[places + 1] - self.offsets[places])
        data = np.empty(offsets[-1], np.uint8)
        copy_entries(self.data, self.offsets[places], offsets, data)
        return Entries(data, offsets)


class PackedDtype(ExtensionDtype):
    """The type of `PackedTexts`."""

    name = "packed text"
    type = str
    na_value = ""

    @classmethod
    def construct_array_type(cls) -> Any:
        return PackedTexts


class PackedTexts(ExtensionArray):
    """A column of text that cannot be changed. Equal cells mostly share an entry, if there are many."""

    dtype = PackedDtype()

    def __init__(self, entries: Entries, codes: IntArray, uses_all: bool = False) -> None:
        self.entries = entries
        self.codes = codes
        self.uses_all = uses_all  # whether every entry is some row's

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Self:
        texts = [text.encode("utf-8", "surrogatepass") + b"\0" for text in scalars]
        offsets = np.cumsum([0, *map(len, texts)])
        return cls(Entries(np.frombuffer(b"".join(texts), np.uint8), offsets), np.arange(len(texts)), True)

    @classmethod
    def _from_factorized(cls, values: Any, original: Any) -> Self:
        return cls._from_sequence(values)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Self]) -> Self:
        return cls._from_sequence([text for part in to_concat for text in part])

    def _values_for_factorize(self) -> tuple[Any, Any]:
        return np.asarray(self), None

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int | np.integer):
            return self.entries[self.codes[rows]]
        codes = self.codes[rows]
        return type(self)(self.entries, codes, self.uses_all and isinstance(rows, slice) and len(codes) == len(self))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        codes, texts = self.distinct()
        return np.fromiter(texts, object, len(texts))[codes].astype(dtype or object, copy=False)

    def __iter__(self) -> Iterator[str]:
        return iter(self.tolist())

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, str):
            return np.asarray(self) == other
        data, offsets = self.entries.data, self.entries.offsets
        initials = data[offsets[:-1]]
        # Only an entry that starts as the text does, or with what may be a space, need be made a string.
        may_be = (initials == (other.encode("utf-8", "surrogatepass") + b"\0")[0]) | (initials <= 32) | (initials > 127)
        may_be[may_be] = [text == other for text in self.entries.select(np.flatnonzero(may_be))]
        return may_be[self.codes]

    @property
    def nbytes(self) -> int:
        return self.entries.data.nbytes + self.entries.offsets.nbytes + self.codes.nbytes

    def tolist(self) -> list[str]:
        return np.asarray(self).tolist()

    def isna(self) -> BoolArray:
        return np.zeros(len(self), bool)

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Self:
        if allow_fill and (np.asarray(indices) < 0).any():
            return self._from_sequence(take(np.asarray(self), indices, allow_fill=True, fill_value=""))
        return self[np.asarray(indices, np.intp)]

    def copy(self) -> Self:
        return self[:]

    def distinct(self) -> tuple[IntArray, Sequence[str]]:
        """Return each row's place among the entries that are in use, and those. Two may be equal."""
        if self.uses_all:
            return self.codes, self.entries
        codes, used = pd.factorize(self.codes)
        return codes, self.entries.select(used)


class _Growing:
    """An array that is appended to. Room is set aside at once, for fresh memory costs more than the parsing does."""

    def __init__(self, dtype: type) -> None:
        self._array: Any = np.empty(0, dtype)
        self.size = 0

    def append(self, values: IntArray, share_read: float) -> None:
        end = self.size + len(values)
        if end > len(self._array):
            larger = np.empty(int(1.25 * end / min(share_read, 1)), self._array.dtype)
            larger[: self.size] = self.filled
            self._array = larger
        self._array[self.size : end] = values
        self.size = end

    @property
    def filled(self) -> IntArray:
        return self._array[: self.size]


class _Packer:
    """Gathers a column's entries."""

    def __init__(self) -> None:
        self._codes = _Growing(np.int32)
        self._data = _Growing(np.uint8)
        self._offsets = _Growing(np.int64)
        self._offsets.append(np.zeros(1, np.int64), 1)
        self._repeats = True  # until it turns out that looking for equal cells does not pay

    def add(self, batch: "_Batch", column: int) -> None:
        from latentia.io.kernels import pack_cells

        data, share_read = batch.data, batch.share_read
        starts, ends = batch.starts[column], batch.ends[column]
        texts = np.empty(int((ends - starts).sum()) + len(starts), np.uint8)
        codes, offsets = np.empty(len(starts), np.int32), np.empty(len(starts), np.int64)
        slots = np.empty(1 << len(starts).bit_length() if self._repeats else 0, np.int32)
        size = pack_cells(data, starts, ends, slots, codes, texts, offsets)
        if self._repeats and len(starts) > _FEWEST_AT_ONCE and 4 * size > len(starts):
            self._repeats = False
            size = pack_cells(data, starts, ends, slots[:0], codes, texts, offsets)
        self._codes.append(codes + np.int32(self._offsets.size - 1), share_read)
        self._offsets.append(offsets[:size] + self._data.size, share_read)
        self._data.append(texts[: offsets[size - 1]], share_read)

    def column(self) -> PackedTexts:
        return PackedTexts(Entries(self._data.filled, self._offsets.filled), self._codes.filled, uses_all=True)


class _Batch(NamedTuple):
    """Where the cells of some rows lie in a block."""

    data: IntArray
    starts: IntArray  # (columns, rows)
    ends: IntArray
    share_read: float


def _batches(blocks: Iterable[bytes], size: int, separator: int, width: int) -> Iterator[_Batch | None]:
    """Yield the rows a batch at a time, or None for what is irregular. A batch is good until the second after it."""
    from latentia.io.kernels import IRREGULAR, find_cells

    places = itertools.cycle(np.empty((2, 2, width, max(_CELLS_AT_ONCE // width, _FEWEST_AT_ONCE)), np.int32))
    starts, ends = next(places)
    n_read = 0
    for block in blocks:
        if len(block) >= 2**31:
            yield None
        data, position = np.frombuffer(block, np.uint8), np.zeros(1, np.int64)
        while n_rows := find_cells(data, position, separator, starts, ends):
            if n_rows == IRREGULAR:
                yield None
            share_read = max((n_read + position[0]) / size, _LEAST_SHARE)
            yield _Batch(data, starts[:, :n_rows], ends[:, :n_rows], share_read)
            starts, ends = next(places)
        n_read += len(data)


def pack_columns(blocks: Iterable[bytes], size: int, separator: int, width: int) -> list[PackedTexts] | None:
    """Return the columns of blocks of delimited lines, or None if a quote is astray or a row is too long.

    `size` is about how many bytes there are in all. One thread finds the next cells while the others pack these.
    """
    packers = [_Packer() for _ in range(width)]
    find_next = functools.partial(next, _batches(blocks, size, separator, width), _END)
    batch = find_next()
    while isinstance(batch, _Batch):
        packing = (functools.partial(packer.add, batch, column) for column, packer in enumerate(packers))
        batch = on_all_cores(operator.call, [find_next, *packing])[0]
    return [packer.column() for packer in packers] if batch is _END else None


def on_all_cores(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Return `function` of each item. The work on a packed column is mostly in kernels, which release the GIL."""
    from latentia.core.threads import resolve_threads, thread_map

    return thread_map(function, items, resolve_threads(-1))


def shared_texts(cells: Any) -> tuple[IntArray, Sequence[str]]:
    """Return each row's place among some texts, and those, so that work on a text that repeats is done once."""
    if isinstance(cells, PackedTexts):
        return cells.distinct()
    texts = cells.tolist()
    if len(set(texts[:1000])) > 900:
        return np.arange(len(texts)), texts
    places = {text: at for at, text in enumerate(dict.fromkeys(texts))}
    return np.fromiter(map(places.__getitem__, texts), np.intp, len(texts)), list(places)


def pick(texts: Sequence[str], places: IntArray) -> list[str]:
    """Return some of the texts, stripped."""
    return list(texts.select(places)) if isinstance(texts, Entries) else [texts[at].strip() for at in places.tolist()]


def unpacked(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table whose packed columns are plain ones."""
    packed = {name: object for name, dtype in table.dtypes.items() if isinstance(dtype, PackedDtype)}
    return table.astype(packed) if packed else table
