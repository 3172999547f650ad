"""Driving a chain to its goal: samples, checkpoints, Ctrl-C and workers that die.

A checkpoint is a whole model that also says what was still to be done. Going on from one gives the
uninterrupted result, averages included. That is also how a fit recovers from the loss of a worker.
"""

import contextlib
import dataclasses
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.progress import Progress, Watcher
from latentia.core.signals import held_interrupt
from latentia.core.workers import MOST_LOSSES, WorkerLost
from latentia.inference.loop import Interrupted, drive
from latentia.text.prepared import Prepared
from latentia.topics.model import CorpusOutline, KeptChain, Pending, TopicModel, estimate_topics
from latentia.topics.sampler.averages import Averages, Collector, sampling_sweeps
from latentia.topics.sampler.chain import Chain, TeamFactory
from latentia.topics.sampler.convergence import next_goal
from latentia.topics.sampler.plan import Plan, State
from latentia.topics.sampler.start import count_warm_sweeps, merged_topics, random_topics, roomy_start, warm_sweeps

CHECKPOINT_SECONDS = 60
_WORK_PER_PAUSE = 20  # by default, checkpoints take no more than a twentieth of the time


@dataclasses.dataclass(frozen=True)
class Execution:
    """How work is done, which never changes its result."""

    threads: int = 1
    watch: Watcher | None = None
    client: Any = None  # of dask.distributed
    save: Callable[[TopicModel], None] | None = None  # writes a checkpoint
    every: float | None = None  # seconds between checkpoints

    def __post_init__(self) -> None:
        if self.every is not None and not (isinstance(self.every, int | float) and self.every >= 0):
            raise InputError(f"{parameter('checkpoint_every')} is a number of seconds, not {self.every!r}.")

    def saving(self, complete: Callable[[TopicModel], TopicModel] | None) -> "Execution":
        """Return a copy whose checkpoints first pass through `complete`, or are not written."""
        save = self.save
        return dataclasses.replace(self, save=(lambda model: save(complete(model))) if save and complete else None)


class Schedule(NamedTuple):
    """Where a chain stands, and what it is to do."""

    state: State  # with no assignments if it has yet to start
    stops: range  # the sweeps at which it takes samples
    earlier: Averages | None = None  # the samples that those add to
    trace: FloatArray = np.zeros((0, 2))
    until_converged: bool = False  # the last stop is only where it looks whether to go on

    @classmethod
    def left_of(cls, model: TopicModel, pending: Pending) -> "Schedule":
        """Return the rest of a run that was cut short."""
        earlier = model.averages if pending.has_samples else None
        return cls(model.state, pending.stops, earlier, model.trace, pending.until_converged)


def tokens_of(corpus: Prepared) -> tuple[IntArray, IntArray, int]:
    """Return what the sampler knows of a corpus: its words, its passages' offsets and the vocabulary's size."""
    return corpus.tokens.words, corpus.passages.offsets, len(corpus.tokens.vocabulary)


def _model(corpus: Prepared, chain: Chain, collector: Collector, schedule: Schedule) -> TopicModel:
    stops = schedule.stops[sum(stop <= chain.sweeps for stop in schedule.stops) :]
    pending = Pending(stops, collector.has_samples, schedule.until_converged) if stops else None
    state = chain.state()
    averages = collector.result()
    return TopicModel(
        estimates=estimate_topics(corpus, chain.plan, state, averages),
        outline=CorpusOutline.of(corpus),
        plan=chain.plan,
        rounds=state.rounds,
        log_likelihood=chain.log_likelihood(),
        trace=np.vstack([schedule.trace, *chain.trace]),
        first_priors=(schedule.state.alpha.tolist(), schedule.state.beta),
        chain=KeptChain.of(corpus, state, averages, pending),
    )


def model_at(corpus: Prepared, plan: Plan, schedule: Schedule) -> TopicModel:
    """Return the model whose one sample is the schedule's state."""
    chain = Chain(*tokens_of(corpus), plan, schedule.state, 1)
    return _model(corpus, chain, Collector(chain, corpus.passages.of_document, None), schedule)


class ChainRunner:
    """One run of a chain. `complete` adds to its models what the sampler does not know of."""

    def __init__(
        self,
        corpus: Prepared,
        plan: Plan,
        execution: Execution,
        label: str,
        complete: Callable[[TopicModel], TopicModel],
    ):
        self._corpus = corpus
        self._plan = plan
        self._execution = execution
        self._label = label
        self._complete = complete
        self._stops = range(0)  # of the present goal
        self._kept: TopicModel | None = None  # the last checkpoint, where workers may be lost
        self._losses = 0  # since that checkpoint
        self._due = time.monotonic() + (CHECKPOINT_SECONDS if execution.every is None else execution.every)

    def finish(self, schedule: Schedule) -> TopicModel:
        """Sample to the last stop. Ctrl-C raises `Interrupted`, with the model so far."""
        start = schedule.state.rounds // self._plan.n_blocks
        while True:
            try:
                return self._attempt(schedule, start)
            except WorkerLost as loss:
                self._losses += 1
                if self._losses > MOST_LOSSES:
                    raise
                schedule = (
                    Schedule.left_of(self._kept, self._kept.pending) if self._kept and self._kept.pending else schedule
                )
                warnings.warn(
                    f"{loss.fact} Going on from sweep {schedule.state.rounds // self._plan.n_blocks:,}.", stacklevel=2
                )

    def _chain(self, plan: Plan, state: State) -> Chain:
        team: int | TeamFactory = self._execution.threads
        if self._execution.client is not None:
            from latentia.topics.sampler.remote import remote_team_factory

            team = remote_team_factory(self._execution.client, self._corpus.stored)
        return Chain(*tokens_of(self._corpus), plan, state, team)

    def _random(self, state: State) -> State:
        return state._replace(assignments=random_topics(*tokens_of(self._corpus), self._plan))

    def _first_state(self, state: State) -> State | None:
        """Return the state to sample from, or None after Ctrl-C. A warm start depends on the seed alone."""
        if state.rounds or not self._plan.warm_start:
            return state if len(state.assignments) else self._random(state)
        with contextlib.closing(self._chain(*roomy_start(*tokens_of(self._corpus), self._plan, state))) as chain:
            chain.compile()
            total = count_warm_sweeps(self._plan)
            steps = (
                Progress("Finding a start", chain.sweeps, total, minor=True) for _ in warm_sweeps(chain, self._plan)
            )
            return (
                state._replace(assignments=merged_topics(chain, self._plan.n_topics))
                if drive(steps, self._execution.watch)
                else None
            )

    def _attempt(self, schedule: Schedule, start: int) -> TopicModel:
        if (state := self._first_state(schedule.state)) is None:
            unsampled = model_at(self._corpus, self._plan, schedule._replace(state=self._random(schedule.state)))
            raise Interrupted(self._complete(unsampled))
        with contextlib.closing(self._chain(self._plan, state)) as chain:
            del state  # a byte or two a token
            collector = Collector(chain, self._corpus.passages.of_document, schedule.earlier)
            chain.compile()
            self._stops = schedule.stops
            is_finished = drive(self._steps(chain, collector, schedule, start), self._execution.watch)
            with held_interrupt() as requests:  # until the model is made, all the sampling could still be lost
                model = self._model_so_far(chain, collector, schedule)
        if requests or not is_finished:
            raise Interrupted(model)
        return model

    def _model_so_far(self, chain: Chain, collector: Collector, schedule: Schedule) -> TopicModel:
        return self._complete(_model(self._corpus, chain, collector, schedule._replace(stops=self._stops)))

    def _steps(self, chain: Chain, collector: Collector, schedule: Schedule, start: int) -> Iterator[Progress]:
        execution, n_tokens = self._execution, len(self._corpus.tokens.words)
        if execution.watch:
            execution.watch(Progress(self._label, chain.sweeps - start, self._stops[-1] - start))
        while chain.sweeps < self._stops[-1]:
            stop = next(stop for stop in self._stops if stop > chain.sweeps)
            for _ in chain.advance(stop):
                if chain.sweeps == stop:
                    collector.add()
                if schedule.until_converged and chain.sweeps == self._stops[-1]:
                    self._extend(chain, collector, schedule)
                is_due = time.monotonic() >= self._due and chain.sweeps < self._stops[-1]
                if is_due and (execution.save or execution.client):
                    self._checkpoint(lambda: self._model_so_far(chain, collector, schedule))
                status = f"log p(w, z) per token {chain.trace[-1][1] / n_tokens:.3f}" if chain.trace else ""
                yield Progress(self._label, chain.sweeps - start, self._stops[-1] - start, status)

    def _extend(self, chain: Chain, collector: Collector, schedule: Schedule) -> None:
        """Set a further goal if the chain has not converged. Its samples so far were then part of the burn-in."""
        goal = next_goal(np.vstack([schedule.trace, *chain.trace]), len(self._corpus.tokens.words))
        if goal is not None:
            self._stops, _ = sampling_sweeps(chain.sweeps, goal, None, self._plan.sampled_sweeps)
            collector.discard()

    def _checkpoint(self, make: Callable[[], TopicModel]) -> None:
        execution, started = self._execution, time.monotonic()
        model = make()
        self._kept, self._losses = model if execution.client else None, 0
        try:
            if execution.save:
                execution.save(model)
        except InputError as error:
            warnings.warn(f"No checkpoint was written, and the fit goes on. {error}", stacklevel=2)
        now = time.monotonic()
        self._due = now + (
            max(CHECKPOINT_SECONDS, _WORK_PER_PAUSE * (now - started)) if execution.every is None else execution.every
        )
