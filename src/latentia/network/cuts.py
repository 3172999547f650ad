"""Variables that stand for a number. Their states are bins, whose names hold the cuts: <25, [25, 40) and >=40.

So the cuts go wherever the states do, into a model file and into every format that has names.
"""

import itertools
import math
from collections.abc import Sequence


def _numeral(cut: float) -> str:
    return repr(float(cut)).removesuffix(".0")


def bin_names(cuts: Sequence[float]) -> tuple[str, ...]:
    """Return the states between ascending cuts. A number that equals a cut is in the bin above it."""
    numerals = list(map(_numeral, cuts))
    inner = (f"[{low}, {high})" for low, high in itertools.pairwise(numerals))
    return f"<{numerals[0]}", *inner, f">={numerals[-1]}"


def finite_number(text: str) -> float | None:
    """Return the number that a text is, or None."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def cuts_of(states: Sequence[str]) -> list[float]:
    """Return the cuts between states that are bins, and none for other states."""
    if len(states) < 2 or not states[0].startswith("<"):
        return []
    lowest = (finite_number(state.lstrip("[>=").partition(",")[0]) for state in states[1:])
    cuts = sorted({cut for cut in lowest if cut is not None})
    return cuts if cuts and bin_names(cuts) == tuple(states) else []
