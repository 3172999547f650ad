"""A Bayesian network as a reader gathers it, with the checks that all formats share."""

import array
import contextlib
import itertools
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray
from latentia.core.errors import InputError
from latentia.network.formats.names import restored
from latentia.network.graph.separation import Scope
from latentia.network.inference.support import Support
from latentia.network.model import MOST_ALL_STATES, Factor, NetworkModel, check_shape, check_states
from latentia.wording import listed, shorten

MOST_DEPTH = 100  # of brackets or elements
MOST_PARTS = 1_000_000  # each takes some microseconds, and some hundred bytes
_PIECE = 1 << 16
_NUMERAL = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")


def words_in(text: str) -> Iterable[str]:
    """Return the words between spaces. A long text is split a piece at a time, as a string takes 50 bytes."""
    if len(text) < _PIECE:
        return text.split()
    return itertools.chain.from_iterable(piece[0].split() for piece in re.finditer(rf"(?s).{{1,{_PIECE}}}\S*+", text))


def numbers(text: str) -> Sequence[float]:
    """Read numbers between spaces or commas."""
    text = text.replace(",", " ")
    try:
        if "_" not in text:
            return array.array("d", map(float, words_in(text)))
    except ValueError:
        pass
    wrong = next(word for word in words_in(text) if not _NUMERAL.fullmatch(word))
    raise InputError(f"Expected a number, and found {shorten(wrong, 40)!r}.")


def written(values: FloatArray, separator: str = " ") -> str:
    """Return numbers in full, so that reading them back changes nothing."""
    return separator.join(map(repr, values.ravel().tolist()))


def only_chance(name: str, kind: str) -> InputError:
    """Return the error for a node that is not a discrete random variable."""
    diagram = " This is an influence diagram." if kind in ("decision", "utility") else ""
    return InputError(f"{name!r} is one of the {kind} nodes, and only discrete chance nodes are read.{diagram}")


def noisy_max(causes: Iterable[FloatArray], leak: FloatArray) -> FloatArray:
    """Return the table of the highest state that a leak or any cause brings about; a cause has a row a state."""
    below = leak.cumsum()
    for cause in causes:
        below = below[..., None, :] * cause.cumsum(axis=1)
    return np.diff(below, prepend=0)


class Draft:
    """The network so far, and the line that is being read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = NetworkModel(True, path.name.split(".")[0])
        self.line = 1
        self.original_names: dict[str, str] = {}  # the property that has them, of each variable with one
        self._empty_rows: dict[int, tuple[int, BoolArray]] = {}  # of each table that has some, after its line
        self._entries = self._states = self._parts = 0

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Put the file and the current line before any error."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}{f', line {self.line}' if self.line else ''}: {error}") from None

    def count(self, n_parts: int = 1) -> None:
        """Note that more of the file's structure has been read."""
        self._parts += n_parts
        if self._parts > MOST_PARTS:
            raise InputError(f"It has over {MOST_PARTS:,} rows, elements or other parts, which is the limit.")

    def declare(self, name: str, states: Sequence[str]) -> None:
        """Add a variable."""
        if name in self.model.places:
            raise InputError(f"The variable {name!r} is declared twice.")
        self.model.states[self.model.add_variable(name)] = check_states(name, states)
        self._states += len(states)
        if self._states > MOST_ALL_STATES:
            raise InputError(f"The variables have over {MOST_ALL_STATES:,} states in all, which is the limit.")

    def family(self, child: str, parents: Sequence[str]) -> Scope:
        """Return the scope of a new table, before any memory is taken for it."""
        scope = tuple(map(self.model.variable, [*parents, child]))
        if child in parents:
            raise InputError(f"The graph has a cycle: {child!r} is its own parent.")
        if len(set(scope)) < len(scope):
            raise InputError(f"The parents of {child!r} name a variable twice: {listed(parents)}.")
        if self.model.tables[scope[-1]] is not None:
            raise InputError(f"{child!r} has two tables.")
        self._entries += check_shape(self.model.shape(scope), repr(child), self._entries)
        return scope

    def shaped(self, scope: Scope, values: Sequence[float], child_slowest: bool = False) -> FloatArray:
        """Return a whole table's numbers with an axis for each variable."""
        shape = self.model.shape(scope)
        if len(values) != math.prod(shape):
            raise InputError(
                f"The table of {self.model.names[scope[-1]]!r} is invalid: it has {len(values):,} numbers, and needs "
                f"{math.prod(shape):,} ({' × '.join(map(str, shape))} states)."
            )
        if child_slowest:
            return np.reshape(values, (shape[-1], -1)).T.reshape(shape).copy()
        return np.reshape(values, shape)

    def define(self, scope: Scope, table: FloatArray, weights: bool = False) -> None:
        """Give a variable its parents and its table."""
        self.model.scopes[scope[-1]] = scope
        if len(scope) > 1 and (is_empty := np.asarray(~table.any(axis=-1))).any():
            self._empty_rows[scope[-1]] = self.line, is_empty
            table = np.where(is_empty[..., None], 1 / table.shape[-1], table)
        self.model.tables[scope[-1]] = self.model.conditional(scope, table, weights)

    def _check_empty_rows(self) -> None:
        """A row of zeros will do if its parents' states cannot happen together."""
        model = self.model
        for child in (variable for variable in model.graph.order if variable in self._empty_rows):
            self.line, is_empty = self._empty_rows[child]
            parents = model.scopes[child][:-1]
            factors = [Factor(model.scopes[above], model.tables[above]) for above in model.graph.ancestors(parents)]
            support = Support(model.sizes, [*factors, Factor(parents, is_empty.astype(float))])
            if (states := support.find(np.random.default_rng(0), {})) is not None:
                row = np.ravel_multi_index([states[parent] for parent in parents], is_empty.shape)
                raise InputError(
                    f"The table of {model.names[child]!r} is invalid: the row for {model.row_name(parents, int(row))} "
                    "has only zeros, and those states can happen. Give it probabilities."
                )
        self.line = 0
        if self._empty_rows:
            warnings.warn(
                f"{self.path}: {listed(model.named(self._empty_rows))}: rows of zeros that cannot be reached are taken "
                "as uniform. Only an intervention can bring them into play.",
                stacklevel=7,
            )

    def finish(self) -> NetworkModel:
        """Return the network, if it is whole and has no cycle."""
        self.line = 0
        if not self.model.names:
            raise InputError("It declares no variables.")
        if lacking := self.model.lacking():
            raise InputError(f"There is no table for {listed(lacking)}. Is the file cut short?")
        self._check_empty_rows()
        return restored(self.model, self.original_names) if self.original_names else self.model
