"""Running the passes over many sequences on threads. Sequences are shared out by their lengths alone."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.memory import require_memory
from latentia.core.random import stream_key
from latentia.core.threads import thread_map
from latentia.core.vector import DOUBLE_LANES
from latentia.hmm.inference.tables import Table, room
from latentia.hmm.kernels.arrays import Chain, Evidence, Layout, Work
from latentia.hmm.kernels.exact import draw_paths, exact_forward, smooth_exactly
from latentia.hmm.kernels.paths import path_finder
from latentia.hmm.kernels.scaled import NO_TOTALS, Totals, gather, smoother
from latentia.hmm.kernels.varying import best_varying_paths, smooth_varying

NONE = np.zeros(0)
_TASK, _MOST_TASKS = 5e6, 32  # operations in a thread's task
_PATHS = 40  # what the random stream is for


def name_step(step: int, offsets: IntArray, names: Sequence[str] = ()) -> str:
    """Say where a step is in its own sequence."""
    sequence = int(np.searchsorted(offsets, step, "right")) - 1
    within = ""
    if names:
        within = f" of sequence {names[sequence]!r}"
    elif len(offsets) > 2:
        within = f" of sequence {sequence:,}"
    return f"step {step - offsets[sequence]:,}{within} (counted from 0)"


class Impossible(InputError):
    """A sequence has probability 0. `step` counts through all sequences."""

    def __init__(self, step: int, offsets: IntArray, names: Sequence[str] = ()) -> None:
        super().__init__(
            f"The sequence is impossible under this model from {name_step(step, offsets, names)}: "
            "no state that can be reached there can emit it. Check that step, "
            "or give the model a prior in place of probabilities of 0."
        )
        self.step = step

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return InputError, (str(self),)


class Posterior(NamedTuple):
    """What the forward-backward pass knows."""

    log_likelihood: float
    states: FloatArray  # (steps, states): p(z_t | all of its sequence)
    filtered: FloatArray  # (steps, states): p(z_t | its sequence up to t)
    transitions: FloatArray  # (states, states): expected counts


class BestPath(NamedTuple):
    """The most probable states."""

    log_probability: float  # of the path and the observations together
    states: IntArray


def spans(offsets: IntArray, k: int) -> list[tuple[int, int]]:
    """Cut the sequences into runs of about equal work."""
    if len(offsets) == 2:
        return [(0, 1)]
    n_tasks = int(min(offsets[-1] * (k * k + 200) / _TASK, _MOST_TASKS)) + 1
    edges = np.searchsorted(offsets, np.linspace(0, offsets[-1], n_tasks + 1))
    return list(itertools.pairwise(np.unique(edges).tolist()))


def _run_scaled(
    chain: Chain, evidence: Evidence, states: FloatArray, filtered: FloatArray, moves: bool, threads: int, which: int
) -> Work:
    likelihoods = np.zeros(len(evidence.offsets) - 1)
    # Each task would need its own table of varying moves, which is as large as the input.
    tasks = [(0, len(likelihoods))] if chain.varies and moves else spans(evidence.offsets, chain.k)
    smooth = smoother(Layout.of(chain.k, len(evidence.rows), allow_few=not len(filtered)))

    def run(span: tuple[int, int]) -> Work:
        work = Work.of(chain, states, filtered, likelihoods, moves)
        if len(filtered) and not chain.dense:  # only the backward pass vouches for α, and not for each step's
            likelihoods[slice(*span)] = np.nan
        elif chain.varies:
            smooth_varying(chain, evidence, span, work)
        else:
            smooth(chain, evidence, (which, which + 1), span, work, NO_TOTALS)
        return work

    first, *others = thread_map(run, tasks, min(threads, len(tasks)))
    return first._replace(moves=sum((work.moves for work in others), first.moves))


def run_smoothing(
    chain: Chain, table: Table, states: FloatArray, filtered: FloatArray, moves: bool, threads: int, which: int = 0
) -> Work:
    """Run forward-backward for one start, on logarithms where ordinary numbers fail, and add the threads' work up."""
    work = _run_scaled(chain, table.as_scaled(chain.k), states, filtered, moves, threads, which)
    failed = np.flatnonzero(np.isnan(work.likelihoods))
    if not len(failed):
        return work
    evidence = table.as_logs()
    if chain.varies and moves:
        work.moves[:] = 0
        parts = [np.arange(len(work.likelihoods))]
    else:
        parts = np.split(failed, np.searchsorted(failed, [last for _, last in spans(table.offsets, chain.k)[:-1]]))

    def run(sequences: IntArray) -> FloatArray:
        own = Work.of(chain, states, filtered, work.likelihoods, moves)
        smooth_exactly(chain, evidence, which, sequences, own)
        return own.moves

    return work._replace(moves=sum(thread_map(run, parts, min(threads, len(parts))), work.moves))


def expect_starts(chain: Chain, table: Table, totals: Totals) -> None:
    """Take the E step of all the starts of a chain, on this thread."""
    k = chain.k
    n_sequences = len(table.offsets) - 1
    evidence = table.as_scaled(k)
    work = Work.of(chain, room(len(table.rows), k), NONE, np.zeros(n_sequences), True)
    smoother(Layout.of(k, len(table.rows)))(chain, evidence, (0, len(chain.start)), (0, n_sequences), work, totals)
    for which in np.flatnonzero(np.isnan(totals.objectives)).tolist():
        totals.shares[:, which * k : which * k + k] = totals.counts[:, which] = totals.objectives[which] = 0
        gather(table.rows, table.offsets, which, run_smoothing(chain, table, work.states, NONE, True, 1, which), totals)


def require_possible(chain: Chain, table: Table, likelihoods: FloatArray, which: int = 0) -> None:
    """Raise, naming the first impossible step, if there is one."""
    if likelihoods.min() == -np.inf:
        work = Work.of(chain, NONE, NONE, likelihoods.copy(), False)
        raise Impossible(exact_forward(chain, table.as_logs(), which, int(likelihoods.argmin()), work), table.offsets)


def log_likelihoods(chain: Chain, table: Table, threads: int) -> FloatArray:
    """Return each sequence's. Only a chain with rare transitions needs the backward pass, to vouch for the forward."""
    states = NONE if chain.dense else room(len(table.rows), chain.k)
    return run_smoothing(chain, table, states, NONE, False, threads).likelihoods


def posterior(chain: Chain, table: Table, threads: int, whole: bool = False) -> Posterior:
    """Return the smoothed posteriors; if `whole`, the filtered ones and the transitions too."""
    k = chain.k
    n_steps = len(table.rows)
    work = run_smoothing(chain, table, room(n_steps, k), room(n_steps, k) if whole else NONE, whole, threads)
    require_possible(chain, table, work.likelihoods)
    states, filtered = (flat[:-DOUBLE_LANES].reshape(-1, k) for flat in (work.states, work.filtered))
    moves = work.moves.reshape(-1, k, k).sum(axis=0) if chain.varies else work.moves[:k, :k].copy()
    return Posterior(float(work.likelihoods.sum()), states, filtered, moves)


def run_viterbi(logs: Chain, table: Table, which: int, threads: int) -> tuple[FloatArray, IntArray]:
    """Return each sequence's best log-probability, and the paths."""
    k = logs.k
    evidence = table.as_logs()
    n_steps = len(table.rows)
    tasks = spans(table.offsets, logs.k)
    pointers: IntArray = np.empty(n_steps * logs.start.shape[1], np.min_scalar_type(k - 1))
    path = np.empty(n_steps, np.int64)
    values = np.zeros(len(table.offsets) - 1)
    best_paths = best_varying_paths if logs.varies else path_finder(Layout.of(k, n_steps))

    def run(span: tuple[int, int]) -> None:
        best_paths(logs, evidence, which, span, Work.of(logs, NONE, NONE, values, False), pointers, path)

    thread_map(run, tasks, min(threads, len(tasks)))
    return values, path


def best_path(chain: Chain, table: Table, threads: int) -> BestPath:
    """Return the most probable states."""
    values, path = run_viterbi(chain.logs(), table, 0, threads)
    require_possible(chain, table, values)
    return BestPath(float(values.sum()), path)


def log_filtered(chain: Chain, table: Table) -> Work:
    """Return the logarithms of the filtered posteriors, as `states`."""
    work = Work.of(chain, room(len(table.rows), chain.k), NONE, np.zeros(len(table.offsets) - 1), False)
    evidence = table.as_logs()
    for sequence in range(len(work.likelihoods)):
        if (step := exact_forward(chain, evidence, 0, sequence, work)) >= 0:
            raise Impossible(step, table.offsets)
    return work


def drawn_paths(chain: Chain, table: Table, n_paths: int, seed: int) -> IntArray:
    """Return (paths, steps) states drawn from the posterior."""
    require_memory(8 * n_paths * len(table.rows), f"{n_paths:,} paths", "Ask for fewer.")
    paths = np.zeros((n_paths, len(table.rows)), np.int64)
    draw_paths(chain.logs(), table.offsets, log_filtered(chain, table), stream_key(seed, _PATHS), paths)
    return paths


def next_states(chain: Chain, table: Table, n_steps: int) -> FloatArray:
    """Return the (steps, states) probabilities after the end of the last sequence, whose last matrix goes on."""
    k = chain.k
    found = room(n_steps, chain.k)[:-DOUBLE_LANES].reshape(n_steps, -1)
    now = np.exp(log_filtered(chain, table).states[-k - DOUBLE_LANES : -DOUBLE_LANES])
    transition = chain.forth[chain.kinds[-1] if chain.varies else 0, :k, :k]
    for step in range(n_steps):
        found[step] = now = now @ transition
    return found
