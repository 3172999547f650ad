"""The report of a clustering."""

from pathlib import Path

import scipy.sparse

from latentia.cluster import tables
from latentia.cluster.model import Clustering, Placed
from latentia.cluster.report import figures, methods
from latentia.cluster.report.examples import example_rows, shown_columns
from latentia.cluster.selection import recommend
from latentia.data.sheet import Variable
from latentia.report.page import write_page
from latentia.report.pictures import check_picture_format, save_figures
from latentia.tree.groups import Contrast, contrast_groups, sparse_attributes

MOST_SHOWN = 100  # clusters; the tables have them all


def _contrast(model: Clustering, placed: Placed) -> Contrast | None:
    """Return rules for the clusters, over the columns in their own units or over the words."""
    features, matrix = model.features, placed.rows.matrix
    if scipy.sparse.issparse(matrix):
        attributes = sparse_attributes(matrix, features.names, placed.labels, features.rules is not None)
    else:
        attributes = list(zip(map(Variable, features.names), matrix.T, strict=True))
    return contrast_groups(attributes, placed.labels, model.k, numbered=features.numbered)


def write_report(model: Clustering, placed: Placed | None, path: Path, picture_format: str | None = None) -> None:
    """Write the page and, if a format is given, each of its figures into a folder beside it."""
    check_picture_format(picture_format)
    placed = placed if placed and len(placed.labels) else None
    shown, columns = (
        sorted((-model.deviation.weights).argsort(kind="stable")[:MOST_SHOWN].tolist()),
        shown_columns(model),
    )
    scatter, comparison = placed and figures.scatter(model, placed, shown), figures.comparison(model)
    profiles = figures.profiles(model, shown)
    contrast = placed and _contrast(model, placed)
    sections = [("findings", "Findings"), ("clusters", "Clusters")]
    sections += [*[("apart", "Rules")] * bool(contrast), ("profiles", "Profiles")]
    sections += [*[("size", "Number of clusters")] * bool(model.trials), ("data", "Data"), ("methods", "Methods")]
    write_page(
        path,
        __name__,
        "clusters.html",
        title=f"Clusters of {model.name}" if model.name else "Clusters",
        sections=sections,
        model=model,
        shown=shown,
        columns=columns,
        sizes=model.sizes,
        within=model.deviation.within_by_cluster,
        centres=model.features.original(model.centres),
        digits=tables.digits(model).tolist(),
        scores=tables.scores(model),
        separation=tables.separation(model),
        descriptions=tables.descriptions(model),
        advice=recommend(model.trials) if model.trials else None,
        scatter=scatter,
        contrast=contrast,
        profiles=profiles,
        comparison=comparison,
        examples=placed and example_rows(model, placed, shown),
        methods=methods.describe(model),
    )
    save_figures([*(scatter or ())[:1], *profiles.values(), *comparison], path, picture_format)
