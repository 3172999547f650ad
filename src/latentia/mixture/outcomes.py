"""Distal outcomes: how the classes differ in columns that did not shape them, by the three-step method.

Some rows land in the wrong class, so the plain means of the assigned classes lie too close together. With the
posteriors r, the rows assigned to class s have Σ y = Σ_c (Σ r_c) μ_c in expectation. Solving these equations for μ
is the correction of Bolck, Croon and Hagenaars (2004) in Vermunt's (2010) form. A category has a μ for each level.

The covariance is the sandwich of those equations, plus what they take from the uncertainty of the classes themselves.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.schema import Variable
from latentia.data.sheet import Sheet
from latentia.mixture.problem import Sample
from latentia.mixture.standard_errors import Information
from latentia.mixture.wald import ChiSquaredTest, wald_test

MOST_COMPARED = 100  # classes
_MOST_LEVELS = 30
_BLOCK = 1 << 21  # numbers
_SINGULAR = 1e8


class OutcomeColumn(NamedTuple):
    """An outcome in the table."""

    variable: Variable
    values: FloatArray  # numbers, or the places of levels, with NaN for a gap


class Outcome(NamedTuple):
    """An outcome in the classes."""

    variable: Variable
    estimates: FloatArray  # (its mean or its levels, classes)
    errors: FloatArray
    sizes: FloatArray  # (classes,): the rows that have it
    test: ChiSquaredTest | None  # that it is the same in all classes


def read_outcome(sheet: Sheet, name: str, used: BoolArray) -> OutcomeColumn:
    """Return a column as numbers or as a category, which two values or a few codes are. It must vary in `used` rows."""
    sheet.find_boxes([name], lists=False)
    (column,) = sheet.typed([name])
    are_codes = column.numbers is not None and (pd.Series(column.numbers).nunique() == 2 or sheet.has_codes(column))
    is_number = column.numbers is not None and (not are_codes or name in sheet.listed_in("numeric"))
    if is_number or column.kind == kinds.EMPTY:
        variable = Variable(str(name), decimal=column.decimal, label=sheet.label(name))
        values = sheet.numbers(column if column.kind == kinds.EMPTY else column._replace(kind=kinds.NUMBER)).copy()
    else:
        variable, codes = sheet.category(column)
        values = np.where(codes < 0, np.nan, codes)
    remedy = f"leave it out of {parameter('outcomes')}."
    if len(variable.levels or ()) > _MOST_LEVELS:
        raise InputError(
            f"The outcome {name!r} has {len(variable.levels or ()):,} levels, and the limit is {_MOST_LEVELS}. "
            f"Merge them, name it in {parameter('numeric')} if it holds numbers, or {remedy}"
        )
    if len(np.unique(values[used & ~np.isnan(values)])) < 2:
        raise InputError(f"The outcome {name!r} is empty, or the same in all rows of the fit, so {remedy}")
    return OutcomeColumn(variable, values)


def _test_equality(means: FloatArray, covariance: FloatArray) -> ChiSquaredTest | None:
    k, width = means.shape
    contrasts = np.kron(np.eye(k)[1:] - np.eye(k)[0], np.eye(width))
    return wald_test(contrasts @ means.ravel(), contrasts @ covariance @ contrasts.T)


def _pooled_scatter(
    answers: FloatArray, members: Sequence[IntArray], weights: FloatArray, robust: bool
) -> list[FloatArray]:
    """Return the scatter of a category in each assigned class, if its levels are as likely in one as in another.

    A test needs this one. A small class that happens to lack a rare level has no scatter of its own there, and would
    seem certain to differ.
    """
    rows = np.concatenate(members)
    squares = weights**2 if robust else weights
    chances = weights[rows] @ answers[rows] / weights[rows].sum()
    seen = squares[rows] @ answers[rows] / squares[rows].sum()
    one_row = np.diag(seen) - np.outer(seen, seen) + np.outer(seen - chances, seen - chances)
    return [squares[group].sum() * one_row for group in members]


def compare_classes(
    column: OutcomeColumn, sample: Sample, shares: FloatArray, robust: bool, information: Information | None
) -> Outcome | None:
    """Return the corrected estimates, or None if some class is the most likely one for no row that has the outcome."""
    variable, values = column
    k = shares.shape[1]
    assigned = np.where(np.isnan(values) | (sample.weights == 0), -1, shares.argmax(axis=1))
    members = [np.flatnonzero(assigned == own) for own in range(k)]
    answers = values[:, None] == np.arange(len(variable.levels)) if variable.levels else values[:, None]
    width = answers.shape[1]
    crossed = np.array([sample.weights[rows] @ shares[rows] for rows in members])  # (assigned, true)
    if not all(map(len, members)) or np.linalg.cond(crossed / crossed.sum(axis=1, keepdims=True)) > _SINGULAR:
        return None
    inverse = np.linalg.inv(crossed)
    means = inverse @ np.array([sample.weights[rows] @ answers[rows] for rows in members])

    scatter = np.zeros((k, width, width))
    slopes = np.zeros((k, width, information.size if information else 0))
    for own, group in enumerate(members):
        for rows in np.array_split(group, len(group) * k * width // _BLOCK + 1):
            weights = sample.weights[rows]
            expected = shares[rows] @ means
            residuals = answers[rows] - expected
            scatter[own] += residuals.T * (weights**2 if robust else weights) @ residuals
            if information:
                factors = (weights[:, None] * shares[rows])[:, None] * (means.T - expected[..., None])
                slopes[own] += information.derivatives(sample.data.take(rows), factors)
    solve = np.kron(inverse, np.eye(width))
    covariance = solve @ scipy.linalg.block_diag(*scatter) @ solve.T
    undetermined = np.zeros(k * width, bool)
    if information:
        jacobian = solve @ slopes.reshape(k * width, -1)
        covariance += jacobian @ information.uncertainty.covariance @ jacobian.T
        undetermined = np.isinf(information.uncertainty.errors(jacobian))
    errors = np.where(undetermined, np.inf, np.sqrt(np.maximum(np.diagonal(covariance), 0))).reshape(k, width)
    if variable.levels:
        pooled = _pooled_scatter(answers, members, sample.weights, robust)
        covariance = solve @ scipy.linalg.block_diag(*pooled) @ solve.T
    test = None if undetermined.any() else _test_equality(means, covariance)
    if variable.levels:  # the correction can take a probability past 0 or 1
        means = np.maximum(means, 0)
        means /= means.sum(axis=1, keepdims=True)
    return Outcome(variable, means.T, errors.T, crossed.sum(axis=0), test)
