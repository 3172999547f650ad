"""Several small items as one, whose levels are their combinations: a row then costs a few look-ups, not one an item."""

from typing import Any

import numpy as np
import scipy.sparse

from latentia.emissions.distributions import Layout
from latentia.emissions.kernels import FIRST_LEVEL, GAP, Observations

_MOST_LEVELS = 128  # of a packed item: its terms and statistics must stay in the cache
_ROWS_A_LEVEL = 30  # below this, making the packed table would cost more than it saves


def packed(layout: Layout, rows: Observations) -> tuple[Observations, tuple[Any, Any] | None]:
    """Return the packed rows, a matrix that makes their terms, and one that unpacks their statistics."""
    most, by_item = min(_MOST_LEVELS, len(rows.codes) // _ROWS_A_LEVEL), rows.codes.T.copy()
    codes, members = list[Any](), list[Any]()  # for each packed item: its rows' levels; its levels' rows of the table
    for own, start, size in zip(by_item, FIRST_LEVEL + layout.starts, layout.sizes.tolist(), strict=False):
        levels = np.append(start + np.arange(size), [GAP] * int(own.min() == GAP)).astype(np.int64)
        own = np.minimum(own - own.dtype.type(start), own.dtype.type(size))  # a gap wraps around, and comes last
        if members and len(members[-1]) * len(levels) <= most:
            codes[-1] = codes[-1] * len(levels) + own
            members[-1] = np.c_[np.repeat(members[-1], len(levels), axis=0), np.tile(levels, len(members[-1]))]
        else:
            codes.append(own)
            members.append(levels[:, None])
    if len(members) == len(by_item):
        return rows, None
    parts = [np.arange(FIRST_LEVEL)[:, None], *members, np.arange(rows.first_number, layout.height)[:, None]]
    ends, columns = np.cumsum(list(map(len, parts))), np.concatenate([part.ravel() for part in parts])
    widths = np.repeat([part.shape[1] for part in parts], list(map(len, parts)))
    matrix = scipy.sparse.csr_array(
        (np.ones(len(columns)), columns, np.append(0, widths.cumsum())), (ends[-1], layout.height)
    )
    kind = np.uint16 if ends[-2] < 2**16 else np.uint32
    table = np.column_stack([own.astype(kind) + kind(first) for own, first in zip(codes, ends, strict=False)])
    words = (rows.words + (ends[-2] - rows.first_number)).astype(np.uint32)
    return rows._replace(codes=table, words=words, first_number=int(ends[-2])), (matrix, matrix.T.tocsr())
