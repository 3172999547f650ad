"""The levels of a category: finding them in a column, and finding a model's in a new one."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import IntArray
from latentia.io.numbers import GAPS
from latentia.io.packed import PackedDtype
from latentia.io.table import loose
from latentia.io.tidy import cell_text

_WHOLE = re.compile(r"\+?(-?(?:[1-9][0-9]{0,14}|0))(?:[.,]0{1,2})?")
_NUMERAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?")
_HEAD = 5000


class Coded(NamedTuple):
    """A column as numbers of distinct texts; −1 is a gap."""

    codes: IntArray
    texts: list[str]

    def counts(self) -> dict[str, int]:
        """Return how many rows have each text. A gap is the empty one."""
        found: dict[str, int] = {}
        for text, count in zip(["", *self.texts], np.bincount(self.codes + 1).tolist(), strict=False):
            if count:
                found[text] = found.get(text, 0) + count
        return found

    def renamed(self, numbers: Sequence[int]) -> IntArray:
        """Return the codes, with a new number for each text."""
        if list(numbers) == list(range(len(numbers))):
            return self.codes
        return np.array([*numbers, -1], np.min_scalar_type(-2 - max([0, *numbers]))).take(self.codes)


def level_text(cell: object) -> str:
    """Return a cell as a level's name. A gap makes a column's 1 into 1.0, and that is still the level 1."""
    if type(cell) is str:
        return cell.strip()
    if isinstance(cell, float | np.floating) and float(cell).is_integer() and abs(float(cell)) < 1e15:
        return str(int(cell))
    return cell_text(cell).strip()


def distinct_cells(cells: Any) -> Coded:
    """Number a column's distinct cells."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu" and len(cells) > _HEAD:
        low, high = int((values := np.asarray(cells)).min()), int(values.max())
        if high - low < 128:  # codes of answers need no hashing
            codes = values.astype(np.int8) - np.int64(low).astype(np.int8)  # both may wrap round, and that cancels
            if np.bincount(codes[:_HEAD], minlength=high - low + 1).all() or np.bincount(codes).all():
                return Coded(codes, list(map(str, range(low, high + 1))))
    if isinstance(cells.dtype, PackedDtype):
        places, entries = cells.array.distinct()
        numbers, texts = pd.factorize(np.fromiter(entries, object, len(entries)))
        return Coded(numbers.astype(np.min_scalar_type(-2 - len(texts)))[places], texts.tolist())
    try:
        codes, found = pd.factorize(cells, sort=isinstance(cells.dtype, pd.CategoricalDtype))
    except TypeError:  # lists and objects
        codes, found = pd.factorize(np.array(list(map(level_text, cells)), object))
    return Coded(codes, list(map(level_text, found.tolist())))


def spelling(text: str) -> str:
    """Return what all spellings of a level have in common."""
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else loose(text) or text


def with_gaps(cells: pd.Series, marks: Collection[str]) -> pd.Series:
    """Return a column with a gap for each cell that is one of these marks, however it is spelled."""
    if not marks:
        return cells
    coded, spellings = distinct_cells(cells), set(map(spelling, marks))
    is_gap = np.array([*(spelling(text) in spellings for text in coded.texts), False])[coded.codes]
    return (cells.astype(object) if isinstance(cells.dtype, PackedDtype) else cells).mask(is_gap)


def natural_key(text: str) -> tuple[Any, ...]:
    """Return what sorts numbers by their values, and q2 before q10."""
    if _NUMERAL.fullmatch(text):
        return 0, float(text), text
    return 1, [int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]{1,18})", text.lower()))], text


def learn_levels(
    coded: Coded, gaps: Collection[str], merge: bool, as_found: bool = False
) -> tuple[tuple[str, ...], IntArray, list[str]]:
    """Return the levels in natural order or `as_found`, each row's level, and the spellings that were merged away.

    With `merge`, the commonest spelling of a level stands for all, unless that would leave one level, as of
    the genotypes AA, Aa and aa.
    """
    kept = [at for at, text in enumerate(coded.texts) if text and text.lower() not in gaps]
    names = {coded.texts[at]: coded.texts[at] for at in kept}
    if merge and 1 < len(set(map(spelling, names))) < len(names):
        counts = np.bincount(coded.codes + 1, minlength=len(coded.texts) + 1)[1:]
        usual = {spelling(coded.texts[at]): coded.texts[at] for at in sorted(kept, key=lambda at: (counts[at], -at))}
        names = {text: usual[spelling(text)] for text in names}
    levels = tuple(dict.fromkeys(names.values())) if as_found else tuple(sorted(set(names.values()), key=natural_key))
    places = {level: at for at, level in enumerate(levels)}
    codes = coded.renamed([places[names[text]] if text in names else -1 for text in coded.texts])
    return levels, codes, [text for text, name in names.items() if text != name]


def match_levels(
    coded: Coded, levels: Sequence[str], unknown: int = -1, aliases: Mapping[str, str] | None = None
) -> tuple[IntArray, list[str]]:
    """Return each row's place among known levels, and the texts that are neither levels nor marks of a gap.

    `aliases` give the level that another text stands for, as a code does for its label.
    """
    places = {level: at for at, level in enumerate(levels)}
    numbers = [places.get(text, -1) for text in coded.texts]
    strangers = [at for at, number in enumerate(numbers) if number < 0 and coded.texts[at]]
    alike = {spelling(level): at for level, at in reversed(places.items())} if strangers else {}
    unseen = []
    for at in strangers:
        numbers[at] = alike.get(spelling((aliases or {}).get(coded.texts[at], coded.texts[at])), -1)
        if numbers[at] < 0 and coded.texts[at].lower() not in GAPS:
            numbers[at] = unknown
            unseen.append(coded.texts[at])
    return coded.renamed(numbers), unseen


def typed_levels(levels: Sequence[str]) -> Any:
    """Return levels as an array: of integers if that is what they all are."""
    whole = all((match := _WHOLE.fullmatch(level)) and match[1] == level for level in levels)
    return np.array(list(map(int, levels)), np.int64) if whole else np.array(levels, object)
