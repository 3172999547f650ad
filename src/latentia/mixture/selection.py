"""Comparing numbers of classes: information criteria, entropy, and the bootstrap likelihood-ratio test."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.progress import Progress, Watcher
from latentia.core.random import stream_key
from latentia.inference.comparison import Comparison, Measure, by_bic, criteria
from latentia.mixture.fitting import MixtureFit, MixtureSettings, fit
from latentia.mixture.problem import MixtureParameters, MixtureProblem, Sample, posteriors

_REPLICAS = 31  # what the random stream is for
_MOST_SIMULATED = 5_000_000  # rows


class MixtureTrial(NamedTuple):
    """One number of classes."""

    k: int
    log_likelihood: float
    n_parameters: int
    aic: float
    bic: float
    entropy: float | None  # 1 where every row is sure of its class, 0 where none has a preference
    smallest: float  # class's weight
    n_agreed: int
    p_value: float | None = None  # against one class fewer


def measure(problem: MixtureProblem, found: MixtureFit) -> MixtureTrial:
    """Return a fit's line in the comparison."""
    k = len(found.parameters.weights)
    doubt = 0.0
    for rows, shares, _ in posteriors(problem.joint, found.parameters, problem.sample.data):
        doubt -= float(problem.sample.weights[rows] @ (shares * np.log(shares + 1e-300)).sum(axis=1))
    n_parameters = problem.joint.count_parameters(k) + k - 1
    aic, bic = criteria(found.log_likelihood, n_parameters, problem.size)
    return MixtureTrial(
        k=k,
        log_likelihood=found.log_likelihood,
        n_parameters=n_parameters,
        aic=aic,
        bic=bic,
        entropy=max(1 - doubt / problem.size / math.log(k), 0) if k > 1 else None,
        smallest=float(found.parameters.weights.min()),
        n_agreed=found.search.n_agreed,
    )


def whole_rows(problem: MixtureProblem, asked: str) -> FloatArray:
    """Return the weights of a table that can be resampled."""
    if problem.joint.n_words:
        raise InputError(f"{asked} is for tables: the words of one document are far from independent.")
    if problem.size < problem.sample.data.n_rows / 2:
        raise InputError(
            f"{asked} reads weights as counts of rows. "
            f"Pass {parameter('weights_are', 'sampling')}, or scale them to a mean of 1."
        )
    return problem.sample.weights


def _simulated(problem: MixtureProblem, parameters: MixtureParameters, generator: np.random.Generator) -> Sample:
    """Draw a table from the model that has the gaps of the real one."""
    data, weights = problem.sample.data, problem.sample.weights
    like = data.take(np.repeat(np.arange(data.n_rows), np.diff(np.rint(np.cumsum(weights)), prepend=0).astype(int)))
    classes = generator.choice(len(parameters.weights), like.n_rows, p=parameters.weights)
    drawn = problem.joint.draw(parameters.emissions, classes, generator).with_gaps_of(like)
    return Sample(drawn, np.ones(like.n_rows), np.full(like.n_rows, -1, np.int32)).collapsed()


def ratio_test(
    problem: MixtureProblem,
    fewer: MixtureFit,
    more: MixtureFit,
    settings: MixtureSettings,
    n_replicas: int,
    watch: Watcher | None = None,
) -> float:
    """Return how often one more class gains as much on tables drawn from the smaller model (McLachlan, 1987)."""
    whole_rows(problem, parameter("lr_test"))
    if problem.sample.labels.max() >= 0 or problem.size > _MOST_SIMULATED:
        raise InputError(
            f"{parameter('lr_test')} needs a table with no labels, whose weights add up to {_MOST_SIMULATED:,} at most."
        )
    k = len(more.parameters.weights)
    gain = more.log_likelihood - fewer.log_likelihood
    as_large = 0
    for done in range(n_replicas):
        key = int(stream_key(settings.seed, _REPLICAS, k, done))
        replica = settings.problem(
            problem.joint, _simulated(problem, fewer.parameters, np.random.default_rng(key)), problem.threads
        )
        quick = dataclasses.replace(settings, n_init=settings.n_init or 32, tol=max(settings.tol, 1e-6), seed=key)
        smaller, larger = (fit(replica, size, quick).log_likelihood for size in (k - 1, k))
        as_large += larger - smaller >= gain - 1e-3
        if watch:
            watch(Progress(f"Testing {k} classes against {k - 1}", done + 1, n_replicas, unit="replicas"))
    return (as_large + 1) / (n_replicas + 1)


def recommend(trials: Sequence[MixtureTrial]) -> Comparison:
    """Recommend the number of classes with the lowest BIC, and say what any likelihood-ratio tests support."""
    entropy = Measure("entropy", "entropy", "{:.3f}".format)
    tested = [(trial.k, trial.p_value) for trial in trials if trial.p_value is not None]
    if not tested:
        return by_bic(trials, "class", [entropy])._replace(unused=["p_value"])
    supported = next((k - 1 for k, p_value in tested if p_value > 0.05), trials[-1].k)
    remark = f"The likelihood-ratio test, at 5%, supports {supported}."
    return by_bic(trials, "class", [entropy, Measure("p_value", "p", "{:.3f}".format)], remark)
