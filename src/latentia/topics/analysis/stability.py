"""Whether other chains find a topic again, and do so better than they would in noise.

A topic's overlap with its match in another chain is Σ_w min(φ_w, φ'_w). That is high for any two topics which both
resemble the corpus, so it is set against the topic's overlap with the corpus's own word frequencies.
"""

import collections
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.topics.analysis.rankings import word_probabilities
from latentia.topics.model import TopicModel

STABLE, SHIFTING = 0.7, 0.45  # least overlaps
NOISE = "no better than noise"
_BEYOND_CHANCE = 0.25  # of the way from the overlap with the corpus to a perfect match


class Stability(NamedTuple):
    """What further chains say of each topic."""

    overlaps: FloatArray  # (topics,): the mean over those chains
    verdicts: list[str]
    n_chains: int

    @property
    def n_stable(self) -> int:
        """The number of stable topics."""
        return self.verdicts.count("stable")

    def describe(self) -> str:
        """Say how many topics have each verdict."""
        parts = [f"{count} {word}" for word, count in collections.Counter(self.verdicts).most_common()]
        return f"Topics matched across {self.n_chains} chains: {', '.join(parts)}."


def mean_overlaps(model: TopicModel) -> FloatArray | None:
    """Return each topic's mean overlap with its matches in the other chains, if any were run."""
    return np.mean([other.overlaps for other in model.other_chains], axis=0) if model.other_chains else None


def _verdict(overlap: float, chance: float) -> str:
    if overlap < SHIFTING:
        return "unstable"
    if overlap < chance + _BEYOND_CHANCE * (1 - chance) - 1e-9:
        return NOISE
    return "stable" if overlap >= STABLE else "shifting"


def judge_stability(model: TopicModel, has_topics: bool | None) -> Stability | None:
    """Give each topic a verdict. Chains can agree on the accidents of a corpus that has no topics."""
    overlaps = mean_overlaps(model)
    if overlaps is None:
        return None
    verdicts = [NOISE] * model.n_topics
    if has_topics is not False:
        chances = np.minimum(model.estimates.phi, word_probabilities(model.estimates)).sum(axis=1)
        verdicts = list(map(_verdict, overlaps.tolist(), chances.tolist()))
    return Stability(overlaps, verdicts, len(model.other_chains) + 1)
