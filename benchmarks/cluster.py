"""`python -m benchmarks.cluster [PART...]`: k-means and k-medians beside their peers, timed through `fit`."""

import itertools
import statistics

import bkmeans
import faiss
import numpy as np
import pandas as pd
import sklearn.cluster
from pyclustering.cluster.kmedians import kmedians
from pyclustering.utils.metric import distance_metric, type_metric
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from benchmarks.harness import DATA, alternate, run, table, timed, verdict
from latentia import KMeans, KMedians

STEPS = 30
BEST = {
    "s1": (15, 8.917650e12),
    "s3": (15, 1.688960e13),
    "a3": (50, 2.893742e10),
    "unbalance": (8, 2.144921e11),
    "birch1": (100, 9.277286e13),
    "iris": (3, 78.8514),
}


def _read(name):
    return np.ascontiguousarray(pd.read_csv(DATA / "clusters" / f"{name}.csv").drop(columns="label"), float)


def _generated(n_rows, width, k, shape):
    """Return rows and starting centres. Rows without clusters are the hardest for bounds on distances."""
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(n_rows, width))
    if shape == "clusters":
        rows += generator.uniform(-3, 3, (k, width))[generator.integers(k, size=n_rows)] * k ** (1 / width)
    return rows, rows[generator.choice(n_rows, k, replace=False)]


def _lloyd(n_rows, width, k, shape, threads):
    rows, start = (each.astype(np.float32) for each in _generated(n_rows, width, k, shape))  # faiss has no other type
    ours = KMeans(k, init=start, max_iter=STEPS, n_jobs=threads)
    steps = ours.fit(rows).n_iter_
    lloyd, elkan = (
        sklearn.cluster.KMeans(k, init=start, n_init=1, max_iter=steps, tol=0, algorithm=name)
        for name in ("lloyd", "elkan")
    )

    def with_faiss():
        faiss.Kmeans(width, k, niter=steps, max_points_per_centroid=n_rows).train(rows, init_centroids=start)

    with threadpool_limits(threads):
        seconds = alternate([lambda: ours.fit(rows), lambda: lloyd.fit(rows), lambda: elkan.fit(rows), with_faiss])
    ratio, target = min(seconds[1:]) / seconds[0], 1.5 if width <= 16 else 1
    case, times = f"{n_rows:,} × {width}, k = {k}, {shape}", (f"{1000 * each:,.0f}" for each in seconds)
    same = f"{ours.inertia_ / lloyd.inertia_:.4f}"
    return case, threads, *times, same, f"{ratio:.1f}×", f"{target}×, {verdict(ratio >= target)}"


def report_lloyd():
    cases = [
        (200_000, 2, 100, "clusters"),
        (100_000, 4, 5, "no clusters"),
        (100_000, 16, 50, "clusters"),
        (100_000, 16, 50, "no clusters"),
        (50_000, 128, 100, "clusters"),
        (50_000, 128, 100, "no clusters"),
    ]
    table(
        f"Milliseconds for up to {STEPS} steps of Lloyd's iteration from the same centres",
        ["rows", "threads", "latentia", "scikit-learn", "its Elkan", "faiss", "J, ours to theirs", "ratio", "target"],
        (_lloyd(*case, threads) for case, threads in itertools.product(cases, (1, 2))),
    )


def _optimum(name):
    rows, (k, best) = _read(name), BEST[name]
    kinds = KMeans, bkmeans.BKMeans, sklearn.cluster.KMeans
    runs = [
        [timed(lambda: kind(n_clusters=k, random_state=seed).fit(rows).inertia_) for kind in kinds]  # noqa: B023
        for seed in [0, *range(20)]  # the first only warms up
    ]
    columns = list(zip(*runs[1:], strict=True))
    seconds = [statistics.median(each for each, _ in column) for column in columns]
    reached = [sum(inertia < 1.001 * best for _, inertia in column) for column in columns]
    ratio, cells = (
        seconds[1] / seconds[0],
        (f"{n} in {1000 * each:,.0f} ms" for n, each in zip(reached, seconds, strict=True)),
    )
    is_raced = name in ("a3", "birch1")
    met = reached[0] >= 19 and (ratio >= 5 or not is_raced)
    return f"{name}, k = {k}", *cells, f"{ratio:.1f}×", f"19{' and 5×' * is_raced}, {verdict(met)}"


def report_optima():
    table(
        "Default fits, of 20 seeds, that end within 0.1% of the best known J, and their median time",
        ["data", "latentia", "bkmeans", "scikit-learn", "sooner than bkmeans", "target"],
        map(_optimum, BEST),
    )


def _medians(n_rows, width, k, threads):
    rows, start = _generated(n_rows, width, k, "clusters")
    ours, lists = KMedians(k, init=start, max_iter=STEPS, n_jobs=threads).fit(rows), (rows.tolist(), start.tolist())
    found = []

    def theirs():
        peer = kmedians(*lists, tolerance=0, itermax=ours.n_iter_, metric=distance_metric(type_metric.MANHATTAN))
        found[:] = peer.process().get_medians()

    seconds = alternate([lambda: ours.fit(rows), theirs], 3)
    same, ratio = ours.inertia_ / cdist(rows, found, "cityblock").min(axis=1).sum(), seconds[1] / seconds[0]
    times = (f"{1000 * each:,.0f}" for each in seconds)
    return f"{n_rows:,} × {width}, k = {k}", *times, f"{same:.4f}", f"{ratio:.0f}×", f"10×, {verdict(ratio >= 10)}"


def report_medians():
    table(
        f"Milliseconds for up to {STEPS} steps of k-medians from the same centres, on all cores",
        ["rows", "latentia", "pyclustering", "J, ours to theirs", "ratio", "target"],
        (_medians(*case, threads=-1) for case in [(100_000, 2, 100), (100_000, 16, 20)]),
    )


if __name__ == "__main__":
    parts = {"lloyd": report_lloyd, "optima": report_optima, "medians": report_medians}
    run(parts, ["scikit-learn", "faiss-cpu", "bkmeans", "pyclustering"])
