"""What the data can tell about each edge of a network: whether it could be reversed, and how often it is found."""

from typing import NamedTuple

from latentia.network.graph.equivalence import reversible_edges
from latentia.network.model import NetworkModel


class Arrow(NamedTuple):
    """A pair that the network or a resample joins. The shares are None without a bootstrap."""

    parent: str
    child: str
    in_network: bool
    reversible: bool  # the other way round, with any others that must follow, it fits every table equally well
    found: float | None = None  # the share of resamples that join the pair
    this_way: float | None = None  # of those, the share with this direction; a reversible arrow counts half


def arrows_of(model: NetworkModel) -> list[Arrow]:
    """Return a directed network's edges, and then the pairs that only resamples joined, the commonest first."""
    reversible = reversible_edges(model.graph)
    arrows = [Arrow(model.names[edge[0]], model.names[edge[1]], True, edge in reversible) for edge in model.graph.edges]
    if not model.training or not (n_resamples := model.training.n_resamples):
        return arrows
    unmatched = {frozenset(support[:2]): support for support in model.training.edge_support}

    def supported(arrow: Arrow) -> Arrow:
        if (support := unmatched.pop(frozenset(arrow[:2]), None)) is None or not support.found:
            return arrow._replace(found=0.0)
        agreeing = support.forward if support.first == arrow.parent else support.backward
        return arrow._replace(
            found=support.found / n_resamples, this_way=(agreeing + support.reversible / 2) / support.found
        )

    arrows = list(map(supported, arrows))
    for support in sorted(unmatched.values(), key=lambda support: -support.found):
        is_forward = support.forward >= support.backward
        parent, child = (support.first, support.second) if is_forward else (support.second, support.first)
        arrows.append(supported(Arrow(parent, child, in_network=False, reversible=False)))
    return arrows


def arrow_columns(model: NetworkModel) -> list[str]:
    """Return the fields of an arrow that say something about this network."""
    return list(Arrow._fields) if model.training and model.training.n_resamples else ["parent", "child", "reversible"]
