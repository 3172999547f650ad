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
