"""All that lasts of a chain: its plan and its state."""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.data.design import Design
from latentia.topics.sampler.document_priors import DocumentPrior

MOST_TOPICS = 10_000
SPARSE_FROM = 129  # topics; with AVX2 the kernels break even near 110, and AVX-512 favours the dense one
LEARN_FROM = 50  # sweeps; from a random start, earlier topics are too unformed to say anything about the priors
NO_ANCHORS = np.zeros((0, 3), np.int64)


class Plan(NamedTuple):
    """What stays the same over a chain's life."""

    n_topics: int
    n_blocks: int
    sparse: bool
    seed: int
    learn_priors: bool = False
    anchors: IntArray = NO_ANCHORS  # rows of word, topic and a count that is added to β there
    warm_start: bool = False
    chain: int = 0  # which of a seed's independent chains this is
    # α and β of the warm start. With None they are the chain's own first ones, but β is at least 0.1.
    warm_priors: tuple[float, float] | None = None
    last_warm_priors: tuple[float, float] | None = None  # what they grow to, if they do
    learn_alpha_from: int = LEARN_FROM  # the sweep of α's first update
    sampled_sweeps: int = 0  # how far back from a run's end samples reach, where that is more than half of it
    design: Design | None = None  # of the covariates on which the passages' priors are regressed


class State(NamedTuple):
    """Where a chain stands."""

    assignments: IntArray  # (tokens,), in the corpus's order
    alpha: FloatArray
    beta: float
    rounds: int = 0  # a sweep is `n_blocks` of them
    prior: DocumentPrior | None = (
        None  # each passage's own α; `alpha` then serves documents of which only the words are known
    )
