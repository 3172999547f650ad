"""The one loop that drives iterative methods: it shows progress and lets Ctrl-C in between steps."""

import contextlib
from collections.abc import Iterable
from typing import Any

from latentia.core.progress import Progress, Watcher
from latentia.core.signals import held_interrupt


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a method between two steps. `partial` is its result so far, whole and resumable."""

    def __init__(self, partial: Any) -> None:
        super().__init__()
        self.partial = partial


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
