"""From a table of cases to a network: its variables, its structure if need be, and its tables."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError, amount, one_of, whole_number
from latentia.core.parameters import parameter
from latentia.core.progress import Watcher
from latentia.core.random import stream_key
from latentia.data.choosing import schema_of
from latentia.data.sheet import Sheet
from latentia.data.weights import weights_of
from latentia.inference.comparison import criteria
from latentia.inference.em import Limits
from latentia.inference.loop import drive
from latentia.network.formats.notation import Edges, pairs_of
from latentia.network.graph.separation import Edge, Graph, Scope
from latentia.network.inference.cases import distinct_rows
from latentia.network.inference.evidence import observed
from latentia.network.inference.exact import ExactInference, TooLarge
from latentia.network.learning.parameters import FittedTables, WeightedCases, fit_tables
from latentia.network.learning.structure import EdgeConstraints, FamilyScorer, HillClimb, chow_liu
from latentia.network.learning.variables import for_graph, from_columns
from latentia.network.model import NetworkModel, Training, check_shape
from latentia.report.fits import describe_search, search_warnings
from latentia.wording import counted, listed, percent

STRUCTURES = "hill-climb", "chow-liu"
_MOST_SEARCHED = 1000  # variables
_ROUNDS, _HIDDEN_STARTS = 3, 16


@dataclasses.dataclass(frozen=True)
class LearningSettings:
    """What to learn, and how."""

    structure: str | None = None  # None keeps a given graph, and else climbs
    score: str = "bic"
    required: Edges = ()
    forbidden: Edges = ()
    max_parents: int | None = None
    prior: float = 1.0  # imagined rows, spread evenly over each table
    smoothing: float | None = None  # instead, added to every cell
    hidden: Mapping[str, int] = dataclasses.field(default_factory=dict)
    sample_weight: ArrayLike | None = None  # unless the table has a column of weights
    n_starts: int | None = None
    max_iter: int = 1000
    seed: int = 0
    threads: int = 1

    def __post_init__(self) -> None:
        one_of(self.structure or STRUCTURES[0], "structure", STRUCTURES)
        one_of(self.score, "score", ("bic", "bdeu"))
        amount(self.smoothing or 0, parameter("alpha"))
        if amount(self.prior, parameter("prior")) < 1e-100 and self.score == "bdeu":
            raise InputError("BDeu needs a prior above 0.")
        for name, value in ("max_parents", self.max_parents), ("n_init", self.n_starts):
            if value is not None:
                whole_number(value, parameter(name), 1, 10_000)
        if not isinstance(self.hidden, Mapping):
            raise InputError("hidden gives each hidden variable its number of states, as {'H': 2}.")


def _rows(codes: IntArray, weights: FloatArray) -> WeightedCases:
    distinct, numbers = distinct_rows(codes)
    rows = WeightedCases(distinct, np.bincount(numbers, weights).astype(float))
    return rows.only((rows.weights > 0) & (distinct >= 0).any(axis=1))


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


class _Learner:
    def __init__(self, model: NetworkModel, learning: LearningSettings, watch: Watcher | None) -> None:
        self.model = model
        self.learning = learning
        self.watch = watch

    def with_edges(self, edges: Sequence[Edge]) -> NetworkModel:
        parents = Graph(self.model.names, sorted(edges), True).parents
        scopes = [(*above, child) for child, above in enumerate(parents)]
        return dataclasses.replace(self.model, scopes=scopes, tables=[None] * len(scopes))

    def tables(
        self, model: NetworkModel, rows: WeightedCases, limits: Limits, n_starts: int = 1, least: float = 0
    ) -> FittedTables:
        learning = self.learning
        entries = 0
        priors = []
        for scope in model.scopes:
            entries += (size := check_shape(model.shape(scope), repr(model.names[scope[-1]]), entries))
            priors.append(max(learning.prior / size if learning.smoothing is None else learning.smoothing, least))
        try:
            return fit_tables(
                model,
                rows,
                priors,
                limits,
                n_starts=n_starts,
                seed=learning.seed,
                threads=learning.threads,
                watch=self.watch,
            )
        except TooLarge as error:
            advice = f"EM needs it for the gaps: use fewer edges ({parameter('max_parents')}), or whole rows."
            raise error.advising(advice) from None

    def completed(self, model: NetworkModel, codes: IntArray, weights: FloatArray, turn: int) -> WeightedCases:
        """Return the rows with each gap filled by a draw from its posterior under a graph."""
        fitted = self.tables(model, _rows(codes, weights), Limits(30, 1e-4), least=1e-3).model
        distinct, numbers = distinct_rows(codes)
        exact = ExactInference(fitted)
        members = np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum())
        filled = codes.copy()
        key = stream_key(self.learning.seed, 2, turn)
        for number in np.flatnonzero((distinct < 0).any(axis=1)):
            repeats = members[number]
            filled[repeats] = exact.draws(observed(distinct[number]), len(repeats), key ^ np.uint64(number))
        return _rows(filled, weights)

    def search(self, codes: IntArray, weights: FloatArray) -> tuple[NetworkModel, str]:
        """Return a graph, and how it was found. Gaps are filled from the graph so far, and the search repeated."""
        model = self.model
        learning = self.learning
        rows = _rows(codes, weights)
        if len(model.names) > _MOST_SEARCHED:
            raise InputError(
                f"Structure is learned for up to {_MOST_SEARCHED:,} variables. Choose some ({parameter('columns')})."
            )
        rules = _rules(model, learning)
        has_gaps = bool((rows.codes < 0).any())
        tree = chow_liu(model.names, model.sizes, rows, rules) if has_gaps or learning.structure == "chow-liu" else []
        if learning.structure == "chow-liu":
            return self.with_edges(tree), "The structure is the Chow-Liu tree."
        edges = [*{*model.graph.edges, *rules.required} - {*rules.forbidden}]
        for turn in range(_ROUNDS if has_gaps else 1):
            whole = self.completed(self.with_edges(edges if turn else tree), codes, weights, turn) if has_gaps else rows
            climb = HillClimb(
                model.names, FamilyScorer(model.sizes, whole, learning.score, learning.prior), rules, sorted(edges)
            )
            if not drive(climb.steps(), self.watch):
                raise KeyboardInterrupt
            edges = climb.best
        gaps = f", in {_ROUNDS} rounds with gaps filled by draws from the network so far" if has_gaps else ""
        score = "BIC" if learning.score == "bic" else "BDeu"
        return self.with_edges(edges), f"The structure was found by hill climbing with a tabu list on {score}{gaps}."


def _describe(fit: FittedTables, learning: LearningSettings, gaps: float) -> str:
    prior = f"a Dirichlet prior worth {learning.prior:g} of the rows" if learning.prior else "no prior"
    prior = prior if learning.smoothing is None else f"{learning.smoothing:g} added to each count"
    if not fit.search.n_starts:
        return f"The tables come from counting, with {prior}."
    steps = counted(fit.search.n_steps, "step")
    unknown = f"{percent(gaps)} of the cells are unknown"
    return f"The tables come from {steps} of EM, as {unknown}, with {prior}. {describe_search(fit.search)}".strip()


def learn(
    sheet: Sheet, graph: NetworkModel | None, learning: LearningSettings, watch: Watcher | None = None
) -> NetworkModel:
    """Return a network fitted to a table. Without a graph, its variables are the table's categories."""
    searches = graph is None or learning.structure is not None
    if not searches and (learning.required or learning.forbidden or learning.max_parents or learning.score != "bic"):
        raise InputError(
            "The graph is given, so rules and scores have no use. "
            f"Add {parameter('structure', 'hill-climb')} to search from it."
        )
    if graph is not None and not graph.directed:
        raise InputError("Only Bayesian networks are fitted. Give the graph arrows, as A->B.")
    if searches and learning.hidden:
        raise InputError(f"A hidden variable needs a given graph ({parameter('edges')}) that says where it is.")
    weights = weights_of(sheet, learning.sample_weight)
    sheet.roles = sheet.roles._replace(target=None)  # a network predicts each of its variables
    variables = for_graph(sheet, graph, learning.hidden) if graph else from_columns(sheet)
    states = [variable.levels or () for variable, _ in variables.values()]
    codes = np.array([column for _, column in variables.values()], np.int32).T
    scopes: list[Scope] = [*graph.scopes] if graph else [(variable,) for variable in range(len(states))]
    tables = [*graph.tables] if graph and graph.states == states else [None] * len(states)
    model = NetworkModel(
        directed=True, name=sheet.name.split(".")[0], names=list(variables), states=states, scopes=scopes, tables=tables
    )
    rows = _rows(codes, weights)
    learner = _Learner(model, learning, watch)
    if not len(rows.weights):
        raise InputError(f"{sheet.table.source}: no row has both a known variable and a weight above 0.")
    model, found = learner.search(codes, weights) if searches else (model, "The structure was given.")
    n_starts = learning.n_starts or (_HIDDEN_STARTS if (codes < 0).all(axis=0).any() else 1)
    fit = learner.tables(model, rows, Limits(learning.max_iter, 1e-8), n_starts)
    columns = set(sheet.names) - set(sheet.reserved)
    schema = schema_of(sheet, [variable for variable, _ in variables.values() if variable.name in columns])
    sentences = [found, _describe(fit, learning, float((codes < 0).mean()))]
    fit.model.training = Training(
        n_rows=len(codes),
        log_likelihood=fit.log_likelihood,
        bic=criteria(fit.log_likelihood, fit.model.n_parameters, rows.weights.sum())[1],
        method=" ".join([*sentences, schema.weighting.describe()] if schema.weighting else sentences),
        notes=sheet.notes,
        warnings=[*sheet.warnings, *search_warnings(fit.search, has_size=False)],
        missing=sheet.missing,
        schema=schema,
    )
    return fit.model
