"""From a `Dataset`, a frame or a `Corpus` to the rows that are clustered."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from latentia.cluster.features import ClusterRows, Features
from latentia.core.arrays import BoolArray, FloatArray, sample_weights
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.choosing import Chosen, Needs, choose_variables, describe_choice
from latentia.data.dataset import Dataset, sheet_of
from latentia.data.prose import corpus_in, new_documents, whole_documents
from latentia.data.schema import Schema
from latentia.data.sheet import Sheet
from latentia.data.weights import weighting_of, weights_of
from latentia.text.corpus import Corpus, unwrap
from latentia.text.prepared import Prepared
from latentia.wording import counted

ClusterInput: TypeAlias = Dataset | Corpus | pd.DataFrame | ArrayLike

_NEEDS = Needs(categories=False, answers=False)
_LARGEST = 1e140  # the kernels' own limit


class TrainingData(NamedTuple):
    """What a fit starts from."""

    features: Features
    rows: ClusterRows
    weights: FloatArray  # of all the input's rows


def _note_gaps(sheet: Sheet, gaps: BoolArray, names: Sequence[str]) -> None:
    rows = np.flatnonzero(gaps.any(axis=1)) + 1
    counts = sorted(zip(gaps.sum(axis=0).tolist(), names, strict=True), key=lambda pair: -pair[0])
    where = ", ".join(f"{count:,} in {name!r}" for count, name in counts[:5] if count)
    first = ", ".join(f"{row:,}" for row in rows[:5]) + ("…" if len(rows) > 5 else "")
    sheet.notes.append(f"{counted(len(rows), 'row')} with gaps ({where}) got no cluster: data row {first}.")
    if sheet.exact:
        sheet.warnings.append(f"{sheet.notes[-1]} Their label is -1.")


def _complete_rows(sheet: Sheet, names: Sequence[str], values: Sequence[FloatArray]) -> ClusterRows:
    matrix = np.column_stack(values)
    cells = sheet.with_points()
    gaps = np.isnan(matrix)
    is_whole = gaps.sum(axis=1) == 0
    if not is_whole.all():
        _note_gaps(sheet, gaps, names)
    if all(name in cells and cells[name].dtype == np.float32 for name in names):
        matrix = matrix.astype(np.float32)
    return ClusterRows(matrix[is_whole], is_whole, cells, notes=sheet.notes, warnings=sheet.warnings, name=sheet.name)


def _column_types(sheet: Sheet, chosen: Chosen) -> list[tuple[str, str, str]]:
    types = {name: (name, kinds.IGNORED, "") for name in sheet.table.cells}
    for column in chosen.columns:
        kind = kinds.CATEGORY if column.kind == kinds.ANSWER else column.kind
        types[column.name] = column.name, kind, column.remark
    return list(types.values())


def _learn_table(sheet: Sheet) -> tuple[Features, ClusterRows]:
    chosen = choose_variables(sheet, _NEEDS)
    describe_choice(sheet, chosen, warn=False)
    features = Features.of(chosen.schema)
    rows = _complete_rows(sheet, features.names, chosen.values)
    if not rows.used.any():
        raise InputError(
            f"{sheet.table.source}: every row has a gap. {rows.notes[-1]} "
            f"Leave such columns out ({parameter('ignore')})."
        )
    return features, rows._replace(types=_column_types(sheet, chosen))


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


def training_data(data: ClusterInput, metric: str | None, sample_weight: ArrayLike | None = None) -> TrainingData:
    """Return the numbers of a table, or else its words. The cosine metric prefers the words."""
    if isinstance(data, Corpus):
        return TrainingData(*_learn_text(whole_documents(unwrap(data))), sample_weights(sample_weight, len(data)))
    sheet = sheet_of(data, with_text=True, prefer_text=metric == "cosine")
    sheet.largest = _LARGEST
    weights = weights_of(sheet, sample_weight)
    corpus = corpus_in(sheet, _NEEDS, preferred=metric == "cosine")
    if corpus is None:
        return TrainingData(*_learn_table(sheet), weights)
    features, rows = _learn_text(corpus, sheet.notes)
    return TrainingData(dataclasses.replace(features, table=Schema(weighting=weighting_of(sheet))), rows, weights)


def new_rows(features: Features, data: ClusterInput) -> ClusterRows:
    """Find a model's features in new data: by name, or if they have none, as all its numbers."""
    if features.rules:
        documents = new_documents(data, features.text_column).documents
        assert documents is not None
        return _word_rows(Prepared.by_rules(features.rules, documents))
    sheet = sheet_of(data, () if features.numbered else features.names)
    sheet.largest = _LARGEST
    if not features.numbered:
        names = sheet.places(features.schema, "the model")
        return _complete_rows(sheet, names, sheet.match(features.schema, "", names=names))
    rows = _learn_table(sheet)[1]
    if rows.matrix.shape[1] != len(features.names):
        raise InputError(
            f"{sheet.table.source}: has {counted(rows.matrix.shape[1], 'column')} of numbers, and the model was "
            f"fitted on {len(features.names)} without names. Choose them with {parameter('columns')}."
        )
    return rows
