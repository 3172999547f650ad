"""From a `Dataset`, a frame, a `Corpus` or counts to a mixture's rows."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from latentia.core.arrays import sample_weights
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.choosing import Needs, note_unused_weights, usable_columns
from latentia.data.covariates import is_complete, learn_design, read_covariates
from latentia.data.dataset import Dataset, sheet_of
from latentia.data.known import Known, given_known, known_of
from latentia.data.prose import corpus_in, new_documents, whole_documents
from latentia.data.sheet import Sheet
from latentia.data.terms import columns_of, read_terms
from latentia.emissions.observed import EmissionChoice, apply_choices, learn_variables
from latentia.emissions.registry import FOR_COUNTS
from latentia.io.table import name_list
from latentia.mixture.features import Features, InputRows, count_rows, rows_of, word_features
from latentia.mixture.outcomes import OutcomeColumn, read_outcome
from latentia.text.corpus import Corpus, unwrap
from latentia.text.prepared import Prepared
from latentia.wording import counted, listed

_UNSEEN = "which count as gaps"


class TrainingRows(NamedTuple):
    """What a fit starts from."""

    features: Features
    rows: InputRows
    known: Known
    outcomes: Sequence[OutcomeColumn] = ()


def _covariate_terms(sheet: Sheet, covariates: Any) -> list[str]:
    """Return the terms as they are typed. A number stands for the column in that place."""
    if covariates is None:
        return []
    named = name_list(covariates, sheet.table.cells.columns)
    return [term if isinstance(term, str) else str(sheet.named([term], "covariates")[0]) for term in named]


def _set_aside(sheet: Sheet, terms: Sequence[str], outcomes: Sequence[str]) -> list[str]:
    """Return the columns that are covariates or outcomes, and so no items. A column has one role."""
    covariates = columns_of(read_terms(terms, sheet.table.cells.columns)) if terms else []
    taken = {sheet.role("target"): "target", sheet.weights_column: "weights", sheet.text_column: "text_column"}
    for keyword, names in ("covariates", covariates), ("outcomes", outcomes):
        for name in names:
            if taken.setdefault(name, keyword) != keyword:
                raise InputError(f"{name!r} is in both {parameter(taken[name])} and {parameter(keyword)}. Choose one.")
    return [*covariates, *outcomes]


def _with_covariates(data: TrainingRows, sheet: Sheet, terms: Sequence[str]) -> TrainingRows:
    """Learn the design. A row that lacks a covariate gets no weight."""
    rows, known = data.rows, data.known
    says_something = (known.weights > 0) & (~rows.data.blank() | (known.labels >= 0))
    design, values = learn_design(sheet, terms, says_something)
    complete = is_complete(values)
    notes = [design.describe()]
    warnings = []
    if n_lacking := int((~complete).sum()):
        gappy = [own.name for own, column in zip(design.covariates, values.T, strict=True) if np.isnan(column).any()]
        notes.append(
            f"The fit leaves out {counted(n_lacking, 'row')} with a gap in {listed(gappy, 4)}. "
            "For their posteriors, a gap counts as the covariate's average."
        )
        warnings = notes[-1:] if sheet.exact else []
    spans = np.quantile(values[complete & says_something], [0.01, 0.99], axis=0, method="nearest").T.tolist()
    return data._replace(
        features=dataclasses.replace(data.features, design=design, spans=spans),
        rows=rows._replace(covariates=values, notes=[*rows.notes, *notes], warnings=[*rows.warnings, *warnings]),
        known=known._replace(weights=known.weights * complete),
    )


def _learn_sheet(
    sheet: Sheet, emission: EmissionChoice, poisson: Any, aside: Sequence[str]
) -> tuple[Features, InputRows]:
    """Beside text, only the columns that the user names are features."""
    choices = apply_choices(sheet, emission)
    choices.if_used.update(set(sheet.named(poisson, "poisson")) - choices.by_column.keys())
    for name in sheet.named(poisson, "poisson"):
        if choices.by_column.setdefault(name, FOR_COUNTS) != FOR_COUNTS:
            raise InputError(f"{parameter('emission')} and {parameter('poisson')} disagree about {name!r}.")
    needs = Needs(codes=True, answers=False, numeric=choices.numeric)
    sheet.taken = list(aside)
    corpus = corpus_in(sheet, needs)
    sheet.taken = []  # they stay among the schema's columns, for which an array's columns stand
    if corpus is None:
        observed, values = learn_variables(sheet, needs, usable_columns(sheet, needs, aside), choices)
        note_unused_weights(sheet, observed.schema)
        features = Features(observed.schema, observed.distributions)
        return features, rows_of(features, sheet, values, None)
    named = {*sheet.listed_in("columns"), *sheet.typed_by_user, *needs.numeric} - {corpus.text_column, *aside}
    columns = usable_columns(sheet, needs, [name for name in sheet.table.cells if name not in named])
    observed, values = learn_variables(sheet, needs, columns, choices, required=False)
    features = word_features(observed, corpus)
    return features, rows_of(features, sheet, values, corpus)


def _with_roles(data: TrainingRows, sheet: Sheet, covariates: Any, outcomes: Any) -> TrainingRows:
    """Read any covariates and outcomes."""
    if terms := _covariate_terms(sheet, covariates):
        data = _with_covariates(data, sheet, terms)
    names = dict.fromkeys(sheet.named(outcomes, "outcomes"))
    rows = data.rows
    columns = [read_outcome(sheet, name, data.known.weights > 0) for name in names]
    if columns:
        kinds = (f"{own.variable.name!r} ({'categories' if own.variable.levels else 'a number'})" for own in columns)
        note = f"Outcomes, which do not shape the classes: {', '.join(kinds)}."
        rows = rows._replace(notes=[*rows.notes, note])
    return data._replace(rows=rows, outcomes=columns)


def training_data(
    data: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    emission: EmissionChoice = None,
    poisson: Any = None,
    text_column: str | None = None,
    covariates: Any = None,
    outcomes: Any = None,
    **types: Any,
) -> TrainingRows:
    """Read training rows. `types` are the columns that are `numeric` or `categorical`."""
    if isinstance(data, list | tuple | pd.Series) and any(isinstance(text, str) for text in data):
        data = Corpus.from_texts(data)
    if not (scipy.sparse.issparse(data) or isinstance(data, Corpus)):
        sheet = sheet_of(data, with_text=True, **types)
        sheet.text_column = text_column or sheet.text_column
        known = known_of(sheet, y, sample_weight)
        aside = _set_aside(sheet, _covariate_terms(sheet, covariates), sheet.named(outcomes, "outcomes"))
        found = TrainingRows(*_learn_sheet(sheet, emission, poisson, aside), known)
        return _with_roles(found, sheet, covariates, outcomes)
    if emission:
        raise InputError(f"{parameter('emission')} is for the columns of a table, and these rows have only words.")
    if isinstance(data, Corpus):
        corpus = whole_documents(unwrap(data))
        features = word_features(Features(), corpus)
        rows = rows_of(features, None, [], corpus)
    else:
        rows = count_rows(data)
        features = Features(words=list(map(str, range(data.shape[1]))))
    found = TrainingRows(features, rows, given_known(y, sample_weights(sample_weight, rows.data.n_rows)))
    if covariates is None and outcomes is None:
        return found
    if rows.table is None or rows.table.empty:
        raise InputError(
            f"{parameter('covariates')} and {parameter('outcomes')} name columns, and these rows have only words. "
            "Pass a table that has the text and those columns."
        )
    return _with_roles(found, sheet_of(rows.table, **types), covariates, outcomes)


def _found_rows(features: Features, sheet: Sheet, values: Sequence[Any], corpus: Prepared | None) -> InputRows:
    """Add any covariates to the items of new rows."""
    if features.design is None:
        return rows_of(features, sheet, values, corpus)
    named = sheet
    if (sheet.numbered or features.schema.numbered) and corpus is None:  # columns are matched by their places
        cells = sheet.table.cells.set_axis(list(features.schema.columns), axis=1)
        named = Sheet(sheet.table._replace(cells=cells), sheet.typing, sheet.exact)
        named.warnings = sheet.warnings
    covariates = read_covariates(named, features.design, _UNSEEN)
    if n_lacking := int((~is_complete(covariates)).sum()):
        sheet.note(f"In {counted(n_lacking, 'row')}, a covariate's gap counts as its average.")
    return rows_of(features, sheet, values, corpus)._replace(covariates=covariates)


def new_rows(features: Features, data: Any, owner: str = "the model") -> InputRows:
    """Find a model's variables and words in new data."""
    if features.rules:
        sheet = new_documents(data, features.text_column)
        assert sheet.documents is not None
        values = sheet.match(features.schema, _UNSEEN) if features.schema.variables else []
        return _found_rows(features, sheet, values, Prepared.by_rules(features.rules, sheet.documents))
    if not features.words:
        sheet = sheet_of(data, features.schema.columns)
        return _found_rows(features, sheet, sheet.match(features.schema, _UNSEEN, owner), None)
    if isinstance(data, Dataset):
        raise InputError("The model was fitted on a matrix without words, so it takes only such matrices, in Python.")
    rows = count_rows(data)
    if (width := rows.data.words.shape[1]) != len(features.words):
        raise InputError(f"The counts have {width:,} columns, and the model has {len(features.words):,} words.")
    return rows
