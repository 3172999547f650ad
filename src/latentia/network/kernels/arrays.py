"""A forest of buckets as flat arrays, and the memory that a pass over it works in.

A *bucket* eliminates one variable. Its table has a row for each state of its separator and a column for each
state of the variable, and is never stored: it is the product of its *operands*, which are factors and the
messages of its children. In every operand the bucket's variable runs fastest, so a row is contiguous.

Rows come in *chunks* that fit the first-level cache. A row's place in an operand is the sum of two small
maps, one over the rows of a chunk and one over the chunks.
"""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.vector import DOUBLE_LANES, aligned_zeros

UNKNOWN, WEIGHED = -1, -2  # in place of an observed state
CHUNK = 256  # rows, at most


def _record(integers: str, *others: Any) -> np.dtype[Any]:
    return np.dtype([*((name, np.int64) for name in integers.split()), *others], align=True)


# `column` is where the variable's states start among all states, and `message` where its rows start among all rows.
BUCKET = _record("variable width column parent message n_rows n_chunks operand end_operand axis outer_axis end_axis")
# `source` is the child bucket, or −1 for a factor, whose `floor` is its least entry above 0 over its largest.
# The two maps lie one after the other.
OPERAND = _record("source start map link end_link", ("floor", np.float64))
# A variable of a separator. Its stride counts rows, or from the bucket's `outer_axis` on, chunks.
AXIS = _record("variable size stride")
# Whether a bucket's message without evidence is known, and whether evidence lies below it. For each of the two
# messages, `scales` has the largest entry, its logarithm, and the floor.
NOTE = _record("known fresh", ("scales", np.float64, (2, 3)))
# A variable of a factor that is outside the block, and so is held fixed.
LINK = _record("variable stride")


class Forest(NamedTuple):
    """Children come before their parents."""

    buckets: Any
    operands: Any
    axes: Any
    links: Any
    maps: IntArray


class Work(NamedTuple):
    """What one thread changes as it passes over a forest."""

    values: FloatArray  # the factors; the messages; in plain numbers, the messages with evidence too
    messages: int  # where they start
    posterior: FloatArray  # of each separator's rows
    likelihoods: FloatArray  # of all states; read only for variables that are WEIGHED
    notes: Any
    bases: IntArray  # where each operand starts just now
    rows: IntArray  # those of a chunk that matter
    table: FloatArray  # their entries
    weights: FloatArray  # of the states of the bucket's variable


def new_work(forest: Forest, n_entries: int, n_rows: int, n_states: int) -> Work:
    """Return empty memory, with room for a vector past each end. The system commits only the pages that are used."""
    n_rows, widest = n_rows + DOUBLE_LANES, int(forest.buckets["width"].max(initial=1)) + DOUBLE_LANES
    return Work(
        np.zeros(n_entries + 2 * n_rows),
        n_entries,
        np.zeros(n_rows),
        np.zeros(n_states),
        np.zeros(len(forest.buckets), NOTE),
        np.zeros(len(forest.operands), np.int64),
        np.zeros(CHUNK + 1, np.int64),
        aligned_zeros(max(CHUNK * (DOUBLE_LANES + 1), widest), np.float64),
        np.zeros(widest),
    )
