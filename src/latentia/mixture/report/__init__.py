"""The report of a mixture."""

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.mixture import tables
from latentia.mixture.model import Mixture, Placed
from latentia.mixture.report import figures, methods
from latentia.mixture.selection import recommend
from latentia.report.charts import trace_chart
from latentia.report.fits import describe_search
from latentia.report.result import Page
from latentia.text.markup import readable
from latentia.tree.explaining.groups import Contrast, contrast_groups, sparse_attributes
from latentia.wording import shorten

_CLASSES, _ITEMS, _LEVELS, _PAIRS = 24, 60, 12, 28  # on the page; the tables have them all


def _typical_texts(placed: Placed, shown: list[int]) -> dict[int, list[str]]:
    """Return the starts of documents that are sure of their class, and whose words are the most probable."""
    lengths = placed.rows.data.words.sum(axis=1)
    best = placed.shares.argmax(axis=1)
    fits = np.where(lengths >= np.median(lengths), placed.log_likelihoods / np.maximum(lengths, 1), -np.inf)
    order = np.lexsort((-fits, -placed.shares.max(axis=1).round(2)))
    starts = (
        [" ".join(readable(placed.rows.texts[row][:5000]).split())[:800] for row in order[best[order] == k][:9]]
        for k in shown
    )
    return {
        k: [shorten(text, 200) for text in dict.fromkeys(texts)][:3] for k, texts in zip(shown, starts, strict=True)
    }


def _contrast(model: Mixture, placed: Placed, weights: FloatArray | None) -> Contrast | None:
    """Return rules for the rows' most likely classes, over the columns and the words."""
    features = model.features
    data = placed.rows.data
    best = placed.shares.argmax(axis=1)
    attributes = list(zip(features.schema.variables, data.columns, strict=True))
    if features.words:
        attributes += sparse_attributes(data.words, features.words, best, features.rules is not None)
    numbered = features.schema.numbered or bool(features.words and not features.rules)
    return contrast_groups(attributes, best, model.k, weights, numbered)


def classes_page(model: Mixture, placed: Placed | None, weights: FloatArray | None) -> Page:
    """Return the report."""
    shown = sorted((-model.parameters.weights).argsort(kind="stable")[:_CLASSES].tolist())
    profiles = figures.profiles(model, shown)
    words = figures.words(model, shown)
    comparison = figures.comparison(model)
    trace = trace_chart(model.search.trace, methods.objective(model))
    contrast = placed and _contrast(model, placed, weights)
    sections = [("findings", "Findings"), ("classes", "Classes")]
    if contrast:
        sections.append(("apart", "Rules"))
    sections.append(("profiles", "Profiles"))
    if model.trials:
        sections.append(("size", "Number of classes"))
    if model.notes:
        sections.append(("data", "Data"))
    found = tables.telling_items(model, _ITEMS)
    context = {
        "title": f"Classes of {model.name}" if model.name else "Latent classes",
        "sections": [*sections, ("methods", "Methods")],
        "model": model,
        "describe_search": describe_search,
        "shown": shown,
        "names": model.names,
        "colours": figures.colours(shown),
        "descriptions": tables.descriptions(model),
        "items": [(item, item.commonest(_LEVELS)) for item in found],
        "bounds": [{item.name: item.values for item in items} for items in tables.bound_items(model)],
        "correlations": model.joint.correlations(model.parameters.emissions, _PAIRS),
        "separating": sorted(found, key=lambda item: -item.divergences @ model.parameters.weights)[:5],
        "sizes": placed and np.bincount(placed.shares.argmax(axis=1), minlength=model.k),
        "certainty": placed and np.bincount(placed.shares.argmax(axis=1), placed.shares.max(axis=1), model.k),
        "texts": _typical_texts(placed, shown) if placed and placed.rows.texts else {},
        "reason": recommend(model.trials).reason if model.trials else "",
        "profiles": profiles,
        "words": words,
        "comparison": comparison,
        "trace": trace,
        "contrast": contrast,
        "methods": methods.describe(model),
    }
    return Page(
        __name__, "mixture.html", context, [*(chart for chart, _ in profiles), *words.values(), *comparison, trace]
    )
