"""Comparing numbers of classes: information criteria, entropy, and the fit to the table of answers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.emissions.joint import JointEmission
from latentia.emissions.registry import GAUSSIAN
from latentia.inference.comparison import Comparison, Measure, by_bic, criteria
from latentia.mixture.fitting import MixtureFit
from latentia.mixture.problem import MixtureParameters, MixtureProblem, posteriors

_MOST_PATTERNS = 1e15  # that the items allow: past it, the degrees of freedom are no longer exact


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
    covariance: str | None = None  # if there are Gaussian columns that could be correlated
    adjusted_bic: float | None = None  # with (n + 2) / 24 for n (Sclove, 1987)
    g_squared: float | None = None  # these three compare the counts of whole patterns of answers with the model's
    chi_squared: float | None = None
    df: int | None = None


def _table_fit(problem: MixtureProblem, parameters: MixtureParameters) -> tuple[float, float, int] | None:
    """Return G², χ² and their degrees of freedom, over the rows without gaps, if all items are categories.

    A pattern that no row has adds nothing to G², and its expected count to χ². Covariates are averaged over.
    """
    joint = problem.joint
    data, weights, labels, covariates = problem.sample
    n_patterns = math.prod(joint.observed.sizes)
    if data.has_numbers or joint.n_words or labels.max() >= 0 or n_patterns > _MOST_PATTERNS:
        return None
    complete = np.flatnonzero(np.all([column >= 0 for column in data.columns], axis=0))
    if not len(complete):
        return None
    if len(complete) < data.n_rows:
        data = data.take(complete)
        weights = weights[complete]
    if covariates is not None:
        firsts, kinds = data.distinct()
        data = data.take(firsts)
        weights = np.bincount(kinds, weights).astype(float)
    size = weights.sum()
    log_expected = np.concatenate([totals for _, _, totals in posteriors(joint, parameters, data)]) + np.log(size)
    g_squared = 2 * weights @ (np.log(weights) - log_expected)
    chi_squared = weights**2 @ np.exp(-np.maximum(log_expected, -500)) - size
    k = len(parameters.weights)
    return max(float(g_squared), 0), max(float(chi_squared), 0), max(n_patterns - joint.count_parameters(k) - k, 0)


def most_parameters(joint: JointEmission, has_labels: bool, has_covariates: bool) -> float:
    """Return how many parameters can be identified: with only categories, one fewer than their patterns."""
    sizes = joint.observed.sizes
    if has_labels or has_covariates or joint.n_words or len(sizes) < len(joint.observed.distributions):
        return math.inf
    return float(min(math.prod(sizes), _MOST_PATTERNS) - 1)


def measure(problem: MixtureProblem, found: MixtureFit) -> MixtureTrial:
    """Return a fit's line in the comparison."""
    joint = problem.joint
    sample = problem.sample
    k = len(found.parameters.weights)
    doubt = 0.0
    for rows, shares, _ in posteriors(joint, found.parameters, sample.data, sample.covariates):
        doubt -= float(sample.weights[rows] @ (shares * np.log(shares + 1e-300)).sum(axis=1))
    n_parameters = joint.count_parameters(k) + (k - 1) * (problem.membership.n_columns if problem.membership else 1)
    aic, bic = criteria(found.log_likelihood, n_parameters, problem.size)
    g_squared, chi_squared, df = _table_fit(problem, found.parameters) or (None, None, None)
    return MixtureTrial(
        k=k,
        log_likelihood=found.log_likelihood,
        n_parameters=n_parameters,
        aic=aic,
        bic=bic,
        entropy=max(1 - doubt / problem.size / math.log(k), 0) if k > 1 else None,
        smallest=float(found.parameters.weights.min()),
        n_agreed=found.search.n_agreed,
        covariance=joint.covariance if joint.observed.distributions.count(GAUSSIAN) > 1 else None,
        adjusted_bic=criteria(found.log_likelihood, n_parameters, (problem.size + 2) / 24)[1],
        g_squared=g_squared,
        chi_squared=chi_squared,
        df=df,
    )


_MEASURES = (
    Measure("adjusted_bic", "adj. BIC", "{:,.2f}".format),
    Measure("covariance", "covariance", str),
    Measure("entropy", "entropy", "{:.3f}".format),
    Measure("p_value", "p", "{:.3f}".format),
)


def recommend(trials: Sequence[MixtureTrial]) -> Comparison:
    """Recommend the number of classes with the lowest BIC, and say what any likelihood-ratio tests support."""
    unused = [name for name in MixtureTrial._field_defaults if all(getattr(trial, name) is None for trial in trials)]
    remark = ""
    if tested := [(trial.k, trial.p_value) for trial in trials if trial.p_value is not None]:
        supported = next((k - 1 for k, p_value in tested if p_value > 0.05), trials[-1].k)
        remark = f"The likelihood-ratio test, at 5%, supports {supported}."
    measures = [own for own in _MEASURES if own.field not in unused]
    return by_bic(trials, "class", measures, remark)._replace(unused=unused)
