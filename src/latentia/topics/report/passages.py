"""Each topic's most typical passages, quoted with the topic's words marked."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from latentia.io.output import cell_text
from latentia.io.table import find_column
from latentia.report.charts import shorten
from latentia.text.tokens import Tokens
from latentia.topics.rankings import best
from latentia.topics.study import Study

_QUOTES = 3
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
    columns = [find_column(metadata.columns, "title"), *(each.column for each in (units, groups, times) if each)]
    cells = [cell_text(metadata[name].iloc[document]) for name in dict.fromkeys(columns) if name in metadata]
    return " · ".join(shorten(cell, 90) for cell in [*cells, f"id {study.model.corpus.ids.iloc[document]}"] if cell)


def _quote(text: str, spans: Spans, marked: list[bool]) -> Pieces:
    """Quote the text that these tokens span, out to the ends of its sentences where those are near."""
    start, end = spans[0][0], spans[-1][1]
    before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
    opening = _SENTENCE_END.split(before)
    pieces = [(opening[-1] if len(opening) > 1 or start <= _CONTEXT else "… ", False)]
    for (first, last), is_marked in zip(spans, marked, strict=True):
        pieces += (
            (shorten(text[start:first], _LONGEST_GAP), False),
            (shorten(text[first:last], _LONGEST_GAP), is_marked),
        )
        start = last
    closing = _SENTENCE_END.search(after)
    return [*pieces, (after[: closing.end()] if closing else after if len(after) < _CONTEXT else " …", False)]


def _quotes(study: Study, topic: int, passages: list[int], locate: Callable[[int], Spans]) -> Iterator[Quote]:
    model, corpus = study.model, study.model.corpus
    seen: list[tuple[int, set[int]]] = []
    for passage in passages:
        document = int(np.searchsorted(corpus.passages.of_document, passage, "right")) - 1
        start, end = corpus.passages.offsets[passage : passage + 2]
        words, in_topic = corpus.tokens.words[start:end], model.state.assignments[start:end] == topic
        distinct = set(words.tolist())
        if any(other == document or len(distinct & held) > 0.8 * len(distinct) for other, held in seen):
            continue
        seen.append((document, distinct))
        if corpus.source is None or isinstance(corpus.source.content, Tokens):
            own = np.unique(words[in_topic])
            ranked = own[best(model.phi[topic, own] * np.bincount(words)[own], _WINDOW // 2)]
            pieces = [piece for word in ranked for piece in ((model.vocabulary[word], True), (" ", False))]
        else:
            size = min(_WINDOW, len(words))
            skipped = int(np.convolve(in_topic, np.ones(size), "valid").argmax())
            first = start - corpus.tokens.offsets[document] + skipped
            marked = in_topic[skipped : skipped + size].tolist()
            pieces = _quote(corpus.source.content[document], locate(document)[first : first + size], marked)
        yield Quote(_source(study, document), float(in_topic.mean()), pieces)
        if len(seen) == _QUOTES:
            return


def typical_passages(study: Study, topics: list[int]) -> dict[int, list[Quote]]:
    """Return the passages that have most of their tokens in each topic, from different documents."""
    corpus, counts = study.model.corpus, study.model.passage_counts().tocsc()
    lengths = np.diff(corpus.passages.offsets)
    doubt = np.median(lengths[lengths > 0]) / 2  # three words on the topic are weaker evidence than thirty

    @functools.lru_cache(16)
    def locate(document: int) -> Spans:
        return corpus.rules.locate(corpus.source.content[document])  # type: ignore[union-attr, arg-type]

    quotes = {}
    for topic in topics:
        column = slice(*counts.indptr[topic : topic + 2])
        passages = counts.indices[column]
        ranked = passages[np.argsort(-counts.data[column] / (lengths[passages] + doubt), kind="stable")[:200]]
        quotes[topic] = list(_quotes(study, topic, ranked.tolist(), locate))
    return quotes
