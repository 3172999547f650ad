"""Signs that sentence vectors do not suit a corpus."""

from collections.abc import Iterator

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.parameters import parameter
from latentia.text.languages import UNKNOWN, language_name
from latentia.text.prepared import Prepared
from latentia.topics.vectors.encoder import Encoder
from latentia.topics.vectors.files import MULTILINGUAL_ENCODER
from latentia.topics.vectors.guide import centred

_LEAST_PASSAGES, _MOST_PASSAGES, _MOST_WORDS = 100, 4000, 2000  # that are compared
_LEAST_MARGIN = 0.1  # over chance; with few words, it is three standard errors
_MOST_FREEDOM = 50  # the dimensions that count as independent


def language_cautions(corpus: Prepared, encoder: Encoder) -> Iterator[str]:
    """Say so if the encoder does not know the corpus's language."""
    known = encoder.languages()
    language = corpus.rules.language
    if not known or language in known or "multilingual" in known:
        return
    if language == UNKNOWN:  # as are English keywords and headlines, which lack function words
        vocabulary = corpus.tokens.vocabulary
        if known != ["en"] or sum(map(str.isascii, vocabulary)) >= 0.9 * len(vocabulary):
            return
    knows = f"only {language_name(known[0])}" if len(known) == 1 else f"{len(known)} other languages"
    yield (
        f"The text is in {language_name(language)}, and the encoder {encoder.name.name} knows {knows}, so its vectors "
        f"say little. Use one that knows the language, such as {parameter('embeddings', MULTILINGUAL_ENCODER)}."
    )


def order_cautions(corpus: Prepared, rows: FloatArray) -> Iterator[str]:
    """Say so if documents that share a word have vectors no more alike than any others, as when rows are mixed up."""
    generator = np.random.default_rng(0)
    chosen = np.sort(generator.permutation(np.flatnonzero(rows.any(axis=1) & (corpus.lengths > 0)))[:_MOST_PASSAGES])
    if len(chosen) < _LEAST_PASSAGES:
        return
    has_word = (corpus.tokens.select(chosen).matrix() > 0).astype(float)
    frequencies = has_word.sum(axis=0)
    words = np.argsort(-frequencies, kind="stable")[: min(_MOST_WORDS, np.count_nonzero(frequencies > 1))]
    vectors = centred(rows[chosen], rows[chosen].mean(axis=0, dtype=float))
    # A word's documents have vectors of length 1. If they were drawn at random, n of them would add up to length √n.
    likeness = np.square(has_word[:, words].T @ vectors).sum(axis=1) / frequencies[words]
    by_chance = 1 - (frequencies[words] - 1) / (len(chosen) - 1)
    margin = max(_LEAST_MARGIN, 3 * np.sqrt(2 / max(len(words) * min(rows.shape[1], _MOST_FREEDOM), 1)))
    if vectors.any() and likeness.sum() < (1 + margin) * by_chance.sum():
        yield (
            "Documents that share words have no more similar vectors than others do, so the topics may be noise. "
            f"Check that the rows of {parameter('embeddings')} are in the documents' order."
        )
