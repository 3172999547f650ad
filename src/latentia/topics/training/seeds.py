"""Seed words: a prior that ties chosen words to chosen topics.

A seed word's β in its topic is raised by the number of times that the word occurs in the corpus.
That draws the word's documents to the topic from the first sweep on, whatever the corpus's size,
and still lets the word appear in other topics where the text calls for it.
"""

import fnmatch
import glob
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from latentia.core.arrays import IntArray, tally
from latentia.core.errors import InputError, nearest, whole_number
from latentia.core.parameters import parameter
from latentia.text.prepared import Prepared
from latentia.text.scanning import BREAK
from latentia.text.terms import JOINER, term_of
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


def _matches(seed: str, corpus: Prepared, counts: IntArray) -> dict[int, int]:
    """Return the words that a seed stands for, with the count that each adds.

    A star stands for any letters. A phrase that is not one word of the vocabulary stands for those of its words that
    are, and each adds the count of the rarest, which is the most that the phrase can have.
    """
    rules, term = corpus.rules, JOINER.join(seed.split())
    if (word := int(rules.lookup([term])[0])) >= 0:
        return {word: int(counts[word])} if counts[word] else {}
    if term.strip("*") and "*" in term and " " not in seed.strip():
        pattern = "*".join(map(glob.escape, term_of(term, rules.language).split("*")))
        found = (fnmatch.fnmatchcase(word, pattern) for word in rules.spelled(rules.vocabulary))
        return {word: int(counts[word]) for word, is_match in enumerate(found) if is_match and counts[word]}
    parts = seed.split()
    if len(parts) == 1 and rules.from_text:  # such as well-being, or a Korean noun with its particle
        tokens, _ = rules.scan([seed])
        parts = [tokens.vocabulary[word] for word in tokens.words if tokens.vocabulary[word] != BREAK]
    if parts == [seed]:
        return {}
    joined = _matches(JOINER.join(parts), corpus, counts) if "*" in seed and len(parts) > 1 else {}
    reasons = rules.reasons(rules.spelled(parts))
    each = [_matches(part, corpus, counts) for part, reason in zip(parts, reasons, strict=True) if reason is None]
    if joined or not (each and all(each)):
        return joined
    most = min(sum(words.values()) for words in each)
    return {word: min(count, most) for words in each for word, count in words.items()}


def anchors_of(seed_words: SeedWords | None, corpus: Prepared, n_topics: int) -> IntArray:
    """Return a row of word, topic and added count for each seed word that the corpus has."""
    if seed_words is None:
        return NO_ANCHORS
    counts = tally(corpus.tokens.words, len(corpus.tokens.vocabulary))
    added: dict[tuple[int, int], int] = {}  # by word and topic
    for topic, given in _by_topic(seed_words, n_topics).items():
        if isinstance(given, str):
            raise InputError(f"The seed words of topic {topic} must be a list, not the string {given!r}.")
        matches = {str(seed): _matches(str(seed), corpus, counts) for seed in given}
        missing = [seed for seed, words in matches.items() if not words]
        if missing and len(missing) == len(matches):
            known = np.array(corpus.tokens.vocabulary, object)[counts > 0]
            raise InputError(
                f"No seed word of topic {topic} is in the vocabulary: {listed(missing)}."
                f"{nearest(missing[0], known)} Stop words and rare words cannot be seeds."
            )
        if missing:
            warnings.warn(f"Left out seed words that are not in the vocabulary: {listed(missing)}.", stacklevel=2)
        for word, count in (match for words in matches.values() for match in words.items()):
            added[word, topic] = max(count, added.get((word, topic), 0))
    return np.array(sorted((*place, count) for place, count in added.items()), np.int64).reshape(-1, 3)
