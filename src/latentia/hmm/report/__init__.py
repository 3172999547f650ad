"""The report of a hidden Markov model."""

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.hmm import tables
from latentia.hmm.model import Decoded, HiddenMarkovModel
from latentia.hmm.report import diagram, figures, methods
from latentia.hmm.report.explorer import explorer_of
from latentia.hmm.report.timeline import Timeline
from latentia.hmm.waves import Waves, is_panel
from latentia.inference.comparison import by_bic
from latentia.io.tidy import cell_text
from latentia.report.charts import colour_of, criteria_charts, trace_chart
from latentia.report.fits import describe_search, describe_units
from latentia.report.result import Page
from latentia.report.svg import stacked
from latentia.wording import figure

_STATES, _PAIRS, _EFFECTS, _WAVES = 24, 28, 200, 30  # on the page; the tables have them all
_WITH_INTERVALS = 8  # states


def _wave_rows(waves: Waves, decoded: Decoded) -> list[tuple[str, int, FloatArray]]:
    if len(waves.sizes) > _WAVES:
        return []
    return list(zip(map(cell_text, waves.labels), waves.sizes.tolist(), waves.shares(decoded), strict=True))


def _intervals(model: HiddenMarkovModel, shown: list[int]) -> FloatArray | None:
    """Return the (from, to, 2) ends of the transitions' intervals."""
    if model.errors is None or len(shown) > _WITH_INTERVALS or "transition" in model.settings.fixed:
        return None
    return tables.transition_table(model)[["low", "high"]].to_numpy(float).reshape(model.k, model.k, 2)


def _item_errors(model: HiddenMarkovModel) -> list[list[list[str]]]:
    """Return the text of each column's standard errors, in the shape of its values."""
    if model.errors is None or "emission" in model.settings.fixed:
        return []
    texts = iter(["not determined" if own == np.inf else figure(own, 2) for own in model.errors.items.tolist()])
    return [[[next(texts) for _ in row] for row in item.values] for item in model.items]


def states_page(model: HiddenMarkovModel, decoded: Decoded | None) -> Page:
    """Return the report. Its plots are the posterior and the path."""
    shares = decoded.posterior.states.mean(axis=0) if decoded else model.occupancy
    training = model.training
    shown = sorted((-shares).argsort(kind="stable")[:_STATES].tolist())
    timeline = decoded and Timeline(model, decoded, shown)
    charts = stacked([*timeline.data(), timeline.posterior(), timeline.path()]) if timeline else []
    all_paths = timeline.all_paths() if timeline else None
    waves = Waves(decoded.sequences) if decoded and is_panel(decoded.sequences) else None
    by_wave = figures.wave_shares(model, decoded, waves, shown) if decoded and waves else None
    covariates = decoded and decoded.sequences.steps.covariates
    curves = figures.covariate_effects(model, covariates) if covariates else []
    effects = tables.effects(model) if model.design else []
    emissions = figures.emissions(model, shown)
    moves = diagram.transitions(model)
    trials = training.trials if training else ()
    comparison = criteria_charts(trials, "states", model.k)
    trace = trace_chart(training.search.trace, methods.objective(model)) if training else None
    notes = dict.fromkeys([*model.notes, *(decoded.sequences.source.sheet.notes if decoded else ())])
    sections = [("findings", "Findings"), ("states", "States")]
    if decoded:
        sections.append(("time", "Over time"))
    if waves:
        sections.append(("waves", "Waves"))
    sections.append(("transitions", "Transitions"))
    if effects:
        sections.append(("covariates", "Covariates"))
    sections.append(("emissions", "Emissions"))
    if trials:
        sections.append(("size", "Number of states"))
    if notes:
        sections.append(("data", "Data"))
    source = (decoded and training and decoded.sequences.source.name) or model.name
    context = {
        "title": f"Hidden states of {source}" if source else "Hidden states",
        "sections": [*sections, ("methods", "Methods")],
        "model": model,
        "describe_search": describe_search,
        "decoded": decoded,
        "shown": shown,
        "shares": shares,
        "stays": [None if stay == np.inf else stay for stay in model.stays.tolist()],
        "colours": {k: colour_of(at) for at, k in enumerate(shown)},
        "descriptions": tables.descriptions(model),
        "runs": decoded and tables.run_table(model, decoded),
        "agreement": decoded and tables.agreement(model, decoded),
        "reason": by_bic(trials, "state").reason if trials else "",
        "timeline": timeline,
        "charts": charts,
        "all_paths": all_paths,
        "explorer": timeline and explorer_of(timeline, charts[0].margin),
        "by_wave": by_wave,
        "wave_rows": _wave_rows(waves, decoded) if waves and decoded else [],
        "effects": effects[:_EFFECTS],
        "n_effects": len(effects),
        "units": model.design and describe_units(model.design),
        "curves": curves,
        "covariate_test": tables.covariate_test(model),
        "intervals": _intervals(model, shown),
        "item_errors": _item_errors(model),
        "moves": moves,
        "emissions": emissions,
        "correlations": model.joint.correlations(model.parameters.emissions, _PAIRS),
        "comparison": comparison,
        "trace": trace,
        "notes": notes,
        "methods": methods.describe(model),
    }
    plots = [chart for chart in (*charts, all_paths) if chart and chart.name in ("posterior", "viterbi")]
    drawn = [*charts, all_paths, by_wave, moves, *curves, *emissions, *comparison, trace]
    return Page(__name__, "hmm.html", context, drawn, plots)
