"""Gibbs sampling with several chains, until the answer is precise enough.

Each variable, or block of tied ones, is drawn given its Markov blanket. A chain's tally is kept in 32 batches, whose
length doubles as it runs. Standard errors come from the spread of the batches' means, or of the chains' if that is
larger, and R-hat compares the halves of all chains (Gelman and others, Bayesian Data Analysis, section 11.4).
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from latentia.core.arrays import FloatArray, IntArray, offsets_of
from latentia.core.errors import InputError
from latentia.core.memory import require_memory
from latentia.core.progress import Progress, Watcher
from latentia.core.random import stream_key
from latentia.core.threads import thread_map
from latentia.inference.loop import drive
from latentia.network.inference.blocks import Blocks, choose_blocks
from latentia.network.inference.evidence import read_evidence, sliced
from latentia.network.inference.forest import Layout, logarithm
from latentia.network.inference.sampling import Estimate, SamplingQuery, SamplingSettings, budget_warning
from latentia.network.inference.support import Support
from latentia.network.kernels.arrays import LINK, new_work
from latentia.network.kernels.sweeps import Schedule, sweep
from latentia.network.model import Factor
from latentia.wording import counted, listed

MOST_R_HAT = 1.05
_BATCHES, _FIRST_LENGTH = 32, 32
_BUDGET, _CALL = 2e10, 1e8  # in units of `GibbsChains.cost`, each about a nanosecond


class GibbsChains:
    """Chains that have started from possible states."""

    def __init__(self, question: SamplingQuery, settings: SamplingSettings) -> None:
        self.question = question
        self.settings = settings
        self.done = 0
        evidence, sizes = question.evidence, question.model.sizes
        factors = question.conditioned_factors()
        support = Support(sizes, factors)
        if not support.possible:
            raise evidence.impossible(question.model)
        self.fixed = support.forced() | evidence.hard
        factors = sliced(factors, self.fixed)
        free = [variable for variable in question.needed if variable not in self.fixed]
        alone = Blocks(
            [[variable] for variable in free], all(table.all() for scope, table in factors if len(scope) > 1)
        )
        self.blocks = choose_blocks(free, factors, sizes) if settings.blocks else alone
        self._lay_out(factors, sizes)
        self.states = [self._start(support, chain) for chain in range(settings.n_chains)]
        self._keys = [stream_key(settings.seed, 1, chain) for chain in range(settings.n_chains)]

    def _lay_out(self, factors: list[Factor], sizes: list[int]) -> None:
        layout = Layout(sizes, [factor.scope for factor in factors])
        touching = [list[int]() for _ in sizes]
        for number, factor in enumerate(factors):
            for variable in factor.scope:
                touching[variable].append(number)
        for order in self.blocks.orders:
            layout.add_block(order, sorted({number for variable in order for number in touching[variable]}))
        self.forest = layout.forest()
        question = self.question
        n_chains = self.settings.n_chains
        n_values = layout.n_entries + layout.n_rows
        buckets = self.forest.buckets
        require_memory(8 * n_chains * (n_values + 3 * _BATCHES * question.width), "Sampling", "Use fewer chains.")
        self._works = [
            new_work(self.forest, layout.n_entries, layout.n_rows, question.n_states) for _ in range(n_chains)
        ]
        logs = [logarithm(factor.table) for factor in factors]
        for work in self._works:
            layout.fill(work.values, logs)
        bounds = offsets_of(list(map(len, self.blocks.orders)))
        shares = 1 / np.bincount(buckets["variable"])[buckets["variable"]]
        self._schedule = Schedule(bounds, shares, np.array([*zip(question.joint, question.strides, strict=True)], LINK))
        self.cost = self._cost(bounds)

    def _cost(self, bounds: IntArray) -> float:
        """Estimate a sweep's work. A block with no neighbour is not summed again."""
        buckets = self.forest.buckets
        operands = self.forest.operands
        cost = 20.0
        for first, end in itertools.pairwise(bounds):
            block = buckets[first:end]
            linked = operands[block["operand"][0] : block["end_operand"][-1]]
            rows = block["n_rows"] * block["n_chunks"] if (linked["end_link"] > linked["link"]).any() else 0
            cost += (20 + (1 + rows / 2) * block["width"] * (8 + 2 * (block["end_operand"] - block["operand"]))).sum()
        return float(cost)

    def _start(self, support: Support, chain: int) -> IntArray:
        """Separate blocks that hold all zeros find a possible state in their first sweep. Else it is searched for."""
        model, evidence = self.question.model, self.question.evidence
        generator = np.random.default_rng([self.settings.seed, chain])
        start = read_evidence(model, self.settings.start)
        if start.soft or any(evidence.hard.get(variable, state) != state for variable, state in start.hard.items()):
            raise InputError("The start must name one state for a variable, and agree with the evidence.")
        is_easy = self.blocks.connected and not start.hard and (self._schedule.shares == 1).all()
        states = support.any_state(generator) if is_easy else support.find(generator, start.hard)
        if states is None and start.hard and support.find(generator, {}) is not None:
            raise InputError("The starting state has probability 0. Give fewer of its variables, or other states.")
        if states is None:
            raise evidence.impossible(model)
        states[[*self.fixed]] = [*self.fixed.values()]
        return states.astype(np.int32)

    def advance(self, n_sweeps: int, tallies: FloatArray) -> Iterator[None]:
        """Take all chains on in short steps, adding to the tally of each."""
        end = self.done + n_sweeps
        while self.done < end:
            step = min(end - self.done, math.ceil(_CALL / self.cost))

            def run(chain: int, step: int = step) -> None:
                work = self._works[chain]
                state = self.states[chain]
                key = self._keys[chain]
                sweep(self.forest, work, self._schedule, state, key, self.done, step, tallies[chain])

            thread_map(run, range(len(self.states)), self.settings.threads if step * self.cost > 2e5 else 1)
            if np.isnan(tallies[:, 0]).any():
                raise self.question.evidence.impossible(self.question.model)
            self.done += step
            yield None

    def describe(self) -> str:
        """Say how the variables are drawn."""
        lengths = [len(order) for order in self.blocks.orders if len(order) > 1]
        blocks = (
            f", with tied variables in {counted(len(lengths), 'block')} of up to {max(lengths):,}" if lengths else ""
        )
        return f"Gibbs sampling in {counted(len(self.states), 'chain')}{blocks}"


def summarise(batches: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the means, their standard errors and R-hat, from batch means of shape (batches, chains, columns)."""
    n_batches, n_chains, _ = batches.shape
    errors = batches.std(axis=(0, 1), ddof=1) / math.sqrt(n_batches * n_chains)
    if n_chains > 1:
        errors = np.maximum(errors, batches.mean(axis=0).std(axis=0, ddof=1) / math.sqrt(n_chains))
    halves = np.concatenate([half.mean(axis=0) for half in np.split(batches, 2)])
    within = np.clip(halves * (1 - halves), 0, None).mean(axis=0)  # the variance of a state's indicator
    return batches.mean(axis=(0, 1)), errors, np.sqrt(1 + halves.var(axis=0, ddof=1) / (within + 1e-6))


class _Run:
    def __init__(self, chains: GibbsChains) -> None:
        self.chains, settings = chains, chains.settings
        self.sums = np.zeros((_BATCHES, settings.n_chains, chains.question.width))
        self.most = max(1, int(_BUDGET / (chains.cost * settings.n_chains * _BATCHES)))  # sweeps in a batch
        self.length = min(_FIRST_LENGTH, self.most)
        if settings.n_samples is not None:
            self.length = self.most = math.ceil(settings.n_samples / (settings.n_chains * _BATCHES))

    def _fill(self, first: int) -> Iterator[None]:
        for tallies in self.sums[first:]:
            yield from self.chains.advance(self.length, tallies)

    def steps(self) -> Iterator[None]:
        settings, watched = self.chains.settings, self.chains.question.watched
        yield from self.chains.advance(8 * self.length, np.zeros_like(self.sums[0]))  # burn-in
        yield from self._fill(0)
        while 2 * self.length <= self.most:
            _, errors, r_hat = summarise(self.sums[..., watched] / self.length)
            if errors.max() < settings.tol and r_hat.max() <= MOST_R_HAT:
                break
            # The first quarter of the draws so far becomes burn-in too, so that the start is forgotten in the end.
            kept = self.sums[_BATCHES // 4 :: 2] + self.sums[_BATCHES // 4 + 1 :: 2]
            self.sums[: len(kept)] = kept
            self.sums[len(kept) :] = 0
            self.length = 2 * self.length
            yield from self._fill(len(kept))


def _warnings(chains: GibbsChains, r_hat: dict[str, float]) -> list[str]:
    found = []
    if apart := sorted((name for name in r_hat if r_hat[name] > MOST_R_HAT), key=lambda name: -r_hat[name]):
        found.append(
            f"The chains disagree about {listed(apart, 4)} (R-hat up to {r_hat[apart[0]]:.2f}), so do not trust "
            "these estimates. Ask for more samples, or use exact inference."
        )
    if not chains.blocks.connected:
        why = "too many to draw together" if chains.settings.blocks else "drawn one by one"
        found.append(f"Variables tied by zeros are {why}, so a chain may be unable to reach some possible states.")
    return found


def gibbs(question: SamplingQuery, settings: SamplingSettings, watch: Watcher | None = None) -> Estimate:
    """Estimate marginals."""
    run = _Run(chains := GibbsChains(question, settings))
    most = (_BATCHES + 8) * run.most * 2
    if not drive((Progress("Sampling", min(chains.done, most - 1), most, minor=True) for _ in run.steps()), watch):
        raise KeyboardInterrupt
    means, errors, r_hat = summarise(run.sums / run.length)
    for variable, state in chains.fixed.items():
        means[question.columns[variable] + state] = 1
    worst = float(errors[question.watched].max())
    by_variable = question.largest(r_hat)
    estimate = question.estimate(means, errors, run.length * _BATCHES * settings.n_chains, chains.describe())
    return estimate._replace(
        r_hat=by_variable,
        converged=worst < settings.tol and max(by_variable.values()) <= MOST_R_HAT,
        warnings=[*_warnings(chains, by_variable), *budget_warning(worst, settings)],
    )


def gibbs_rows(
    question: SamplingQuery, settings: SamplingSettings, n_rows: int, thin: int = 10
) -> tuple[IntArray, list[str]]:
    """Return the states of the chains in turn, so many sweeps apart, and any warnings."""
    chains = GibbsChains(question, settings)
    n_rounds = math.ceil(n_rows / settings.n_chains)
    rows = np.zeros((n_rounds, settings.n_chains, len(question.model.names)), np.int32)
    halves = np.zeros((3, settings.n_chains, question.width))
    list(chains.advance(8 * _FIRST_LENGTH, halves[2]))
    half = max(n_rounds, 8 * _FIRST_LENGTH // thin) // 2 + 1
    for number in range(2 * half):
        list(chains.advance(thin, halves[number // half]))
        rows[number : number + 1] = chains.states
    r_hat = summarise(halves[:2] / (half * thin))[2]
    return rows.reshape(-1, rows.shape[2])[:n_rows], _warnings(chains, question.largest(r_hat))
