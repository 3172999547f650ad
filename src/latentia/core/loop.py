"""The one loop that drives iterative methods: it shows progress and lets Ctrl-C in between steps."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple


class Progress(NamedTuple):
    """How far a method has come."""

    label: str
    done: float
    total: float
    status: str = ""
    minor: bool = False  # a brief stage, not worth a line of its own when it is done
    unit: str = "sweeps"


Watcher = Callable[[Progress], None]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a method between two steps. `partial` is its result so far, whole and resumable."""

    def __init__(self, partial: Any) -> None:
        super().__init__()
        self.partial = partial


@contextlib.contextmanager
def held_interrupt() -> Iterator[list[int]]:
    """Note Ctrl-C in a list instead of raising it, unless the program handles it in its own way."""
    pressed: list[int] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield pressed
        return
    signal.signal(signal.SIGINT, lambda number, frame: pressed.append(number))
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def drive(steps: Iterable[Progress], watch: Watcher | None = None) -> bool:
    """Run the steps, each of which should be short. Return False if Ctrl-C ended them early."""
    with held_interrupt() as pressed, contextlib.suppress(KeyboardInterrupt):
        for progress in steps:
            if watch:
                watch(progress)
            if pressed:
                break
        return not pressed
    return False
