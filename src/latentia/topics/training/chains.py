"""Further chains from other starts, which show how stable a model's topics are."""

import dataclasses
import functools

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import whole_number
from latentia.core.parameters import parameter
from latentia.inference.loop import Interrupted
from latentia.text.prepared import Prepared
from latentia.topics.model import OtherChain, TopicModel
from latentia.topics.training.fitting import FitSettings, fit, several_fits
from latentia.topics.training.running import Execution

MOST_CHAINS = 100


def check_chains(n_chains: object) -> int:
    """Return the number of chains if it is a possible one."""
    return whole_number(n_chains, f"The number of chains ({parameter('n_chains')})", 1, MOST_CHAINS)


def overlaps(phi: FloatArray, other: FloatArray) -> FloatArray:
    """Match topics one to one, and return Σ_w min(φ_kw, φ'_kw) for each topic and its match."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and few runs need it

    _, matches = linear_sum_assignment(np.sqrt(phi) @ np.sqrt(other).T, maximize=True)
    return np.minimum(phi, other[matches]).sum(axis=1)


def _other_chain(
    n_topics: int, settings: FitSettings, corpus: Prepared, chain: int, execution: Execution
) -> tuple[FloatArray, FloatArray]:
    model = fit(corpus, n_topics, settings, execution, chain, f"Chain {chain + 1}")
    return model.estimates.phi, model.trace


def add_chains(model: TopicModel, n_chains: int, settings: FitSettings, execution: Execution) -> TopicModel:
    """Run further chains from other starts, and note how well each finds the model's topics."""
    other = functools.partial(_other_chain, model.n_topics, settings)
    try:
        for phi, trace in several_fits(other, model.corpus, range(1, n_chains), execution, "Running the other chains"):
            matched = OtherChain(overlaps(model.estimates.phi, phi), trace)
            model = dataclasses.replace(model, other_chains=(*model.other_chains, matched))
    except KeyboardInterrupt:
        raise Interrupted(model) from None
    return model
