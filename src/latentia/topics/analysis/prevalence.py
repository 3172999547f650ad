"""Topic prevalence against the documents' other columns: which documents take part, and as what."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.dates import Times, read_times
from latentia.io.table import require_column
from latentia.io.tidy import cell_text
from latentia.text.grouping import Grouping, read_grouping
from latentia.text.prepared import Prepared
from latentia.topics.analysis.groups import LEAST_UNITS, Contrasts, compare_groups
from latentia.topics.analysis.trends import SIGNIFICANT, Trends, find_trends
from latentia.topics.model import Questions
from latentia.wording import counted, listed

MOST_GROUPS = 30


class Design(NamedTuple):
    """Those columns, read and checked. A document with no words has no topics, and takes no part."""

    times: Times | None
    groups: Grouping | None
    units: Grouping | None
    unit_codes: IntArray  # a document with no unit is a unit of its own
    timed: BoolArray  # the documents in the trends
    grouped: BoolArray  # the documents in the comparison of groups
    notes: list[str]

    @property
    def unit_name(self) -> str:
        """What counts as one observation."""
        return self.units.column if self.units else "document"


def _read_times(corpus: Prepared, questions: Questions, notes: list[str]) -> tuple[Times, BoolArray]:
    column = require_column(corpus.metadata.columns, str(questions.time), parameter("time"))
    times, has_words = read_times(corpus.metadata[column], str(column), questions.date_order), corpus.lengths > 0
    timed = has_words & np.isfinite(times.values)
    if len(np.unique(times.values[timed])) < 2:
        raise InputError(
            f"{parameter('time')}: column {column!r} has the same time for every document with words. Name another."
        )
    first, last = times.cells(np.sort(times.values[timed])[[0, -1]])
    notes.append(f"{column!r} runs from {first} to {last}{times.counted_as and ', read as ' + times.counted_as}.")
    if missing := int((has_words & ~timed).sum()):
        unreadable = set(map(cell_text, corpus.metadata[column][has_words & ~timed])) - {""}
        examples = f" ({listed(sorted(unreadable), 3)})" if unreadable else ""
        notes.append(
            f"Left {counted(missing, 'document')} with no readable {column!r}{examples} out of the prevalence."
        )
    return times, timed


def _read_groups(corpus: Prepared, column: str, usable: BoolArray, notes: list[str]) -> tuple[Grouping, BoolArray]:
    groups = read_grouping(corpus.metadata, column, parameter("by"))
    if missing := int((usable & (groups.codes < 0)).sum()):
        notes.append(f"Left {counted(missing, 'document')} with no {groups.column!r} out of the groups.")
    sizes = np.bincount(groups.codes[usable] + 1, minlength=len(groups.names) + 1)[1:]
    kept = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_GROUPS)]
    if len(kept) < 2 or (sizes.max() == 1 and len(kept) == MOST_GROUPS):
        found = "another value for every document" if len(kept) > 1 else "fewer than two groups"
        raise InputError(
            f"{parameter('by')}: column {groups.column!r} has {found}. Name a column that sorts them into groups."
        )
    if np.count_nonzero(sizes) > MOST_GROUPS:
        notes.append(
            f"Compared the {MOST_GROUPS} largest of the {np.count_nonzero(sizes):,} groups in {groups.column!r}."
        )
    codes = np.full(len(groups.names) + 1, -1)
    codes[kept] = np.arange(len(kept))
    codes = np.where(usable, codes[groups.codes], -1)
    return Grouping(groups.column, codes, [groups.names[group] for group in kept]), codes >= 0


def read_design(corpus: Prepared, questions: Questions) -> Design:
    """Read the columns, so that a mistake in them shows before anything is fitted."""
    notes: list[str] = []
    has_words, unit_codes = corpus.lengths > 0, np.arange(corpus.n_documents)
    times, timed = (None, has_words) if questions.time is None else _read_times(corpus, questions, notes)
    groups, grouped = (None, timed) if questions.by is None else _read_groups(corpus, questions.by, timed, notes)
    units = None if questions.unit is None else read_grouping(corpus.metadata, questions.unit, parameter("unit"))
    if units:
        unit_codes = np.where(units.codes >= 0, units.codes, unit_codes + len(units.names))
        if alone := int((has_words & (units.codes < 0)).sum()):
            notes.append(f"{counted(alone, 'document')} with no {units.column!r} count as a unit each.")
    if times and len(np.unique(unit_codes[timed])) < 2 * LEAST_UNITS:
        notes.append("There are too few independent documents or units for a change over time to be shown.")
    return Design(times, groups, units, unit_codes, timed, grouped, notes)


class Prevalence(NamedTuple):
    """The answers."""

    design: Design
    trends: Trends | None
    contrasts: Contrasts | None

    @classmethod
    def of(cls, shares: FloatArray, design: Design, seed: int) -> "Prevalence":
        """Relate documents' topic shares to the design."""
        times, groups, _, units, timed, grouped, _ = design
        trends = find_trends(shares[timed], times.values[timed], units[timed]) if times else None
        when = times.values[grouped] if times else None
        contrasts = (
            compare_groups(shares[grouped], groups.codes[grouped], units[grouped], when, seed) if groups else None
        )
        return cls(design, trends, contrasts)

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

    def describe_groups(self) -> str:
        """Say what the comparison of groups found, and on what footing."""
        groups, contrasts, unit = self.design.groups, self.contrasts, self.design.unit_name
        if groups is None or contrasts is None:
            return ""
        enough = f"fewer than {LEAST_UNITS} {'values of ' + repr(unit) if self.design.units else 'documents'}"
        if contrasts.q is None:
            return f"The groups of {groups.column!r} could not be tested: all but one at most have {enough}."
        allowed = "time and for " if self.design.times else ""
        text = (
            f"The groups of {groups.column!r} differ in {len(self.differing()) or 'none'} of "
            f"{counted(len(contrasts.q), 'topic')}, tested per {unit} and allowing for {allowed}the number of topics."
        )
        small = [name for name, tested in zip(groups.names, contrasts.tested, strict=True) if not tested]
        return text + (f" Not tested, with {enough}: {listed(small, 4)}." if small else "")

    def trend_table(self) -> pd.DataFrame | None:
        """Return the smoothed curves, a row for each topic and time."""
        if self.trends is None or self.design.times is None:
            return None
        times, (n_points, n_topics) = self.design.times.cells(self.trends.times), self.trends.mean.shape
        curves = {"share": self.trends.mean, "low": self.trends.low, "high": self.trends.high}
        columns = {"topic": np.repeat(np.arange(n_topics), n_points), "time": np.tile(times, n_topics)}
        return pd.DataFrame(columns | {name: values.T.ravel() for name, values in curves.items()})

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
