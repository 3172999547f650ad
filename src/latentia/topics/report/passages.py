"""Each topic's most typical passages, quoted with the topic's words marked."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import IntArray
from latentia.text.markup import FILLER, blank_markup
from latentia.text.prepared import Prepared
from latentia.text.tokens import Tokens
from latentia.topics.analysis.rankings import best
from latentia.topics.model import TopicModel
from latentia.wording import shorten

_QUOTES, _CANDIDATES = 3, 500
_LONG_ENOUGH = 100  # tokens, for a document's shares to be taken nearly as they are
_WINDOW = 36  # tokens in a quotation
_CONTEXT = 80  # characters that are looked through for the start and the end of a sentence
_LONGEST_GAP = 200  # characters between two tokens
_SENTENCE_END = re.compile(r"[.!?][\"”’)]*\s|[。！？]|\n\s*\n")

Pieces = list[tuple[str, bool]]  # text, and whether it is one of the topic's words
Spans = list[tuple[int, int]]


class Quote(NamedTuple):
    """Part of a passage."""

    document: int
    passage: int | None  # from 0 within the document; None if the whole document is meant
    passage_share: float | None  # of its tokens that are in the topic; None if the document is not cut
    document_share: float
    pieces: Pieces


class TokenSpans:
    """Where documents' tokens start and end in their texts. Finding that is slow, so it is done once for each."""

    def __init__(self, corpus: Prepared) -> None:
        self._corpus = corpus
        self._known: dict[int, IntArray] = {}

    def of(self, documents: list[int]) -> dict[int, IntArray]:
        """Return each document's spans, of shape (tokens, 2)."""
        if texts := {document: self._corpus.texts[document] for document in documents if document not in self._known}:
            self._known |= self._corpus.locate(texts)
        return {document: self._known[document] for document in documents}


def _quote(text: str, spans: Spans, marked: list[bool]) -> Pieces:
    """Quote the text that these tokens span, out to the ends of its sentences where those are near."""
    start, end = spans[0][0], spans[-1][1]
    before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    opening = _SENTENCE_END.split(before)
    pieces = [(opening[-1] if len(opening) > 1 or start <= _CONTEXT else "… ", False)]
    for (first, last), is_marked in zip(spans, marked, strict=True):
        pieces += (
            (shorten(text[start:first].replace(FILLER, ""), _LONGEST_GAP), False),
            (shorten(text[first:last].replace(FILLER, ""), _LONGEST_GAP), is_marked),
        )
        start = last
    closing = _SENTENCE_END.search(after)
    return [*pieces, (after[: closing.end()] if closing else after if len(after) < _CONTEXT else " …", False)]


def _choose(pieces: Tokens, documents: IntArray, ranked: IntArray) -> Iterator[int]:
    """Yield the first few passages, or documents, that repeat neither a document nor a text."""
    seen: dict[int, set[int]] = {}
    for piece in ranked.tolist():
        words = set(pieces.words[pieces.offsets[piece] : pieces.offsets[piece + 1]].tolist())
        if documents[piece] not in seen and all(len(words & other) <= 0.8 * len(words) for other in seen.values()):
            seen[documents[piece]] = words
            yield piece
            if len(seen) == _QUOTES:
                return


def _doubt(lengths: IntArray) -> float:
    """Return what is added to a length, since three words on a topic are weaker evidence than thirty."""
    return float(np.median(lengths[lengths > 0]) / 2)


def typical_documents(model: TopicModel, topics: list[int], n: int) -> dict[int, IntArray]:
    """Return the documents of which each topic has the largest share, best first."""
    lengths, theta = model.corpus.lengths, model.documents.theta
    weights = lengths / (lengths + _doubt(np.minimum(lengths, _LONG_ENOUGH)))
    return {topic: best(theta[:, topic] * weights, n) for topic in topics}


def _word_list(model: TopicModel, topic: int, words: IntArray) -> Pieces:
    """Stand in for a quotation where there is no running text."""
    distinct, repeats = np.unique(words, return_counts=True)
    ranked = distinct[best(model.estimates.phi[topic, distinct] * repeats, _WINDOW // 2)]
    return [piece for word in ranked for piece in ((shorten(model.estimates.vocabulary[word], 40), True), (" ", False))]


def _candidates(model: TopicModel) -> list[IntArray]:
    """Return for each topic the passages that have most of their tokens in it, best first."""
    lengths = np.diff(model.corpus.passages.offsets)
    doubt = _doubt(lengths)
    kept, bars = np.zeros((3, 0)), np.zeros(model.n_topics)  # rows of topic, passage and score; the scores to beat
    for first, counts in model.passage_counts():
        scores = counts.data / (lengths[first:][counts.row] + doubt)
        kept = np.hstack(
            [kept, np.array([counts.col, counts.row + float(first), scores])[:, scores > bars[counts.col]]]
        )
        kept = kept[:, np.lexsort((-kept[2], kept[0]))]
        ranks = np.arange(kept.shape[1]) - np.searchsorted(kept[0], kept[0])
        bars[kept[0, ranks == _CANDIDATES].astype(int)] = kept[2, ranks == _CANDIDATES]
        kept = kept[:, ranks <= _CANDIDATES]
    return np.split(kept[1].astype(np.int64), np.searchsorted(kept[0], np.arange(1, model.n_topics)))


def _word_lists(model: TopicModel, topic: int, ranked: IntArray) -> Iterator[Quote]:
    tokens = model.corpus.tokens
    for document in _choose(tokens, np.arange(model.corpus.n_documents), ranked):
        own = slice(*tokens.offsets[document : document + 2])
        if len(words := tokens.words[own][model.state.assignments[own] == topic]):
            share = model.documents.theta[document, topic]
            yield Quote(document, None, None, share, _word_list(model, topic, words))


def typical_passages(model: TopicModel, topics: list[int], located: TokenSpans) -> dict[int, list[Quote]]:
    """Return the passages that have most of their tokens in each topic, from different documents.

    Without running text there are no passages to read, so whole documents are ranked, and their words listed.
    """
    corpus = model.corpus
    if not corpus.texts:
        typical = typical_documents(model, topics, _CANDIDATES)
        return {topic: list(_word_lists(model, topic, typical[topic])) for topic in topics}
    ranked, documents = _candidates(model), corpus.passages.documents
    chosen = [(topic, at) for topic in topics for at in _choose(corpus.passage_tokens, documents, ranked[topic])]
    spans = located.of(documents[[at for _, at in chosen]].tolist())

    quotes: dict[int, list[Quote]] = {topic: [] for topic in topics}
    for topic, passage in chosen:
        document, (first, end) = int(documents[passage]), corpus.passages.offsets[passage : passage + 2]
        in_topic = model.state.assignments[first:end] == topic
        size = min(_WINDOW, len(in_topic))
        skipped = int(np.convolve(in_topic, np.ones(size), "valid").argmax())
        window = spans[document][first - corpus.tokens.offsets[document] + skipped :][:size]
        pieces = _quote(blank_markup(corpus.texts[document]), window.tolist(), in_topic[skipped:][:size].tolist())
        passage_share = float(in_topic.mean()) if len(in_topic) < corpus.lengths[document] else None
        document_share = model.documents.theta[document, topic]
        place = passage - int(corpus.passages.of_document[document])
        quotes[topic].append(Quote(document, place, passage_share, document_share, pieces))
    return quotes
