"""The UAI competitions' format. Variables and states are numbers, a scope's last variable runs fastest,
and tables are taken as they stand."""

import collections
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from latentia.core.errors import InputError
from latentia.io.source import read_text
from latentia.network.formats.draft import Draft, numbers, words_in, written
from latentia.network.graph.separation import Scope
from latentia.network.model import MOST_ALL_STATES, MOST_AXES, MOST_STATES, NetworkModel, check_entries, check_shape
from latentia.wording import shorten

_COMMENT, _WORD = re.compile(r"#[^\n]*+"), re.compile(r"\S++")
_AT_ONCE = 1 << 16


class _Words:
    """A file's words in order. Their lines are counted only for an error."""

    def __init__(self, text: str, draft: Draft) -> None:
        self.text = _COMMENT.sub("", text)
        self.draft = draft
        self.at = 0
        self._words = iter(words_in(self.text))

    def fault(self, message: object, at: int) -> InputError:
        last = collections.deque(itertools.islice(_WORD.finditer(self.text), at + 1), 1)
        self.draft.line = self.text.count("\n", 0, last[0].start() if last else 0) + 1
        return InputError(str(message))

    def take(self, count: int, what: str) -> list[str]:
        self.at += count
        if len(found := list(itertools.islice(self._words, count))) < count:
            raise self.fault(f"Expected {what}, and found the end of the file.", self.at)
        return found

    def whole(self, what: str, least: int, most: int) -> int:
        word = self.take(1, what)[0]
        if not (word.isascii() and word.isdigit() and len(word) < 20 and least <= int(word) <= most):
            found = shorten(word, 40)
            raise self.fault(f"Expected {what}, from {least} to the limit of {most:,}; found {found!r}.", self.at - 1)
        return int(word)

    def end(self) -> None:
        for word in self._words:
            raise self.fault(f"Expected the end of the file, and found {shorten(word, 40)!r}.", self.at)


def _scope(words: _Words, n_variables: int) -> Scope:
    length = words.whole("a function's number of variables", 0, MOST_AXES)
    words.draft.count(1 + length)
    scope = tuple(words.whole("a variable's number", 0, n_variables - 1) for _ in range(length))
    if len(set(scope)) < length:
        raise words.fault("This function names a variable twice.", words.at - 1)
    return scope


def _read_tables(words: _Words, model: NetworkModel) -> None:
    so_far = 0
    for number, scope in enumerate(model.scopes):
        start = words.at
        shape = model.shape(scope)
        owner = f"function {number}"
        size = words.whole("the size of a table", 0, 10**18)
        try:
            if size != (needed := check_shape(shape, owner, so_far)):
                raise InputError(f"The table of {owner} is invalid: it has {size:,} numbers, and needs {needed:,}.")
            table = np.zeros(size)
            for first in range(0, size, _AT_ONCE):
                cells = words.take(min(size - first, _AT_ONCE), f"{size:,} numbers for {owner}")
                table[first : first + _AT_ONCE] = numbers(" ".join(cells).replace(",", ";"))
            check_entries(table, owner)
        except InputError as error:
            raise words.fault(error, start) from None
        model.tables.append(table.reshape(shape))
        so_far += size


def _direct(model: NetworkModel) -> None:
    """Give each table to the last variable of its scope."""
    children = [scope[-1] if scope else -1 for scope in model.scopes]
    if sorted(children) != list(range(len(model.names))):
        raise InputError("In a BAYES file each variable must come last in one function. If none need, write MARKOV.")
    order = np.argsort(children)
    model.scopes = [model.scopes[at] for at in order]
    model.tables = [model.tables[at] for at in order]
    _ = model.graph


def parse(text: str, path: Path) -> NetworkModel:
    """Read a BAYES or a MARKOV file."""
    draft = Draft(path)
    with draft.reading():
        words = _Words(text, draft)
        if (kind := words.take(1, "BAYES or MARKOV")[0]).upper() not in ("BAYES", "MARKOV"):
            raise words.fault(f"Expected BAYES or MARKOV, and found {shorten(kind, 40)!r}.", 0)
        n_variables = words.whole("the number of variables", 1, MOST_ALL_STATES)
        draft.count(n_variables)
        sizes = [words.whole("a variable's number of states", 1, MOST_STATES) for _ in range(n_variables)]
        if sum(sizes) > MOST_ALL_STATES:
            raise words.fault(f"The variables have {sum(sizes):,} states, and the limit is {MOST_ALL_STATES:,}.", 2)
        states = {size: tuple(map(str, range(size))) for size in set(sizes)}
        names = list(map(str, range(n_variables)))
        is_directed = kind.upper() == "BAYES"
        model = NetworkModel(is_directed, draft.model.name, names, [states[size] for size in sizes])
        model.scopes = [_scope(words, n_variables) for _ in range(words.whole("the number of functions", 0, 10**8))]
        _read_tables(words, model)
        words.end()
        draft.line = 0
        if model.directed:
            _direct(model)
        return model


def read_observed(path: Path, model: NetworkModel) -> dict[str, str]:
    """Read an evidence file: a count and then pairs of numbers. An older one starts with its number of cases."""
    draft = Draft(path)
    text = read_text(path)
    found: dict[str, str] = {}
    with draft.reading():
        words = _Words(text, draft)
        if not (n_words := sum(1 for _ in words_in(words.text))):
            raise InputError("It is empty. Evidence with no observations is the number 0.")
        if n_words % 2 == 0 and words.whole("the number of cases", 0, 10**9) != 1:
            raise InputError("Evidence is a count, then a variable and a state for each; only one case is read.")
        for _ in range(words.whole("the number of observed variables", 0, 10**9)):
            variable = words.whole("a variable's number", 0, len(model.names) - 1)
            states = model.states[variable]
            state = states[words.whole(f"a state of variable {variable}", 0, len(states) - 1)]
            if found.setdefault(model.names[variable], state) != state:
                raise words.fault(f"Variable {variable} is given two states.", words.at - 1)
        words.end()
    return found


def lines(model: NetworkModel) -> Iterator[str]:
    """Write the format, which keeps no names."""
    yield "BAYES" if model.directed else "MARKOV"
    yield f"{len(model.names)}\n{' '.join(map(str, model.sizes))}\n{len(model.scopes)}"
    yield from (" ".join(map(str, [len(scope), *scope])) for scope in model.scopes)
    yield from (f"\n{table.size}\n{written(table)}" for table in model.tables)
