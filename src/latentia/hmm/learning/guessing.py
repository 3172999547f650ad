"""The states of words that training never saw, guessed from rare words that look like them (Brants, 2000).

A word's keys are its shape, and then its shape with its last one to four letters. Each key's counts of
states are smoothed towards those of the key before it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray

_RARE = 3  # occurrences, at most
_ENDING = 4
_BACK_OFF = 3.0  # the count that the shorter key is worth


def _keys(word: str) -> list[str]:
    case = "A" if word.isupper() else "Aa" if word[:1].isupper() else "a" if any(map(str.isalpha, word)) else ""
    digits = "9" if any(map(str.isdigit, word)) else ""
    marks = "" if word.isalnum() else "-"
    shape = case + digits + marks
    return ["*", *(f"{shape}|{word.lower()[len(word) - size :]}" for size in range(min(len(word), _ENDING) + 1))]


class Guesser(NamedTuple):
    """How often rare words with each key were in each state."""

    keys: Sequence[str]
    counts: FloatArray  # (keys, states)

    @classmethod
    def learn(cls, words: Sequence[str], counts: FloatArray) -> "Guesser":
        """Learn from the (words, states) counts."""
        rare = np.flatnonzero(counts.sum(axis=1) <= _RARE).tolist()
        places = {"*": 0}
        pairs = [(places.setdefault(key, len(places)), word) for word in rare for key in _keys(words[word])]
        table = np.zeros((len(places), counts.shape[1]))
        rows, owners = np.array(pairs, np.int64).reshape(-1, 2).T
        np.add.at(table, rows, counts[owners])
        return cls(list(places), table)

    def log_likelihoods(self, words: Sequence[str], occupancy: FloatArray, n_steps: int) -> FloatArray:
        """Return log p(word | state) by Bayes' rule, as if each word had been seen once."""
        places = {key: at for at, key in enumerate(self.keys)}
        usual = occupancy + 1e-12
        found = np.tile(usual, (len(words), 1))
        for shares, word in zip(found, words, strict=True):
            for counts in (self.counts[places[key]] for key in _keys(word) if key in places):
                shares[:] = (counts + _BACK_OFF * shares) / (counts.sum() + _BACK_OFF)
        return np.log(found / usual / max(n_steps, 1))
