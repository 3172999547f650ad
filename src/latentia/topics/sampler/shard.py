"""The counts of some blocks of documents, and the sampling of them. On one machine, one shard has all blocks.

In round r a shard of document blocks [a, b) holds the word blocks [a + r, b + r), mod P. After the
round it hands its first word block to the shard before it, and gets a new last one from the next.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import kernel
from latentia.core.random import stream_key
from latentia.core.threads import busy_threads, run_rounds, thread_map
from latentia.core.vector import LANES, VECTOR, Index, aligned_zeros, padded
from latentia.topics.sampler.coefficients import Tables, draw_tables
from latentia.topics.sampler.document_priors import DocumentPrior, PriorTable
from latentia.topics.sampler.layout import Layout, Part, build_grid, reorder, topic_type
from latentia.topics.sampler.plan import Plan
from latentia.topics.sampler.priors import Tally, tally_table
from latentia.topics.sampler.rounds import ANY_WIDTH, new_streams, round_kernel
from latentia.topics.sampler.sparse import add_listed
from latentia.topics.sampler.state import COUNT_MASK, STREAMS, TOPIC_SHIFT, Counts, Grid, Weights
from latentia.topics.sampler.sums import add_documents, add_words

_DRAWS = 1  # what the random stream is for
_UNROLLED_FROM = 100_000  # tokens; a smaller fit gains tenths of a second from a kernel that takes seconds to compile

# Given a packed word block and a change in the topic totals, returns the next shard's block and all others' changes.
Exchange = Callable[[IntArray, IntArray], tuple[IntArray, IntArray]]


class Setup(NamedTuple):
    """What all shards of a chain are told."""

    plan: Plan
    layout: Layout
    totals: IntArray  # (width,): tokens per topic, anchors included
    rounds: int  # those done
    shift: int = 0  # the bits after the point, where each passage has its own prior


@kernel
def _count_cells(grid: Grid, counts: Counts, cells: IntArray) -> None:
    width, mask = len(counts.totals), (1 << np.int64(grid.shift)) - 1
    for cell in cells:
        doc_block, block = divmod(cell, len(grid.schedule))
        for token in range(grid.cell_starts[cell], grid.cell_starts[cell + 1]):
            packed, topic = np.int64(grid.tokens[token]), np.int64(counts.assignments[token])
            counts.doc_topic[(grid.doc_starts[doc_block] + (packed >> np.int64(grid.shift))) * width + topic] += 1
            row = grid.row_starts[block] + (packed & mask)
            if row < grid.first_listed[block]:
                counts.word_topic[row * LANES + topic] += 1
            else:
                add_listed(counts.word_topic, Index(row) * VECTOR, Index(topic), width)


@kernel
def _pack(cells: IntArray, first_listed: int, blank: int, packed: IntArray) -> int:
    """Write the place and the value of each cell that is not empty; most are."""
    size = Index(0)
    for place in range(Index(len(cells))):
        packed[size, 0], packed[size, 1] = place, cells[place]
        size += Index(cells[place] != (blank if place >= Index(first_listed) else 0))
    return int(size)


def shard_bytes(n_tokens: float, n_passages: float, n_documents: float, n_words: int, n_topics: int) -> float:
    """Return the memory that a shard takes: its grid, assignments and counts, and the sums of its samples."""
    counts = padded(n_topics) * (2 * n_passages + 4 * n_words)
    return n_tokens * (4 + topic_type(n_topics).itemsize) + counts + 8 * n_topics * (n_documents + n_words)


class Shard:
    """Tables that make sampling fast. They live only while sampling does."""

    def __init__(self, setup: Setup, part: Part, assignments: IntArray, threads: int, exchange: Exchange | None = None):
        (self.plan, self.layout, totals, self.rounds, shift), self.part, self._exchange = setup, part, exchange
        plan, self.width = self.plan, padded(self.plan.n_topics)
        self.grid, lengths = build_grid(self.layout, part), np.diff(part.offsets)
        assignments = np.require(assignments, topic_type(plan.n_topics), ["C", "W", "A"])
        self.counts = Counts(
            assignments=reorder(self.layout, part, self.grid, assignments, to_grid=True),
            word_topic=aligned_zeros(int(self.layout.row_starts[-1]) * LANES, np.int32),
            doc_topic=aligned_zeros(
                len(lengths) * self.width, np.uint16 if lengths.max(initial=0) <= COUNT_MASK and not shift else np.int32
            ),
            totals=aligned_zeros(self.width, np.int64),
        )
        self.counts.totals[:] = totals
        n_own = len(part.doc_starts) - 1
        self._threads = min(busy_threads(threads), n_own)
        self._streams = [new_streams(self.width) for _ in range(self._threads)]
        shares = n_own if plan.sparse else -(-n_own // STREAMS)
        self._changes = np.zeros((max(shares, self._threads), self.width), np.int64)
        self._key = stream_key(plan.seed, _DRAWS, plan.chain, plan.n_topics)
        self._passages = self.counts.doc_topic.reshape(-1, self.width)
        self._priors = PriorTable(self._passages, part, shift, self._threads) if shift else None

    def _passage_rows(self) -> IntArray:
        """Return the passages' counts, in padded rows."""
        return self._priors.counts() if self._priors else self._passages

    def passage_counts(self) -> IntArray:
        """Return a copy of the passages' counts."""
        return self._passage_rows()[:, : self.plan.n_topics].astype(np.int32)

    def set_prior(self, prior: DocumentPrior) -> None:
        """Take the priors of this shard's passages."""
        assert self._priors
        self._priors.set_prior(prior)

    def set_coefficients(self, coefficients: FloatArray) -> None:
        """Change λ alone."""
        assert self._priors
        self._priors.set_coefficients(coefficients)

    def tables(self, key: np.uint64) -> Tables:
        """Draw what the next λ needs to know of this shard's passages."""
        assert self._priors
        return draw_tables(self._priors, key)

    def passage_likelihoods(self) -> FloatArray:
        """Return each block's log p(z) under its passages' own priors."""
        assert self._priors
        return self._priors.log_likelihoods()

    def _held(self) -> IntArray:
        return (self.part.first_block + self.rounds + np.arange(len(self.part.doc_starts) - 1)) % self.plan.n_blocks

    def held_words(self) -> IntArray:
        """Return the words whose counts are here now."""
        if not self._exchange:
            return np.arange(len(self.layout.word_blocks))
        return np.flatnonzero(np.isin(self.layout.word_blocks, self._held()))

    def _block(self, block: int) -> tuple[IntArray, int]:
        """Return a word block's cells, and where its lists begin."""
        start, end = self.layout.row_starts[block : block + 2] * LANES
        return self.counts.word_topic[start:end], int(self.layout.first_listed[block] * LANES - start)

    def _clear(self, block: int) -> IntArray:
        cells, first_listed = self._block(block)
        cells[:first_listed], cells[first_listed:] = 0, self.width << TOPIC_SHIFT
        return cells

    def _end_round(self, change: IntArray) -> None:
        leaving = self._held()[0]
        self.rounds += 1
        if self._exchange:
            cells, first_listed = self._block(leaving)
            packed = np.empty((len(cells) + 1, 2), np.int32)
            size = _pack(cells, first_listed, self.width << TOPIC_SHIFT, packed)
            block, others = self._exchange(packed[:size], change)
            self._clear(self._held()[-1])[block[:, 0]] = block[:, 1]
            self.counts.totals[:] += others

    def count(self) -> None:
        """Fill the tables, by passing the word blocks once round the shards."""
        layout, held, start = self.layout, self._held(), self.rounds
        for block in held:
            self._clear(block)
        anchors = self.plan.anchors[np.isin(layout.word_blocks[self.plan.anchors[:, 0]], held)]
        for word in np.unique(anchors[:, 0]):  # an anchor is counted like tokens that are in no document and never move
            _, topics, weights = anchors[anchors[:, 0] == word].T
            row = np.bincount(topics, weights, self.width).astype(np.int32)
            if layout.word_rows[word] >= layout.first_listed[layout.word_blocks[word]]:
                row = (np.arange(self.width) << TOPIC_SHIFT | row)[row > 0]
            self.counts.word_topic[layout.word_rows[word] * LANES :][: len(row)] = row
        for _ in range(self.plan.n_blocks):
            _count_cells(self.grid, self.counts, self.grid.schedule[self.rounds % self.plan.n_blocks])
            self._end_round(0 * self.counts.totals)
        self.rounds = start

    def sample(self, n_rounds: int, alpha: FloatArray, beta: float) -> None:
        """Run so many rounds. With none, only compile."""
        padded_alpha, n_words = aligned_zeros(self.width, np.float32), len(self.layout.word_rows)
        padded_alpha[: self.plan.n_topics] = alpha
        weights = Weights(padded_alpha, np.float32(beta), np.float32(beta * n_words), Index(self.plan.n_topics))
        if self._priors:
            padded_alpha[:] = 0
            weights = weights._replace(unit=self._priors.for_sampling())
        is_large = self.counts.totals.sum() >= _UNROLLED_FROM
        sample = round_kernel(self.width // LANES if is_large else ANY_WIDTH, self.plan.sparse)

        def work(board: IntArray, thread: int) -> None:
            sample(self.grid, self.counts, weights, self._streams[thread], self._changes, self._key, board)

        def run(size: int) -> None:
            run_rounds(work, range(self.rounds, self.rounds + size), len(self._changes), self._threads if size else 1)

        if not (self._exchange and n_rounds):
            run(n_rounds)
            self.rounds += n_rounds
            return
        for _ in range(n_rounds):
            before = self.counts.totals.copy()
            run(1)
            self._end_round(self.counts.totals - before)

    def _tally_words(self, total: int) -> Tally:
        if self._exchange or self.plan.sparse:
            spans = []
            for cells, first_listed in map(self._block, self._held()):
                spans += [(cells[:first_listed], -1), (cells[first_listed:], COUNT_MASK)]
        else:
            spans = [(self.counts.word_topic, -1)]
        parts = (tally_table(cells.reshape(-1, LANES), total, mask) for cells, mask in spans)
        return Tally.join(*(part._replace(columns=0 * part.columns) for part in parts))

    def _tally_documents(self, total: int) -> Tally:
        return Tally.join(tally_table(self._passage_rows(), total))

    def tallies(self) -> list[Tally]:
        """Tally the counts of this shard's documents, and of the words that it holds."""
        total = int(self.counts.totals.sum())
        return thread_map(lambda tally: tally(total), [self._tally_documents, self._tally_words], self._threads)

    def totals(self) -> IntArray:
        """Return the tokens per topic in the whole corpus."""
        return self.counts.totals.copy()

    def assignments(self) -> IntArray:
        """Return this shard's assignments in the corpus's order."""
        return reorder(self.layout, self.part, self.grid, self.counts.assignments, to_grid=False)

    def excerpts(self, words: IntArray, every: int) -> tuple[IntArray, IntArray]:
        """Return, by topic, the full rows of those words that are here, and of the corpus's every n-th passage."""
        size, rows = self.plan.n_topics, self._passage_rows()
        by_word = self.counts.word_topic[self.layout.word_rows[words] * LANES + np.arange(size)[:, None]]
        by_passage = rows[-self.part.first_document % every :: every, :size].T.astype(np.int32, order="C")
        return by_word * np.isin(words, self.held_words()), by_passage

    def open_sums(self, of_document: IntArray, earlier: tuple[Any, FloatArray, FloatArray] | None) -> None:
        """Begin to add up samples, for the documents that these runs of passages make."""
        self._of_document = np.array(of_document)
        self._word_sums = np.zeros((2, len(self.layout.word_rows), self.plan.n_topics), np.float32)
        self._doc_sums = np.zeros((2, len(of_document) - 1, self.plan.n_topics), np.float32)
        if earlier:
            self._word_sums[:, earlier[0]], self._doc_sums[:] = earlier[1:]
        self._add(np.zeros(0, np.int64), np.zeros((2, 0, 1), np.float32))  # which compiles

    def _add(self, words: IntArray, documents: FloatArray) -> None:
        scratch = np.zeros(self.width, np.float32)
        jobs = [functools.partial(add_documents, self._passage_rows(), self._of_document, scratch, documents)]
        for some in np.array_split(words, self._threads):
            jobs.append(functools.partial(add_words, self.layout, self.counts.word_topic, some, self._word_sums))
        thread_map(lambda job: job(), jobs, self._threads)

    def add_sample(self, afresh: bool) -> IntArray:
        """Add the present counts. Return those of the first and the last document, which other shards may share."""
        if afresh:
            self._word_sums[:, self.held_words()] = self._doc_sums[:] = 0
        self._add(self.held_words(), self._doc_sums)
        rows, edges = self._passage_rows()[:, : self.plan.n_topics], self._of_document
        return np.array([rows[first:last].sum(axis=0, dtype=np.int64) for first, last in (edges[:2], edges[-2:])])

    def sums(self) -> tuple[Any, FloatArray, FloatArray]:
        """Return the words that are here, their sums and the documents'. A lone shard copies nothing."""
        words: Any = self.held_words() if self._exchange else slice(None)
        return words, self._word_sums[:, words], self._doc_sums
