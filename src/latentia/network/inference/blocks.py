"""Which variables a Gibbs sampler must draw together.

A table with zeros can leave no way from one possible state to another by changing one variable at a time, and one
with near zeros makes the way long. Variables joined by such tables are drawn as a block, exactly, given all others.
If every table with zeros lies within a block, each sweep can reach every possible state. A group that is too wide
for that is covered by overlapping blocks (Jensen, Kjærulff and Kong, "Blocking Gibbs sampling in very large
probabilistic expert systems", 1995).
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from latentia.network.graph.ordering import EliminationOrder, Neighbours, OrderFinder, carve, neighbours_of
from latentia.network.graph.separation import Scope, components
from latentia.network.model import Factor

_TIE = 1e-3  # a table whose least entry is below this share of its largest ties its variables
_LIGHT, _HEAVY = 100, 2000  # the cost, for each of its variables, of a block that is summed anew at every sweep
_ONCE = 1e8  # the cost of a block that has no neighbour, and so is summed only once
_CLIQUE, _MOST_COVERS = 512, 8


class Blocks(NamedTuple):
    """Orders of elimination, which together have every free variable."""

    orders: list[list[int]]
    connected: bool  # every possible state can be reached


class _Planner:
    def __init__(self, free: Sequence[int], factors: Sequence[Factor], sizes: Sequence[int]) -> None:
        self.sizes = sizes
        self.neighbours = neighbours_of(free, (factor.scope for factor in factors))
        several = [(scope, table.min(), table.max()) for scope, table in factors if len(scope) > 1]
        self.hard = [scope for scope, least, _ in several if least == 0]
        self.tied = [scope for scope, least, most in several if least < _TIE * most]

    def within(self, group: set[int]) -> Neighbours:
        return {variable: self.neighbours[variable] & group for variable in sorted(group)}

    def plan(self, group: set[int]) -> EliminationOrder:
        if len(group) == 1:
            return EliminationOrder([*group], 0, 0, 0)
        return OrderFinder(self.within(group), self.sizes).try_each_rule()

    def cover(self, group: set[int], scopes: Iterable[Scope]) -> list[list[int]]:
        """Return blocks such that each variable, and each of the scopes, lies within one."""
        left = [*(set(scope) for scope in scopes if scope[0] in group), *({variable} for variable in sorted(group))]
        orders: list[list[int]] = []
        while left and len(orders) < _MOST_COVERS:
            orders.append(carve(self.within(group), self.sizes, _CLIQUE, set().union(*left)))
            inside = set(orders[-1])
            left = [scope for scope in left if not scope <= inside]
        return orders + list(map(list, dict.fromkeys(tuple(sorted(scope)) for scope in left)))


def choose_blocks(free: Sequence[int], factors: Sequence[Factor], sizes: Sequence[int]) -> Blocks:
    """Return blocks for the free variables of factors from which the evidence was sliced."""
    planner = _Planner(free, factors, sizes)
    orders: list[list[int]] = []
    connected = True
    ties, zeros = neighbours_of(free, planner.tied), neighbours_of(free, planner.hard)
    for component in map(set, components(planner.neighbours)):
        groups = map(set, components({member: ties[member] for member in sorted(component)}))
        plans = [(group, planner.plan(group)) for group in groups]
        if any(plan.cost > _LIGHT * len(group) for group, plan in plans):
            whole = plans[0][1] if len(plans) == 1 else planner.plan(component)
            plans = [(component, whole._replace(cost=0))] if whole.cost <= _ONCE else plans
        for group, plan in plans:
            if plan.cost <= _HEAVY * len(group):
                orders.append(plan.order)
                continue
            orders += planner.cover(group, planner.hard)
            for bound in map(set, components({member: zeros[member] for member in sorted(group)})):
                if len(bound) > 1 and (bound_plan := planner.plan(bound)).cost <= _HEAVY * len(bound):
                    orders.insert(0, bound_plan.order)
                elif len(bound) > 1:
                    connected = False
    return Blocks(orders, connected)
