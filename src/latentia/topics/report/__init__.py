"""The report of a topic study."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from latentia.core.parameters import parameter
from latentia.report.charts import Chart
from latentia.report.drawing import Drawing
from latentia.report.result import Page
from latentia.topics.analysis import comparison, stability
from latentia.topics.analysis.study import Study
from latentia.topics.report import figures, methods
from latentia.topics.report.documents import list_documents
from latentia.topics.report.effects import EffectFigures
from latentia.topics.report.explorer import explorer_data
from latentia.topics.report.passages import TokenSpans, typical_passages
from latentia.topics.report.queries import query_rules
from latentia.topics.report.sources import sources
from latentia.topics.report.tree import tree_drawing

MOST_SHOWN = 200  # topics; the tables have them all
_PAIRS = 12  # of topics that occur together


def _all_figures(
    study: Study, charts: figures.Figures, effects: EffectFigures, shown: list[int]
) -> Iterator[Chart | Drawing | None]:
    yield figures.map_with_key(study, charts.map)
    yield from charts.all()
    yield tree_drawing(study)
    yield from effects.all()
    yield from figures.word_charts(study, shown)


def _naming(study: Study) -> dict[str, Any]:
    """Return the topics' names and words. A browser keeps new names under the key, which no other model has."""
    topics = range(study.model.n_topics)
    names = [study.model.names.get(topic, "") for topic in topics]
    key = hashlib.sha256(ascii((names, study.top_words)).encode()).hexdigest()[:16]
    return {"names": names, "words": list(map(study.word_label, topics)), "key": key}


def _documents(study: Study, shown: list[int], charts: figures.Figures, effects: EffectFigures) -> dict[str, Any]:
    """Return the quotations with their sources, and the list of documents."""
    if not study.model.has_chain:
        return {"listing": None}
    spans = TokenSpans(study.model.corpus)
    quotes = typical_passages(study.model, shown, spans)
    quoted = [quote.document for own in quotes.values() for quote in own]
    return {
        "passages": quotes,
        "sources": dict(zip(quoted, sources(study, np.array(quoted, int)), strict=True)),
        "listing": list_documents(study, quotes, spans, charts.points, len([*charts.all(), *effects.all()])),
    }


def topics_page(study: Study) -> Page:
    """Return the report."""
    model, prevalence = study.model, study.prevalence
    shown = model.estimates.by_size[:MOST_SHOWN]
    charts = figures.Figures.of(study, shown)
    effects = EffectFigures.of(study, shown)
    sections = [("findings", "Findings"), ("topics", "Topics")]
    if model.has_chain:
        sections.append(("documents", "Documents"))
    if effects.terms or effects.untested:
        sections.append(("effects", "Effects"))
    if prevalence.trends:
        sections.append(("time", "Over time"))
    if prevalence.contrasts:
        sections.append(("groups", "Groups"))
    if study.wording:
        sections.append(("wording", "Wording"))
    if tree := tree_drawing(study):
        sections.append(("relations", "Related topics"))
    if model.trials:
        sections.append(("size", "Number of topics"))
    sections.append(("diagnostics", "Diagnostics"))
    corpus = model.corpus if model.has_chain else None
    if corpus:
        sections.append(("corpus", "Corpus"))
    sections.append(("methods", "Methods"))
    explorer = explorer_data(model.estimates, shown)
    context = {
        "title": f"Topics of {corpus.name}" if corpus and corpus.name else "Topics",
        "sections": sections,
        "study": study,
        "model": model,
        "corpus": corpus,
        "prevalence": prevalence,
        "shown": shown,
        "rows": study.topics.to_dict("records"),
        "charts": charts,
        "effects": effects,
        **_documents(study, shown, charts, effects),
        "explorer": explorer,
        "queries": query_rules(model.outline.rules, explorer["words"], corpus.texts if corpus else ()),
        "naming": _naming(study),
        "tree": tree,
        "merge_example": parameter("merge", study.tree[0].name) if tree else "",
        "together": study.cooccurrence.table()[: min(study.cooccurrence.n_together, _PAIRS)].to_dict("records")
        if tree and corpus
        else [],
        "recommendation": study.comparison,
        "methods": methods.describe(study),
        "stability": stability,
        "screening_sweeps": comparison.SCREENING_SWEEPS,
        "parameter": parameter,
    }
    return Page(__name__, "topics.html", context, _all_figures(study, charts, effects, shown))
