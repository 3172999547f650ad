"""Documents as runs of word ids: the form that all input takes before anything is dropped."""

import collections
import itertools
import operator
import struct
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from latentia.core.arrays import BoolArray, IntArray, batches, offsets_of, ranges
from latentia.core.memory import require_memory
from latentia.text.texts import SpooledIds

BATCH = 1 << 18  # tokens that are worked on at once, so that what is made on the way stays small
_LONG_DOCUMENT = 32  # words


class Tokens(NamedTuple):
    """Document d is `words[offsets[d] : offsets[d + 1]]`."""

    words: IntArray  # (tokens,) int32, indices into `vocabulary`
    offsets: IntArray  # (documents + 1,) int64
    vocabulary: list[str]

    @classmethod
    def join(cls, parts: Iterable["Tokens"], vocabulary: list[str], spooled: bool = False) -> "Tokens":
        """Return the parts' documents, end to end. Spooled ones stay in a file, and serve only as `batches`."""
        words: Any = SpooledIds() if spooled else bytearray()  # which grows in place, so nothing is held twice
        lengths = [np.zeros(0, np.int64)]
        for part in parts:
            words.extend(np.ascontiguousarray(part.words, np.int32).view(np.uint8).data)
            lengths.append(np.diff(part.offsets))
        return cls(
            words if spooled else np.frombuffer(words, np.int32), offsets_of(np.concatenate(lengths)), vocabulary
        )

    @classmethod
    def merge(cls, parts: Iterable["Tokens"], spooled: bool = False) -> "Tokens":
        """Join parts that have vocabularies of their own."""
        index = new_index()
        ids = ((np.fromiter(map(index.__getitem__, part.vocabulary), np.int32), part) for part in parts)
        joined = cls.join((part._replace(words=own[part.words]) for own, part in ids), [], spooled)
        return joined._replace(vocabulary=list(index))

    def batches(self, times: int = 1) -> Iterator["Tokens"]:
        """Yield the documents, so many times a batch at once."""
        for first, end in batches(self.offsets, max(times * BATCH, len(self.vocabulary))):
            offsets = self.offsets[first : end + 1]
            yield Tokens(self.words[offsets[0] : offsets[-1]], offsets - offsets[0], self.vocabulary)

    def keep(self, mask: BoolArray) -> "Tokens":
        """Return the tokens where `mask` is true. Every document keeps its place."""
        if mask.all():
            return self
        kept = np.flatnonzero(mask)
        return Tokens(self.words[kept], np.searchsorted(kept, self.offsets), self.vocabulary)

    def rename(self, new_ids: IntArray, vocabulary: list[str]) -> "Tokens":
        """Return the tokens under another vocabulary, without the words whose new id is -1."""
        ids = new_ids.astype(np.int32)
        renamed = (batch._replace(words=ids[batch.words]) for batch in self.batches())
        return Tokens.join((batch.keep(batch.words >= 0) for batch in renamed), vocabulary)

    def alphabetical(self) -> "Tokens":
        """Sort the vocabulary. In the order of first occurrence, it would spell out the first document."""
        order = sorted(range(len(self.vocabulary)), key=self.vocabulary.__getitem__)
        return self.rename(np.argsort(order), [self.vocabulary[word] for word in order])

    def select(self, documents: IntArray) -> "Tokens":
        """Return these documents, in this order."""
        starts, lengths = self.offsets[documents], np.diff(self.offsets)[documents]
        runs = (slice(*run) for run in batches(offsets_of(lengths), BATCH))
        parts = (Tokens(self.words[ranges(starts[run], lengths[run])], offsets_of(lengths[run]), []) for run in runs)
        return Tokens.join(parts, self.vocabulary)

    def matrix(self) -> Any:
        """Return the sparse document-term matrix."""
        shape = (len(self.offsets) - 1, len(self.vocabulary))
        ones = np.ones(len(self.words), np.int32)
        counts = scipy.sparse.csr_array((ones, self.words.astype(np.int32), self.offsets.copy()), shape)
        counts = counts.tocsc()  # a transpose sorts in linear time
        counts.sum_duplicates()
        return counts.tocsr()


def new_index() -> collections.defaultdict[str, int]:
    """Return a dictionary that numbers its keys from 0 as they are first looked up."""
    return collections.defaultdict(itertools.count().__next__)


def number_words(documents: Iterable[Sequence[str]]) -> Tokens:
    """Number the words of token lists, in the order in which they first occur."""
    index, words, lengths = new_index(), array("i"), []
    for document in documents:
        lengths.append(length := len(document))
        if length < _LONG_DOCUMENT:
            words.extend(map(index.__getitem__, document))
        else:  # one call looks all words up, and one packs their ids: a sixth faster than any iterator
            words.frombytes(struct.pack(f"{length}i", *operator.itemgetter(*document)(index)))
    return Tokens(np.frombuffer(words, np.int32), offsets_of(lengths), list(index))


def require_tokens_fit(total: float, source: str) -> None:
    """Raise if counts add up to more tokens than could be sampled."""
    require_memory(10 * total, f"{source}: its {total:,.0f} tokens", "Check the counts, or model fewer documents.")


def expand_counts(counts: Any, vocabulary: list[str], source: str) -> Tokens:
    """Return the tokens of a sparse matrix of whole counts: each document's words in rising order."""
    counts = scipy.sparse.csr_array(counts, copy=True)
    counts.sum_duplicates()
    require_tokens_fit(counts.data.sum(dtype=float), source)
    repeats = counts.data.astype(np.int64)
    return Tokens(np.repeat(counts.indices.astype(np.int32), repeats), offsets_of(repeats)[counts.indptr], vocabulary)
