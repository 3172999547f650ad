"""Comparing numbers of topics, classes, clusters or states. A family brings the fit and the measures of one size."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.progress import Progress, Watcher
from latentia.wording import counted

MOST_SIZES = 100
Outcome = TypeVar("Outcome")
Sizes = int | Sequence[int] | None  # one size, several to compare, or the family's usual ones


def sizes_to_try(given: Any, usual: Iterable[int], check: Callable[[Any], int], keyword: str) -> list[int]:
    """Return the sizes that the user gave, or else the usual ones, checked and in rising order."""
    if given is None:
        given = list(usual)
    elif np.ndim(given) != 1:
        given = [given]
    if not 0 < len(given) <= MOST_SIZES:
        raise InputError(f"{parameter(keyword)} takes one number, or up to {MOST_SIZES} to compare.")
    return sorted(set(map(check, given)))


def try_sizes(
    sizes: Sequence[int], attempt: Callable[[int, Watcher | None], Outcome], plural: str, watch: Watcher | None
) -> list[Outcome]:
    """Return `attempt(k, watch)` for each size. Of several, the sizes' progress is shown and not each fit's."""
    if len(sizes) == 1 or watch is None:
        return [attempt(k, watch) for k in sizes]
    outcomes: list[Outcome] = []
    progress = Progress(f"Comparing numbers of {plural}", 0, len(sizes), unit="sizes")
    watch(progress)
    for k in sizes:
        outcomes.append(attempt(k, None))
        watch(progress._replace(done=len(outcomes)))
    return outcomes


class Measure(NamedTuple):
    """A column of the comparison that the terminal shows."""

    field: str  # of a trial
    heading: str
    text: Callable[[Any], str]

    def cell(self, trial: Any) -> str:
        """Return a trial's value as text, or a dash where the measure is not defined."""
        value = getattr(trial, self.field)
        return "-" if value is None else self.text(value)


class Comparison(NamedTuple):
    """How each size did, and which is recommended."""

    trials: Sequence[Any]  # named tuples that have a field `k`; their fields are the table's columns and JSON's keys
    measures: Sequence[Measure]
    k: int
    reason: str
    supported: bool = True  # False if the data speaks for no size, and `k` is only the one that is shown
    unused: Sequence[str] = ()  # fields of a test that was not asked for

    def table(self) -> pd.DataFrame:
        """Return a row for each size. A measure that is not defined is a gap."""
        table = pd.DataFrame(self.trials).drop(columns=list(self.unused))
        return table.astype({name: "Float64" for name in table if table[name].isna().any()})

    def cells(self) -> list[list[str]]:
        """Return a header, and a row of text for each size."""
        rows = [["k", *(measure.heading for measure in self.measures), ""]]
        for trial in self.trials:
            mark = "<- recommended" if self.supported else "<- shown"
            cells = [measure.cell(trial) for measure in self.measures]
            rows.append([str(trial.k), *cells, mark if trial.k == self.k else ""])
        return rows

    def as_json(self) -> dict[str, Any]:
        """Return the keys that a comparison adds to a fit's JSON."""
        return {"comparison": [trial._asdict() for trial in self.trials], "reason": self.reason}


_CRITERIA = (
    Measure("log_likelihood", "log-likelihood", "{:,.2f}".format),
    Measure("n_parameters", "parameters", "{:,}".format),
    Measure("aic", "AIC", "{:,.2f}".format),
    Measure("bic", "BIC", "{:,.2f}".format),
)


def criteria(log_likelihood: float, n_parameters: int, size: float) -> tuple[float, float]:
    """Return AIC and BIC."""
    return 2 * n_parameters - 2 * log_likelihood, math.log(size) * n_parameters - 2 * log_likelihood


def by_bic(trials: Sequence[Any], noun: str, more: Sequence[Measure] = (), remark: str = "") -> Comparison:
    """Recommend the size with the lowest BIC."""
    k = min(trials, key=lambda trial: trial.bic).k
    by_aic = min(trials, key=lambda trial: trial.aic).k
    reason = f"BIC is lowest at {counted(k, noun)}"
    reason += ", and so is AIC." if by_aic == k else f"; AIC, which penalises size less, at {by_aic}."
    if remark:
        reason += f" {remark}"
    if k == trials[-1].k:
        reason += " That is the most that were tried, so try more."
    return Comparison(trials, (*_CRITERIA, *more), k, reason)
