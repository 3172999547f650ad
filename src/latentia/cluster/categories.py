"""Categories as columns to cluster on: which take part, their levels as columns of 0 and 1, and which are related."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.data import columns as kinds
from latentia.data.columns import Column
from latentia.data.schema import Variable
from latentia.data.sheet import Sheet

OTHER = "(other)"
MOST_LEVELS = 20
_ROWS_PER_CODE = 5
_BATTERY = 3  # columns on one scale, of at least four steps
_CODE_WORDS = {"code", "type", "kind", "group", "category", "segment", "status", "region", "zone", "channel"}
_AMOUNT_WORDS = {"n", "num", "number", "count", "total", "age", "years", "days", "score", "rating", "size", "quantity"}
_CHANCE, _SLIGHT = 0.01, 0.1  # a p-value, and Cramér's V


def _are_codes(name: str, counts: "pd.Series[int]", in_battery: bool) -> bool:
    """Tell codes from ratings and counts, by a column's name and by the rows that have each of its values."""
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    low, high = counts.index[0], counts.index[-1]
    if len(counts) < 2 or counts.sum() < _ROWS_PER_CODE * len(counts):
        return False
    if len(counts) == 2 or words & _CODE_WORDS:
        return True
    tails_off = low == 0 and len(counts) > 3 and counts.iloc[-1] < counts.max() / 5
    if in_battery or tails_off or words & _AMOUNT_WORDS:
        return False
    return bool((low in (0, 1) and high < 100) or (low >= 100 and high - low < len(counts)))


def code_columns(sheet: Sheet, columns: Sequence[Column]) -> list[str]:
    """Return the columns of numbers that only name categories."""
    few = {
        column.name: pd.Series(column.numbers).value_counts().sort_index()
        for column in columns
        if column.kind == kinds.NUMBER and column.name not in sheet.listed_in("numeric") and sheet.has_codes(column)
    }
    tops = Counter(counts.index[-1] for counts in few.values() if len(counts) > 3)
    return [
        name
        for name, counts in few.items()
        if len(counts) and _are_codes(str(name), counts, in_battery=tops[counts.index[-1]] >= _BATTERY)
    ]


def pooled(variable: Variable, codes: IntArray) -> tuple[Variable, IntArray]:
    """Return a category that has many levels with only its commonest, and one more for all the others."""
    assert variable.levels is not None
    if len(variable.levels) <= MOST_LEVELS:
        return variable, codes
    counts = np.bincount(codes[codes >= 0], minlength=len(variable.levels))
    commonest = np.argsort(-counts, kind="stable")[: MOST_LEVELS - 1]
    kept = sorted(at for at in commonest.tolist() if counts[at] >= _ROWS_PER_CODE and variable.levels[at] != OTHER)
    places = np.full(len(counts) + 1, len(kept))
    places[kept] = range(len(kept))
    places[-1] = -1
    fewer = variable._replace(
        levels=(*(variable.levels[at] for at in kept), OTHER),
        n_ordered=sum(at < variable.n_ordered for at in kept),
        codes=(*(variable.codes[at] for at in kept), "") if variable.codes else (),
    )
    return fewer, places[codes]


def indicators(codes: IntArray, n_levels: int) -> FloatArray:
    """Return a column of 0 and 1 for each level. A gap is NaN in them all."""
    return np.vstack([np.eye(n_levels), np.full(n_levels, np.nan)])[codes]


def levels_of(block: FloatArray) -> IntArray:
    """Undo `indicators`."""
    return np.where(np.isnan(block[:, 0]), -1, block.argmax(axis=1))


def _quartiles(values: FloatArray) -> FloatArray:
    present = values[~np.isnan(values)]
    cuts = np.quantile(present, [0.25, 0.5, 0.75]) if len(present) else np.zeros(3)
    return indicators(np.where(np.isnan(values), -1, np.searchsorted(cuts, values)), 4)


def are_related(numbers: FloatArray, blocks: Sequence[FloatArray]) -> BoolArray:
    """Say of each category whether it depends on any other column, by χ² against its levels or its quartiles."""
    from scipy.special import chdtrc  # slow to import, and only categories need it

    parts = [*blocks, *map(_quartiles, numbers.T)]
    everything = np.nan_to_num(np.hstack(parts))
    widths = [part.shape[1] for part in parts]
    starts = np.cumsum([0, *widths[:-1]])
    related = np.zeros(len(blocks), bool)
    for at in range(len(blocks)):
        counts = everything[:, starts[at] : starts[at] + widths[at]].T @ everything  # its tables, side by side
        by_level = np.add.reduceat(counts, starts, axis=1)
        by_other = counts.sum(axis=0)
        totals = np.maximum(by_level.sum(axis=0), 1)
        expected = np.repeat(by_level / totals, widths, axis=1) * by_other
        squares = np.add.reduceat(((counts - expected) ** 2 / np.maximum(expected, 1)).sum(axis=0), starts)
        free = np.maximum([(by_level > 0).sum(axis=0) - 1, np.add.reduceat(by_other > 0, starts, dtype=int) - 1], 1)
        is_linked = (chdtrc(free.prod(axis=0), squares) < _CHANCE / len(parts)) & (squares > _SLIGHT**2 * totals)
        related[at] = np.delete(is_linked, at).any()
    return related
