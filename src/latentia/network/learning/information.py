"""How much two variables say about each other."""

import numpy as np

from latentia.core.arrays import FloatArray


def mutual_information(counts: FloatArray) -> float:
    """Return that of a two-way table, in nats."""
    shares = counts / (counts.sum() or 1)
    parts = (part[part > 0] for part in (shares, shares.sum(axis=0), shares.sum(axis=1)))
    joint, one, other = ((part * np.log(part)).sum() for part in parts)
    return float(joint - one - other)
