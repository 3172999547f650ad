"""Mixtures beside StepMix.

python -m benchmarks.mixture [step] [fit] [covariates] [memory] [growth]
"""

import subprocess
import sys
import tempfile
import warnings

import numpy as np
import pandas as pd

from benchmarks.harness import DATA, alternate, run, table, timed, verdict
from latentia import NaiveBayesMixture
from latentia.data.schema import Schema, Variable
from latentia.emissions.data import Data
from latentia.emissions.joint import JointEmission
from latentia.emissions.observed import Observed
from latentia.mixture.problem import MixtureProblem, Sample

REST = 0.3  # seconds before each turn, in which the BLAS threads of the last stop spinning


def survey(n_rows, n_levels=4, concentration=1.0, seed=0):
    """Return 20 items from 8 classes. A higher concentration makes the classes more alike."""
    generator = np.random.default_rng(seed)
    classes = generator.choice(8, n_rows, p=generator.dirichlet(np.full(8, 5)))
    chances = generator.dirichlet(np.full(n_levels, concentration), (20, 8)).cumsum(axis=2)
    return np.column_stack([(generator.random((n_rows, 1)) > own[classes]).sum(axis=1) for own in chances])


def stepmix(X, k, Z=None, **options):
    from stepmix import StepMix

    binary = np.nanmax(X) == 1  # its quickest model that fits
    kind = ("binary" if binary else "categorical") + "_nan" * bool(np.isnan(X).any())
    with warnings.catch_warnings(action="ignore"):
        return StepMix(k, measurement=kind, progress_bar=0, **options).fit(X, Z)


def step():
    """Time ten steps, with no rows collapsed. StepMix's are the difference between fits of 12 steps and of 2."""
    from threadpoolctl import threadpool_limits

    def row(n_levels, threads):
        X = survey(100_000, n_levels)
        data = Data(len(X), list(X.T))
        variables = tuple(Variable(str(at), tuple(map(str, range(n_levels)))) for at in range(20))
        joint = JointEmission(Observed(Schema(variables), ("categorical",) * 20))
        sample = Sample(data, np.ones(len(X)), np.full(len(X), -1, np.int32))
        problem = MixtureProblem(joint, sample, 0, False, threads)
        points = joint.statistics(problem.rows, np.random.default_rng(0).dirichlet(np.ones(8), len(X)))[:, None]
        fits = [lambda n=n: stepmix(X, 8, max_iter=n, abs_tol=0, random_state=0) for n in (12, 2)]
        with threadpool_limits(threads):
            ours, long, short = alternate([lambda: [problem.step(points) for _ in range(10)], *fits], 3, REST)
        ratio = (long - short) / ours
        return (
            n_levels,
            threads,
            f"{100 * ours:.1f}",
            f"{100 * (long - short):.0f}",
            f"{ratio:.0f}×",
            verdict(ratio >= 10),
        )

    header = "levels", "threads", "latentia, ms", "StepMix, ms", "ratio", "10×"
    table("An EM step on 100,000 rows × 20 items × 8 classes", header, (row(n, t) for n in (2, 4) for t in (1, 2)))


def fit():
    """StepMix is given one start after another, at its default tolerance, until it is within 0.01 of our optimum."""

    def row(name, X, k):
        ours, theirs, used = [], [], []
        NaiveBayesMixture(1).fit(X[:500])
        for seed in range(3):
            seconds, model = timed(lambda seed=seed: NaiveBayesMixture(k, random_state=seed).fit(X), REST)
            ours.append(seconds), theirs.append(0), used.append(0)
            while used[-1] < 10:
                seconds, peer = timed(lambda seed=seed: stepmix(X, k, random_state=100 * seed + used[-1]), REST)
                theirs[-1], used[-1] = theirs[-1] + seconds, used[-1] + 1
                if peer.score(X) * len(X) > model.log_likelihood_ - 0.01:
                    break
        ratio = np.median(theirs) / np.median(ours)
        target = verdict(ratio >= 20) if len(X) == 100_000 else ""
        return name, f"{np.median(ours):.2f}", f"{np.median(theirs):.2f}", max(used), f"{ratio:.1f}×", target

    election = pd.read_csv(DATA / "classes" / "election.csv").iloc[:, :12]
    cases = [
        ("100,000 × 20, 4 levels", survey(100_000), 8),
        ("100,000 × 20, 2 levels", survey(100_000, 2), 8),
        ("election", election.apply(lambda cells: cells.str[0].astype(float) - 1).to_numpy(), 3),
    ]
    header = "table", "latentia, s", "StepMix, s", "its starts, at most", "ratio", "20×"
    table("A default fit, and StepMix's time to the same likelihood", header, (row(*case) for case in cases))


def clouds(n_rows, n_columns, k):
    generator = np.random.default_rng(0)
    classes = generator.integers(0, k, n_rows)
    X = generator.normal(size=(n_rows, n_columns))
    for own in range(k):
        X[classes == own] = X[classes == own] @ generator.normal(size=(n_columns,) * 2) + generator.normal(
            0, 3, n_columns
        )
    return X


def regression(n_rows):
    """Return 12 items of 4 levels from 4 classes, and the 3 covariates on which those depend."""
    generator = np.random.default_rng(0)
    Z = generator.normal(size=(n_rows, 3))
    classes = (Z @ generator.normal(0, 0.6, (3, 4)) + generator.gumbel(size=(n_rows, 4))).argmax(axis=1)
    chances = generator.dirichlet(np.full(4, 2), (12, 4)).cumsum(axis=2)
    return np.column_stack([(generator.random((n_rows, 1)) > own[classes]).sum(axis=1) for own in chances]), Z


def covariates():
    """As in `fit`. StepMix takes Newton's steps, its quickest. It has no standard errors, so ours are timed apart."""

    def row(name, X, Z, k):
        frame = pd.DataFrame(X).add_prefix("q").join(pd.DataFrame(Z).add_prefix("z"))
        names = list(frame.columns[X.shape[1] :])
        options = {"structural": "covariate", "structural_params": {"method": "newton-raphson", "intercept": True}}
        NaiveBayesMixture(2, covariates=names).fit(frame[:500]).item_table()
        ours, studies, theirs, used = [], [], [], []
        for seed in range(3):
            model = NaiveBayesMixture(k, covariates=names, random_state=seed)
            ours.append(timed(lambda model=model: model.fit(frame), REST)[0])
            studies.append(timed(model.item_table)[0])
            theirs.append(0), used.append(0)
            while used[-1] < 10:
                state = 100 * seed + used[-1]
                seconds, peer = timed(lambda state=state: stepmix(X, k, Z, random_state=state, **options), REST)
                theirs[-1], used[-1] = theirs[-1] + seconds, used[-1] + 1
                if peer.score(X, Z) * len(X) > model.log_likelihood_ - 0.01:
                    break
        ratio = np.median(theirs) / np.median(ours)
        seconds = (f"{np.median(own):.2f}" for own in (ours, studies, theirs))
        return name, *seconds, max(used), f"{ratio:.1f}×", verdict(ratio >= 10)

    election = pd.read_csv(DATA / "classes" / "election.csv").iloc[:, [*range(12), 16]].dropna()
    answers = election.iloc[:, :12].apply(lambda cells: cells.str[0].astype(int) - 1).to_numpy()
    cases = [
        ("100,000 × 12, 3 covariates", *regression(100_000), 4),
        ("10,000 × 12, 3 covariates", *regression(10_000), 4),
        ("election, with PARTY", answers, election[["PARTY"]].to_numpy(), 3),
    ]
    header = "table", "latentia, s", "its errors and residuals, s", "StepMix, s", "its starts, at most", "ratio", "10×"
    table("A default fit with covariates, and StepMix's time to the same likelihood", header, (row(*c) for c in cases))


def peak_of(code):
    """Return the seconds and the peak megabytes of a process."""
    peak = "import re; print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    command = [sys.executable, "-c", f"{code}\n{peak}"]
    seconds, done = timed(lambda: subprocess.run(command, capture_output=True, text=True, check=True))
    return seconds, int(done.stdout.split()[-1]) * 1024 / 1e6


def growth():
    """Each process fits, and works out the standard errors. One of 2,000 rows shows what a process takes anyway."""

    def row(name, make, options):
        found = []
        for n_rows in 2000, 2000, 100_000, 1_000_000:  # the first may compile
            np.save(f"{folder}/X.npy", make(n_rows))
            model = f"latentia.NaiveBayesMixture(4, random_state=0, {options})"
            found.append(peak_of(f"import latentia, numpy; {model}.fit(numpy.load('{folder}/X.npy')).item_table()"))
        (_, base), *runs = found[1:]
        small, large = (megabytes - base for _, megabytes in runs)
        return (
            name,
            *(f"{seconds:.1f}" for seconds, _ in runs),
            f"{small:.0f}",
            f"{large:.0f}",
            verdict(large <= 11 * small),
        )

    cases = [
        ("10 numbers, full covariance", lambda n_rows: clouds(n_rows, 10, 4), "covariance='full'"),
        ("12 items, 3 covariates", lambda n_rows: np.hstack(regression(n_rows)), "covariates=[12, 13, 14]"),
    ]
    header = (
        "table",
        "100,000 rows, s",
        "a million, s",
        "100,000 rows, added MB",
        "a million, added MB",
        "in proportion",
    )
    with tempfile.TemporaryDirectory() as folder:
        table("From 100,000 to a million rows, with standard errors", header, (row(*case) for case in cases))


def memory():
    def row(name, code):
        seconds, megabytes = peak_of(code)
        return name, f"{seconds:.1f}", f"{megabytes:.0f}", verdict(megabytes < 1000)

    with tempfile.TemporaryDirectory() as folder:
        X = survey(1_000_000)
        np.save(f"{folder}/X.npy", X)
        pd.DataFrame(X).add_prefix("q").to_csv(f"{folder}/X.csv", index=False)
        arguments = ["mixture", "fit", f"{folder}/X.csv", "-k", "8", "-o", f"{folder}/out"]
        cases = {
            "Python": f"import latentia, numpy; latentia.NaiveBayesMixture(8).fit(numpy.load('{folder}/X.npy'))",
            "from CSV to report": f"from latentia.cli.main import main; assert main({arguments}) == 0",
        }
        table(
            "A million rows, the whole process",
            ["", "seconds", "peak MB", "1 GB"],
            (row(*case) for case in cases.items()),
        )


if __name__ == "__main__":
    parts = {"step": step, "fit": fit, "covariates": covariates}
    run(parts | {"memory": memory, "growth": growth}, ["stepmix"])
