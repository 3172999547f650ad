"""Exact answers: which part of a network a question needs, and the trees that are kept for the next one."""

import dataclasses
import functools
import itertools
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError, amount
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.network.graph.ordering import HOPELESS, OrderFinder, neighbours_of
from latentia.network.graph.separation import Scope
from latentia.network.inference.evidence import Evidence, Intervention, constants, simplified_factors
from latentia.network.inference.junction import JunctionTree, Subnetwork
from latentia.network.model import NetworkModel, check_shape
from latentia.wording import figure

MAX_MEMORY = 4.0  # GB
_CHEAP = 2e5  # the cost of a tree that is not worth pruning
_COSTLY = 3e8  # and of one that is worth slicing by each piece of evidence, though it then serves no other
_PLAIN, _BUCKET = 1e6, 2000  # the entries that NumPy passes over sooner than a kernel loads, and a bucket's worth
_MOST_KEPT = 32
_WORTH_REBUILDING = 0.9  # of the present tree's cost

Marginals = dict[str, dict[str, float]]
NO_EVIDENCE = Evidence({}, {})


class TooLarge(InputError):
    """No tree that was found fits in the memory allowed."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause = cause

    def advising(self, advice: str) -> "TooLarge":
        """Return the error with other advice, for a job that sampling cannot do."""
        return TooLarge(self.cause, advice)


class TreeRequest(NamedTuple):
    """What a tree is for."""

    variables: frozenset[int] | None = None  # None for all
    joints: tuple[Scope, ...] = ()
    maximised: frozenset[int] = frozenset()
    fixed: tuple[tuple[int, int], ...] = ()
    for_draws: bool = False  # such a tree keeps its first order, so that a seed always draws the same rows


_WHOLE = TreeRequest()


@dataclasses.dataclass
class _Plan:
    """The search for a tree's order, and the part of the network with the order that is in use."""

    finder: OrderFinder
    part: Subnetwork


class ExactInference:
    """A network's exact answers. The model must not change afterwards.

    If it is asked only `once` or twice, a small tree is not worth compiled code. If its trees are
    `reloaded` with other tables, their shape must not depend on these ones' zeros.
    """

    def __init__(
        self, model: NetworkModel, max_memory: float = MAX_MEMORY, once: bool = False, reloaded: bool = False
    ) -> None:
        self.once = once
        self.model = model
        self.factors = model.factors() if reloaded else simplified_factors(model)
        self.sizes = model.sizes
        self.max_memory = max_memory
        self.most_bytes = 1e9 * amount(max_memory, parameter("max_memory"))
        self.columns = list(itertools.accumulate(self.sizes, initial=0))
        self._plans: dict[TreeRequest, _Plan] = {}
        self._trees: dict[TreeRequest, JunctionTree] = {}
        self._whole: tuple[JunctionTree, OrderFinder] | None = None
        self._cut: dict[frozenset[tuple[int, int]], ExactInference] = {}
        self._lock = threading.Lock()

    def doing(self, do: Intervention) -> "ExactInference":
        """Return the answers of the network that an intervention has cut. The latest is kept."""
        if not do:
            return self
        key = frozenset(do.items())
        found = self._cut.get(key) or ExactInference(self.model.intervened(do), self.max_memory, self.once)
        self._cut = {key: found}
        return found

    @functools.cached_property
    def unnormalised(self) -> list[int]:
        """The variables whose tables matter even if nothing is known or asked of them."""
        return self.model.unnormalised() if self.model.directed else list(range(len(self.sizes)))

    def needed(self, variables: Iterable[int]) -> frozenset[int] | None:
        """Return the ancestors, or None if that is everything. Other variables sum to 1, and can be left out."""
        if not self.model.directed:
            return None
        found = self.model.graph.ancestors([*variables, *self.unnormalised])
        return frozenset(found) if len(found) < len(self.sizes) else None

    def _plan(self, request: TreeRequest) -> _Plan:
        if request not in self._plans:
            variables = range(len(self.sizes)) if request.variables is None else sorted(request.variables)
            factors = variables if self.model.directed else range(len(self.factors))
            fixed = constants(self.sizes) | dict(request.fixed)
            scopes = [*(self.factors[number].scope for number in factors), *request.joints]
            neighbours = neighbours_of((variable for variable in variables if variable not in fixed), scopes)
            maximised = request.maximised - fixed.keys()
            finder = OrderFinder(neighbours, self.sizes, maximised)
            if len(self._plans) > 2 * _MOST_KEPT:
                self._plans = {kept: self._plans[kept] for kept in self._trees}
            self._plans[request] = _Plan(
                finder, Subnetwork(factors, fixed, finder.best, request.joints, len(maximised))
            )
        return self._plans[request]

    def part(self, request: TreeRequest, n_passes: float = 0) -> Subnetwork:
        """Plan a tree for so many more passes, without allocating it."""
        plan = self._plan(request)
        is_too_large = plan.part.n_bytes > self.most_bytes
        if plan.finder.count(math.inf if is_too_large else n_passes):
            plan.finder.search()
            if plan.finder.best.cost < (1 if is_too_large else _WORTH_REBUILDING) * plan.part.plan.cost:
                plan.part = plan.part._replace(plan=plan.finder.best)
        return plan.part

    def _require_room(self, part: Subnetwork) -> None:
        advice = f"Sample instead ({parameter('method', 'gibbs')}), or ask about fewer variables"
        if part.plan.entries >= HOPELESS:
            raise TooLarge(f"Exact inference would need tables of over {HOPELESS:.0e} entries.", f"{advice}.")
        if part.n_bytes > self.most_bytes or part.plan.entries > 10 * self.most_bytes:
            raise TooLarge(
                f"Exact inference would need tables of {part.plan.entries:.2g} entries and "
                f"{figure(part.n_bytes / 1e9, 3)} GB of memory, and the limit is {self.max_memory:g} GB.",
                f"{advice}, or raise {parameter('max_memory')}.",
            )
        require_memory(part.n_bytes, "Exact inference", f"{advice}.")

    def tree(self, request: TreeRequest, hard: Mapping[int, int], n_passes: float = 1) -> JunctionTree:
        """Return a tree that serves any evidence, unless slicing out this evidence makes a costly one much cheaper.

        As its passes add up, it may give way to a tree with a better order.
        """
        with self._lock:
            part = self.part(request, n_passes)
            if hard and (part.plan.cost > _COSTLY or part.n_bytes > self.most_bytes):
                narrow = request._replace(fixed=tuple(sorted(hard.items())))
                if 4 * self.part(narrow).plan.cost < part.plan.cost or part.n_bytes > self.most_bytes:
                    request = narrow
                    part = self.part(narrow, n_passes)
            if request not in self._trees or self._trees[request].part is not part:
                self._require_room(part)
                self._trees.pop(request, None)
                kept = sum(tree.part.n_bytes for tree in self._trees.values())
                if len(self._trees) > _MOST_KEPT or kept + part.n_bytes > self.most_bytes:
                    self._trees, self._whole = {}, None
                plain = self.once and part.plan.entries + _BUCKET * len(part.plan.order) < _PLAIN
                self._trees[request] = JunctionTree(self.sizes, self.factors, part, plain)
            if request == _WHOLE and part.plan.cost <= _COSTLY:
                self._whole = self._trees[request], self._plan(request).finder
            return self._trees[request]

    def _tree_for(self, variables: Sequence[int] | None, evidence: Evidence) -> JunctionTree:
        if whole := self._whole:
            tree, finder = whole
            if variables is None or tree.part.plan.cost < _CHEAP:
                return self.tree(_WHOLE, {}, 0) if finder.count(1) else tree
        if variables is None or (len(self.sizes) <= 100 and self._is_cheap):
            return self.tree(_WHOLE, evidence.hard)
        return self.tree(TreeRequest(self.needed([*variables, *evidence.variables])), evidence.hard)

    @functools.cached_property
    def _is_cheap(self) -> bool:
        with self._lock:
            return self._plan(_WHOLE).part.plan.cost < min(_CHEAP, self.most_bytes / 24)

    def _answer(self, tree: JunctionTree, evidence: Evidence) -> tuple[float, FloatArray]:
        total, found = tree.answer(evidence)
        if total == -math.inf:
            raise evidence.impossible(self.model)
        return total, found

    def posteriors(self, evidence: Evidence, variables: Sequence[int] | None = None) -> tuple[float, FloatArray]:
        """Return the logarithm of the evidence's weight, and an array of all states that has these marginals."""
        try:
            return self._answer(self._tree_for(variables, evidence), evidence)
        except TooLarge as error:
            wanted = set(range(len(self.sizes)) if variables is None else variables)
            if not self.model.directed or len(wanted) < 2:
                raise
            return self._by_ancestors(evidence, wanted, error)

    def _by_ancestors(self, evidence: Evidence, wanted: set[int], refusal: TooLarge) -> tuple[float, FloatArray]:
        """Answer each variable from its own ancestors, whose tree may be far smaller than that of all."""
        total = 0.0
        found = np.zeros(self.columns[-1])
        for variable in reversed(self.model.graph.order):
            if variable in wanted:
                needed = self.needed([variable, *evidence.variables])
                request = TreeRequest(needed, fixed=tuple(sorted(evidence.hard.items())))
                if needed is None or self.part(request).plan.cost > _COSTLY / 10:
                    raise refusal
                total, posteriors = self._answer(self.tree(request, {}), evidence)
                for known in needed & wanted:
                    span = slice(self.columns[known], self.columns[known + 1])
                    found[span] = posteriors[span]
                wanted -= needed
        return total, found

    def marginals(self, evidence: Evidence, variables: Sequence[int] | None = None) -> tuple[float, Marginals]:
        """Return the logarithm of the evidence's weight, and the marginals of some variables or of all."""
        total, found = self.posteriors(evidence, variables)
        return total, by_name(self.model, found, variables, self.columns)

    def log_evidence(self, evidence: Evidence) -> float:
        """Return the logarithm of the total weight of the joint states that agree, which may be −∞."""
        return self._tree_for([], evidence).answer(evidence, False)[0]

    def joint(self, evidence: Evidence, variables: Sequence[int]) -> tuple[float, FloatArray]:
        """Return the logarithm of the evidence's weight, and a joint distribution with an axis for each variable."""
        check_shape(self.model.shape(variables), "the joint query")
        tree = self.tree(
            TreeRequest(self.needed([*variables, *evidence.variables]), (tuple(variables),)), evidence.hard
        )
        total, found = self._answer(tree, evidence)
        table = np.zeros(self.model.shape(variables))
        fixed = tree.part.fixed
        spans = [
            slice(fixed[variable], fixed[variable] + 1) if variable in fixed else slice(None) for variable in variables
        ]
        table[tuple(spans)] = found[tree.joint_places(0)]
        return total, table

    def most_probable(self, evidence: Evidence, variables: Sequence[int] | None = None) -> tuple[float, dict[str, str]]:
        """Return the best joint state of these variables or of all unobserved ones, after the log of its weight."""
        if variables is None:
            request = TreeRequest(maximised=frozenset(range(len(self.sizes))))
            variables = [variable for variable in range(len(self.sizes)) if variable not in evidence.hard]
        else:
            request = TreeRequest(self.needed([*variables, *evidence.variables]), maximised=frozenset(variables))
        try:
            tree = self.tree(request, evidence.hard, 0)  # another order could break a tie in another way
        except TooLarge as error:
            advice = f"Raise {parameter('max_memory')}, or query the marginals with {parameter('method', 'gibbs')}."
            raise error.advising(advice) from None
        total, states = tree.choose(evidence)
        if total == -math.inf:
            raise evidence.impossible(self.model)
        best = {self.model.names[variable]: self.model.states[variable][states[0, variable]] for variable in variables}
        return total, best

    def draws(self, evidence: Evidence, n_draws: int, key: np.uint64) -> IntArray:
        """Return independent joint states from the posterior."""
        total, states = self.tree(TreeRequest(for_draws=True), evidence.hard, 0).choose(evidence, n_draws, key)
        if total == -math.inf:
            raise evidence.impossible(self.model)
        return states


def by_name(
    model: NetworkModel, values: FloatArray, variables: Sequence[int] | None, columns: Sequence[int]
) -> Marginals:
    """Return an array over all states as {variable: {state: value}}."""
    if variables is None:
        flat = iter(values.tolist())
        # `zip` takes from `flat` only as long as a variable's states last, and no Python code runs in the loop.
        return dict(zip(model.names, map(dict, map(zip, model.states, itertools.repeat(flat))), strict=False))
    spans = ((variable, values[columns[variable] : columns[variable + 1]].tolist()) for variable in variables)
    return {model.names[variable]: dict(zip(model.states[variable], span, strict=True)) for variable, span in spans}
