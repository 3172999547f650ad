"""The report of a topic study."""

from pathlib import Path

from latentia.report.page import write_page
from latentia.report.pictures import check_picture_format, save_figures
from latentia.topics import diagnostics, selection
from latentia.topics.report import figures, methods
from latentia.topics.report.explorer import explorer_data
from latentia.topics.report.passages import typical_passages
from latentia.topics.study import Study

MOST_SHOWN = 200  # topics; the tables have them all


def write_report(study: Study, path: Path, picture_format: str | None = None) -> None:
    """Write the page and, if a format is given, each of its figures into a folder beside it."""
    check_picture_format(picture_format)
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
    write_page(
        path,
        __name__,
        "topics.html",
        title=f"Topics of {model.corpus.name}" if model.corpus.name else "Topics",
        sections=sections,
        study=study,
        model=model,
        corpus=model.corpus,
        prevalence=prevalence,
        shown=shown,
        rows=study.topics.to_dict("records"),
        charts=charts,
        passages=typical_passages(study, shown),
        explorer=explorer_data(model, shown),
        recommendation=selection.recommend(model.trials) if model.trials else None,
        methods=methods.describe(study),
        diagnostics=diagnostics,
    )
    if picture_format:
        save_figures(charts.all() + figures.word_charts(study, shown), path, picture_format)
