"""The results of a topic study, of applying a topic model, and of cutting documents into passages."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray
from latentia.core.parameters import parameter
from latentia.core.progress import Watcher
from latentia.families import FAMILIES
from latentia.io.formats import Reading
from latentia.io.table import find_column
from latentia.io.tidy import beside, cell_text
from latentia.report.result import Finding, FitResult, NamedFile, NamedTable, Page, Result
from latentia.report.text import and_more
from latentia.text.documents import Documents
from latentia.text.prepared import Prepared
from latentia.text.readers import read_documents
from latentia.topics import mallet
from latentia.topics.analysis import rankings, tables
from latentia.topics.analysis.segmentation import Segments
from latentia.topics.analysis.study import Study
from latentia.topics.analysis.trends import MOVES
from latentia.topics.applying import known_documents, new_shares
from latentia.topics.model import Questions, TopicModel
from latentia.topics.storage import save_model
from latentia.topics.training import fitting
from latentia.topics.training.running import Execution
from latentia.topics.vectors.passages import Work
from latentia.wording import counted, percent, shorten

_WORDS, _LISTED, _DOCUMENTS, _PASSAGES = 8, 4, 10, 15  # in a summary
_TERMS = 8
_TOKEN_SAMPLES = 20
DOCUMENT_TABLE = "document_topics.csv"


def table_names(questions: Questions, compares: bool) -> list[str]:
    """Return the tables that a study writes."""
    optional = {
        "comparison.csv": compares,
        "trends.csv": questions.time,
        "changes.csv": questions.time,
        "groups.csv": questions.by,
        "wording.csv": questions.by or questions.covariates,
        "group_trends.csv": questions.by and questions.time,
        "effects.csv": questions.by or questions.covariates,
        "curves.csv": questions.by or questions.covariates,
    }
    return [
        "topics.csv",
        "top_words.csv",
        DOCUMENT_TABLE,
        "cooccurrence.csv",
        *(name for name in optional if optional[name]),
    ]


def _topic_line(study: Study, topic: int) -> str:
    name = f"{study.model.names[topic]}: " if topic in study.model.names else ""
    words = " ".join(shorten(word, 40) for word in study.top_words[topic][:_WORDS])
    flag = f"  [{study.flags[topic].kind}]" if topic in study.flags else ""
    return f"{topic:>5}  {percent(study.model.estimates.shares[topic]):>6}  {name}{words}{flag}"


def _some(study: Study, heading: str, topics: list[int]) -> str:
    if not topics:
        return ""
    more = f" and {len(topics) - _LISTED} more" if len(topics) > _LISTED else ""
    return f"{heading}: {', '.join(f'{topic} ({study.label(topic)})' for topic in topics[:_LISTED])}{more}."


def _effect_lines(study: Study) -> Iterator[str]:
    """Say which topics each term has a clear effect on. The groups of `by` have sentences of their own."""
    units = study.design.units_named
    for effects in study.effects(with_groups=False):
        yield "Effects on a topic's share, in percentage points with 95% intervals:"
        for place, change in enumerate(effects.changes[:_TERMS]):
            topics = effects.affected(place)
            yield f"  {change.term}, {change.scale}:{'' if topics else ' ' + effects.describe_none(place, units) + '.'}"
            for topic in topics[:_LISTED]:
                yield f"    {topic} ({study.label(topic)}): {effects.describe(place, topic)}"
            if topics[_LISTED:]:
                yield f"    and {counted(len(topics) - _LISTED, 'more topic')}"
        if effects.changes[_TERMS:]:
            yield f"  and {counted(len(effects.changes) - _TERMS, 'more term')}"
        for curves in effects.curves:
            if curves.is_smooth:
                yield f"  smooth({curves.axis.column}): {curves.describe(units)}."
        yield ""


def _wording_lines(study: Study) -> Iterator[str]:
    """Say whether groups word the topics differently, and show the clearest topic."""
    for found in study.wording:
        yield found.describe(study.design.units_named)
        for topic in found.differing()[:1]:
            for group, words in list(found.words()[topic].items())[:_LISTED]:
                favoured = ", ".join(shorten(word, 40) for word in words[:5])
                yield f"  In {topic} ({study.label(topic)}), {shorten(group, 30)!r} favours {favoured}."


@dataclasses.dataclass(frozen=True)
class TopicResult(FitResult):
    """A study, with the further files that the user asks for."""

    study: Study
    mallet: bool = False
    token_run: Execution | None = None  # runs a copy of the chain on, for each token's topics

    def findings(self) -> Iterator[Finding]:
        study, prevalence = self.study, self.study.prevalence
        yield ""
        if comparison := study.comparison:
            yield from (comparison.cells(), comparison.reason, "")
        yield from ("topic   share  words", *(_topic_line(study, topic) for topic in study.model.estimates.by_size), "")
        yield from _effect_lines(study)
        moves = [_some(study, way.capitalize(), study.moved(way)) for way in MOVES]
        if prevalence.trends and not any(moves):
            moves = [prevalence.describe_no_change()]
        sentences = [
            study.describe_noise(),
            *moves,
            prevalence.describe_groups(),
            _some(study, "They differ in", prevalence.differing()),
            *_wording_lines(study),
            study.describe_common_words(),
            study.model.guide and f"The topics were guided by {study.model.guide.describe()}.",
            study.describe_stability(),
            study.convergence.text,
        ]
        yield from filter(None, sentences)

    def warnings(self) -> Sequence[str]:
        return self.study.warnings()

    def as_json(self) -> dict[str, Any]:
        """Topics are in the order of their numbers."""
        study, model = self.study, self.study.model
        trends, contrasts = study.prevalence.trends, study.prevalence.contrasts
        topics = study.topics.to_dict("records")
        for topic, entry in enumerate(topics):
            entry["words"] = study.top_words[topic][: rankings.TOP]
            if trends:
                entry["trend"] = trends.verdicts[topic]
            if contrasts and contrasts.q is not None:
                entry["group_q"] = float(contrasts.q[topic])
        result = {
            "k": model.n_topics,
            "n_documents": model.outline.n_documents,
            "n_tokens": model.estimates.n_tokens,
            "n_words": len(model.estimates.vocabulary),
            "iterations": model.sweeps,
            "log_likelihood": model.log_likelihood,
            "beta": model.estimates.beta,
            "converged": study.convergence.converged,
            "has_topics": study.has_topics,
            "topics": topics,
            "notes": study.notes,
        }
        if model.guide:
            result["embeddings"] = model.guide.as_json()
        if study.comparison:
            result |= study.comparison.as_json()
        if model.merged_from:
            result["merged_from"] = model.merged_from
        if study.stability:
            result["n_stable"] = study.stability.n_stable
        if contrasts:
            result["differing_topics"] = study.prevalence.differing()
        if (effects := study.effect_table()) is not None:
            result["effects"] = effects.to_dict("records")
        return result

    def tables(self) -> Iterator[NamedTable]:
        study, model = self.study, self.study.model
        yield "topics.csv", study.topics.assign(frex_words=list(map(" ".join, study.frex_words)))
        yield "top_words.csv", tables.with_names(tables.word_table(model.estimates, study.top_ids), model.names)
        if model.has_chain:
            known = known_documents(model, model.corpus, model.state.prior.guide if model.state.prior else None)
            yield DOCUMENT_TABLE, tables.document_table(model.corpus, model.documents.theta, known, model.names)
        optional = {
            "comparison.csv": study.comparison.table() if study.comparison else None,
            "trends.csv": study.prevalence.trend_table(),
            "changes.csv": study.prevalence.change_table(),
            "groups.csv": study.prevalence.group_table(),
            "wording.csv": study.wording_table(),
            "cooccurrence.csv": study.cooccurrence.table() if model.has_chain else None,
            "group_trends.csv": study.prevalence.group_trend_table(),
            "effects.csv": study.effect_table(),
            "curves.csv": study.curve_table(),
        }
        for name, table in optional.items():
            if table is not None:
                yield name, tables.with_names(table, model.names)
        if self.token_run:
            found = fitting.token_topics(model, np.arange(model.corpus.n_documents), _TOKEN_SAMPLES, self.token_run)
            yield "token_topics.csv", tables.with_names(tables.token_table(model, found), model.names)

    def files(self) -> Iterator[NamedFile]:
        if self.mallet:
            yield "mallet", functools.partial(mallet.write_mallet, self.study.model)

    def page(self) -> Page:
        from latentia.topics.report import topics_page

        return topics_page(self.study)

    def save_model(self, path: Path) -> None:
        save_model(self.study.model, path)


@dataclasses.dataclass(frozen=True)
class AppliedTopics(Result):
    """New documents with their topic shares."""

    model: TopicModel
    corpus: Prepared
    shares: FloatArray
    known: BoolArray
    cautions: Sequence[str] = ()
    unsaved = "a table"

    def findings(self) -> Iterator[Finding]:
        words = rankings.spell(self.model.estimates, rankings.top_words(self.model.estimates, 5))
        yield from (*self.corpus.describe(), "", f"{'id':<24}  topic  share  words")
        for name, row, is_known in zip(self.corpus.ids[:_DOCUMENTS], self.shares, self.known, strict=False):
            topic = int(row.argmax())
            found = f"{topic:>5}  {row[topic]:>5.0%}  {self.model.names.get(topic) or ' '.join(words[topic])}"
            if not is_known:
                found = "    -         no known word"
            yield f"{shorten(' '.join(cell_text(name).split()), 24):<24}  {found}"
        yield from and_more(len(self.shares), _DOCUMENTS)

    def warnings(self) -> Sequence[str]:
        n_known = len(self.corpus.tokens.words)
        if 2 * n_known < sum(entry.n_tokens for entry in self.corpus.dropped):
            return [f"The model knows only {n_known:,} of the tokens. Is this its kind of text?", *self.cautions]
        return self.cautions

    def as_json(self) -> dict[str, Any]:
        return {
            "n_documents": len(self.shares),
            "n_tokens": len(self.corpus.tokens.words),
            "ids": list(map(cell_text, self.corpus.ids)),
            "doc_topic": self.shares.tolist(),
            "notes": self.corpus.describe(),
        }

    def tables(self) -> Iterator[NamedTable]:
        yield FAMILIES["topics"].applied, tables.document_table(self.corpus, self.shares, self.known, self.model.names)


def apply_model(
    model: TopicModel,
    paths: Sequence[Path],
    options: dict[str, Any],
    threads: int,
    embeddings: Any = None,
    watch: Watcher | None = None,
) -> Result:
    """Give new documents their topic shares."""
    corpus = model.outline.prepare(
        read_documents(paths, Reading.of(options), model.outline.text_column, n_jobs=threads)
    )
    corpus.require_tokens("Check that this is the right column, in the model's language.")
    asked = Questions(**{name: options.get(name) for name in ("date_order", "decimal", "missing")})
    found = new_shares(model, corpus, asked, embeddings, Work(threads, watch))
    return AppliedTopics(model, corpus, *found)


@dataclasses.dataclass(frozen=True)
class PassagesResult(Result):
    """Documents cut where they change subject."""

    model: TopicModel
    documents: Documents
    segments: Segments
    unsaved = "a table, a plot and a coloured page"

    @functools.cached_property
    def _ids(self) -> list[str]:
        metadata = self.documents.metadata
        return list(map(cell_text, metadata[find_column(metadata.columns, "id")]))

    def findings(self) -> Iterator[Finding]:
        table, ids = self.segments.table, self._ids
        n_whole = int((table["document"].value_counts() == 1).sum())
        yield from self.documents.notes
        sizes = f"{counted(len(table), 'passage')} in {counted(len(ids), 'document')}"
        yield from (f"{sizes}; {n_whole:,} left whole ({parameter('penalty')}).", "")
        rows = (
            [shorten(ids[row.document], 20), f"{row.start:,}", f"{row.end:,}", cell_text(row.top_topic), row.label]
            for row in table[:_PASSAGES].itertuples()
        )
        yield [["id", "start", "end", "topic", "words"], *rows]
        yield from and_more(len(table), _PASSAGES)

    def warnings(self) -> Sequence[str]:
        sentences = self.segments.sentences
        is_known = sentences.known[sentences.words.words] >= 0
        if 3 * is_known.sum() < len(is_known):
            return [f"The model knows only {is_known.sum():,} of {len(is_known):,} tokens. Is this its kind of text?"]
        return []

    def as_json(self) -> dict[str, Any]:
        table = self.segments.table[["document", "start", "end", "n_sentences", "n_tokens", "top_topic", "label"]]
        passages = [
            {"id": self._ids[row["document"]], **row, "topics": shares}
            for row, shares in zip(table.to_dict("records"), self.segments.shares.tolist(), strict=True)
        ]
        return {"n_documents": len(self._ids), "n_passages": len(passages), "passages": passages}

    def tables(self) -> Iterator[NamedTable]:
        others = self.documents.metadata.iloc[self.segments.table["document"]].reset_index(drop=True)
        yield "passages.csv", beside(others, self.segments.table)

    def page(self) -> Page:
        from latentia.topics.report.segments import passages_page

        return passages_page(self.model, self.segments, self._ids, self.documents.name)
