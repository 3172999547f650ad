"""A junction tree, compiled once and asked many times.

It is kept as the bucket tree of an elimination order (Dechter, "Bucket elimination", 1999): the maximal cliques
of the junction tree, with the smaller ones between them, so that each message sums out one variable.
"""

import copy
import math
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.network.graph.ordering import EliminationOrder
from latentia.network.graph.separation import Scope
from latentia.network.inference.evidence import Evidence, sliced
from latentia.network.inference.forest import Layout, logarithm
from latentia.network.inference.plain import propagate_plainly
from latentia.network.kernels.arrays import UNKNOWN, WEIGHED, Work, new_work
from latentia.network.kernels.logs import collect, descend, spread
from latentia.network.kernels.scaled import propagate
from latentia.network.model import Factor

_NANOSECONDS = 5e7  # of one call, so that Ctrl-C is seen


class Subnetwork(NamedTuple):
    """The part of a network that a tree holds."""

    factors: Sequence[int]
    fixed: Mapping[int, int]  # variables that are sliced out at these states
    plan: EliminationOrder
    joints: Sequence[Scope] = ()
    n_maximised: int = 0  # the last variables of the order are maximised, not summed

    @property
    def n_bytes(self) -> float:
        """The memory of three numbers for each row of a separator."""
        return 24 * self.plan.rows


class JunctionTree:
    """Cases are rows of observed states, with one more column for the layout's spare variable.

    A `plain` tree answers single cases without compiled code.
    """

    def __init__(self, sizes: Sequence[int], factors: Sequence[Factor], part: Subnetwork, plain: bool = False) -> None:
        self._plain = plain
        self.part = part
        self.sizes = sizes
        self._lock = threading.Lock()
        scopes, self.tables = self._sliced(factors)
        self.layout = Layout(sizes, scopes)
        joints = [tuple(variable for variable in scope if variable not in part.fixed) for scope in part.joints]
        self.layout.add_block(part.plan.order, [number for number, scope in enumerate(scopes) if scope], joints)
        self.forest = self.layout.forest()
        self.n_states = int(self.layout.columns[-1])
        self.width = self.n_states + sum(math.prod(sizes[variable] for variable in scope) for scope in joints)
        self._first_maximised = self.layout.n_buckets - part.n_maximised
        self._ones = np.array([self.layout.columns[variable] + state for variable, state in part.fixed.items()], int)
        self._blank = np.full((1, len(sizes) + 1), UNKNOWN, np.int32)
        self._works: dict[bool, tuple[Work, float]] = {}

    def _sliced(self, factors: Sequence[Factor]) -> tuple[list[Scope], list[FloatArray]]:
        found = sliced(map(factors.__getitem__, self.part.factors), self.part.fixed)
        return [factor.scope for factor in found], [factor.table for factor in found]

    def load(self, factors: Sequence[Factor]) -> None:
        """Take new tables over the same scopes."""
        self.tables = self._sliced(factors)[1]
        self._works = {}

    def twin(self) -> "JunctionTree":
        """Return the same tree with memory of its own, for another thread."""
        twin = copy.copy(self)
        twin._works = {}
        twin._lock = threading.Lock()
        return twin

    def _work(self, logs: bool) -> tuple[Work, float]:
        """Return the memory for one kind of number, and the logarithm of what was taken out of the factors."""
        if logs not in self._works:
            layout = self.layout
            if layout.n_rows > 1e7:  # only one kind was allowed for
                self._works = {}
            work = new_work(self.forest, layout.n_entries, layout.n_rows, self.n_states)
            layout.fill(entries := work.values[: layout.n_entries], self.tables)
            taken = [float(table) for table in self.tables if not table.ndim]
            if logs:
                entries[:] = logarithm(entries)
            elif layout.placements:
                taken += self._scale(entries).tolist()
            self._works[logs] = work, sum(map(math.log, taken)) if all(taken) else -math.inf
        return self._works[logs]

    def _scale(self, entries: FloatArray) -> FloatArray:
        """Divide each factor by its largest entry, note its floor, and return the divisors."""
        _, operands, places, _ = zip(*self.layout.placements, strict=True)
        bounds = np.array([*places, len(entries)])
        starts = bounds[:-1]
        peaks = np.maximum(np.maximum.reduceat(entries, starts), sys.float_info.min)
        least = np.minimum.reduceat(np.where(entries, entries, np.inf), starts)
        self.forest.operands["floor"][list(operands)] = np.minimum(least, peaks) / peaks
        entries /= peaks.repeat(bounds[1:] - starts)
        return peaks

    def _case(self, evidence: Evidence) -> IntArray:
        case = self._blank.copy()
        for variable, state in evidence.hard.items():
            case[0, variable] = state
        for variable in evidence.soft:
            case[0, variable] = WEIGHED
        return case

    def _in_numbers(self, cases: IntArray, soft: Mapping[int, FloatArray], out: FloatArray) -> float:
        """Answer cases, and return what must be added to the logarithms of their weights."""
        work, taken = self._work(False)
        for variable, weights in soft.items():
            start = self.layout.columns[variable]
            peak = weights.max()
            work.likelihoods[start : start + len(weights)] = np.where(weights, np.maximum(weights / peak, 1e-300), 0)
            taken += math.log(peak)
        propagate(self.forest, work, cases, out)
        return taken

    def _in_logs(
        self, case: IntArray, soft: Mapping[int, FloatArray], out: FloatArray | None = None, plain: bool = False
    ) -> float:
        """Return the logarithm of one case's weight, and fill a row of `out` that has room for posteriors."""
        work, taken = self._work(True)
        for variable, weights in soft.items():
            work.likelihoods[self.layout.columns[variable] :][: len(weights)] = logarithm(weights)
            taken += math.log(weights[0]) if len(weights) == 1 else 0  # such a variable has no bucket
        out = out if out is not None and len(out) > 1 else None
        if plain:
            total = propagate_plainly(self.forest, work, case, out) + taken
        else:
            total = collect(self.forest, work, case, self._first_maximised) + taken
        if out is not None and total > -math.inf:
            if not plain:
                out[:], work.posterior[:] = 0, 0
                spread(self.forest, work, case, out)
            out[self.n_states : -1] = work.posterior[: self.width - self.n_states]
            np.minimum(out, 1, out=out)
        return total

    def answer(self, evidence: Evidence, posteriors: bool = True) -> tuple[float, FloatArray]:
        """Return the logarithm of the evidence's weight; and the marginals of all states, then the joints."""
        case = self._case(evidence)
        out = np.zeros((1, self.width + 1 if posteriors else 1))
        with self._lock:
            total = math.nan if self._plain else self._in_numbers(case, evidence.soft, out) + out.item(-1)
            if math.isnan(total):
                total = self._in_logs(case[0], evidence.soft, out[0], self._plain)
        if posteriors and self.part.fixed:
            out[0, self._ones] = 1
        return total, out[0]

    def batches(self, n_cases: int) -> Iterator[slice]:
        """Cut cases into runs that are quick, and whose answers are small."""
        step = int(max(1, min(_NANOSECONDS / (self.part.plan.cost + 100), (1 << 20) / self.width)))
        return (slice(start, start + step) for start in range(0, n_cases, step))

    def answer_cases(self, codes: IntArray, posteriors: bool = True) -> tuple[FloatArray, FloatArray]:
        """Answer each row of states, where −1 is a gap. An impossible row has −∞, and posteriors of 0."""
        cases = np.full((len(codes), len(self.sizes) + 1), UNKNOWN, np.int32)
        cases[:, :-1] = codes
        out = np.zeros((len(codes), self.width + 1 if posteriors else 1))
        with self._lock:
            totals = self._in_numbers(cases, {}, out) + out[:, -1]
            for row in np.flatnonzero(np.isnan(totals)):
                totals[row] = self._in_logs(cases[row], {}, out[row])
        if posteriors:
            out[:, self._ones] = 1
        out[totals == -np.inf] = 0
        return totals, out[:, :-1]

    def joint_places(self, number: int) -> IntArray:
        """Return where an answer has each entry of a joint. Its fixed variables have axes of length 1."""
        scope = self.part.joints[number]
        slowest_first = self.layout.separators[number][::-1]
        shape = [self.sizes[variable] for variable in slowest_first]
        places = self.n_states + self.forest.buckets[number]["message"] + np.arange(math.prod(shape)).reshape(shape)
        places = np.transpose(
            places, [slowest_first.index(variable) for variable in scope if variable in slowest_first]
        )
        return places.reshape([self.sizes[variable] if variable in slowest_first else 1 for variable in scope])

    def choose(self, evidence: Evidence, n_draws: int = 1, key: np.uint64 | None = None) -> tuple[float, IntArray]:
        """Return a weight's logarithm, and draws from the posterior; without a key, the best maximised states."""
        case = self._case(evidence)
        states = np.zeros((n_draws, len(self.sizes) + 1), np.int32)
        states[:, [*self.part.fixed]] = [*self.part.fixed.values()]
        with self._lock:
            total = self._in_logs(case[0], evidence.soft)
            if total > -math.inf:
                first = self._first_maximised if key is None else len(self.part.joints)
                work = self._work(True)[0]
                descend(self.forest, work, case[0], first, key or np.uint64(0), key is None, states)
        return total, states[:, :-1]
