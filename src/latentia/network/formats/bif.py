"""The Bayesian Interchange Format, as JavaBayes, bnlearn, aGrUM and others write it.

In a `table` the child's state runs slowest. Labelled rows come in any order, and `default` fills the rest.
"""

import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray
from latentia.core.errors import InputError
from latentia.network.formats.draft import Draft, noisy_max, numbers, only_chance, written
from latentia.network.formats.names import PROPERTY, NameRules, renamed
from latentia.network.formats.notation import conditional_text
from latentia.network.formats.scanner import STRING, Scanner, names_in, unquoted
from latentia.network.graph.separation import Scope
from latentia.network.model import MOST_STATES, NetworkModel
from latentia.wording import listed

_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_BLOCK = re.compile(r"(network|variable|probability)\b", re.IGNORECASE)
_TITLE = re.compile(rf'{STRING}|[^{{}};"\n]*+', re.DOTALL)
_PROPERTY = re.compile(rf'property\b((?:{STRING}|\{{[^{{}};]*+\}}|[^";{{}}])*+);?', re.IGNORECASE | re.DOTALL)
_TYPE = re.compile(r"type\s++([a-z]++)\s*+(?:\[\s*+([0-9]{1,30})\s*+\])?", re.IGNORECASE)
_STATES = re.compile(rf'\{{((?:{STRING}|[^"{{}};]++)*+)\}}', re.DOTALL)
_NAMES = rf'((?:{STRING}|[^"(){{}};|]++)*+)'
_HEAD = re.compile(rf"\({_NAMES}(?:\|{_NAMES})?\)", re.DOTALL)
_ROW = re.compile(rf"(?:\({_NAMES}\)|(table|default)\b)([^;(){{}}]*+);", re.IGNORECASE | re.DOTALL)
_BRACKETED_ROW = re.compile(r'\(((?:[^"{};)\n]*+\))++)([^;(){}]*+);')  # its states are like (0, 18]
_BRACKETED = re.compile(r"(?:[(\[][^()\[\]]*+[)\]]|[^,])++")
_ORIGINALS = re.compile(rf'\s*+{PROPERTY}[\s=]++"([^"]*+)"')
# pyAgrum takes only these words, and pgmpy would read numbers in a variable called table1.
_WORD = r"(?!(?:network|variable|probability|property|type|discrete|table|default)\Z)[A-Za-z_][A-Za-z0-9_.-]*"
_RULES = NameRules(
    format="BIF",
    variable=re.compile(rf"(?!.*(?:table|default)[0-9eE.-]){_WORD}"),
    state=re.compile(rf"{_WORD}|-?[0-9]+"),
    ignores_case=True,
    needs_two_states=True,
)
_MAX = re.compile(r'[\s"]*+function[\s=:]++max\b', re.IGNORECASE)


class Row(NamedTuple):
    """Some numbers of a table."""

    line: int
    label: str | list[str]  # "table", "default", or the parents' states
    values: Sequence[float]


class _Block(NamedTuple):
    line: int
    names: list[str]  # the child, then its parents
    rows: list[Row]
    is_max: bool


def _states_in(text: str, count: int | None) -> list[str]:
    """Return a list's states. A comma between brackets belongs to a state, unless the count says otherwise."""
    if count == 1 and '"' not in text and ("," not in text or _BRACKETED.fullmatch(text)):
        return [text.strip()]
    states = names_in(text)
    if len(states) == count or '"' in text or "," not in text:
        return states
    return list(filter(None, map(str.strip, _BRACKETED.findall(text))))


def _variable(scanner: Scanner, draft: Draft) -> None:
    name = unquoted(scanner.need(_TITLE, "a name")[0].strip())
    states = None
    scanner.sign("{")
    while not scanner.skip("}"):
        if remark := scanner.take(_PROPERTY):
            if originals := _ORIGINALS.match(remark[1]):
                draft.original_names[name] = originals[1]
            continue
        kind, count = scanner.need(_TYPE, "'type discrete', 'property' or '}'").groups()
        if kind.lower() != "discrete":
            raise only_chance(name, kind)
        if int(count or 0) > MOST_STATES:
            raise InputError(f"{name!r} declares {int(count):,} states, and the limit is {MOST_STATES:,}.")
        listing = scanner.need(_STATES, "the states, as { yes, no }")[1]
        states = _states_in(listing, int(count) if count else None)
        if count and int(count) != len(states):
            raise InputError(f"{name!r} declares {int(count):,} states, and lists {len(states):,}.")
        draft.declare(name, states)
        scanner.skip(";")
    if states is None:
        raise InputError(f"{name!r} has no states. Add a line like: type discrete [ 2 ] {{ yes, no }};")


def _variables_in(text: str, known: dict[str, int]) -> list[str]:
    return [text.strip()] if text.strip() in known and '"' not in text else names_in(text)


def _probability(scanner: Scanner, draft: Draft) -> _Block:
    head = scanner.need(_HEAD, "the variables, as ( child | parent, parent )")
    names = [name for part in head.groups("") for name in _variables_in(part, draft.model.places)]
    if not names:
        raise InputError("This table names no variable.")
    line = draft.line
    rows = []
    is_max = False
    scanner.sign("{")
    while True:
        if row := scanner.take(_ROW):
            label = row[1] if row[1] is not None else ""
            alone = len(names) == 2 and '"' not in label
            states = [label.strip()] if alone else _states_in(label, len(names) - 1)
            rows.append(Row(draft.line, row[2].lower() if row[2] else states, numbers(row[3])))
        elif row := scanner.take(_BRACKETED_ROW):
            rows.append(Row(draft.line, _states_in(row[1][:-1], len(names) - 1), numbers(row[2])))
        elif remark := scanner.take(_PROPERTY):
            is_max |= bool(_MAX.match(remark[1]))
        elif scanner.skip("}"):
            return _Block(line, names, rows, is_max)
        else:
            raise scanner.unexpected("'table', 'default' or a row like (yes, no), with numbers and then ';'")


def _row_number(model: NetworkModel, parents: Scope, places: list[dict[str, int]], label: list[str]) -> int:
    if len(label) != len(parents):
        raise InputError(f"This row names {len(label):,} states, and the table has {len(parents):,} parents.")
    number = 0
    for parent, known, state in zip(parents, places, label, strict=True):
        number = number * len(known) + (known[state] if state in known else model.state(parent, state))
    return number


def _expand_max(table: FloatArray, known: BoolArray) -> None:
    """Fill in a noisy MAX from its leak, the row of all first states, and the rows where one parent differs.

    Those rows stay as they are, so each includes the leak, which is divided out as far as it can be.
    """
    axes = [tuple(slice(None) if other == axis else 0 for other in range(known.ndim)) for axis in range(known.ndim)]
    if known.all() or not axes or not all(known[axis].all() for axis in axes):
        return
    leak = table[(0,) * known.ndim]
    causes = []
    with np.errstate(all="ignore"):  # what is wrong with the numbers is said later
        for axis in axes:
            below = np.fmin(table[axis].cumsum(axis=1) / leak.cumsum(), 1)
            causes.append(np.diff(np.maximum.accumulate(below, axis=1), prepend=0))
        table[~known] = noisy_max(causes, leak)[~known]
        known[...] = True


def assemble(draft: Draft, scope: Scope, rows: list[Row], is_max: bool = False) -> FloatArray:
    """Return the table that a block's rows make."""
    model = draft.model
    line = draft.line
    shape = draft.model.shape(scope)
    name = model.names[scope[-1]]
    places = [{state: at for at, state in enumerate(model.states[p])} for p in scope[:-1]]
    table = np.zeros(shape)
    labelled = {}
    filled = set[str]()
    for draft.line, label, values in rows:
        if label != "table" and len(values) != shape[-1]:
            raise InputError(f"This row has {len(values):,} numbers, and {name!r} has {shape[-1]:,} states.")
        if isinstance(label, str):
            if filled:
                raise InputError(f"{name!r} has more than one 'table' or 'default'.")
            table[...] = draft.shaped(scope, values, True) if label == "table" else values
            filled.add(label)
        elif (number := _row_number(model, scope[:-1], places, label)) in labelled:
            raise InputError(f"The table of {name!r} has the row ({', '.join(label)}) twice.")
        else:
            labelled[number] = values
    draft.line = line
    known = np.full(shape[:-1], bool(filled))
    if labelled:
        table.reshape(-1, shape[-1])[list(labelled)] = list(labelled.values())
        known.flat[list(labelled)] = True
    if is_max:
        _expand_max(table, known)
    if not known.all():
        lacking = f"the row for {model.row_name(scope[:-1], int(known.argmin()))}" if rows else "numbers"
        raise InputError(f"The table of {name!r} is missing {lacking}.")
    return table


def _fill_unassessed(draft: Draft) -> None:
    """The dialect with `function max` gives no table to a variable that was never connected."""
    model = draft.model
    parents = {parent for scope in draft.model.scopes for parent in scope[:-1]}
    if unused := [name for name in model.lacking() if model.places[name] not in parents]:
        warnings.warn(f"{draft.path}: {listed(unused)}: no table and no edge, so taken as uniform.", stacklevel=6)
    for name in unused:
        scope = draft.family(name, [])
        draft.define(scope, np.ones(model.shape(scope)), weights=True)


def parse(text: str, path: Path) -> NetworkModel:
    """Read BIF."""
    draft = Draft(path)
    blocks = []
    with draft.reading():
        scanner = Scanner(text, _COMMENT, draft)
        while scanner.more():
            keyword = scanner.need(_BLOCK, "'network', 'variable' or 'probability'")[0].lower()
            if keyword == "variable":
                _variable(scanner, draft)
            elif keyword == "probability":
                blocks.append(_probability(scanner, draft))
            else:
                scanner.need(_TITLE, "a name")
                scanner.sign("{")
                while not scanner.skip("}"):
                    scanner.need(_PROPERTY, "'property' or '}'")
            scanner.skip(";")
        for draft.line, (child, *parents), rows, is_max in blocks:
            scope = draft.family(child, parents)
            draft.define(scope, assemble(draft, scope, rows, is_max))
        if any(block.is_max for block in blocks):
            _fill_unassessed(draft)
        return draft.finish()


def lines(model: NetworkModel) -> Iterator[str]:
    """Write BIF with labelled rows, which no reader can take in another order."""
    model, originals = renamed(model, _RULES)
    names, states = model.names, model.states
    is_named = _RULES.variable.fullmatch(model.name) and not re.search("variable|probability", model.name)
    yield f"network {model.name if is_named else 'unknown'} {{\n}}"
    for variable, (name, words) in enumerate(zip(names, states, strict=True)):
        yield f"variable {name} {{\n  type discrete [ {len(words)} ] {{ {', '.join(words)} }};"
        yield f'  property {PROPERTY} = "{originals[variable]}";\n}}' if variable in originals else "}"
    for (*parents, child), table in model.factors():
        yield f"probability ( {conditional_text([names[member] for member in (*parents, child)])} ) {{"
        labels = itertools.product(*(states[parent] for parent in parents))
        for label, row in zip(labels, table.reshape(-1, table.shape[-1]), strict=True):
            yield f"  {'(' + ', '.join(label) + ')' if parents else 'table'} {written(row, ', ')};"
        yield "}"
