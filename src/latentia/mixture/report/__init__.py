"""The report of a mixture."""

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.mixture import study_tables, tables, verdicts
from latentia.mixture.model import Mixture, Placed
from latentia.mixture.report import figures, methods, study_figures
from latentia.mixture.selection import recommend
from latentia.report.charts import GREY, trace_chart
from latentia.report.fits import describe_search, describe_units
from latentia.report.result import Page
from latentia.text.markup import readable
from latentia.tree.explaining.groups import Contrast, contrast_groups, sparse_attributes
from latentia.wording import shorten

_CLASSES, _ITEMS, _LEVELS, _PAIRS, _RESIDUALS = 24, 60, 12, 28, 10  # on the page; the tables have them all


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
    bounds = tables.item_intervals(model)
    profiles = figures.profiles(model, shown, bounds)
    words = figures.words(model, shown)
    comparison = figures.comparison(model)
    trace = trace_chart(model.search.trace, methods.objective(model))
    contrast = placed and _contrast(model, placed, weights)
    sections = [("findings", "Findings"), ("classes", "Classes")]
    if contrast:
        sections.append(("apart", "Rules"))
    sections.append(("profiles", "Profiles"))
    study = model.study
    odds = study_tables.odds_by_term(model) if model.features.design and model.k > 1 else {}
    covariate_charts = study_figures.covariate_charts(model, shown)
    outcome_charts = study_figures.outcome_charts(model, shown)
    if odds:
        sections.append(("covariates", "Covariates"))
    if study.outcomes:
        sections.append(("outcomes", "Outcomes"))
    if study.residuals:
        sections.append(("residuals", "Local independence"))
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
        "colours": dict.fromkeys(range(model.k), GREY) | figures.colours(shown),  # a rule may name any class
        "descriptions": tables.descriptions(model),
        "items": [(item, item.commonest(_LEVELS)) for item in found],
        "bounds": bounds,
        "weight_bounds": tables.weight_intervals(model),
        "tests": verdicts.describe_tests(model),
        "table_fit": verdicts.describe_table_fit(model),
        "dependence": verdicts.describe_dependence(model),
        "cautions": verdicts.cautions(model),
        "odds": odds,
        "units": model.features.design and describe_units(model.features.design),
        "covariate_charts": covariate_charts,
        "outcomes": [(outcome, study_tables.outcome_intervals(outcome)) for outcome in study.outcomes],
        "outcome_charts": outcome_charts,
        "residuals": study.residuals[:_RESIDUALS],
        "unused": recommend(model.trials).unused if model.trials else (),
        "correlations": model.joint.correlations(model.parameters.emissions, _PAIRS),
        "separating": sorted(found, key=lambda item: -item.divergences @ model.parameters.weights)[:5],
        "sizes": placed and np.bincount(placed.shares.argmax(axis=1), minlength=model.k),
        "texts": _typical_texts(placed, shown) if placed and placed.rows.texts else {},
        "reason": recommend(model.trials).reason if model.trials else "",
        "profiles": profiles,
        "words": words,
        "comparison": comparison,
        "trace": trace,
        "contrast": contrast,
        "methods": methods.describe(model),
    }
    charts = [*(chart for chart, _ in profiles), *words.values(), *covariate_charts, *outcome_charts, *comparison]
    return Page(__name__, "mixture.html", context, [*charts, trace])
