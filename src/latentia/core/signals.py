"""Requests to stop: Ctrl-C and, on the command line, SIGTERM and SIGHUP. All become a KeyboardInterrupt."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]  # Windows has no SIGHUP
_received: list[int] = []


def _interrupt(number: int, frame: FrameType | None) -> None:
    _received.append(number)
    raise KeyboardInterrupt


def interrupt_on_ending() -> None:
    """Make SIGTERM and SIGHUP act as Ctrl-C does. One that is ignored, as under nohup, stays so."""
    for number in _ENDINGS:
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _interrupt)


def last_signal() -> int:
    """Return the number of the signal that caused a KeyboardInterrupt."""
    return _received[-1] if _received else signal.SIGINT


@contextlib.contextmanager
def held_interrupt() -> Iterator[list[int]]:
    """Note each request to stop in a list instead of raising it, unless the program handles it in its own way."""
    requests: list[int] = []
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, *_ENDINGS)}
    held = [number for number, handler in handlers.items() if handler in (signal.default_int_handler, _interrupt)]
    if threading.current_thread() is not threading.main_thread():
        held = []

    def note(number: int, frame: FrameType | None) -> None:
        requests.append(number)
        if handlers[number] is _interrupt:
            _received.append(number)

    for number in held:
        signal.signal(number, note)
    try:
        yield requests
    finally:
        for number in held:
            signal.signal(number, handlers[number])
