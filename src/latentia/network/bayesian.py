"""The class of directed networks."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.errors import InputError, warn_caller
from latentia.network import independence
from latentia.network.arrows import Arrow, arrow_columns, arrows_of
from latentia.network.formats.notation import Edges
from latentia.network.inference.evidence import Given
from latentia.network.intervention import adjustment
from latentia.network.markov import MarkovNetwork
from latentia.network.model import Names, Training
from latentia.network.probabilistic import Network
from latentia.network.structural import States, state_names
from latentia.wording import listed

if TYPE_CHECKING:
    import pandas as pd

    from latentia.core.random import Seed
    from latentia.network.inference.cases import Cases


class BayesianNetwork(Network):
    """A directed acyclic graph of discrete variables, each with a table of its probabilities given its parents.

    Parameters
    ----------
    edges
        Pairs (parent, child), or text such as "A->B, C->B".
    states
        {variable: its states' names, or their number}. It may add variables that have no edge.
    tables
        {variable: its table}, as for `set_table`.

    Examples
    --------
    >>> net = BayesianNetwork("Rain->Wet", {"Rain": ["yes", "no"], "Wet": ["yes", "no"]})
    >>> net = net.set_table("Rain", [0.2, 0.8]).set_table("Wet", [[1, 0], [0.25, 0.75]])
    >>> net.marginals(given={"Wet": "yes"})["Rain"]
    {'yes': 0.5, 'no': 0.5}
    """

    _directed = True

    def __init__(
        self,
        edges: Edges | None = None,
        states: Mapping[Any, States] | None = None,
        tables: Mapping[Any, Any] | None = None,
    ) -> None:
        super().__init__(edges, states)
        by_variable = {self._model.add_variable(str(name)): table for name, table in (tables or {}).items()}
        self._model.changed()
        for variable in self._model.graph.order:
            if variable in by_variable:
                self.set_table(self._model.names[variable], by_variable[variable])

    def parents(self, variable: Hashable) -> list[str]:
        """Return a variable's parents, in the order of its table's axes."""
        return self._model.named(self._model.scopes[self._model.variable(variable)][:-1])

    def children(self, variable: Hashable) -> list[str]:
        """Return a variable's children."""
        return self._model.named(self._model.graph.children[self._model.variable(variable)])

    def _ordered_rows(self, child: int, parents: list[int], rows: Mapping[Any, ArrayLike]) -> list[ArrayLike]:
        model = self._model
        found = {}
        for label, row in rows.items():
            label = label if isinstance(label, tuple) else (label,)
            if len(label) != len(parents):
                raise InputError(f"The row {label!r} needs a state for each of {listed(model.named(parents))}.")
            found[int(np.ravel_multi_index([*map(model.state, parents, label)], model.shape(parents)))] = row
        if (lacking := next(row for row in range(len(found) + 1) if row not in found)) < np.prod(model.shape(parents)):
            raise InputError(
                f"The table of {model.names[child]!r} is missing the row for {model.row_name(parents, lacking)}."
            )
        return [found[row] for row in sorted(found)]

    def set_table(self, variable: Hashable, table: Any, states: States | None = None, parents: Names = None) -> Self:
        """Give a variable its probabilities, and return the network.

        The table has an axis for each parent and then one for the variable; or a row for each joint state of the
        parents, the last running fastest; or it is {parents' states: row}. `parents` gives them in another order.
        """
        model = self._model
        child = self._model.variable(variable)
        name = model.names[child]
        above = list(model.scopes[child][:-1])
        if parents is not None and sorted(above := model.variables(parents)) != sorted(model.scopes[child][:-1]):
            raise InputError(f"In the graph, the parents of {name!r} are {listed(self.parents(name)) or 'none'}.")
        if hasattr(table, "columns"):  # as `table` returns it
            states = table.columns
            table = dict(zip(table.index, table.to_numpy(), strict=True)) if above else table
        elif hasattr(table, "items") and not above:
            states, table = zip(*table.items(), strict=True) if len(table) else (None, [])
        known = [*(model.states[parent] for parent in above), model.states[child]]
        if states is not None:
            known[-1] = state_names(name, states)
            if model.states[child] not in ((), known[-1]):
                raise InputError(f"{name!r} already has the states {listed(model.states[child])}, in that order.")
        table = self._ordered_rows(child, above, table) if hasattr(table, "items") and above else table
        scope = (*above, child)
        before = [*known[:-1], model.states[child]]
        values = self._table(model.named(scope), table, known)
        for member, names, size in zip(scope, known, values.shape, strict=True):
            model.states[member] = names or state_names(model.names[member], size)
        try:
            model.tables[child] = model.conditional(scope, values)
        except InputError:
            for member, names in zip(scope, before, strict=True):
                model.states[member] = names
            raise
        model.scopes[child] = scope
        model.training = None
        self._engine = None
        return self

    def table(self, variable: Hashable) -> "pd.DataFrame":
        """Return a variable's probabilities: a row for each joint state of its parents, a column for each state."""
        import pandas as pd

        model = self._model
        child = self._model.variable(variable)
        if (table := model.tables[child]) is None:
            raise InputError(f"{model.names[child]!r} has no table yet. Set it, or fit the network to data.")
        levels = [model.states[parent] for parent in model.scopes[child][:-1]]
        index = pd.MultiIndex.from_product(levels, names=self.parents(variable)) if levels else None
        columns = pd.Index(model.states[child], name=model.names[child])
        return pd.DataFrame(table.reshape(-1, len(columns)).copy(), index, columns)

    def intervene(self, do: Given) -> "BayesianNetwork":
        """Return the network in which {variable: state} are set by force, and so have no parents."""
        return BayesianNetwork._of(self._model.intervened(self._intervention(do, None)))

    def adjustment_set(self, treatments: Names, outcome: Hashable, given: Names = None) -> list[str] | None:
        """Return variables that meet the back-door criterion, with none to spare, or None if no set does."""
        model = self._model
        causes = model.variables(treatments)
        effect = model.variable(outcome)
        known = model.variables(given)
        if not causes or len({*causes, effect, *known}) < len(causes) + 1 + len(known):
            raise InputError("Name at least one treatment, and no variable twice.")
        return adjustment(model, causes, effect, known).variables

    def edge_table(self) -> "pd.DataFrame":
        """Return each edge, and whether it is `reversible`: whether data would fit as well with it turned round.

        After a fit with `bootstrap`, `found` is the share of resamples that join the pair, `this_way` the share of
        those with this direction, and pairs that only resamples joined follow with `in_network` false.
        """
        import pandas as pd

        return pd.DataFrame(arrows_of(self._model), columns=Arrow._fields)[arrow_columns(self._model)]

    def moralize(self) -> MarkovNetwork:
        """Return the moral graph, with the same distribution if there are tables."""
        return MarkovNetwork._of(self._model.moralized())

    def skeleton(self) -> MarkovNetwork:
        """Return the graph without its arrowheads. It has no tables, and its factorisation is pairwise."""
        return MarkovNetwork._of(self._model.skeleton())

    def compare(self, version: str = "skeleton", given: Names = None) -> list[independence.Difference]:
        """Return the independences that only one of this graph and its "skeleton" or "moral" graph has.

        With `given`, even if it is empty, they are those of all pairs given that. Without, each pair that has no edge
        is tried with a minimal separator from each graph.
        """
        return independence.compare(self._model, version, given)

    def fit(
        self,
        data: "Cases",
        *,
        structure: str | None = None,
        score: str = "bic",
        required: Edges = (),
        forbidden: Edges = (),
        max_parents: int | None = None,
        prior: float = 1.0,
        alpha: float | None = None,
        hidden: Mapping[str, int] | None = None,
        sample_weight: ArrayLike | str | None = None,
        n_init: int | None = None,
        max_iter: int = 1000,
        bootstrap: int = 0,
        random_state: "Seed" = None,
        n_jobs: int | None = -1,
        quiet: bool = False,
    ) -> Self:
        """Learn the tables from a `Dataset`, a frame or a file: by counting, or with gaps by EM. Return the network.

        Columns of numbers are cut into bins, which `cuts` lists.

        Parameters
        ----------
        structure
            "hill-climb" or "chow-liu" learns the edges too. A network without variables climbs by default.
        score, required, forbidden, max_parents
            For the search: "bic" or "bdeu", edges that it must and must not have, and a limit.
        prior, alpha
            The Dirichlet prior: so many imagined rows spread over each table, or else this much added to each count.
        hidden
            {variable: number of states} for variables of the graph that have no column.
        sample_weight
            A number for each row, or the name of their column.
        n_init
            The starts of the search, by default 4. With a given graph those of EM: 16 if a variable is hidden, or 1.
        max_iter
            The most steps of EM.
        bootstrap
            Search again in so many resamples of the rows, for `edge_table`.
        random_state
            Without one the search has the seed 0, so that a table always gives the same graph.
        quiet
            Show no progress bar.
        """
        from latentia.core.random import resolve_seed
        from latentia.core.threads import resolve_threads
        from latentia.data.dataset import Dataset, as_dataset, sheet_of
        from latentia.data.schema import COUNTS, Weighting
        from latentia.network.learning.fitting import learn
        from latentia.network.learning.settings import LearningSettings
        from latentia.report.progress import shown_progress

        data = as_dataset(data)
        sheet = sheet_of(data)
        if isinstance(sample_weight, str):
            if not isinstance(data, Dataset):  # a frame is taken as it is
                sheet.usual_weighting = Weighting(sample_weight, COUNTS)
            sheet.roles = sheet.roles._replace(weights=sample_weight)
            sample_weight = None
        seed = resolve_seed(random_state)
        learning = LearningSettings(
            structure=structure,
            score=score,
            required=required,
            forbidden=forbidden,
            max_parents=max_parents,
            prior=prior,
            smoothing=alpha,
            hidden=hidden or {},
            sample_weight=sample_weight,
            n_starts=n_init,
            max_iter=max_iter,
            bootstrap=bootstrap,
            seed=seed,
            search_seed=0 if random_state is None else seed,
            threads=resolve_threads(n_jobs),
        )
        with shown_progress(quiet) as watch:
            self._model = learn(sheet, self._model if self._model.names else None, learning, watch)
        self._engine = None
        warn_caller(self._training().warnings)
        return self

    def _training(self) -> Training:
        if self._model.training is None:
            raise AttributeError("This network was not fitted to data.")
        return self._model.training

    @property
    def log_likelihood_(self) -> float:
        """That of the training data."""
        return self._training().log_likelihood

    @property
    def bic_(self) -> float:
        """On the training data; lower is better."""
        return self._training().bic
