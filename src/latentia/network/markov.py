"""The class of undirected networks."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.network.formats.notation import Edges
from latentia.network.model import Names
from latentia.network.probabilistic import Network
from latentia.network.structural import States, state_names
from latentia.wording import listed


class MarkovNetwork(Network):
    """Discrete variables whose joint distribution is proportional to a product of factors.

    Parameters
    ----------
    edges
        Pairs, or text such as "A--B, B--C". Factors add their own edges.
    states
        {variable: its states' names, or their number}.
    factors
        Pairs (variables, table), as for `add_factor`.

    Examples
    --------
    >>> net = MarkovNetwork(factors=[(["a", "b"], [0, 3, 2, 2])])
    >>> net.most_probable(), net.most_probable(variables="a")
    ({'a': '0', 'b': '1'}, {'a': '1'})
    """

    _directed = False

    def __init__(
        self,
        edges: Edges | None = None,
        states: Mapping[Any, States] | None = None,
        factors: Iterable[tuple[Names, ArrayLike]] | Mapping[Any, ArrayLike] = (),
    ) -> None:
        super().__init__(edges, states)
        for factor in factors.items() if isinstance(factors, Mapping) else factors:
            if not isinstance(factor, tuple | list) or len(factor) != 2:
                raise InputError("A factor is a pair of variables and a table, as (['a', 'b'], [1, 2, 3, 4]).")
            self.add_factor(*factor)

    def add_factor(self, variables: Names, table: ArrayLike) -> Self:
        """Multiply by a table, even if there is one like it already, and return the network.

        It has an axis for each variable, or is flat with the last variable running fastest.
        """
        model = self._model
        several = variables if isinstance(variables, Iterable) and not isinstance(variables, str) else [variables]
        names = list(map(str, several))
        if not all(names) or not names or len(set(names)) < len(names) or isinstance(variables, set):
            raise InputError(f"A factor needs a list of different variables, not {listed(names) or 'none'}.")
        known = [model.states[model.places[name]] if name in model.places else () for name in names]
        values = self._table(names, table, known)
        states = [
            declared or state_names(name, size) for name, declared, size in zip(names, known, values.shape, strict=True)
        ]
        scope = tuple(map(model.add_variable, names))
        for variable, declared in zip(scope, states, strict=True):
            model.states[variable] = declared
        model.scopes.append(scope)
        model.tables.append(values)
        model.changed()
        self._engine = None
        return self

    @property
    def factors(self) -> list[tuple[list[str], FloatArray]]:
        """Each factor's variables, and a copy of its table."""
        pairs = zip(self._model.scopes, self._model.tables, strict=True)
        return [(self._model.named(scope), table.copy()) for scope, table in pairs]

    def neighbors(self, variable: Hashable) -> list[str]:
        """Return the variables that share an edge with one."""
        return self._model.named(sorted(self._model.graph.neighbours[self._model.variable(variable)]))

    def log_partition(self) -> float:
        """Return the natural logarithm of the sum, over all joint states, of the product of the factors."""
        return self.log_evidence()
