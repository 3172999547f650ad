"""Inference in a hidden Markov model, whatever it emits (Rabiner, 1989).

Each function takes `start` (states,), `transition` (states, states; row = from) and `log_emission`
(steps, states), whose entries are log p(x_t | z_t = i). A row of zeros, or of NaN, is a missing step.
`lengths` cuts the steps into independent sequences. Each costs O(steps × states²).
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError, whole_number
from latentia.core.random import Seed, resolve_seed
from latentia.core.threads import resolve_threads
from latentia.hmm.inference import passes
from latentia.hmm.inference.checks import as_numbers, check_states, probabilities, sequence_offsets
from latentia.hmm.inference.passes import BestPath, Posterior
from latentia.hmm.inference.tables import Table
from latentia.hmm.kernels.arrays import Chain


def _checked(start: ArrayLike, transition: ArrayLike, log_emission: Any, lengths: Any) -> tuple[Chain, Table]:
    first = probabilities(start, "start", (None,))
    k = check_states(len(first))
    chain = Chain.of(first[None], probabilities(transition, "transition", (k, k))[None])
    logs = log_emission if isinstance(log_emission, np.ndarray) and log_emission.dtype.kind == "f" else None
    logs = as_numbers(log_emission, "log_emission") if logs is None else logs
    if logs.shape[1:] != (k,):
        raise InputError(f"log_emission has the shape {logs.shape}; it needs a row for each step, of {k} states.")
    table = Table(len(logs), k, np.arange(len(logs), dtype=np.uint32), sequence_offsets(lengths, len(logs)))
    table.logs[:] = logs
    if not logs.max() < 1e250:
        table.logs[np.isnan(logs).all(axis=1)] = 0
        if not (fine := (table.logs < 1e250).all(axis=1)).all():
            raise InputError(
                f"log_emission has +inf or NaN at step {fine.argmin():,}. A missing step is all NaN, or all 0."
            )
    return chain, table


def forward_backward(
    start: ArrayLike,
    transition: ArrayLike,
    log_emission: ArrayLike,
    lengths: ArrayLike | None = None,
    n_jobs: int | None = -1,
) -> Posterior:
    """Return the `log_likelihood`, the smoothed `states`, the `filtered` ones and the expected `transitions`."""
    return passes.posterior(*_checked(start, transition, log_emission, lengths), resolve_threads(n_jobs), whole=True)


def viterbi(
    start: ArrayLike,
    transition: ArrayLike,
    log_emission: ArrayLike,
    lengths: ArrayLike | None = None,
    n_jobs: int | None = -1,
) -> BestPath:
    """Return the `log_probability` and the `states` of the most probable path."""
    return passes.best_path(*_checked(start, transition, log_emission, lengths), resolve_threads(n_jobs))


def sample_paths(
    start: ArrayLike,
    transition: ArrayLike,
    log_emission: ArrayLike,
    lengths: ArrayLike | None = None,
    n_paths: int = 1,
    random_state: Seed = None,
) -> IntArray:
    """Return paths drawn from the posterior, of shape (paths, steps)."""
    chain, table = _checked(start, transition, log_emission, lengths)
    return passes.drawn_paths(chain, table, whole_number(n_paths, "n_paths", 1), resolve_seed(random_state))


def forecast(start: ArrayLike, transition: ArrayLike, log_emission: ArrayLike, n_steps: int = 1) -> FloatArray:
    """Return the states' probabilities in the steps after the last, of shape (n_steps, states)."""
    return passes.next_states(
        *_checked(start, transition, log_emission, None), whole_number(n_steps, "n_steps", 1, 10**6)
    )
