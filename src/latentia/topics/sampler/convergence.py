"""When a chain has converged. The stopping rule and the report's verdict both ask here.

A fit with no given number of sweeps looks at its trace at a first goal, and doubles the goal for as long as
the trace is still moving. So the rule depends on the chain alone, and the result is that of a fit which was
given the final number.
"""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray

GOALS = 200, 400, 800, 1600, 3200, 6400, 12_800  # the sweeps at which a chain may stop
NEGLIGIBLE_DRIFT = 0.03  # at this gain, five times the sweeps would lower held-out perplexity by about 2%
_LEAST_DRAWS = 50_000_000  # tokens × sweeps
_FEW_TOPICS = 20  # below this, the draws are raised in proportion


class Drift(NamedTuple):
    """How the second half of a trace moves, in log p(w, z) per token."""

    level: float  # the mean of the last quarter
    gain: float  # over the quarter before
    noise: float  # of the step from one point to the next

    @classmethod
    def of(cls, trace: FloatArray, n_tokens: int) -> "Drift":
        """Measure a trace, whose rows are a sweep and its log p(w, z)."""
        levels = trace[len(trace) // 2 :, 1] / n_tokens
        earlier, later = np.array_split(levels, 2)
        return cls(float(later.mean()), float(later.mean() - earlier.mean()), float(np.diff(levels).std()))

    @property
    def is_settled(self) -> bool:
        """Whether the gain is too small to matter, or to tell from noise."""
        return abs(self.gain) <= max(NEGLIGIBLE_DRIFT, 2 * self.noise)


def first_goal(n_tokens: int, n_topics: int) -> int:
    """Return the sweep of the first look, which is later for a small problem.

    There the trace misses slow changes: noise hides them in a small corpus, and with few topics a whole theme can
    move from one to another at little gain.
    """
    needed = _LEAST_DRAWS * max(1, _FEW_TOPICS / n_topics)
    return next((goal for goal in GOALS[:2] if goal * n_tokens >= needed), GOALS[2])


def next_goal(trace: FloatArray, n_tokens: int) -> int | None:
    """Return the sweep to go on to from the end of this trace, or None to stop."""
    sweeps = int(trace[-1, 0])
    if sweeps >= GOALS[-1] or Drift.of(trace, n_tokens).is_settled:
        return None
    return 2 * sweeps
