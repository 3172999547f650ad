"""A page's charts as Matplotlib figures, for notebooks."""

import io
from collections.abc import Iterator, Mapping

from matplotlib.figure import Figure

from latentia.report.pictures import chart_style, draw_figure
from latentia.report.result import Page


class ShownFigure(Figure):
    """A figure that a notebook shows even where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


class Figures(Mapping[str, Figure]):
    """A page's charts by name. Each is drawn afresh when it is asked for."""

    def __init__(self, page: Page) -> None:
        self._charts = {chart.name: chart for chart in (*page.plots, *page.figures) if chart}

    def __getitem__(self, name: str) -> Figure:
        if name not in self._charts:
            raise KeyError(f"No figure is called {name!r}. There are: {', '.join(self._charts) or 'none'}.")
        with chart_style():
            figure = ShownFigure()
            draw_figure(self._charts[name], figure)
        return figure

    def __contains__(self, name: object) -> bool:
        return name in self._charts

    def __iter__(self) -> Iterator[str]:
        return iter(self._charts)

    def __len__(self) -> int:
        return len(self._charts)

    def __repr__(self) -> str:
        return f"<Figures: {', '.join(self._charts) or 'none'}>"
