"""Numbers as people write them: decimal commas, thousands separators, currency and percent signs."""

import collections
import itertools
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.io.packed import Entries, pick, shared_texts

GAPS = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "none", "null", "-", "--", "–", "—", "?", "."}
DECIMALS = ".", ","
_PLAIN = re.compile(r"-?+(?:[1-9][0-9]{0,99}+|0)(?:\.[0-9]++)?+(?:[eE][-+]?[0-9]{1,2})?+")
_TWO_FACED = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_DRESSED = re.compile(r"([-+(]?) ?([$€£¥₹]?) ?(-?)([0-9.,][-+0-9.,'eE ]*?) ?([$€£¥₹%]?)([-)]?)")
_FORMS = {
    decimal: re.compile(
        rf"(?:[1-9][0-9]{{0,2}}(?:(?:[{group}' ][0-9]{{3}})+|(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}})|[0-9]*)"
        rf"(?:[{decimal}][0-9]*)?(?<![^0-9][.,])(?<!^[.,])(?:[eE][-+]?[0-9]+)?"
    )
    for decimal, group in (DECIMALS, DECIMALS[::-1])
}
_SPELLING = str.maketrans({"−": "-", "–": "-", "’": "'"})


class Readings(NamedTuple):
    """Cells as numbers, read with a decimal point and with a decimal comma. NaN is no number."""

    values: FloatArray  # (2, cells)
    gaps: BoolArray
    plain: BoolArray  # cells that are known to need no closer look

    @property
    def are_numbers(self) -> BoolArray:
        """The cells that are numbers in either reading."""
        return np.isfinite(self.values[0]) | np.isfinite(self.values[1])

    @property
    def two_faced(self) -> BoolArray:
        """The cells, like 1,234, that are one number with a point and another with a comma."""
        return np.isfinite(self.values).all(axis=0) & (self.values[0] != self.values[1])


def unmistakable(number: float) -> str:
    """Write a file's own number so that its point cannot be taken for a mark of thousands."""
    text = repr(number)
    has_three_decimals = text[-4:-3] == "." and "e" not in text
    return text + "0" if has_three_decimals else text


def _plain_with_comma(cell: str) -> float:
    """Read a plain number as if its point marked thousands."""
    return float(cell.replace(".", "")) if "." not in cell or _TWO_FACED.fullmatch(cell) else np.nan


def _read_cell(cell: str) -> tuple[float, float, str]:
    if _PLAIN.fullmatch(cell):
        return float(cell), _plain_with_comma(cell), ""
    match = _DRESSED.fullmatch(unicodedata.normalize("NFKC", cell).translate(_SPELLING))
    if match is None or match[1] + match[3] + match[6] not in ("", "+", "-", "()"):
        return np.nan, np.nan, ""
    sign = 1 if match[1] + match[3] + match[6] in ("", "+") else -1
    digits = match[4]
    point, comma = (
        sign * float(re.sub(f"[{group}' ]", "", digits).replace(",", "."))
        if _FORMS[decimal].fullmatch(digits)
        else np.nan
        for decimal, group in (DECIMALS, DECIMALS[::-1])
    )
    return point, comma, match[2] + match[5]


def _plain_values(cells: Sequence[str]) -> FloatArray:
    """Read the cells that are written as a program would, which is many times as quick. The others are NaN."""
    if isinstance(cells, Entries):
        from latentia.io.kernels import plain_numbers

        values = np.empty((2, len(cells)))
        plain_numbers(cells.data, cells.offsets, values)
        return values
    values = np.full((2, len(cells)), np.nan)
    is_plain = np.fromiter(map(_PLAIN.fullmatch, cells), bool, len(cells))
    plain = list(itertools.compress(cells, is_plain.tolist()))
    values[0, is_plain] = list(map(float, plain))
    values[1, is_plain] = values[0, is_plain]
    values[1, np.array(["." in cell for cell in cells], bool)] = np.nan
    for at in [at for at, cell in enumerate(cells) if cell[-4:-3] == "." and is_plain[at]]:
        values[1, at] = _plain_with_comma(cells[at])
    return values


def read_numbers(cells: Sequence[str], counts: IntArray | None = None) -> Readings:
    """Read cells, of which each may stand for `counts` equal ones.

    One whose sign of currency or percent is not the column's is no number.
    """
    values = _plain_values(cells)
    gaps = np.zeros(len(cells), bool)
    counts = np.ones(len(cells), np.int64) if counts is None else counts
    is_plain = ~np.isnan(values[0])
    rows = np.flatnonzero(~is_plain)
    codes, others = shared_texts(np.array(pick(cells, rows), object))
    read = list(map(_read_cell, others))
    units = collections.Counter({"": int(counts.sum() - counts[rows].sum())})
    for (point, comma, own), count in zip(read, np.bincount(codes, counts[rows]).tolist(), strict=True):
        if not (math.isnan(point) and math.isnan(comma)):
            units[own] += count
    unit = max(sorted(units), key=units.__getitem__)
    currency = unit or max(sorted(units.keys() - {"", "%"}), key=units.__getitem__, default="")
    allowed = {"%"} if unit == "%" else {"", currency}  # beside 12%, a plain 0.5 could be either
    if "" not in allowed:
        values[:] = np.nan
    found = np.array([own[:2] if own[2] in allowed else (np.nan, np.nan) for own in read]).reshape(-1, 2)
    values[:, rows] = np.where(np.isinf(found), np.nan, found)[codes].T
    gaps[rows] = np.array([cell.lower() in GAPS for cell in others], bool)[codes]
    return Readings(values, gaps, is_plain)
