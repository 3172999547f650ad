"""Documents as runs of word ids: the form that all input takes before anything is dropped."""

import collections
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from latentia.core.arrays import BoolArray, IntArray, offsets_of, ranges
from latentia.core.errors import InputError
from latentia.core.memory import require_memory

MOST_TOKENS = 2**31 - 1


class Tokens(NamedTuple):
    """Document d is `words[offsets[d] : offsets[d + 1]]`."""

    words: IntArray  # (tokens,) int32, indices into `vocabulary`
    offsets: IntArray  # (documents + 1,) int64
    vocabulary: list[str]

    def keep(self, mask: BoolArray) -> "Tokens":
        """Return the tokens where `mask` is true. Every document keeps its place."""
        if mask.all():
            return self
        kept = np.flatnonzero(mask)
        return Tokens(self.words[kept], np.searchsorted(kept, self.offsets), self.vocabulary)

    def rename(self, new_ids: IntArray, vocabulary: list[str]) -> "Tokens":
        """Return the tokens under another vocabulary, without the words whose new id is -1."""
        words = new_ids.astype(np.int32)[self.words]
        return Tokens(words, self.offsets, vocabulary).keep(words >= 0)

    def select(self, documents: IntArray) -> "Tokens":
        """Return these documents, in this order."""
        lengths = np.diff(self.offsets)[documents]
        return Tokens(self.words[ranges(self.offsets[documents], lengths)], offsets_of(lengths), self.vocabulary)

    def matrix(self) -> Any:
        """Return the sparse document-term matrix."""
        shape = (len(self.offsets) - 1, len(self.vocabulary))
        ones = np.ones(len(self.words), np.int32)
        counts = scipy.sparse.csr_array((ones, self.words, self.offsets), shape, copy=True)
        counts = counts.tocsc()  # a transpose sorts in linear time
        counts.sum_duplicates()
        return counts.tocsr()


def new_index() -> collections.defaultdict[str, int]:
    """Return a dictionary that numbers its keys from 0 as they are first looked up."""
    return collections.defaultdict(itertools.count().__next__)


def number_words(documents: Iterable[Sequence[str]]) -> Tokens:
    """Number the words of token lists, in the order in which they first occur."""
    index, lengths = new_index(), []

    def measured() -> Iterable[Sequence[str]]:
        for document in documents:
            lengths.append(len(document))
            yield document

    # One pass that never leaves C for a token.
    words = np.fromiter(map(index.__getitem__, itertools.chain.from_iterable(measured())), np.int32)
    return Tokens(words, offsets_of(lengths), list(index))


def expand_counts(counts: Any, vocabulary: list[str], source: str) -> Tokens:
    """Return the tokens of a sparse matrix of whole counts: each document's words in rising order."""
    counts = scipy.sparse.csr_array(counts, copy=True)
    counts.sum_duplicates()
    total = float(counts.data.sum(dtype=float))
    if total > MOST_TOKENS:
        raise InputError(f"{source}: the counts add up to {total:.3g} tokens; the limit is {MOST_TOKENS:,}.")
    require_memory(16 * total, f"{source}: its {total:,.0f} tokens", "Model a sample of the documents.")
    repeats = counts.data.astype(np.int64)
    return Tokens(np.repeat(counts.indices.astype(np.int32), repeats), offsets_of(repeats)[counts.indptr], vocabulary)
