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

UNKNOWN, WEIGHED = -1, -2  # in place of an observed state
CHUNK = 1024  # entries, unless one row is longer


def _record(fields: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int64) for name in fields.split()], align=True)


# `column` is where the variable's states start among all states, and `message` where its rows start among all rows.
BUCKET = _record("variable width column parent message n_rows n_chunks operand end_operand axis end_axis")
# `source` is the child bucket, or −1 for a factor; the two maps lie one after the other.
OPERAND = _record("source start map link end_link")
# A variable of a separator. Its stride counts chunks if it is `outer`, and else rows.
AXIS = _record("variable size stride outer")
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

    values: FloatArray  # factors, then messages without evidence, then messages with it
    posterior: FloatArray  # of each separator's rows
    likelihoods: FloatArray  # of all states; read only for variables that are WEIGHED
    floors: FloatArray  # each operand's least entry above 0, where its largest is 1
    scales: FloatArray  # (2, buckets, 3): the largest entry of a message, its logarithm, and the floor
    flags: IntArray  # (2, buckets): whether the message without evidence is known, and whether evidence lies below
    bases: IntArray  # where each operand starts just now
    rows: IntArray  # (2, CHUNK): the rows of a chunk that matter
    table: FloatArray  # their entries
    weights: FloatArray  # of the states of the bucket's variable


def new_work(forest: Forest, n_values: int, n_rows: int, n_states: int) -> Work:
    """Return empty memory. The system commits only the pages that a pass writes to."""
    n_buckets, n_operands = len(forest.buckets), len(forest.operands)
    widest = int(forest.buckets["width"].max(initial=1))
    return Work(
        np.zeros(n_values),
        np.zeros(n_rows),
        np.ones(n_states),
        np.ones(n_operands),
        np.zeros((2, n_buckets, 3)),
        np.zeros((2, n_buckets), np.int64),
        np.zeros(n_operands, np.int64),
        np.zeros((2, CHUNK), np.int64),
        np.zeros(max(CHUNK, widest)),
        np.zeros(widest),
    )
