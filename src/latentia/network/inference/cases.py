"""A table of cases as the states of a network's variables, and the answers to all its rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.core.threads import thread_map
from latentia.data.dataset import Dataset
from latentia.data.levels import match_levels
from latentia.data.schema import Schema, Variable
from latentia.data.sheet import Sheet
from latentia.io.source import PathLike
from latentia.io.table import find_column
from latentia.network.cuts import cuts_of
from latentia.network.inference.evidence import observed
from latentia.network.inference.exact import NO_EVIDENCE, ExactInference, TooLarge, TreeRequest
from latentia.network.inference.forest import logarithm
from latentia.network.inference.junction import JunctionTree
from latentia.network.model import NetworkModel, suggestion
from latentia.wording import listed

Cases: TypeAlias = Dataset | pd.DataFrame | PathLike
Output = TypeVar("Output")

_SHARED_BYTES = 1 << 29  # for the threads' copies of a tree


class CaseAnswers(NamedTuple):
    """What a network makes of each row."""

    log_probabilities: FloatArray  # of the row's known cells; −∞ if they are impossible
    posteriors: dict[int, FloatArray]  # (rows, states) for each variable that was asked about


def columns_of(sheet: Sheet, names: Sequence[str]) -> dict[str, str]:
    """Return the column of each variable that has one, unless the user left it out."""
    own = sheet.table.cells.columns
    if not own.is_unique:
        raise InputError(f"{sheet.table.source}: two columns are called {own[own.duplicated()][0]!r}.")
    columns = sheet.names
    chosen = sheet.listed_in("columns") or list(columns)
    usable = set(chosen) - set(sheet.listed_in("ignore"))
    known = set(names)
    found = {name: name for name in names if name in columns}
    spare = [column for column in columns if column not in known]
    for name in names:
        if name not in found and (column := find_column(spare, name)) is not None:
            found[name] = column
            spare.remove(column)
    return {name: found[name] for name in names if found.get(name) in usable}


def _names_states(sheet: Sheet, column: str, states: Sequence[str]) -> bool:
    return sheet.cells(column).dtype.kind not in "iuf" and not set(states).isdisjoint(sheet.coded(column).texts)


def known_states(sheet: Sheet, column: str, variable: Variable) -> IntArray:
    """Return a column as a variable's states, with −1 for a gap. Bins may be given by numbers, or by their names."""
    name, states = variable.name, variable.levels or ()
    if (cuts := cuts_of(states)) and not _names_states(sheet, column, states):
        numbers = sheet.numbers(sheet.typed([column], (), variable.decimal, want_numbers=True)[0])
        return np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers, "right"))
    codes, unseen = match_levels(sheet.coded(column), states, -2, sheet.aliases(column, variable))
    if unseen:
        row = int(np.argmax(codes == -2))
        raise InputError(
            f"{sheet.table.source}: data row {row + 1:,} has {listed(unseen[:1])}, which is not a state of {name!r}."
            f"{suggestion(unseen[0], states)} Its states are {listed(states, 12)}; "
            f"{parameter('missing')} names marks of a gap."
        )
    return codes


def read_cases(model: NetworkModel, sheet: Sheet) -> IntArray:
    """Return the state of each variable in each row, or −1."""
    schema = model.training.schema._replace(missing=tuple(model.training.missing)) if model.training else Schema()
    sheet.read_like(schema)
    as_learned = {variable.name: variable for variable in schema.variables}
    columns = columns_of(sheet, model.names)
    present = list(sheet.table.cells.columns)
    if not columns:
        raise InputError(
            f"{sheet.table.source}: has no column for any of the network's variables, {listed(model.names)}. "
            f"It has {listed(present)}."
        )
    require_memory(16.0 * len(sheet.table.cells) * len(model.names), "These cases", "Split the table.")
    codes = np.full((len(sheet.table.cells), len(model.names)), -1, np.int32)
    for name, column in columns.items():
        variable = as_learned.get(name, Variable(name))._replace(levels=model.states[model.places[name]])
        codes[:, model.places[name]] = known_states(sheet, column, variable)
    spare = (
        [column for column in present if find_column(model.names, column) is None]
        if not set(present) <= set(columns.values())
        else []
    )
    spare = [column for column in spare if column not in (sheet.weights_column, *(own.column for own in schema.boxes))]
    if spare:
        sheet.notes.append(f"Not variables of the network: {listed(spare)}.")
    absent = [name for name in model.names if name not in columns]
    for column in spare[:100]:
        if hint := suggestion(column, absent):
            sheet.warnings.append(f"The column {column!r} is not a variable, and is not used.{hint}")
    return codes


def distinct_rows(codes: IntArray) -> tuple[IntArray, IntArray]:
    """Return the different rows, in order of appearance, and which of them each row is."""
    numbers = np.zeros(len(codes), np.int64)
    span = 1
    for column in codes.T:
        if span * (size := int(column.max(initial=0)) + 2) > 1 << 62:
            numbers = pd.factorize(numbers)[0]
            span = len(codes)
        numbers = numbers * size + column + 1
        span = span * size
    numbers = pd.factorize(numbers)[0]
    return codes[np.unique(numbers, return_index=True)[1]], numbers


def in_batches(
    tree: JunctionTree, n_cases: int, work: Callable[[JunctionTree, slice], Output], threads: int
) -> list[Output]:
    """Call `work` on each run of cases. The runs do not depend on the number of threads."""
    batches = list(tree.batches(n_cases))
    threads = int(max(1, min(threads, len(batches), _SHARED_BYTES / (tree.part.n_bytes + 1))))
    return thread_map(lambda batch: work(tree.twin() if threads > 1 else tree, batch), batches, threads)


def _one_by_one(
    exact: ExactInference, rows: IntArray, variables: Sequence[int], wanted: IntArray
) -> tuple[FloatArray, ...]:
    """Answer each row from a tree of its own, which its known cells may make small enough."""
    totals = np.zeros(len(rows))
    found = np.zeros((len(rows), len(wanted)))
    for number, row in enumerate(rows):
        try:
            totals[number] = exact.log_evidence(evidence := observed(row))
            if variables and totals[number] > -np.inf:
                found[number] = exact.posteriors(evidence, variables)[1][wanted]
        except TooLarge as error:
            raise error.advising(f"Query single cases with a sampler ({parameter('method', 'gibbs')}).") from None
    return totals, found


def answer_cases(exact: ExactInference, codes: IntArray, variables: Sequence[int], threads: int) -> CaseAnswers:
    """Answer every row. Equal rows are answered once."""
    spans = {variable: np.arange(exact.columns[variable], exact.columns[variable + 1]) for variable in variables}
    wanted = np.concatenate([np.zeros(0, int), *spans.values()])
    require_memory(32.0 * len(codes) * len(wanted), "The answers", "Split the table.")
    rows, numbers = distinct_rows(codes)

    def work(tree: JunctionTree, batch: slice) -> tuple[FloatArray, FloatArray]:
        log_weights, posteriors = tree.answer_cases(rows[batch], bool(variables))
        return log_weights, posteriors[:, wanted]

    if not variables and (codes >= 0).all():  # a product of entries, which needs no tree
        terms = (logarithm(table[tuple(rows[:, scope].T)]) for scope, table in exact.factors)
        totals: FloatArray = sum(terms, np.zeros(len(rows)))
        found: FloatArray = np.zeros((len(rows), 0))
    else:
        needed = exact.needed([*variables, *np.flatnonzero((rows >= 0).any(axis=0)).tolist()])
        try:
            results = in_batches(exact.tree(TreeRequest(needed), {}, len(rows)), len(rows), work, threads)
            totals, found = map(np.concatenate, zip(*results, strict=True))
        except TooLarge:
            totals, found = _one_by_one(exact, rows, variables, wanted)
    if (whole := exact.log_evidence(NO_EVIDENCE) if exact.unnormalised else 0.0) == -np.inf:
        raise NO_EVIDENCE.impossible(exact.model)
    parts = np.split(found[numbers], np.cumsum([len(span) for span in spans.values()], dtype=int), axis=1)
    return CaseAnswers((totals - whole)[numbers], dict(zip(spans, parts, strict=False)))


def as_frame(model: NetworkModel, codes: IntArray) -> pd.DataFrame:
    """Return rows of states as categories."""
    columns = zip(model.names, model.states, codes.T, strict=True)
    return pd.DataFrame({name: pd.Categorical.from_codes(numbers, states) for name, states, numbers in columns})
