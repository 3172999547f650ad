"""Hidden Markov models and segmentation, by listing every path and every cutting."""

import itertools
import math

import numpy as np


def paths(start, transition, likelihoods):
    """Return p(path, observations) for each path."""
    return {
        path: start[path[0]]
        * math.prod(transition[a, b] for a, b in itertools.pairwise(path))
        * math.prod(row[state] for row, state in zip(likelihoods, path, strict=True))
        for path in itertools.product(range(len(start)), repeat=len(likelihoods))
    }


def posterior(start, transition, likelihoods):
    """Return the likelihood, each step's posterior and the expected transitions."""
    joint = paths(start, transition, likelihoods)
    total, states, moves = sum(joint.values()), np.zeros(likelihoods.shape), np.zeros(transition.shape)
    for path, chance in joint.items():
        states[range(len(path)), path] += chance / total
        for a, b in itertools.pairwise(path):
            moves[a, b] += chance / total
    return total, states, moves


def varying_paths(start, transitions, likelihoods):
    """Return p(path, observations) for each path, where the move out of step t has the matrix `transitions[t]`."""
    return {
        path: start[path[0]]
        * math.prod(own[a, b] for own, (a, b) in zip(transitions, itertools.pairwise(path), strict=False))
        * math.prod(row[state] for row, state in zip(likelihoods, path, strict=True))
        for path in itertools.product(range(len(start)), repeat=len(likelihoods))
    }


def varying_in_logs(start, transitions, logs):
    """Return the log-likelihood, the posteriors and each step's expected moves, by the textbook's recursions."""
    with np.errstate(divide="ignore"):
        first, moves = np.log(start), np.log(transitions)
    forward, backward = np.zeros_like(logs), np.zeros_like(logs)
    forward[0] = first + logs[0]
    for step in range(1, len(logs)):
        forward[step] = np.logaddexp.reduce(forward[step - 1, :, None] + moves[step - 1]) + logs[step]
    for step in range(len(logs) - 2, -1, -1):
        backward[step] = np.logaddexp.reduce(moves[step] + logs[step + 1] + backward[step + 1], axis=1)
    total = np.logaddexp.reduce(forward[-1])
    pairs = forward[:-1, :, None] + moves[: len(logs) - 1] + (logs + backward)[1:, None]
    return total, np.exp(forward + backward - total), np.exp(pairs - total)


def in_logs(start, transition, logs):
    """Return the log-likelihood, the posteriors and the best path's log-probability, by the textbook's recursions."""
    with np.errstate(divide="ignore"):
        first, moves = np.log(start), np.log(transition)
    forward, backward, best = [first + logs[0]], [np.zeros(len(start))], first + logs[0]
    for ahead, behind in zip(logs[1:], logs[:0:-1], strict=True):
        forward.append(np.logaddexp.reduce(forward[-1][:, None] + moves) + ahead)
        backward.append(np.logaddexp.reduce(moves + behind + backward[-1], axis=1))
        best = (best[:, None] + moves).max(axis=0) + ahead
    total = np.logaddexp.reduce(forward[-1])
    return total, np.exp(np.add(forward, backward[::-1]) - total), best.max()


def baum_welch_step(start, transition, emission, sequences):
    """Return the parameters after one step."""
    counts = [np.zeros(np.shape(own)) for own in (start, transition, emission)]
    for symbols in sequences:
        _, states, moves = posterior(start, transition, emission.T[symbols])
        counts[0] += states[0]
        counts[1] += moves
        np.add.at(counts[2].T, symbols, states)
    return [own / own.sum(axis=-1, keepdims=True) for own in counts]


def cuttings(sentences, prior, weights, price):
    """Return the log-probability of each way to cut, by the Dirichlet-multinomial's closed form."""

    def passage(words):
        counts, total = np.bincount(words, minlength=len(prior)), prior[:, 0].sum()
        logs = [sum(math.lgamma(a + n) - math.lgamma(a) for a, n in zip(own, counts, strict=True)) for own in prior.T]
        return np.logaddexp.reduce(np.log(weights) + logs) + math.lgamma(total) - math.lgamma(total + len(words))

    scores = {}
    for marks in itertools.product([False, True], repeat=len(sentences) - 1):
        cuts = (0, *itertools.compress(range(1, len(sentences)), marks))
        parts = (itertools.chain(*sentences[a:b]) for a, b in itertools.pairwise([*cuts, None]))
        scores[cuts] = sum(passage(np.fromiter(part, int)) - price for part in parts)
    return scores
