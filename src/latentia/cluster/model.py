"""A fitted clustering: making one from rows, and placing new rows in it."""

import dataclasses
from collections.abc import Sequence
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
from latentia.cluster.kernels.points import Points, finite_range
from latentia.cluster.lloyd import nearest
from latentia.cluster.selection import ClusterTrial, compare_sizes, recommend
from latentia.cluster.sources import TrainingData
from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.parameters import parameter
from latentia.core.progress import Watcher
from latentia.inference.comparison import Comparison, Sizes, sizes_to_try
from latentia.wording import counted


class Assignment(NamedTuple):
    """Rows in a model's clusters."""

    rows: ClusterRows
    points: Points
    labels: IntArray  # of the rows that could be used
    costs: FloatArray

    @property
    def distances(self) -> FloatArray:
        """Each row's distance from its centre."""
        return self.costs if self.points.metric else np.sqrt(self.costs)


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
        return recommend(self.trials) if self.trials else None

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
        return to_points(self.features.working(rows.matrix), weights, self.settings.metric, self.centres)

    def place(self, rows: ClusterRows, threads: int, weights: FloatArray | None = None) -> Assignment:
        """Give each row its nearest centre. `weights` has one for each of the input's rows."""
        rows = rows.under(self.settings.metric, self.features)
        if not rows.used.any():
            return Assignment(rows, to_points(self.centres, None, self.settings.metric), self.labels[:0], np.zeros(0))
        points = self.points(rows, None if weights is None else weights[rows.used])
        labels = nearest(points, self.centres, threads)[0]
        return Assignment(rows, points, labels, reported_costs(points, self.centres, labels))


def working_centres(centres: ArrayLike, k: int, features: Features, metric: str) -> FloatArray:
    """Check centres that the user gives in the original units, and return them in the working ones."""
    width = len(features.names)
    working = check_centres(features.working(check_centres(centres, k, width)), k, width)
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
    standardize: bool,
    threads: int,
    watch: Watcher | None,
) -> Clustering:
    """Fit the one number of clusters given, or the recommended one of several."""
    features, rows, weights = data
    if standardize:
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
    points = to_points(features.working(rows.matrix), weights, settings.metric, given)
    trials = compare_sizes(points, sizes, settings, threads, watch) if len(sizes) != 1 else ()
    k = recommend(trials).k if trials else check_clusters(sizes[0])
    solution, deviation, inertia = fit(points, k, settings, threads)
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
        notes=tuple(rows.notes),
        types=tuple(rows.types),
        name=rows.name,
    )
