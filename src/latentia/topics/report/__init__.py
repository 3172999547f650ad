"""The report of a topic study."""

from collections.abc import Iterator

from latentia.core.parameters import parameter
from latentia.report.charts import Chart
from latentia.report.drawing import Drawing
from latentia.report.result import Page
from latentia.topics.analysis import comparison, stability
from latentia.topics.analysis.study import Study
from latentia.topics.report import figures, methods
from latentia.topics.report.effects import EffectFigures
from latentia.topics.report.explorer import explorer_data
from latentia.topics.report.passages import typical_passages
from latentia.topics.report.tree import tree_drawing

MOST_SHOWN = 200  # topics; the tables have them all
_PAIRS = 12  # of topics that occur together


def _all_figures(
    study: Study, charts: figures.Figures, effects: EffectFigures, shown: list[int]
) -> Iterator[Chart | Drawing | None]:
    yield from charts.all()
    yield tree_drawing(study)
    yield from effects.all()
    yield from figures.word_charts(study, shown)


def topics_page(study: Study) -> Page:
    """Return the report."""
    model, prevalence = study.model, study.prevalence
    shown = model.estimates.by_size[:MOST_SHOWN]
    charts = figures.Figures.of(study, shown)
    effects = EffectFigures.of(study, shown)
    sections = [("findings", "Findings"), ("topics", "Topics")]
    if effects.terms:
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
        "passages": typical_passages(study, shown) if corpus else {},
        "explorer": explorer_data(model.estimates, shown),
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
