"""Coherence: whether a topic's top words turn up in the same documents.

With p the share of documents that hold a word or a pair, each measure is a mean over pairs:

    NPMI  = log((p(a, b) + ε) / (p(a) p(b))) / −log(p(a, b) + ε)      from −1 (never together) to 1
    UMass = log((p(a, b) + ε) / p(a)), a ranked above b               at most 0

These are the definitions, with ε = 1e-12, in Röder, Both and Hinneburg, "Exploring the space of
topic coherence measures" (2015). A word's documents are a row of bits, so a pair costs one AND and
one count of bits for every 64 documents.
"""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import kernel
from latentia.core.errors import InputError
from latentia.text.tokens import Tokens

_EPSILON = 1e-12


@kernel
def _mark_documents(words: IntArray, offsets: IntArray, rows: IntArray, bits: IntArray) -> None:
    for document in range(len(offsets) - 1):
        column, bit = bits[document >> 6], np.uint64(1) << np.uint64(document & 63)
        for token in range(offsets[document], offsets[document + 1]):
            column[rows[words[token]]] |= bit


def _shared_documents(top_words: IntArray, documents: Tokens) -> IntArray:
    """Return, of shape (topics, n, n), how many documents hold each pair of a topic's words."""
    needed = np.unique(top_words)
    rows = np.full(len(documents.vocabulary), len(needed))  # all other words share one row, which saves a branch
    rows[needed] = np.arange(len(needed))
    bits = np.zeros((len(documents.offsets) // 64 + 1, len(needed) + 1), np.uint64)
    _mark_documents(documents.words, documents.offsets, rows, bits)
    by_word = np.ascontiguousarray(bits.T)
    sets = (by_word[rows[words]] for words in top_words)
    return np.array([np.bitwise_count(held[:, None] & held).sum(axis=2) for held in sets])


class WordPairs(NamedTuple):
    """How often each topic's top words, and each pair of them, occur in documents."""

    shared: IntArray  # (topics, n, n): the documents that hold both words; on the diagonal, the one
    n_documents: int

    @classmethod
    def of(cls, top_words: IntArray, documents: Tokens) -> "WordPairs":
        """Count them in one pass over the tokens."""
        n_documents = int(np.count_nonzero(np.diff(documents.offsets)))
        if not n_documents:
            raise InputError("No document has a word that the model knows, so coherence cannot be measured.")
        return cls(_shared_documents(top_words, documents), n_documents)

    def coherence(self, measure: str) -> FloatArray:
        """Return each topic's coherence. A word that no document holds is never together with another."""
        if measure not in ("npmi", "umass"):
            raise InputError(f"The coherence measure must be 'npmi' or 'umass', not {measure!r}.")
        higher, lower = np.triu_indices(self.shared.shape[1], 1)
        if not len(higher):
            return np.zeros(len(self.shared))
        shared = self.shared / self.n_documents
        both = shared[:, higher, lower] + _EPSILON
        first = shared[:, higher, higher]
        second = shared[:, lower, lower]
        if measure == "umass":
            return np.log(both / np.where(first > 0, first, 1)).mean(axis=1)
        npmi = np.log(both / np.where(first * second > 0, first * second, 1)) / -np.log(both)
        return np.where(both > 1, 0, npmi).mean(axis=1)  # words in every document say nothing about each other


def coherence(top_words: IntArray, documents: Tokens, measure: str = "npmi") -> FloatArray:
    """Return each topic's coherence in these documents."""
    return WordPairs.of(top_words, documents).coherence(measure)
