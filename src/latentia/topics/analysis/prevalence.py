"""How topics' shares vary with time and between groups, and what is said about that."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.topics.analysis.design import Design
from latentia.topics.analysis.effects import EffectEstimator, Effects
from latentia.topics.analysis.groups import LEAST_UNITS, Contrasts, compare_groups, time_adjusters, unit_means
from latentia.topics.analysis.least_squares import orthonormalising
from latentia.topics.analysis.shares import RegressedShares
from latentia.topics.analysis.trends import MOST_CURVES, SIGNIFICANT, Trends, find_trends, time_hats
from latentia.topics.covariates import distinct_rows
from latentia.topics.model import TopicModel
from latentia.topics.sampler.document_priors import Features
from latentia.wording import counted, listed, points

_TIME_STEPS = 200  # the prior takes times to this precision, so that many documents share one
_DOCUMENTS_A_KNOT = 25


def _features(model: TopicModel, design: Design) -> Features:
    """Return what the prior is regressed on: the groups or the number, and a piecewise-linear curve in time."""
    corpus, times, by = model.corpus, design.times, design.by
    values = np.zeros((corpus.n_documents, 2))
    if by:
        values[:, 0] = by.values[:, 0]
    if times:
        known = np.sort(times.values[design.timed])
        steps = np.unique(known[np.linspace(0, len(known) - 1, _TIME_STEPS).astype(int)])
        nearest = np.searchsorted((steps[1:] + steps[:-1]) / 2, times.values)
        values[:, 1] = np.where(design.timed, steps[nearest], steps[len(steps) // 2])
    distinct, of_passage = distinct_rows(values, corpus)
    columns = [by.design.matrix(distinct[:, :1]) if by else np.ones((len(distinct), 1))]
    if times:
        columns.append(time_hats(distinct[:, 1], values[design.timed, 1], int(design.timed.sum()) // _DOCUMENTS_A_KNOT))
    weights = np.bincount(of_passage) / len(of_passage)
    centred = np.hstack(columns)[:, 1:]
    centred -= weights @ centred
    whitened = centred @ orthonormalising(centred * np.sqrt(weights)[:, None])
    return Features(np.column_stack([np.ones(len(distinct)), whitened]), of_passage)


def _by_effects(shares: RegressedShares, design: Design, contrasts: Contrasts | None) -> Effects | None:
    """Return the effects of `by`. No group is said to differ from the first unless the groups differ."""
    if design.by is None:
        return None
    used, adjusters = design.by.used, None
    if design.times:
        adjusters = time_adjusters(design.times.values[used], len(np.unique(design.unit_codes[used])))
    effects = EffectEstimator(design.by, shares, design.unit_codes, adjusters).effects(in_chain=False)
    if contrasts is None:
        return effects
    if contrasts.q is None:
        return effects.untested()
    return effects._replace(q=np.maximum(effects.q, contrasts.q))


def _group_trends(shares: RegressedShares, design: Design) -> dict[str, Trends]:
    found = {}
    if design.times and design.groups:
        for code, name in enumerate(design.groups.names[:MOST_CURVES]):
            members = design.groups.codes == code
            if len(np.unique(design.times.values[members])) > 1:
                found[name] = find_trends(
                    shares.among(members), design.times.values[members], design.unit_codes[members]
                )
    return found


def _curve_table(trends: Trends, design: Design) -> pd.DataFrame:
    assert design.times
    times, (n_points, n_topics) = design.times.cells(trends.times), trends.mean.shape
    curves = {"share": trends.mean, "low": trends.low, "high": trends.high}
    columns = {"topic": np.repeat(np.arange(n_topics), n_points), "time": np.tile(times, n_topics)}
    return pd.DataFrame(columns | {name: values.T.ravel() for name, values in curves.items()})


class Prevalence(NamedTuple):
    """The answers to `time` and `by`. The topics are held fixed, so that asking never changes them."""

    design: Design
    trends: Trends | None = None
    contrasts: Contrasts | None = None
    effects: Effects | None = None  # of `by`
    group_trends: dict[str, Trends] | None = None  # of the largest groups

    @classmethod
    def of(cls, model: TopicModel, design: Design, threads: int) -> "Prevalence":
        """Relate documents' topic shares to the design."""
        times = design.times
        groups = design.groups
        units = design.unit_codes
        grouped = design.grouped
        if not (times or groups or design.by):
            return cls(design)
        if times or design.by:
            shares = RegressedShares.with_fixed_topics(model, design.timed, _features(model, design), threads)
        else:
            shares = RegressedShares(model, grouped, model.documents.theta[grouped], [])
        trends = find_trends(shares.values, times.values[design.timed], units[design.timed]) if times else None
        contrasts = None
        if groups:
            codes, when = groups.codes[grouped], times.values[grouped] if times else None
            contrasts = compare_groups(shares.among(grouped), codes, units[grouped], when, model.plan.seed)
            contrasts = contrasts._replace(shares=unit_means(model.documents.theta[grouped], codes, units[grouped])[0])
        return cls(design, trends, contrasts, _by_effects(shares, design, contrasts), _group_trends(shares, design))

    def moved(self, verdict: str) -> list[int]:
        """Return the topics with this verdict on their trend, those that moved most first."""
        if self.trends is None:
            return []
        order = np.argsort(-np.ptp(self.trends.period_means, axis=0), kind="stable").tolist()
        return [topic for topic in order if self.trends.verdicts[topic] == verdict]

    def period(self, place: int) -> str:
        """Name the span of time of the early (0) or the late (-1) documents."""
        if self.trends is None or self.design.times is None:
            return ""
        return " to ".join(map(str, dict.fromkeys(self.design.times.cells(np.array(self.trends.periods[place])))))

    def turn(self, topic: int) -> str:
        """Return when a topic peaked or dipped, or nothing if it did neither."""
        trends, times = self.trends, self.design.times
        if trends is None or times is None or (time := trends.turns[topic]) is None:
            return ""
        if trends.bandwidth >= 1:  # no finer than the window can tell
            return f"{time // 1:.0f}"
        return str(times.cells(np.array([time]))[0])

    def differing(self) -> list[int]:
        """Return the topics in which the groups differ, those that differ most first."""
        if self.contrasts is None or self.contrasts.q is None:
            return []
        order = np.argsort(-np.ptp(self.contrasts.excess, axis=0), kind="stable").tolist()
        return [topic for topic in order if self.contrasts.q[topic] <= SIGNIFICANT]

    def describe_no_change(self) -> str:
        """Say what it means that no topic moved."""
        if self.trends and not self.trends.is_tested:
            return f"There are too few {self.design.units_named} to tell whether topics changed over time."
        return "No topic changed over time by more than chance would explain, which does not show that none changed."

    def _describe_untested(self, contrasts: Contrasts, column: str) -> str:
        units, opening = (
            self.design.units_named,
            f"There are too few units to tell whether the groups of {column!r} differ",
        )
        if contrasts.tested.sum() < 2:
            return f"{opening}: a group needs {LEAST_UNITS} {units}, and no two have that many."
        if contrasts.least_p == 1:
            return f"The groups of {column!r} cannot be tested: their times alone tell them apart."
        return (
            f"{opening}: with {contrasts.n_units[contrasts.tested].sum()} {units}, not even the widest gap would pass."
        )

    def describe_groups(self) -> str:
        """Say what the comparison of groups found, and on what footing."""
        groups, contrasts = self.design.groups, self.contrasts
        if groups is None or contrasts is None:
            return ""
        if contrasts.q is None:
            return self._describe_untested(contrasts, groups.column)
        topics = counted(len(contrasts.q), "topic")
        allowed = "time and for " if self.design.times else ""
        footing = f"tested per {self.design.unit_name} and allowing for {allowed}the number of topics"
        if self.differing():
            text = f"The groups of {groups.column!r} differ in {len(self.differing())} of {topics}, {footing}."
        else:
            text = f"The groups of {groups.column!r} show no clear difference in any of {topics}, {footing}."
            if self.effects and self.effects.tested.any():
                reach = self.effects.reach(self.effects.tested)
                text += f" Differences of up to {points(reach)} points cannot be ruled out."
        if not self.differing() and contrasts.least_p * len(contrasts.q) > SIGNIFICANT:
            text += " There are too few units to tell a difference in one topic alone, however wide."
        small = [name for name, tested in zip(groups.names, contrasts.tested, strict=True) if not tested]
        if small:
            text += f" Not tested, with fewer than {LEAST_UNITS} {self.design.units_named}: {listed(small, 4)}."
        return text

    def trend_table(self) -> pd.DataFrame | None:
        """Return the smoothed curves, a row for each topic and time."""
        return _curve_table(self.trends, self.design) if self.trends else None

    def group_trend_table(self) -> pd.DataFrame | None:
        """Return the same for each group, with the verdict on that group's trend."""
        tables = []
        for name, trends in (self.group_trends or {}).items():
            table = _curve_table(trends, self.design)
            table.insert(1, "group", name)
            tables.append(table.assign(verdict=np.array(trends.verdicts)[table["topic"]]))
        return pd.concat(tables).sort_values("topic", kind="stable", ignore_index=True) if tables else None

    def change_table(self) -> pd.DataFrame | None:
        """Return each topic's share among the early, the middle and the late documents, and the verdict."""
        if self.trends is None:
            return None
        means = self.trends.period_means
        table = pd.DataFrame(means.T, columns=["early", "middle", "late"][:: 4 - len(means)])
        table = table.assign(q=self.trends.q, verdict=self.trends.verdicts, turn=list(map(self.turn, table.index)))
        return table.rename_axis("topic").reset_index()

    def group_table(self) -> pd.DataFrame | None:
        """Return a row for each topic and group. `q` is empty where nothing was tested."""
        if self.contrasts is None or self.design.groups is None:
            return None
        found, (n_groups, n_topics) = self.contrasts, self.contrasts.mean.shape
        tested = np.tile(found.tested & (found.q is not None), n_topics)
        q = np.repeat(np.ones(n_topics) if found.q is None else found.q, n_groups)
        return pd.DataFrame(
            {
                "topic": np.repeat(np.arange(n_topics), n_groups),
                "group": self.design.groups.names * n_topics,
                "n_units": np.tile(found.n_units, n_topics),
                "share": found.mean.T.ravel(),
                "low": found.low.T.ravel(),
                "high": found.high.T.ravel(),
                "excess": pd.Series(found.excess.T.ravel(), dtype="Float64").where(tested),
                "q": pd.Series(q, dtype="Float64").where(tested),
                "differs": tested & (q <= SIGNIFICANT),
            }
        )
