"""Sentences about a fit by EM."""

import math
from typing import Any, NamedTuple

from latentia.core.parameters import parameter
from latentia.data.design import Design
from latentia.data.terms import term_name
from latentia.inference.em import Search
from latentia.inference.uncertainty import Z95
from latentia.wording import counted, figure, listed


def p_text(p_value: float) -> str:
    """Return "p = 0.031", or "p < 0.001"."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


class OddsRatio(NamedTuple):
    """An odds ratio and its 95% interval, as a reader is shown them."""

    ratio: str
    interval: str

    def __str__(self) -> str:
        if self.ratio == "-":
            return self.interval
        return f"{self.ratio} ({self.interval})" if self.interval else self.ratio

    @classmethod
    def of(cls, log_odds: float, error: float | None) -> "OddsRatio":
        """`error` is None if the model has no errors. If it is infinite, the estimate is only where EM stopped."""
        if error == math.inf:
            return cls("-", "not determined")
        scale = abs(log_odds) if error is None else error
        digits = int(min(max(2.5 - math.log10(scale + 1e-300), 3), 12))  # a small unit's ratio is close to 1

        def text(value: float) -> str:
            return figure(math.exp(value), digits) if value < 700 else "∞"

        if error is None:
            return cls(text(log_odds), "")
        return cls(text(log_odds), f"{text(log_odds - Z95 * error)} to {text(log_odds + Z95 * error)}")


CURVE = OddsRatio("-", "a curve")


def curve_names(design: Design) -> dict[str, str]:
    """Return the term of each raw column that is part of a curve. Their odds ratios mean little one by one."""
    smooth = [term for term in design.terms if any(factor.smooth for factor in term)]
    return {name: term_name(term) for term in smooth for name in design.names_of(term)}


def describe_units(design: Design) -> str:
    """Say what the odds ratios of a design's terms compare, naming the level that each category is taken against."""
    references = [f"{own.name}={own.variable.levels[0]}" for own in design.covariates if own.variable.levels]
    parts = ["for one unit more of a number"] if len(references) < len(design.covariates) else []
    if references:
        parts.append(f"for a level against {listed(references, 30)}")
    return ", or ".join(parts)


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
