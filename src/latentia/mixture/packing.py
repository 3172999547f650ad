"""Several small items as one, whose levels are their combinations: a row then costs a few look-ups, not one an item."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from latentia.core.arrays import offsets_of
from latentia.emissions.kernels import FIRST_LEVEL, GAP, Observations

_MOST_LEVELS = 128  # of a packed item: its terms and statistics must stay in the cache
_ROWS_A_LEVEL = 30  # below this, making the packed table would cost more than it saves


def packed(rows: Observations, sizes: Sequence[int], n_terms: int) -> tuple[Observations, tuple[Any, Any] | None]:
    """Return the packed rows, a matrix that makes their terms, and one that unpacks their statistics."""
    most = min(_MOST_LEVELS, len(rows.codes) // _ROWS_A_LEVEL)
    by_item = rows.codes.T.copy()
    codes, members = list[Any](), list[Any]()  # for each packed item: its rows' levels; its levels' rows of the table
    for item, start, size in zip(by_item, FIRST_LEVEL + offsets_of(sizes), sizes, strict=False):
        levels = start + np.arange(size)
        if item.min() == GAP:
            levels = np.append(levels, GAP)
        item = np.minimum(item - item.dtype.type(start), item.dtype.type(size))  # a gap wraps around, and comes last
        if members and len(members[-1]) * len(levels) <= most:
            codes[-1] = codes[-1] * len(levels) + item
            members[-1] = np.c_[np.repeat(members[-1], len(levels), axis=0), np.tile(levels, len(members[-1]))]
        else:
            codes.append(item)
            members.append(levels[:, None])
    if len(members) == len(by_item):
        return rows, None
    parts = [np.arange(FIRST_LEVEL)[:, None], *members, np.arange(rows.first_number, n_terms)[:, None]]
    ends = np.cumsum(list(map(len, parts)))
    columns = np.concatenate([part.ravel() for part in parts])
    widths = np.repeat([part.shape[1] for part in parts], list(map(len, parts)))
    matrix = scipy.sparse.csr_array(
        (np.ones(len(columns)), columns, np.append(0, widths.cumsum())), (ends[-1], n_terms)
    )
    kind = np.uint16 if ends[-2] < 2**16 else np.uint32
    table = np.column_stack([item.astype(kind) + kind(first) for item, first in zip(codes, ends, strict=False)])
    words = (rows.words + (ends[-2] - rows.first_number)).astype(np.uint32)
    return rows._replace(codes=table, words=words, first_number=int(ends[-2])), (matrix, matrix.T.tocsr())
