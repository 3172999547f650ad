"""Learning a network's graph and the bins of its numbers, each in turn given the other."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.progress import Progress, Watcher
from latentia.core.random import stream_key
from latentia.inference.em import Limits
from latentia.inference.loop import drive
from latentia.network.formats.notation import pairs_of
from latentia.network.graph.separation import Edge, Graph
from latentia.network.inference.cases import distinct_rows
from latentia.network.inference.evidence import observed
from latentia.network.inference.exact import ExactInference, TooLarge
from latentia.network.learning.binning import BinnedNumbers
from latentia.network.learning.parameters import FittedTables, WeightedCases, fit_tables
from latentia.network.learning.scores import MOST_CELLS, EdgeConstraints, FamilyScores, counted_rows
from latentia.network.learning.settings import LearningSettings
from latentia.network.learning.structure import OrderSearch, chow_liu
from latentia.network.learning.variables import Variables
from latentia.network.model import NetworkModel, check_shape
from latentia.wording import counted, listed

_MOST_SEARCHED = 1000  # variables
_ROUNDS = 3  # of the search, if there are gaps or numbers
_STARTS = 4


def weighted_cases(codes: IntArray, weights: FloatArray) -> WeightedCases:
    """Return the distinct rows that have a weight and a known variable."""
    distinct, numbers = distinct_rows(codes)
    rows = WeightedCases(distinct, np.bincount(numbers, weights).astype(float))
    return rows.only((rows.weights > 0) & (distinct >= 0).any(axis=1))


def with_edges(model: NetworkModel, edges: Sequence[Edge]) -> NetworkModel:
    """Return the same variables in another graph, without tables."""
    parents = Graph(model.names, sorted(edges), True).parents
    scopes = [(*above, child) for child, above in enumerate(parents)]
    return dataclasses.replace(model, scopes=scopes, tables=[None] * len(scopes))


def learn_tables(
    model: NetworkModel,
    rows: WeightedCases,
    learning: LearningSettings,
    limits: Limits,
    watch: Watcher | None,
    n_starts: int = 1,
    least_prior: float = 0,
) -> FittedTables:
    """Return the tables of a graph, under the prior of the settings."""
    entries = 0
    priors = []
    for scope in model.scopes:
        entries += (size := check_shape(model.shape(scope), repr(model.names[scope[-1]]), entries))
        priors.append(max(learning.prior / size if learning.smoothing is None else learning.smoothing, least_prior))
    try:
        return fit_tables(
            model, rows, priors, limits, n_starts=n_starts, seed=learning.seed, threads=learning.threads, watch=watch
        )
    except TooLarge as error:
        advice = f"EM needs it for the gaps: use fewer edges ({parameter('max_parents')}), or whole rows."
        raise error.advising(advice) from None


def _rules(model: NetworkModel, learning: LearningSettings) -> EdgeConstraints:
    required, forbidden = (
        list(dict.fromkeys((model.variable(one), model.variable(other)) for one, other in pairs_of(edges or ())))
        for edges in (learning.required, learning.forbidden)
    )
    if both := sorted(set(required) & set(forbidden)):
        raise InputError(f"{listed(' -> '.join(model.named(edge)) for edge in both)} is both required and forbidden.")
    if max(map(len, Graph(model.names, required, True).parents)) > (learning.max_parents or math.inf):
        raise InputError(f"The required edges give a variable more parents than {parameter('max_parents')} allows.")
    return EdgeConstraints(required, forbidden, learning.max_parents)


class Learner:
    """Works on the variables in the order of their names, so that the order of the columns cannot matter."""

    def __init__(
        self,
        variables: Variables,
        weights: FloatArray,
        edges: Sequence[Edge],
        learning: LearningSettings,
        watch: Watcher | None,
    ) -> None:
        names = sorted(variables)
        self._model = NetworkModel(True, names=names)
        self._places = [self._model.places[name] for name in variables]  # of the table's columns
        self._edges = [(self._places[parent], self._places[child]) for parent, child in edges]
        self._numbers: dict[str, BinnedNumbers] = {}
        columns = []
        for name in names:
            variable, values = variables[name]
            if not variable.levels:
                self._numbers[name] = BinnedNumbers(values, weights)
            self._model.states.append(variable.levels or self._numbers[name].states)
            columns.append(values if variable.levels else self._numbers[name].codes)
        self._codes = np.array(columns, np.int32).T
        self._weights = weights
        self._learning = learning
        self._watch = watch
        self._rules = _rules(self._model, learning)
        self._generator = np.random.default_rng(learning.search_seed)
        self._rows = weighted_cases(self._codes, weights)

    @property
    def graph(self) -> Graph:
        """The graph so far. This and the other properties have the variables in the table's order again."""
        columns = np.argsort(self._places).tolist()
        edges = ((columns[parent], columns[child]) for parent, child in self._edges)
        return Graph(self._model.named(self._places), edges, True)

    @property
    def states(self) -> list[tuple[str, ...]]:
        """Each variable's states, which for a number are its bins so far."""
        return [self._model.states[place] for place in self._places]

    @property
    def rows(self) -> WeightedCases:
        """The distinct rows, in those states."""
        return self._rows._replace(codes=self._rows.codes[:, self._places])

    @property
    def unknown_share(self) -> float:
        """The share of the table's cells that are gaps."""
        return float((self._codes < 0).mean())

    def _drive(self, steps: Iterator[Progress]) -> None:
        if not drive(steps, self._watch):
            raise KeyboardInterrupt

    def _recutting(self, may_join: bool) -> Iterator[Progress]:
        graph = Graph(self._model.names, sorted(self._edges), True)
        for done, name in enumerate(sorted(self._numbers)):
            column, variable = self._numbers[name], self._model.places[name]
            column.recut(variable, self._codes, self._model.sizes, graph, may_join)
            self._model.states[variable] = column.states
            self._codes[:, variable] = column.codes
            yield Progress("Bins", done, len(self._numbers), minor=True, unit="columns")

    def cut_numbers(self, may_join: bool = False) -> None:
        """Choose each number's bins for the graph so far, and again once its neighbours have theirs."""
        if self._numbers:
            self._drive(self._recutting(may_join))
            self._drive(self._recutting(may_join=False))
            self._rows = weighted_cases(self._codes, self._weights)

    def _completed(self, edges: Sequence[Edge], turn: int) -> WeightedCases:
        """Return the rows with each gap filled by a draw from its posterior under a graph."""
        model = with_edges(self._model, edges)
        fitted = learn_tables(model, self._rows, self._learning, Limits(30, 1e-4), self._watch, least_prior=1e-3).model
        distinct, numbers = distinct_rows(self._codes)
        exact = ExactInference(fitted)
        members = np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum())
        filled = self._codes.copy()
        key = stream_key(self._learning.search_seed, 2, turn)
        for number in np.flatnonzero((distinct < 0).any(axis=1)):
            repeats = members[number]
            filled[repeats] = exact.draws(observed(distinct[number]), len(repeats), key ^ np.uint64(number))
        return weighted_cases(filled, self._weights)

    def _tree(self, rows: WeightedCases) -> list[Edge]:
        return chow_liu(self._model.names, self._model.sizes, rows, self._rules)

    def _order_search(self, rows: WeightedCases) -> OrderSearch:
        model, learning = self._model, self._learning
        for child, parents in enumerate(Graph(model.names, self._rules.required, True).parents):
            if math.prod(model.shape([*parents, child])) > MOST_CELLS:
                raise InputError(
                    f"The required edges give {model.names[child]!r} a table of over {MOST_CELLS:,} entries, "
                    "which is the limit for a search. Require fewer."
                )
        scores = FamilyScores(
            counted_rows(model.sizes, rows, learning.score, learning.prior), self._rules, learning.threads
        )
        return OrderSearch(model.names, scores, self._rules, self._generator)

    def search(self) -> str:
        """Find the graph and the bins, and say how."""
        learning = self._learning
        if len(self._model.names) > _MOST_SEARCHED:
            raise InputError(
                f"Structure is learned for up to {_MOST_SEARCHED:,} variables. Choose some ({parameter('columns')})."
            )
        wants_tree = learning.structure == "chow-liu"
        fills_gaps = not wants_tree and bool((self._rows.codes < 0).any())
        n_starts = learning.n_starts or _STARTS
        self._edges = sorted({*self._edges, *self._rules.required} - {*self._rules.forbidden})
        for turn in range(_ROUNDS if fills_gaps or self._numbers else 1):
            if turn:
                self.cut_numbers(may_join=turn == 1)
            if wants_tree:
                self._edges = self._tree(self._rows)
                continue
            whole = self._completed(self._edges if turn else self._tree(self._rows), turn) if fills_gaps else self._rows
            search = self._order_search(whole)
            self._drive(search.steps(self._edges, n_starts))
            self._edges = search.best
        if wants_tree:
            return "The structure is the Chow-Liu tree."
        score = "BIC" if learning.score == "bic" else "BDeu"
        gaps = f", in {_ROUNDS} rounds with gaps filled by draws from the network so far" if fills_gaps else ""
        starts = counted(n_starts, "start")
        return f"The structure was found by a search over orders of the variables, on {score} from {starts}{gaps}."
