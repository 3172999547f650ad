"""A cluster's rows as the page shows them: the most typical and outlying ones, and a list."""

import itertools
import re
from typing import NamedTuple

import numpy as np

from latentia.cluster.categories import levels_of
from latentia.cluster.features import is_sparse
from latentia.cluster.model import Assignment, Clustering
from latentia.cluster.tables import best_separating, digits
from latentia.core.arrays import IntArray
from latentia.data import columns as kinds
from latentia.data.identity import public_id
from latentia.io.tidy import cell_text
from latentia.text.markup import readable
from latentia.wording import abridged, figure, shorten

_EACH = 3
_LISTED_ROWS, _LISTED_DOCUMENTS, _LISTED_COLUMNS = 5000, 2000, 20  # in all clusters together
_GAP, _WILD = "–", "*"
_JOINT = re.compile("(?<=_)|(?<=[a-z])(?=[A-Z])")
_UNBROKEN = 12  # characters

Cells = list[list[str]]


class _Column(NamedTuple):
    name: str
    is_text: bool
    cells: list[str]


class Examples(NamedTuple):
    """Rows of cells under one header: for each cluster, the typical ones and the outlying ones."""

    header: list[str]
    is_text: list[bool]  # of each column
    rows: dict[int, tuple[Cells, Cells]]


class Listed(NamedTuple):
    """Each cluster's rows from the most typical on: all of them, or an even selection."""

    header: list[str]
    is_text: list[bool]
    rows: dict[int, Cells]
    sizes: list[int]  # of the whole clusters
    has_marks: bool  # of a gap, or of a wild value


def short_headings(model: Clustering, variables: list[int]) -> list[str]:
    """Return these variables' titles for the head of a table, which may break a long one between any two words."""
    titles = model.features.headings(titled=True)
    short = abridged([titles[at] for at in variables], 44)
    return [_JOINT.sub("\u200b", title) if len(title) > _UNBROKEN else title for title in short]


def _variable_cells(model: Clustering, placed: Assignment, rows: IntArray, variables: list[int]) -> list[_Column]:
    features = model.features
    needed = digits(model).tolist()
    places = np.flatnonzero(placed.rows.used)[rows]
    spans = features.spans if variables else []
    matrix = placed.rows.matrix[rows]
    columns = []
    for at, name in zip(variables, short_headings(model, variables), strict=True):
        block = matrix[:, spans[at]]
        block = block.toarray() if is_sparse(block) else block
        if at >= features.n_numbers:
            levels = [*abridged(features.categories[at - features.n_numbers][0].levels or (), 30), _GAP]
            columns.append(_Column(name, True, [levels[code] for code in levels_of(block)]))
            continue
        marks = np.where(np.isin(places, placed.wild.get(features.names[at], [])), _WILD, "")
        cells = [
            _GAP if np.isnan(value) else figure(value, needed[at]) + mark
            for value, mark in zip(block[:, 0].tolist(), marks, strict=True)
        ]
        columns.append(_Column(name, False, cells))
    return columns


def _columns(model: Clustering, placed: Assignment, rows: IntArray, variables: list[int]) -> list[_Column]:
    """Return what is shown of some rows: their numbers, one id that names nobody, and what was modelled."""
    places = np.flatnonzero(placed.rows.used)[rows].tolist()
    columns = [_Column("Row", False, [f"{place + 1:,}" for place in places])]
    if (table := placed.rows.table) is not None:
        name = public_id(table, [name for name, kind, _ in model.types if kind == kinds.ID])
        if name is not None and (model.features.rules or name not in model.features.headings()):
            cells = [shorten(cell_text(cell), 60) for cell in table[name].iloc[places].tolist()]
            columns.append(_Column(shorten(str(name), 24), True, cells))
    if texts := placed.rows.texts:
        starts = [shorten(" ".join(readable(texts[place][:2000]).split()), 160) for place in places]
        columns.append(_Column("Text", True, starts))
    columns += _variable_cells(model, placed, rows, variables)
    return [*columns, _Column("Distance", False, [figure(each, 3) for each in placed.distances[rows].tolist()])]


def _tables(
    model: Clustering, placed: Assignment, groups: list[IntArray], variables: list[int]
) -> tuple[list[str], list[bool], list[Cells]]:
    """Return a header, which of its columns are text, and the cells of each group of rows."""
    columns = _columns(model, placed, np.concatenate(groups), variables)
    cells = map(list, zip(*(column.cells for column in columns), strict=True))
    tables = [list(itertools.islice(cells, len(rows))) for rows in groups]
    return [column.name for column in columns], [column.is_text for column in columns], tables


def _members(model: Clustering, placed: Assignment) -> list[IntArray]:
    """Return each cluster's rows, the nearest to its centre first."""
    order = np.lexsort((placed.distances, placed.labels))
    return np.split(order, np.searchsorted(placed.labels[order], np.arange(1, model.k)))


def example_rows(model: Clustering, placed: Assignment, shown: list[int]) -> Examples:
    """Return the rows nearest to each centre, and those farthest from it."""
    members = _members(model, placed)
    groups = [rows for k in shown for rows in (members[k][:_EACH], members[k][_EACH:][::-1][:_EACH])]
    header, is_text, tables = _tables(model, placed, groups, best_separating(model))
    return Examples(header, is_text, {k: (tables[2 * at], tables[2 * at + 1]) for at, k in enumerate(shown)})


def listed_rows(model: Clustering, placed: Assignment, shown: list[int]) -> Listed:
    """Return as many rows as a page can hold. Small clusters are whole, and the others share the room that is left."""
    members = _members(model, placed)
    sizes = list(map(len, members))
    room = _LISTED_DOCUMENTS if placed.rows.texts else _LISTED_ROWS
    chosen = {}
    for n_done, k in enumerate(sorted(shown, key=sizes.__getitem__)):
        size = min(sizes[k], room // (len(shown) - n_done))
        chosen[k] = members[k][np.linspace(0, sizes[k] - 1, size).round().astype(int)]
        room -= size
    header, is_text, tables = _tables(model, placed, list(chosen.values()), best_separating(model, _LISTED_COLUMNS))
    has_marks = bool(placed.wild) or bool(np.min(placed.coverage) < 1)
    return Listed(header, is_text, dict(zip(chosen, tables, strict=True)), sizes, has_marks)
