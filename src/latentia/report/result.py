"""`Result`: what a command found, as data. The terminal, JSON, the tables and the page are renderings of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

    from latentia.report.charts import Chart
    from latentia.report.drawing import Drawing

SAMPLE = "sample.csv"

Grid = list[list[str]]  # a table among the findings, with its header first
Finding = str | Grid
NamedTable = tuple[str, "pd.DataFrame | Iterable[pd.DataFrame]"]  # a long one may come in parts
NamedFile = tuple[str, Callable[[Path], object]]  # with what writes it


class Page(NamedTuple):
    """A report before it is rendered."""

    package: str  # whose folder `templates` has the template
    template: str
    context: Mapping[str, Any]  # what the template reads; at least `title` and `sections`
    figures: Iterable["Chart | Drawing | None"] = ()  # saved into `figures/` on request; may be made lazily
    plots: Iterable["Chart | Drawing"] = ()  # those that an output folder always gets, beside the page
    plot_formats: Sequence[str] = ("svg",)


class Result:
    """A family's result overrides the parts that it has. Each part is worked out only if it is asked for."""

    unsaved = ""  # what an output folder would have been given, such as "a table"
    is_table = False  # the result is its one table, which is printed where it is not saved

    def findings(self) -> Iterable[Finding]:
        """Return the summary, in a screenful."""
        return ()

    def warnings(self) -> Sequence[str]:
        """Return what a reader must be told."""
        return ()

    def as_json(self) -> dict[str, Any]:
        """Return the result for programs."""
        return {}

    def tables(self) -> Iterable[NamedTable]:
        """Return the tidy tables, by the names of their files."""
        return ()

    def files(self) -> Iterable[NamedFile]:
        """Return any other files."""
        return ()

    def page(self) -> Page | None:
        """Return the report."""
        return None

    def save_model(self, path: Path) -> None:
        """Write the model file, if the result has a model of its own."""


class FitResult(Result):
    """The result of a fit, which has every part."""

    unsaved = "the model, the tables and a report"

    def page(self) -> Page:
        raise NotImplementedError


class PlainResult(Result):
    """An answer that is only printed."""

    def __init__(self, findings: Iterable[Finding], as_json: dict[str, Any], warnings: Sequence[str] = ()) -> None:
        self._findings = findings
        self._json = as_json
        self._warnings = warnings

    def findings(self) -> Iterable[Finding]:
        return self._findings

    def warnings(self) -> Sequence[str]:
        return self._warnings

    def as_json(self) -> dict[str, Any]:
        return self._json


class TableResult(Result):
    """Rows that were drawn from a model."""

    is_table = True

    def __init__(self, name: str, table: "pd.DataFrame", warnings: Sequence[str] = ()) -> None:
        self._name = name
        self._table = table
        self._warnings = warnings

    def warnings(self) -> Sequence[str]:
        return self._warnings

    def as_json(self) -> dict[str, Any]:
        columns = {str(name): cells.tolist() for name, cells in self._table.items()}
        return {"n_rows": len(self._table), "columns": columns}

    def tables(self) -> Iterator[NamedTable]:
        yield self._name, self._table
