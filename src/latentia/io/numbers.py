"""Numbers as people write them: decimal commas, thousands separators, currency and percent signs."""

import collections
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray

GAPS = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "none", "null", "-", "--", "–", "—", "?", "."}
DECIMALS = ".", ","
_PLAIN = re.compile(r"(?:-?+(?:[1-9][0-9]*+|0)(?:\.[0-9]++)?+(?:[eE][-+]?[0-9]{1,2})?+\n)*+")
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

    @property
    def votes(self) -> list[int]:
        """How many cells can be read only with a point, and how many only with a comma."""
        return (np.isfinite(self.values) & np.isnan(self.values[::-1])).sum(axis=1).tolist()

    @property
    def two_faced(self) -> BoolArray:
        """The cells, like 1,234, that are one number with a point and another with a comma."""
        return np.isfinite(self.values).all(axis=0) & (self.values[0] != self.values[1])


def unmistakable(number: float) -> str:
    """Write a file's own number so that its point cannot be taken for a mark of thousands."""
    text = repr(number)
    return text + "0" * (text[-4:-3] == "." and "e" not in text)


def _read_cell(cell: str) -> tuple[float, float, str]:
    match = _DRESSED.fullmatch(unicodedata.normalize("NFKC", cell).translate(_SPELLING))
    if match is None or match[1] + match[3] + match[6] not in ("", "+", "-", "()"):
        return np.nan, np.nan, ""
    sign, digits = 1 if match[1] + match[3] + match[6] in ("", "+") else -1, match[4]
    point, comma = (
        sign * float(re.sub(f"[{group}' ]", "", digits).replace(",", "."))
        if _FORMS[decimal].fullmatch(digits)
        else np.nan
        for decimal, group in (DECIMALS, DECIMALS[::-1])
    )
    return point, comma, match[2] + match[5]


def read_numbers(cells: list[str]) -> Readings:
    """Read stripped cells. One whose sign of currency or percent is not the column's is no number."""
    filled = [cell for cell in cells if cell]
    gaps = np.array([not cell for cell in cells], bool) if len(filled) < len(cells) else np.zeros(len(cells), bool)
    joined = "\n".join([*filled, ""])
    if _PLAIN.fullmatch(joined) and joined.count("\n") == len(filled):  # most files, and twenty times as quick
        values = np.full((2, len(cells)), np.nan)
        values[:, ~gaps] = np.array(filled, float)
        if "." not in joined:
            return Readings(np.where(np.isinf(values), np.nan, values), gaps)
        if re.search(r"\.(?![0-9]{3}\n)", joined):  # the point is a decimal one, and no cell need be read otherwise
            return Readings(np.where(np.isinf(values), np.nan, values) * [[1], [np.nan]], gaps)
    read = {cell: _read_cell(cell) for cell in set(cells)}
    units = collections.Counter(read[cell][2] for cell in cells if not np.isnan(read[cell][:2]).all())
    unit = max(units, key=units.__getitem__, default="")
    currency = unit or max(units.keys() - {"", "%"}, key=units.__getitem__, default="")
    allowed = {"%"} if unit == "%" else {"", currency}  # beside 12%, a plain 0.5 could be either
    values = np.array([read[cell][:2] if read[cell][2] in allowed else (np.nan, np.nan) for cell in cells]).T
    return Readings(np.where(np.isinf(values), np.nan, values), np.array([cell.lower() in GAPS for cell in cells]))
