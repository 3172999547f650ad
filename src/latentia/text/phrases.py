"""Finding and joining phrases: neighbours that occur together far more often than by chance.

A pair's score is its normalised pointwise mutual information, log(p(ab) / (p(a) p(b))) / −log p(ab)
(Bouma, "Normalized (pointwise) mutual information in collocation extraction", 2009).
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

from latentia.core.arrays import BoolArray, IntArray, tally
from latentia.text.tokens import Tokens
from latentia.text.words import BREAK

Pairs = list[tuple[str, str]]  # best first

LEAST_SCORE = 0.5
LEAST_COUNT = 5  # or one in 100,000 tokens, if that is more
JOINER = "_"


def _neighbours(tokens: Tokens, may_join: BoolArray) -> IntArray:
    """Return the places where one of these words is followed by another."""
    joins = may_join[tokens.words]
    followed = np.append(joins[:-1] & joins[1:], False)
    followed[tokens.offsets[1:] - 1] = False
    return np.flatnonzero(followed)


def find_pairs(tokens: Tokens) -> Pairs:
    """Return the pairs that are phrases."""
    words, total = tokens.vocabulary, len(tokens.words)
    alone, least = tally(tokens.words, len(words)), max(LEAST_COUNT, total // 100_000)
    may_join = np.array([word != BREAK for word in words], bool) & (alone >= least)
    if not may_join.any():
        return []
    counts = scipy.sparse.csr_array((len(words), len(words)), dtype=np.int64)
    for batch in tokens.batches(8):
        places = _neighbours(batch, may_join)
        cells = batch.words[places], batch.words[places + 1]
        counts += scipy.sparse.csr_array((np.ones(len(places), np.int64), cells), counts.shape)
    pairs = counts.tocoo()
    first, second, joint = pairs.row, pairs.col, pairs.data / total
    scores = np.log(joint / ((alone[first] / total) * (alone[second] / total))) / -np.log(joint)
    chosen = np.flatnonzero((scores >= LEAST_SCORE) & (pairs.data >= least) & (first != second))
    return [pair for _, pair in sorted((-scores[at], (words[first[at]], words[second[at]])) for at in chosen)]


def join_pairs(tokens: Tokens, pairs: Pairs) -> tuple[Tokens, BoolArray]:
    """Join the pairs, the better one where two overlap. Also return which tokens still start a word."""
    index, size = {word: number for number, word in enumerate(tokens.vocabulary)}, len(tokens.vocabulary)
    pairs = [(first, second) for first, second in pairs if first in index and second in index]
    starts = np.ones(len(tokens.words), bool)
    if not pairs:
        return tokens, starts
    ids = np.array([(index[first], index[second]) for first, second in pairs])
    known, may_join = ids @ [size, 1], np.isin(np.arange(size), ids)
    joined, order = np.array([index.setdefault(JOINER.join(pair), len(index)) for pair in pairs]), np.argsort(known)

    def parts() -> Iterator[Tokens]:
        left = starts
        for batch in tokens.batches():
            places = _neighbours(batch, may_join)
            found = batch.words[places].astype(np.int64) * size + batch.words[places + 1]
            nearest = order[np.minimum(np.searchsorted(known[order], found), len(known) - 1)]
            ranks = np.full(len(batch.words) + 2, len(known))  # with a margin at each end
            ranks[places + 1] = np.where(known[nearest] == found, nearest, len(known))
            winners = np.flatnonzero((ranks[1:-1] < ranks[:-2]) & (ranks[1:-1] < ranks[2:]))
            words, (own, left) = batch.words.copy(), np.split(left, [len(batch.words)])
            words[winners], own[winners + 1] = joined[ranks[winners + 1]], False
            yield batch._replace(words=words).keep(own)

    return Tokens.join(parts(), list(index)), starts
