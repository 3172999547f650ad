"""Finding the rows of a table that are no data: totals, subtotals, means and footnotes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray
from latentia.io.numbers import read_numbers
from latentia.io.packed import PackedTexts, shared_texts

_TOTAL = r"(?:grand )?(?:sub-? ?|sous-)?(?:total[es]?|totaal|sum|summe|gesamt|итого)"
_ALONE = re.compile(rf"(?:{_TOTAL}|[合小総总][計计]) ?:?", re.IGNORECASE)
_WITHIN = re.compile(rf"\b(?:{_TOTAL}|zwischensumme|insgesamt|(?:gesamt)?ergebnis)\b|[合小総总集][計计]", re.IGNORECASE)
_STEMS = "tota", "sum", "gesamt", "ergebnis", "итого", "計", "计"
_MEAN = re.compile(r"(average|mean) ?:?", re.IGNORECASE)
_FOOTNOTE = re.compile(
    r"(?:(?:data )?sources?|notes?|quelle|anmerkung|fuente|nota|fonte|bron) ?:|\*+ ?\w+ \w|©", re.IGNORECASE
)
_FOOT = 5  # rows
_LONGEST_LABEL = 60
_BORNE_OUT = 0.8  # the share of the rows that are called totals which must add up


def _totals_at_foot(columns: Sequence[Any]) -> set[int]:
    """Return the last rows that are labelled as totals or means, and hold that of some column above them."""
    foot = range(max(len(columns[0]) - _FOOT, 2), len(columns[0]))
    sums = [row for row in foot if any(_ALONE.fullmatch(cells[row]) for cells in columns)]
    means = [row for row in foot if any(_MEAN.fullmatch(cells[row]) for cells in columns)]
    found: set[int] = set()
    for cells in columns if sums or means else ():
        for numbers in _numbers(cells):
            if np.isfinite(above := numbers[: min(sums + means)]).any():
                claims = [(row, np.nansum(above)) for row in sums] + [(row, np.nanmean(above)) for row in means]
                found.update(row for row, value in claims if np.isclose(numbers[row], value, rtol=0.005))
    return found


def _numbers(cells: Any) -> FloatArray:
    codes, texts = shared_texts(cells)
    return read_numbers(texts, np.bincount(codes)).values[:, codes]


def _called_total(cells: Any) -> BoolArray | None:
    if isinstance(cells, PackedTexts):
        data = cells.entries.data
        words = str(data[data >= ord("A")].data, "utf-8", "surrogatepass").lower()  # without digits, which are most
    else:
        words = "\n".join(cells.tolist()).lower()
    if not any(stem in words for stem in _STEMS):
        return None
    codes, texts = shared_texts(cells)
    return np.array([len(text) <= _LONGEST_LABEL and bool(_WITHIN.search(text)) for text in texts])[codes]


def _adds_up(numbers: FloatArray, rows: Any) -> tuple[BoolArray, BoolArray]:
    """Say which of these rows hold the sum of a run of other rows next to them, and which hold its mean.

    The run goes back to one of the totals before, or on to one of those after, as where totals head their groups.
    """
    is_part = np.isfinite(numbers)
    is_part[rows] = False
    edges = np.concatenate([[0], rows, [len(numbers)]])
    sums = np.concatenate([[0], np.cumsum(np.where(is_part, numbers, 0))])[edges]
    counts = np.concatenate([[0], np.cumsum(is_part)])[edges]
    own, claimed = np.arange(1, len(rows) + 1), numbers[rows]
    is_sum, is_mean = np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    reach = min(len(rows), max(3, 1_000_000 // len(rows)))
    for offset in [*range(-reach, 0), *range(1, reach + 1), -len(edges), len(edges)]:
        other = np.clip(own + offset, 0, len(edges) - 1)
        total, size = np.sign(offset) * (sums[other] - sums[own]), np.abs(counts[other] - counts[own])
        is_near = abs(offset) == 1  # only there is rounding allowed for, as far runs offer many chances of a match
        is_sum |= (size > 0) & (claimed != 0) & np.isclose(claimed, total, rtol=0.005 if is_near else 1e-9, atol=0)
        is_mean |= is_near & (size > 1) & np.isclose(claimed * size, total, rtol=0.005, atol=0)
    return is_sum, is_mean


def _subtotals(columns: Sequence[Any]) -> set[int]:
    """Return the rows that are called totals, if nearly all of them add up. Else Total is a category like any other."""
    marks = [called for cells in columns if (called := _called_total(cells)) is not None]
    rows = np.flatnonzero(np.any(marks, axis=0)) if marks else np.zeros(0, int)
    if not 0 < len(rows) < len(columns[0]) / 2:
        return set()
    n_filled, n_sums, n_means = np.zeros((3, len(rows)), int)
    for cells in columns:
        readings = [numbers for numbers in _numbers(cells) if np.isfinite(numbers[rows]).any()]
        if readings:
            is_sum, is_mean = np.any([_adds_up(numbers, rows) for numbers in readings], axis=0)
            n_filled += np.isfinite([numbers[rows] for numbers in readings]).any(axis=0)
            n_sums += is_sum
            n_means += is_mean & ~is_sum
    is_total = (n_sums > 0) & (2 * (n_sums + n_means) >= n_filled)
    return set(rows[is_total].tolist()) if is_total.mean() >= _BORNE_OUT else set()


def total_rows(columns: Sequence[Any]) -> list[int]:
    """Return the rows that are called totals or means, and hold them. `columns` are arrays of text."""
    return sorted(_totals_at_foot(columns) | _subtotals(columns)) if len(columns[0]) else []


def footnote_rows(columns: Sequence[Any]) -> list[int]:
    """Return the last rows that have one cell, the first, which starts as a source or a note does."""
    n_rows = first = len(columns[0])
    while len(columns) > 1 and first > 1 and _FOOTNOTE.match(columns[0][first - 1]):
        if any(cells[first - 1] for cells in columns[1:]):
            break
        first -= 1
    return list(range(first, n_rows))
