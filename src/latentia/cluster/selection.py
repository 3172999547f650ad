"""Choosing the number of clusters. The least J never rises with k, so three other measures vote.

- The *silhouette* (Rousseeuw 1987) is the mean of (b − a) / max(a, b), where a is a row's mean distance
  from the rest of its cluster and b that from the nearest other cluster.
- *Calinski–Harabasz* (1974) is B / (k − 1) over W / (n − k).
- The *gap* (Tibshirani, Walther and Hastie 2001) is how far log J lies below that of data without
  clusters. It alone is defined for k = 1.

There are clusters at all if the rows have two humps (`humps`), or else if the gap is wide. Beside a uniform box a
long tail has a wide gap too, so it must also be wide beside one cloud that has the data's own tails.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse

from latentia.cluster.features import Features, Matrix, is_sparse
from latentia.cluster.fitting import ClusterFit, ClusterSettings, check_clusters, fit, to_points
from latentia.cluster.humps import find_humps, unrounded
from latentia.cluster.kernels.points import COSINE, L1, Points
from latentia.cluster.lloyd import with_order
from latentia.cluster.references import REFERENCES, are_coarse, boxes, clouds, shuffled
from latentia.cluster.resampling import plain_sample
from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.progress import Watcher
from latentia.core.random import stream_key
from latentia.inference.comparison import Comparison, Measure, try_sizes
from latentia.wording import figure, listed

SILHOUETTE_ROWS, GAP_ROWS, _HUMP_ROWS = 5000, 2000, 5000
_OVERLAPPING = 0.25  # a silhouette
_STEEP_FALL, _PART_OF_FALL = 0.1, 1 / 3  # of the silhouette; and how far below its best it may be before that
_FAINT, _CLEAR = 3.5, 5  # standard errors of the gap
_NARROW = 0.03  # a gap that means nothing beside a cloud, whose shape is only close to the data's
_CHECKED = 3  # numbers of clusters that are measured against a cloud as well
_BLOCK = 250  # rows whose distances are held at once
_SILHOUETTE = "the silhouette"
_SAMPLING, _SHAPE = 21, 23  # what the random streams are for


class ClusterTrial(NamedTuple):
    """How one number of clusters did. A measure is None where it is not defined."""

    k: int
    inertia: float
    silhouette: float | None
    calinski_harabasz: float | None
    gap: float  # above that of one cluster
    gap_error: float


class Evidence(NamedTuple):
    """What speaks for there being clusters at all."""

    gap: float  # the widest, in standard errors
    humps: str = ""  # where the rows have two, as "in 'age'"


_MEASURES = (
    Measure("inertia", "J", figure),
    Measure("silhouette", "silhouette", "{:.3f}".format),
    Measure("calinski_harabasz", "Calinski-Harabasz", figure),
    Measure("gap", "gap", "{:.3f}".format),
)


def distances(rows: Matrix, others: Matrix, metric: int) -> FloatArray:
    """Return the distance of each row from each other one. Under the cosine metric both have unit length."""
    if is_sparse(rows):
        products = rows @ others.T
        products = products.toarray() if is_sparse(products) else products
        squares = np.maximum((rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * products, 0)
        return squares / 2 if metric == COSINE else np.sqrt(squares)
    from scipy.spatial.distance import cdist  # slow to import, and few runs need it

    found = cdist(rows, others, {L1: "cityblock", COSINE: "sqeuclidean"}.get(metric, "euclidean"))
    return found / 2 if metric == COSINE else found


def sample_rows(weights: FloatArray, size: int, generator: np.random.Generator) -> IntArray:
    """Return some of the rows that have a weight."""
    rows = np.flatnonzero(weights)
    return rows if len(rows) <= size else np.sort(generator.choice(rows, size, replace=False))


def silhouettes(matrix: Matrix, weights: FloatArray, labelings: Sequence[IntArray], metric: int) -> list[float | None]:
    """Return the mean silhouette of each labeling of the rows. A row that is alone in its cluster scores 0."""
    n_rows = matrix.shape[0]
    totals = np.zeros(len(labelings))
    codes = [np.unique(labels, return_inverse=True)[1] for labels in labelings]
    members = [scipy.sparse.csr_array((weights, (labels, np.arange(n_rows)))) for labels in codes]
    for start in range(0, n_rows, _BLOCK):
        block = np.ascontiguousarray(distances(matrix, matrix[start : start + _BLOCK], metric))
        for number, (labels, summing) in enumerate(zip(codes, members, strict=True)):
            here = (labels[start : start + _BLOCK], range(block.shape[1]))
            sizes = np.bincount(labels, weights)
            sums = summing @ block
            mine = weights[start : start + _BLOCK]
            inside = sums[here] / np.maximum(sizes[here[0]] - mine, 1e-300)
            means = sums / sizes[:, None]
            means[here] = np.inf if len(sizes) > 1 else 0
            outside = means.min(axis=0)
            scores = (outside - inside) / np.maximum(np.maximum(outside, inside), 1e-300)
            totals[number] += (scores * mine)[np.bincount(labels)[here[0]] > 1].sum()
    return [float(total / weights.sum()) if labels.max() else None for total, labels in zip(totals, codes, strict=True)]


def _calinski_harabasz(found: ClusterFit, n_rows: int) -> float | None:
    k = len(found.solution.centres)
    deviation = found.deviation
    defined = 1 < k < n_rows and deviation.within > 1e-20 * deviation.total
    return deviation.between / (k - 1) / (deviation.within / (n_rows - k)) if defined else None


class _GapStatistic:
    """Some rows, and sets without clusters to measure them against."""

    def __init__(self, sets: Sequence[Matrix], weights: FloatArray, settings: ClusterSettings, threads: int) -> None:
        self._sets = [with_order(to_points(each, weights, settings.metric), threads) for each in sets]
        self._settings = dataclasses.replace(settings, n_init=1)
        self._threads = threads
        self._one_cluster = self._log_costs(1)

    def _log_costs(self, k: int) -> FloatArray:
        fits = (fit(each, k, self._settings, self._threads, thorough=False) for each in self._sets)
        return np.log([max(found.inertia, 1e-300) for found in fits])

    def at(self, k: int) -> tuple[float, float]:
        """Return the gap above that of one cluster, and its standard error."""
        logs = np.maximum(self._log_costs(k) - self._one_cluster, -30)
        return float(logs[1:].mean() - logs[0]), float(logs[1:].std(ddof=1)) * math.sqrt(1 + 1 / REFERENCES)


def _in_errors(gaps: Sequence[tuple[float, float]], narrow: float = -np.inf) -> FloatArray:
    widths, errors = np.array(gaps).T
    usual = max(float(np.median(errors)), 1e-9)  # of so few sets, one error can be far too small
    return np.where(widths > narrow, widths / np.maximum(errors, usual), 0)


def _humps(sample: FloatArray, features: Features, generator: np.random.Generator) -> str:
    """Say where the numbers have two humps, if they do. A short scale's steps are none."""
    fine = np.flatnonzero(~are_coarse(sample[:, : features.n_numbers]))
    if not len(fine):
        return ""
    found = find_humps(np.column_stack([unrounded(sample[:, at].astype(float), generator) for at in fine]))
    if found is None:
        return ""
    return (
        "along a principal component" if found.column is None else f"in {listed([features.names[fine[found.column]]])}"
    )


def compare_sizes(
    points: Points,
    features: Features,
    sizes: Sequence[int],
    settings: ClusterSettings,
    threads: int,
    watch: Watcher | None = None,
) -> tuple[tuple[ClusterTrial, ...], Evidence]:
    """Fit and measure each number of clusters, and weigh whether there are any."""
    if not isinstance(settings.init, str):
        raise InputError("Starting centres fix the number of clusters, so they cannot be given with several.")
    n_rows = int(np.count_nonzero(points.weights))
    points = with_order(points, threads)
    sizes = sorted({check_clusters(k, n_rows) for k in sizes})
    generator = np.random.default_rng(int(stream_key(settings.seed, _SAMPLING)))
    measured = sample_rows(points.weights, SILHOUETTE_ROWS, generator)
    few = sample_rows(points.weights, max(GAP_ROWS, 20 * sizes[-1]), generator)
    matrix = points.matrix[few]
    shaping = np.random.default_rng(int(stream_key(settings.seed, _SHAPE)))
    sample = points.matrix[plain_sample(points.weights, _HUMP_ROWS, shaping)]
    categories = [own for _, own in features.categories]

    def against(references: Sequence[Matrix]) -> _GapStatistic:
        return _GapStatistic([matrix, *references], points.weights[few], settings, threads)

    # Beside a box, directions, counts, levels and answers on a short scale would always look clustered.
    is_shuffled = is_sparse(matrix) or points.metric == COSINE or (not categories and are_coarse(matrix).all())
    if is_shuffled:
        statistic = against([shuffled(matrix, generator) for _ in range(REFERENCES)])
    else:
        statistic = against(clouds(sample, len(few), categories, generator) if categories else boxes(matrix, generator))

    def attempt(k: int, _: Watcher | None) -> tuple[ClusterTrial, IntArray]:
        found = fit(points, k, settings, threads)
        trial = ClusterTrial(k, found.inertia, None, _calinski_harabasz(found, n_rows), *statistic.at(k))
        return trial, found.solution.labels[measured]

    trials, labelings = zip(*try_sizes(sizes, attempt, "clusters", watch), strict=True)
    scores = silhouettes(points.matrix[measured], points.weights[measured], labelings, points.metric)
    trials = tuple(trial._replace(silhouette=score) for trial, score in zip(trials, scores, strict=True))
    gaps = _in_errors([(trial.gap, trial.gap_error) for trial in trials], _NARROW if categories else -np.inf)
    humps = "" if is_shuffled else _humps(sample, features, shaping)
    if not (is_shuffled or categories or humps) and gaps.max() >= _FAINT:
        statistic = against(clouds(sample, len(few), (), shaping))
        widest = np.argsort(-gaps, kind="stable")[:_CHECKED]
        gaps = np.minimum(gaps[widest], _in_errors([statistic.at(sizes[at]) for at in widest], _NARROW))
    return trials, Evidence(float(gaps.max()), humps)


def _before_the_fall(trials: Sequence[ClusterTrial], best: int) -> int:
    """Return the most clusters whose silhouette is about as high as the best, if it falls steeply after them.

    The silhouette tends to join two clusters that are nearer to each other than to the rest. Parting those hardly
    lowers it, while cutting through a true cluster does.
    """
    later = [(trial.k, trial.silhouette) for trial in trials if trial.k >= best and trial.silhouette is not None]
    highest = later[0][1]
    for (k, score), (_, following) in itertools.pairwise(later):
        fall = score - following
        if fall >= _STEEP_FALL:
            return k if highest - score <= _PART_OF_FALL * fall else best
    return best


def votes(trials: Sequence[ClusterTrial]) -> dict[str, int]:
    """Return the number that each measure prefers. The gap takes the fewest within a standard error of its best."""
    several = [trial for trial in trials if trial.k > 1]
    found = {}
    for name, field in (_SILHOUETTE, "silhouette"), ("Calinski–Harabasz", "calinski_harabasz"):
        if defined := [trial for trial in several if getattr(trial, field) is not None]:
            found[name] = max(defined, key=lambda trial: getattr(trial, field)).k
    widest = max(several or trials, key=lambda trial: trial.gap)
    return found | {"the gap": next(t.k for t in several or trials if t.gap >= widest.gap - widest.gap_error)}


def recommend(trials: Sequence[ClusterTrial], evidence: Evidence | None) -> Comparison:
    """Return the middle one of the votes, and the reason. Where no evidence was kept, the trials' gaps are all."""
    cast = votes(trials)
    if evidence and _SILHOUETTE in cast:  # a model that kept no evidence was chosen by the highest silhouette
        cast[_SILHOUETTE] = _before_the_fall(trials, cast[_SILHOUETTE])
    k = sorted(cast.values())[len(cast) // 2]
    gap, humps = evidence or Evidence(float(_in_errors([(trial.gap, trial.gap_error) for trial in trials]).max()))
    if gap < _FAINT and not humps:
        reason = (
            "There seem to be no clusters: at no number tried do the rows group clearly better than data without any."
        )
        if trials[0].k > 1:
            reason += " Those shown only cut one cloud into parts."
        return Comparison(trials, _MEASURES, trials[0].k, reason, supported=False)
    if len(set(cast.values())) == 1:
        reason = f"Every measure prefers {k} clusters."
    else:
        said = ", ".join(f"{name} {size}" for name, size in cast.items())
        reason = f"The measures prefer different numbers ({said}), and {k} is the middle one."
    if humps and gap < _CLEAR:
        reason += f" The rows have more than one hump {humps}."
    elif gap < _CLEAR:
        reason += " The evidence that there are clusters at all is weak."
    silhouette = next(trial.silhouette for trial in trials if trial.k == k)
    if silhouette is not None and silhouette < _OVERLAPPING:
        reason += f" The clusters overlap a good deal: their silhouette is {silhouette:.2f}."
    if k == trials[-1].k:
        reason += " No larger number was tried, and one may be better."
    return Comparison(trials, _MEASURES, k, reason)
