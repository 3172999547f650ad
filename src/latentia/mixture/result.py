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
from latentia.io.tidy import beside
from latentia.mixture import tables
from latentia.mixture.features import Features, InputRows
from latentia.mixture.model import Mixture, Placed
from latentia.mixture.problem import MixtureParameters
from latentia.mixture.report import classes_page
from latentia.mixture.sources import new_rows
from latentia.mixture.storage import save_mixture
from latentia.report.fits import describe_fit, describe_search
from latentia.report.result import SAMPLE, Finding, FitResult, Grid, NamedTable, Page, Result, TableResult
from latentia.report.text import and_more
from latentia.wording import abridged, counted, figure, percent, shorten

_MOST_LISTED, _MOST_ACROSS, _MOST_LINES = 50, 8, 30


def table_names(features: Features, compares: bool) -> list[str]:
    """Return the tables that a fit writes."""
    optional = {"items.csv": features.distributions, "top_words.csv": features.words, "comparison.csv": compares}
    return ["rows.csv", "classes.csv", *(name for name, is_written in optional.items() if is_written)]


def _classes(model: Mixture) -> Grid:
    grid = [["class", "weight", ""]]
    for k, (name, description) in enumerate(zip(model.names[:_MOST_LISTED], tables.descriptions(model), strict=False)):
        weight = percent(model.parameters.weights[k])
        if model.bounds:
            low, high = model.bounds
            weight += f" ({percent(low.weights[k])} to {percent(high.weights[k])})"
        grid.append([shorten(name, 30), weight, description])
    return grid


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


def _parameters_json(model: Mixture, parameters: MixtureParameters) -> dict[str, Any]:
    items = model.joint.items(parameters.emissions, parameters.weights)
    return {"weights": parameters.weights.tolist(), "items": item_json(items)}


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
        yield from (_classes(model), *and_more(model.k, _MOST_LISTED), *_estimates(model), "")
        yield describe_fit(model.chosen)
        if model.chosen.p_value is not None:
            yield f"Against one class fewer, p = {model.chosen.p_value:.3f}."
        if search := describe_search(model.search):
            yield search

    def warnings(self) -> Sequence[str]:
        return [*self.input_warnings, *self.model.warnings]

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
            "entropy": chosen.entropy,
            "n_rows": model.n_rows,
            "n_labelled": model.n_labelled,
            "classes": model.classes.tolist(),
            "descriptions": tables.descriptions(model),
            **_parameters_json(model, model.parameters),
            "distributions": model.features.by_name,
            "covariance": model.joint.covariance,
            "n_starts": search.n_starts,
            "n_finished": search.n_finished,
            "n_agreed": search.n_agreed,
            "converged": search.converged,
            "notes": [*model.notes, *model.warnings],
        }
        if model.joint.covariance != "diag":
            result["covariances"] = covariance_matrices(model.parameters.emissions).tolist()
        if model.bounds:
            low, high = model.bounds
            result |= {"low": _parameters_json(model, low), "high": _parameters_json(model, high)}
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
