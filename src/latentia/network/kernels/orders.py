"""A sweep over an order of the variables, in which each takes the best known family whose parents come before it."""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel

at = np.uint64


class Candidates(NamedTuple):
    """The families that have been scored."""

    scores: FloatArray
    starts: IntArray  # of each one's members
    members: IntArray  # its parents, and then its child
    list_starts: IntArray
    lists: IntArray  # for each variable the families whose child it is; then for each, those whose parent it is


class Order(NamedTuple):
    """The state of a search, and its memory."""

    variables: IntArray
    places: IntArray  # of each variable
    chosen: IntArray  # each variable's family
    rivals: IntArray  # its family if the variable that is moving came on its other side, or −1 for none
    by_place: IntArray  # the family of the variable that is moving, at each place
    totals: FloatArray  # the score at each place


@inline
def _last_parent(candidates: Candidates, places: IntArray, family: int) -> int:
    last = -1
    for member in range(candidates.starts[at(family)], candidates.starts[at(family + 1)] - 1):
        last = max(last, places[at(candidates.members[at(member)])])
    return last


@inline
def _best_family(candidates: Candidates, places: IntArray, child: int) -> int:
    """Return the best family that the order allows, or −1."""
    best = -1
    top = -np.inf
    for entry in range(candidates.list_starts[child], candidates.list_starts[child + 1]):
        family = candidates.lists[at(entry)]
        if candidates.scores[at(family)] > top and _last_parent(candidates, places, family) < places[child]:
            best = family
            top = candidates.scores[at(family)]
    return best


@inline
def _find_rivals(candidates: Candidates, order: Order, moving: int) -> None:
    """Find the families that would gain or lose the moving variable as a parent."""
    scores, places, rivals = candidates.scores, order.places, order.rivals
    home = places[moving]
    for variable in range(len(places)):
        rivals[variable] = order.chosen[variable]
    first = len(places) + moving
    for entry in range(candidates.list_starts[first], candidates.list_starts[first + 1]):
        family = candidates.lists[at(entry)]
        child = candidates.members[at(candidates.starts[at(family + 1)] - 1)]
        if order.chosen[at(child)] == family:
            places[moving] = len(places)
            rivals[at(child)] = _best_family(candidates, places, child)
        elif places[at(child)] < home and scores[at(family)] > scores[at(rivals[at(child)])]:
            places[moving] = -1
            if _last_parent(candidates, places, family) < places[at(child)]:
                rivals[at(child)] = family
    places[moving] = home


@inline
def _score_places(candidates: Candidates, order: Order, moving: int) -> float:
    """Score each place that the variable could take, but for a constant, and return the best score."""
    scores, by_place = candidates.scores, order.by_place
    home = order.places[moving]
    for place in range(len(by_place)):
        by_place[place] = -1
    for entry in range(candidates.list_starts[moving], candidates.list_starts[moving + 1]):
        family = candidates.lists[at(entry)]
        last = _last_parent(candidates, order.places, family)
        earliest = at(last + (last < home))
        if by_place[earliest] < 0 or scores[at(family)] > scores[at(by_place[earliest])]:
            by_place[earliest] = family
    best = -1
    others = 0.0
    top = -np.inf
    for place in range(len(by_place)):
        if by_place[place] >= 0 and (best < 0 or scores[at(by_place[place])] > scores[at(best)]):
            best = by_place[place]
        by_place[place] = best
        order.totals[place] = others + scores[at(best)] if best >= 0 else -np.inf
        top = max(top, order.totals[place])
        passed = order.variables[min(place + (place >= home), len(by_place) - 1)]
        rival = order.rivals[at(passed)]
        change = scores[at(rival)] - scores[at(order.chosen[at(passed)])] if rival >= 0 else -np.inf
        others += change if place >= home else -change
    return top


@kernel
def sweep_order(candidates: Candidates, order: Order, temperature: float, chances: FloatArray) -> None:
    """Move each variable in turn to a place that is drawn in proportion to exp(score / temperature).

    `chances` has a uniform number for each variable; without any, the families are only chosen anew.
    """
    variables, places, chosen, totals = order.variables, order.places, order.chosen, order.totals
    for variable in range(len(places)):
        chosen[variable] = _best_family(candidates, places, variable)
    for moving in range(len(chances)):
        _find_rivals(candidates, order, moving)
        top = _score_places(candidates, order, moving)
        mass = 0.0
        for place in range(len(totals)):
            gap = (totals[place] - top) / temperature
            mass += np.exp(gap) if gap > -20 else 0.0
            totals[place] = mass
        target = 0
        while totals[target] <= chances[moving] * mass:
            target += 1
        place = places[moving]
        step = 1 if target > place else -1
        while place != target:
            passed = variables[place + step]
            variables[place] = passed
            places[passed] = place
            chosen[passed] = order.rivals[passed]
            place += step
        variables[target] = moving
        places[moving] = target
        chosen[moving] = order.by_place[target]
