"""The edges of a Bayesian network along which most information flows."""

from typing import NamedTuple

import numpy as np

from latentia.network.inference.exact import NO_EVIDENCE, ExactInference, TreeRequest
from latentia.network.learning.information import mutual_information

_MOST_COST, _MOST_SHOWN = 1e7, 5


class Link(NamedTuple):
    """An edge, with the mutual information of its ends."""

    parent: str
    child: str
    bits: float


def strongest_links(exact: ExactInference) -> list[Link]:
    """Return the strongest edges before any evidence, or none if that would take long."""
    model = exact.model
    request = TreeRequest(joints=(*exact.model.scopes,))
    if not model.directed or (part := exact.part(request)).plan.cost > _MOST_COST or part.n_bytes > exact.most_bytes:
        return []
    tree = exact.tree(request, {})
    links = []
    found = tree.answer(NO_EVIDENCE)[1]
    for child, scope in enumerate(model.scopes):
        family = found[tree.joint_places(child)]
        for axis, parent in enumerate(scope[:-1]):
            pair = family.sum(axis=tuple(other for other in range(len(scope) - 1) if other != axis))
            links.append(Link(model.names[parent], model.names[child], mutual_information(pair) / np.log(2)))
    return sorted((link for link in links if link.bits > 0.0005), key=lambda link: -round(link.bits, 9))[:_MOST_SHOWN]
