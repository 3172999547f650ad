"""From a source to steps: learning what is emitted, or finding a model's variables again."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import IntArray
from latentia.core.errors import InputError, nearest
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.choosing import Needs, usable_columns
from latentia.data.columns import Column
from latentia.data.dataset import Dataset, sheet_of
from latentia.data.design import Design
from latentia.data.frames import as_array
from latentia.data.levels import Coded, match_levels, typed_levels
from latentia.data.schema import Schema, Variable
from latentia.data.sequences import Order
from latentia.data.sheet import LARGEST, Sheet
from latentia.data.spacing import Spacing
from latentia.emissions.data import Data
from latentia.emissions.observed import EmissionChoice, Observed, apply_choices, learn_variables
from latentia.emissions.registry import CATEGORICAL, FOR_COUNTS, GAUSSIAN
from latentia.hmm.inference.checks import sequence_offsets
from latentia.hmm.inference.passes import name_step
from latentia.hmm.reading.covariates import CovariateChoice, learn_covariates, match_covariates
from latentia.hmm.reading.files import STATE, SYMBOL, Source, read_source
from latentia.hmm.reading.ordering import arrange
from latentia.hmm.reading.steps import Steps
from latentia.io.foreign import as_pandas
from latentia.io.table import find_column
from latentia.wording import listed

UNKNOWN = -2  # the code of a symbol that the model lacks
_NEEDS = Needs(codes=True, answers=False)


class Labels(NamedTuple):
    """The states that are known."""

    classes: Any
    codes: IntArray  # by step; −1 where unknown


class Sequences(NamedTuple):
    """An input, ready for the passes."""

    source: Source
    order: Order
    steps: Steps
    labels: Labels | None = None
    unknown_symbols: Sequence[tuple[int, str]] = ()  # rows of the steps that hold an unknown symbol, with that symbol


def are_several(x: Any) -> bool:
    """Say whether this is a list of sequences."""
    return isinstance(x, list | tuple) and any(
        isinstance(as_pandas(part), list | tuple | np.ndarray | pd.Series | pd.DataFrame) for part in x[:1]
    )


def joined(x: Any) -> Any:
    """Return one or several sequences as one array or DataFrame. A string is a sequence of characters."""
    x = as_pandas(x)
    if are_several(x):
        x = list(map(as_pandas, x))
        try:
            if all(isinstance(part, pd.DataFrame) for part in x):
                return pd.concat(x)
            parts = [as_array(part) for part in x]
            return np.concatenate(
                parts, dtype=None if len({part.dtype.kind in "US" for part in parts}) == 1 else object
            )
        except ValueError:
            raise InputError("The sequences must all have the same columns.") from None
    return x if isinstance(x, pd.DataFrame | pd.Series) else as_array(list(x) if isinstance(x, str) else x)


def python_source(x: Any, lengths: Any, expected: Sequence[str] = ()) -> Source:
    """Take what an estimator is given, for a model that has the `expected` columns or for a new one."""
    if isinstance(x, Dataset):
        if lengths is not None:
            raise InputError(f"A Dataset is cut into sequences by its {parameter('sequence')}, so give no lengths.")
        return read_source(x, expected)
    whole = joined(x)
    if are_several(x):
        if lengths is not None:
            raise InputError("A list of lists is several sequences. With lengths, pass one array.")
        lengths = list(map(len, x))
    if np.ndim(whole) not in (1, 2):
        raise InputError(f"A sequence has one dimension, or two for several columns, and this has {np.ndim(whole)}.")
    offsets = sequence_offsets(lengths, len(whole))
    whole = whole.to_frame() if isinstance(whole, pd.Series) else whole[:, None] if whole.ndim == 1 else whole
    sheet = sheet_of(whole)
    if len(offsets) - 1 == len(whole) > 1:
        sheet.warnings.append(
            "Each inner list is a sequence, here of one step. For one sequence, pass an array or a flat list."
        )
    return Source(sheet, offsets)


def plain_steps(observed: Observed, x: Any, lengths: Any) -> Steps | None:
    """Return an array of floats, or of a model's numbered symbols, as steps with no table, if that can be done."""
    if type(x) is not np.ndarray or x.ndim not in (1, 2) or not x.size:
        return None
    columns = list(x.reshape(len(x), -1).T)
    schema = observed.schema
    if len(schema.columns) != len(columns):
        return None
    if x.dtype.kind in "iu" and observed.distributions == (CATEGORICAL,) and len(columns) == 1:
        size = observed.sizes[0]
        if not 0 <= x.min() <= x.max() < size or list(schema.variables[0].levels or ()) != list(map(str, range(size))):
            return None
        return Steps(Data(size, [np.arange(size)]), columns[0].astype(np.uint32), sequence_offsets(lengths, len(x)))
    if x.dtype != float or observed.distributions != (GAUSSIAN,) * len(columns):
        return None
    if not -LARGEST <= x.min() <= x.max() <= LARGEST:
        return None
    rows = np.arange(len(x), dtype=np.uint32)
    return Steps(Data(len(x), columns), rows, sequence_offsets(lengths, len(x)), numbers=x.reshape(len(x), -1))


def _labels(source: Source, order: Order, target: Any) -> Labels | None:
    if target is None:
        return None
    sheet = source.sheet
    numbers = sheet.table.cells[target].to_numpy() if sheet.table.cells[target].dtype.kind == "f" else None
    variable, codes = sheet.category(Column(target, kinds.CATEGORY if numbers is None else kinds.NUMBER, numbers))
    return Labels(typed_levels(variable.levels), order.sort(codes).astype(np.int64)) if variable.levels else None


def _target(source: Source) -> Any:
    """Return the column of known states. A file of tokens has one without being told."""
    sheet = source.sheet
    if (name := sheet.role("target")) is not None:
        return name
    if source.tokens and STATE in sheet.table.cells and STATE not in sheet.listed_in("ignore"):
        sheet.taken.append(STATE)
        return STATE
    return None


def _free_columns(sheet: Sheet) -> list[Any]:
    gone = {*sheet.reserved, *sheet.listed_in("ignore")}
    return [name for name in sheet.table.cells if name not in gone]


def _suggest_counts(sheet: Sheet, columns: Sequence[Column]) -> None:
    """Note that the only column of numbers could be counts, if they are whole and not just 0 and 1."""
    numeric = [column for column in columns if column.kind == kinds.NUMBER]
    if len(numeric) != 1 or (values := numeric[0].numbers) is None:
        return
    if not ((values < 0) | (values % 1 > 0)).any() and (values > 1).any():
        sheet.notes.append(f"If {numeric[0].name!r} counts events, pass {parameter('emission', FOR_COUNTS)}.")


def _learn(sheet: Sheet, emission: EmissionChoice) -> tuple[Observed, list[Any]]:
    choices = apply_choices(sheet, emission)
    needs = _NEEDS._replace(numeric=choices.numeric)
    free = _free_columns(sheet)
    chosen = sheet.listed_in("columns") or (free if len(free) == 1 or sheet.exact else None)
    sheet.typing = dataclasses.replace(sheet.typing, columns=chosen)
    columns = usable_columns(sheet, needs)
    words = [
        column.name for column in columns if column.kind == kinds.CATEGORY or (chosen and column.kind == kinds.TEXT)
    ]
    numbers = [column.name for column in columns if column.kind == kinds.NUMBER]
    if choices.for_all not in (None, CATEGORICAL):
        if words and (chosen or not numbers):
            remark = next(column.remark for column in columns if column.name == words[0]) or "it holds words"
            raise InputError(
                f"{sheet.table.source}: {choices.for_all} emissions need numbers, and column {words[0]!r} is not: "
                f"{remark}."
            )
        columns = [column._replace(kind="not a number") if column.name in words else column for column in columns]
    else:
        columns = [column._replace(kind=kinds.CATEGORY) if column.name in words else column for column in columns]
    observed, values = learn_variables(sheet, needs, columns, choices)
    if not (emission or sheet.exact):
        _suggest_counts(sheet, [column for column in columns if column.name in observed.by_name])
    return observed, values


def learn_sequences(
    source: Source, emission: EmissionChoice, labels: Labels | None = None, covariates: CovariateChoice = None
) -> tuple[Observed, Sequences]:
    """Read training data. By default words, and whole numbers with at most 10 values, are symbols.

    Any `labels` are in the order of the input's rows.
    """
    order = arrange(source)
    target = _target(source)
    if labels and target is not None:
        raise InputError(f"The steps have their states in the column {target!r}, so give no y.")
    labels = labels._replace(codes=order.sort(labels.codes)) if labels else _labels(source, order, target)
    moves = learn_covariates(source.sheet, order, covariates)
    said = len(source.sheet.notes)
    observed, values = _learn(source.sheet, emission)
    if moves and source.sheet.numbered:  # columns without names are found by their places among them all
        schema = observed.schema._replace(columns=tuple(source.sheet.table.cells.columns))
        observed = dataclasses.replace(observed, schema=schema)
    if source.tokens:
        del source.sheet.notes[said:]
    data = observed.data(int(order.offsets[-1]), list(map(order.sort, values)))
    steps = Steps.of(data, order.offsets, labels and labels.codes)._replace(covariates=moves)
    return observed, Sequences(source, order, steps, labels)


def only_column(source: Source, name: str) -> Any:
    """Return the column for a model's one variable: by its name, as the user chooses, or as the only usable one."""
    sheet = source.sheet
    free = _free_columns(sheet)
    found = [SYMBOL] if source.tokens else sheet.listed_in("columns") or free
    if len(found) > 1 and (same := find_column(found, name)) is not None and not sheet.numbered:
        return same
    if len(found) > 1 and not sheet.exact:
        found = [
            column.name for column in usable_columns(sheet, _NEEDS) if column.kind in (kinds.NUMBER, kinds.CATEGORY)
        ]
    if len(found) != 1:
        raise InputError(
            f"{sheet.table.source}: the model emits one column, and this has {listed(free)}. "
            f"Choose one ({parameter('columns')})."
        )
    return found[0]


def _is_laid_out_like(sheet: Sheet, schema: Schema) -> bool:
    """Say whether a table without a header has the columns of the fit, so that places tell which is emitted."""
    has_no_choice = sheet.numbered and not sheet.listed_in("columns")
    return has_no_choice and len(_free_columns(sheet)) > 1 and tuple(sheet.table.cells.columns) == schema.columns


def _symbols(
    sheet: Sheet, column: Any, variable: Variable, meanings: Sequence[str], order: Order
) -> tuple[Steps, list[tuple[int, str]]]:
    """Give each distinct token a row, so that the steps need no second pass."""
    coded = sheet.coded(column)
    levels = variable.levels or ()
    aliases = {name: level for name, level in zip(meanings, levels, strict=False) if name not in levels}
    texts = [*(aliases.get(text, text) for text in coded.texts), ""]
    codes = match_levels(Coded(np.arange(len(texts)), texts), levels, UNKNOWN, sheet.aliases(column, variable))[0]
    rows = order.sort(coded.codes).astype(np.uint32)
    np.minimum(rows, len(coded.texts), out=rows)  # a gap's −1 has wrapped round
    unknown_symbols = [(row, texts[row]) for row in np.flatnonzero(codes == UNKNOWN).tolist()]
    return Steps(Data(len(texts), [np.maximum(codes, -1)]), rows, order.offsets), unknown_symbols


def match_sequences(
    observed: Observed,
    meanings: Sequence[str],
    source: Source,
    spacing: Spacing | None = None,
    design: Design | None = None,
) -> Sequences:
    """Find a model's variables in new data."""
    sheet, schema = source.sheet, observed.schema
    sheet.read_like(schema)
    order = arrange(source, schema, spacing)
    labels = _labels(source, order, _target(source))
    moves = match_covariates(sheet, order, design)
    if len(schema.variables) == 1:
        if _is_laid_out_like(sheet, schema):
            (name,) = sheet.places(schema, "the model")
        else:
            name = only_column(source, schema.variables[0].name)
        if schema.variables[0].levels:
            steps, unknown_symbols = _symbols(sheet, name, schema.variables[0], meanings, order)
            return Sequences(source, order, steps._replace(covariates=moves), labels, unknown_symbols)
        names = [name]
    else:
        names = sheet.places(schema, "the model")
    values = list(map(order.sort, sheet.match(schema, "", unknown=UNKNOWN, names=names)))
    steps = Steps.of(observed.data(int(order.offsets[-1]), values), order.offsets)._replace(covariates=moves)
    unknown_symbols = []
    for variable, name, codes in zip(schema.variables, names, steps.data.columns, strict=True):
        if not variable.levels:
            continue
        for row in np.flatnonzero(codes == UNKNOWN)[:1].tolist():
            cell = order.sort(sheet.cells(name).to_numpy(object))[int((steps.rows == row).argmax())]
            unknown_symbols.append((row, f"{variable.name}={cell}"))
        codes[codes == UNKNOWN] = -1
    return Sequences(source, order, steps, labels, unknown_symbols)


def refuse_unknown_symbols(sequences: Sequences, levels: Sequence[str]) -> None:
    """Raise, naming the first unknown symbol, if there is one."""
    if unknown_symbols := dict(sequences.unknown_symbols):
        step = int(np.isin(sequences.steps.rows, list(unknown_symbols)).argmax())
        symbol = unknown_symbols[int(sequences.steps.rows[step])]
        raise InputError(
            f"{sequences.source.sheet.table.source}: has the unknown symbol {symbol!r} at "
            f"{name_step(step, *sequences.order[:2])}."
            f"{nearest(symbol, levels)} The model's symbols are {listed(levels, 12)}. "
            f"Mend it, or take such steps as missing with {parameter('unknown', 'missing')}."
        )
