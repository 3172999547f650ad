"""Each cluster's most typical and most outlying rows."""

from typing import NamedTuple

import numpy as np

from latentia.cluster.model import Assignment, Clustering
from latentia.cluster.tables import digits, separation
from latentia.data import columns as kinds
from latentia.data.identity import public_id
from latentia.io.tidy import cell_text
from latentia.text.markup import readable
from latentia.wording import figure, shorten

_EACH, _COLUMNS = 3, 8


class Examples(NamedTuple):
    """Rows of text cells under one header: for each cluster, the typical ones and the outlying ones."""

    header: list[str]
    n_words: int  # of the first columns, which are not numbers
    rows: dict[int, tuple[list[list[str]], list[list[str]]]]


def shown_columns(model: Clustering) -> list[int]:
    """Return the columns that separate the clusters best, in their own order; for text, none."""
    return [] if model.features.rules else sorted(np.argsort(-separation(model), kind="stable")[:_COLUMNS].tolist())


def example_rows(model: Clustering, placed: Assignment, shown: list[int]) -> Examples:
    """Return the rows nearest to each centre, and those farthest from it."""
    rows = placed.rows
    columns = shown_columns(model)
    distances = placed.distances
    places = np.flatnonzero(rows.used)
    table = rows.table
    needed = digits(model).tolist()
    ids = [name for name, kind, _ in model.types if kind == kinds.ID]
    naming_column = None if table is None else public_id(table, ids)
    is_modelled = not model.features.rules and naming_column in model.features.names
    labels = [] if naming_column is None or is_modelled else [naming_column]

    def cells(row: int) -> list[str]:
        place = int(places[row])
        naming = [shorten(cell_text(table[name].iloc[place]), 60) for name in labels] if table is not None else []
        text = [shorten(" ".join(readable(rows.texts[place][:5000]).split()), 160)] if rows.texts else []
        numbers = [figure(rows.matrix[row, column], needed[column]) for column in columns]
        return [f"{place + 1:,}", *naming, *text, *numbers, figure(distances[row], 3)]

    order = np.lexsort((distances, placed.labels))
    members = np.split(order, np.searchsorted(placed.labels[order], np.arange(1, model.k)))
    chosen = {k: (members[k][:_EACH], members[k][_EACH:][::-1][:_EACH]) for k in shown}
    words = ["Row", *map(str, labels)]
    if rows.texts:
        words.append("Text")
    return Examples(
        [*words, *(model.features.names[column] for column in columns), "Distance"],
        len(words),
        {k: (list(map(cells, near)), list(map(cells, far))) for k, (near, far) in chosen.items()},
    )
