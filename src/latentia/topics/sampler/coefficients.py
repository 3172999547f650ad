"""Drawing the coefficients λ of a Dirichlet-multinomial regression (Mimno and McCallum 2008), given the counts.

Two auxiliary variables take the gamma functions out of the likelihood (Zhou and Carin, "Negative binomial process
count and mixture modeling", 2015). For a passage of n tokens whose prior adds up to A:

    exposure w = −log Beta(A, n),      tables t_k = Σ_{i < n_k} Bernoulli(α_k / (α_k + i))

Given these, each topic is a Poisson regression of its own, t_k ~ Poisson(w α_k). A Metropolis-Hastings step proposes
from Student's t about one Newton step, whose heavy tails let a chain leave a start that is far from the mode. So the
draws are exact. Cost: O(tokens + (passages + distinct rows × columns) × columns × topics) a draw.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import kernel
from latentia.core.random import random_bits, uniform
from latentia.core.threads import thread_map
from latentia.core.vector import DOUBLE_LANES, DOUBLES, ZERO, Index, filled, load, padded, store
from latentia.topics.sampler.document_priors import (
    DocumentPrior,
    Features,
    PriorRows,
    PriorTable,
    fill_prior,
    fill_unbounded,
)

# The standard deviations of the normal prior: of a group's or a stretch's log α about the average, and of that average.
EFFECT_SCALE, INTERCEPT_SCALE = 1.0, 3.0
_USUAL_ALPHA = 0.1  # the median of the average's prior
_COLUMNS_AT_ONCE = 12  # a proposal for more would seldom be accepted
_FREEDOM = 60  # of the proposal
_ROWS_AT_ONCE = 4096


class Tables(NamedTuple):
    """What a shard draws for its passages."""

    scores: FloatArray  # (blocks, topics, columns): Σ t_dk x_d, by block so that it adds up alike on any workers
    concentrations: FloatArray  # (passages,): A


@kernel
def _draw_tables(
    prior: PriorRows, table: IntArray, edges: IntArray, key: Index, first: int, alpha: FloatArray, drawn: Tables
) -> None:
    for block in range(len(edges) - 1):
        for passage in range(edges[block], edges[block + 1]):
            fill_prior(prior, passage, alpha)
            row = prior.features.rows[prior.features.of_passage[passage]]
            own_key, counter, whole = random_bits(key, first + passage), 0, 0.0
            for topic in range(Index(prior.n_topics)):
                whole += alpha[topic]
                if table[passage, topic]:
                    n_tables = 1
                    for earlier in range(1, table[passage, topic]):
                        counter += 1
                        n_tables += uniform(random_bits(own_key, counter)) * (alpha[topic] + earlier) < alpha[topic]
                    for column in range(Index(len(row))):
                        drawn.scores[block, topic, column] += n_tables * row[column]
            drawn.concentrations[passage] = whole


def draw_tables(table: PriorTable, key: np.uint64) -> Tables:
    """Draw the tables of a shard's passages."""
    prior, part, counts = table.rows, table.part, table.counts()
    scores = np.zeros((len(part.doc_starts) - 1, prior.n_topics, prior.features.rows.shape[1]))
    drawn = Tables(scores, np.zeros(len(counts)))

    def work(blocks: slice, edges: IntArray, alpha: FloatArray) -> None:
        _draw_tables(prior, counts, edges, key, part.first_document, alpha, drawn._replace(scores=scores[blocks]))

    table.over_blocks(work)
    return drawn


@kernel
def _add_moments(
    prior: PriorRows, first: int, exposures: FloatArray, columns: IntArray, alpha: FloatArray, moments: FloatArray
) -> None:
    """Add Σ w α_k x_i x_j for j ≤ i. The first column is the intercept, which gives the value and the gradient too."""
    size = Index(moments.shape[2])
    for place in range(len(exposures)):
        fill_unbounded(prior, first + place, alpha)
        row = prior.features.rows[prior.features.of_passage[first + place]]
        for i in range(len(columns)):
            for j in range(i + 1):
                weight = filled(exposures[place] * row[columns[i]] * row[columns[j]])
                start = Index(i * len(columns) + j) * size
                for at in range(ZERO, size, DOUBLES):
                    store(moments, start + at, load(moments, start + at) + load(alpha, at) * weight)


def _exposures(concentrations: FloatArray, lengths: IntArray, generator: np.random.Generator) -> FloatArray:
    """Draw −log Beta(A, n) by way of logarithms, since a gamma variate of small shape underflows."""
    larger = generator.standard_gamma(concentrations + 1)
    shrinkage = generator.standard_exponential(len(lengths)) / concentrations
    with np.errstate(divide="ignore"):  # an empty passage has no exposure
        return np.logaddexp(0, np.log(generator.standard_gamma(lengths) / larger) + shrinkage)


def prior_precision(features: Features) -> FloatArray:
    """Return the precision of a topic's λ. Rows count by their leverage, so a rare group's prior is a common one's."""
    rows = features.rows
    leverages = np.bincount(features.of_passage, minlength=len(rows)) * np.square(rows).sum(axis=1)
    leverages *= rows.shape[1] / leverages.sum()
    precision = np.einsum("ri,rj->ij", rows * leverages[:, None], rows) / EFFECT_SCALE**2
    precision[0] = precision[:, 0] = 0
    precision[0, 0] = INTERCEPT_SCALE**-2
    return precision


class _Proposal(NamedTuple):
    """A point of the conditional, and where a step from it leads. Each array has a row for each topic."""

    log_density: FloatArray
    centre: FloatArray
    root: FloatArray  # R, with the curvature RᵀR

    def draw(self, generator: np.random.Generator) -> FloatArray:
        noise = generator.standard_normal(self.centre.shape)
        noise *= np.sqrt(_FREEDOM / generator.chisquare(_FREEDOM, (len(noise), 1)))
        return self.centre + np.linalg.solve(self.root, noise[..., None])[..., 0]

    def log_chance(self, point: FloatArray) -> FloatArray:
        distances = np.square(np.einsum("kij,kj->ki", self.root, point - self.centre)).sum(axis=1)
        volumes = np.log(np.einsum("kii->ki", self.root)).sum(axis=1)
        return volumes - (_FREEDOM + point.shape[1]) / 2 * np.log1p(distances / _FREEDOM)


class CoefficientSampler:
    """Draws λ for passages of these lengths. The features are whitened, and their first column is the intercept."""

    def __init__(self, features: Features, lengths: IntArray, learn_intercept: bool, threads: int) -> None:
        rows = features.rows
        self._lengths = lengths
        self._threads = threads
        self._precision = prior_precision(features)
        self._extremes = rows[np.union1d(rows.argmin(axis=0), rows.argmax(axis=0))]
        free = np.arange(0 if learn_intercept else 1, rows.shape[1])
        self._column_groups = np.array_split(free, math.ceil(len(free) / _COLUMNS_AT_ONCE))

    def draw(self, prior: DocumentPrior, tables: Callable[[np.uint64], list[Tables]], key: np.uint64) -> FloatArray:
        """Return the next λ. `tables` has every shard draw its tables under `prior`."""
        assert prior.features
        assert prior.coefficients is not None
        by_block, concentrations = map(np.concatenate, zip(*tables(key), strict=True))
        scores, generator = by_block.sum(axis=0), np.random.default_rng(int(key))
        exposures = _exposures(concentrations, self._lengths, generator)
        coefficients = prior.coefficients.T.copy()
        if prior.guide is None:  # passages with the same features then count as one
            rows, of_passage = prior.features
            exposures = np.bincount(of_passage, exposures, len(rows)).astype(float, copy=False)
            prior = prior._replace(features=Features(rows, np.arange(len(rows), dtype=np.int32)))
        for columns in self._column_groups:
            here = self._proposal(prior, coefficients, columns, scores, exposures)
            moved = coefficients.copy()
            moved[:, columns] = here.draw(generator)
            there = self._proposal(prior, moved, columns, scores, exposures)
            forward = here.log_density + here.log_chance(moved[:, columns])
            backward = there.log_density + there.log_chance(coefficients[:, columns])
            accepted = generator.standard_exponential(len(moved)) > forward - backward
            coefficients[accepted] = moved[accepted]
        return np.ascontiguousarray(coefficients.T)

    def _moments(self, prior: DocumentPrior, columns: IntArray, exposures: FloatArray) -> FloatArray:
        rows = PriorRows.of(prior)

        def of_batch(first: int) -> FloatArray:
            moments = np.zeros((len(columns), len(columns), padded(rows.n_topics, DOUBLE_LANES)))
            own = exposures[first : first + _ROWS_AT_ONCE]
            _add_moments(rows, first, own, columns, np.zeros(padded(rows.n_topics)), moments)
            return moments

        firsts = range(0, len(exposures), _ROWS_AT_ONCE)
        lower = np.sum(thread_map(of_batch, firsts, min(self._threads, len(firsts))), axis=0)
        lower = lower.transpose(2, 0, 1)[: rows.n_topics]
        return lower + np.tril(lower, -1).transpose(0, 2, 1)

    def _proposal(
        self, prior: DocumentPrior, point: FloatArray, columns: IntArray, scores: FloatArray, exposures: FloatArray
    ) -> _Proposal:
        moments = self._moments(prior._replace(coefficients=point.T), np.append(0, columns), exposures)
        offset = point.copy()
        offset[:, 0] -= math.log(_USUAL_ALPHA)
        pull = np.einsum("ij,kj->ki", self._precision, offset)
        log_density = (scores * point - pull * offset / 2).sum(axis=1) - moments[:, 0, 0]
        gradient = (scores - pull)[:, columns] - moments[:, 1:, 0]
        curvature = moments[:, 1:, 1:] + self._precision[np.ix_(columns, columns)]
        curvature += 1e-12 * np.einsum("kii->k", curvature)[:, None, None] * np.eye(len(columns))
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        # From below, Newton overshoots an exponential. So no α is moved by more than a factor of about e.
        reach = np.abs(np.einsum("rc,kc->kr", self._extremes[:, columns], step)).max(axis=1, keepdims=True)
        centre = point[:, columns] + step / np.maximum(reach, 1)
        return _Proposal(log_density, centre, np.linalg.cholesky(curvature).transpose(0, 2, 1))
