"""The report of a topic study."""

from collections.abc import Iterator

from latentia.report.charts import Chart
from latentia.report.result import Page
from latentia.topics.analysis import diagnostics
from latentia.topics.analysis.study import Study
from latentia.topics.report import figures, methods
from latentia.topics.report.explorer import explorer_data
from latentia.topics.report.passages import typical_passages
from latentia.topics.training import selection

MOST_SHOWN = 200  # topics; the tables have them all


def _all_figures(study: Study, charts: figures.Figures, shown: list[int]) -> Iterator[Chart]:
    yield from charts.all()
    yield from figures.word_charts(study, shown)


def topics_page(study: Study) -> Page:
    """Return the report."""
    model, prevalence = study.model, study.prevalence
    shown = model.by_size[:MOST_SHOWN]
    charts = figures.Figures.of(study, shown)
    sections = [
        ("findings", "Findings"),
        ("topics", "Topics"),
        *[("time", "Over time")] * bool(prevalence.trends),
        *[("groups", "Groups")] * bool(prevalence.contrasts),
        *[("size", "Number of topics")] * bool(model.trials),
        ("diagnostics", "Diagnostics"),
        ("corpus", "Corpus"),
        ("methods", "Methods"),
    ]
    context = {
        "title": f"Topics of {model.corpus.name}" if model.corpus.name else "Topics",
        "sections": sections,
        "study": study,
        "model": model,
        "corpus": model.corpus,
        "prevalence": prevalence,
        "shown": shown,
        "rows": study.topics.to_dict("records"),
        "charts": charts,
        "passages": typical_passages(study, shown),
        "explorer": explorer_data(model, shown),
        "recommendation": selection.recommend(model.trials) if model.trials else None,
        "methods": methods.describe(study),
        "diagnostics": diagnostics,
    }
    return Page(__name__, "topics.html", context, _all_figures(study, charts, shown))
