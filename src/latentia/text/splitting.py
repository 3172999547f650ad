"""Cutting much text into words, a batch at a time on all cores.

Finding words is Python's work, which threads cannot share, so batches go to other processes.
"""

import collections
import multiprocessing
import signal
from collections.abc import Iterator, Sequence

from latentia.core.arrays import batches, offsets_of
from latentia.core.errors import InputError
from latentia.text.texts import sizes_of
from latentia.text.tokens import Tokens
from latentia.text.words import split_words

BATCH_BYTES = 4 << 20
_WORTH_PROCESSES = 8  # batches; starting one takes as long as two


def _in_processes(parts: Iterator[list[str]], language: str, unspaced: bool, n_processes: int) -> Iterator[Tokens]:
    import loky  # unlike the standard library's pool, it does not run the user's script again

    pool = loky.ProcessPoolExecutor(n_processes, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    running: collections.deque[loky.Future] = collections.deque()
    try:
        for part in parts:
            running.append(pool.submit(split_words, part, language, unspaced))
            if len(running) > n_processes + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except loky.BrokenProcessPool:
        raise InputError(
            "A process that was splitting the text died, perhaps for lack of memory. Try --threads 1."
        ) from None
    finally:
        pool.shutdown(kill_workers=bool(running))


def split_texts(texts: Sequence[str], language: str, unspaced: bool, n_jobs: int | None = -1) -> Tokens:
    """Return the words and breaks of each text. Of much text they are spooled: most will be dropped."""
    runs = list(batches(offsets_of(sizes_of(texts)), BATCH_BYTES))
    if len(runs) < _WORTH_PROCESSES:
        return split_words(list(texts), language, unspaced)
    from latentia.core.threads import resolve_threads

    parts, n_processes = (list(texts[first:end]) for first, end in runs), min(resolve_threads(n_jobs), len(runs))
    if n_processes == 1 or multiprocessing.current_process().daemon:  # a pool's worker may not start processes
        return Tokens.merge((split_words(part, language, unspaced) for part in parts), spooled=True)
    return Tokens.merge(_in_processes(parts, language, unspaced, n_processes), spooled=True)
