"""The families that a search has scored so far. A family is a variable with a set of parents.

Both scores are sums over families, and higher is better. A family is *expanded* by scoring it with each parent less,
and with each other variable as one more. A larger family is kept only if it beats the one that it came from, since
any order that allows it allows that one too.
"""

import array
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from latentia.core.arrays import FloatArray, IntArray, offsets_of
from latentia.core.threads import thread_map
from latentia.network.graph.separation import Edge, Scope
from latentia.network.kernels.families import CountedRows, Tallies, score_additions
from latentia.network.kernels.orders import Candidates
from latentia.network.learning.parameters import WeightedCases

MOST_CELLS = 1 << 20  # of one family's table
_MOST_LOOKED_UP = 1 << 16  # counts whose n log n is kept
_BATCH = 5e7  # cells of the data that are counted between two looks for Ctrl-C
_SHARED = 1e6  # and those of one expansion that is worth sharing among threads


class EdgeConstraints(NamedTuple):
    """What a graph must and must not have."""

    required: Sequence[Edge] = ()
    forbidden: Sequence[Edge] = ()
    max_parents: int | None = None


def counted_rows(sizes: Sequence[int], rows: WeightedCases, score: str, prior: float) -> CountedRows:
    """Return rows without gaps as the kernel takes them."""
    codes = np.ascontiguousarray(rows.codes.T, np.int32)
    lists, lengths = [], []
    for size, column in zip(sizes, codes, strict=True):
        counts = np.bincount(column, minlength=size)
        commonest = counts.argmax()
        others = np.flatnonzero(column != commonest).astype(np.int32)
        lists.append(others[column[others].astype(np.min_scalar_type(size)).argsort(kind="stable")])
        counts[commonest] = 0
        lengths.append(counts[counts > 0])
    total = float(rows.weights.sum())
    numbers = np.arange(min(total, _MOST_LOOKED_UP) + 1.0)
    return CountedRows(
        codes=codes,
        weights=np.ascontiguousarray(rows.weights, float),
        sizes=np.array(sizes, np.int64),
        first_list=offsets_of(list(map(len, lengths))),
        list_starts=offsets_of(np.concatenate(lengths)),
        lists=np.concatenate(lists),
        n_log_n=xlogy(numbers, numbers),
        penalty=math.log(max(total, 1)) / 2 if score == "bic" else 0.0,
        prior=0.0 if score == "bic" else float(prior),
    )


class FamilyScores:
    """Families by number. Each is its parents in ascending order, and then its child, and obeys the rules."""

    def __init__(self, rows: CountedRows, rules: EdgeConstraints, threads: int = 1) -> None:
        self.n_variables = n_variables = len(rows.sizes)
        self.n_rows = float(rows.weights.sum())
        self.families: list[Scope] = []
        self._rows = rows
        self._sizes: list[int] = rows.sizes.tolist()
        self._required = set(rules.required)
        self._max_parents = rules.max_parents or n_variables
        self._may_add = ~np.eye(n_variables, dtype=bool)  # (child, parent)
        for parent, child in rules.forbidden:
            self._may_add[child, parent] = False
        self._numbers: dict[Scope, int] = {}
        self._expanded: set[int] = set()
        self._scores = array.array("d")
        self._starts = array.array("i", [0])
        self._members = array.array("i")
        self._lists = [array.array("i") for _ in range(2 * n_variables)]
        self._candidates: Candidates | None = None
        self._tallies = [self._new_tallies() for _ in range(threads if rows.codes.size > _SHARED else 1)]
        self.add_graph(rules.required)

    def _new_tallies(self) -> Tallies:
        return Tallies(np.zeros(len(self._rows.weights), np.int32), *np.zeros((3, MOST_CELLS)))

    def _score(self, family: Scope, others: IntArray) -> tuple[float, FloatArray]:
        """Return a family's score, and its gain from each of the other variables."""
        gains = np.empty(len(others))
        members = np.array(family)
        if len(self._tallies) == 1 or not len(others):
            return score_additions(self._rows, self._tallies[0], members, others, gains), gains
        n_parts = len(self._tallies)
        parts = zip(self._tallies, np.array_split(others, n_parts), np.array_split(gains, n_parts), strict=True)
        scores = thread_map(lambda part: score_additions(self._rows, part[0], members, *part[1:]), parts, n_parts)
        return scores[0], gains

    def _keep(self, family: Scope, score: float) -> None:
        self._numbers[family] = number = len(self.families)
        self.families.append(family)
        self._scores.append(score)
        self._members.extend(family)
        self._starts.append(len(self._members))
        self._lists[family[-1]].append(number)
        for parent in family[:-1]:
            self._lists[self.n_variables + parent].append(number)
        self._candidates = None

    def _add(self, family: Scope) -> int:
        if family not in self._numbers:
            self._keep(family, self._score(family, np.zeros(0, np.int64))[0])
        return self._numbers[family]

    def _is_scorable(self, family: Scope) -> bool:
        return math.prod(self._sizes[member] for member in family) <= MOST_CELLS

    def add_graph(self, edges: Iterable[Edge]) -> None:
        """Score the families of a graph that has the required edges and no forbidden one, unless they are too large."""
        parents: list[list[int]] = [[] for _ in self._sizes]
        for parent, child in sorted(edges):
            parents[child].append(parent)
        for child, above in enumerate(parents):
            if len(above) <= self._max_parents and self._is_scorable((*above, child)):
                self._add((*above, child))

    def smaller(self, number: int) -> list[int]:
        """Return the families with one parent less than this one."""
        family = self.families[number]
        spare = (place for place, parent in enumerate(family[:-1]) if (parent, family[-1]) not in self._required)
        return [self._add(family[:place] + family[place + 1 :]) for place in spare]

    def _expand(self, number: int) -> None:
        *parents, child = family = self.families[number]
        self._expanded.add(number)
        self.smaller(number)
        if len(parents) >= self._max_parents:
            return
        may_add = self._may_add[child].copy()
        may_add[parents] = False
        others = may_add.nonzero()[0]
        score, gains = self._score(family, others)
        better = (gains > 1e-6).nonzero()[0]
        for other, gain in zip(others[better].tolist(), gains[better].tolist(), strict=True):
            if (larger := (*sorted([*parents, other]), child)) not in self._numbers:
                self._keep(larger, score + gain)

    def expanding(self, numbers: Iterable[int]) -> Iterator[None]:
        """Expand these families unless that has been done, and yield now and then."""
        step = max(1, int(_BATCH / self._rows.codes.size))
        for done, number in enumerate([number for number in numbers if number not in self._expanded], 1):
            self._expand(number)
            if not done % step:
                yield

    @property
    def candidates(self) -> Candidates:
        """All families, as the kernel takes them."""
        if self._candidates is None:
            self._candidates = Candidates(
                scores=np.array(self._scores),
                starts=np.array(self._starts),
                members=np.array(self._members),
                list_starts=offsets_of(list(map(len, self._lists))),
                lists=np.frombuffer(bytearray().join(self._lists), np.int32),
            )
        return self._candidates
