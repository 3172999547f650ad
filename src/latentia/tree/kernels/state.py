"""The arrays that the kernels work on."""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray

TIE = 1e-9  # gains closer than this are equal, so that the order of a sum decides nothing

ENTRY = np.dtype([("row", "u4"), ("label", "u4"), ("weight", "f8")])
SCORE = np.dtype([("attribute", "i8"), *((name, "f8") for name in ("gain", "charge", "split", "threshold", "slack"))])
NODE = np.dtype(
    [
        *((name, "i4") for name in ("parent", "child", "sibling", "depth")),  # −1 is no node
        ("attribute", "i4"),  # −1 for a leaf
        ("level", "i4"),  # of the branch that leads here; of a number, 0 is the lower side
        *((name, "i4") for name in ("start", "stop")),  # its entries
        ("size", "i4"),  # the entries that have its level
        ("n_gaps", "i4"),  # the entries that lack its attribute
        ("gappy", "i4"),  # a gap met a test in its subtree
        ("n_scores", "i4"),
        ("first_score", "i8"),
        ("weight", "f8"),
        ("searched", "f8"),  # its weight when the scores were taken
        ("share", "f8"),  # of its parent's gaps
        ("errors", "f8"),  # of its subtree: counted while growing, and estimated while pruning
        ("threshold", "f8"),
    ]
)
CURSOR = np.dtype([("node", "i8"), ("root", "i8"), ("entering", "i8"), ("adding", "i8"), ("errors", "f8")])
N_NODES, N_SCORES = range(2)
NEVER = 2**40  # a depth


class Columns(NamedTuple):
    """A table as cells. A cell is a value of one attribute together with a class, and cells are in order of value."""

    keys: IntArray  # (attributes, rows): each row's cell, from the attribute's first
    values: FloatArray  # of the cells: a number or a level; infinite for a gap
    labels: IntArray
    starts: IntArray  # each attribute's first cell
    first_gaps: IntArray  # the least key that is a gap
    levels: IntArray  # 0 for a number


class Limits(NamedTuple):
    """The settings, as the kernels read them."""

    by_ratio: bool
    reuse: bool
    collapse: bool
    max_depth: int
    least: float  # weight that two branches must have
    n_classes: int  # that have any weight
    crowded: float  # levels, from which an attribute does not count towards the average gain
    confidence: float
    deviate: float  # the normal one, for that confidence
    keeps_scores: bool  # a fold's tree has no use for them


class Growth(NamedTuple):
    """A tree in the making."""

    nodes: Any
    counts: FloatArray  # (nodes, classes); of a regression, each node's weight, mean and variance
    scores: Any
    filled: IntArray  # at N_NODES and N_SCORES
    cursors: Any  # of the walk, and of a trial within it


class Sorting(NamedTuple):
    """The rows, in an order in which each node's are adjacent, and room to reorder them."""

    entries: Any
    spare: Any
    branches: IntArray  # of each entry; this and the next three have the gaps as one more level
    places: IntArray
    weights: FloatArray
    children: IntArray


class Tally(NamedTuple):
    """Room to sum a node's rows by cell, and then the cells that it has, in order."""

    table: FloatArray  # this and the two bitmaps are all zero between uses
    words: IntArray  # a bit for each cell
    summary: IntArray  # a bit for each word
    ranks: IntArray  # for each word, its bits and then the number of cells before it
    entry_keys: IntArray  # of the node's rows
    keys: IntArray
    weights: FloatArray
    values: FloatArray
    labels: IntArray


class Scan(NamedTuple):
    """Room to score one attribute."""

    amounts: FloatArray  # the x of each x log x that is needed
    logs: FloatArray
    present: IntArray  # the classes of the node
    known: FloatArray  # this and the next two are by class
    left: FloatArray
    terms: FloatArray
    spent: IntArray  # for each attribute, the depth of the node above here below which it has no test, or `NEVER`
