"""Latent classes beside StepMix: `python -m benchmarks.mixture [step] [fit] [memory]`."""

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


def stepmix(X, k, **options):
    from stepmix import StepMix

    binary = np.nanmax(X) == 1  # its quickest model that fits
    kind = ("binary" if binary else "categorical") + "_nan" * bool(np.isnan(X).any())
    with warnings.catch_warnings(action="ignore"):
        return StepMix(k, measurement=kind, progress_bar=0, **options).fit(X)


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


def memory():
    def row(name, code):
        peak = "import re; print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
        command = [sys.executable, "-c", f"{code}\n{peak}"]
        seconds, done = timed(lambda: subprocess.run(command, capture_output=True, text=True, check=True))
        megabytes = int(done.stdout.split()[-1]) * 1024 / 1e6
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
    run({"step": step, "fit": fit, "memory": memory}, ["stepmix"])
