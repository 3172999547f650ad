"""Where a document changes subject. Passages begin at the starts of sentences.

*Cohesion*, the default, gives each passage a topic k and words of its own, drawn from a Dirichlet about
that topic, so that a word which a passage has used is likelier to come again:

    p(passage) = Σ_k π_k Π_i (n_w + κ m_kw) / (i + κ)

Here n_w counts the i-th word earlier in the passage, and m_k mixes φ_k with the corpus's frequencies.
Dynamic programming finds the best boundaries, at a price for each (Utiyama and Isahara, 2001; Eisenstein
and Barzilay, 2008). It reads the sentences once, extending each passage that could still be the last of the best
cutting. The cost is O(tokens × topics × the sentences in a passage), however long the document is.

The *HMM* has a state for each topic, which emits whole sentences from m_k, and tends to stay.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from latentia.core.arrays import FloatArray, IntArray, offsets_of
from latentia.core.compile import inline, kernel
from latentia.core.errors import InputError, amount, one_of
from latentia.core.threads import thread_map
from latentia.hmm import viterbi
from latentia.text.preparation import Content
from latentia.text.scanning import BREAK
from latentia.text.sentences import sentence_starts
from latentia.text.tokens import Tokens, number_words
from latentia.topics.analysis.inference import expected_counts
from latentia.topics.analysis.rankings import TOP, spell, top_words, word_label
from latentia.topics.model import TopicModel

METHODS = "cohesion", "hmm"
_CONCENTRATION, _OWN, _PRICE = 800.0, 0.35, 9.0  # κ; the topic's part in m; nats for a boundary
_TEMPER, _STAY = 0.2, 0.95
_BEAM, _LONGEST = 50.0, 2000  # a passage is given up so many nats behind a new one, or at so many sentences
_SENTENCES_AT_ONCE = 256  # splitting a text into words takes many times its size in memory


class Sentences(NamedTuple):
    """Documents as sentences of words that are not stop words."""

    words: Tokens  # a row for each sentence; its vocabulary is the text's own
    known: IntArray  # each of those words' id in the model, or −1
    starts: IntArray  # of each sentence, in its text
    offsets: IntArray  # (documents + 1,), in sentences


class Segments(NamedTuple):
    """Passages, with what is needed to show them."""

    sentences: Sentences
    offsets: IntArray  # (passages + 1,), in sentences
    shares: FloatArray  # (passages, topics)
    table: pd.DataFrame


def _parts(text: str, starts: IntArray) -> Iterator[tuple[str, IntArray]]:
    """Yield runs of a text's sentences, each with the places in it where they start."""
    for first in range(0, len(starts), _SENTENCES_AT_ONCE):
        last = first + _SENTENCES_AT_ONCE
        end = starts[last] if last < len(starts) else len(text)
        yield text[starts[first] : end], starts[first:last] - starts[first]


def read_sentences(model: TopicModel, texts: Sequence[str]) -> Sentences:
    """Words that the model lacks are kept: a rare name is what holds a passage together."""
    rules = model.outline.rules
    starts = list(map(sentence_starts, texts))
    if model.outline.numbered:
        raise InputError("The model was fitted on a matrix without words, so it cannot read text.")
    parts = [part for text, own in zip(texts, starts, strict=True) for part in _parts(text, own)]
    tokens, spans = rules.scan([piece for piece, _ in parts])
    places = np.split(spans[:, 0], tokens.offsets[1:-1])
    firsts = [
        first + np.searchsorted(letters, cuts)
        for first, letters, (_, cuts) in zip(tokens.offsets, places, parts, strict=False)
    ]
    ids = rules.lookup(tokens.vocabulary)
    stems = number_words([rules.keys(tokens.vocabulary)])
    usable = [
        reason is None and word != BREAK
        for word, reason in zip(tokens.vocabulary, rules.reasons(tokens.vocabulary), strict=True)
    ]
    known = np.full(len(stems.vocabulary), -1)
    known[stems.words] = ids
    words = tokens._replace(offsets=np.concatenate([*firsts, tokens.offsets[-1:]])).rename(
        np.where(usable, stems.words, -1), stems.vocabulary
    )
    return Sentences(words, known, np.concatenate(starts), offsets_of(list(map(len, starts))))


def _measures(model: TopicModel, known: IntArray) -> FloatArray:
    """Return m, of shape (words, topics). A word that the model lacks counts as seen once."""
    total = model.estimates.word_counts.sum() + 1
    usual = np.maximum(model.estimates.word_counts[known], 1)[:, None] / total
    measures = model.estimates.phi.T[known]
    measures *= _OWN
    measures += (1 - _OWN) * usual
    measures[known < 0] = 1 / total
    return measures


class _Text(NamedTuple):
    """One document."""

    words: IntArray  # (tokens,)
    previous: IntArray  # (tokens,): where the same word last occurred, or −1
    offsets: IntArray  # (sentences + 1,)


class _Beam(NamedTuple):
    """The passages that end at the present sentence and are not given up, the longest first."""

    firsts: IntArray  # the sentence at which each starts
    scores: FloatArray  # the log-probability of the best cutting that ends with it
    chances: FloatArray  # (passages, topics): p(topic | passage)


@inline
def _extend(beam: _Beam, size: int, text: _Text, sentence: int, measures: FloatArray) -> None:
    """Add a sentence to every passage."""
    end = text.offsets[sentence + 1]
    for token in range(text.offsets[sentence], end):
        row, earlier, seen = measures[text.words[token]], text.previous[token], 0
        for passage in range(size - 1, -1, -1):
            start, chances = text.offsets[beam.firsts[passage]], beam.chances[passage]
            while earlier >= start:
                seen += 1
                earlier = text.previous[earlier]
            share = 1 / (token - start + _CONCENTRATION)
            for k in range(len(chances)):
                chances[k] = chances[k] * ((seen + _CONCENTRATION * row[k]) * share) + 1e-280
            if token % 8 == 0 or token + 1 == end:  # before the products underflow
                mass = 0.0
                for k in range(len(chances)):
                    mass += chances[k]
                for k in range(len(chances)):
                    chances[k] *= 1 / mass
                beam.scores[passage] += math.log(mass)


@kernel
def _best_cuts(
    text: _Text, measures: FloatArray, weights: FloatArray, price: float, beam: _Beam, before: IntArray
) -> None:
    """Set `before[t]` to the start of the last passage in the best cutting of the first t sentences."""
    size, best = 0, 0.0
    for sentence in range(len(text.offsets) - 1):
        beam.firsts[size], beam.scores[size] = sentence, best - price
        for k in range(len(weights)):
            beam.chances[size, k] = weights[k]
        size += 1
        _extend(beam, size, text, sentence, measures)
        best = -math.inf
        for passage in range(size):
            if beam.scores[passage] > best:
                best, before[sentence + 1] = beam.scores[passage], beam.firsts[passage]
        kept = 0
        for passage in range(size):
            if beam.scores[passage] >= best - price - _BEAM and sentence + 1 - beam.firsts[passage] < _LONGEST:
                beam.firsts[kept], beam.scores[kept] = beam.firsts[passage], beam.scores[passage]
                for k in range(len(weights)):
                    beam.chances[kept, k] = beam.chances[passage, k]
                kept += 1
        size = kept


def cut_by_cohesion(
    words: IntArray, offsets: IntArray, measures: FloatArray, weights: FloatArray, price: float
) -> list[int]:
    """Return the sentences at which one document's passages start."""
    order = np.argsort(words, kind="stable")
    previous = np.full(len(words), -1)
    previous[order[1:]] = np.where(words[order[1:]] == words[order[:-1]], order[:-1], -1)
    most = min(len(offsets), _LONGEST)
    beam = _Beam(np.empty(most, np.int64), np.empty(most), np.empty((most, len(weights))))
    before = np.zeros(len(offsets), np.int64)
    _best_cuts(_Text(words, previous, offsets), np.ascontiguousarray(measures), weights, price, beam, before)
    cuts = [int(before[-1])]
    while cuts[-1]:
        cuts.append(int(before[cuts[-1]]))
    return cuts[::-1]


def _document(model: TopicModel, sentences: Sentences, number: int) -> tuple[IntArray, IntArray, FloatArray]:
    offsets = sentences.words.offsets[sentences.offsets[number] : sentences.offsets[number + 1] + 1]
    distinct, words = np.unique(sentences.words.words[offsets[0] : offsets[-1]], return_inverse=True)
    return words, offsets - offsets[0], _measures(model, sentences.known[distinct])


def _chain(
    model: TopicModel, words: IntArray, offsets: IntArray, measures: FloatArray, penalty: float = 1
) -> tuple[FloatArray, FloatArray, FloatArray]:
    k, counts = (
        model.n_topics,
        scipy.sparse.csr_array((np.ones(len(words)), words, offsets), (len(offsets) - 1, len(measures))),
    )
    moves = np.full((k, k), ((1 - _STAY) / _STAY / max(k - 1, 1)) ** penalty)
    np.fill_diagonal(moves, 1)
    return np.full(k, 1 / k), moves / moves.sum(axis=1, keepdims=True), _TEMPER * (counts @ np.log(measures))


def labels(model: TopicModel) -> list[str]:
    """Return each topic's name, or its first words."""
    return [
        model.names.get(topic) or word_label(words)
        for topic, words in enumerate(spell(model.estimates, top_words(model.estimates, TOP)))
    ]


def segment(model: TopicModel, texts: Content, method: str, penalty: float, threads: int) -> Segments:
    """Cut each text. `penalty` multiplies the price of a boundary."""
    method = one_of(method, "method", METHODS)
    penalty = amount(penalty, "penalty")
    if isinstance(texts, Tokens):
        raise InputError("Only running text can be cut: word lists and counts have no sentences.")
    sentences, weights = (
        read_sentences(model, texts),
        (model.estimates.shares + 1e-6) / (model.estimates.shares + 1e-6).sum(),
    )

    if not (sentences.known[sentences.words.words] >= 0).any():
        raise InputError("The model knows none of these words. Is this the right text, in the model's language?")

    def cuts(number: int) -> IntArray:
        document = _document(model, sentences, number)
        if method == "hmm":
            path = viterbi(*_chain(model, *document, min(penalty, 20)), n_jobs=1).states
            return sentences.offsets[number] + np.flatnonzero(np.diff(path, prepend=-1))
        return sentences.offsets[number] + np.array(cut_by_cohesion(*document, weights, _PRICE * penalty))

    found = thread_map(cuts, range(len(texts)), threads)
    offsets = np.concatenate([*found, sentences.offsets[-1:]])
    sizes = list(map(len, found))
    passages = sentences.words._replace(offsets=sentences.words.offsets[offsets]).rename(
        sentences.known, model.estimates.vocabulary
    )
    shares = expected_counts(model.estimates.phi, model.estimates.alpha, passages, threads) + model.estimates.alpha
    shares /= shares.sum(axis=1, keepdims=True)
    owners, starts, topics = (
        np.repeat(np.arange(len(texts)), sizes),
        sentences.starts[offsets[:-1]],
        shares.argmax(axis=1),
    )
    ends = np.append(starts[1:], 0)
    ends[offsets_of(sizes)[1:] - 1] = list(map(len, texts))
    has_words = np.diff(passages.offsets) > 0
    columns = {
        "document": owners,
        "start": starts,
        "end": ends,
        "n_sentences": np.diff(offsets),
        "n_tokens": np.diff(passages.offsets),
        "top_topic": pd.Series(topics, dtype="Int64").where(has_words),
        "label": np.where(has_words, np.array(labels(model), object)[topics], ""),
        **{f"topic_{k}": column for k, column in enumerate(shares.round(8).T)},
        "text": [texts[owner][start:end] for owner, start, end in zip(owners.tolist(), starts, ends, strict=True)],
    }
    return Segments(sentences, offsets, shares, pd.DataFrame(columns))
