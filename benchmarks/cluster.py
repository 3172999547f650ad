"""`python -m benchmarks.cluster [PART...]`: k-means and k-medians beside their peers, timed through `fit`."""

import collections
import itertools
import statistics
import tempfile
from pathlib import Path

import bkmeans
import faiss
import numpy as np
import pandas as pd
import sklearn.cluster
from pyclustering.cluster.kmedians import kmedians
from pyclustering.utils.metric import distance_metric, type_metric
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from benchmarks.harness import DATA, ENVIRONMENT, alternate, run, table, timed, verdict
from benchmarks.small import ROOT, released_source, run_command
from latentia import Dataset, KMeans, KMedians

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


def _mixed_table(n_rows):
    """Return five kinds of row, with a skewed column, a category, and a gap in every fiftieth number."""
    generator = np.random.default_rng(0)
    kinds = generator.integers(5, size=n_rows)
    numbers = generator.normal(size=(n_rows, 8)) + 1.2 * generator.normal(size=(5, 8))[kinds]
    numbers[:, 0] = np.exp(numbers[:, 0])
    numbers[generator.random(numbers.shape) < 0.02] = np.nan
    shops = np.where(generator.random(n_rows) < 0.6, kinds, generator.integers(5, size=n_rows))
    return pd.DataFrame(numbers.round(3)).add_prefix("x").assign(shop=np.array(list("abcde"))[shops])


def _default_fit(path, flags, released):
    def command(source):
        environment = ENVIRONMENT | {"PYTHONPATH": str(source)}
        return lambda: run_command(["cluster", "fit", path, *flags.split()], environment)

    now, then = alternate([command(ROOT / "src"), command(released)], rounds=3)
    return f"{path.name} {flags}", f"{now:.2f}", f"{then:.2f}", f"{now / then:.2f}, {verdict(now <= 1.1 * then)}"


def report_defaults():
    with tempfile.TemporaryDirectory() as folder, released_source() as released:
        _mixed_table(200_000).to_csv(large := Path(folder) / "mixed-200000.csv", index=False)
        named = [("iris", "-k 3"), ("iris", ""), ("marketing", ""), ("a3", "-k 50"), ("birch1", "-k 100")]
        jobs = [*((DATA / "clusters" / f"{name}.csv", flags) for name, flags in named), (large, "-k 5")]
        table(
            "Seconds for `cluster fit` with default flags, now with its preparation and stability",
            ["job", "now", "version 0.1.0", "at most 1.1"],
            (_default_fit(*job, released) for job in jobs),
        )


def _shapes(generator, n_rows):
    """Return tables by their names, and whether each has clusters."""
    cloud = generator.normal(size=(n_rows, 4)) @ np.linalg.cholesky(0.5 + 0.5 * np.eye(4)).T
    noise = generator.normal(size=(n_rows, 4))
    halves = np.arange(n_rows) % 2
    shops = generator.choice(list("abc"), n_rows)
    return {
        "one correlated cloud": (pd.DataFrame(cloud), False),
        "uniform in a box": (pd.DataFrame(generator.random((n_rows, 4))), False),
        "long tails": (pd.DataFrame(np.exp(cloud)), False),
        "long tails with negative values": (pd.DataFrame(np.exp(noise) - 1), False),
        "heavy tails on both sides": (pd.DataFrame(generator.standard_t(3, (n_rows, 3))), False),
        "a cloud, a category and gaps": (pd.DataFrame(cloud).mask(noise > 1.3).assign(shop=shops), False),
        "two humps in one column of four": (pd.DataFrame(noise + np.outer(halves, [4, 0, 0, 0])), True),
        "two skewed groups": (pd.DataFrame(np.exp(0.5 * noise + 1.2 * halves[:, None])), True),
    }


def report_verdicts(n_tables=20):
    right = collections.Counter()
    for seed in range(n_tables):
        for name, (frame, has_clusters) in _shapes(np.random.default_rng(seed), 500).items():
            data = Dataset.from_frame(frame.rename(columns=lambda own: f"x{own}"))
            model = KMeans(range(2, 7), random_state=seed, bootstrap=0, quiet=True).fit(data)
            right[name] += model.has_clusters_ == has_clusters
    table(
        f"Made-up tables of 500 rows, of {n_tables}, for which the verdict on there being clusters is right",
        ["shape", "right", "target"],
        ((name, count, f"90%, {verdict(count >= 0.9 * n_tables)}") for name, count in right.items()),
    )


if __name__ == "__main__":
    parts = {"lloyd": report_lloyd, "optima": report_optima, "medians": report_medians}
    parts |= {"defaults": report_defaults, "verdicts": report_verdicts}
    run(parts, ["scikit-learn", "faiss-cpu", "bkmeans", "pyclustering"])
