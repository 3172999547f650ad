"""A network as plain data: variables with named states, and tables over some of them."""

import bisect
import dataclasses
import functools
import itertools
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError, nearest
from latentia.data.schema import Schema
from latentia.network.cuts import cuts_of, finite_number
from latentia.network.graph.separation import Graph, Scope
from latentia.wording import listed, shorten

Names = Hashable | Iterable[Hashable]  # of one variable or of several

MOST_STATES = 100_000  # of one variable
MOST_ALL_STATES = 2_000_000
MOST_ENTRIES = 50_000_000  # of all tables
MOST_AXES = 60  # of one table


class Factor(NamedTuple):
    """A table with an axis for each variable of its scope."""

    scope: Scope
    table: FloatArray


class EdgeSupport(NamedTuple):
    """In how many resamples of the rows the search joined two variables, and how."""

    first: str
    second: str
    forward: int
    backward: int
    reversible: int

    @property
    def found(self) -> int:
        """In any way."""
        return self.forward + self.backward + self.reversible


class Training(NamedTuple):
    """How a network was learned."""

    n_rows: int
    log_likelihood: float
    bic: float
    method: str
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    missing: Sequence[str] = ()  # the cells that stood for a gap
    schema: Schema = Schema()  # how the table was read
    command: str = ""
    searched: bool = False  # the edges were learned too
    n_resamples: int = 0
    edge_support: Sequence[EdgeSupport] = ()


def suggestion(name: str, known: Sequence[str]) -> str:
    """Return " Did you mean …?", whatever the letter case."""
    alike = [candidate for candidate in known if candidate.casefold() == name.strip().casefold()]
    return f" Did you mean {alike[0]!r}?" if alike else nearest(name[:200], known[:5000])


def check_states(variable: str, states: Sequence[str]) -> tuple[str, ...]:
    """Return a variable's states, if they can be told apart."""
    if not 0 < len(states) <= MOST_STATES:
        raise InputError(f"{variable!r} has {len(states):,} states; a variable can have from 1 to {MOST_STATES:,}.")
    seen: set[str] = set()
    for state in states:
        if state in seen or not state:
            raise InputError(f"{variable!r} has {f'the state {state!r} twice' if state else 'a state with no name'}.")
        seen.add(state)
    return tuple(states)


def check_shape(shape: Sequence[int], owner: str, so_far: int = 0) -> int:
    """Return the entries of a table of this shape, if it may be made."""
    if len(shape) > MOST_AXES:
        raise InputError(f"The table of {owner} is over {len(shape):,} variables, and the limit is {MOST_AXES}.")
    if math.prod(shape) + so_far > MOST_ENTRIES:
        raise InputError(
            f"The table of {owner} would have {math.prod(shape):,} entries, and the limit for all of a network's "
            f"tables is {MOST_ENTRIES:,}. Give it fewer variables or states."
        )
    return math.prod(shape)


def check_entries(table: FloatArray, owner: str) -> None:
    """Raise unless all entries are finite and not negative."""
    if not (table.min() >= 0 and table.max() <= 1e305):
        wrong = table[~((table >= 0) & (table <= 1e305))][0]
        raise InputError(f"The table of {owner} holds {wrong:g}. Entries must be finite numbers of at least 0.")


@dataclasses.dataclass(eq=False)
class NetworkModel:
    """If it is directed, the i-th table is the i-th variable's, whose scope is its parents and then itself."""

    directed: bool
    name: str = ""
    names: list[str] = dataclasses.field(default_factory=list)
    states: list[tuple[str, ...]] = dataclasses.field(default_factory=list)  # empty until they are known
    scopes: list[Scope] = dataclasses.field(default_factory=list)
    tables: list[Any] = dataclasses.field(default_factory=list)  # None until it is known
    lines: list[Scope] = dataclasses.field(default_factory=list)  # undirected cliques, declared without a table
    training: Training | None = None

    def __post_init__(self) -> None:
        self.places = {name: place for place, name in enumerate(self.names)}

    def add_variable(self, name: str) -> int:
        """Return the number of a variable, which may be new."""
        if name not in self.places:
            if not name:
                raise InputError("A variable has no name.")
            self.places[name] = len(self.names)
            self.names.append(name)
            self.states.append(())
            if self.directed:
                self.scopes.append((self.places[name],))
                self.tables.append(None)
        return self.places[name]

    def changed(self) -> None:
        """Forget what was worked out from the scopes."""
        vars(self).pop("graph", None)

    @functools.cached_property
    def graph(self) -> Graph:
        """The graph. Making it refuses a cycle."""
        if self.directed:
            return Graph(self.names, ((parent, scope[-1]) for scope in self.scopes for parent in scope[:-1]), True)
        pairs = (pair for scope in [*self.lines, *self.scopes] for pair in itertools.combinations(scope, 2))
        return Graph(self.names, pairs, False)

    @property
    def sizes(self) -> list[int]:
        """The number of states of each variable."""
        return list(map(len, self.states))

    @property
    def cuts(self) -> dict[str, list[float]]:
        """The cuts of each variable whose states are bins."""
        return {name: cuts for name, states in zip(self.names, self.states, strict=True) if (cuts := cuts_of(states))}

    @property
    def n_parameters(self) -> int:
        """The free entries of a directed network's tables, or all of an undirected one's."""
        return sum(
            table.size - (table.size // table.shape[-1] if self.directed else 0) for table in self.tables if table.ndim
        )

    def shape(self, scope: Iterable[int]) -> tuple[int, ...]:
        """Return the shape of a table over these variables."""
        return tuple(len(self.states[variable]) for variable in scope)

    def named(self, variables: Iterable[int]) -> list[str]:
        """Return the names of variables."""
        return [self.names[variable] for variable in variables]

    def variable(self, name: object) -> int:
        """Return the number of a variable."""
        if (place := self.places.get(text := str(name))) is None:
            raise InputError(
                f"There is no variable {shorten(text, 80)!r}.{suggestion(text, self.names)} "
                f"The variables are {listed(self.names, 12)}."
            )
        return place

    def variables(self, names: Names) -> list[int]:
        """Return the numbers of one variable, of several or of None, each once."""
        if names is None:
            return []
        if isinstance(names, set | frozenset):
            return sorted(map(self.variable, names))
        several = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        return list(dict.fromkeys(map(self.variable, several)))

    def state(self, variable: int, name: object) -> int:
        """Return the number of a state. 1 or 1.0 finds the state "1", True finds "TRUE", and a number its bin."""
        states = self.states[variable]
        text = str(int(name)) if isinstance(name, float) and name.is_integer() else str(name)
        if text in states:
            return states.index(text)
        if (cuts := cuts_of(states)) and (number := finite_number(text)) is not None:
            return bisect.bisect_right(cuts, number)
        if isinstance(name, bool | np.bool_ | float):
            for place, state in enumerate(states):
                if state.lower() == str(name).lower():
                    return place
        raise InputError(
            f"{self.names[variable]!r} has no state {shorten(text, 80)!r}.{suggestion(text, states)} "
            f"Its states are {listed(states, 12)}.{' A number, such as 1200.5, finds its bin.' if cuts else ''}"
        )

    def row_name(self, parents: Sequence[int], row: int) -> str:
        """Return the parents' states in one row of a table."""
        states = np.unravel_index(row, self.shape(parents))
        pairs = zip(parents, states, strict=True)
        return ", ".join(f"{self.names[parent]}={self.states[parent][state]}" for parent, state in pairs)

    def conditional(self, scope: Scope, table: FloatArray, weights: bool = False) -> FloatArray:
        """Return a table whose rows sum to 1. Unless they are mere `weights`, they must do so but for rounding."""
        owner = repr(self.names[scope[-1]])
        check_entries(table, owner)
        with np.errstate(over="ignore"):
            sums = table.sum(axis=-1, keepdims=True)
        if (wrong := (sums == 0) | np.isinf(sums) if weights else abs(sums - 1) > 0.0101).any():
            row = int(wrong.argmax())
            where = f"the row for {self.row_name(scope[:-1], row)}" if len(scope) > 1 else "it"
            raise InputError(
                f"The table of {owner} is invalid: {where} sums to {sums.flat[row]:.6g}, not 1. "
                "Check the numbers and their order."
            )
        return table / np.where(abs(sums - 1) < 1e-15, 1, sums)

    def bare_lines(self) -> list[Scope]:
        """Return the undirected edges that no table covers."""
        scopes = self.scopes if self.lines else ()
        covered = {pair for scope in scopes for pair in itertools.permutations(scope, 2)}
        return [line for line in self.lines if not covered.issuperset(itertools.combinations(line, 2))]

    def lacking(self) -> list[str]:
        """Return the variables and edges that have no table."""
        if self.directed:
            return [name for name, table in zip(self.names, self.tables, strict=True) if table is None]
        lines = [" -- ".join(self.named(line)) for line in self.bare_lines()]
        return lines or [name for name, states in zip(self.names, self.states, strict=True) if not states]

    def factors(self) -> list[Factor]:
        """Return the tables, all of which must be known."""
        if not self.names:
            raise InputError("The network has no variables. Give it edges and tables, or read it from a file.")
        if lacking := self.lacking():
            remedy = "Set them, fit them to data," if self.directed else "Add factors,"
            raise InputError(
                f"This needs probabilities, and there is no table for {listed(lacking)}. "
                f"{remedy} or read a network file."
            )
        return list(map(Factor, self.scopes, self.tables))

    @property
    def has_tables(self) -> bool:
        """Whether it is a distribution, and not only a graph."""
        return bool(self.names) and not self.lacking()

    def unnormalised(self) -> list[int]:
        """Return the variables of a directed network whose rows do not sum to 1, as a UAI file's need not."""
        return [variable for variable, table in enumerate(self.tables) if abs(table.sum(axis=-1) - 1).max() > 1e-12]

    def moralized(self) -> "NetworkModel":
        """Return the undirected network with the same tables, and so the same distribution."""
        model = NetworkModel(False, self.name, [*self.names], [*self.states])
        if self.has_tables:
            model.scopes = [*self.scopes]
            model.tables = [*self.tables]
        else:
            model.lines = [scope for scope in self.scopes if len(scope) > 1]
        return model

    def intervened(self, do: Mapping[int, int]) -> "NetworkModel":
        """Return the directed network in which some variables have no parents, and are sure to be in these states."""
        model = NetworkModel(True, self.name, [*self.names], [*self.states], [*self.scopes], [*self.tables])
        for variable, state in do.items():
            model.scopes[variable] = (variable,)
            model.tables[variable] = (np.arange(len(self.states[variable])) == state).astype(float)
        return model

    def skeleton(self) -> "NetworkModel":
        """Return the graph without its arrowheads, which has no tables."""
        return NetworkModel(False, self.name, [*self.names], [*self.states], lines=[*self.graph.edges])
