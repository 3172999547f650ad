"""Sums of counts and of their squares over spaced samples: enough for estimates and for intervals."""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import kernel
from latentia.core.vector import LANES
from latentia.topics.sampler.chain import Chain
from latentia.topics.sampler.layout import Layout
from latentia.topics.sampler.state import COUNT_MASK, TOPIC_SHIFT

SAMPLES = 50


class Sums(NamedTuple):
    """The cells of a (rows, topics) table that some sample had a count in."""

    cells: IntArray  # flat indices, rising
    counts: FloatArray
    squares: FloatArray

    @classmethod
    def of(cls, tables: FloatArray) -> "Sums":
        """Keep the non-zero cells of a (2, rows, topics) array."""
        cells = np.flatnonzero(tables[0] > 0)
        return cls(cells, tables[0].ravel()[cells], tables[1].ravel()[cells])

    def table(self, values: FloatArray, n_rows: int, n_topics: int) -> FloatArray:
        """Return the whole table that has `values` in these cells."""
        table = np.zeros(n_rows * n_topics)
        table[self.cells] = values
        return table.reshape(n_rows, n_topics)


class Averages(NamedTuple):
    """What the samples have in sum."""

    sweeps: IntArray  # (samples,): when each was taken
    totals: IntArray  # (samples, topics): tokens per topic
    words: Sums
    documents: Sums  # whole documents, not passages


def sampling_sweeps(start: int, end: int, earlier: Averages | None) -> tuple[range, Averages | None]:
    """Return when a run from `start` to `end` takes samples, and which earlier ones it adds to.

    Samples come from the second half of the whole chain. A short resume cannot fill that, so it
    keeps the earlier samples, for as long as they all lie past the chain's first quarter.
    """
    if earlier is not None and (2 * start <= end or 4 * earlier.sweeps[0] <= end):
        earlier = None
    first = max(start, end // 2)
    spacing = max(1, (end // 2 if earlier else end - first) // SAMPLES)
    return range(end, first, -spacing)[::-1], earlier


@kernel
def _add_words(layout: Layout, table: IntArray, sums: FloatArray) -> None:
    n_topics = sums.shape[2]
    for word in range(sums.shape[1]):
        row, counts, squares = table[layout.word_rows[word] * LANES :], sums[0, word], sums[1, word]
        if layout.word_rows[word] < layout.first_listed:
            for topic in range(n_topics):
                count = np.float32(row[topic])
                counts[topic] += count
                squares[topic] += count * count
        else:
            for entry in row:
                topic, count = entry >> TOPIC_SHIFT, np.float32(entry & COUNT_MASK)
                if topic >= n_topics:
                    break
                counts[topic] += count
                squares[topic] += count * count


@kernel
def _add_documents(table: IntArray, of_document: IntArray, whole: FloatArray, sums: FloatArray) -> None:
    for document in range(sums.shape[1]):
        whole[:] = 0
        for passage in range(of_document[document], of_document[document + 1]):
            row = table[passage]
            for topic in range(len(whole)):
                whole[topic] += np.float32(row[topic])
        counts, squares = sums[0, document], sums[1, document]
        for topic in range(len(counts)):
            counts[topic] += whole[topic]
            squares[topic] += whole[topic] * whole[topic]


class Collector:
    """Adds up a chain's samples."""

    def __init__(self, chain: Chain, of_document: IntArray, earlier: Averages | None) -> None:
        self._chain, self._of_document = chain, of_document
        self._words = np.zeros((2, chain.n_words, chain.plan.n_topics), np.float32)
        self._documents = np.zeros((2, len(of_document) - 1, chain.plan.n_topics), np.float32)
        self._sweeps: list[int] = []
        self._totals: list[IntArray] = []
        if earlier:
            self._sweeps, self._totals = earlier.sweeps.tolist(), list(earlier.totals)
            for tables, sums in (self._words, earlier.words), (self._documents, earlier.documents):
                tables.reshape(2, -1)[:, sums.cells] = sums.counts, sums.squares

    def _add_to(self, words: FloatArray, documents: FloatArray) -> None:
        chain = self._chain
        _add_words(chain.layout, chain.counts.word_topic, words)
        passages = chain.counts.doc_topic.reshape(-1, chain.width)
        _add_documents(passages, self._of_document, np.zeros(chain.width, np.float32), documents)

    def compile(self) -> None:
        """Have the kernels ready, by adding to tables with no rows."""
        self._add_to(*np.zeros((2, 2, 0, 1), np.float32))

    def add(self) -> None:
        """Take the chain's present state as a sample."""
        chain = self._chain
        self._add_to(self._words, self._documents)
        self._sweeps.append(chain.sweeps)
        self._totals.append((chain.counts.totals - chain.anchored)[: chain.plan.n_topics])

    def result(self) -> Averages:
        """Return the sums; if no sample was taken, those of the present state alone."""
        if not self._sweeps:
            self.add()
        return Averages(np.array(self._sweeps), np.array(self._totals), Sums.of(self._words), Sums.of(self._documents))
