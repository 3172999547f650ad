"""A prior for each passage, kept inside the table of counts.

    α_dk = guide_dk × exp(x_d · λ_k)

Either factor may be absent. While a shard samples, a cell of its table holds `count << shift` plus α in the same
fixed point, a token is worth `1 << shift`, and the kernels' own α is zero. The scale cancels in the draw, the
arithmetic is exact, and no second table is read. The counts come back when the prior is computed again and subtracted.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.elementary import exp
from latentia.core.errors import InputError
from latentia.core.threads import thread_map
from latentia.core.vector import DOUBLES, ZERO, Index, filled, load, padded, store, where
from latentia.topics.sampler.layout import Part

MOST_ALPHA = 1000
LONGEST_PASSAGE = 2**23  # tokens; the prior of a corpus with a longer one would be rounded to hundredths
_MOST_EXPONENT = 50.0
_CELLS_AT_ONCE = 1 << 15
_MOST_TABULATED = 1 << 17  # cells: a megabyte, which stays in the cache


class Features(NamedTuple):
    """The distinct rows of a design matrix, and which of them each passage has."""

    rows: FloatArray  # (distinct rows, columns)
    of_passage: IntArray


class DocumentPrior(NamedTuple):
    """Each passage's α: a given table, a regression on its features, or the product of the two."""

    guide: FloatArray | None = None  # (passages, topics), in single precision
    features: Features | None = None
    coefficients: FloatArray | None = None  # (features, topics): λ

    @classmethod
    def without_effects(cls, features: Features, alpha: FloatArray, guide: FloatArray | None) -> "DocumentPrior":
        """Return where a regression starts: at the guide, or without one at this α."""
        coefficients = np.zeros((features.rows.shape[1], len(alpha)))
        if guide is None:
            coefficients[0] = np.log(alpha)
        return cls(guide, features, coefficients)

    def between(self, first: int, last: int) -> "DocumentPrior":
        """Return the prior of these passages."""
        guide = None if self.guide is None else self.guide[first:last]
        features = self.features and self.features._replace(of_passage=self.features.of_passage[first:last])
        return DocumentPrior(guide, features, self.coefficients)

    def batches(self) -> Iterator[tuple[slice, FloatArray]]:
        """Yield α for some passages at a time, so that no table of all is made."""
        rows = PriorRows.of(self).tabulated()
        n_passages = max(len(rows.guide), len(rows.features.of_passage))
        step = _CELLS_AT_ONCE // padded(rows.n_topics)
        for first in range(0, n_passages, step):
            alpha = np.empty((min(step, n_passages - first), padded(rows.n_topics)))
            _fill_priors(rows, first, alpha)
            yield slice(first, first + len(alpha)), alpha[:, : rows.n_topics]

    def table(self) -> FloatArray:
        """Return α for every passage."""
        return np.concatenate([alpha for _, alpha in self.batches()])

    def mean(self) -> FloatArray:
        """Return the α of an average passage."""
        sums, sizes = zip(*((alpha.sum(axis=0), len(alpha)) for _, alpha in self.batches()), strict=True)
        return np.sum(sums, axis=0) / sum(sizes)


class PriorRows(NamedTuple):
    """A `DocumentPrior` as the kernels take it. An absent factor has no rows."""

    guide: FloatArray
    features: Features
    coefficients: FloatArray  # (features × width,)
    n_topics: int
    by_row: FloatArray = np.zeros((0, 0))  # (distinct rows, width): α, if it has been worked out for each

    @classmethod
    def of(cls, prior: DocumentPrior) -> "PriorRows":
        """Pad the coefficients, and fill in what is absent."""
        guide = np.zeros((0, 0)) if prior.guide is None else prior.guide
        coefficients = np.zeros((0, guide.shape[1])) if prior.coefficients is None else prior.coefficients
        features = prior.features or Features(np.zeros((0, 0)), np.zeros(0, np.int32))
        return cls(
            guide=np.require(guide, np.float32, ["C", "W"]),
            features=Features(
                np.require(features.rows, float, ["C", "W"]), np.require(features.of_passage, np.int32, ["C", "W"])
            ),
            coefficients=padded_rows(coefficients),
            n_topics=coefficients.shape[1],
        )

    def tabulated(self) -> "PriorRows":
        """Work α out once for each distinct row, where those are few and nothing else bears on it."""
        rows, width = self.features.rows, padded(self.n_topics)
        if len(self.guide) or len(rows) * width > _MOST_TABULATED or len(rows) >= len(self.features.of_passage):
            return self
        by_row, each_row = np.zeros((len(rows), width)), Features(rows, np.arange(len(rows), dtype=np.int32))
        _fill_priors(self._replace(features=each_row, by_row=by_row[:0]), 0, by_row)
        return self._replace(by_row=by_row)


def padded_rows(table: FloatArray) -> FloatArray:
    """Return a table with a column for each topic as a flat array, whose rows are whole vectors."""
    rows = np.zeros((len(table), padded(table.shape[1])))
    rows[:, : table.shape[1]] = table
    return rows.ravel()


def fixed_point_shift(lengths: IntArray) -> int:
    """Return how many of a cell's 31 bits can lie after the point."""
    longest = int(lengths.max(initial=0))
    if longest > LONGEST_PASSAGE:
        raise InputError(
            f"A document of {longest:,} tokens is too long to have a prior of its own. Cut it into passages."
        )
    return 31 - (longest + MOST_ALPHA).bit_length()


@inline
def linear_predictor(features: Features, row: int, coefficients: FloatArray, width: Index, at: Any) -> FloatArray:
    """Return x · λ of one distinct row, for a vector of topics."""
    sums = filled(0.0)
    for column in range(Index(features.rows.shape[1])):
        sums = sums + load(coefficients, column * width + at) * filled(features.rows[row, column])
    return sums


@inline
def bounded_exp(logs: FloatArray) -> FloatArray:
    """Return exp of a vector, short of overflow."""
    return exp(where(logs < filled(_MOST_EXPONENT), logs, filled(_MOST_EXPONENT)))


@inline
def fill_unbounded(prior: PriorRows, passage: int, alpha: FloatArray) -> None:
    """Write one passage's α into a padded row."""
    if len(prior.features.of_passage):
        row, width = prior.features.of_passage[passage], Index(len(alpha))
        for at in range(ZERO, Index(prior.n_topics), DOUBLES):
            store(alpha, at, bounded_exp(linear_predictor(prior.features, row, prior.coefficients, width, at)))
    else:
        alpha[:] = 1.0
    if len(prior.guide):
        for topic in range(Index(prior.n_topics)):
            alpha[topic] *= prior.guide[passage, topic]


@inline
def fill_prior(prior: PriorRows, passage: int, alpha: FloatArray) -> None:
    """Do the same, within the range that the fixed point can hold."""
    if len(prior.by_row):
        start = Index(prior.features.of_passage[passage]) * Index(len(alpha))
        for at in range(ZERO, Index(prior.n_topics), DOUBLES):
            store(alpha, at, load(prior.by_row, start + at))
        return
    fill_unbounded(prior, passage, alpha)
    for topic in range(Index(prior.n_topics)):
        alpha[topic] = min(max(alpha[topic], 1e-9), MOST_ALPHA)


@kernel
def _fill_priors(prior: PriorRows, first: int, alpha: FloatArray) -> None:
    for place in range(len(alpha)):
        fill_prior(prior, first + place, alpha[place])


@kernel
def _convert(prior: PriorRows, table: IntArray, edges: IntArray, shift: int, adding: bool, alpha: FloatArray) -> None:
    """Put the prior into some rows of counts, or take it out. One kernel does both, so that they round alike."""
    unit = float(1 << shift)
    for passage in range(edges[0], edges[-1]):
        fill_prior(prior, passage, alpha)
        row = table[passage]
        for topic in range(Index(prior.n_topics)):
            part = np.int32(max(alpha[topic] * unit + 0.5, 1.0))
            row[topic] = (row[topic] << shift) + part if adding else (row[topic] - part) >> shift


@kernel
def _log_likelihoods(prior: PriorRows, table: IntArray, edges: IntArray, alpha: FloatArray, sums: FloatArray) -> None:
    """Write each block's log p(z | α), by the chain rule: a product over tokens is quicker than log Γ."""
    for block in range(len(edges) - 1):
        logs, product = 0.0, 1.0
        for passage in range(edges[block], edges[block + 1]):
            fill_prior(prior, passage, alpha)
            whole = 0.0
            for topic in range(Index(prior.n_topics)):
                whole += alpha[topic]
            for topic in range(Index(prior.n_topics)):
                for earlier in range(table[passage, topic]):
                    product *= (alpha[topic] + earlier) / whole
                    whole += 1
                    if product < 1e-250:
                        logs += math.log(product)
                        product = 1.0
        sums[block] = logs + math.log(product)


class PriorTable:
    """A shard's table of passages by topics, which holds either counts, or counts and priors in fixed point."""

    def __init__(self, table: IntArray, part: Part, shift: int, threads: int) -> None:
        self._table = table
        self.part = part
        self._shift = shift
        self._threads = threads
        self._holds_prior = False

    def over_blocks(self, work: Callable[[slice, IntArray, FloatArray], None]) -> None:
        """Share out the blocks. `work` gets some blocks, their passages' edges and a row to work in."""
        edges = self.part.doc_starts
        cuts = np.arange(self._threads + 1) * (len(edges) - 1) // self._threads

        def share(thread: int) -> None:
            first, last = cuts[thread : thread + 2]
            work(slice(first, last), edges[first : last + 1], np.zeros(self._table.shape[1]))

        thread_map(share, range(self._threads), self._threads)

    def _hold_prior(self, wanted: bool) -> None:
        if wanted != self._holds_prior:
            self.over_blocks(lambda _, edges, row: _convert(self.rows, self._table, edges, self._shift, wanted, row))
            self._holds_prior = wanted

    def for_sampling(self) -> np.int32:
        """Have the prior in the table, and return what a token is worth there."""
        self._hold_prior(True)
        return np.int32(1 << self._shift)

    def counts(self) -> IntArray:
        """Return the table with only the counts in it, as it stays until sampling goes on."""
        self._hold_prior(False)
        return self._table

    def set_prior(self, prior: DocumentPrior) -> None:
        """Take the prior of this shard's passages."""
        self._hold_prior(False)
        self.rows = PriorRows.of(prior).tabulated()

    def set_coefficients(self, coefficients: FloatArray) -> None:
        """Change λ alone."""
        self._hold_prior(False)
        self.rows = self.rows._replace(coefficients=padded_rows(coefficients)).tabulated()

    def log_likelihoods(self) -> FloatArray:
        """Return log p(z | α) by block, which adds up the same however the blocks are shared out."""
        sums, counts = np.zeros(len(self.part.doc_starts) - 1), self.counts()
        self.over_blocks(lambda blocks, edges, row: _log_likelihoods(self.rows, counts, edges, row, sums[blocks]))
        return sums
