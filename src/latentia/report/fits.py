"""Sentences about a fit by EM."""

from typing import Any

from latentia.core.parameters import parameter
from latentia.inference.em import Search
from latentia.wording import counted


def describe_fit(trial: Any) -> str:
    """Say how well one size fits."""
    parameters = counted(trial.n_parameters, "parameter")
    return f"Log-likelihood {trial.log_likelihood:,.4f}, {parameters}, BIC {trial.bic:,.4f}."


def describe_search(search: Search) -> str:
    """Say how many starts agreed, if there were several."""
    if search.n_starts < 2:
        return ""
    carried = "all" if search.n_finished == search.n_starts else f"the best {search.n_finished:,}"
    return (
        f"Of {search.n_starts:,} starts, {carried} were carried to the end, and {search.n_agreed:,} of them "
        "reached this optimum."
    )


def search_warnings(search: Search, expect_agreement: bool = True, has_size: bool = True) -> list[str]:
    """Say if the fit may not be the best. `has_size` is whether the user chose a number of classes or states."""
    warnings = []
    if expect_agreement and search.n_agreed == 1 < search.n_finished:
        remedy = f"Raise {parameter('n_init')}"
        if has_size:
            remedy += f" or lower {parameter('n_components')}"
        warnings.append(f"Only one start reached this optimum, so there may be a better one. {remedy}.")
    if not search.converged:
        steps = counted(search.n_steps, "step")
        warnings.append(f"EM was still improving after {steps}. Raise {parameter('max_iter')}.")
    return warnings
