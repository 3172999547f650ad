"""From a `Dataset`, a frame or a `Corpus` to the rows that are clustered."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from latentia.cluster.categories import OTHER, code_columns, indicators, pooled
from latentia.cluster.features import ClusterRows, Features
from latentia.core.arrays import BoolArray, FloatArray, IntArray, sample_weights
from latentia.core.errors import InputError
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.choosing import (
    Chosen,
    Needs,
    choose_variables,
    describe_choice,
    note_unused_weights,
    schema_of,
    usable_columns,
)
from latentia.data.dataset import Dataset, sheet_of
from latentia.data.identity import is_personal
from latentia.data.prose import corpus_in, new_documents, whole_documents
from latentia.data.schema import Schema, Variable
from latentia.data.sheet import Sheet
from latentia.data.weights import weighting_of, weights_of
from latentia.text.corpus import Corpus, unwrap
from latentia.text.prepared import Prepared
from latentia.wording import counted, listed

ClusterInput: TypeAlias = Dataset | Corpus | pd.DataFrame | ArrayLike

_NUMBERS = Needs(categories=False, answers=False)
_MIXED = Needs(codes=True, answers=False)
_MOST_LIKE_NAMES = 8  # levels that are written like people's names, and still taken for a category's
_LARGEST = 1e140  # the kernels' own limit


class TrainingData(NamedTuple):
    """What a fit starts from."""

    features: Features
    rows: ClusterRows
    weights: FloatArray  # of all the input's rows
    is_mixed: bool = False  # its columns are still to be put on one footing


def first_rows(rows: IntArray) -> str:
    """Name the first few of some rows, from 1."""
    return "data row " + ", ".join(f"{row + 1:,}" for row in rows[:5]) + ("…" if len(rows) > 5 else "")


def _note_gaps(sheet: Sheet, gaps: BoolArray, names: Sequence[str], rows: BoolArray, are_placed: bool) -> None:
    if not rows.any():
        return
    counts = sorted(zip(gaps[rows].sum(axis=0).tolist(), names, strict=True), key=lambda pair: -pair[0])
    where = ", ".join(f"{count:,} in {name!r}" for count, name in counts[:5] if count)
    fate = "got a cluster by the other columns" if are_placed else "got no cluster"
    sheet.notes.append(
        f"{counted(int(rows.sum()), 'row')} with gaps ({where}) {fate}: {first_rows(np.flatnonzero(rows))}."
    )
    if sheet.exact and not are_placed:
        sheet.warnings.append(f"{sheet.notes[-1]} Their label is -1.")


def _table_rows(
    sheet: Sheet, variables: Sequence[Variable], names: Sequence[str], values: Sequence[np.ndarray], keep_gaps: bool
) -> ClusterRows:
    """Return the rows that are complete, or with `keep_gaps` all that have any value."""
    pairs = list(zip(variables, values, strict=True))
    width = sum(len(variable.levels) if variable.levels else 1 for variable in variables)
    require_memory(28 * sheet.n_rows * width, f"A table of {width:,} numbers and levels", "Use fewer columns.")
    numbers = [own for variable, own in pairs if not variable.levels]
    matrix = np.column_stack(numbers + [indicators(own, len(each.levels)) for each, own in pairs if each.levels])
    gaps = np.array([own < 0 if variable.levels else np.isnan(own) for variable, own in pairs]).T
    n_gaps = gaps.sum(axis=1)
    is_whole = n_gaps == 0
    used = n_gaps < len(variables) if keep_gaps else is_whole
    _note_gaps(sheet, gaps, names, used & ~is_whole, are_placed=True)
    _note_gaps(sheet, gaps, names, ~used, are_placed=False)
    cells = sheet.with_points()
    if all(name in cells and cells[name].dtype == np.float32 for name in names):
        matrix = matrix.astype(np.float32)
    matrix = matrix if used.all() else matrix[used]
    return ClusterRows(matrix, used, cells, notes=sheet.notes, warnings=sheet.warnings, name=sheet.name)


def _column_types(sheet: Sheet, chosen: Chosen) -> list[tuple[str, str, str]]:
    types = {name: (name, kinds.IGNORED, "") for name in sheet.table.cells}
    categories = {variable.name for variable in chosen.schema.variables if variable.levels}
    for column in chosen.columns:
        kind = kinds.CATEGORY if column.kind == kinds.ANSWER or column.name in categories else column.kind
        types[column.name] = column.name, kind, column.remark
    return list(types.values())


def _why_unused(sheet: Sheet, variable: Variable, codes: IntArray, n_levels: int) -> str:
    """Say why a category, which had so many levels before they were pooled, takes no part."""
    assert variable.levels is not None
    if variable.name in (*sheet.listed_in("columns"), *sheet.listed_in("categorical")):
        return ""
    if n_levels == 1:
        return "it has one level"
    if len(variable.levels) < n_levels and 2 * (codes == len(variable.levels) - 1).sum() > (codes >= 0).sum():
        return "most rows have a rare level"
    if (
        n_levels > _MOST_LIKE_NAMES
        and not variable.n_ordered
        and is_personal(variable.name, sheet.cells(variable.name))
    ):
        return "it may hold people's names"
    return ""


def _choose_mixed(sheet: Sheet) -> Chosen:
    """Return the numbers, and the categories and codes that have a few common levels."""
    columns = usable_columns(sheet, _MIXED)
    codes = code_columns(sheet, columns)
    if codes:
        sheet.notes.append(f"Whole numbers taken as codes: {listed(codes)} ({parameter('numeric')} keeps their order).")
    amounts = [column.name for column in columns if column.name not in codes]
    chosen = choose_variables(sheet, _MIXED._replace(numeric=amounts), columns)
    kept = []
    unused = {}
    for variable, values in zip(chosen.schema.variables, chosen.values, strict=True):
        if variable.levels:
            n_levels = len(variable.levels)
            variable, values = pooled(variable, values)
            if why := _why_unused(sheet, variable, values, n_levels):
                unused[variable.name] = why
                continue
            if n_rare := n_levels - len(variable.levels or ()):
                sheet.notes.append(f"{variable.name!r}: the {n_rare + 1:,} rarest levels are taken as one, {OTHER}.")
        kept.append((variable, values))
    columns = [
        own._replace(kind=kinds.IGNORED, remark=unused[own.name]) if own.name in unused else own for own in columns
    ]
    if not kept:
        return choose_variables(sheet, _MIXED, columns)  # which says that nothing is left
    return Chosen(schema_of(sheet, [variable for variable, _ in kept]), [values for _, values in kept], columns)


def _learn_table(sheet: Sheet, is_mixed: bool, keep_gaps: bool) -> tuple[Features, ClusterRows]:
    chosen = _choose_mixed(sheet) if is_mixed else choose_variables(sheet, _NUMBERS)
    describe_choice(sheet, chosen, warn=False)
    note_unused_weights(sheet, chosen.schema)
    variables = chosen.schema.variables
    rows = _table_rows(sheet, variables, [variable.name for variable in variables], chosen.values, keep_gaps)
    if not rows.used.any():
        raise InputError(
            f"{sheet.table.source}: every row has a gap. {rows.notes[-1]} "
            f"Leave such columns out ({parameter('ignore')})."
        )
    return Features.of(chosen.schema), rows._replace(types=_column_types(sheet, chosen))


def _word_rows(corpus: Prepared, notes: Sequence[str] = ()) -> ClusterRows:
    corpus.require_tokens()
    used = corpus.lengths > 0
    counts = corpus.tokens.matrix()[np.flatnonzero(used)]
    return ClusterRows(
        counts, used, corpus.metadata, corpus.texts, [*corpus.describe(flags=False), *notes], name=corpus.name
    )


def _learn_text(corpus: Prepared, notes: Sequence[str] = ()) -> tuple[Features, ClusterRows]:
    """Make documents rows of tf-idf: (1 + log count) × (1 + log of the inverse share of documents with the word)."""
    rows = _word_rows(corpus, notes)
    holders = (rows.matrix != 0).sum(axis=0)
    scale = 1 / (1 + np.log((1 + rows.matrix.shape[0]) / (1 + holders)))
    return Features(corpus.rules.vocabulary, scale=scale, rules=corpus.rules, text_column=corpus.text_column), rows


def training_data(
    data: ClusterInput, metric: str | None, sample_weight: ArrayLike | None = None, raw: bool = False
) -> TrainingData:
    """Return the columns of a table, or else its words. The cosine metric prefers the words.

    Only the numbers are taken of a frame, of a `raw` table, and for the cosine, whose directions scaling would change.
    """
    if isinstance(data, Corpus):
        return TrainingData(*_learn_text(whole_documents(unwrap(data))), sample_weights(sample_weight, len(data)))
    sheet = sheet_of(data, with_text=True, prefer_text=metric == "cosine")
    sheet.largest = _LARGEST
    weights = weights_of(sheet, sample_weight)
    is_mixed = isinstance(data, Dataset) and not raw and metric != "cosine"
    corpus = corpus_in(sheet, _MIXED if is_mixed else _NUMBERS, preferred=metric == "cosine")
    if corpus is None:
        return TrainingData(*_learn_table(sheet, is_mixed, keep_gaps=is_mixed), weights, is_mixed)
    features, rows = _learn_text(corpus, sheet.notes)
    return TrainingData(dataclasses.replace(features, table=Schema(weighting=weighting_of(sheet))), rows, weights)


def _matched(sheet: Sheet, schema: Schema, names: Sequence[str]) -> list[np.ndarray]:
    """Return each variable's values. A new level is one of the rare ones if there are such, and otherwise a gap."""
    values = {}
    has_rare = [bool(variable.levels and variable.levels[-1] == OTHER) for variable in schema.variables]
    if places := [at for at, is_pooled in enumerate(has_rare) if not is_pooled]:
        part = schema._replace(variables=tuple(schema.variables[at] for at in places))
        found = sheet.match(part, "taken as gaps", names=[names[at] for at in places])
        values = dict(zip(places, found, strict=True))
    for at, variable in enumerate(schema.variables):
        if has_rare[at]:
            other = len(variable.levels or ()) - 1
            values[at] = sheet.match(schema._replace(variables=(variable,)), "", unknown=other, names=[names[at]])[0]
    return [values[at] for at in range(len(names))]


def new_rows(features: Features, data: ClusterInput) -> ClusterRows:
    """Find a model's features in new data: by name, or if they have none, as all its numbers."""
    if features.rules:
        documents = new_documents(data, features.text_column).documents
        assert documents is not None
        return _word_rows(Prepared.by_rules(features.rules, documents))
    schema = features.schema
    keep_gaps = features.treatments is not None
    sheet = sheet_of(data, () if features.numbered else schema.columns)
    sheet.largest = _LARGEST
    if features.categories or not features.numbered:
        names = sheet.places(schema, "the model")
        return _table_rows(sheet, schema.variables, names, _matched(sheet, schema, names), keep_gaps)
    rows = _learn_table(sheet, is_mixed=False, keep_gaps=keep_gaps)[1]
    if rows.matrix.shape[1] != len(features.names):
        raise InputError(
            f"{sheet.table.source}: has {counted(rows.matrix.shape[1], 'column')} of numbers, and the model was "
            f"fitted on {len(features.names)} without names. Choose them with {parameter('columns')}."
        )
    return rows
