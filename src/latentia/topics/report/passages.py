"""Each topic's most typical passages, quoted with the topic's words marked."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import IntArray
from latentia.data.identity import is_personal
from latentia.io.tidy import cell_text
from latentia.text.markup import FILLER, blank_markup
from latentia.topics.analysis.rankings import best
from latentia.topics.analysis.study import Study
from latentia.topics.model import TopicModel
from latentia.wording import shorten

_QUOTES, _CANDIDATES = 3, 500
_WINDOW = 36  # tokens in a quotation
_CONTEXT = 80  # characters that are looked through for the start and the end of a sentence
_LONGEST_GAP = 200  # characters between two tokens
_SENTENCE_END = re.compile(r"[.!?][\"”’)]*\s|[。！？]|\n\s*\n")

Pieces = list[tuple[str, bool]]  # text, and whether it is one of the topic's words
Spans = list[tuple[int, int]]


class Quote(NamedTuple):
    """Part of a passage."""

    source: str
    share: float  # of the passage's tokens that are in the topic
    pieces: Pieces


def _source(study: Study, document: int) -> str:
    metadata, (times, groups, units, *_) = study.model.corpus.metadata, study.design
    columns = [each.column for each in (units, groups, times) if each]
    cells = [cell_text(metadata[name].iloc[document]) for name in dict.fromkeys(columns) if name in metadata]
    own_id = study.model.corpus.ids.iloc[[document]]
    place = f"document {document + 1:,}" if is_personal("id", own_id) else f"id {own_id.iloc[0]}"
    return " · ".join(shorten(cell, 90) for cell in [*cells, place] if cell)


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


def _choose(model: TopicModel, ranked: IntArray) -> Iterator[tuple[int, slice]]:
    """Yield the document and tokens of the first few passages that repeat neither a document nor a text."""
    passages, seen = model.corpus.passages, dict[int, set[int]]()
    for passage in ranked.tolist():
        document = int(np.searchsorted(passages.of_document, passage, "right")) - 1
        tokens = slice(*passages.offsets[passage : passage + 2])
        words = set(model.corpus.tokens.words[tokens].tolist())
        if document not in seen and all(len(words & other) <= 0.8 * len(words) for other in seen.values()):
            seen[document] = words
            yield document, tokens
            if len(seen) == _QUOTES:
                return


def _word_list(model: TopicModel, topic: int, words: IntArray) -> Pieces:
    """Stand in for a quotation where there is no running text."""
    distinct, repeats = np.unique(words, return_counts=True)
    ranked = distinct[best(model.estimates.phi[topic, distinct] * repeats, _WINDOW // 2)]
    return [piece for word in ranked for piece in ((shorten(model.estimates.vocabulary[word], 40), True), (" ", False))]


def _candidates(model: TopicModel) -> list[IntArray]:
    """Return for each topic the passages that have most of their tokens in it, best first."""
    lengths = np.diff(model.corpus.passages.offsets)
    doubt = np.median(lengths[lengths > 0]) / 2  # three words on the topic are weaker evidence than thirty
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


def typical_passages(study: Study, topics: list[int]) -> dict[int, list[Quote]]:
    """Return the passages that have most of their tokens in each topic, from different documents."""
    model, corpus, ranked = study.model, study.model.corpus, _candidates(study.model)
    chosen = [(topic, document, tokens) for topic in topics for document, tokens in _choose(model, ranked[topic])]
    texts = {document: corpus.texts[document] for _, document, _ in chosen} if corpus.texts else {}
    spans = corpus.locate(texts) if texts else {}

    quotes: dict[int, list[Quote]] = {topic: [] for topic in topics}
    for topic, document, tokens in chosen:
        in_topic = model.state.assignments[tokens] == topic
        if texts:
            size = min(_WINDOW, len(in_topic))
            skipped = int(np.convolve(in_topic, np.ones(size), "valid").argmax())
            window = spans[document][tokens.start - corpus.tokens.offsets[document] + skipped :][:size]
            pieces = _quote(blank_markup(texts[document]), window.tolist(), in_topic[skipped:][:size].tolist())
        else:
            pieces = _word_list(model, topic, corpus.tokens.words[tokens][in_topic])
        quotes[topic].append(Quote(_source(study, document), float(in_topic.mean()), pieces))
    return quotes
