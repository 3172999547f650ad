"""What is said about a hidden Markov model: its tidy tables, its JSON, and each state in a few words."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from latentia.core.arrays import FloatArray, ranges
from latentia.data.design import INTERCEPT
from latentia.data.levels import level_text, typed_levels
from latentia.emissions.gaussian import covariance_matrices
from latentia.emissions.items import SPREAD_OF_STATES, Item, describe_class, item_json, item_table
from latentia.emissions.registry import (
    CATEGORICAL,
)
from latentia.hmm.learning.transitions import targets
from latentia.hmm.model import Decoded, HiddenMarkovModel
from latentia.hmm.waves import present_steps, time_cells
from latentia.inference.uncertainty import item_errors, normal_interval, probability_interval, wald_p_values, with_gaps
from latentia.io.tidy import beside, json_rows
from latentia.report.fits import CURVE, OddsRatio, curve_names, p_text
from latentia.wording import abridged, counted, shorten


def _likeliest_symbols(item: Item, k: int) -> str:
    chances = item.values[:, k]
    first, *others = np.argsort(-chances.round(9), kind="stable")[:4]
    shown = [first, *(at for at in others if chances[at] >= 0.005)]
    return ", ".join(f"{shorten(item.rows[at], 20)} ({chances[at]:.0%})" for at in shown)


def descriptions(model: HiddenMarkovModel) -> list[str]:
    """Describe each state by what it emits."""
    items = model.items
    states = range(model.k)
    if model.observed.distributions == (CATEGORICAL,):
        return [_likeliest_symbols(items[0], k) for k in states]
    phrases = [describe_class(items, k, spread_words=SPREAD_OF_STATES) for k in states]
    if len(items) > 3 or model.observed.sizes:
        return phrases
    is_unnamed = len(items) == 1 and model.observed.schema.numbered
    found = []
    for k in states:
        parts = (item.summary(k) if is_unnamed else f"{item.short_title} {item.summary(k)}" for item in items)
        summary = "; ".join(parts)
        signs = [int(item.spreads[k]) for item in items if item.spreads is not None and item.spreads[k]]
        if len(set(signs)) == 1 and len(signs) == len(items):
            summary = f"{SPREAD_OF_STATES[signs[0] > 0]}: {summary}"
        elif signs or any(trait.k == k and trait.phrase in phrases[k] for item in items for trait in item.traits):
            summary = f"{phrases[k]}: {summary}"  # a spread or a correlation sets it apart
        found.append(summary)
    return found


def _visits(model: HiddenMarkovModel) -> FloatArray:
    """Return the training steps in each state."""
    assert model.training is not None
    return model.occupancy * model.training.n_steps


def state_table(model: HiddenMarkovModel) -> pd.DataFrame:
    """Return a row for each state. One that is never left has no expected stay."""
    columns = {"state": model.states, "start": model.parameters.start[0], "share": model.occupancy}
    table = pd.DataFrame(columns | {"expected_stay": with_gaps(model.stays), "description": descriptions(model)})
    if model.errors is None:
        return table
    errors = model.errors.transition.diagonal()
    least, most = probability_interval(1 / model.stays, errors, _visits(model))  # of leaving
    with np.errstate(divide="ignore"):
        return table.assign(
            start_se=with_gaps(model.errors.start), stay_low=with_gaps(1 / most), stay_high=with_gaps(1 / least)
        )


def transition_table(model: HiddenMarkovModel) -> pd.DataFrame:
    """Return a row for each pair of states, with a standard error and a 95% interval if the model has them."""
    pairs = {"from": np.repeat(model.states, model.k), "to": np.tile(model.states, model.k)}
    table = pd.DataFrame(pairs | {"probability": model.transition.ravel()})
    if model.errors is None:
        return table
    errors = model.errors.transition
    low, high = probability_interval(model.transition, errors, _visits(model)[:, None])
    is_given = (model.transition == 0) | ((model.transition > 0).sum(axis=1, keepdims=True) == 1)
    is_given |= "transition" in model.settings.fixed
    low, high = (np.where(is_given, model.transition, end).ravel() for end in (low, high))
    return table.assign(se=with_gaps(errors), low=low, high=high)


def emission_table(model: HiddenMarkovModel) -> pd.DataFrame:
    """Return a row for each state and each parameter of what it emits."""
    table = item_table(model.items, "state", model.states.tolist())
    if model.errors is None or "emission" in model.settings.fixed:
        return table
    return item_errors(table, model.errors.items, _visits(model))


def coefficient_table(model: HiddenMarkovModel) -> pd.DataFrame:
    """Return a row for each move and term. The interval is the odds ratio's, and `p` is that of Wald's test."""
    assert model.design is not None and model.parameters.coefficients is not None
    terms = model.design.names
    allowed = model.transition > 0
    moves = [
        (source, target, targets(allowed, source)[0])
        for source in range(model.k)
        for target in targets(allowed, source)[1:]
    ]
    sources, ends, references = np.repeat(np.array(moves, int).reshape(-1, 3), len(terms), axis=0).T
    columns = np.tile(np.arange(len(terms)), len(moves))
    estimates = (model.design.whitening @ model.parameters.coefficients)[sources, columns, ends]
    table = pd.DataFrame({"from": model.states[sources], "to": model.states[ends], "against": model.states[references]})
    table = table.assign(term=np.array(terms, object)[columns], estimate=estimates)
    with np.errstate(over="ignore"):
        if model.errors is None:
            return table.assign(odds_ratio=with_gaps(np.exp(estimates)))
        errors = model.errors.coefficients[sources, columns, ends]
        low, high = np.exp(normal_interval(estimates, errors))
        return table.assign(
            se=with_gaps(errors),
            p=wald_p_values(estimates, errors),
            odds_ratio=with_gaps(np.exp(estimates)),
            low=with_gaps(np.where(np.isinf(errors), np.inf, low)),
            high=with_gaps(high),
        )


class Effect(NamedTuple):
    """A row of `coefficient_table` as a reader is shown it."""

    move: str
    term: str
    ratio: str
    interval: str
    is_clear: bool  # the interval leaves out 1


def effects(model: HiddenMarkovModel) -> list[Effect]:
    """Return the odds ratios of all terms but the intercepts. A curve has one row."""
    assert model.design is not None
    curves = curve_names(model.design)
    names = dict(zip(model.names, abridged(model.names, 16), strict=True))
    found = []
    for row in coefficient_table(model).fillna({"se": np.inf, "p": 1}).to_dict("records"):
        source, target, reference = (names[level_text(row[key])] for key in ("from", "to", "against"))
        move = f"{source} to {target}" + ("" if row["against"] == row["from"] else f", against {reference}")
        odds = OddsRatio.of(row["estimate"], row.get("se"))
        if row["term"] in curves:
            found.append(Effect(move, curves[row["term"]], CURVE.ratio, CURVE.interval, is_clear=False))
        elif row["term"] != INTERCEPT:
            found.append(Effect(move, row["term"], odds.ratio, odds.interval, row.get("p", 1) < 0.05))
    return list(dict.fromkeys(found))


class RatioTest(NamedTuple):
    """The likelihood-ratio test of the covariates against constant transitions."""

    statistic: float
    df: int
    p: float

    def __str__(self) -> str:
        return (
            f"Against constant transitions, the covariates give a likelihood-ratio χ² of {self.statistic:,.2f} on "
            f"{counted(self.df, 'degree')} of freedom, {p_text(self.p)}."
        )


def covariate_test(model: HiddenMarkovModel) -> RatioTest | None:
    """Return the test, if the model has covariates and moves for them to explain."""
    training = model.training
    if not (model.design and training) or training.without_covariates is None or model.settings.algorithm == "viterbi":
        return None
    df = (int((model.transition > 0).sum()) - model.k) * (len(model.design.names) - 1)
    statistic = max(2 * (training.chosen.log_likelihood - training.without_covariates), 0.0)
    return RatioTest(statistic, df, float(scipy.special.chdtrc(df, statistic))) if df else None


def step_table(model: HiddenMarkovModel, decoded: Decoded) -> pd.DataFrame:
    """Return the input's rows in their own order, each with its state on the best path and its posterior."""
    source, order = decoded.sequences[:2]
    results = pd.DataFrame(
        order.unsort(decoded.posterior.states).round(6), columns=[f"p_{name}" for name in model.names]
    )
    results.insert(0, "state", model.states[order.unsort(decoded.path.states)])
    cells = source.sheet.table.cells
    lengths = np.diff(order.offsets)
    if source.tokens:
        names = np.array(order.names, object) if order.names else np.arange(len(lengths))
        whole = {
            name: column.astype("Int64")
            for name, column in cells.items()
            if column.dtype.kind == "f" and not (column % 1 > 0).any() and column.abs().max() < 1e15
        }
        cells = pd.DataFrame({"sequence": np.repeat(names, lengths), "step": ranges(0 * lengths, lengths)}).join(
            cells.assign(**whole)
        )
    if model.meanings:
        codes = decoded.sequences.steps.data.columns[0][decoded.sequences.steps.rows]
        results.insert(0, "name", np.array([*model.meanings, ""], object)[order.unsort(codes)])
    return beside(cells, results)


def run_table(model: HiddenMarkovModel, decoded: Decoded) -> pd.DataFrame:
    """Return a row for each stretch that the best path spends in one state."""
    order, path = decoded.sequences.order, decoded.path.states
    edges = np.union1d(np.flatnonzero(np.diff(path)) + 1, order.offsets)
    owners = np.searchsorted(order.offsets, edges[:-1], "right") - 1
    table = pd.DataFrame({"sequence": typed_levels(order.names)[owners] if order.names else owners})
    table = table.assign(
        start=edges[:-1] - order.offsets[owners], length=np.diff(edges), state=model.states[path[edges[:-1]]]
    )
    if order.times is None:
        return table
    present = present_steps(decoded.sequences)
    firsts, lasts = np.searchsorted(present, edges[:-1]), np.searchsorted(present, edges[1:]) - 1
    for name, places in ("first_time", firsts), ("last_time", lasts):  # a run of absent steps has neither
        table[name] = time_cells(decoded.sequences, present[places]).astype(object).where(firsts <= lasts)
    return table


def agreement(model: HiddenMarkovModel, decoded: Decoded) -> float | None:
    """Return the share of the labelled steps whose state on the best path is their label."""
    labels = decoded.sequences.labels
    places = {name: at for at, name in enumerate(model.names)}
    known = [places.get(level_text(label), -1) for label in labels.classes.tolist()] if labels else []
    if labels is None or not model.labels or max(known, default=-1) < 0:
        return None
    return float((np.array(known)[labels.codes] == decoded.path.states)[labels.codes >= 0].mean())


def model_json(model: HiddenMarkovModel) -> dict[str, Any]:
    """Return the parameters, and how they were fitted."""
    result: dict[str, Any] = {
        "k": model.k,
        "states": model.states.tolist(),
        "start": model.parameters.start[0].tolist(),
        "transition": model.transition.tolist(),
        "emissions": item_json(model.items),
        "distributions": model.observed.by_name,
        "covariance": model.joint.covariance,
        "expected_stay": [None if stay == np.inf else stay for stay in model.stays.tolist()],
        "n_parameters": model.n_parameters,
    }
    if model.joint.covariance != "diag":
        result["covariances"] = covariance_matrices(model.parameters.emissions).tolist()
    if model.errors:
        result["transition_se"] = np.where(np.isinf(model.errors.transition), None, model.errors.transition).tolist()  # type: ignore[call-overload]
    if model.design:
        result["coefficients"] = json_rows(coefficient_table(model))
    if test := covariate_test(model):
        result["covariate_test"] = test._asdict()
    if training := model.training:
        result |= {name: getattr(training.chosen, name) for name in ("log_likelihood", "aic", "bic")}
        result |= {name: getattr(training, name) for name in ("n_steps", "n_sequences", "n_labelled")}
        result |= {name: getattr(training.search, name) for name in ("n_starts", "n_finished", "n_agreed", "converged")}
    if model.comparison:
        result |= model.comparison.as_json()
    return result


def decoded_json(model: HiddenMarkovModel, decoded: Decoded) -> dict[str, Any]:
    """Return what is known of each of the input's rows. `path` holds places in `states`."""
    order = decoded.sequences.order
    return {
        "log_likelihood": decoded.posterior.log_likelihood,
        "path_log_probability": decoded.path.log_probability,
        "states": model.states.tolist(),
        "n_steps": len(decoded.path.states),
        "lengths": np.diff(order.offsets).tolist(),
        "path": order.unsort(decoded.path.states).tolist(),
        "posterior": order.unsort(decoded.posterior.states).tolist(),
        **({} if (share := agreement(model, decoded)) is None else {"accuracy": share}),
    }
