"""One Markov chain: a plan and a state go in, rounds are run, and a state comes out.

A `Chain` holds the tables that make sampling fast and lives only while sampling does. All that
lasts is the `State`, from which the same tables can be built again.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray, tally
from latentia.core.compile import kernel
from latentia.core.random import stream_key
from latentia.core.threads import run_rounds
from latentia.core.vector import LANES, VECTOR, Index, aligned_zeros, padded
from latentia.topics.sampler.layout import build_grid, plan_layout, reorder
from latentia.topics.sampler.priors import Statistics, Tally, learn_priors, log_likelihood, tally_table
from latentia.topics.sampler.rounds import new_streams, round_kernel
from latentia.topics.sampler.sparse import add_listed
from latentia.topics.sampler.state import COUNT_MASK, STREAMS, TOPIC_SHIFT, Counts, Grid, Weights

MOST_TOPICS = 10_000
SPARSE_FROM = 161  # topics; the kernels break even near 120 with AVX2, and near 220 with AVX-512
REVIEW_EVERY = 10  # sweeps between points of the trace, and between updates of the priors
LEARN_FROM = 50  # before this sweep the topics are too unformed to say anything about the priors
NO_ANCHORS = np.zeros((0, 3), np.int64)

_SPARSE_STREAMS = 4  # each has several rows in use, and more of them would overflow the first cache
_STEP_SECONDS = 0.1
_DRAWS = 1  # what the random stream is for


class Plan(NamedTuple):
    """What stays the same over a chain's life."""

    n_topics: int
    n_blocks: int
    sparse: bool
    seed: int
    learn_priors: bool = False
    anchors: IntArray = NO_ANCHORS  # rows of word, topic and a count that is added to β there
    warm_start: bool = False
    chain: int = 0  # which of a seed's independent chains this is


class State(NamedTuple):
    """Where a chain stands."""

    assignments: IntArray  # (tokens,) uint16, in the corpus's order
    alpha: FloatArray
    beta: float
    rounds: int = 0  # a sweep is `n_blocks` of them


@kernel
def _count_words(rows: IntArray, topics: IntArray, first_listed: Index, counts: Counts) -> None:
    for token in range(len(topics)):
        word, topic = Index(rows[token]) * VECTOR, Index(topics[token])
        counts.totals[topic] += 1
        if rows[token] < first_listed:
            counts.word_topic[word + topic] += 1
        else:
            add_listed(counts.word_topic, word, topic, len(counts.totals))


@kernel
def _count_documents(grid: Grid, counts: Counts) -> None:
    for token in range(len(counts.assignments)):
        counts.doc_topic[np.int64(grid.documents[token]) * len(counts.totals) + counts.assignments[token]] += 1


class Chain:
    """The sampler at work on one corpus."""

    def __init__(self, words: IntArray, offsets: IntArray, n_words: int, plan: Plan, state: State, threads: int):
        self.plan, self.n_words, self.width = plan, n_words, padded(plan.n_topics)
        self.alpha, self.beta, self.rounds = state.alpha, state.beta, state.rounds
        self.trace: list[tuple[int, float]] = []  # sweep and log p(w, z)

        # An anchor is counted like tokens that belong to no document and never move.
        anchor_words, anchor_topics = np.repeat(plan.anchors[:, :2], plan.anchors[:, 2], axis=0).T
        frequencies = tally(words, n_words) + tally(anchor_words, n_words)
        self.layout = plan_layout(words, offsets, frequencies, self.width, plan.n_blocks, plan.sparse)
        self.grid = build_grid(self.layout)
        lengths = np.diff(offsets)
        self.counts = Counts(
            assignments=reorder(self.layout, self.grid, state.assignments, to_grid=True),
            word_topic=aligned_zeros(self.layout.table_size * LANES, np.int32),
            doc_topic=aligned_zeros(len(lengths) * self.width, np.uint16 if lengths.max() <= COUNT_MASK else np.int32),
            totals=aligned_zeros(self.width, np.int64),
        )
        self.counts.word_topic[self.layout.first_listed * LANES :] = self.width << TOPIC_SHIFT
        first_listed, anchor_rows = Index(self.grid.first_listed), self.layout.word_rows[anchor_words].astype(np.uint32)
        _count_words(anchor_rows, anchor_topics.astype(np.uint16), first_listed, self.counts)
        self.anchored = self.counts.totals.copy()
        _count_words(self.grid.rows, self.counts.assignments, first_listed, self.counts)
        _count_documents(self.grid, self.counts)
        self._lengths = Tally.of(lengths)

        self._threads = min(threads, plan.n_blocks)
        self._streams = [new_streams(self.width) for _ in range(self._threads)]
        shares = -(-plan.n_blocks // (_SPARSE_STREAMS if plan.sparse else STREAMS))
        self._changes = np.zeros((max(shares, self._threads), self.width), np.int64)
        self._key = stream_key(plan.seed, _DRAWS, plan.chain, plan.n_topics)
        self._step = 1  # rounds between two chances to stop

    def compile(self) -> None:
        """Have everything ready that `advance` calls, while Ctrl-C can still end the program at once."""
        self._run(0, threads=1)
        self._statistics()

    @property
    def sweeps(self) -> int:
        """The number of whole sweeps done."""
        return self.rounds // self.plan.n_blocks

    def _run(self, n_rounds: int, threads: int) -> None:
        alpha = aligned_zeros(self.width, np.float32)
        alpha[: self.plan.n_topics] = self.alpha
        weights = Weights(alpha, np.float32(self.beta), np.float32(self.beta * self.n_words), Index(self.plan.n_topics))
        sample = round_kernel(self.width // LANES, self.plan.sparse)

        def work(board: IntArray, thread: int) -> None:
            sample(self.grid, self.counts, weights, self._streams[thread], self._changes, self._key, board)

        run_rounds(work, range(self.rounds, self.rounds + n_rounds), len(self._changes), threads)
        self.rounds += n_rounds

    def advance(self, sweep: int) -> Iterator[None]:
        """Sample until `sweep` sweeps are done, pausing about ten times a second in a state fit to be saved."""
        blocks = self.plan.n_blocks
        while self.rounds < sweep * blocks:
            review = (self.sweeps // REVIEW_EVERY + 1) * REVIEW_EVERY
            n_rounds, started = min(self._step, min(review, sweep) * blocks - self.rounds), time.perf_counter()
            self._run(n_rounds, self._threads)
            self._step = int(_STEP_SECONDS * n_rounds / (time.perf_counter() - started + 1e-6)) + 1
            if self.rounds == review * blocks:
                statistics = self._statistics()
                if self.plan.learn_priors and review >= LEARN_FROM:
                    self.alpha, self.beta = learn_priors(statistics, self.alpha, self.beta)
                self.trace.append((review, log_likelihood(statistics, self.alpha, self.beta)))
            yield

    def _statistics(self) -> Statistics:
        total, vectors = int(self.counts.totals.sum()), self.counts.word_topic.reshape(-1, LANES)
        full, listed = np.split(vectors, [self.layout.first_listed])
        anchors = Tally.of(self.plan.anchors[:, 2], -1)
        return Statistics(
            doc_topic=tally_table(self.counts.doc_topic.reshape(-1, self.width), total),
            doc_lengths=self._lengths,
            word_topic=Tally.join(tally_table(full, total), tally_table(listed, total, COUNT_MASK), anchors),
            topic_totals=Tally.join(Tally.of(self.counts.totals), Tally.of(self.anchored, -1)),
            n_words=self.n_words,
        )

    def log_likelihood(self) -> float:
        """Return log p(w, z) of the present state."""
        return log_likelihood(self._statistics(), self.alpha, self.beta)

    def state(self) -> State:
        """Return a copy of the present state."""
        assignments = reorder(self.layout, self.grid, self.counts.assignments, to_grid=False)
        return State(assignments, self.alpha, self.beta, self.rounds)
