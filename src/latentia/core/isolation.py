"""Calling a function in other processes, so that a call which hangs or crashes costs only its own result.

A worker ends itself when a call runs out of time, by faulthandler's watchdog, which needs no GIL. So it also ends
when its parent has been killed, as an idle one does when its input closes.
"""

import contextlib
import faulthandler
import os
import pickle
import queue
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from latentia.core.errors import InputError

Result = TypeVar("Result")

_MOST_MEMORY = 4 << 30  # of a worker, where the system can hold it to that


class Crashed(Exception):
    """A call ended its process."""


class TimedOut(Exception):
    """A call took too long."""


class _Worker:
    """One process, which is started when it is needed and again after it has died."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None

    def _start(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent
        )
        self.process = process
        if not (process.stdout and process.stdout.read(1)):
            self.close()
            raise InputError(f"{sys.executable} could not be started to read the files. Check the installation.")
        return process

    def call(self, request: bytes, seconds: float) -> Any:
        process = self.process or self._start()
        assert process.stdin and process.stdout
        started = time.monotonic()
        try:
            process.stdin.write(request)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            is_late = time.monotonic() - started >= seconds
            self.close()
            raise TimedOut if is_late else Crashed from None
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        if process := self.process:
            self.process = None
            process.kill()
            with contextlib.suppress(OSError), process:  # which closes its pipes and waits for it
                pass


class IsolatedPool:
    """Processes for calls that may each take `seconds`. A future raises `TimedOut` or `Crashed` if its call does."""

    def __init__(self, n_processes: int, seconds: float) -> None:
        self._seconds = seconds
        self._threads = ThreadPoolExecutor(n_processes)
        self._workers = [_Worker() for _ in range(n_processes)]
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def _call(self, function: Callable[..., Result], arguments: tuple[object, ...]) -> Result:
        worker = self._idle.get()
        try:
            return worker.call(pickle.dumps((self._seconds, function, arguments)), self._seconds)
        finally:
            self._idle.put(worker)

    def submit(self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        """Start a call of a function that can be imported."""
        return self._threads.submit(self._call, function, arguments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            if process := worker.process:
                process.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not reach the parent as a reply
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    replies.write(b"\n")  # it has started
    replies.flush()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        seconds, function, arguments = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(seconds, exit=True)
        reply: tuple[object, Exception | None]
        try:
            reply = function(*arguments), None
        except Exception as error:
            reply = None, error
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
