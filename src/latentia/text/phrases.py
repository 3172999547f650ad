"""Finding and joining phrases: neighbours that occur together far more often than by chance.

A pair's score is its normalised pointwise mutual information, log(p(ab) / (p(a) p(b))) / −log p(ab)
(Bouma, "Normalized (pointwise) mutual information in collocation extraction", 2009).
"""

import numpy as np

from latentia.core.arrays import BoolArray, IntArray, tally
from latentia.text.tokens import Tokens
from latentia.text.words import BREAK

Pairs = list[tuple[str, str]]  # best first

LEAST_SCORE = 0.5
LEAST_COUNT = 5  # or one in 100,000 tokens, if that is more
JOINER = "_"


def _neighbours(tokens: Tokens) -> tuple[IntArray, IntArray]:
    """Return the places where a word is followed by another, and a number for each such pair."""
    is_word = np.array([word != BREAK for word in tokens.vocabulary], bool)[tokens.words]
    followed = np.append(is_word[:-1] & is_word[1:], False)
    followed[tokens.offsets[1:] - 1] = False
    places = np.flatnonzero(followed)
    return places, tokens.words[places].astype(np.int64) * len(tokens.vocabulary) + tokens.words[places + 1]


def find_pairs(tokens: Tokens) -> Pairs:
    """Return the pairs that are phrases."""
    size, total = len(tokens.vocabulary), len(tokens.words)
    pairs, together = np.unique(_neighbours(tokens)[1], return_counts=True)
    first, second = np.divmod(pairs, size)
    alone = tally(tokens.words, size) / max(total, 1)
    joint = together / max(total, 1)
    scores = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
    chosen = np.flatnonzero(
        (scores >= LEAST_SCORE) & (together >= max(LEAST_COUNT, total // 100_000)) & (first != second)
    )
    words = tokens.vocabulary
    return [pair for _, pair in sorted((-scores[at], (words[first[at]], words[second[at]])) for at in chosen)]


def join_pairs(tokens: Tokens, pairs: Pairs) -> tuple[Tokens, BoolArray]:
    """Join the pairs, the better one where two overlap. Also return which tokens still start a word."""
    index, size = {word: number for number, word in enumerate(tokens.vocabulary)}, len(tokens.vocabulary)
    pairs = [(first, second) for first, second in pairs if first in index and second in index]
    starts = np.ones(len(tokens.words), bool)
    if not pairs:
        return tokens, starts
    known = np.array([index[first] * size + index[second] for first, second in pairs])
    places, found = _neighbours(tokens)
    order = np.argsort(known)
    nearest = order[np.minimum(np.searchsorted(known[order], found), len(known) - 1)]
    ranks = np.full(len(tokens.words) + 2, len(known))  # with a margin at each end
    ranks[places + 1] = np.where(known[nearest] == found, nearest, len(known))
    winners = np.flatnonzero((ranks[1:-1] < ranks[:-2]) & (ranks[1:-1] < ranks[2:]))
    joined = np.array([index.setdefault(JOINER.join(pair), len(index)) for pair in pairs])
    words = tokens.words.copy()
    words[winners] = joined[ranks[winners + 1]]
    starts[winners + 1] = False
    return Tokens(words, tokens.offsets, list(index)).keep(starts), starts
