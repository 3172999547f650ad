"""The results of fitting a clustering, and of applying one."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from latentia.cluster import tables
from latentia.cluster.model import Assignment, Clustering, in_input_order, wild_rows
from latentia.cluster.report import clusters_page
from latentia.cluster.report.methods import OBJECTIVES
from latentia.cluster.sources import new_rows
from latentia.cluster.storage import save_clustering
from latentia.core.arrays import IntArray
from latentia.data.dataset import one_dataset
from latentia.families import FAMILIES
from latentia.report.result import Finding, FitResult, Grid, NamedTable, Page, Result
from latentia.report.text import and_more
from latentia.wording import abridged, counted, figure, percent

_MOST_LISTED, _MOST_COLUMNS = 50, 5


def table_names(has_words: bool, compares: bool) -> list[str]:
    """Return the tables that a fit writes."""
    return [
        "rows.csv",
        "clusters.csv",
        *(["top_words.csv"] if has_words else []),
        *(["comparison.csv"] if compares else []),
    ]


@dataclasses.dataclass(frozen=True)
class ClusterResult(FitResult):
    """A clustering, with the rows that it is shown on."""

    model: Clustering
    placed: Assignment | None = None

    def _grid(self) -> Grid:
        model, deviation = self.model, self.model.deviation
        names = abridged(model.features.headings(), 16) if not model.features.rules else []
        names = names if len(names) <= _MOST_COLUMNS else []
        centres = tables.centre_cells(model, list(range(len(names))), longest_level=12)
        sizes = model.sizes
        descriptions = tables.descriptions(model)
        grid = [["cluster", "rows", "share", "within", *(["stability"] if model.stability else []), *names, ""]]
        for k in range(min(model.k, _MOST_LISTED)):
            measures = [f"{sizes[k]:,}", percent(deviation.shares[k]), figure(deviation.within_by_cluster[k], 3)]
            if model.stability:
                measures.append(f"{model.stability.jaccard[k]:.2f}")
            grid.append([str(k), *measures, *centres[k], descriptions[k]])
        return grid

    def findings(self) -> Iterator[Finding]:
        model, deviation = self.model, self.model.deviation
        if comparison := model.comparison:
            yield from (comparison.cells(), comparison.reason, "")
        yield self._grid()
        yield from (*and_more(model.k, _MOST_LISTED), "")
        if verdict := tables.stability_verdict(model):
            yield verdict
        units = ", in standardized units" if model.features.is_standardized else ""
        yield f"J = {figure(model.inertia, 7)}, {OBJECTIVES[model.settings.metric][1]}{units}."
        yield (
            f"Deviation per row: total {figure(deviation.total)} = within {figure(deviation.within)} + between "
            f"{figure(deviation.between)} ({percent(deviation.between / (deviation.total or 1))})."
        )

    def warnings(self) -> Sequence[str]:
        return self.model.warnings

    def as_json(self) -> dict[str, Any]:
        model, deviation = self.model, self.model.deviation
        result = {
            "k": model.k,
            "n_rows": int(model.sizes.sum()),
            "n_rows_left_out": int((model.labels < 0).sum()),
            "metric": model.settings.metric,
            "columns": model.features.names,
            "inertia": model.inertia,
            "centers": model.features.original(model.centres).tolist(),
            "sizes": model.sizes.tolist(),
            "descriptions": tables.descriptions(model),
            "total": deviation.total,
            "within": deviation.within,
            "between": deviation.between,
            "within_by_cluster": deviation.within_by_cluster.tolist(),
            "stability": list(model.stability.jaccard) if model.stability else None,
            "standardized": model.features.is_standardized,
            "logarithms": model.features.logarithms,
            "wild_rows": list(model.wild_rows),
            "converged": model.converged,
            "column_types": {name: kind for name, kind, _ in model.types},
            "notes": [*model.notes, *model.warnings],
        }
        if comparison := model.comparison:
            result |= comparison.as_json() | {"has_clusters": comparison.supported}
        return result

    def tables(self) -> Iterator[NamedTable]:
        if self.placed:
            yield "rows.csv", tables.row_table(self.placed)
        yield "clusters.csv", tables.cluster_table(self.model)
        if self.model.features.rules:
            yield "top_words.csv", tables.word_table(self.model)
        if comparison := self.model.comparison:
            yield "comparison.csv", comparison.table()

    def page(self) -> Page:
        return clusters_page(self.model, self.placed)

    def save_model(self, path: Path) -> None:
        save_clustering(self.model, path)


@dataclasses.dataclass(frozen=True)
class AppliedClusters(Result):
    """New rows in a model's clusters."""

    model: Clustering
    placed: Assignment
    unsaved = "a table"

    @property
    def _sizes(self) -> IntArray:
        return np.bincount(self.placed.labels, minlength=self.model.k)

    def findings(self) -> Iterator[Finding]:
        rows = self.placed.rows
        sizes = self._sizes
        descriptions = tables.descriptions(self.model)
        yield from (f"{counted(len(rows.used), 'row')}.", *rows.notes, "")
        filled = np.flatnonzero(sizes)[:_MOST_LISTED]
        yield [["cluster", "rows", ""], *([str(k), f"{sizes[k]:,}", descriptions[k]] for k in filled)]

    def as_json(self) -> dict[str, Any]:
        labels = in_input_order(self.placed.labels, self.placed.rows.used, -1).tolist()
        return {
            "n_rows": len(self.placed.labels),
            "labels": [label if label >= 0 else None for label in labels],
            "sizes": self._sizes.tolist(),
            "inertia": float(self.placed.costs.sum()),
            "wild_rows": wild_rows(self.placed.wild),
            "notes": list(self.placed.rows.notes),
        }

    def tables(self) -> Iterator[NamedTable]:
        yield FAMILIES["cluster"].applied, tables.row_table(self.placed)


def apply_model(model: Clustering, paths: Sequence[Path], options: dict[str, Any], threads: int) -> Result:
    """Give new rows their clusters."""
    return AppliedClusters(model, model.place(new_rows(model.features, one_dataset(paths, options)), threads))
