"""The rows' weights: telling counts from sampling weights.

A count says how many rows one stands for, so it adds to the evidence. A sampling weight only says how much a row
matters beside the others. Those are rescaled to a mean of 1, so that their unit changes nothing.
"""

import math
import re
from typing import Any

import pandas as pd

from latentia.core.arrays import FloatArray, sample_weights
from latentia.core.errors import InputError, one_of
from latentia.core.parameters import parameter
from latentia.data.schema import COUNTS, SAMPLING, WEIGHT_KINDS, Weighting
from latentia.data.sheet import Sheet
from latentia.wording import figure

_COUNT_NAME = re.compile(
    r"(.*[\W_])?(n|counts?|freq|frequency|cases|number|total|fweight|anzahl)|(n|num)_.*", re.IGNORECASE
)
_WEIGHT_NAME = re.compile(r".*(weight|wgt|wght|wt|gewicht|poids|peso|ponder).*|p?w\d*", re.IGNORECASE)
_HEAVIEST = 1e18
_SMALL, _LARGE = 10, 100  # means of whole weights
_DENSE = 0.2  # the share of all combinations of levels that a frequency table is sure to be told by


def _column(sheet: Sheet, name: Any) -> FloatArray:
    weights = sheet.numbers(sheet.typed([name], usual_decimal=".", want_numbers=True)[0])
    is_fine = (weights >= 0) & (weights <= _HEAVIEST)
    if not is_fine.all():
        raise InputError(
            f"{sheet.table.source}: the weight in data row {is_fine.argmin() + 1:,} is empty, negative or huge. "
            f"Column {name!r} needs a number of at least 0 in every row."
        )
    if not weights.any():
        raise InputError(f"{sheet.table.source}: every row has a weight of zero in the column {name!r}.")
    return weights


def _is_frequency_table(sheet: Sheet, name: Any, positive: FloatArray) -> bool:
    """It lists each combination of levels once. Either it has a good part of them all, or its rarest are very rare."""
    others = [sheet.coded(own) for own in sheet.table.cells if own != name]
    others = [coded for coded in others if len(coded.texts) < sheet.n_rows or len(others) == 1]  # not the rows' numbers
    if not others or pd.DataFrame(dict(enumerate(coded.codes for coded in others))).duplicated().any():
        return False
    n_combinations = math.prod(max(len(coded.texts), 1) for coded in others)
    return n_combinations <= sheet.n_rows / _DENSE or (positive.min() == 1 and (positive <= 2).mean() > 0.05)


def _kind(sheet: Sheet, name: Any, weights: FloatArray) -> str | None:
    """Return what the weights are, or None if their size, their name and the table's shape do not agree."""
    positive = weights[weights > 0]
    called_count, called_weight = _COUNT_NAME.fullmatch(str(name)), _WEIGHT_NAME.fullmatch(str(name))
    if (positive % 1).any():
        return None if called_count and not called_weight else SAMPLING
    if positive.mean() < _SMALL or (called_count and (not called_weight or str(name).lower() == "fweight")):
        return COUNTS
    if _is_frequency_table(sheet, name, positive):
        return None if called_weight else COUNTS
    return SAMPLING if called_weight or positive.mean() >= _LARGE else None


def _read_weights(sheet: Sheet) -> tuple[FloatArray, Weighting] | None:
    """Return the weights in the table's column for them, as a model is to use them, and what they were taken for."""
    name, told = sheet.weights_column, sheet.typing.weights_are
    if name is None:
        if told is not None:
            raise InputError(f"{parameter('weights_are')} needs the column of weights in {parameter('weights')}.")
        return None
    weights = _column(sheet, name)
    if told is None and sheet.usual_weighting and sheet.usual_weighting.column == name:
        told = sheet.usual_weighting.kind
    kind = _kind(sheet, name, weights) if told is None else one_of(told, parameter("weights_are"), WEIGHT_KINDS)
    if kind is None:
        raise InputError(
            f"{sheet.table.source}: "
            f"the weights in {name!r} add up to {figure(weights.sum())} in {len(weights):,} rows, "
            f"and could be counts of rows or sampling weights. Pass {parameter('weights_are', COUNTS)} or "
            f"{parameter('weights_are', SAMPLING)}."
        )
    if kind == COUNTS:
        sheet.note(f"{name!r} is taken as counts, of {figure(weights.sum())} rows in all ({parameter('weights_are')}).")
    else:
        sheet.note(f"{name!r} is taken as sampling weights, and rescaled to a mean of 1 ({parameter('weights_are')}).")
        weights = (weights / weights[weights > 0].mean()).round(
            12
        )  # so that their unit leaves no trace in the last bit
    return weights, Weighting(str(name), kind)


def _weights_read(sheet: Sheet) -> tuple[FloatArray, Weighting] | None:
    sheet.weights_read = sheet.weights_read or _read_weights(sheet)
    return sheet.weights_read


def weighting_of(sheet: Sheet) -> Weighting | None:
    """Return what the table's column of weights is taken for, if it has one."""
    found = _weights_read(sheet)
    return found[1] if found else None


def weights_of(sheet: Sheet, sample_weight: Any = None) -> FloatArray:
    """Return the rows' weights: those of the table's column for them, those that are given as they are, or ones."""
    if sample_weight is not None and (name := sheet.weights_column) is not None:
        raise InputError(f"The rows have their weights in the column {name!r}, so give no sample_weight.")
    found = _weights_read(sheet)
    return found[0] if found else sample_weights(sample_weight, sheet.n_rows)
