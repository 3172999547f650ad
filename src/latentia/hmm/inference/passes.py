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
from latentia.hmm.kernels.arrays import Chain, Evidence, Work, scale
from latentia.hmm.kernels.exact import draw_paths, exact_forward
from latentia.hmm.kernels.paths import best_paths
from latentia.hmm.kernels.scaled import smooth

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


class Table(NamedTuple):
    """Log-likelihoods by state, with a row for each distinct observation."""

    flat: FloatArray  # (rows × width, and a vector to spare)
    width: int
    rows: IntArray
    offsets: IntArray
    spare: FloatArray  # as large as `flat`, for the scaled copy

    @classmethod
    def blank(cls, n_rows: int, width: int, index: IntArray, offsets: IntArray) -> "Table":
        """Return a table to be filled through `logs`.

        Both halves are one allocation, which the allocator then keeps at hand. Fresh pages cost as much as a pass.
        """
        flat, spare = room(n_rows, width, 2).reshape(2, -1)
        return cls(flat, width, index, offsets, spare)

    @property
    def logs(self) -> FloatArray:
        """The rows."""
        return self.flat[:-DOUBLE_LANES].reshape(-1, self.width)

    def as_logs(self) -> Evidence:
        """Return the table as Viterbi's pass and the exact ones read it."""
        return Evidence(self.rows, self.offsets, self.logs, self.flat, np.zeros((0, 0)))

    def as_scaled(self, k: int) -> Evidence:
        """Return the table as the scaled passes read it."""
        evidence = Evidence(self.rows, self.offsets, self.logs, self.spare, np.empty((len(self.logs), self.width // k)))
        scale(self.flat, evidence, k)
        return evidence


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


def room(n_rows: int, width: int, copies: int = 1) -> FloatArray:
    """Return a flat table to be filled, past whose end a vector can be read."""
    if n_rows * width > 1e7:
        require_memory(
            24 * n_rows * width, f"{n_rows:,} steps × {width:,} states", "Use fewer states, or pass fewer steps."
        )
    tables = np.empty((copies, n_rows * width + DOUBLE_LANES))
    tables[:, -DOUBLE_LANES:] = 0
    return tables.ravel()


def spans(offsets: IntArray, k: int) -> list[tuple[int, int]]:
    """Cut the sequences into runs of about equal work."""
    if len(offsets) == 2:
        return [(0, 1)]
    n_tasks = int(min(offsets[-1] * (k * k + 200) / _TASK, _MOST_TASKS)) + 1
    edges = np.searchsorted(offsets, np.linspace(0, offsets[-1], n_tasks + 1))
    return list(itertools.pairwise(np.unique(edges).tolist()))


def run_smoothing(
    chain: Chain, evidence: Evidence, states: FloatArray, filtered: FloatArray, moves: bool, threads: int
) -> Work:
    """Run forward-backward for the first start, and return the threads' work added up."""
    likelihoods = np.zeros(len(evidence.offsets) - 1)
    tasks = spans(evidence.offsets, chain.k)

    def run(span: tuple[int, int]) -> Work:
        work = Work.of(chain.k, states, filtered, likelihoods, moves)
        smooth(chain, evidence, 0, *span, work)
        return work

    first, *others = thread_map(run, tasks, min(threads, len(tasks)))
    return first._replace(moves=sum((work.moves for work in others), first.moves))


def require_possible(chain: Chain, table: Table, likelihoods: FloatArray, which: int = 0) -> None:
    """Raise, naming the first impossible step, if there is one."""
    if likelihoods.min() == -np.inf:
        work = Work.of(chain.k, NONE, NONE, likelihoods.copy(), False)
        raise Impossible(exact_forward(chain, table.as_logs(), which, int(likelihoods.argmin()), work), table.offsets)


def log_likelihoods(chain: Chain, table: Table, threads: int) -> FloatArray:
    """Return each sequence's. Only a chain with rare transitions needs the backward pass, to vouch for the forward."""
    states = NONE if chain.dense else room(len(table.rows), chain.k)
    return run_smoothing(chain, table.as_scaled(chain.k), states, NONE, False, threads).likelihoods


def posterior(chain: Chain, table: Table, threads: int, whole: bool = False) -> Posterior:
    """Return the smoothed posteriors; if `whole`, the filtered ones and the transitions too."""
    k = chain.k
    n_steps = len(table.rows)
    work = run_smoothing(
        chain, table.as_scaled(k), room(n_steps, k), room(n_steps, k) if whole else NONE, whole, threads
    )
    require_possible(chain, table, work.likelihoods)
    states, filtered = (flat[:-DOUBLE_LANES].reshape(-1, k) for flat in (work.states, work.filtered))
    return Posterior(float(work.likelihoods.sum()), states, filtered, work.moves[:k, :k].copy())


def run_viterbi(logs: Chain, table: Table, which: int, threads: int) -> tuple[FloatArray, IntArray]:
    """Return each sequence's best log-probability, and the paths."""
    k = logs.k
    evidence = table.as_logs()
    n_steps = len(table.rows)
    tasks = spans(table.offsets, logs.k)
    pointers: IntArray = np.empty(n_steps * logs.start.shape[1], np.min_scalar_type(k - 1))
    path = np.empty(n_steps, np.int64)
    values = np.zeros(len(table.offsets) - 1)

    def run(span: tuple[int, int]) -> None:
        best_paths(logs, evidence, which, span, Work.of(k, NONE, NONE, values, False), pointers, path)

    thread_map(run, tasks, min(threads, len(tasks)))
    return values, path


def best_path(chain: Chain, table: Table, threads: int) -> BestPath:
    """Return the most probable states."""
    values, path = run_viterbi(chain.logs(), table, 0, threads)
    require_possible(chain, table, values)
    return BestPath(float(values.sum()), path)


def log_filtered(chain: Chain, table: Table) -> Work:
    """Return the logarithms of the filtered posteriors, as `states`."""
    work = Work.of(chain.k, room(len(table.rows), chain.k), NONE, np.zeros(len(table.offsets) - 1), False)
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
    """Return the (steps, states) probabilities after the end of the last sequence."""
    k = chain.k
    found = room(n_steps, chain.k)[:-DOUBLE_LANES].reshape(n_steps, -1)
    now = np.exp(log_filtered(chain, table).states[-k - DOUBLE_LANES : -DOUBLE_LANES])
    for step in range(n_steps):
        found[step] = now = now @ chain.forth[0, :k, :k]
    return found
