"""Naive Bayes EM, a row and a cell at a time.

A row is a list of (kind, value) cells, with None for a gap; a "words" cell holds a list of counts.
A class is its weight and, for each column, a list of probabilities, a (mean, variance) or a rate.
"""

import math


def _log(p):
    return math.log(max(p, 1e-200))


def joint(row, weight, columns):
    total = _log(weight)
    for (kind, value), own in zip(row, columns, strict=True):
        if value is None:
            continue
        if kind == "level":
            total += _log(own[value])
        elif kind == "gaussian":
            total -= (math.log(2 * math.pi * own[1]) + (value - own[0]) ** 2 / own[1]) / 2
        elif kind == "poisson":
            total += value * _log(own) - own - math.lgamma(value + 1)
        else:
            total += sum(count * _log(p) for count, p in zip(value, own, strict=True))
    return total


def expect(row, classes, label=-1, inverse_temperature=1.0):
    """Return the row's term of the objective, and its responsibilities."""
    scores = [joint(row, *own) for own in classes]
    if label >= 0 or inverse_temperature == math.inf:
        best = label if label >= 0 else scores.index(max(scores))
        return scores[best], [float(k == best) for k in range(len(classes))]
    tilted = [math.exp(inverse_temperature * (score - max(scores))) for score in scores]
    return max(scores) + math.log(sum(tilted)) / inverse_temperature, [own / sum(tilted) for own in tilted]


def regression_likelihoods(answers, covariates, coefficients, log_odds):
    """Return each row's log-likelihood, for items of 0, 1 or None, in classes whose weights depend on covariates.

    `coefficients` and `log_odds` have a list for each class.
    """
    found = []
    for row, own in zip(answers, covariates, strict=True):
        odds = [math.exp(sum(x * b for x, b in zip(own, slopes, strict=True))) for slopes in coefficients]
        total = 0
        for weight, items in zip(odds, log_odds, strict=True):
            chances = [1 / (1 + math.exp(-z if y else z)) for y, z in zip(row, items, strict=True) if y is not None]
            total += weight / sum(odds) * math.prod(chances)
        found.append(math.log(total))
    return found


def refit(cells, shares, kind, size, alpha):
    """Return one column's parameters in one class."""
    seen = [(value, share) for value, share in zip(cells, shares, strict=True) if value is not None]
    if kind in ("level", "words"):
        times = (lambda value, at: value == at) if kind == "level" else (lambda value, at: value[at])
        counts = [alpha + sum(share * times(value, at) for value, share in seen) for at in range(size)]
        return [count / sum(counts) for count in counts]
    mass = sum(share for _, share in seen)
    mean = sum(value * share for value, share in seen) / mass
    return mean if kind == "poisson" else (mean, sum((value - mean) ** 2 * share for value, share in seen) / mass)
