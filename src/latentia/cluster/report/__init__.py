"""The report of a clustering."""

from latentia.cluster import tables
from latentia.cluster.features import is_sparse
from latentia.cluster.model import Assignment, Clustering
from latentia.cluster.report import figures, methods
from latentia.cluster.report.examples import example_rows, shown_columns
from latentia.data.schema import Variable
from latentia.report.result import Page
from latentia.tree.explaining.groups import Contrast, contrast_groups, sparse_attributes

MOST_SHOWN = 100  # clusters; the tables have them all


def _contrast(model: Clustering, placed: Assignment) -> Contrast | None:
    """Return rules for the clusters, over the columns in their own units or over the words."""
    features, matrix = model.features, placed.rows.matrix
    if is_sparse(matrix):
        attributes = sparse_attributes(matrix, features.names, placed.labels, features.rules is not None)
    else:
        attributes = list(zip(map(Variable, features.names), matrix.T, strict=True))
    return contrast_groups(attributes, placed.labels, model.k, numbered=features.numbered)


def clusters_page(model: Clustering, placed: Assignment | None) -> Page:
    """Return the report."""
    placed = placed if placed and len(placed.labels) else None
    shown = sorted((-model.deviation.weights).argsort(kind="stable")[:MOST_SHOWN].tolist())
    columns = shown_columns(model)
    scatter = placed and figures.scatter(model, placed, shown)
    comparison = figures.comparison(model)
    profiles = figures.profiles(model, shown)
    contrast = placed and _contrast(model, placed)
    sections = [("findings", "Findings"), ("clusters", "Clusters")]
    if contrast:
        sections.append(("apart", "Rules"))
    sections.append(("profiles", "Profiles"))
    if model.trials:
        sections.append(("size", "Number of clusters"))
    sections += [("data", "Data"), ("methods", "Methods")]
    context = {
        "title": f"Clusters of {model.name}" if model.name else "Clusters",
        "sections": sections,
        "model": model,
        "shown": shown,
        "columns": columns,
        "sizes": model.sizes,
        "within": model.deviation.within_by_cluster,
        "centres": model.features.original(model.centres),
        "digits": tables.digits(model).tolist(),
        "scores": tables.scores(model),
        "separation": tables.separation(model),
        "descriptions": tables.descriptions(model),
        "advice": model.comparison,
        "scatter": scatter,
        "contrast": contrast,
        "profiles": profiles,
        "comparison": comparison,
        "examples": placed and example_rows(model, placed, shown),
        "methods": methods.describe(model),
    }
    return Page(__name__, "clusters.html", context, [*(scatter or ())[:1], *profiles.values(), *comparison])
