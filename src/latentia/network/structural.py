"""What both kinds of network can do without probabilities: files, and questions about the graph."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.io.source import PathLike
from latentia.network import independence
from latentia.network.comparison import NetworkDifferences, compare_networks
from latentia.network.formats import read_network, write_network
from latentia.network.formats.notation import Edges, factorization, from_edges
from latentia.network.model import MOST_STATES, Names, NetworkModel, check_entries, check_shape, check_states
from latentia.wording import counted, listed

if TYPE_CHECKING:
    from latentia.network.inference.exact import ExactInference


States = int | Iterable[object]  # their number, or their names


def state_names(variable: str, states: States) -> tuple[str, ...]:
    """Return states given by their names, or by their number."""
    if isinstance(states, int | np.integer) and states <= MOST_STATES:
        states = range(states)
    if isinstance(states, str | set) or not hasattr(states, "__iter__"):
        raise InputError(f"The states of {variable!r} must be a list of names, or a number up to {MOST_STATES:,}.")
    return check_states(variable, list(map(str, states)))


class Structure:
    """A graph over named variables. Wherever variables are asked for, one name or several will do."""

    _directed: ClassVar[bool]

    def __init__(self, edges: Edges | None, states: Mapping[Any, States] | None) -> None:
        if not isinstance(states or {}, Mapping):
            raise InputError("states is a dict, as {'A': ['yes', 'no']}.")
        self._model = from_edges(() if edges is None else edges, self._directed, states or ())
        self._engine: ExactInference | None = None
        for name, declared in (states or {}).items():
            self._model.states[self._model.variable(name)] = state_names(str(name), declared)

    @classmethod
    def _of(cls, model: NetworkModel) -> Self:
        network = cls.__new__(cls)
        network._model = model
        network._engine = None
        return network

    @classmethod
    def read(cls, path: PathLike, encoding: str | None = None) -> Self:
        """Read BIF, XMLBIF, Hugin .net, GeNIe .xdsl or UAI, gzipped or not, or a saved model."""
        model = read_network(path, encoding)
        if cls._directed and not model.directed:
            raise InputError(f"{path}: holds a Markov network. Read it with MarkovNetwork.read.")
        return cls._of(model if model.directed == cls._directed else model.moralized())

    def write(self, path: PathLike, format: str | None = None) -> None:
        """Write "bif", "xmlbif", "net", "xdsl" or "uai": by default what the name says. A .gz is gzipped."""
        write_network(self._model, path, format)

    def save(self, path: PathLike) -> None:
        """Write a model file, which `latentia.load` opens."""
        from latentia.network.storage import save_network

        save_network(self._model, path)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_engine": None}

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.variables), 'variable')}, {counted(len(self.edges), 'edge')}"
        return f"<{type(self).__name__}: {sizes}{'' if self._model.has_tables else ', tables lacking'}>"

    def _table(self, names: Sequence[str], values: ArrayLike, known: Sequence[tuple[str, ...]]) -> FloatArray:
        """Return numbers with an axis for each variable. One whose states are not known takes them from the shape."""
        try:
            table = np.array(values, float)
        except (TypeError, ValueError):
            raise InputError(f"The table of {listed(names)} must hold numbers, in rows of one length.") from None
        sizes = list(map(len, known))
        if table.ndim == len(sizes):
            shape = tuple(size or length for size, length in zip(sizes, table.shape, strict=True))
        elif self._directed and table.ndim == 2:
            shape = (*(size or 2 for size in sizes[:-1]), sizes[-1] or table.shape[1])
        else:
            shape = tuple(size or 2 for size in sizes)
        size = check_shape(shape, listed(names))
        if not size or table.shape not in (shape, (size,), (math.prod(shape[:-1]), shape[-1])):
            raise InputError(
                f"The table of {listed(names)} has the shape {table.shape}, and needs {shape}, with the last "
                "variable running fastest. Variables whose states are not declared have two."
            )
        check_entries(table, listed(names))
        return table.reshape(shape)

    @property
    def variables(self) -> list[str]:
        """The variables' names."""
        return list(self._model.names)

    @property
    def states(self) -> dict[str, list[str]]:
        """Each variable's states, as far as they are known."""
        return dict(zip(self._model.names, map(list, self._model.states), strict=True))

    @property
    def cuts(self) -> dict[str, list[float]]:
        """The cuts of each variable that stands for a number. Evidence about it may be a plain number."""
        return self._model.cuts

    @property
    def edges(self) -> list[tuple[str, str]]:
        """The edges; in a Bayesian network, (parent, child)."""
        return [(self._model.names[one], self._model.names[other]) for one, other in self._model.graph.edges]

    def differences(self, other: "Structure") -> NetworkDifferences:
        """Return the variables, edges and tables in which another network differs from this one."""
        if not isinstance(other, Structure):
            raise InputError("The other network must be a BayesianNetwork or a MarkovNetwork. Read a file first.")
        return compare_networks(self._model, other._model)

    def is_independent(self, first: Names, second: Names, given: Names = None) -> bool:
        """Say whether the graph separates two variables or sets."""
        return not independence.active_path(self._model, first, second, given)

    def active_path(self, first: Names, second: Names, given: Names = None) -> list[str] | None:
        """Return a shortest path that keeps two variables or sets from being independent, or None."""
        return self._model.named(independence.active_path(self._model, first, second, given)) or None

    def independent_of(self, variables: Names, given: Names = None) -> set[str]:
        """Return the largest set that is independent of a variable or set."""
        return set(independence.independent_of(self._model, variables, given))

    def independent_pairs(self, given: Names = None) -> list[tuple[str, str]]:
        """Return all pairs that are independent."""
        return independence.independent_pairs(self._model, given)

    def markov_blanket(self, variable: Hashable) -> set[str]:
        """Return the variables given which this one is independent of all others."""
        return set(self._model.named(self._model.graph.blanket(self._model.variable(variable))))

    def factorization(self, latex: bool = False) -> str:
        """Return the joint distribution as a product, in plain text or for LaTeX with amsmath."""
        return factorization(self._model, latex)
