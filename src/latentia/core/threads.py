"""Threads for kernels that release the GIL, and a board on which they share out rounds of tasks.

Going back to Python between rounds costs as much as a short round itself, so threads meet in
compiled code. No round waits for a particular thread, only for its tasks: a thread that the system
has put aside between tasks delays nobody. A waiting thread watches the board for a moment and then
sleeps, which leaves the processor to whichever thread it is waiting for.
"""

import collections
import functools
import numbers
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np
from numba import types
from numba.extending import intrinsic

from latentia.core.arrays import IntArray
from latentia.core.compile import inline
from latentia.core.errors import InputError
from latentia.core.vector import aligned_zeros

Item = TypeVar("Item")
Result = TypeVar("Result")

_TAKEN, _FINISHED, _OPEN, _END, _PER_ROUND = range(5)  # the board's slots; all count tasks
_MOST_THREADS = 1024
_PATIENCE = 400_000  # looks at the board before a thread goes to sleep: about 0.1 ms
_SHORTEST_NAP, _LONGEST_NAP = 1e-5, 1e-3  # seconds


@functools.cache
def processors() -> int:
    """Return how many threads can run at once, within this process's affinity and its container's quota."""
    import loky

    return int(loky.cpu_count())


def _allowed_threads() -> int:
    """Return the processors, or fewer if `OMP_NUM_THREADS` says so. It may list one for each level of nesting."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return min(processors(), int(outermost))
    return processors()


def resolve_threads(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: None is 1, -1 all that are allowed, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0 or n_jobs > _MOST_THREADS:
        raise InputError(f"The number of threads must be from 1 to 1024, or -1 for all, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _allowed_threads() + 1 + int(n_jobs))


def busy_threads(threads: int) -> int:
    """Return how many of these threads should share rounds. One without a processor would only hold the others up."""
    return min(threads, processors()) if threads > 1 else 1


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return threads that are kept, since starting one takes as long as a short task. A forked child has its own."""
    return ThreadPoolExecutor(_MOST_THREADS, "latentia")


def thread_map(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Return `[function(item) for item in items]`. An error or Ctrl-C drops the items not started."""
    if threads == 1:
        return [function(item) for item in items]
    waiting, results = collections.deque(enumerate(items)), dict[int, Result]()

    def work() -> None:
        try:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = function(item)
        finally:
            waiting.clear()

    helpers = [_pool(os.getpid()).submit(work) for _ in range(min(threads, len(waiting)) - 1)]
    try:
        work()
    finally:
        wait(started := [helper for helper in helpers if not helper.cancel()])
    for helper in started:
        helper.result()
    return [results[place] for place in range(len(results))]


def _await_task(board: IntArray) -> bool:
    """Sleep, for longer each time, until a task is open. Return False if none is left."""
    nap = _SHORTEST_NAP
    while board[_OPEN] <= board[_TAKEN] < board[_END]:
        time.sleep(nap)
        nap = min(2 * nap, _LONGEST_NAP)
    return bool(board[_TAKEN] < board[_END])


def run_rounds(work: Callable[[IntArray, int], None], rounds: range, tasks_per_round: int, threads: int) -> None:
    """Call `work(board, thread)` on up to so many threads until every task of these rounds is finished.

    `work` loops over `take_task` and `finish_task`; task t belongs to round t // tasks_per_round.
    """
    board = aligned_zeros(5, np.int64)
    first = rounds.start * tasks_per_round
    board[:] = first, first, first + tasks_per_round, rounds.stop * tasks_per_round, tasks_per_round

    def keep_working(thread: int) -> None:
        try:
            work(board, thread)
            while _await_task(board):
                work(board, thread)
        except BaseException:
            board[_END] = 0  # nobody should wait for the task that failed
            raise

    threads = busy_threads(threads)
    thread_map(keep_working, range(threads), threads)


def _slot(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def _read(typing: Any, board: Any, slot: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_slot(context, builder, signature, values), "acquire", 8)

    return types.int64(board, types.intp), emit


@intrinsic
def _add(typing: Any, board: Any, slot: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", _slot(context, builder, signature, values), values[2], "seq_cst")

    return types.int64(board, types.intp, types.int64), emit


@intrinsic
def _step_from(typing: Any, board: Any, slot: Any, seen: Any) -> Any:
    """Add one to a slot if it still holds `seen`, and return whether it did."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, following = _slot(context, builder, signature, values), builder.add(values[2], values[2].type(1))
        return builder.extract_value(builder.cmpxchg(address, values[2], following, "seq_cst"), 1)

    return types.boolean(board, types.intp, types.int64), emit


@inline
def take_task(board: IntArray) -> int:
    """Return a task of the open round, or -1 if none is left or none opens soon."""
    for _ in range(_PATIENCE):
        task: int = _read(board, _TAKEN)
        if task >= board[_END]:
            break
        if task < _read(board, _OPEN) and _step_from(board, _TAKEN, task):
            return task
    return -1


@inline
def finish_task(board: IntArray) -> bool:
    """Count a task as done. If it ended its round, return True: the caller must `open_round`."""
    return bool((_add(board, _FINISHED, 1) + 1) % board[_PER_ROUND] == 0)


@inline
def open_round(board: IntArray) -> None:
    """Let the threads start on the next round."""
    _add(board, _OPEN, board[_PER_ROUND])


@inline
def end_rounds(board: IntArray) -> None:
    """Send the threads home, in place of `open_round`."""
    board[_END] = 0
