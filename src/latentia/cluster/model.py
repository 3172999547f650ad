"""A fitted clustering: making one from rows, and placing new rows in it."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from latentia.cluster.deviation import Deviation
from latentia.cluster.features import ClusterRows, Features, scale_warning
from latentia.cluster.fitting import (
    ClusterSettings,
    Init,
    check_centres,
    check_clusters,
    fit,
    reported_costs,
    to_points,
    unit_rows,
)
from latentia.cluster.gaps import filled_from_centres, filled_from_neighbours, partial_costs, settle
from latentia.cluster.kernels.points import Points, finite_range
from latentia.cluster.lloyd import nearest
from latentia.cluster.preparing import prepare
from latentia.cluster.selection import ClusterTrial, Evidence, compare_sizes, distances, recommend
from latentia.cluster.sources import TrainingData, first_rows
from latentia.cluster.stability import Stability, stability_of
from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.errors import whole_number
from latentia.core.parameters import parameter
from latentia.core.progress import Watcher
from latentia.inference.comparison import Comparison, Sizes, sizes_to_try
from latentia.wording import counted

_MOST_RESAMPLES = 10_000


class Assignment(NamedTuple):
    """Rows in a model's clusters."""

    rows: ClusterRows
    points: Points
    labels: IntArray  # of the rows that could be used
    costs: FloatArray  # over the columns that a row has
    coverage: FloatArray | float = 1.0  # the share of the variables that each row has
    wild: Mapping[str, IntArray] = {}  # the input's rows that are wild, by column

    @property
    def distances(self) -> FloatArray:
        """Each row's distance from its centre. One with gaps is taken to be as far off in those as elsewhere."""
        costs = self.costs / self.coverage
        return costs if self.points.metric else np.sqrt(costs)


def _coverage(features: Features, matrix: FloatArray) -> FloatArray | float:
    if features.treatments is None:
        return 1.0
    return 1 - np.isnan(matrix)[:, [own.start for own in features.spans]].mean(axis=1)


def _wild_cells(features: Features, rows: ClusterRows) -> dict[str, IntArray]:
    return {name: np.flatnonzero(rows.used)[own] for name, own in features.wild(rows.matrix).items()}


def wild_rows(wild: Mapping[str, IntArray]) -> list[int]:
    """Return the rows that are wild in any column."""
    return sorted({row for rows in wild.values() for row in rows.tolist()})


def _wild_notes(wild: Mapping[str, IntArray]) -> list[str]:
    if not wild:
        return []
    where = ", ".join(f"{len(wild[name]):,} in {name!r}" for name in sorted(wild, key=lambda own: -len(wild[own]))[:5])
    return [
        f"{counted(sum(map(len, wild.values())), 'wild value')} ({where}) counted only as the end of the "
        f"column's usual range: {first_rows(np.array(wild_rows(wild)))}."
    ]


def in_input_order(values: np.ndarray, used: BoolArray, gap: float) -> np.ndarray:
    """Return values of the rows that could be used, with `gap` in the places of the others."""
    if len(values) == len(used):
        return values
    spread = np.full(len(used), gap, values.dtype)
    spread[used] = values
    return spread


@dataclasses.dataclass(frozen=True, eq=False)
class Clustering:
    """Centres, with what is known about the rows that they were fitted on."""

    features: Features
    settings: ClusterSettings
    asked: int  # clusters; there are fewer if some were dropped
    centres: FloatArray  # in the working units
    labels: IntArray  # for each of the input's rows; −1 for one that could not be used
    inertia: float
    deviation: Deviation
    steps: int
    converged: bool
    trials: tuple[ClusterTrial, ...] = ()
    notes: tuple[str, ...] = ()
    types: tuple[tuple[str, ...], ...] = ()
    name: str = ""
    command: str = ""
    evidence: Evidence | None = None  # with the trials
    stability: Stability | None = None
    wild_rows: tuple[int, ...] = ()  # of the input

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.centres)

    @property
    def sizes(self) -> IntArray:
        """The number of rows in each cluster."""
        return np.bincount(self.labels + 1, minlength=self.k + 1)[1:]

    @property
    def comparison(self) -> Comparison | None:
        """How each number of clusters did, if several were tried."""
        return recommend(self.trials, self.evidence) if self.trials else None

    @property
    def shortfall(self) -> str:
        """Why there are fewer clusters than were asked for, if that was not by choice."""
        if self.k == self.asked or (self.settings.empty == "drop" and self.inertia > 1e-20 * self.deviation.total):
            return ""
        return f"Found {counted(self.k, 'cluster')}, not {self.asked:,}: there are no more distinct rows than that."

    @property
    def warnings(self) -> list[str]:
        """What a reader must be told."""
        found = [self.shortfall]
        if (lacking := float((self.labels < 0).mean())) > 0.1:
            found.append(f"{lacking:.0%} of the rows have gaps or nothing in them, and got no cluster.")
        if self.settings.metric != "cosine":
            found.append(scale_warning(self.features, self.deviation.total_by_column))
        if not self.converged and not self.settings.tol:
            steps = counted(self.steps, "step")
            found.append(f"Rows were still changing clusters after {steps}. Raise {parameter('max_iter')}.")
        return list(filter(None, found))

    def points(self, rows: ClusterRows, weights: FloatArray | None = None) -> Points:
        """Prepare rows as the training rows were prepared."""
        matrix = self.features.working(rows.matrix)
        if self.features.treatments is not None:
            matrix = filled_from_centres(matrix, self.centres, self.settings.metric)
        return to_points(matrix, weights, self.settings.metric, self.centres)

    def distances(self, rows: ClusterRows) -> FloatArray:
        """Return each row's distance from each centre. One with gaps is measured as `Assignment.distances` says."""
        points = self.points(rows)
        found = distances(points.matrix, self.centres, points.metric)
        coverage = np.broadcast_to(_coverage(self.features, rows.matrix), len(found))
        if len(partial := np.flatnonzero(coverage < 1)):
            costs = partial_costs(self.features.working(rows.matrix[partial]), self.centres, self.settings.metric)
            costs /= coverage[partial, None]
            found[partial] = costs if points.metric else np.sqrt(costs)
        return found.astype(points.values.dtype)

    def place(self, rows: ClusterRows, threads: int, weights: FloatArray | None = None) -> Assignment:
        """Give each row its nearest centre. `weights` has one for each of the input's rows."""
        rows = rows.under(self.settings.metric, self.features)
        if not rows.used.any():
            return Assignment(rows, to_points(self.centres, None, self.settings.metric), self.labels[:0], np.zeros(0))
        points = self.points(rows, None if weights is None else weights[rows.used])
        labels = nearest(points, self.centres, threads)[0]
        wild = _wild_cells(self.features, rows)
        return Assignment(
            rows=rows._replace(notes=[*rows.notes, *_wild_notes(wild)]),
            points=points,
            labels=labels,
            costs=reported_costs(points, self.centres, labels),
            coverage=_coverage(self.features, rows.matrix),
            wild=wild,
        )


def working_centres(centres: ArrayLike, k: int, features: Features, metric: str) -> FloatArray:
    """Check centres that the user gives in the original units, and return them in the working ones."""
    width = len(features.names)
    working = check_centres(features.working(check_centres(centres, k, width), are_centres=True), k, width)
    return unit_rows(working) if metric == "cosine" else working


def usual_metric(features: Features) -> str:
    """Return the metric that suits words, or numbers."""
    return "cosine" if features.rules else "euclidean"


def _usual_sizes(n_rows: int, init: Init) -> Sequence[int]:
    if not (isinstance(init, str) or callable(init)) and np.ndim(init) == 2:
        return [len(init)]
    return range(2, min(10, n_rows // 3) + 1) or [min(2, n_rows)]


def fit_clusters(
    data: TrainingData,
    n_clusters: Sizes,
    settings: ClusterSettings,
    threads: int,
    watch: Watcher | None,
    *,
    standardize: bool,
    n_resamples: int | None,
) -> Clustering:
    """Fit the one number of clusters given, or the recommended one of several. See `stability_of` for resamples."""
    features, rows, weights, is_mixed = data
    if n_resamples is not None:
        whole_number(n_resamples, parameter("bootstrap"), 0, _MOST_RESAMPLES)
    notes: list[str] = []
    if is_mixed:
        check_clusters(1, int(np.count_nonzero(weights[rows.used])))
        features, notes = prepare(features, rows.matrix, weights[rows.used], settings.metric, standardize)
    elif standardize:
        finite_range(rows.matrix)
        features = features.standardized(rows.matrix, weights[rows.used])
    rows = rows.under(settings.metric, features)
    given = None
    init = settings.init
    check_clusters(1, rows.matrix.shape[0])
    sizes = sizes_to_try(n_clusters, _usual_sizes(rows.matrix.shape[0], init), check_clusters, "n_clusters")
    weights = weights[rows.used]
    if not isinstance(init, str) and len(sizes) == 1:
        k = check_clusters(sizes[0])

        def centres() -> FloatArray:
            return working_centres(init() if callable(init) else init, k, features, settings.metric)

        given = centres()
        settings = dataclasses.replace(settings, init=centres if callable(init) and settings.n_init > 1 else given)
    matrix = features.working(rows.matrix)
    has_gaps = is_mixed and bool(np.isnan(matrix).any())
    filled = filled_from_neighbours(matrix, weights, features.spans) if has_gaps else matrix
    points = to_points(filled, weights, settings.metric, given)
    trials, evidence = (
        compare_sizes(points, features, sizes, settings, threads, watch) if len(sizes) > 1 else ((), None)
    )
    k = recommend(trials, evidence).k if trials else check_clusters(sizes[0])
    found = fit(points, k, settings, threads)
    if has_gaps:
        found = settle(matrix, weights, found, settings, threads)
        points = to_points(
            filled_from_centres(matrix, found.solution.centres, settings.metric), weights, settings.metric
        )
    solution, deviation, inertia = found
    wild = _wild_cells(features, rows)
    if notes or wild or has_gaps:
        notes.append(f"{parameter('raw', True)} takes only the numbers, exactly as they are.")
    return Clustering(
        features=features,
        settings=settings if given is None else dataclasses.replace(settings, init=given),
        asked=k,
        centres=solution.centres,
        labels=in_input_order(solution.labels, rows.used, -1),
        inertia=inertia,
        deviation=deviation,
        steps=solution.steps,
        converged=solution.converged,
        trials=trials,
        notes=(*rows.notes, *_wild_notes(wild), *notes),
        types=tuple(rows.types),
        name=rows.name,
        evidence=evidence,
        stability=stability_of(points, solution.labels, len(solution.centres), settings, n_resamples, threads),
        wild_rows=tuple(wild_rows(wild)),
    )
