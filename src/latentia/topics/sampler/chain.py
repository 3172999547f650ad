"""One Markov chain: a plan and a state go in, rounds are run, and a state comes out.

A `Chain` keeps the priors and the trace. Its team of shards, in this process or on a cluster, keeps the counts.
"""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray, tally
from latentia.core.errors import InputError
from latentia.core.random import stream_key
from latentia.core.vector import padded
from latentia.topics.sampler.coefficients import CoefficientSampler
from latentia.topics.sampler.document_priors import DocumentPrior, fixed_point_shift
from latentia.topics.sampler.layout import Part, plan_layout
from latentia.topics.sampler.plan import LEARN_FROM, Plan, State
from latentia.topics.sampler.priors import Statistics, Tally, learn_priors, log_likelihood
from latentia.topics.sampler.shard import Setup, Shard

REVIEW_EVERY = 10  # sweeps between points of the trace, and between updates of the priors
MOST_REPEATS = 2**31 - 1  # of one word, whose counts have 32 bits
_EARLY_DRAWS, _LATER_DRAWS = 4, 1  # of λ at a review: at first it is far from where it belongs
_COEFFICIENTS = 21  # what the random stream is for


class Team:
    """The one shard of a chain that runs in this process."""

    is_local, step_seconds = True, 0.1

    def __init__(self, setup: Setup, whole: Part, assignments: IntArray, threads: int) -> None:
        self.parts, self.shard = [whole], Shard(setup, whole, assignments, threads)
        self.shard.count()

    def apart(self, method: str, arguments: Sequence[Sequence[Any]]) -> list[Any]:
        """Call a method of each shard, with arguments of its own."""
        return [getattr(self.shard, method)(*arguments[0])]

    def each(self, method: str, *arguments: Any) -> list[Any]:
        """Call a method of each shard, with the same arguments."""
        return self.apart(method, [arguments] * len(self.parts))

    def close(self) -> None:
        """Let the shards go."""


TeamFactory = Callable[[Setup, Part, IntArray], Team]


class Chain:
    """The sampler at work on one corpus, on so many threads or with a team that is hired."""

    def __init__(
        self, words: IntArray, offsets: IntArray, n_words: int, plan: Plan, state: State, threads: int | TeamFactory
    ):
        self.plan, self.alpha, self.beta, self.rounds = plan, state.alpha, state.beta, state.rounds
        self.trace: list[tuple[int, float]] = []  # sweep and log p(w, z)
        width, (seeds, topics, weights) = padded(plan.n_topics), plan.anchors.T
        self.anchored = np.bincount(topics, weights, width).astype(np.int64)
        self.frequencies = tally(words, n_words) + np.bincount(seeds, weights, n_words).astype(np.int64)
        if self.frequencies.max() > MOST_REPEATS:
            raise InputError(f"A word occurs over {MOST_REPEATS:,} times. Make it a stop word.")
        self.layout = plan_layout(self.frequencies, width, plan.n_blocks, plan.sparse)
        self.whole, self._lengths = Part.whole(words, offsets, plan.n_blocks), Tally.of(np.diff(offsets))
        shift = fixed_point_shift(np.diff(offsets)) if state.prior else 0
        job = Setup(plan, self.layout, tally(state.assignments, width) + self.anchored, state.rounds, shift), self.whole
        self.team = threads(*job, state.assignments) if callable(threads) else Team(*job, state.assignments, threads)
        self._step = 1  # rounds between two chances to stop
        self.prior: DocumentPrior | None = None
        if state.prior:
            self._share_out(state.prior)
        self._regression: CoefficientSampler | None = None
        if state.prior and state.prior.features:
            learn_intercept = plan.learn_priors and state.prior.guide is None  # a guide sets the level itself
            self._regression = CoefficientSampler(
                state.prior.features, np.diff(offsets), learn_intercept, 1 if callable(threads) else threads
            )

    def _share_out(self, prior: DocumentPrior) -> None:
        self.prior = prior
        spans = ((part.first_document, part.first_document + len(part.offsets) - 1) for part in self.team.parts)
        self.team.apart("set_prior", [(prior.between(*span),) for span in spans])

    def set_guide(self, guide: FloatArray) -> None:
        """Change the table of passages' priors, in a chain whose first state had a `prior`."""
        assert self.prior
        self._share_out(self.prior._replace(guide=guide.astype(np.float32, copy=False)))

    def _next_coefficients(self, draw: int) -> FloatArray:
        assert self.prior
        assert self._regression
        key = stream_key(self.plan.seed, _COEFFICIENTS, self.plan.chain, self.sweeps, draw)
        return self._regression.draw(self.prior, functools.partial(self.team.each, "tables"), key)

    def _revise_passage_priors(self) -> None:
        """At a review, let the passages' own priors follow the counts. Only the state and the sweep decide how."""
        if self.prior and self._regression and self.sweeps >= self.plan.learn_alpha_from:
            for draw in range(_EARLY_DRAWS if self.sweeps <= LEARN_FROM else _LATER_DRAWS):
                self.prior = self.prior._replace(coefficients=self._next_coefficients(draw))
                self.team.each("set_coefficients", self.prior.coefficients)

    def passage_counts(self) -> IntArray:
        """Return the tokens per topic of every passage."""
        return np.concatenate(self.team.each("passage_counts"))

    def close(self) -> None:
        """Let the team go."""
        self.team.close()

    def compile(self) -> None:
        """Have everything ready that `advance` calls, while Ctrl-C can still end the program at once."""
        self.run(0)
        self.log_likelihood()
        if self._regression:
            self._next_coefficients(0)

    @property
    def _has_common_alpha(self) -> bool:
        """Beside a guide, one α is still learned, for documents whose vectors are not known."""
        return not self.prior or self.prior.guide is not None

    @property
    def sweeps(self) -> int:
        """The number of whole sweeps done."""
        return self.rounds // self.plan.n_blocks

    def run(self, n_rounds: int) -> None:
        """Sample for so many rounds under the present priors."""
        self.team.each("sample", n_rounds, self.alpha, self.beta)
        self.rounds += n_rounds

    def advance(self, sweep: int) -> Iterator[None]:
        """Sample until `sweep` sweeps are done, pausing often in a state fit to be saved."""
        blocks = self.plan.n_blocks
        while self.rounds < sweep * blocks:
            review = (self.sweeps // REVIEW_EVERY + 1) * REVIEW_EVERY
            step = self._step + (0 if self.team.is_local else -(self.rounds + self._step) % blocks)  # whole sweeps
            n_rounds, started = min(step, min(review, sweep) * blocks - self.rounds), time.perf_counter()
            self.run(n_rounds)
            self._step = int(self.team.step_seconds * n_rounds / (time.perf_counter() - started + 1e-6)) + 1
            if self.rounds == review * blocks:
                self._revise_passage_priors()
                statistics = self.statistics()
                if self.plan.learn_priors and review >= self.plan.learn_alpha_from:
                    alpha, beta = learn_priors(statistics, self.alpha, self.beta)
                    if self._has_common_alpha:
                        self.alpha = alpha
                    if review >= LEARN_FROM:  # until then, a loose β lets words find their topics
                        self.beta = beta
                self.trace.append((review, self._log_likelihood(statistics)))
            yield

    def home_words(self) -> list[Any]:
        """Return the words that each shard holds between two sweeps."""
        blocks, parts = self.layout.word_blocks, self.team.parts
        spans = ((part.first_block, part.first_block + len(part.doc_starts) - 1) for part in parts)
        return [np.flatnonzero((a <= blocks) & (blocks < b)) for a, b in spans] if parts[1:] else [slice(None)]

    def totals(self) -> IntArray:
        """Return the tokens per topic, anchors included."""
        return self.team.each("totals")[0]

    def statistics(self) -> Statistics:
        """Return all that the likelihood needs to know about the present state."""
        documents, words = zip(*self.team.each("tallies"), strict=True)
        return Statistics(
            doc_topic=Tally.join(*documents),
            doc_lengths=self._lengths,
            word_topic=Tally.join(*words, Tally.of(self.plan.anchors[:, 2], -1)),
            topic_totals=Tally.join(Tally.of(self.totals()), Tally.of(self.anchored, -1)),
            n_words=len(self.frequencies),
        )

    def _log_likelihood(self, statistics: Statistics) -> float:
        documents = np.concatenate(self.team.each("passage_likelihoods")).sum() if self.prior else None
        return log_likelihood(statistics, self.alpha, self.beta, documents)

    def log_likelihood(self) -> float:
        """Return log p(w, z) of the present state."""
        return self._log_likelihood(self.statistics())

    def state(self) -> State:
        """Return a copy of the present state."""
        parts = self.team.each("assignments")
        alpha = self.prior.mean() if self.prior and not self._has_common_alpha else self.alpha
        return State(np.concatenate(parts) if parts[1:] else parts[0], alpha, self.beta, self.rounds, self.prior)
