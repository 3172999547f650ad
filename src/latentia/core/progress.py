"""How a long method says how far it has come."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    """How far a method has come."""

    label: str
    done: float
    total: float
    status: str = ""
    minor: bool = False  # a brief stage, not worth a line of its own when it is done
    unit: str = "sweeps"


Watcher = Callable[[Progress], None]
