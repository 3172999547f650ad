"""From a `Dataset`, a frame, a `Corpus` or counts to a mixture's rows."""

from typing import Any, NamedTuple

import pandas as pd
import scipy.sparse

from latentia.core.arrays import sample_weights
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.choosing import Needs, usable_columns
from latentia.data.dataset import Dataset, sheet_of
from latentia.data.known import Known, given_known, known_of
from latentia.data.prose import corpus_in, new_documents, whole_documents
from latentia.data.sheet import Sheet
from latentia.emissions.observed import EmissionChoice, apply_choices, learn_variables
from latentia.emissions.registry import (
    FOR_COUNTS,
)
from latentia.mixture.features import Features, InputRows, count_rows, rows_of, word_features
from latentia.text.corpus import Corpus, unwrap
from latentia.text.prepared import Prepared

_UNSEEN = "which count as gaps"


class TrainingRows(NamedTuple):
    """What a fit starts from."""

    features: Features
    rows: InputRows
    known: Known


def _learn_sheet(sheet: Sheet, emission: EmissionChoice, poisson: Any) -> tuple[Features, InputRows]:
    """Beside text, only the columns that the user names are features."""
    choices = apply_choices(sheet, emission)
    choices.if_used.update(set(sheet.named(poisson, "poisson")) - choices.by_column.keys())
    for name in sheet.named(poisson, "poisson"):
        if choices.by_column.setdefault(name, FOR_COUNTS) != FOR_COUNTS:
            raise InputError(f"{parameter('emission')} and {parameter('poisson')} disagree about {name!r}.")
    needs = Needs(codes=True, answers=False, numeric=choices.numeric)
    corpus = corpus_in(sheet, needs)
    if corpus is None:
        observed, values = learn_variables(sheet, needs, usable_columns(sheet, needs), choices)
        features = Features(observed.schema, observed.distributions)
        return features, rows_of(features, sheet, values, None)
    named = {*sheet.listed_in("columns"), *sheet.typed_by_user, *needs.numeric} - {corpus.text_column}
    columns = usable_columns(sheet, needs, [name for name in sheet.table.cells if name not in named])
    observed, values = learn_variables(sheet, needs, columns, choices, required=False)
    features = word_features(observed, corpus)
    return features, rows_of(features, sheet, values, corpus)


def training_data(
    data: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    emission: EmissionChoice = None,
    poisson: Any = None,
    text_column: str | None = None,
    **types: Any,
) -> TrainingRows:
    """Read training rows. `types` are the columns that are `numeric` or `categorical`."""
    if isinstance(data, list | tuple | pd.Series) and any(isinstance(text, str) for text in data):
        data = Corpus.from_texts(data)
    if scipy.sparse.issparse(data):
        rows = count_rows(data)
        features = Features(words=list(map(str, range(data.shape[1]))))
    elif isinstance(data, Corpus):
        corpus = whole_documents(unwrap(data))
        features = word_features(Features(), corpus)
        rows = rows_of(features, None, [], corpus)
    else:
        sheet = sheet_of(data, with_text=True, **types)
        sheet.text_column = text_column or sheet.text_column
        known = known_of(sheet, y, sample_weight)
        return TrainingRows(*_learn_sheet(sheet, emission, poisson), known)
    if emission:
        raise InputError(f"{parameter('emission')} is for the columns of a table, and these rows have only words.")
    return TrainingRows(features, rows, given_known(y, sample_weights(sample_weight, rows.data.n_rows)))


def new_rows(features: Features, data: Any, owner: str = "the model") -> InputRows:
    """Find a model's variables and words in new data."""
    if features.rules:
        sheet = new_documents(data, features.text_column)
        assert sheet.documents is not None
        values = sheet.match(features.schema, _UNSEEN) if features.schema.variables else []
        return rows_of(features, sheet, values, Prepared.by_rules(features.rules, sheet.documents))
    if not features.words:
        sheet = sheet_of(data, features.schema.columns)
        return rows_of(features, sheet, sheet.match(features.schema, _UNSEEN, owner), None)
    if isinstance(data, Dataset):
        raise InputError("The model was fitted on a matrix without words, so it takes only such matrices, in Python.")
    rows = count_rows(data)
    if (width := rows.data.words.shape[1]) != len(features.words):
        raise InputError(f"The counts have {width:,} columns, and the model has {len(features.words):,} words.")
    return rows
