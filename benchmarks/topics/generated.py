"""Corpora of any size, drawn from a topic model whose words follow Zipf's law and whose vocabulary follows Heaps'."""

import numpy as np

from latentia.core.arrays import offsets_of
from latentia.text.documents import Documents, blank_metadata
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared
from latentia.text.stored import save_corpus
from latentia.text.tokens import Tokens

TOPICS, MEAN_LENGTH = 100, 150
_AT_ONCE = 10_000  # documents


def spelled(word):
    """Return a word's number as letters."""
    return "w" + str(word).translate(str.maketrans("0123456789", "aeikmnorst"))


def generate(n_tokens):
    """Return about so many tokens over 16 √n words, as Reuters-21578 has."""
    generator, n_words = np.random.default_rng(0), int(16 * n_tokens**0.5)
    zipf = 1 / (np.arange(n_words) + 20)
    ladders = [np.cumsum(zipf * generator.gamma(0.1, size=n_words)) for _ in range(TOPICS)]
    lengths = np.ceil(generator.lognormal(np.log(MEAN_LENGTH) - 0.32, 0.8, n_tokens // MEAN_LENGTH)).astype(int)

    def part(sizes):
        counts = generator.multinomial(sizes, generator.dirichlet(np.full(TOPICS, 0.05), len(sizes)))
        topics = np.repeat(np.tile(np.arange(TOPICS, dtype=np.uint8), len(sizes)), counts.ravel())
        draws = zip(ladders, counts.sum(axis=0), strict=True)
        words = np.empty(len(topics), np.int32)
        words[np.argsort(topics, kind="stable")] = np.concatenate(
            [np.searchsorted(ladder, generator.random(size) * ladder[-1]) for ladder, size in draws]
        )
        shuffled = np.argsort(np.repeat(np.arange(len(sizes)), sizes) + generator.random(len(words)))
        return Tokens(words[shuffled], offsets_of(sizes), [])

    parts = (part(lengths[first : first + _AT_ONCE]) for first in range(0, len(lengths), _AT_ONCE))
    return Tokens.join(parts, list(map(spelled, range(n_words))))


def write_corpus(n_tokens, path):
    tokens = generate(n_tokens)
    save_corpus(Prepared.learn(Documents(tokens, blank_metadata(len(tokens.offsets) - 1)), Options()), path)
    return path
