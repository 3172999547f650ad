"""The report of a clustering."""

from latentia.cluster import tables
from latentia.cluster.categories import levels_of
from latentia.cluster.features import is_sparse
from latentia.cluster.model import Assignment, Clustering
from latentia.cluster.report import figures, methods
from latentia.cluster.report.examples import example_rows, listed_rows, short_headings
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
        attributes = [(Variable(features.names[at]), matrix[:, at]) for at in range(features.n_numbers)]
        attributes += [(variable, levels_of(matrix[:, own])) for variable, own in features.categories]
    return contrast_groups(attributes, placed.labels, model.k, numbered=features.numbered)


def clusters_page(model: Clustering, placed: Assignment | None) -> Page:
    """Return the report."""
    placed = placed if placed and len(placed.labels) else None
    shown = sorted((-model.deviation.weights).argsort(kind="stable")[:MOST_SHOWN].tolist())
    columns = tables.best_separating(model)
    scatter = placed and figures.scatter(model, placed, shown)
    comparison = figures.comparison(model)
    profiles = figures.profiles(model, shown)
    categories = figures.categories(model, shown)
    contrast = placed and _contrast(model, placed)
    sections = [("findings", "Findings"), ("clusters", "Clusters")]
    if contrast:
        sections.append(("apart", "Rules"))
    if categories:
        sections.append(("categories", "Categories"))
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
        "headings": short_headings(model, columns),
        "sizes": model.sizes,
        "within": model.deviation.within_by_cluster,
        "centres": tables.centre_cells(model, columns, longest_level=30),
        "stability": tables.stability_verdict(model),
        "categories": categories,
        "scores": tables.scores(model),
        "separation": tables.separation(model),
        "descriptions": tables.descriptions(model, longest_name=50),
        "advice": model.comparison,
        "scatter": scatter,
        "contrast": contrast,
        "profiles": profiles,
        "comparison": comparison,
        "examples": placed and example_rows(model, placed, shown),
        "listed": placed and listed_rows(model, placed, shown),
        "methods": methods.describe(model),
    }
    return Page(
        __name__, "clusters.html", context, [*(scatter or ())[:1], *categories, *profiles.values(), *comparison]
    )
