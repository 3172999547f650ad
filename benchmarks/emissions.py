"""Correlated Gaussian columns beside scikit-learn: `python -m benchmarks.emissions [step] [memory]`."""

import tracemalloc
import warnings

import numpy as np

from benchmarks.harness import alternate, run, table, verdict
from latentia import HMM, NaiveBayesMixture
from latentia.data.schema import Schema, Variable
from latentia.emissions.data import Data
from latentia.emissions.joint import JointEmission
from latentia.emissions.observed import Observed
from latentia.mixture.problem import MixtureProblem, Sample

ROWS = 100_000


def clouds(n_rows, n_columns, k):
    """Return rows from k correlated Gaussians that overlap, and their classes, which last for 50 rows."""
    generator = np.random.default_rng(0)
    classes = np.repeat(generator.integers(k, size=n_rows // 50), 50)
    rows = generator.normal(size=(n_rows, n_columns))
    for own in range(k):
        root = np.eye(n_columns) + generator.normal(0, 0.5 / np.sqrt(n_columns), (n_columns, n_columns))
        rows[classes == own] = rows[classes == own] @ root + generator.normal(0, 1, n_columns)
    return rows, classes


def step():
    """Time ten steps from the same parameters, on one thread. scikit-learn's are a fit of 12 steps less one of 2."""
    from sklearn.mixture import GaussianMixture
    from threadpoolctl import threadpool_limits

    def row(covariance, n_columns, k):
        rows, classes = clouds(ROWS, n_columns, k)
        data = Data(ROWS, list(rows.T))
        observed = Observed(Schema(tuple(Variable(str(at)) for at in range(n_columns))), ("gaussian",) * n_columns)
        joint = JointEmission.for_data(observed, data, covariance)
        problem = MixtureProblem(joint, Sample(data, np.ones(ROWS), np.full(ROWS, -1, np.int32)), 0, False, 1)
        points = joint.statistics(problem.rows, np.eye(k)[classes])[:, None]
        start = joint.refit(points)
        precisions = np.linalg.inv(start["variances"].T.reshape(k, n_columns, n_columns))
        options = {
            "covariance_type": covariance,
            "weights_init": np.bincount(classes) / ROWS,
            "means_init": start["means"].T,
            "precisions_init": precisions[0] if covariance == "tied" else precisions,
            "init_params": "random_from_data",
            "reg_covar": 0,
            "tol": 0,
        }
        fits = [lambda n=n: GaussianMixture(k, max_iter=n, **options).fit(rows) for n in (12, 2)]
        assert np.isclose(problem.step(problem.step(points)[1])[0][0] / ROWS, fits[1]().lower_bound_)
        with threadpool_limits(1):
            ours, long, short = alternate([lambda: [problem.step(points) for _ in range(10)], *fits], 3)
        ratio = (long - short) / ours
        return (
            covariance,
            n_columns,
            k,
            f"{100 * ours:.1f}",
            f"{100 * (long - short):.0f}",
            f"{ratio:.1f}×",
            verdict(ratio >= 5),
        )

    cases = ("full", 2, 3), ("full", 4, 3), ("full", 10, 8), ("full", 30, 5), ("tied", 10, 8)
    header = "covariance", "columns", "classes", "latentia", "scikit-learn", "speed-up", "5×"
    table(f"Milliseconds for an EM step on {ROWS:,} rows", header, (row(*case) for case in cases))


def memory():
    """The peak of a fit of 4 classes or states to 10 columns with full covariances, beside the input itself."""

    def peak(kind, n_rows, gaps):
        rows = clouds(n_rows, 10, 4)[0]
        rows[np.random.default_rng(1).random(rows.shape) < gaps] = np.nan
        tracemalloc.start()
        kind(4, covariance="full", n_init=2, max_iter=3, n_jobs=1, random_state=0).fit(rows)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found / 1e6

    def row(kind, gaps):
        peak(kind, ROWS, gaps)  # the compiler's memory is not the fit's
        small, large = peak(kind, ROWS, gaps), peak(kind, 10 * ROWS, gaps)
        return kind.__name__, f"{gaps:.0%}", f"{small:,.0f}", f"{large:,.0f}", verdict(large <= 11 * small)

    header = "model", "gaps", "100,000 rows", "1,000,000 rows", "in proportion"
    table("Megabytes for a fit", header, (row(kind, gaps) for kind in (NaiveBayesMixture, HMM) for gaps in (0, 0.1)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # that a fit of few steps has not converged
    run({"step": step, "memory": memory}, ["scikit-learn"])
