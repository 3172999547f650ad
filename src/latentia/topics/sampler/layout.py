"""Cutting a corpus into the grid, and moving values between the corpus's order and the grid's.

Documents and words are each cut into P blocks of about equal token mass. In round r, document
block b meets word block (b + r) mod P, so the P cells of a round share no document and no word
(Yan, Xu and Qi, "Parallel inference for latent Dirichlet allocation on graphics processing
units", 2009). The order is a function of the corpus, so no permutation is stored.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import IntArray, offsets_of
from latentia.core.compile import kernel
from latentia.core.vector import LANES, Index
from latentia.topics.sampler.state import COUNT_MASK, WINDOW, Grid

MOST_BLOCKS = 256
FULL_FROM = 24  # tokens per topic from which a word's list is no quicker to score than a full row


class Layout(NamedTuple):
    """Where each word's counts go. A block's rows lie together, so that it can move as one piece."""

    word_blocks: IntArray  # (words,)
    word_rows: IntArray  # (words,): where each word's counts start, in vectors
    row_starts: IntArray  # (blocks + 1,)
    first_listed: IntArray  # (blocks,)


class Part(NamedTuple):
    """The documents of some neighbouring blocks, numbered from the first of them."""

    words: IntArray  # (tokens,): a view of the corpus
    offsets: IntArray  # (documents + 1,)
    doc_starts: IntArray  # (its blocks + 1,)
    first_block: int = 0
    first_document: int = 0
    first_token: int = 0

    @classmethod
    def whole(cls, words: IntArray, offsets: IntArray, n_blocks: int) -> "Part":
        """Cut a corpus into blocks."""
        blocks = np.minimum((offsets[:-1] + offsets[1:]) // 2 * n_blocks // max(len(words), 1), n_blocks - 1)
        return cls(words, offsets, np.searchsorted(blocks, np.arange(n_blocks + 1)))

    def between(self, first: int, last: int) -> "Part":
        """Return these blocks of a whole corpus."""
        starts = self.doc_starts[first : last + 1]
        offsets = self.offsets[starts[0] : starts[-1] + 1]
        words = self.words[offsets[0] : offsets[-1]]
        return Part(words, offsets - offsets[0], starts - starts[0], first, int(starts[0]), int(offsets[0]))

    @property
    def tokens(self) -> slice:
        """Its place among the corpus's tokens."""
        return slice(self.first_token, self.first_token + int(self.offsets[-1]))


def topic_type(n_topics: int) -> np.dtype[Any]:
    """Return the type of an assignment."""
    return np.min_scalar_type(n_topics - 1)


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
    loads = list(range(n_blocks))  # a heap of tokens × n_blocks + block, as plain numbers compare quickest
    steps = frequencies[by_frequency].astype(np.int64) * n_blocks
    blocks[by_frequency] = [heapq.heapreplace(loads, loads[0] + step) % n_blocks for step in steps.tolist()]
    return blocks


def plan_layout(frequencies: IntArray, width: int, n_blocks: int, sparse: bool) -> Layout:
    """Choose the words' blocks, and pack each block's rows together, frequent words first."""
    by_frequency = np.argsort(-frequencies, kind="stable")
    blocks = _deal_words(by_frequency, frequencies, n_blocks)
    listed = frequencies < (min(FULL_FROM * width, COUNT_MASK) if sparse else 0)
    sizes = np.where(listed, np.minimum(frequencies, width) // LANES + 1, width // LANES)
    order = by_frequency[np.argsort(blocks[by_frequency], kind="stable")]
    word_rows = np.empty(len(frequencies), np.int64)
    word_rows[order] = offsets_of(sizes[order])[:-1]
    starts = offsets_of(np.bincount(blocks, sizes, n_blocks).astype(np.int64))
    return Layout(blocks, word_rows, starts, starts[:-1] + np.bincount(blocks, sizes * ~listed, n_blocks).astype(int))


@kernel
def _count_cells(layout: Layout, part: Part, sizes: IntArray) -> None:
    for block in range(len(part.doc_starts) - 1):
        cell_sizes = sizes[block * len(layout.first_listed) :]
        for token in range(part.offsets[part.doc_starts[block]], part.offsets[part.doc_starts[block + 1]]):
            cell_sizes[layout.word_blocks[part.words[token]]] += 1


@kernel
def _place_tokens(layout: Layout, part: Part, cursors: IntArray, shift: int, tokens: IntArray) -> None:
    for block in range(len(part.doc_starts) - 1):
        places = cursors[block * len(layout.first_listed) :]
        offsets = part.offsets[part.doc_starts[block] :]
        for document in range(part.doc_starts[block + 1] - part.doc_starts[block]):
            for word in part.words[offsets[document] : offsets[document + 1]]:
                cell = layout.word_blocks[word]
                tokens[places[cell]] = document << shift | layout.word_rows[word] - layout.row_starts[cell]
                places[cell] += 1


@kernel
def _reorder(layout: Layout, part: Part, cursors: IntArray, source: IntArray, target: IntArray, to_grid: bool) -> None:
    for block in range(len(part.doc_starts) - 1):
        places = cursors[block * len(layout.first_listed) :]
        for token in range(part.offsets[part.doc_starts[block]], part.offsets[part.doc_starts[block + 1]]):
            cell = layout.word_blocks[part.words[token]]
            if to_grid:
                target[places[cell]] = source[token]
            else:
                target[token] = source[places[cell]]
            places[cell] += 1


def build_grid(layout: Layout, part: Part) -> Grid:
    """Sort the tokens into cells."""
    n_blocks = len(layout.first_listed)
    blocks = np.arange(len(part.doc_starts) - 1)
    sizes = np.zeros(len(blocks) * n_blocks, np.int64)
    _count_cells(layout, part, sizes)
    starts = offsets_of(sizes)
    shift, rest = (int(np.diff(edges).max()).bit_length() for edges in (layout.row_starts, part.doc_starts))
    tokens: IntArray = np.zeros(len(part.words) + int(WINDOW), "u4" if shift + rest <= 32 else "u8")
    _place_tokens(layout, part, starts.copy(), shift, tokens)
    rounds = blocks * n_blocks + (part.first_block + blocks + np.arange(n_blocks)[:, None]) % n_blocks
    schedule = np.take_along_axis(rounds, np.argsort(-sizes[rounds], axis=1, kind="stable"), axis=1)
    edges = part.doc_starts, layout.row_starts, layout.first_listed
    return Grid(tokens, Index(shift), starts.astype(Index), schedule, *edges, Index(part.first_token))


def reorder(layout: Layout, part: Part, grid: Grid, assignments: IntArray, *, to_grid: bool) -> IntArray:
    """Return assignments in the grid's order, or back in the corpus's."""
    target = np.empty_like(assignments)
    _reorder(layout, part, grid.cell_starts.astype(np.int64), assignments, target, to_grid)
    return target
