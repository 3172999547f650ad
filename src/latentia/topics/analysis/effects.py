"""The effects of covariates on the topics' expected shares, and the curves of those that are numbers.

Each is a combination of the coefficients of a regression of `RegressedShares`: some covariates are set, and the rest
stay as each document has them. An interval is never narrower than the draws of λ say, which also know that the
topics themselves are uncertain.
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.data.design import Covariate, Design
from latentia.data.terms import Factor
from latentia.io.dates import Times
from latentia.topics.analysis.least_squares import Estimates, LeastSquares
from latentia.topics.analysis.shares import RegressedShares
from latentia.topics.analysis.trends import FEW_TIMES, MOST_CURVES, SIGNIFICANT, false_discovery_rates
from latentia.topics.covariates import Covariates
from latentia.wording import points

_POINTS = 50  # of a curve


class _Setting(NamedTuple):
    """A weighted sum over values of a covariate. One value sets it, and weights that add up to 0 make a change."""

    values: FloatArray
    weights: FloatArray

    @classmethod
    def at(cls, value: float) -> "_Setting":
        return cls(np.array([value], float), np.ones(1))

    @classmethod
    def between(cls, first: float, second: float) -> "_Setting":
        return cls(np.array([first, second], float), np.array([-1.0, 1.0]))

    @classmethod
    def slope(cls, values: FloatArray) -> "_Setting":
        """The change for one unit. For a curve, that is the slope of the line which fits it best."""
        distinct, repeats = np.unique(values, return_counts=True)
        centred = distinct - values.mean()
        return cls(distinct, repeats * centred / (repeats @ centred**2))


class _Averager:
    """Averages a design's rows over the documents, with some covariates set."""

    def __init__(self, design: Design, values: FloatArray) -> None:
        self._design = design
        self._values = values
        self._means: dict[tuple[Factor, ...], FloatArray] = {(): np.ones(())}

    def _columns(self, factor: Factor, values: FloatArray) -> FloatArray:
        return self._design.covariates[self._design.place(factor.column)].columns(values, factor.smooth)

    def _mean(self, factors: tuple[Factor, ...]) -> FloatArray:
        """Return the mean product of these factors' columns, with an axis for each."""
        if factors not in self._means:
            columns = [self._columns(own, self._values[:, self._design.place(own.column)]) for own in factors]
            axes = "ijk"[: len(factors)]
            inputs = ",".join(f"r{axis}" for axis in axes)
            self._means[factors] = np.einsum(f"{inputs}->{axes}", *columns) / len(self._values)
        return self._means[factors]

    def row(self, settings: Mapping[str, _Setting]) -> FloatArray:
        """Return the mean row of the whitened matrix."""
        blocks = []
        for term in (), *self._design.terms:
            block = self._mean(tuple(factor for factor in term if factor.column not in settings))
            for axis, factor in enumerate(term):
                if setting := settings.get(factor.column):
                    columns = setting.weights @ self._columns(factor, setting.values)
                    block = np.moveaxis(np.multiply.outer(columns, block), 0, axis)
            absent = settings.keys() - {factor.column for factor in term}
            blocks.append(block.ravel() * math.prod(round(settings[name].weights.sum()) for name in absent))
        return np.concatenate(blocks) @ self._design.whitening


class Change(NamedTuple):
    """What an effect is the effect of."""

    term: str  # such as `rating=Liberal:day`
    scale: str  # such as "against Conservative"
    limit: float  # no effect can be larger
    settings: dict[str, _Setting]


def _changes_of(covariate: Covariate, values: FloatArray) -> list[Change]:
    name, levels = covariate.name, covariate.variable.levels
    if levels:
        return [
            Change(f"{name}={level}", f"against {levels[0]}", 1, {name: _Setting.between(0, place)})
            for place, level in enumerate(levels[1:], 1)
        ]
    slope = _Setting.slope(values)
    scale = "for one year" if covariate.are_dates else "for one unit"
    return [Change(name, scale, float(np.abs(slope.weights).sum() / 2), {name: slope})]


def _changes(design: Design, values: FloatArray) -> Iterator[Change]:
    """Yield each term's changes. That of an interaction is a difference of differences."""
    single = {own.name: _changes_of(own, column) for own, column in zip(design.covariates, values.T, strict=True)}
    for term in design.terms:
        for parts in itertools.product(*(single[factor.column] for factor in term)):
            yield Change(
                term=":".join(part.term for part in parts),
                scale=", ".join(part.scale for part in parts),
                limit=math.prod(2 * part.limit for part in parts) / 2,
                settings={name: setting for part in parts for name, setting in part.settings.items()},
            )


class Curves(NamedTuple):
    """The topics' expected shares along a number. Arrays of estimates have the shape (groups, points, topics)."""

    axis: Times  # the points; they are dates if the covariate is
    groups: list[str]  # the levels of a covariate that it interacts with, or one empty name
    share: FloatArray
    low: FloatArray
    high: FloatArray
    is_smooth: bool
    q: FloatArray | None = None  # (topics,): that a smooth curve is not level; None if the units are too few

    def varying(self) -> list[int]:
        """Return the topics whose curve is not level, those that move most first."""
        order = np.argsort(-np.ptp(self.share, axis=1).max(axis=0), kind="stable").tolist()
        return [topic for topic in order if self.q is not None and self.q[topic] <= SIGNIFICANT]

    def describe(self, units: str) -> str:
        """Say what the test of a smooth curve found."""
        if self.q is None:
            return f"too few {units} to tell whether the curves are level"
        if not self.varying():
            return "no curve clearly departs from a level line, which does not show that all are level"
        return f"{len(self.varying())} of {len(self.q)} curves clearly depart from a level line"

    def table(self) -> pd.DataFrame:
        """Return a row for each topic, group and point."""
        n_groups, n_points, n_topics = self.share.shape
        q = pd.Series([None] * n_topics if self.q is None else self.q, dtype="Float64")
        bounds = {"share": self.share, "low": self.low, "high": self.high}
        return pd.DataFrame(
            {
                "topic": np.repeat(np.arange(n_topics), n_groups * n_points),
                "covariate": self.axis.column,
                "group": np.tile(np.repeat(self.groups, n_points), n_topics),
                "value": self.axis.cells(self.axis.values) * (n_topics * n_groups),
                **{name: values.transpose(2, 0, 1).ravel() for name, values in bounds.items()},
                "q": q.repeat(n_groups * n_points).array,
            }
        )


def _groups_along(design: Design, values: FloatArray, number: str) -> dict[str, dict[str, _Setting]]:
    """Return the groups that have curves of their own: the largest of the first covariate that interacts with it."""
    interactions = [term for term in design.terms if number in (factor.column for factor in term)]
    for name in (factor.column for term in interactions for factor in term if factor.column != number):
        levels = design.covariates[design.place(name)].variable.levels
        distinct, sizes = np.unique(values[:, design.place(name)], return_counts=True)
        if levels or len(distinct) == 2:
            largest = np.sort(distinct[np.argsort(-sizes, kind="stable")[:MOST_CURVES]])
            return {
                f"{name}={levels[int(value)] if levels else format(value, 'g')}": {name: _Setting.at(value)}
                for value in largest
            }
    return {"": {}}


class Effects(NamedTuple):
    """Arrays of estimates have the shape (changes, topics)."""

    changes: list[Change]
    tested: BoolArray  # (changes,): the others rest on too few units
    estimate: FloatArray
    low: FloatArray
    high: FloatArray
    q: FloatArray  # adjusted for the number of changes, curves and topics
    curves: list[Curves]
    in_chain: bool  # λ was drawn with the topics; otherwise they were held fixed

    def affected(self, change: int) -> list[int]:
        """Return the topics that a change has a clear effect on, the largest effect first."""
        order = np.argsort(-np.abs(self.estimate[change]), kind="stable").tolist()
        return [topic for topic in order if self.q[change, topic] <= SIGNIFICANT]

    def untested(self) -> "Effects":
        """Return the estimates alone, with intervals that allow anything."""
        limits = np.array([[change.limit] for change in self.changes]) * np.ones_like(self.q)
        return self._replace(tested=np.zeros_like(self.tested), low=-limits, high=limits, q=np.ones_like(self.q))

    def reach(self, changes: int | BoolArray) -> float:
        """Return the largest effect on any topic that the intervals allow."""
        return float(np.abs([self.low[changes], self.high[changes]]).max())

    def describe(self, change: int, topic: int) -> str:
        """Give one effect with its interval."""
        estimate, low, high = (values[change, topic] for values in (self.estimate, self.low, self.high))
        return f"{points(estimate, '+')} points ({points(low)} to {points(high)})"

    def describe_none(self, change: int, units: str) -> str:
        """Say what it means that a change has no clear effect."""
        if not self.tested[change]:
            return f"too few {units} to tell"
        return f"no clear effect, though one of up to {points(self.reach(change))} points cannot be ruled out"

    def table(self) -> pd.DataFrame:
        """Return a row for each topic and change."""
        n_changes, n_topics = self.estimate.shape
        found = {"estimate": self.estimate, "low": self.low, "high": self.high, "q": self.q}
        return pd.DataFrame(
            {
                "topic": np.repeat(np.arange(n_topics), n_changes),
                "term": [change.term for change in self.changes] * n_topics,
                **{name: values.T.ravel() for name, values in found.items()},
            }
        )


class EffectEstimator:
    """A regression of shares on covariates. `adjusters` are further columns, whose own effects are of no interest."""

    def __init__(
        self, covariates: Covariates, shares: RegressedShares, units: IntArray, adjusters: FloatArray | None = None
    ) -> None:
        self._design, self._used, self._shares = covariates.design, covariates.used, shares
        self._values = covariates.values[self._used]
        self._averager = _Averager(self._design, self._values)
        matrix = self._design.matrix(self._values)
        if adjusters is not None:
            matrix = np.hstack([matrix, adjusters - adjusters.mean(axis=0)])
        self._n_columns = matrix.shape[1]
        outcomes = shares.among(self._used)
        units = units[self._used]
        self._fit = self._independent_fit = LeastSquares(matrix, outcomes, units)
        if len(np.unique(units)) < len(units):
            self._independent_fit = LeastSquares(matrix, outcomes, np.arange(len(units)))

    def _combinations(self, settings: list[dict[str, _Setting]]) -> FloatArray:
        rows = np.array(list(map(self._averager.row, settings)))
        return np.pad(rows, [(0, 0), (0, self._n_columns - rows.shape[1])])

    def _estimates(self, changes: list[Change]) -> Estimates:
        """The draws know nothing of units, so what they add is their excess over independent documents' variance."""
        combinations = self._combinations([change.settings for change in changes])
        found = self._fit.estimate(combinations)
        drawn = self._shares.posterior_variance(self._fit.weights(combinations), self._used)
        excess = np.maximum(drawn - self._independent_fit.estimate(combinations).variance, 0)
        return found._replace(variance=found.variance + excess)

    def _curves(self, covariate: Covariate, distinct: FloatArray) -> Curves:
        name = covariate.name
        grid = distinct if len(distinct) <= FEW_TIMES else np.linspace(distinct[0], distinct[-1], _POINTS)
        groups = _groups_along(self._design, self._values, name)
        settings = [{name: _Setting.at(point), **group} for group in groups.values() for point in grid]
        found = self._fit.estimate(self._combinations(settings), cautious=False)
        bounds = np.clip([found.value, found.value - found.margin, found.value + found.margin], 0, 1)
        share, low, high = bounds.reshape(3, len(groups), len(grid), -1)
        return Curves(Times(name, grid, covariate.are_dates), list(groups), share, low, high, bool(covariate.knots))

    def _curve_p(self, covariate: Covariate) -> FloatArray | None:
        if not covariate.knots:
            return None
        first, *others = covariate.knots
        return self._fit.joint_p(self._combinations([{covariate.name: _Setting.between(first, own)} for own in others]))

    def effects(self, in_chain: bool) -> Effects:
        """Estimate and test every term."""
        changes = list(_changes(self._design, self._values))
        found = self._estimates(changes)
        numbers = [
            (covariate, distinct)
            for covariate, column in zip(self._design.covariates, self._values.T, strict=True)
            if not covariate.variable.levels and len(distinct := np.unique(column)) > 2
        ]
        curve_p = {own.name: p for own, _ in numbers if (p := self._curve_p(own)) is not None}
        p = np.vstack([found.p[found.tested], *curve_p.values()])
        q = np.ones_like(found.value)
        rates = false_discovery_rates(p.ravel()).reshape(p.shape)
        q[found.tested], curve_rates = np.split(rates, [found.tested.sum()])
        curve_q = dict(zip(curve_p, curve_rates, strict=True))
        limits = np.array([[change.limit] for change in changes])
        estimate, low, high = np.clip(
            [found.value, found.value - found.margin, found.value + found.margin], -limits, limits
        )
        curves = [self._curves(own, distinct)._replace(q=curve_q.get(own.name)) for own, distinct in numbers]
        return Effects(changes, found.tested, estimate, low, high, q, curves, in_chain)
