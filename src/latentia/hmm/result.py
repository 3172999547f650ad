"""The results of fitting a hidden Markov model, and of decoding sequences with one."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray
from latentia.data.dataset import one_dataset
from latentia.families import FAMILIES
from latentia.hmm import tables
from latentia.hmm.model import Decoded, HiddenMarkovModel
from latentia.hmm.reading.files import read_source
from latentia.hmm.reading.sequences import Sequences
from latentia.hmm.report import states_page
from latentia.hmm.storage import save_hmm
from latentia.hmm.waves import WAVES, Waves, is_panel, wave_table
from latentia.io.tidy import cell_text
from latentia.report.fits import describe_fit, describe_search, describe_units
from latentia.report.result import Finding, FitResult, Grid, NamedTable, Page, Result
from latentia.report.text import and_more
from latentia.wording import abridged, counted, figure, percent, shorten

_MOST_LISTED = 50
_MOST_ACROSS = 8
_MOST_RUNS = 12
_MOST_TERMS = 24
_MOST_WAVES = 10


def file_names(compares: bool, forecasts: bool, has_covariates: bool, figures: str | None) -> list[str]:
    """Return the tables and plots that a fit or a decoding writes."""
    names = ["steps.csv", "runs.csv", "states.csv", "transitions.csv", "emissions.csv"]
    names += [f"{plot}.{kind}" for plot in ("posterior", "viterbi") for kind in {"svg", figures or "svg"}]
    wanted = {"comparison.csv": compares, "forecast.csv": forecasts, "coefficients.csv": has_covariates}
    return [*names, *(name for name, is_wanted in wanted.items() if is_wanted)]


def describe_sequences(sequences: Sequences) -> list[str]:
    """Say what was read."""
    steps, offsets = sequences.steps, sequences.order.offsets
    parts = [f"{counted(int(offsets[-1]), 'step')} in {counted(len(offsets) - 1, 'sequence')}"]
    if steps.guesses is None and (n_missing := int(steps.data.blank()[steps.rows].sum())):
        parts.append(f"{n_missing:,} missing")
    if sequences.labels:
        parts.append(f"{int((sequences.labels.codes >= 0).sum()):,} labelled")
    return [f"{', '.join(parts)}.", *sequences.source.sheet.notes, ""]


def _states(model: HiddenMarkovModel, shares: FloatArray) -> Iterator[Finding]:
    grid = [["state", "steps", "expected stay", "emits"]]
    columns = model.names[:_MOST_LISTED], shares, model.stays, tables.descriptions(model)
    for name, share, stay, description in zip(*columns, strict=False):
        grid.append([shorten(name, 24), percent(share), "for ever" if stay == np.inf else figure(stay, 3), description])
    yield grid
    yield from (*and_more(model.k, _MOST_LISTED), "")


def _transitions(model: HiddenMarkovModel) -> Grid:
    names = abridged(model.names, 12)
    digits = 3 if model.stays.min() < 200 else 6
    rows = ([name, *(f"{p:.{digits}f}" for p in row), ""] for name, row in zip(names, model.transition, strict=True))
    return [["from \\ to, on average" if model.design else "from \\ to", *names, ""], *rows]


def _coefficients(model: HiddenMarkovModel) -> Iterator[Finding]:
    assert model.design is not None
    effects = tables.effects(model)
    grid = [["move", "covariate", "odds ratio", "95% interval", ""]]
    terms = abridged([own.term for own in effects[:_MOST_TERMS]], 30)
    yield grid + [[own.move, term, own.ratio, own.interval, ""] for own, term in zip(effects, terms, strict=False)]
    yield from and_more(len(effects), _MOST_TERMS)
    yield f"An odds ratio is that of the move against staying, {describe_units(model.design)}."
    if test := tables.covariate_test(model):
        yield str(test)
    yield ""


def _waves(model: HiddenMarkovModel, decoded: Decoded) -> Iterator[Finding]:
    waves = Waves(decoded.sequences)
    shares = waves.shares(decoded)
    shown = np.unique(np.linspace(0, len(shares) - 1, _MOST_WAVES).round().astype(int))
    header = ["share at wave", *abridged(model.names, 12), ""]
    yield [header, *([shorten(cell_text(waves.labels[at]), 24), *map(percent, shares[at]), ""] for at in shown)]
    yield ""


def _path_findings(model: HiddenMarkovModel, decoded: Decoded) -> Iterator[Finding]:
    yield from describe_sequences(decoded.sequences)
    yield from _states(model, decoded.posterior.states.mean(axis=0))
    runs = tables.run_table(model, decoded)
    shown = ", ".join(f"{shorten(str(run.state), 20)} × {run.length:,}" for run in runs[:_MOST_RUNS].itertuples())
    more = f" and {len(runs) - _MOST_RUNS:,} more runs" if len(runs) > _MOST_RUNS else ""
    yield f"Best path: {shown}{more}."
    yield (
        f"Log-likelihood {decoded.posterior.log_likelihood:,.6f}; "
        f"with the best path, {decoded.path.log_probability:,.6f}."
    )
    if (share := tables.agreement(model, decoded)) is not None:
        yield f"The path agrees with the given states at {share:.2%} of the steps."


@dataclasses.dataclass(frozen=True)
class HMMResult(FitResult):
    """A fitted model, with the sequences that it is shown on."""

    model: HiddenMarkovModel
    sequences: Sequences | None = None
    threads: int = 1
    forecast: pd.DataFrame | None = None

    @functools.cached_property
    def decoded(self) -> Decoded | None:
        """The sequences' states."""
        return self.model.decode(self.sequences, self.threads) if self.sequences else None

    def _forecast_findings(self) -> Iterator[Finding]:
        if self.forecast is not None:
            k = self.model.k
            shown = self.forecast.iloc[:10, [0, *range(k + 1, min(self.forecast.shape[1], k + 9))]]
            header = [*abridged(shown.columns, 18), ""]
            yield from ("", [header, *([*map(figure, row), ""] for row in shown.to_numpy(float))])

    def _forecast_json(self) -> dict[str, Any]:
        return {} if self.forecast is None else {"forecast": self.forecast.to_dict("list")}

    def findings(self) -> Iterator[Finding]:
        model = self.model
        assert model.training is not None
        if comparison := model.comparison:
            yield from (comparison.cells(), comparison.reason, "")
        yield from _states(model, model.occupancy)
        if 1 < model.k <= _MOST_ACROSS:
            yield from (_transitions(model), "")
        if model.design and model.k > 1:
            yield from _coefficients(model)
        if self.sequences and model.k <= _MOST_ACROSS and is_panel(self.sequences):
            assert self.decoded is not None
            yield from _waves(model, self.decoded)
        yield from model.remarks
        yield describe_fit(model.training.chosen)
        if search := describe_search(model.training.search):
            yield search
        yield from self._forecast_findings()

    def warnings(self) -> Sequence[str]:
        return [*(self.sequences.source.sheet.warnings if self.sequences else ()), *self.model.warnings]

    def as_json(self) -> dict[str, Any]:
        notes = [*self.model.notes, *self.model.remarks, *self.warnings()]
        return tables.model_json(self.model) | self._forecast_json() | {"notes": notes}

    def tables(self) -> Iterator[NamedTable]:
        model = self.model
        if self.decoded:
            yield "steps.csv", tables.step_table(model, self.decoded)
            yield "runs.csv", tables.run_table(model, self.decoded)
        yield "states.csv", tables.state_table(model)
        yield "transitions.csv", tables.transition_table(model)
        yield "emissions.csv", tables.emission_table(model)
        if model.design:
            yield "coefficients.csv", tables.coefficient_table(model)
        if self.decoded and is_panel(self.decoded.sequences):
            yield WAVES, wave_table(model, self.decoded)
        if model.comparison:
            yield "comparison.csv", model.comparison.table()
        if self.forecast is not None:
            yield "forecast.csv", self.forecast

    def page(self) -> Page:
        return states_page(self.model, self.decoded)

    def save_model(self, path: Path) -> None:
        save_hmm(self.model, path)


@dataclasses.dataclass(frozen=True)
class AppliedStates(Result):
    """New sequences with their states."""

    model: HiddenMarkovModel
    decoded: Decoded
    unsaved = "a table"

    def findings(self) -> Iterator[Finding]:
        return _path_findings(self.model, self.decoded)

    def warnings(self) -> Sequence[str]:
        return self.decoded.sequences.source.sheet.warnings

    def as_json(self) -> dict[str, Any]:
        sheet = self.decoded.sequences.source.sheet
        return tables.decoded_json(self.model, self.decoded) | {"notes": [*sheet.notes, *sheet.warnings]}

    def tables(self) -> Iterator[NamedTable]:
        yield FAMILIES["hmm"].applied, tables.step_table(self.model, self.decoded)


class Decoding(HMMResult):
    """Has a fit's files, and says what was found in the sequences."""

    @property
    def _applied(self) -> AppliedStates:
        assert self.decoded is not None
        return AppliedStates(self.model, self.decoded)

    def findings(self) -> Iterator[Finding]:
        yield from (*self._applied.findings(), *self._forecast_findings())

    def warnings(self) -> Sequence[str]:
        return self._applied.warnings()

    def as_json(self) -> dict[str, Any]:
        return self._applied.as_json() | self._forecast_json()


def apply_model(model: HiddenMarkovModel, paths: Sequence[Path], options: dict[str, Any], threads: int) -> Result:
    """Give new steps their states."""
    source = read_source(one_dataset(paths, options), model.observed.schema.columns)
    return AppliedStates(model, model.decode(model.read(source), threads))
