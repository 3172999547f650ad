"""The documents that the page lists, with their shares, their passages and as much text as it has room for."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import IntArray, offsets_of, ranges
from latentia.report.charts import colour_of
from latentia.text.markup import FILLER, blank_markup, readable
from latentia.text.prepared import Prepared
from latentia.text.tokens import Tokens
from latentia.topics.analysis.study import Study
from latentia.topics.model import TopicModel
from latentia.topics.report.figures import TrendPoints
from latentia.topics.report.passages import Quote, TokenSpans, typical_documents
from latentia.topics.report.sources import public_ids, source_cells
from latentia.wording import shorten

MOST_DOCUMENTS = 5000
TEXT_BYTES = 3_000_000  # for whole texts
_LIST_BYTES = 2_500_000  # for ids, columns, shares and openings
_FREE_CHARTS, _MOST_CHARTS = 200, 600  # between these, the charts take over the documents' room
_ROW_BYTES = 170  # about what a document's numbers take
_MOST_PASSAGES = 50_000
_TYPICAL = 10  # documents of each topic
_MAIN_TOPICS, _LEAST_SHARE = 12, 0.01  # of a document
_OPENING, _LONGEST_QUOTED = 160, 3000  # characters
_WORDS = 16  # that stand for a document without text


class Listing(NamedTuple):
    """What the script reads, and the sizes by which the page states its selection."""

    data: dict[str, Any]
    n_listed: int
    n_whole: int


def _bytes_on_page(text: str) -> int:
    """JSON in a page escapes these characters."""
    return len(text.encode("utf-8", "replace")) + 5 * sum(map(text.count, "<>&'")) + sum(map(text.count, '\n"\\'))


def _by_turns(lists: list[list[int]]) -> list[int]:
    return [item for turn in itertools.zip_longest(*lists) for item in turn if item is not None]


def _spread(n_documents: int) -> list[int]:
    """Return documents from all over the input, in an order of which every beginning is evenly spread too."""
    evenly = np.linspace(0, n_documents - 1, min(n_documents, MOST_DOCUMENTS)).round().astype(int)
    return evenly[np.argsort(np.arange(len(evenly)) * 0.6180339887 % 1)].tolist()


def _main_shares(model: TopicModel, documents: IntArray) -> list[list[int]]:
    """Return topic, thousandths, topic, thousandths… for each document, largest first. One with no words has none."""
    theta = model.documents.theta[documents]
    topics = np.argsort(-theta, axis=1, kind="stable")[:, :_MAIN_TOPICS]
    shares = np.take_along_axis(theta, topics, axis=1)
    sizes = np.maximum((shares >= _LEAST_SHARE).sum(axis=1), 1) * (model.corpus.lengths[documents] > 0)
    pairs = np.stack([topics, (1000 * shares).round().astype(int)], axis=2).reshape(len(documents), -1)
    return [row[: 2 * size] for row, size in zip(pairs.tolist(), sizes.tolist(), strict=True)]


def _passage_topics(model: TopicModel, documents: list[int]) -> Iterator[list[list[Any]]]:
    """Yield for each document its passages' largest topics, each with its percentage of the tokens."""
    passages, chosen = model.corpus.passages, np.array(documents, np.int64)
    sizes = np.diff(passages.of_document)[chosen]
    rows = ranges(passages.of_document[chosen], sizes)
    counts = Tokens(model.state.assignments, passages.offsets, [""] * model.n_topics).select(rows).matrix()
    codes = counts.data.astype(np.int64) * model.n_topics + counts.indices  # the largest has the largest count
    most, topics = np.divmod(np.maximum.reduceat(codes, counts.indptr[:-1]), model.n_topics)
    pairs = np.column_stack([topics, (100 * most / np.diff(passages.offsets)[rows]).round().astype(int)]).tolist()
    return (pairs[first:end] for first, end in itertools.pairwise(offsets_of(sizes).tolist()))


def _frequent_words(corpus: Prepared, documents: IntArray) -> Iterator[str]:
    counts = corpus.tokens.select(documents).matrix()
    for first, end in itertools.pairwise(counts.indptr.tolist()):
        words = counts.indices[first:end][np.argsort(-counts.data[first:end], kind="stable")[:_WORDS]]
        yield shorten(", ".join(corpus.tokens.vocabulary[word] for word in words.tolist()), _OPENING)


def _passage_texts(corpus: Prepared, document: int, spans: IntArray) -> list[str]:
    """Cut a text before the first token of each passage."""
    first, end = corpus.passages.of_document[document : document + 2]
    text, starts = blank_markup(corpus.texts[document]), corpus.passages.offsets[first:end]
    cuts = [0, *spans[starts[1:] - starts[0], 0].tolist(), len(text)]
    return [text[start:stop].replace(FILLER, "").strip() for start, stop in itertools.pairwise(cuts)]


def _rows(study: Study, wanted: list[int], n_linked: int, room: float) -> dict[int, dict[str, Any]]:
    """Return the first `n_linked` documents, and further ones while there is room. Texts go to the first that fit."""
    corpus, documents = study.model.corpus, np.array(wanted)
    ids, cells = public_ids(corpus, documents), source_cells(study, documents)
    words = [] if corpus.texts else list(_frequent_words(corpus, documents))
    rows, list_room, text_room = {}, room * _LIST_BYTES, room * TEXT_BYTES
    for at, (document, shares) in enumerate(zip(wanted, _main_shares(study.model, documents), strict=True)):
        if at >= n_linked and list_room <= 0:
            break
        row: dict[str, Any] = {"number": document + 1, "id": ids[at], "shares": shares}
        row["cells"] = [column[at] for column in cells.values()]
        text = corpus.texts[document] if corpus.texts else ""
        if corpus.texts and len(text) <= text_room and (size := _bytes_on_page(text)) <= text_room:
            row["text"] = readable(text).strip()
            text_room -= size
        else:
            row["opening"] = words[at] if words else shorten(" ".join(readable(text[:1000]).split()), _OPENING)
        list_room -= _ROW_BYTES + _bytes_on_page("".join([ids[at], *row["cells"], row.get("opening", "")]))
        rows[document] = row
    return rows


def _add_passages(model: TopicModel, rows: dict[int, dict[str, Any]], quotes: list[Quote], spans: TokenSpans) -> None:
    """Give each document that was cut its passages. They take over its text; else only the quoted ones have any."""
    corpus, sizes = model.corpus, np.diff(model.corpus.passages.of_document)
    cut, room = [], _MOST_PASSAGES
    for document in rows:
        if 1 < sizes[document] <= room:
            cut.append(document)
            room -= sizes[document]
    quoted: dict[int, list[int]] = {}
    for quote in quotes:
        if quote.passage is not None:
            quoted.setdefault(quote.document, []).append(quote.passage)
    located = spans.of([document for document in cut if "text" in rows[document] or document in quoted])
    for document, passages in zip(cut, _passage_topics(model, cut) if cut else (), strict=True):
        rows[document]["passages"] = passages
        texts = _passage_texts(corpus, document, located[document]) if document in located else []
        if rows[document].pop("text", None) is not None:
            for passage, text in zip(passages, texts, strict=True):
                passage.append(text)
        else:
            for at in set(quoted.get(document, ())):
                passages[at].append(shorten(texts[at], _LONGEST_QUOTED))


def _dots(points: TrendPoints | None, rows: dict[int, dict[str, Any]]) -> dict[str, Any] | None:
    """Say where the trends' dots lead, in the order in which they are drawn: to documents, or to stretches of time."""
    if points is None:
        return None
    if not points.stretches:
        return {"documents": [(points.documents[mask] + 1).tolist() for *_, mask in points.series]}
    is_listed = np.isin(points.documents, list(rows))
    for document, dot in zip(points.documents[is_listed].tolist(), points.dots[is_listed].tolist(), strict=True):
        rows[document]["dot"] = dot
    return {"stretches": points.stretches}


def list_documents(
    study: Study, quotes: dict[int, list[Quote]], spans: TokenSpans, points: TrendPoints | None, n_charts: int
) -> Listing:
    """Choose the quoted documents, one for each dot, each topic's most typical ones, and then an even spread."""
    model = study.model
    linked = _by_turns([[quote.document for quote in own] for own in quotes.values()])
    if points:
        firsts = points.documents[np.unique(points.dots, return_index=True)[1]]
        linked += firsts[_spread(len(firsts))].tolist()
    typical = _by_turns([own.tolist() for own in typical_documents(model, list(quotes), _TYPICAL).values()])
    wanted = list(dict.fromkeys([*linked, *typical, *_spread(model.corpus.n_documents)]))
    room = float(np.interp(n_charts, [_FREE_CHARTS, _MOST_CHARTS], [1, 0.1]))
    rows = _rows(study, wanted[: max(MOST_DOCUMENTS, len(set(linked)))], len(set(linked)), room)
    n_whole = sum("text" in row for row in rows.values())
    _add_passages(model, rows, list(itertools.chain(*quotes.values())), spans)
    data = {
        "columns": list(source_cells(study, np.zeros(0, int))),
        "colours": list(map(colour_of, range(_MAIN_TOPICS))),
        "hasText": bool(model.corpus.texts),
        "dots": _dots(points, rows),
        "rows": [rows[document] for document in sorted(rows)],
    }
    return Listing(data, len(rows), n_whole)
