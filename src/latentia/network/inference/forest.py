"""Laying out blocks of variables, each with an order of elimination, as the arrays that the kernels read."""

import collections
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.network.graph.separation import Scope
from latentia.network.kernels.arrays import AXIS, BUCKET, CHUNK, LINK, OPERAND, Forest


class Placement(NamedTuple):
    """Where a factor lies among the values, and in which order its axes."""

    factor: int
    operand: int
    start: int
    axes: list[int]


_Operand = tuple[Sequence[int], int, int]  # its scope, the fastest variable first; its bucket or −1; its factor or −1
_Axes = tuple[tuple[int, int], ...]  # sizes and strides, the fastest first

_ORIGIN = np.zeros(1, np.int64)


class Layout:
    """A forest in the making. The variable after the last is a spare one with a single state.

    Making it is most of a first query, so its loops are kept plain and short.
    """

    def __init__(self, sizes: Sequence[int], scopes: Sequence[Scope]) -> None:
        self.sizes = [*sizes, 1]
        self.scopes = scopes
        self._columns = list(itertools.accumulate(self.sizes, initial=0))
        self.columns = np.array(self._columns)
        self.n_entries = self.n_rows = self.n_buckets = 0  # of the factors, the messages and the forest
        self.placements: list[Placement] = []
        self.separators: list[Scope] = []
        self._buckets: list[list[int]] = []
        self._operands: list[tuple[int, ...]] = []
        self._axes: list[tuple[int, ...]] = []
        self._links: list[tuple[int, int]] = []
        self._maps: list[IntArray] = [np.zeros(0, np.int64)]
        self._known_maps: dict[tuple[int, _Axes], int] = {}
        self._known_places: dict[_Axes, IntArray] = {(): _ORIGIN}
        self._map_end = 0

    def add_block(self, order: Sequence[int], factors: Sequence[int], joints: Sequence[Scope] = ()) -> None:
        """Add a tree. Each joint becomes an empty bucket, whose separator's posterior is that joint distribution."""
        rank = {variable: place for place, variable in enumerate(order)}
        waiting: dict[int, list[_Operand]] = {variable: [] for variable in order}
        rank_of = collections.defaultdict(lambda: len(order), rank).__getitem__  # variables outside the block come last
        for factor in factors:
            scope = sorted(self.scopes[factor], key=rank_of)
            waiting[scope[0]].append((scope, -1, factor))
        spare = len(self.sizes) - 1
        for place, variable in enumerate([*[spare] * len(joints), *order]):
            operands = waiting.get(variable, [])
            inside = set(joints[place] if variable == spare else ())
            for operand in operands:
                inside.update(operand[0][1:])
            separator = sorted(rank.keys() & inside, key=rank_of)
            if separator:
                waiting[separator[0]].append((separator, self.n_buckets, -1))
            self._add_bucket(variable, separator, operands)

    def _add_bucket(self, variable: int, separator: list[int], operands: list[_Operand]) -> None:
        first_operand, first_axis = len(self._operands), len(self._axes)
        n_inner = 0  # the axes within a chunk
        n_rows = n_chunks = 1
        for member in separator:
            size = self.sizes[member]
            if n_rows * size <= CHUNK and len(self._axes) == first_axis + n_inner:
                self._axes.append((member, size, n_rows))
                n_rows *= size
                n_inner += 1
            else:
                self._axes.append((member, size, n_chunks))
                n_chunks *= size
        for operand in operands:
            self._add_operand(operand, separator, n_inner)
        head = [variable, self.sizes[variable], self._columns[variable], -1, self.n_rows, n_rows, n_chunks]
        self._buckets.append(
            [*head, first_operand, len(self._operands), first_axis, first_axis + n_inner, len(self._axes)]
        )
        self.separators.append(tuple(separator))
        self.n_rows += n_rows * n_chunks
        self.n_buckets += 1

    def _places(self, axes: _Axes) -> IntArray:
        """Return the place of each joint state of some axes. Operands share most of their first axes."""
        if (places := self._known_places.get(axes)) is None:
            size, stride = axes[-1]
            if len(axes) == 1:
                places = np.arange(0, size * stride, stride) if stride else np.zeros(size, np.int64)
            else:
                places = (self._places(axes[-1:])[:, None] + self._places(axes[:-1])).ravel()
            self._known_places[axes] = places
        return places

    def _add_operand(self, operand: _Operand, separator: list[int], n_inner: int) -> None:
        scope, source, factor = operand
        sizes = self.sizes
        strides = {}
        n_entries = 1
        for member in scope:
            strides[member] = n_entries
            n_entries *= sizes[member]
        axes = tuple([(sizes[member], strides.pop(member, 0)) for member in separator])
        first_map = self._known_maps.setdefault((n_inner, axes), self._map_end)
        if first_map == self._map_end:
            self._maps += self._places(axes[:n_inner]), self._places(axes[n_inner:])
            self._map_end += len(self._maps[-2]) + len(self._maps[-1])
        first_link = len(self._links)
        if source >= 0:
            self._buckets[source][3] = self.n_buckets
            start = self._buckets[source][4]
        else:
            start = self.n_entries
            self.placements.append(
                Placement(factor, len(self._operands), start, [*map(self.scopes[factor].index, scope[::-1])])
            )
            self.n_entries += n_entries
            del strides[scope[0]]
            self._links += strides.items()  # what is left lies outside the block
        self._operands.append((source, start, first_map, first_link, len(self._links), 1))

    def forest(self) -> Forest:
        """Return the arrays."""
        buckets = np.array(list(map(tuple, self._buckets)), BUCKET)
        records = np.array(self._operands, OPERAND), np.array(self._axes, AXIS), np.array(self._links, LINK)
        self._known_places = {(): _ORIGIN}
        return Forest(buckets, *records, np.concatenate(self._maps))

    def fill(self, values: FloatArray, tables: Sequence[FloatArray]) -> None:
        """Copy the factors' tables to their places."""
        for factor, _, start, axes in self.placements:
            values[start : start + tables[factor].size] = tables[factor].transpose(axes).ravel()


def logarithm(values: FloatArray) -> FloatArray:
    """Return logarithms, and −∞ for 0 without a warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)
