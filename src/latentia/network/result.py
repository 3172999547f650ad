"""The results of fitting a network to a table, and of applying one to a table of cases."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.dataset import one_dataset, sheet_of
from latentia.data.sheet import Sheet
from latentia.data.weights import weights_of
from latentia.families import FAMILIES
from latentia.io.tidy import beside
from latentia.network.answers.graph import graph_json, outline
from latentia.network.arrows import Arrow, arrows_of
from latentia.network.formats import write_network
from latentia.network.inference.cases import CaseAnswers, answer_cases, read_cases
from latentia.network.inference.exact import NO_EVIDENCE, ExactInference
from latentia.network.inference.sampling import SamplingSettings
from latentia.network.model import NetworkModel, Training
from latentia.network.storage import save_network
from latentia.report.result import Finding, FitResult, NamedFile, NamedTable, Page, Result
from latentia.report.text import and_more
from latentia.wording import counted, listed, percent

_MOST_EDGES = 30


def _tidy_tables(model: NetworkModel) -> pd.DataFrame:
    rows = []
    for (*parents, child), table in model.factors():
        for number, row in enumerate(table.reshape(-1, table.shape[-1]).tolist()):
            given = model.row_name(parents, number) if parents else ""
            rows += [(model.names[child], given, *cell) for cell in zip(model.states[child], row, strict=True)]
    return pd.DataFrame(rows, columns=["variable", "given", "state", "probability"])


def _arrow_findings(model: NetworkModel, n_resamples: int) -> Iterator[Finding]:
    arrows = arrows_of(model)
    if reversible := [f"{arrow.parent} -> {arrow.child}" for arrow in arrows if arrow.reversible]:
        share = f"{len(reversible):,} of the {counted(len(model.graph.edges), 'arrow')}"
        yield f"The data cannot tell the direction of {share}: {listed(reversible, 12)}."
    if not n_resamples:
        return
    rows = [
        [
            f"{arrow.parent} -> {arrow.child}{'' if arrow.in_network else ' (not in the network)'}",
            percent(arrow.found or 0),
            "" if arrow.this_way is None else percent(arrow.this_way),
        ]
        for arrow in sorted(arrows, key=lambda arrow: arrow.found or 0)
        if arrow.in_network or (arrow.found or 0) >= 0.5
    ]
    if rows:
        yield f"How often each edge is found in {counted(n_resamples, 'resample')}, the least sure first:"
        yield [["edge", "found", "this way"], *rows[:_MOST_EDGES]]
        yield from and_more(len(rows), _MOST_EDGES)


@dataclasses.dataclass(frozen=True)
class NetworkResult(FitResult):
    """A network that was learned."""

    model: NetworkModel
    training: Training
    sampling: SamplingSettings  # for the page's marginals, where they cannot be exact

    def findings(self) -> Iterator[Finding]:
        training = self.training
        yield from (f"{counted(training.n_rows, 'row')}.", *training.notes, "", *outline(self.model), "")
        if training.searched:
            yield from _arrow_findings(self.model, training.n_resamples)
        yield from (training.method, f"Log-likelihood {training.log_likelihood:,.4f}, BIC {training.bic:,.4f}.")

    def warnings(self) -> Sequence[str]:
        return self.training.warnings

    def as_json(self) -> dict[str, Any]:
        resampled = {"bootstrap": [arrow._asdict() for arrow in arrows_of(self.model)]}
        return (
            graph_json(self.model)
            | (resampled if self.training.n_resamples else {})
            | {
                "n_rows": self.training.n_rows,
                "log_likelihood": self.training.log_likelihood,
                "bic": self.training.bic,
                "notes": self.training.notes,
                "warnings": self.training.warnings,
                "n_parameters": self.model.n_parameters,
            }
        )

    def tables(self) -> Iterator[NamedTable]:
        arrows = pd.DataFrame(arrows_of(self.model), columns=Arrow._fields)
        yield "edges.csv", arrows[["parent", "child", "reversible"]].iloc[: len(self.model.graph.edges)]
        if self.training.n_resamples:
            yield "bootstrap.csv", arrows
        yield "tables.csv", _tidy_tables(self.model)

    def files(self) -> Iterator[NamedFile]:
        yield "network.bif", functools.partial(write_network, self.model)

    def page(self) -> Page:
        from latentia.network.report import network_page
        from latentia.network.report.beliefs import beliefs_of

        beliefs = beliefs_of(ExactInference(self.model, once=True), NO_EVIDENCE, self.sampling)
        return network_page(self.model, beliefs, command=self.training.command)

    def save_model(self, path: Path) -> None:
        save_network(self.model, path)


@dataclasses.dataclass(frozen=True)
class AppliedCases(Result):
    """Each row's probability, and the marginals of the variables that the table lacks or has gaps in."""

    model: NetworkModel
    sheet: Sheet
    answers: CaseAnswers
    log_likelihood: float  # of the rows that are possible
    unsaved = "a table"

    def findings(self) -> Iterator[Finding]:
        yield f"{counted(self.sheet.n_rows, 'row')}, with the log-likelihood {self.log_likelihood:,.4f}."
        yield from self.sheet.notes
        if self.answers.posteriors:
            yield f"Inferred: {listed(self.model.named(self.answers.posteriors), 20)}."
        else:
            advice = f"To predict one from the others, leave it out with {parameter('ignore')}."
            yield f"Every variable is known in every row. {advice}"

    def warnings(self) -> Sequence[str]:
        return self.sheet.warnings

    def as_json(self) -> dict[str, Any]:
        model = self.model
        logs = [None if value == -np.inf else value for value in self.answers.log_probabilities.tolist()]
        rows = {variable: shares.tolist() for variable, shares in self.answers.posteriors.items()}

        def marginals(at: int) -> dict[str, Any]:
            return {
                model.names[variable]: dict(zip(model.states[variable], rows[variable][at], strict=True))
                for variable in rows
            }

        return {
            "n_rows": len(logs),
            "log_probabilities": logs,
            "marginals": [None if log is None else marginals(at) for at, log in enumerate(logs)],
            "log_likelihood": self.log_likelihood,
            "notes": [*self.sheet.notes, *self.sheet.warnings],
        }

    def tables(self) -> Iterator[NamedTable]:
        """An impossible row's answers are empty."""
        columns = [pd.Series(self.answers.log_probabilities, name="log_probability")]
        for variable, shares in self.answers.posteriors.items():
            name = self.model.names[variable]
            states = self.model.states[variable]
            columns.append(pd.Series(np.array(states, object)[shares.argmax(axis=1)], name=f"{name}_predicted"))
            columns += [
                pd.Series(column, name=f"P({name}={state})") for state, column in zip(states, shares.T, strict=True)
            ]
        answers = pd.concat(columns, axis=1).where(columns[0] > -np.inf, axis=0)
        yield FAMILIES["network"].applied, beside(self.sheet.table.cells.reset_index(drop=True), answers)


def apply_model(model: NetworkModel, paths: Sequence[Path], options: dict[str, Any], threads: int) -> Result:
    """Take each row as evidence."""
    exact = ExactInference(model)
    sheet = sheet_of(one_dataset(paths, options))
    codes = read_cases(model, sheet)
    answers = answer_cases(exact, codes, np.flatnonzero((codes < 0).any(axis=0)).tolist(), threads)
    is_possible = answers.log_probabilities > -np.inf
    if not is_possible.any():
        raise InputError(f"{sheet.table.source}: the evidence is impossible in every row.")
    if len(rows := np.flatnonzero(~is_possible) + 1):
        shown = ", ".join(map(str, rows[:8])) + (", …" if len(rows) > 8 else "")
        sheet.warnings.append(f"The evidence is impossible in {counted(len(rows), 'row')} ({shown}), left empty.")
    log_likelihood = weights_of(sheet)[is_possible] @ answers.log_probabilities[is_possible]
    return AppliedCases(model, sheet, answers, float(log_likelihood))
