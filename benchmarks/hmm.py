"""HMMs beside hmmlearn: `python -m benchmarks.hmm [passes] [optima] [covariates] [coverage] [length]`."""

import logging
import tracemalloc

import numpy as np
import pandas as pd

from benchmarks.harness import DATA, alternate, run, table, timed, verdict
from latentia import HMM
from tests.samples import panel

STEPS = 100_000
logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def parameters(k, emission):
    generator = np.random.default_rng(k)
    values = {"start": np.full(k, 1 / k), "transition": (generator.dirichlet(np.ones(k), k) + np.eye(k)) / 2}
    if emission == "categorical":
        return values | {"emission_probabilities": generator.dirichlet(np.ones(50), k)}
    return values | {"means": generator.normal(0, 2, (k, 2)), "covariances": np.ones((k, 2))}


def peer_of(values, **options):
    from hmmlearn import hmm

    options |= {"implementation": "scaling", "init_params": "", "tol": -np.inf}
    if "means" in values:
        peer = hmm.GaussianHMM(len(values["start"]), **options)
        peer.means_, peer.covars_ = values["means"].copy(), values["covariances"].copy()
    else:
        peer = hmm.CategoricalHMM(len(values["start"]), **options)
        peer.emissionprob_ = values["emission_probabilities"].copy()
    peer.startprob_, peer.transmat_ = values["start"].copy(), values["transition"].copy()
    return peer


def passes():
    """One sequence on one thread. Baum-Welch is a whole `fit` from given parameters, of hmmlearn's usual 10 steps.

    Gaussian emissions have two columns and a diagonal covariance.
    """
    from threadpoolctl import threadpool_limits

    def row(k, emission):
        values = parameters(k, emission)
        ours, theirs = HMM.from_parameters(**values).set_params(n_jobs=1), peer_of(values)
        n_steps = STEPS if k <= 16 else STEPS // 5
        x = ours.sample(n_steps, 0)[0].reshape(n_steps, -1)
        assert np.allclose(ours.predict_proba(x), theirs.predict_proba(x))
        assert np.isclose(ours.decode(x)[0], theirs.decode(x)[0])
        learner = HMM(k, emission=emission, init=values, max_iter=10, tol=0, n_jobs=1)
        assert learner.fit(x).n_iter_ == 10
        pairs = [
            (lambda: ours.predict_proba(x), lambda: theirs.predict_proba(x), 4),
            (lambda: learner.fit(x), lambda: peer_of(values, n_iter=10).fit(x), 4),
            (lambda: ours.predict(x), lambda: theirs.predict(x), 2.5),
        ]
        with threadpool_limits(1):
            times = [(*alternate([a, b], 7 if k < 16 else 3), target) for a, b, target in pairs]
        cells = (f"{1000 * a:.1f}, {b / a:.1f}×" for a, b, _ in times)
        return emission, k, f"{n_steps:,}", *cells, verdict(all(b / a >= target for a, b, target in times))

    header = "emissions", "states", "steps", "forward-backward", "Baum-Welch", "Viterbi", "4×, 4×, 2.5×"
    rows = (row(k, emission) for emission in ("categorical", "gaussian") for k in (3, 5, 8, 16, 32, 64))
    table("Milliseconds, and how many times faster than hmmlearn", header, rows)


def optima():
    from hmmlearn import hmm

    def row(name, x, emission, k, best):
        kind = getattr(hmm, f"{emission.title()}HMM")
        HMM(k, emission=emission).fit(x[:50])
        ours = [timed(lambda s=s: HMM(k, emission=emission, random_state=s).fit(x).log_likelihood_) for s in range(20)]
        theirs = [
            timed(lambda s=s: kind(k, n_iter=1000, implementation="scaling", random_state=s).fit(x).score(x))
            for s in range(20 if len(x) < 1000 else 4)
        ]
        hits = [sum(value > best - 0.05 for _, value in runs) for runs in (ours, theirs)]
        cells = (
            f"{n} of {len(runs)}, in {1000 * np.median([s for s, _ in runs]):,.0f} ms"
            for n, runs in zip(hits, (ours, theirs), strict=True)
        )
        return name, k, *cells, verdict(hits[0] >= 19)

    quakes = pd.read_csv(DATA / "sequences" / "earthquakes.csv").iloc[:, -1:].to_numpy()
    waits = pd.read_csv(DATA / "sequences" / "geyser.csv")[["waiting"]].to_numpy(float)
    bases = "".join((DATA / "sequences" / "lambda_phage.fa").read_text().splitlines()[1:])
    cases = [
        ("earthquakes", quakes, "poisson", 2, -341.8787),
        ("earthquakes", quakes, "poisson", 3, -328.5275),
        ("geyser", waits, "gaussian", 2, -1092.3995),
        ("geyser", waits, "gaussian", 3, -1050.3262),
        ("lambda phage", np.array([["ACGT".index(base)] for base in bases]), "categorical", 2, -66678.0713),
    ]
    header = "data", "states", "latentia", "hmmlearn, one start of up to 1,000 steps", "19 of 20"
    table("Seeds that reach the best likelihood", header, (row(*case) for case in cases))


def covariates():
    """Default fits. hmmlearn has no covariates, so there is no peer."""
    speed = pd.read_csv(DATA / "sequences" / "speed.csv")

    def row(name, names, best):
        frame = speed[["rt", *names]]
        HMM(2, covariates=names).fit(frame)
        runs = [
            timed(lambda s=s: HMM(2, covariates=names, random_state=s).fit(frame).log_likelihood_) for s in range(20)
        ]
        hits = sum(abs(value - best) < 0.01 for _, value in runs)
        return name, best, f"{hits} of 20, in {1000 * np.median([s for s, _ in runs]):,.0f} ms", verdict(hits >= 19)

    rows = row("none", [], -88.7306), row("Pacc", ["Pacc"], -44.1995)
    table(
        "Seeds that reach the best likelihood of the response times",
        ("covariates", "best", "latentia", "19 of 20"),
        rows,
    )

    def size(n_people):
        frame = panel(n_people, 10)[0][["group", "stress", "score"]]
        hmm = HMM(2, covariates=["group", "stress"], random_state=0)
        tracemalloc.start()
        seconds = timed(lambda: hmm.fit(frame, lengths=[10] * n_people))[0]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return f"{len(frame):,}", f"{seconds:.1f}", f"{peak / 1e6:,.0f}"

    header = "steps", "seconds", "megabytes"
    table("A panel with two covariates, standard errors included", header, map(size, (10_000, 100_000)))


def coverage():
    """Made-up panels of 300 people and 6 waves, in two states whose means lie three standard deviations apart."""
    truths = {"intercepts": [-2, -1.5], "slopes": [1.2, 0, 0, 0.8], "means": [10, 13], "standard deviations": [1, 1]}
    hits = {name: [] for name in truths}
    for seed in range(200):
        frame = panel(300, 6, seed)[0][["group", "stress", "score"]]
        hmm = HMM(2, covariates=["group", "stress"], n_init=2, random_state=0).fit(frame, lengths=[6] * 300)
        odds = np.log(hmm.coefficient_table()[["low", "high"]].to_numpy(float))
        emitted = hmm.emission_table()[["low", "high"]].to_numpy(float)
        for name, ends in zip(truths, (odds[[0, 3]], odds[[1, 2, 4, 5]], emitted[:2], emitted[2:]), strict=True):
            hits[name].append((ends[:, 0] < truths[name]) & (truths[name] < ends[:, 1]))
    rows = ((name, f"{np.mean(own):.1%}", verdict(0.92 <= np.mean(own) <= 0.98)) for name, own in hits.items())
    table("95% intervals that cover the truth, in 200 panels", ("estimates", "covered", "92 to 98%"), rows)


def length():
    hmm = HMM.from_parameters(**parameters(8, "categorical"))

    def row(n_steps):
        x, cells = hmm.sample(n_steps, 0)[0], []
        for work in hmm.predict, hmm.predict_proba, HMM(8, init=hmm, max_iter=1).fit:
            seconds = alternate([lambda work=work: work(x)], 3)[0]
            tracemalloc.start()
            work(x)
            cells.append(f"{1e9 * seconds / n_steps:.0f} ns, {tracemalloc.get_traced_memory()[1] / n_steps:.0f} B")
            tracemalloc.stop()
        return f"{n_steps:,}", *cells

    header = "steps", "Viterbi", "forward-backward", "a fit of one Baum-Welch step"
    table("Time and peak memory for each step, with 8 states", header, map(row, (10**5, 10**6, 10**7)))


if __name__ == "__main__":
    logging.captureWarnings(True)  # that a fit of ten steps has not converged
    run(
        {"passes": passes, "optima": optima, "covariates": covariates, "coverage": coverage, "length": length},
        ["hmmlearn"],
    )
