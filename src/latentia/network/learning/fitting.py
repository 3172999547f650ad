"""From a table of cases to a network: its variables, its structure if need be, and its tables."""

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.progress import Watcher
from latentia.data.choosing import schema_of
from latentia.data.sheet import Sheet
from latentia.data.weights import weights_of
from latentia.inference.comparison import criteria
from latentia.inference.em import Limits
from latentia.network.learning.binning import MOST_BINS
from latentia.network.learning.bootstrap import edge_support
from latentia.network.learning.learner import Learner, learn_tables, with_edges
from latentia.network.learning.parameters import FittedTables
from latentia.network.learning.settings import LearningSettings
from latentia.network.learning.variables import for_graph, from_columns
from latentia.network.model import NetworkModel, Training
from latentia.report.fits import describe_search, search_warnings
from latentia.wording import counted, percent

_HIDDEN_STARTS = 16


def _describe(fit: FittedTables, learning: LearningSettings, gaps: float) -> str:
    prior = f"a Dirichlet prior worth {learning.prior:g} of the rows" if learning.prior else "no prior"
    prior = prior if learning.smoothing is None else f"{learning.smoothing:g} added to each count"
    if not fit.search.n_starts:
        return f"The tables come from counting, with {prior}."
    steps = counted(fit.search.n_steps, "step")
    unknown = f"{percent(gaps)} of the cells are unknown"
    return f"The tables come from {steps} of EM, as {unknown}, with {prior}. {describe_search(fit.search)}".strip()


def _check_request(graph: NetworkModel | None, learning: LearningSettings, searches: bool) -> None:
    has_rules = learning.required or learning.forbidden or learning.max_parents or learning.score != "bic"
    if not searches and (has_rules or learning.bootstrap):
        raise InputError(
            "The graph is given, so rules, scores and resamples have no use. "
            f"Add {parameter('structure', 'hill-climb')} to search from it."
        )
    if graph is not None and not graph.directed:
        raise InputError("Only Bayesian networks are fitted. Give the graph arrows, as A->B.")
    if searches and learning.hidden:
        raise InputError(f"A hidden variable needs a given graph ({parameter('edges')}) that says where it is.")


def learn(
    sheet: Sheet, graph: NetworkModel | None, learning: LearningSettings, watch: Watcher | None = None
) -> NetworkModel:
    """Return a network fitted to a table. Without a graph, its variables are the table's categories and numbers."""
    searches = graph is None or learning.structure is not None
    _check_request(graph, learning, searches)
    weights = weights_of(sheet, learning.sample_weight)
    sheet.roles = sheet.roles._replace(target=None)  # a network predicts each of its variables
    variables = for_graph(sheet, graph, learning.hidden) if graph else from_columns(sheet)
    learner = Learner(variables, weights, graph.graph.edges if graph else [], learning, watch)
    if not len(learner.rows.weights):
        raise InputError(f"{sheet.table.source}: no row has both a known variable and a weight above 0.")
    if searches:
        sentences = [learner.search()]
    else:
        sentences = ["The structure was given."]
        learner.cut_numbers()
    model = NetworkModel(True, sheet.name.split(".")[0], list(variables), learner.states)
    if graph and not searches:
        model.scopes = [*graph.scopes]
        model.tables = [*graph.tables] if graph.states == model.states else [None] * len(variables)
    else:
        model = with_edges(model, learner.graph.edges)
    if not all(variable.levels for variable, _ in variables.values()):
        sentences.append(f"Numbers were cut into the bins, at most {MOST_BINS}, that tell most about their neighbours.")
    if learning.bootstrap:
        sentences.append(f"The search was repeated on {counted(learning.bootstrap, 'resample')} of the rows.")
    rows = learner.rows
    n_starts = None if searches else learning.n_starts
    n_starts = n_starts or (_HIDDEN_STARTS if (rows.codes < 0).all(axis=0).any() else 1)
    fit = learn_tables(model, rows, learning, Limits(learning.max_iter, 1e-8), watch, n_starts)
    columns = set(sheet.names) - set(sheet.reserved)
    learned = [
        variables[name][0]._replace(levels=states) for name, states in zip(model.names, model.states, strict=True)
    ]
    schema = schema_of(sheet, [variable for variable in learned if variable.name in columns])
    sentences.append(_describe(fit, learning, learner.unknown_share))
    fit.model.training = Training(
        n_rows=len(weights),
        log_likelihood=fit.log_likelihood,
        bic=criteria(fit.log_likelihood, fit.model.n_parameters, rows.weights.sum())[1],
        method=" ".join([*sentences, schema.weighting.describe()] if schema.weighting else sentences),
        notes=sheet.notes,
        warnings=[*sheet.warnings, *search_warnings(fit.search, has_size=False)],
        missing=sheet.missing,
        schema=schema,
        searched=searches,
        n_resamples=learning.bootstrap,
        edge_support=edge_support(variables, weights, learning, watch),
    )
    return fit.model
