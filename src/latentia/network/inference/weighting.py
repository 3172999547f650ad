"""Forward sampling and likelihood weighting, which draw a Bayesian network's variables after their parents.

Likelihood weighting holds each observed variable at its state, and weighs the draw by that state's probability
(Koller and Friedman, section 12.2). Forward sampling lets it be drawn, and rejects the draws that disagree.
"""

from collections.abc import Iterator

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.progress import Progress, Watcher
from latentia.inference.loop import drive
from latentia.network.inference.forest import logarithm
from latentia.network.inference.sampling import Estimate, SamplingQuery, SamplingSettings, budget_warning
from latentia.network.inference.support import Support
from latentia.wording import counted

_BUDGET = 4e8  # draws of one variable
_LEAST_EFFECTIVE = 200  # with fewer effective samples, the standard errors are themselves unsure


class ForwardSampler:
    """A network's tables, ready to be drawn from."""

    def __init__(self, question: SamplingQuery, reject: bool = False) -> None:
        self.question = question
        self.reject = reject
        self._steps = []
        evidence = question.evidence
        for scope, table in question.factors:
            weights = table.reshape(-1, table.shape[-1]) * evidence.soft.get(scope[-1], 1.0)
            if scope[-1] in evidence.hard and not reject:
                weights = weights * (np.arange(table.shape[-1]) == evidence.hard[scope[-1]])
            below = weights.cumsum(axis=1)
            self._steps.append((scope, table.shape, below / np.where(below[:, -1:], below[:, -1:], 1), below[:, -1]))

    def draw(self, n_rows: int, generator: np.random.Generator) -> tuple[IntArray, FloatArray]:
        """Return states of shape (variables, rows), and the logarithm of each row's weight."""
        states, logs = np.zeros((len(self.question.model.names), n_rows), np.int32), np.zeros(n_rows)
        for (*parents, child), shape, below, sums in self._steps:
            rows = np.zeros(n_rows, np.intp)
            for parent, size in zip(parents, shape, strict=False):
                rows = rows * size + states[parent]
            states[child] = _quantiles(below, rows, generator.random(n_rows))
            if abs(sums - 1).max() > 1e-12:
                logs += logarithm(sums)[rows]
            if self.reject and child in self.question.evidence.hard:
                logs[states[child] != self.question.evidence.hard[child]] = -np.inf
        return states, logs


def _quantiles(below: FloatArray, rows: IntArray, chances: FloatArray) -> IntArray:
    """Return the first state in each row whose cumulative probability is above the chance, by bisection."""
    width = below.shape[1]
    flat = below.ravel()
    places = starts = rows * width
    while width > 1:
        places = places + (flat[places + width // 2 - 1] <= chances) * (width // 2)
        width -= width // 2
    return places - starts


class _Sums:
    """Weighted counts, in units of the largest weight so far."""

    def __init__(self, question: SamplingQuery) -> None:
        self.question = question
        self.counts = np.zeros((2, question.width))
        self.totals = np.zeros(2)
        self.unit = -np.inf
        self.n_samples = 0

    def add(self, states: IntArray, logs: FloatArray) -> None:
        question = self.question
        unit = max(self.unit, logs.max())
        self.n_samples += len(logs)
        if unit == -np.inf:
            return
        shrink, weights = np.exp((self.unit - unit) * np.array([1, 2])), np.exp(logs - unit)
        self.counts = self.counts * shrink[:, None]
        self.totals = self.totals * shrink
        self.unit = unit
        joint = np.array(question.strides, int) @ states[question.joint]
        for power, powered in enumerate([weights, weights**2]):
            self.totals[power] += powered.sum()
            for variable in question.variables:
                start, end = question.columns[variable : variable + 2]
                self.counts[power, start:end] += np.bincount(states[variable], powered, end - start)
            self.counts[power, question.n_states :] += np.bincount(joint, powered, question.width - question.n_states)

    @property
    def effective(self) -> float:
        return float(self.totals[0] ** 2 / self.totals[1]) if self.totals[1] else 0.0

    def summary(self) -> tuple[FloatArray, FloatArray]:
        """Return the means and, by the delta method, their standard errors."""
        means = self.counts[0] / self.totals[0]
        spread = self.counts[1] * (1 - means) ** 2 + np.clip(self.totals[1] - self.counts[1], 0, None) * means**2
        return means, np.sqrt(spread) / self.totals[0]


def _require_possible(question: SamplingQuery) -> None:
    if Support(question.model.sizes, question.conditioned_factors()).find(np.random.default_rng(0), {}) is None:
        raise question.evidence.impossible(question.model)


def weighting(
    question: SamplingQuery, settings: SamplingSettings, reject: bool, watch: Watcher | None = None
) -> Estimate:
    """Estimate marginals by likelihood weighting, or by rejection."""
    method = "Forward sampling" if reject else "Likelihood weighting"
    if not question.model.directed:
        raise InputError(f"{method} needs a Bayesian network. For a Markov network use gibbs or exact.")
    forward = ForwardSampler(question, reject)
    sums = _Sums(question)
    generator = np.random.default_rng(settings.seed)
    most = settings.n_samples or int(_BUDGET / (len(question.needed) + 4))
    step = int(np.clip(2e7 / len(question.model.names), 100, 16384))

    def steps() -> Iterator[Progress]:
        while sums.n_samples < most:
            sums.add(*forward.draw(min(step, most - sums.n_samples), generator))
            if not sums.effective and sums.n_samples <= step:
                _require_possible(question)
            yield Progress("Sampling", sums.n_samples, most, minor=True, unit="samples")
            may_stop = settings.n_samples is None and sums.effective >= _LEAST_EFFECTIVE
            if may_stop and sums.summary()[1].max() < settings.tol:
                return

    if not drive(steps(), watch):
        raise KeyboardInterrupt
    if not sums.effective:
        raise InputError(f"None of {sums.n_samples:,} samples agreed with the evidence. Use gibbs or exact.")
    means, errors = sums.summary()
    described = f"{method}, worth {counted(round(sums.effective), 'independent sample')}"
    warnings = budget_warning(errors.max(), settings)
    if is_thin := sums.effective < _LEAST_EFFECTIVE:
        warnings.append(f"{described}: too few to trust the standard errors. Use more, or gibbs or exact.")
    estimate = question.estimate(means, errors, sums.n_samples, described)
    return estimate._replace(converged=bool(errors.max() < settings.tol and not is_thin), warnings=warnings)
