"""Emission distributions in a model file."""

from typing import Any

import numpy as np

from latentia.emissions.distributions import Emissions, Layout
from latentia.emissions.observed import GAUSSIAN, POISSON, Observed
from latentia.io.archive import Archive


def emission_arrays(emissions: Emissions, prefix: str = "") -> dict[str, Any]:
    """Return the arrays to be saved."""
    return {prefix + name: array for name, array in emissions._asdict().items()}


def read_layout(archive: Archive, observed: Observed, n_words: int = 0) -> Layout:
    """Return the layout of saved columns."""
    rulers = archive.array("rulers", "f", (len(observed.of(GAUSSIAN)), 3), least=-1e101).astype(float)
    if (rulers[:, 1:] <= 0).any():
        raise ValueError("rulers holds values out of range")
    return Layout(np.array(observed.sizes, np.int64), rulers, len(observed.of(POISSON)), n_words)


def read_emissions(archive: Archive, layout: Layout, k: int, prefix: str = "", full: bool = False) -> Emissions:
    """Return saved parameters, checked against the layout. If `full`, the variances are whole matrices."""
    heights = (
        int(layout.starts[-1]),
        len(layout.rulers),
        len(layout.rulers) ** (1 + full),
        layout.n_poissons,
        layout.n_words,
    )
    ranges = (1.001, 0), (1e120, -1e120), (np.inf, -1e305 if full else 1e-305), (1e19, 0), (1.001, 0)
    parts = zip(Emissions._fields, heights, ranges, strict=True)
    found = Emissions(
        *(archive.array(prefix + name, "f", (rows, k), *ends).astype(float) for name, rows, ends in parts)
    )
    for table in (*np.split(found.probabilities, layout.starts[1:-1]), found.words) if not prefix else ():
        if table.size and not table.any(axis=0).all():
            raise ValueError("its probabilities do not add up")
    return found
