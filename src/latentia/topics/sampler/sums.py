"""Adding a sample's counts to the sums of all samples."""

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import kernel
from latentia.core.vector import LANES
from latentia.topics.sampler.layout import Layout
from latentia.topics.sampler.state import COUNT_MASK, TOPIC_SHIFT


@kernel
def add_words(layout: Layout, table: IntArray, words: IntArray, sums: FloatArray) -> None:
    """Add these words' counts to `sums[0]`, and their squares to `sums[1]`."""
    n_topics = sums.shape[2]
    for word in words:
        row, counts, squares = table[layout.word_rows[word] * LANES :], sums[0, word], sums[1, word]
        if layout.word_rows[word] < layout.first_listed[layout.word_blocks[word]]:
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
def add_documents(table: IntArray, of_document: IntArray, whole: FloatArray, sums: FloatArray) -> None:
    """Do the same for documents, each of which is the sum of its passages."""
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
