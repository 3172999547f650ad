"""The results of fitting a mixture, of applying one, and of drawing from one."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.data.dataset import one_dataset
from latentia.emissions.gaussian import covariance_matrices
from latentia.emissions.items import item_json
from latentia.families import FAMILIES
from latentia.io.tidy import beside, json_rows
from latentia.mixture import study_tables, tables, verdicts
from latentia.mixture.features import InputRows
from latentia.mixture.model import Mixture, Placed
from latentia.mixture.report import classes_page
from latentia.mixture.sources import TrainingRows, new_rows
from latentia.mixture.storage import save_mixture
from latentia.report.fits import describe_fit, describe_search, describe_units
from latentia.report.result import SAMPLE, Finding, FitResult, Grid, NamedTable, Page, Result, TableResult
from latentia.report.text import and_more
from latentia.wording import abridged, counted, figure, percent, shorten

_MOST_LISTED, _MOST_ACROSS, _MOST_LINES = 50, 8, 30


def table_names(data: TrainingRows, compares: bool) -> list[str]:
    """Return the tables that a fit may write."""
    features = data.features
    optional = {
        "items.csv": features.distributions,
        "top_words.csv": features.words,
        "comparison.csv": compares,
        "coefficients.csv": features.design,
        "outcomes.csv": data.outcomes,
        "tests.csv": features.design or data.outcomes,
        "residuals.csv": len(features.distributions) > 1 and not features.words,
    }
    return ["rows.csv", "classes.csv", *(name for name, is_written in optional.items() if is_written)]


def _classes(model: Mixture) -> Grid:
    ends = tables.weight_intervals(model)
    grid = [["class", "weight (95% interval)" if ends else "weight", ""]]
    for k, (name, description) in enumerate(zip(model.names[:_MOST_LISTED], tables.descriptions(model), strict=False)):
        weight = percent(model.parameters.weights[k])
        if ends:
            weight += f" ({percent(ends[0][k])} to {percent(ends[1][k])})"
        grid.append([shorten(name, 30), weight, description])
    return grid


def _with_interval(estimate: Any, low: Any, high: Any, is_probability: bool = False) -> str:
    def text(value: float) -> str:
        return f"{value:.3f}" if is_probability else figure(value, 3)

    if pd.isna(estimate):
        return "-"
    return text(estimate) if pd.isna(low) or pd.isna(high) else f"{text(estimate)} ({text(low)} to {text(high)})"


def _across(heading: str, names: Sequence[str], cells: Sequence[str], rows: Sequence[str]) -> list[Finding]:
    """Return a table that has a column for each of these classes, if it fits on a screen."""
    if not cells or len(rows) > _MOST_LINES or len(names) > _MOST_ACROSS // 2 + 1:
        return []
    lines = zip(np.reshape(cells, (len(rows), len(names))).tolist(), rows, strict=True)
    header = [*(shorten(name, 12) for name in names), heading]
    return ["", [header, *([*own, shorten(row, 50)] for own, row in lines)]]


def _odds_ratios(model: Mixture) -> list[Finding]:
    if model.features.design is None:
        return []
    odds = study_tables.odds_by_term(model)
    cells = [str(own) for by_class in odds.values() for own in by_class]
    table = _across(f"odds ratio against class {shorten(model.names[0], 30)}", model.names[1:], cells, list(odds))
    return [*table, f"An odds ratio is {describe_units(model.features.design)}."] if table else []


def _outcomes(model: Mixture) -> list[Finding]:
    table = study_tables.outcome_table(model)
    cells = list(map(_with_interval, table["estimate"], table["low"], table["high"], table["parameter"] != "mean"))
    firsts = table[:: model.k]
    pairs = zip(firsts["outcome"], firsts["level"], strict=True)
    rows = [f"{name} = {level}" if level else f"{name}: mean" for name, level in pairs]
    return _across("outcome in each class", model.names, cells, rows)


def _estimates(model: Mixture) -> list[Finding]:
    """Return the items' parameters, if they fit on a screen. Of two levels, one says it all."""
    rows = []
    for item, name in zip(model.items, abridged([item.name for item in model.items], 32), strict=True):
        for at, (row, values) in enumerate(zip(abridged(item.rows, 24), item.values, strict=True)):
            if item.numeric:
                rows.append([*map(figure, values), f"{name}: {row}"])
            elif at or len(item.rows) > 2:
                rows.append([*(f"{value:.3f}" for value in values), f"{name} = {row}"])
    if not rows or len(rows) > _MOST_LINES or model.k > _MOST_ACROSS:
        return []
    return ["", [[*abridged(model.names, 12), "in each class"], *rows]]


def _errors_json(model: Mixture) -> dict[str, Any]:
    """Return the errors and the intervals' ends, each in the form of the estimates. What is not determined is null."""
    classes = tables.class_table(model)
    items = tables.item_table(model)
    found = {}
    for column in items.columns.intersection(["se", "low", "high"]):
        values = tables.by_item(model, items[column], gap=None)
        shaped = [item._replace(values=values[item.name]) for item in model.items]
        weights = classes[column if column in classes else "weight"].to_numpy(object, na_value=None).tolist()
        found["standard_errors" if column == "se" else column] = {"weights": weights, "items": item_json(shaped)}
    return found


def _study_json(model: Mixture) -> dict[str, Any]:
    study = model.study
    found = _errors_json(model)
    if study.errors:
        found["robust"] = study.robust
    if study.classification is not None:
        found["average_posteriors"] = study.classification.round(6).tolist()
    if study.residuals:
        found["bivariate_residuals"] = json_rows(study_tables.residual_table(model))
    if model.features.design:
        found["coefficients"] = json_rows(study_tables.coefficient_table(model))
    if study.outcomes:
        found["outcomes"] = json_rows(study_tables.outcome_table(model))
    if model.features.design or study.outcomes:
        found["tests"] = json_rows(study_tables.test_table(model))
    return found


@dataclasses.dataclass(frozen=True)
class MixtureResult(FitResult):
    """A mixture, with the rows that it is shown on."""

    model: Mixture
    placed: Placed | None = None
    weights: FloatArray | None = None  # of those rows
    input_warnings: Sequence[str] = ()

    def findings(self) -> Iterator[Finding]:
        model = self.model
        if comparison := model.comparison:
            yield from (comparison.cells(), comparison.reason, "")
        if model.choices:
            yield from (*model.choices, "")
        yield from (_classes(model), *and_more(model.k, _MOST_LISTED), *_estimates(model))
        yield from (*_odds_ratios(model), *_outcomes(model), "")
        for heading, tests in verdicts.describe_tests(model).items():
            yield f"{heading}. {tests}"
        yield describe_fit(model.chosen)
        yield from filter(None, (verdicts.describe_table_fit(model), verdicts.describe_dependence(model)))
        yield from model.study.notes
        if model.chosen.p_value is not None:
            yield f"Against one class fewer, p = {model.chosen.p_value:.3f}."
        if search := describe_search(model.search):
            yield search

    def warnings(self) -> Sequence[str]:
        return [*self.input_warnings, *verdicts.cautions(self.model)]

    def as_json(self) -> dict[str, Any]:
        model = self.model
        chosen = self.model.chosen
        search = self.model.search
        result = {
            "k": chosen.k,
            "log_likelihood": chosen.log_likelihood,
            "n_parameters": chosen.n_parameters,
            "aic": chosen.aic,
            "bic": chosen.bic,
            "adjusted_bic": chosen.adjusted_bic,
            "g_squared": chosen.g_squared,
            "chi_squared": chosen.chi_squared,
            "df": chosen.df,
            "entropy": chosen.entropy,
            "n_rows": model.n_rows,
            "n_labelled": model.n_labelled,
            "classes": model.classes.tolist(),
            "descriptions": tables.descriptions(model),
            "weights": model.parameters.weights.tolist(),
            "items": item_json(model.items),
            "smoothing": model.settings.alpha,
            "distributions": model.features.by_name,
            "covariance": model.joint.covariance,
            "n_starts": search.n_starts,
            "n_finished": search.n_finished,
            "n_agreed": search.n_agreed,
            "converged": search.converged,
            "notes": [*model.notes, *model.choices, *model.study.notes, *verdicts.cautions(model)],
            **_study_json(model),
        }
        if model.joint.covariance != "diag":
            result["covariances"] = covariance_matrices(model.parameters.emissions).tolist()
        if chosen.p_value is not None:
            result["p_value"] = chosen.p_value
        return result | (model.comparison.as_json() if model.comparison else {})

    def tables(self) -> Iterator[NamedTable]:
        model = self.model
        if self.placed:
            yield "rows.csv", tables.row_table(model, self.placed)
        yield "classes.csv", tables.class_table(model)
        if model.features.distributions:
            yield "items.csv", tables.item_table(model)
        if model.features.words:
            yield "top_words.csv", tables.word_table(model)
        if model.comparison:
            yield "comparison.csv", model.comparison.table()
        if model.features.design:
            yield "coefficients.csv", study_tables.coefficient_table(model)
        if model.study.outcomes:
            yield "outcomes.csv", study_tables.outcome_table(model)
        if model.features.design or model.study.outcomes:
            yield "tests.csv", study_tables.test_table(model)
        if model.study.residuals:
            yield "residuals.csv", study_tables.residual_table(model)

    def page(self) -> Page:
        return classes_page(self.model, self.placed, self.weights)

    def save_model(self, path: Path) -> None:
        save_mixture(self.model, path)


@dataclasses.dataclass(frozen=True)
class AppliedClasses(Result):
    """New rows in a model's classes."""

    model: Mixture
    placed: Placed
    unsaved = "a table"

    @property
    def _rows(self) -> InputRows:
        return self.placed.rows

    def findings(self) -> Iterator[Finding]:
        model = self.model
        descriptions = tables.descriptions(self.model)
        sizes = np.bincount(self.placed.shares.argmax(axis=1), minlength=model.k)
        yield from (f"{counted(len(self.placed.shares), 'row')}.", *self._rows.notes, "")
        filled = np.flatnonzero(sizes)[:_MOST_LISTED]
        yield [
            ["class", "rows", ""],
            *([shorten(model.names[k], 30), f"{sizes[k]:,}", descriptions[k]] for k in filled),
        ]

    def warnings(self) -> Sequence[str]:
        return self._rows.warnings

    def as_json(self) -> dict[str, Any]:
        best = self.placed.shares.argmax(axis=1)
        return {
            "n_rows": len(best),
            "classes": self.model.classes.tolist(),
            "labels": self.model.classes[best].tolist(),
            "posterior": self.placed.shares.tolist(),
            "log_likelihood": float(self.placed.log_likelihoods.sum()),
            "sizes": np.bincount(best, minlength=self.model.k).tolist(),
            "notes": [*self._rows.notes, *self._rows.warnings],
        }

    def tables(self) -> Iterator[NamedTable]:
        yield FAMILIES["mixture"].applied, tables.row_table(self.model, self.placed)


def apply_model(model: Mixture, paths: Sequence[Path], options: dict[str, Any], threads: int) -> Result:
    """Give new rows their posteriors."""
    return AppliedClasses(model, model.place(new_rows(model.features, one_dataset(paths, options))))


def drawn_rows(model: Mixture, n_rows: int, seed: int) -> Result:
    """Draw rows, each with its class."""
    if model.features.words and not model.features.rules:
        raise InputError("The model was fitted on a matrix without words, so only Python can draw from it.")
    rows, classes = model.sample(n_rows, seed)
    return TableResult(SAMPLE, beside(pd.DataFrame(rows), pd.DataFrame({"class": classes})))
