"""Cutting a corpus into the grid, and moving values between the corpus's order and the grid's.

Documents and words are each cut into P blocks of about equal token mass. In round r, document
block b meets word block (b + r) mod P, so the P cells of a round share no document and no word
(Yan, Xu and Qi, "Parallel inference for latent Dirichlet allocation on graphics processing
units", 2009). The order is a function of the corpus, so no permutation is stored.
"""

import heapq
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import IntArray, offsets_of
from latentia.core.compile import kernel
from latentia.core.vector import LANES, Index
from latentia.topics.sampler.state import AHEAD, COUNT_MASK, Grid

MOST_BLOCKS = 256
FULL_FROM = 24  # tokens per topic from which a word's list is no quicker to score than a full row


class Layout(NamedTuple):
    """Where each token and each word's counts go."""

    words: IntArray  # (tokens,): the corpus, not copied
    offsets: IntArray  # (documents + 1,)
    doc_blocks: IntArray  # (documents,)
    word_blocks: IntArray  # (words,)
    word_rows: IntArray  # (words,): where each word's counts start, in vectors
    n_blocks: int
    first_listed: int  # in vectors
    table_size: int  # in vectors


def choose_blocks(n_tokens: int, sparse: bool) -> int:
    """Return P for a corpus: more blocks keep more streams and threads busy, but shorten the cells."""
    if n_tokens < 10_000:
        return 1
    if n_tokens < 100_000:
        return 8
    blocks = 8 if sparse else 16
    while blocks < MOST_BLOCKS and n_tokens > 30_000 * blocks**2 * 4:
        blocks *= 2
    return blocks


def _deal_words(by_frequency: IntArray, frequencies: IntArray, n_blocks: int) -> IntArray:
    """Give each word, most frequent first, to the block that has the fewest tokens so far."""
    blocks = np.zeros(len(frequencies), np.int32)
    loads = [(0, block) for block in range(n_blocks)]
    for word, frequency in zip(by_frequency.tolist(), frequencies[by_frequency].tolist(), strict=True):
        load, block = loads[0]
        blocks[word] = block
        heapq.heapreplace(loads, (load + frequency, block))
    return blocks


def plan_layout(
    words: IntArray, offsets: IntArray, frequencies: IntArray, width: int, n_blocks: int, sparse: bool
) -> Layout:
    """Choose the blocks, and pack each block's rows together, frequent words first."""
    by_frequency = np.argsort(-frequencies, kind="stable")
    word_blocks = _deal_words(by_frequency, frequencies, n_blocks)
    listed = frequencies < (min(FULL_FROM * width, COUNT_MASK) if sparse else 0)
    sizes = np.where(listed, np.minimum(frequencies, width) // LANES + 1, width // LANES)
    order = by_frequency[np.lexsort((word_blocks[by_frequency], listed[by_frequency]))]
    word_rows = np.empty(len(frequencies), np.int64)
    word_rows[order] = offsets_of(sizes[order])[:-1]
    middles = (offsets[:-1] + offsets[1:]) // 2
    doc_blocks = np.minimum(middles * n_blocks // max(len(words), 1), n_blocks - 1).astype(np.int32)
    first_listed, table_size = int(sizes[~listed].sum()), int(sizes.sum())
    return Layout(words, offsets, doc_blocks, word_blocks, word_rows, n_blocks, first_listed, table_size)


@kernel
def _count_cells(layout: Layout, sizes: IntArray) -> None:
    for document in range(len(layout.doc_blocks)):
        first_cell = layout.doc_blocks[document] * layout.n_blocks
        for token in range(layout.offsets[document], layout.offsets[document + 1]):
            sizes[first_cell + layout.word_blocks[layout.words[token]]] += 1


@kernel
def _place_tokens(layout: Layout, cursors: IntArray, rows: IntArray, documents: IntArray) -> None:
    for document in range(len(layout.doc_blocks)):
        first_cell = layout.doc_blocks[document] * layout.n_blocks
        for token in range(layout.offsets[document], layout.offsets[document + 1]):
            word = layout.words[token]
            cell = first_cell + layout.word_blocks[word]
            rows[cursors[cell]] = layout.word_rows[word]
            documents[cursors[cell]] = document
            cursors[cell] += 1


@kernel
def _reorder(layout: Layout, cursors: IntArray, source: IntArray, target: IntArray, to_grid: bool) -> None:
    for document in range(len(layout.doc_blocks)):
        first_cell = layout.doc_blocks[document] * layout.n_blocks
        for token in range(layout.offsets[document], layout.offsets[document + 1]):
            cell = first_cell + layout.word_blocks[layout.words[token]]
            if to_grid:
                target[cursors[cell]] = source[token]
            else:
                target[token] = source[cursors[cell]]
            cursors[cell] += 1


def build_grid(layout: Layout) -> Grid:
    """Sort the tokens into cells."""
    blocks = np.arange(layout.n_blocks)
    sizes = np.zeros(layout.n_blocks**2, np.int64)
    _count_cells(layout, sizes)
    starts = offsets_of(sizes)
    rows, documents = (np.zeros(len(layout.words) + int(AHEAD), np.uint32) for _ in range(2))
    _place_tokens(layout, starts.copy(), rows, documents)
    rounds = blocks * layout.n_blocks + (blocks + blocks[:, None]) % layout.n_blocks
    schedule = np.take_along_axis(rounds, np.argsort(-sizes[rounds], axis=1, kind="stable"), axis=1)
    return Grid(rows, documents, starts.astype(Index), schedule, Index(layout.first_listed))


def reorder(layout: Layout, grid: Grid, assignments: IntArray, *, to_grid: bool) -> IntArray:
    """Return assignments in the grid's order, or back in the corpus's."""
    target = np.empty(len(assignments), np.uint16)
    _reorder(layout, grid.cell_starts.astype(np.int64), assignments, target, to_grid)
    return target
