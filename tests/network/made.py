"""Networks for the tests: random ones, with their plain tables for the oracle, and two well-known ones."""

import itertools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from latentia import BayesianNetwork, MarkovNetwork

STUDENT = Path(__file__).parents[2] / "examples" / "student.bif"
COLLIDERS = "A->B<-C, F->E->D<-B, D->G<-H"


class Made(NamedTuple):
    net: Any
    sizes: list
    factors: list
    given: dict


def _table(generator, shape, zeros):
    table = generator.uniform(0.05, 1, shape) ** 2 * (generator.random(shape) >= zeros)
    table[..., 0] += table.sum(axis=-1) == 0
    return table


def random_network(seed, directed, zeros=0.0, sizes=None, density=None):
    """Variables are numbers. Some have one state, some many, and the graph may be in pieces."""
    generator = np.random.default_rng(seed)
    if sizes is None:
        sizes = generator.choice([1, 2, 2, 2, 3, 3], generator.integers(1, 7)).tolist()
        sizes[0] = int(generator.choice([2, 4, 5, 9, 17]))
    order, density = generator.permutation(len(sizes)).tolist(), density or generator.uniform(0.1, 0.8)
    scopes = [[*(own for own in order[:at] if generator.random() < density), order[at]] for at in range(len(order))]
    if not directed:
        scopes = [generator.permutation(scope)[:3].tolist() for scope in scopes * 2 if generator.random() < 0.7]
    factors = [(scope, _table(generator, [sizes[own] for own in scope], zeros)) for scope in scopes]
    if directed:
        factors = [(scope, table / table.sum(axis=-1, keepdims=True)) for scope, table in factors]
        edges = [(parent, scope[-1]) for scope in scopes for parent in scope[:-1]]
        net = BayesianNetwork(edges, dict(enumerate(sizes)), {scope[-1]: table for scope, table in factors})
    else:
        net = MarkovNetwork(states=dict(enumerate(sizes)), factors=factors)
    given = {
        own: int(generator.integers(size)) if generator.random() < 0.7 else _table(generator, [size], zeros).tolist()
        for own, size in enumerate(sizes)
        if generator.random() < 0.3
    }
    return Made(net, sizes, factors, given)


def asia():
    """Lauritzen and Spiegelhalter's chest clinic (1988)."""
    edges = "asia->tub->either->xray, smoke->lung->either, smoke->bronc->dysp, either->dysp"
    yes = {"asia": 0.01, "tub": [0.05, 0.01], "smoke": 0.5, "lung": [0.1, 0.01], "bronc": [0.6, 0.3]}
    yes |= {"either": [[1, 1], [1, 0]], "xray": [0.98, 0.05], "dysp": [[0.9, 0.8], [0.7, 0.1]]}
    tables = {name: np.stack([own, 1 - np.array(own)], axis=-1) for name, own in yes.items()}
    return BayesianNetwork(edges, dict.fromkeys(yes, ("yes", "no")), tables)


def grid(side, table):
    """A square of variables, each joined to its neighbours by the same table."""
    cells = list(itertools.product(range(side), repeat=2))
    pairs = [((x, y), (x + dx, y + 1 - dx)) for x, y in cells for dx in (0, 1) if max(x + dx, y + 1 - dx) < side]
    return MarkovNetwork(factors=[([f"{x},{y}" for x, y in pair], table) for pair in pairs])


def flat(marginals):
    return np.array([value for own in marginals.values() for value in own.values()])
