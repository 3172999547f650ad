"""Using a dask.distributed cluster. Nothing here imports dask until a cluster is asked for."""

import contextlib
import logging
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.progress import Progress, Watcher

MOST_LOSSES = 3  # of workers, with no progress in between
_CONNECT_SECONDS, _WORKER_SECONDS = 3, 30


class WorkerLost(InputError):
    """A worker died, and its state with it."""

    def __init__(self, address: str) -> None:
        super().__init__(address)
        self.fact = f"The worker at {address} was lost."

    def __str__(self) -> str:
        return f"{self.fact} That keeps happening: its log may say why. If it ran out of memory, add workers."


class Worker(NamedTuple):
    """A process of the cluster."""

    address: str
    threads: int
    memory: int  # 0 if it has no limit


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """Give a client of the scheduler at this address, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            f'{parameter("client")} needs the "dask" extra: run `pip install "dask[distributed]"`.'
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{parameter('client')}: no scheduler answers at {address!r} ({error}). "
            "Start one with `dask scheduler`, and pass the address that it prints, such as tcp://10.0.0.5:8786."
        ) from None
    log = logging.getLogger("distributed.client")  # it would print a traceback for a loss that is reported here
    level = log.level
    log.setLevel(logging.CRITICAL + 1)
    try:
        with client:
            yield client
    finally:
        log.setLevel(level)


def present_workers(client: Any) -> list[Worker]:
    """Return the workers that the scheduler has now."""
    if not hasattr(client, "scheduler_info"):
        raise InputError(f"client must be a dask.distributed.Client, not {client!r}. Make one with Client(ADDRESS).")
    try:
        found = client.scheduler_info(n_workers=-1)["workers"] if client.status == "running" else None
    except OSError:
        found = None
    if found is None:
        raise InputError("The scheduler no longer answers. Start it again, and resume from the last checkpoint.")
    return [Worker(address, own["nthreads"], own["memory_limit"] or 0) for address, own in sorted(found.items())]


def await_workers(client: Any) -> list[Worker]:
    """Return the workers, once there is one."""
    started, has_warned = time.monotonic(), False
    while not (workers := present_workers(client)):
        if (waited := time.monotonic() - started) > _WORKER_SECONDS:
            raise InputError(f"The scheduler has no workers. Start some: `dask worker {client.scheduler.address}`.")
        if waited > _CONNECT_SECONDS and not has_warned:
            has_warned = True
            warnings.warn(f"The scheduler has no workers yet. Waiting up to {_WORKER_SECONDS} seconds.", stacklevel=2)
        time.sleep(0.1)
    return workers


def spread(
    client: Any,
    function: Callable[[Any, Any], Any],
    shared: Any,
    items: Sequence[Any],
    label: str = "",
    watch: Watcher | None = None,
) -> list[Any]:
    """Return `[function(shared, item) for item in items]`, worked out on the cluster."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker, as_completed

    results: dict[int, Any] = {}
    for _ in range(MOST_LOSSES + 1):
        if len(results) == len(items):
            break
        await_workers(client)
        (data,) = client.scatter([shared], hash=False, broadcast=True)
        places = [place for place in range(len(items)) if place not in results]
        futures = {client.submit(function, data, items[place], pure=False): place for place in places}
        try:
            for future in as_completed(futures, loop=client.loop):
                with contextlib.suppress(CancelledError, KilledWorker):  # `data` was lost with a worker: send it again
                    results[futures[future]] = future.result()
                if watch:
                    watch(Progress(label, len(results), len(items), unit="fits"))
        finally:
            client.cancel(list(futures))
    if len(results) < len(items):
        raise WorkerLost("one of the cluster's addresses")
    return [results[place] for place in range(len(items))]
