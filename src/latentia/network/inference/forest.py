"""Laying out blocks of variables, each with an order of elimination, as the arrays that the kernels read."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray, offsets_of
from latentia.network.graph.separation import Scope
from latentia.network.kernels.arrays import AXIS, BUCKET, CHUNK, LINK, OPERAND, Forest


class Placement(NamedTuple):
    """Where a factor lies among the values, and in which order its axes."""

    factor: int
    operand: int
    start: int
    axes: tuple[int, ...]


class _Operand(NamedTuple):
    scope: Scope  # the fastest variable first
    source: int = -1
    factor: int = -1


def _strides(scope: Scope, sizes: Sequence[int]) -> dict[int, int]:
    strides = {}
    stride = 1
    for variable in scope:
        strides[variable] = stride
        stride = stride * sizes[variable]
    return strides


def _places(axes: Sequence[tuple[int, int]]) -> IntArray:
    """Return the place of each joint state of axes with these sizes and strides, the first running fastest."""
    steps = (stride * np.arange(size) for size, stride in axes)
    return functools.reduce(lambda inner, outer: (outer[:, None] + inner).ravel(), steps, np.zeros(1, np.int64))


class Layout:
    """A forest in the making. The variable after the last is a spare one with a single state."""

    def __init__(self, sizes: Sequence[int], scopes: Sequence[Scope]) -> None:
        self.sizes = [*sizes, 1]
        self.scopes = scopes
        self.columns = offsets_of([*sizes, 1])
        self.n_entries = self.n_rows = self.n_buckets = 0  # of the factors, the messages and the forest
        self.placements: list[Placement] = []
        self.separators: list[Scope] = []
        self._buckets: list[list[int]] = []
        self._operands: list[tuple[int, ...]] = []
        self._axes: list[tuple[int, ...]] = []
        self._links: list[tuple[int, int]] = []
        self._maps: list[IntArray] = [np.zeros(0, np.int64)]
        self._known_maps: dict[object, int] = {}
        self._map_end = 0

    def add_block(self, order: Sequence[int], factors: Sequence[int], joints: Sequence[Scope] = ()) -> None:
        """Add a tree. Each joint becomes an empty bucket, whose separator's posterior is that joint distribution."""
        rank = {variable: place for place, variable in enumerate(order)}
        waiting: dict[int, list[_Operand]] = {variable: [] for variable in order}

        def fastest_first(scope: Scope | set[int]) -> Scope:
            return tuple(sorted(scope, key=lambda variable: rank.get(variable, len(rank))))

        for factor in factors:
            scope = fastest_first(self.scopes[factor])
            waiting[scope[0]].append(_Operand(scope, factor=factor))
        spare = len(self.sizes) - 1
        for place, variable in enumerate([*[spare] * len(joints), *order]):
            operands = waiting.get(variable, [])
            inside = {other for operand in operands for other in operand.scope if other in rank} - {variable}
            separator = fastest_first(joints[place] if variable == spare else inside)
            if separator:
                waiting[separator[0]].append(_Operand(separator, self.n_buckets))
            self._add_bucket(variable, separator, operands)

    def _add_bucket(self, variable: int, separator: Scope, operands: list[_Operand]) -> None:
        sizes = self.sizes
        cut = 0
        n_rows = 1
        while cut < len(separator) and n_rows * sizes[separator[cut]] <= CHUNK:
            n_rows *= sizes[separator[cut]]
            cut += 1
        parts = (separator[:cut], separator[cut:])
        n_chunks = math.prod(sizes[member] for member in separator[cut:])
        first_operand, first_axis = len(self._operands), len(self._axes)
        for part in parts:
            self._axes += [(member, sizes[member], stride) for member, stride in _strides(part, sizes).items()]
        for operand in operands:
            self._add_operand(operand, parts)
        head = [variable, sizes[variable], int(self.columns[variable]), -1, self.n_rows, n_rows, n_chunks]
        self._buckets.append([*head, first_operand, len(self._operands), first_axis, first_axis + cut, len(self._axes)])
        self.separators.append(separator)
        self.n_rows += n_rows * n_chunks
        self.n_buckets += 1

    def _add_operand(self, operand: _Operand, parts: tuple[Scope, Scope]) -> None:
        strides = _strides(operand.scope, self.sizes)
        first_link = len(self._links)
        key = tuple(tuple((self.sizes[member], strides.get(member, 0)) for member in part) for part in parts)
        if key not in self._known_maps:
            self._known_maps[key] = self._map_end
            self._maps += map(_places, key)
            self._map_end += len(self._maps[-2]) + len(self._maps[-1])
        if operand.source >= 0:
            self._buckets[operand.source][3] = self.n_buckets
            start = self._buckets[operand.source][4]
        else:
            start = self.n_entries
            axes = tuple(map(self.scopes[operand.factor].index, reversed(operand.scope)))
            self.placements.append(Placement(operand.factor, len(self._operands), start, axes))
            self.n_entries += math.prod(self.sizes[member] for member in operand.scope)
            self._links += [
                (member, strides[member]) for member in operand.scope[1:] if member not in parts[0] + parts[1]
            ]
        self._operands.append((operand.source, start, self._known_maps[key], first_link, len(self._links), 1))

    def forest(self) -> Forest:
        """Return the arrays."""
        buckets = np.array(list(map(tuple, self._buckets)), BUCKET)
        records = np.array(self._operands, OPERAND), np.array(self._axes, AXIS), np.array(self._links, LINK)
        return Forest(buckets, *records, np.concatenate(self._maps))

    def fill(self, values: FloatArray, tables: Sequence[FloatArray]) -> None:
        """Copy the factors' tables to their places."""
        for factor, _, start, axes in self.placements:
            values[start : start + tables[factor].size] = tables[factor].transpose(axes).ravel()


def logarithm(values: FloatArray) -> FloatArray:
    """Return logarithms, and −∞ for 0 without a warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)
