"""Choosing a way to estimate marginals or to draw rows, for the classes and the command line alike."""

from collections.abc import Sequence

import numpy as np

from latentia.core.arrays import IntArray
from latentia.core.errors import InputError, one_of
from latentia.core.progress import Watcher
from latentia.core.random import stream_key
from latentia.network.inference.evidence import Evidence
from latentia.network.inference.exact import ExactInference
from latentia.network.inference.gibbs import gibbs, gibbs_rows
from latentia.network.inference.sampling import Estimate, SamplingQuery, SamplingSettings, check_rows
from latentia.network.inference.weighting import ForwardSampler, weighting
from latentia.network.model import NetworkModel

SAMPLERS = "gibbs", "weighting", "forward"


def estimate(
    model: NetworkModel,
    evidence: Evidence,
    variables: Sequence[int] | None,
    method: str,
    settings: SamplingSettings,
    joint: bool = False,
    watch: Watcher | None = None,
) -> Estimate:
    """Return marginals, and a joint if it is asked for, from one of the samplers."""
    question = SamplingQuery(model, evidence, variables, joint)
    if one_of(method, "method", SAMPLERS) == "gibbs":
        return gibbs(question, settings, watch)
    if settings.start:
        raise InputError("Only Gibbs sampling has a starting state.")
    return weighting(question, settings, method == "forward", watch)


def draw_rows(
    exact: ExactInference, evidence: Evidence, n_rows: int, method: str, settings: SamplingSettings
) -> tuple[IntArray, list[str]]:
    """Return joint states and any warnings. Exact draws go forward if they can, and else through the junction tree."""
    n_rows = check_rows(n_rows, exact.model)
    question = SamplingQuery(exact.model, evidence, None, False)
    if one_of(method, "method", ("exact", "gibbs")) == "gibbs":
        return gibbs_rows(question, settings, n_rows)
    if evidence.variables or exact.unnormalised:
        return exact.draws(evidence, n_rows, stream_key(settings.seed, 0)), []
    return ForwardSampler(question).draw(n_rows, np.random.default_rng(settings.seed))[0].T, []
