"""Transitions that depend on covariates: a multinomial regression for the moves out of each state.

    p(j at t + 1 | i at t, x_t) = exp(x_t · b_ij) / Σ_l exp(x_t · b_il),   b_ii = 0

`coefficients` are (from, columns, to), for a design's whitened matrix. A move that is not `allowed` has a probability
of 0. A state that may not stay has its first allowed move as the reference.
"""

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.inference.regression import log_probabilities, newton_step

_LEAST_ODDS = 1e-7  # of a start, from which Newton's steps can still bring a move back


def targets(allowed: BoolArray, source: int) -> IntArray:
    """Return the states that one may move to, with the reference first."""
    found = np.flatnonzero(allowed[source])
    return found[np.argsort(found != source, kind="stable")]


def transition_matrices(matrix: FloatArray, coefficients: FloatArray, allowed: BoolArray) -> FloatArray:
    """Return a transition matrix for each row of covariates."""
    transitions = np.zeros((len(matrix), *allowed.shape))
    for source, own in enumerate(coefficients):
        to = targets(allowed, source)
        transitions[:, source, to] = np.exp(log_probabilities(matrix, own[:, to]))
    return transitions


def constant_coefficients(transition: FloatArray, allowed: BoolArray, n_columns: int) -> FloatArray:
    """Return the coefficients under which every step has this transition matrix."""
    coefficients = np.zeros((len(transition), n_columns, len(transition)))
    for source, row in enumerate(np.log(np.maximum(transition, _LEAST_ODDS))):
        to = targets(allowed, source)
        coefficients[source, 0, to] = row[to] - row[to[0]]
    return coefficients


def improved(matrix: FloatArray, moves: FloatArray, coefficients: FloatArray, allowed: BoolArray) -> FloatArray:
    """Return coefficients under which the (rows, k, k) expected moves are likelier."""
    better = coefficients.copy()
    for source, own in enumerate(coefficients):
        if len(to := targets(allowed, source)) > 1:
            better[source][:, to] = newton_step(matrix, moves[:, source, to], own[:, to])
    return better
