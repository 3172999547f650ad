"""A fitted topic model, and the estimates and intervals that follow from its samples."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from latentia.core.arrays import FloatArray, IntArray, tally
from latentia.core.errors import InputError, whole_number
from latentia.text.prepared import Prepared
from latentia.text.tokens import Tokens
from latentia.topics.sampler.averages import Averages
from latentia.topics.sampler.plan import Plan, State


class Trial(NamedTuple):
    """How one number of topics did on held-out documents."""

    k: int
    perplexity: float
    error: float  # the standard error of its gap to the best perplexity, as a share of that
    log_likelihood: float  # per held-out token, by the left-to-right estimator
    npmi: float
    exclusivity: float


class OtherChain(NamedTuple):
    """Another chain on the same corpus, with its topics matched to the model's."""

    overlaps: FloatArray  # (topics,): the probability mass that each topic shares with its match
    trace: FloatArray


class Questions(NamedTuple):
    """The columns that the user asks about."""

    time: str | None = None
    by: str | None = None
    unit: str | None = None
    date_order: str | None = None

    def after(self, earlier: "Questions") -> "Questions":
        """Keep each earlier question that is not asked anew. An empty name withdraws one."""
        return Questions(*(old if new is None else new or None for new, old in zip(self, earlier, strict=True)))


class Pending(NamedTuple):
    """What a run that was cut short had still to do."""

    stops: range  # the sweeps at which it would have taken samples; the last is its goal
    has_samples: bool  # if not, the averages are only the state at which it stopped


class Interval(NamedTuple):
    """The bounds of a credible or confidence interval."""

    low: FloatArray
    high: FloatArray


def tails(level: float) -> tuple[float, float]:
    """Return the two quantiles that bound a central interval."""
    if not isinstance(level, float) or not 0 < level < 1:
        raise InputError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}.")
    return (1 - level) / 2, (1 + level) / 2


def _dirichlet_interval(mean: FloatArray, count_variance: FloatArray, total: Any, level: float) -> Interval:
    """Bound one part of a Dirichlet whose count varies between samples, by the Beta of equal mean and variance."""
    between, most = count_variance / total**2, mean * (1 - mean)
    variance = between + np.maximum(most - between, 0) / (total + 1)
    size = np.maximum(most / np.maximum(variance, 1e-300) - 1, 1e-9)
    low, high = (betaincinv(mean * size, np.maximum(1 - mean, 1e-300) * size, tail) for tail in tails(level))
    return Interval(np.fmin(low, mean), np.fmax(high, mean))  # a very skewed Beta has its mean in the tail


@dataclasses.dataclass(frozen=True, eq=False)
class TopicModel:
    """A chain's state and samples, with the corpus that it runs on."""

    corpus: Prepared
    plan: Plan
    state: State
    averages: Averages
    log_likelihood: float
    trace: FloatArray  # (points, 2): sweep and log p(w, z)
    first_priors: tuple[list[float], float]
    names: Mapping[int, str] = dataclasses.field(default_factory=dict)
    trials: tuple[Trial, ...] = ()
    other_chains: tuple[OtherChain, ...] = ()
    commands: tuple[str, ...] = ()  # what would make it again
    questions: Questions = dataclasses.field(default_factory=Questions)  # those of its last report
    pending: Pending | None = None

    @property
    def n_topics(self) -> int:
        """K."""
        return self.plan.n_topics

    @property
    def sweeps(self) -> int:
        """The number of whole sweeps that the chain has made."""
        return self.state.rounds // self.plan.n_blocks

    @property
    def vocabulary(self) -> list[str]:
        """The words, in the order of their ids."""
        return self.corpus.tokens.vocabulary

    @functools.cached_property
    def word_counts(self) -> IntArray:
        """How often each word occurs in the corpus."""
        return tally(self.corpus.tokens.words, len(self.vocabulary))

    def _mean(self, sums: FloatArray) -> FloatArray:
        return np.divide(sums, len(self.averages.sweeps), dtype=float, order="C")

    def _variance(self, sums: FloatArray) -> FloatArray:
        return np.maximum(self._mean(sums[1]) - self._mean(sums[0]) ** 2, 0)

    def passage_counts(self) -> Iterator[tuple[int, Any]]:
        """Yield passages' tokens per topic in the last state, by batch: its first passage, and a sparse array."""
        first = 0
        for batch in Tokens(self.state.assignments, self.corpus.passages.offsets, [""] * self.n_topics).batches():
            yield first, batch.matrix().tocoo()
            first += len(batch.offsets) - 1

    @functools.cached_property
    def phi(self) -> FloatArray:
        """p(word | topic), of shape (topics, words)."""
        weights = self._mean(self.averages.words[0].T)
        weights += self.state.beta
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    @functools.cached_property
    def theta(self) -> FloatArray:
        """p(topic | document), of shape (documents, topics)."""
        return document_shares(self._mean(self.averages.documents[0]), self.state.alpha, self.corpus)

    @functools.cached_property
    def shares(self) -> FloatArray:
        """Each topic's share of the tokens."""
        return self.averages.totals.mean(axis=0) / len(self.state.assignments)

    @property
    def topic_weights(self) -> FloatArray:
        """What each row of φ was divided by: the topic's tokens and the sum of its prior."""
        anchored = np.bincount(self.plan.anchors[:, 1], self.plan.anchors[:, 2], self.n_topics)
        return self.averages.totals.mean(axis=0) + anchored + len(self.vocabulary) * self.state.beta

    @property
    def seed_words(self) -> dict[int, list[str]]:
        """The words that anchor each seeded topic."""
        seeds: dict[int, list[str]] = {}
        for word, topic, _ in self.plan.anchors.tolist():
            seeds.setdefault(topic, []).append(self.vocabulary[word])
        return dict(sorted(seeds.items()))

    @property
    def by_size(self) -> list[int]:
        """The topics' numbers, largest topic first."""
        return np.argsort(-self.shares, kind="stable").tolist()

    def share_interval(self, level: float = 0.95) -> Interval:
        """Bound each topic's share of the tokens by its quantiles over the samples."""
        low, high = np.quantile(self.averages.totals / len(self.state.assignments), tails(level), axis=0)
        return Interval(np.minimum(low, self.shares), np.maximum(high, self.shares))

    def word_interval(self, words: IntArray, level: float = 0.95) -> Interval:
        """Bound p(word | topic) for word ids of shape (topics, n)."""
        variance = self._variance(self.averages.words[:, words, np.arange(len(words))[:, None]])
        mean = np.take_along_axis(self.phi, words, axis=1)
        return _dirichlet_interval(mean, variance, self.topic_weights[:, None], level)

    def document_interval(self, level: float = 0.95) -> Interval:
        """Bound p(topic | document)."""
        totals = self.corpus.lengths + np.diff(self.corpus.passages.of_document) * self.state.alpha.sum()
        variance = self._variance(self.averages.documents)
        return _dirichlet_interval(self.theta, variance, totals[:, None], level)

    def named(self, names: Mapping[int, str] | Sequence[str]) -> "TopicModel":
        """Return the model with these names added. An empty name takes a topic's name away."""
        merged = {**self.names, **check_names(names, self.n_topics)}
        return dataclasses.replace(self, names={topic: name for topic, name in merged.items() if name})

    def made_by(self, command: str) -> "TopicModel":
        """Return the model with one more step in its history."""
        return dataclasses.replace(self, commands=(*self.commands, command))


def check_names(names: Mapping[int, str] | Sequence[str], n_topics: int) -> dict[int, str]:
    """Return names by topic number, each on one line."""
    if isinstance(names, str):
        raise InputError("Give the topics' names as a list, or as a dictionary from topic number to name.")
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    return {whole_number(topic, "A named topic", 0, n_topics - 1): " ".join(str(name).split()) for topic, name in pairs}


def document_shares(counts: FloatArray, alpha: FloatArray, corpus: Prepared) -> FloatArray:
    """Turn each document's tokens per topic into shares, in place. Each of its passages brings the prior."""
    passages = np.diff(corpus.passages.of_document)[:, None]
    for first in range(0, len(counts), 4096):
        counts[first : first + 4096] += passages[first : first + 4096] * alpha
    counts /= counts.sum(axis=1, keepdims=True)
    return counts
