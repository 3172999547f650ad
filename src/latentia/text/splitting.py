"""Cutting much text into words, a batch at a time on all cores.

Finding words is Python's work, which threads cannot share, so batches go to other processes.
"""

import collections
import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence

from latentia.core.arrays import batches, offsets_of
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.text.texts import sizes_of
from latentia.text.tokens import Tokens
from latentia.text.words import Tokenizer, split_words

BATCH_BYTES = 4 << 20
_WORTH_PROCESSES = 8  # batches; starting one takes as long as two


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    import psutil

    def follow() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


@contextlib.contextmanager
def _deaf() -> Iterator[None]:
    """Ignore Ctrl-C for a moment. Processes started meanwhile inherit that, and so are quiet while they import."""
    is_ours = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) is not None
    with contextlib.ExitStack() as stack:
        if is_ours:
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def _in_processes(parts: Iterator[list[str]], tokenizer: Tokenizer, n_processes: int) -> Iterator[Tokens]:
    import loky  # unlike the standard library's pool, it does not run the user's script again

    pool = loky.ProcessPoolExecutor(n_processes, initializer=_serve, initargs=(os.getpid(),))
    running: collections.deque[loky.Future] = collections.deque()
    try:
        with _deaf():
            pool.submit(int)  # which starts them all
        for part in parts:
            running.append(pool.submit(split_words, part, tokenizer))
            if len(running) > n_processes + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except loky.BrokenProcessPool:
        raise InputError(
            f"A process that was splitting the text died, perhaps for lack of memory. Try {parameter('n_jobs', 1)}."
        ) from None
    finally:
        pool.shutdown(kill_workers=bool(running))


def split_texts(texts: Sequence[str], tokenizer: Tokenizer, n_jobs: int | None = -1) -> Tokens:
    """Return the words and placeholders of each text. Of much text they are spooled: most will be dropped."""
    runs = list(batches(offsets_of(sizes_of(texts)), BATCH_BYTES))
    if len(runs) < _WORTH_PROCESSES:
        return split_words(list(texts), tokenizer)
    from latentia.core.threads import resolve_threads

    parts, n_processes = (list(texts[first:end]) for first, end in runs), min(resolve_threads(n_jobs), len(runs))
    if n_processes == 1 or multiprocessing.current_process().daemon:  # a pool's worker may not start processes
        return Tokens.merge((split_words(part, tokenizer) for part in parts), spooled=True)
    return Tokens.merge(_in_processes(parts, tokenizer, n_processes), spooled=True)
