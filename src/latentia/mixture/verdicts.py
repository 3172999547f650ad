"""What a study found, in the sentences that the terminal and the page share."""

import numpy as np

from latentia.core.parameters import parameter
from latentia.emissions.registry import GAUSSIAN
from latentia.io.tidy import json_rows
from latentia.mixture.model import Mixture
from latentia.mixture.residuals import KEPT
from latentia.mixture.study_tables import test_table, undetermined_terms
from latentia.report.fits import p_text
from latentia.wording import counted, figure, listed, shorten

_PAIRS_NAMED = 3
_SEPARATED = 0.6  # the entropy that the three-step method needs
_ROWS_A_PATTERN = 5  # on average; with fewer, G² and χ² are far from χ²-distributed


def describe_table_fit(model: Mixture) -> str:
    """Give the adjusted BIC, and G² and χ² if all items are categories."""
    trial = model.chosen
    if trial.adjusted_bic is None or model.features.words:
        return ""
    text = f"Adjusted BIC {trial.adjusted_bic:,.2f}."
    if trial.g_squared is None or trial.chi_squared is None or trial.df is None:
        return text
    text += (
        f" On the rows without gaps, G² is {figure(trial.g_squared)} and χ² is {figure(trial.chi_squared)}, "
        f"with {trial.df:,} df"
    )
    is_sparse = model.size < _ROWS_A_PATTERN * np.prod(model.features.sizes, dtype=float)
    return f"{text} (too few rows for each pattern of answers to test by them)." if is_sparse else f"{text}."


def describe_dependence(model: Mixture) -> str:
    """Name the pairs of items that break local independence, or say that none does."""
    residuals = model.study.residuals
    dependent = [pair for pair in residuals if pair.dependent]
    if not residuals or model.k == 1:
        return ""
    if not dependent:
        return "No pair of items goes together more than the classes explain."
    named = "; ".join(
        f"{shorten(pair.first, 40)!r} with {shorten(pair.second, 40)!r} "
        f"(residual {figure(pair.residual, 3)}, {p_text(pair.p)})"
        for pair in dependent[:_PAIRS_NAMED]
    )
    how_many = counted(len(dependent), "pair")
    if len(dependent) == KEPT:
        how_many = f"at least {how_many}"
    kinds = model.features.by_name
    remedy = "Leave out or merge items that repeat one another, or try more classes."
    if kinds.get(dependent[0].first) == kinds.get(dependent[0].second) == GAUSSIAN:
        remedy = f"To let numbers be correlated, pass {parameter('covariance', 'full')}."
    worst = ", most of all" if len(dependent) > _PAIRS_NAMED else ":"
    return f"Local independence fails in {how_many} of items{worst} {named}. {remedy}"


def describe_tests(model: Mixture) -> dict[str, str]:
    """Say which covariates predict the classes, and in which outcomes they differ, under those two headings."""
    said: dict[str, list[str]] = {}
    for row in json_rows(test_table(model)) if model.k > 1 else ():
        verdict = "not testable"
        if row["test"]:
            verdict = f"{row['test']} χ² {figure(row['statistic'])} on {row['df']:,} df, {p_text(row['p'])}"
        said.setdefault(f"{row['role'].title()}s", []).append(f"{shorten(row['term'], 40)}: {verdict}")
    return {heading: "; ".join(verdicts) + "." for heading, verdicts in said.items()}


def cautions(model: Mixture) -> list[str]:
    """Return the model's warnings, and those that only its standard errors show."""
    found = model.warnings
    entropy = model.chosen.entropy if model.n_labelled < model.n_rows else None
    if model.study.outcomes and entropy is not None and entropy < _SEPARATED:
        found.append(
            f"With an entropy below {_SEPARATED}, the classes overlap so much that their outcomes may look more alike "
            "than they are, even after the correction."
        )
    errors = model.study.errors
    if errors is None:
        return found
    if unsure := undetermined_terms(model):
        found.append(
            f"Some odds ratios of {listed(unsure, 4)} are not determined, and have no interval. Usually a class has no "
            f"row at some level or range. Merge levels, or leave the term out of {parameter('covariates')}."
        )
    if n_unsure := int(np.isinf(errors.items).sum() + np.isinf(errors.weights).sum()):
        found.append(
            f"The data does not determine {n_unsure:,} of the estimates, which have no standard error: other values "
            f"fit equally well. Lower {parameter('n_components')}, or add items."
        )
    return found
