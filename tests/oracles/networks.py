"""Networks by enumeration: every joint state, one at a time."""

import itertools
import math

import numpy as np


def joint(sizes, factors, given=None):
    """Return the weight of every joint state. Evidence is {variable: a state, or a likelihood for each}."""
    weights = np.zeros(sizes)
    for states in itertools.product(*map(range, sizes)):
        weight = 1.0
        for scope, table in factors:
            weight *= table[tuple(states[variable] for variable in scope)]
        for variable, known in (given or {}).items():
            weight *= known[states[variable]] if isinstance(known, list) else states[variable] == known
        weights[states] = weight
    return weights


def margin(weights, variables):
    """Sum out all other variables, and put the axes in this order."""
    return np.einsum(weights, list(range(weights.ndim)), list(variables))


def dependence(weights, first, second, given):
    """Return the largest gap between p(a, b, z) p(z) and p(a, z) p(b, z)."""
    table = margin(weights / weights.sum(), [first, second, *given])
    return abs(table * table.sum(axis=(0, 1)) - table.sum(axis=0) * table.sum(axis=1, keepdims=True)).max()


def family_score(rows, sizes, child, parents, kind, prior=1.0):
    """Return BIC or BDeu of one family, where higher is better."""
    n_rows, width, score = math.prod(sizes[parent] for parent in parents), sizes[child], 0.0
    for label in itertools.product(*(range(sizes[parent]) for parent in parents)):
        states = [row[child] for row in rows if tuple(row[parent] for parent in parents) == label]
        counts = [states.count(state) for state in range(width)]
        if kind == "bic":
            score += sum(count * math.log(count / len(states)) for count in counts if count)
            score -= math.log(len(rows)) / 2 * (width - 1)
        else:
            cell = prior / n_rows / width
            score += math.lgamma(cell * width) - math.lgamma(cell * width + len(states))
            score += sum(math.lgamma(cell + count) - math.lgamma(cell) for count in counts)
    return score


def cut(sizes, factors, do):
    """Return the factors, with that of each variable in {variable: state} replaced by certainty."""
    kept = [(scope, table) for scope, table in factors if scope[-1] not in do]
    return kept + [([variable], np.eye(sizes[variable])[state]) for variable, state in do.items()]


def _colliders(edges):
    lines = set(map(frozenset, edges))
    pairs = itertools.permutations(edges, 2)
    return {(a, child, b) for (a, child), (b, other) in pairs if child == other and frozenset((a, b)) not in lines}


def reversible(n_variables, edges):
    """Return the edges that point the other way in some graph with the same lines and the same colliders."""
    found = set()
    for places in itertools.permutations(range(n_variables)):
        turned = [(one, other) if places[one] < places[other] else (other, one) for one, other in edges]
        if _colliders(turned) == _colliders(edges):
            found |= set(edges) - set(turned)
    return found


def order_score(scores, order):
    """Return the sum of each variable's best score, of {(parents..., child): score}, with its parents before it."""
    return sum(
        max(
            (score for family, score in scores.items() if family[-1] == child and {*family} <= {*order[: at + 1]}),
            default=-math.inf,
        )
        for at, child in enumerate(order)
    )
