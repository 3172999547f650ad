"""Finding and joining phrases: neighbours that occur together far more often than by chance.

A pair's score is its normalised pointwise mutual information, log(p(ab) / (p(a) p(b))) / −log p(ab)
(Bouma, "Normalized (pointwise) mutual information in collocation extraction", 2009).
"""

from collections.abc import Collection, Iterator

import numpy as np
import regex
import scipy.sparse

from latentia.core.arrays import BoolArray, IntArray, tally
from latentia.text.scanning import BREAK
from latentia.text.terms import JOINER
from latentia.text.tokens import Tokens

Pairs = list[tuple[str, str]]  # best first

LEAST_SCORE = 0.5
LEAST_COUNT = 5  # or one in 100,000 tokens, if that is more
_LEAST_SHARE = 0.4  # of the rarer part's tokens, that stand in a name
_CHARACTER = regex.compile(r"\p{Han}")


def _neighbours(tokens: Tokens, may_join: BoolArray) -> IntArray:
    """Return the places where one of these words is followed by another."""
    joins = may_join[tokens.words]
    followed = np.append(joins[:-1] & joins[1:], False)
    followed[tokens.offsets[1:] - 1] = False
    return np.flatnonzero(followed)


def find_pairs(tokens: Tokens, apart: Collection[str]) -> Pairs:
    """Return the pairs that are phrases. The words `apart` are in none."""
    return _find(tokens, np.array([word != BREAK and word not in apart for word in tokens.vocabulary], bool), 0)


def find_names(tokens: Tokens, apart: Collection[str], earlier: list[Pairs]) -> Pairs:
    """Return the pairs of single Chinese characters, or of the `earlier` pairs, that belong together.

    A dictionary leaves a word that it lacks as single characters, and most such words are names.
    """
    joined = {first + second for pairs in earlier for first, second in pairs}
    may_join = [
        word in joined or (bool(_CHARACTER.fullmatch(word)) and word not in apart) for word in tokens.vocabulary
    ]
    return _find(tokens, np.array(may_join, bool), _LEAST_SHARE)


def _find(tokens: Tokens, may_join: BoolArray, least_share: float) -> Pairs:
    words, total = tokens.vocabulary, len(tokens.words)
    alone, least = tally(tokens.words, len(words)), max(LEAST_COUNT, total // 100_000)
    may_join = may_join & (alone >= least)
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
    is_frequent = pairs.data >= np.maximum(least, least_share * np.minimum(alone[first], alone[second]))
    chosen = np.flatnonzero((scores >= LEAST_SCORE) & is_frequent & (first != second))
    return [pair for _, pair in sorted((-scores[at], (words[first[at]], words[second[at]])) for at in chosen)]


def join_pairs(tokens: Tokens, pairs: Pairs, joiner: str = JOINER) -> tuple[Tokens, BoolArray]:
    """Join the pairs, the better one where two overlap. Also return which tokens still start a word."""
    index, size = {word: number for number, word in enumerate(tokens.vocabulary)}, len(tokens.vocabulary)
    pairs = [(first, second) for first, second in pairs if first in index and second in index]
    starts = np.ones(len(tokens.words), bool)
    if not pairs:
        return tokens, starts
    ids = np.array([(index[first], index[second]) for first, second in pairs])
    known, may_join = ids @ [size, 1], np.isin(np.arange(size), ids)
    joined, order = np.array([index.setdefault(joiner.join(pair), len(index)) for pair in pairs]), np.argsort(known)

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
