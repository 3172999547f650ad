"""The tidy tables of a study: coefficients, outcomes, tests and residuals. What is not determined is a gap."""

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.design import INTERCEPT
from latentia.data.terms import term_name
from latentia.inference.uncertainty import Z95, normal_interval, probability_interval, wald_p_values, with_gaps
from latentia.mixture.model import Mixture
from latentia.mixture.outcomes import Outcome
from latentia.mixture.residuals import Residual
from latentia.mixture.wald import ChiSquaredTest
from latentia.report.fits import CURVE, OddsRatio, curve_names


def coefficient_table(model: Mixture, reference: int = 0) -> pd.DataFrame:
    """Return a row for each other class and each raw column: the change in its log odds against the reference."""
    design = model.features.design
    coefficients = model.parameters.coefficients
    if design is None or coefficients is None:
        raise InputError(f"The model has no coefficients. Fit it with {parameter('covariates')}.")
    others = np.delete(np.arange(model.k), reference)
    estimates = (design.whitening @ (coefficients[:, others] - coefficients[:, [reference]])).T.ravel()
    known = model.study.errors
    errors = np.full(len(estimates), np.inf)
    if known and known.coefficients is not None:
        errors = known.coefficients[:, others, reference].T.ravel()
    low, high = normal_interval(estimates, errors)
    with np.errstate(over="ignore"):
        columns = {
            "class": model.classes[others].repeat(len(design.names)),
            "reference": model.classes[np.full(len(estimates), reference)],
            "term": design.names * len(others),
            "estimate": estimates,
            "se": with_gaps(errors),
            "low": with_gaps(low),
            "high": with_gaps(high),
            "p": wald_p_values(estimates, errors),
            "odds_ratio": with_gaps(np.exp(estimates)),
            "odds_low": with_gaps(np.where(np.isinf(errors), np.inf, np.exp(low))),
            "odds_high": with_gaps(np.exp(high)),
        }
    return pd.DataFrame(columns)


def odds_by_term(model: Mixture) -> dict[str, list[OddsRatio]]:
    """Return each raw column's odds ratios, for the classes but the first. A curve has one entry."""
    table = coefficient_table(model).fillna({"se": np.inf})
    assert model.features.design is not None
    curves = curve_names(model.features.design)
    found: dict[str, list[OddsRatio]] = {}
    for term, estimate, error in zip(table["term"], table["estimate"], table["se"], strict=True):
        if term in curves:
            found[curves[term]] = [CURVE] * (model.k - 1)
        elif term != INTERCEPT:
            found.setdefault(term, []).append(OddsRatio.of(estimate, error if model.study.errors else None))
    return found


def outcome_intervals(outcome: Outcome) -> tuple[FloatArray, FloatArray]:
    """Return the ends of the 95% intervals, in the shape of the estimates."""
    estimates, errors = outcome.estimates, outcome.errors
    if not outcome.variable.levels:
        return normal_interval(estimates, errors)
    # Wilson's interval for the binomial part of the error. The rest, from the correction, does not vanish near 0 or 1.
    binomial = np.minimum(errors, np.sqrt(estimates * (1 - estimates) / np.maximum(outcome.sizes, 1e-12)))
    low, high = probability_interval(estimates, binomial, outcome.sizes)
    rest = Z95 * np.sqrt(errors**2 - binomial**2)
    low = estimates - np.hypot(estimates - low, rest)
    high = estimates + np.hypot(high - estimates, rest)
    return np.maximum(low, 0), np.minimum(high, 1)


def outcome_table(model: Mixture) -> pd.DataFrame:
    """Return a row for each outcome, its mean or each of its levels, and each class."""
    rows = []
    for outcome in model.study.outcomes:
        levels = outcome.variable.levels
        numbers = np.stack([outcome.estimates, outcome.errors, *outcome_intervals(outcome)], axis=2)
        for level, by_class in zip(levels or [""], numbers.tolist(), strict=True):
            for label, own in zip(model.classes.tolist(), by_class, strict=True):
                rows.append((outcome.variable.name, "probability" if levels else "mean", level, label, *own))
    table = pd.DataFrame(rows, columns=["outcome", "parameter", "level", "class", "estimate", "se", "low", "high"])
    return table.assign(**{name: with_gaps(table[name].to_numpy(float)) for name in ("se", "low", "high")})


def covariate_tests(model: Mixture) -> dict[str, ChiSquaredTest | None]:
    """Return each term's test, if the model has covariates and standard errors."""
    design, errors = model.features.design, model.study.errors
    if design is None or errors is None or model.k == 1:
        return {}
    return dict(zip(map(term_name, design.terms), errors.terms, strict=True))


def undetermined_terms(model: Mixture) -> list[str]:
    """Return the terms that have an odds ratio without a standard error. Any test of them is by likelihood."""
    design, errors = model.features.design, model.study.errors
    if design is None or errors is None or errors.coefficients is None:
        return []
    pairs = zip(design.terms, design.columns_of_terms, strict=True)
    return [term_name(term) for term, columns in pairs if np.isinf(errors.coefficients[columns]).any()]


def test_table(model: Mixture) -> pd.DataFrame:
    """Return a row for each term of the covariates and each outcome."""
    by_likelihood = undetermined_terms(model)
    tests = [
        ("covariate", name, "likelihood-ratio" if name in by_likelihood else "Wald", test)
        for name, test in covariate_tests(model).items()
    ]
    tests += [("outcome", outcome.variable.name, "Wald", outcome.test) for outcome in model.study.outcomes]
    rows = [(role, name, *((kind, *test, test.p_value) if test else (None,) * 4)) for role, name, kind, test in tests]
    table = pd.DataFrame(rows, columns=["role", "term", "test", "statistic", "df", "p"])
    return table.astype({"statistic": "Float64", "df": "Int64", "p": "Float64"})


def residual_table(model: Mixture) -> pd.DataFrame:
    """Return a row for each pair of items that was kept."""
    return pd.DataFrame(list(model.study.residuals), columns=list(Residual._fields))
