"""The report of a hidden Markov model."""

import numpy as np

from latentia.hmm import tables
from latentia.hmm.model import Decoded, HiddenMarkovModel
from latentia.hmm.report import diagram, figures, methods
from latentia.inference.comparison import by_bic
from latentia.report.charts import colour_of, criteria_charts, trace_chart
from latentia.report.fits import describe_search
from latentia.report.result import Page
from latentia.report.svg import stacked

_STATES, _PAIRS = 24, 28  # on the page; the tables have them all


def states_page(model: HiddenMarkovModel, decoded: Decoded | None) -> Page:
    """Return the report. Its plots are the posterior and the path."""
    shares = decoded.posterior.states.mean(axis=0) if decoded else model.occupancy
    training = model.training
    shown = sorted((-shares).argsort(kind="stable")[:_STATES].tolist())
    timeline = decoded and figures.Timeline(model, decoded, shown)
    charts = stacked([*timeline.data(), timeline.posterior(), timeline.path()]) if timeline else []
    data = charts[:-2]
    over_time = charts[-2:]
    emissions = figures.emissions(model, shown)
    moves = diagram.transitions(model)
    trials = training.trials if training else ()
    comparison = criteria_charts(trials, "states", model.k)
    trace = training and trace_chart(training.search.trace, methods.objective(model))
    notes = dict.fromkeys([*model.notes, *(decoded.sequences.source.sheet.notes if decoded else ())])
    sections = [("findings", "Findings"), ("states", "States")]
    if decoded:
        sections.append(("time", "Over time"))
    sections += [("transitions", "Transitions"), ("emissions", "Emissions")]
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
        "data": data,
        "over_time": over_time,
        "moves": moves,
        "emissions": emissions,
        "correlations": model.joint.correlations(model.parameters.emissions, _PAIRS),
        "comparison": comparison,
        "trace": trace,
        "notes": notes,
        "methods": methods.describe(model),
    }
    return Page(__name__, "hmm.html", context, [*data, *over_time, moves, *emissions, *comparison, trace], over_time)
