"""Putting a mixed table's columns on one footing, and saying what that took.

Two rows differ in a standardised column by a squared distance of 2 on average. Two different levels of a category are
put just as far apart. Numbers that are alike keep their units, and the levels are then scaled to those.
"""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from latentia.cluster.categories import are_related
from latentia.cluster.features import Features, moments
from latentia.cluster.resampling import plain_sample
from latentia.cluster.treatments import learn_treatment
from latentia.core.arrays import FloatArray
from latentia.wording import listed

_UNLIKE = 5  # the widest column's standard deviation over the narrowest's
_FARTHEST = 6  # standard deviations, in a column that is nearly constant
_UNRELATED = 0.1  # of the usual cost of a different level
_SHAPE_ROWS, _RELATION_ROWS = 20_000, 5000
_LISTED = 30


def _are_shares(numbers: FloatArray) -> bool:
    """Columns that all lie between 0 and 1, such as topics' shares, have one unit whatever their spreads."""
    return numbers.shape[1] > 1 and bool(np.nanmin(numbers) >= 0 and np.nanmax(numbers) <= 1)


def _level_scales(
    features: Features, sample: FloatArray, unit: float, metric: str
) -> tuple[list[float], Sequence[str]]:
    """Return the divisor of each level's column, and the categories that count for little.

    One that has nothing to do with the other columns could only cut every cluster into the same parts.
    """
    if not features.categories:
        return [], []
    related = are_related(sample[:, : features.n_numbers], [sample[:, own] for _, own in features.categories])
    if not (features.n_numbers or related.any()):
        related[:] = True
    costs = np.where(related, 1, _UNRELATED)
    lengths = unit * (costs / 2 if metric == "l1" else np.sqrt(costs))
    scales = np.repeat(1 / lengths, [own.stop - own.start for _, own in features.categories])
    slight = [variable.name for (variable, _), counts in zip(features.categories, related, strict=True) if not counts]
    return scales.tolist(), slight


def _notes(features: Features, why_scaled: str, slight: Sequence[str], metric: str) -> Iterator[str]:
    if logarithms := features.logarithms:
        centres = "" if metric == "l1" else " Their centres are geometric means."
        yield f"Strongly skewed, and so taken in logarithms: {listed(logarithms, _LISTED)}.{centres}"
    if why_scaled:
        yield f"The numbers are standardised, {why_scaled}. Centres stay in the original units."
    if features.categories and features.n_numbers:
        yield "A different level of a category counts as much as the usual difference between two rows in a number."
    if slight:
        yield f"Unrelated to every other column, and so given a tenth of that weight: {listed(slight, _LISTED)}."
    if features.categories and not features.n_numbers:
        yield "Rows are as far apart as the number of categories in which they differ."


def prepare(
    features: Features, matrix: FloatArray, weights: FloatArray, metric: str, standardize: bool
) -> tuple[Features, list[str]]:
    """Return the rules for a table's rows, with notes on what they do. No seed changes them."""
    generator = np.random.default_rng(0)
    numbers = matrix[:, : features.n_numbers]
    are_shares = _are_shares(numbers)
    rows = plain_sample(weights, _SHAPE_ROWS, generator)
    treatments = []
    shift = np.zeros(len(features.names))
    spreads = np.zeros(features.n_numbers)
    for at in range(features.n_numbers):
        column = numbers[:, at].astype(float)
        treatment = learn_treatment(column, column[rows], may_log=not are_shares)
        treatments.append(treatment)
        values = treatment.apply(column)
        counted = np.where(np.isnan(values) | treatment.wild(column), 0, weights)
        if counted.any():
            shift[at], spreads[at] = moments(np.nan_to_num(values), counted)
        if spreads[at] and treatment.low == treatment.high:
            spreads[at] = max(spreads[at], np.abs(values[counted > 0] - shift[at]).max() / _FARTHEST)
    features = dataclasses.replace(features, treatments=tuple(treatments))
    varying = spreads[spreads > 0]
    why_scaled = ""
    if standardize and features.n_numbers:
        why_scaled = "as asked"
    elif features.logarithms:
        why_scaled = "as logarithms have other units"
    elif len(varying) and not are_shares and varying.max() > _UNLIKE * varying.min():
        widest, narrowest = (features.names[spreads.tolist().index(own)] for own in (varying.max(), varying.min()))
        why_scaled = (
            f"as {listed([widest])} has {varying.max() / varying.min():,.0f} times the spread of {listed([narrowest])}"
        )
    if not (why_scaled or features.categories):
        return features, []
    unit = 1.0
    if why_scaled:
        scale = np.where(spreads > 0, spreads, 1)
    else:
        shift[:] = 0
        scale = np.ones(features.n_numbers)
        unit = float(np.sqrt(np.square(varying).mean())) if len(varying) else 1.0
    sample = matrix[plain_sample(weights, _RELATION_ROWS, generator)]
    level_scales, slight = _level_scales(features, sample, unit, metric)
    features = dataclasses.replace(features, shift=shift, scale=np.append(scale, level_scales))
    return features, list(_notes(features, why_scaled, slight, metric))
