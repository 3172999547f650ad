"""The junction tree as data, for the page's script to answer clicks with. `templates/network.js` reads it."""

from typing import Any

import numpy as np

from latentia.network.inference.exact import ExactInference, TreeRequest
from latentia.network.inference.junction import JunctionTree
from latentia.network.model import NetworkModel

MOST_VARIABLES = 1200
_MOST_PRODUCTS = 1e6  # of one pass, which a browser makes in about a tenth of a second
_MOST_NUMBERS = 200_000  # in the page


def tree_data(model: NetworkModel) -> dict[str, Any] | None:
    """Return the buckets, with their operands' maps and the tables; or None if a page could not carry them."""
    if len(model.names) > MOST_VARIABLES or sum(table.size for table in model.tables) > _MOST_NUMBERS:
        return None
    exact = ExactInference(model, once=True, reloaded=True)  # an intervention may undo what the zeros make certain
    part = exact.part(TreeRequest())
    if part.plan.entries > _MOST_PRODUCTS:
        return None
    tree = JunctionTree(exact.sizes, exact.factors, part)
    if len(tree.forest.maps) > _MOST_NUMBERS:
        return None
    values = np.zeros(tree.layout.n_entries)
    tree.layout.fill(values, tree.tables)
    factors = {placement.operand: placement.factor for placement in tree.layout.placements}
    operands = [
        {"source": source, "start": start, "map": first_map, "factor": factors.get(number, -1)}
        for number, (source, start, first_map) in enumerate(tree.forest.operands[["source", "start", "map"]].tolist())
    ]
    fields = ["variable", "parent", "message", "n_rows", "n_chunks", "operand", "end_operand"]
    buckets = [dict(zip(fields, bucket, strict=True)) for bucket in tree.forest.buckets[fields].tolist()]
    return {
        "buckets": buckets,
        "operands": operands,
        "maps": tree.forest.maps.tolist(),
        "values": values.tolist(),
        "n_rows": tree.layout.n_rows,
    }
