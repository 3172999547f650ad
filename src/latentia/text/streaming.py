"""Reading a table of documents that is too large to hold.

Rows go through the usual readers, but each long cell is put into a spool as it passes, and a
ticket takes its place. Once the text column is known, the other columns get their cells back.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from latentia.io.delimited import Row
from latentia.io.tidy import cell_text
from latentia.text.documents import Documents
from latentia.text.texts import Spool

_LONG = 64  # characters; a ticket takes as much memory as a shorter cell
_TICKET = "\0"
_SAMPLE = 1000  # rows; so many at the top are left as they are, for the header's sake


class Cloakroom:
    """Keeps a table's long cells."""

    def __init__(self) -> None:
        self._spool = Spool()

    def _take(self, cell: Any) -> Any:
        if type(cell) is str and (len(cell) > _LONG or cell.startswith(_TICKET)):
            return f"{_TICKET}{self._spool.add(cell)}"
        return cell

    def _number(self, cell: Any) -> int | None:
        return int(cell[1:]) if type(cell) is str and cell.startswith(_TICKET) else None

    def _give_back(self, cells: pd.Series) -> pd.Series:
        if cells.dtype.kind != "O" or not any(number is not None for number in map(self._number, cells)):
            return cells
        texts = iter(self._spool.texts(number for number in map(self._number, cells) if number is not None))
        return pd.Series([cell if self._number(cell) is None else next(texts) for cell in cells], cells.index, object)

    def restored(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Return a table, or a part of one, with its long cells back in it."""
        return cells.apply(self._give_back)

    def rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Pass on the rows of delimited text."""
        rows = iter(rows)
        top = list(itertools.islice(rows, _SAMPLE))
        seen = {cell.strip() for _, cells in top for cell in cells}  # a header may come again
        for line, cells in itertools.chain(top, rows):
            yield (
                line,
                [cell if cell in seen and cell[:1] != _TICKET else self._take(cell) for cell in map(str.strip, cells)],
            )

    def frames(self, frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
        """Join the parts of a table."""

        def held(cells: pd.Series) -> pd.Series:
            return (
                pd.Series(list(map(self._take, cells.tolist())), cells.index, object)
                if cells.dtype.kind == "O"
                else cells
            )

        return pd.concat([frame.apply(held) for frame in frames], ignore_index=True)

    def documents(self, cells: pd.DataFrame, split: Callable[[pd.DataFrame], Documents]) -> Documents:
        """Return the documents that `split` would find in the whole table, which it is shown a sample of."""
        sample = split(self.restored(cells.iloc[:: max(1, len(cells) // _SAMPLE)]))
        column = next(cells[name] for name in cells.columns if str(name) == sample.text_column)
        if any(isinstance(cell, list | tuple | np.ndarray) for cell in column):
            return split(self.restored(cells))
        numbers = (self._spool.add(cell_text(cell)) if (own := self._number(cell)) is None else own for cell in column)
        metadata = self.restored(cells[sample.metadata.columns])
        return sample._replace(content=self._spool.texts(numbers), metadata=metadata)
