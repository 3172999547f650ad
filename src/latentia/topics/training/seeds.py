"""Seed words: a prior that ties chosen words to chosen topics.

A seed word's β in its topic is raised by the number of times that the word occurs in the corpus.
That draws the word's documents to the topic from the first sweep on, whatever the corpus's size,
and still lets the word appear in other topics where the text calls for it.
"""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from latentia.core.arrays import IntArray, tally
from latentia.core.errors import InputError, nearest, whole_number
from latentia.core.parameters import parameter
from latentia.text.phrases import JOINER
from latentia.text.prepared import Prepared
from latentia.topics.sampler.plan import NO_ANCHORS
from latentia.wording import listed

SeedWords = Mapping[Any, Iterable[Any]] | Sequence[Iterable[Any]]  # keyed by topic number, by name, or by place


def _by_topic(seed_words: SeedWords, n_topics: int) -> dict[int, Iterable[Any]]:
    if not isinstance(seed_words, Mapping | list | tuple):
        raise InputError("seed_words must be a list of word lists, or a dictionary from a topic to its words.")
    if len(seed_words) > n_topics:
        raise InputError(
            f"There are seed words for {len(seed_words)} topics, and only {n_topics} topics. "
            f"Raise {parameter('n_components')}."
        )
    if not isinstance(seed_words, Mapping):
        return dict(enumerate(seed_words))
    if all(isinstance(key, str) for key in seed_words):
        return dict(enumerate(seed_words.values()))
    return {whole_number(key, "A seeded topic", 0, n_topics - 1): words for key, words in seed_words.items()}


def anchors_of(seed_words: SeedWords | None, corpus: Prepared, n_topics: int) -> IntArray:
    """Return a row of word, topic and added count for each seed word that the corpus has."""
    if seed_words is None:
        return NO_ANCHORS
    counts, rows = tally(corpus.tokens.words, len(corpus.tokens.vocabulary)), set()
    for topic, given in _by_topic(seed_words, n_topics).items():
        if isinstance(given, str):
            raise InputError(f"The seed words of topic {topic} must be a list, not the string {given!r}.")
        words = [JOINER.join(str(word).split()) for word in given]
        ids = corpus.rules.lookup(words).tolist()
        missing = [word for word, found in zip(words, ids, strict=True) if found < 0 or not counts[found]]
        if missing and len(missing) == len(words):
            known = np.array(corpus.tokens.vocabulary, object)[counts > 0]
            raise InputError(
                f"No seed word of topic {topic} is in the vocabulary: {listed(missing)}."
                f"{nearest(missing[0], known)} Stop words and rare words cannot be seeds."
            )
        if missing:
            warnings.warn(f"Left out seed words that are not in the vocabulary: {listed(missing)}.", stacklevel=2)
        rows |= {(word, topic, int(counts[word])) for word in ids if word >= 0 and counts[word]}
    return np.array(sorted(rows), np.int64).reshape(-1, 3)
