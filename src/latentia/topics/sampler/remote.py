"""A chain's shards on the workers of a dask cluster, one each.

A shard lives in an actor, which is pinned to its worker: state in a future would be silently reset
when a worker dies. After each round an actor sends a word block to the one before it, and its
change in the topic totals to all. The client only says how many rounds to run.
"""

import asyncio
import contextlib
import itertools
import queue
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import latentia
from latentia.core.arrays import IntArray, offsets_of
from latentia.core.errors import InputError
from latentia.core.memory import require_memory
from latentia.core.workers import Worker, WorkerLost, await_workers, present_workers
from latentia.io.archive import Mapped
from latentia.topics.sampler.chain import Team, TeamFactory
from latentia.topics.sampler.layout import Part
from latentia.topics.sampler.shard import Setup, Shard, shard_bytes

_LOOK_EVERY = 0.5  # seconds between looks at whether the workers are alive
_ABANDONED = 3600  # seconds after which a shard stops waiting for the others


class _Member:
    """The actor. Its methods are coroutines, and the shard has a thread, so that mail arrives while it samples."""

    def __init__(self) -> None:
        self._thread, self._sent = ThreadPoolExecutor(1, "latentia-shard"), 0
        self._turn = 0  # no shard gets more than one turn ahead of another, so two boxes for each are enough
        self._mail: dict[tuple[int, int], queue.SimpleQueue[Any]] = {}
        self._peers: list[Any] = []  # each other shard's `receive`, backwards round the ring
        self._shard: Any = None

    async def _in_thread(self, function: Any, *arguments: Any) -> Any:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    async def look(self, stored: Mapped | None) -> tuple[str, bool]:
        """Return this worker's release, and whether it sees the same corpus file."""
        self._words = stored.open() if stored else None
        return latentia.__version__, self._words is not None

    async def open(self, peers: list[Any], setup: Setup, part: Part, assignments: IntArray, threads: int) -> None:
        words = part.words if self._words is None else self._words[part.tokens]
        part = part._replace(words=np.require(words, np.int32, ["C", "W", "A"]))
        self._peers, self._mail = (
            [peer.receive for peer in peers],
            {box: queue.SimpleQueue() for box in np.ndindex(len(peers), 2)},
        )
        self._shard = await self._in_thread(Shard, setup, part, assignments, threads, self._exchange if peers else None)

    async def call(self, method: str, *arguments: Any) -> Any:
        return await self._in_thread(getattr(self._shard, method), *arguments)

    async def receive(self, distance: int, turn: int, change: bytes, block: bytes) -> None:
        self._mail[distance, turn % 2].put((change, block))

    async def stop(self) -> None:
        for box in self._mail.values():
            box.put(None)
        self._shard, self._peers = None, []
        self._thread.shutdown(wait=False)

    async def bytes_sent(self) -> int:
        return self._sent

    def _exchange(self, packed: IntArray, change: IntArray) -> tuple[IntArray, IntArray]:
        self._turn += 1
        for distance, send in enumerate(self._peers):
            letter = change.tobytes(), b"" if distance else packed.tobytes()
            self._sent += sum(map(len, letter))
            send(distance, self._turn, *letter)
        letters = [self._mail[distance, self._turn % 2].get(timeout=_ABANDONED) for distance in range(len(self._peers))]
        if not letters or None in letters:
            raise ConnectionAbortedError("the fit was stopped")
        changes = sum(np.frombuffer(sent, np.int64) for sent, _ in letters)
        return np.frombuffer(letters[0][1], np.int32).reshape(-1, 2), np.asarray(changes)


class RemoteTeam(Team):
    """Shards on a cluster. Each worker gets blocks in proportion to its threads."""

    is_local, step_seconds = False, 1.0

    def __init__(self, client: Any, stored: Mapped | None, setup: Setup, whole: Part, assignments: IntArray) -> None:
        self._client, self._members, n_blocks = client, list[Any](), setup.plan.n_blocks
        workers = await_workers(client)[:n_blocks]
        threads = offsets_of([worker.threads for worker in workers])
        spans = itertools.pairwise(np.rint(threads * n_blocks / threads[-1]).astype(int).tolist())
        hired = [
            (worker, whole.between(*span)) for worker, span in zip(workers, spans, strict=True) if span[0] < span[1]
        ]
        self._workers, self.parts = [worker for worker, _ in hired], [part for _, part in hired]
        for worker, part in hired:
            _require_room(worker, part, setup)
        self._futures = [
            client.submit(_Member, actor=True, workers=[worker.address], pure=False) for worker in self._workers
        ]
        try:
            self._members = self._gather(self._futures)
            self._open(stored, setup, assignments)
            self.each("count")
        except BaseException:
            self.close()
            raise

    def _open(self, stored: Mapped | None, setup: Setup, assignments: IntArray) -> None:
        jobs = []
        for place, (release, sees) in enumerate(self._ask("look", [(stored,)] * len(self.parts))):
            worker, part = self._workers[place], self.parts[place]
            if release != latentia.__version__:
                raise InputError(
                    f"The worker at {worker.address} has latentia {release}, and this is {latentia.__version__}. "
                    "Install one release everywhere."
                )
            peers = [self._members[place - distance] for distance in range(1, len(self.parts))]
            sent = part._replace(words=part.words[:0]) if sees else part
            jobs.append((peers, setup, sent, assignments[part.tokens], worker.threads))
        self._ask("open", jobs)

    def _ask(self, method: str, arguments: Sequence[Sequence[Any]]) -> list[Any]:
        try:
            with self._client.as_current():  # an actor looks for a client, and this one need not be the default
                calls = [
                    getattr(member, method)(*given) for member, given in zip(self._members, arguments, strict=True)
                ]
        except RuntimeError:
            self._check()
            raise
        return self._gather(calls)

    def _check(self) -> None:
        alive = {worker.address for worker in present_workers(self._client)}
        for worker in self._workers:
            if worker.address not in alive:
                raise WorkerLost(worker.address)

    def _gather(self, calls: list[Any]) -> list[Any]:
        """Wait for all. One that fails is noticed at once, as the others may be waiting for its mail."""
        results: dict[int, Any] = {}
        while len(results) < len(calls):
            waiting = [place for place in range(len(calls)) if place not in results]
            place = next((place for place in waiting if calls[place].done()), waiting[0])
            try:
                results[place] = calls[place].result(timeout=_LOOK_EVERY)
            except TimeoutError:
                self._check()
            except OSError:
                raise WorkerLost(self._workers[place].address) from None
        return [results[place] for place in range(len(calls))]

    def apart(self, method: str, arguments: Sequence[Sequence[Any]]) -> list[Any]:
        """Call a method of each shard, with arguments of its own."""
        return self._ask("call", [(method, *given) for given in arguments])

    def bytes_sent(self) -> int:
        """Return how much the workers have sent each other."""
        return sum(self._ask("bytes_sent", [()] * len(self.parts)))

    def close(self) -> None:
        """Wake the shards that wait for a dead one, and let all go."""
        for member in self._members:
            with contextlib.suppress(Exception):
                member.stop().result(timeout=_LOOK_EVERY)
        self._members, self._futures = [], []


def _require_room(worker: Worker, part: Part, setup: Setup) -> None:
    n_tokens, n_passages = len(part.words), len(part.offsets)
    need = 6 * n_tokens + shard_bytes(
        n_tokens, n_passages, n_passages, len(setup.layout.word_rows), setup.plan.n_topics
    )
    remedy = "Add workers, raise their memory limit, or ask for fewer topics or words."
    if worker.memory:
        require_memory(
            need, f"A share of {n_tokens:,} tokens", remedy, worker.memory, f"the worker at {worker.address}"
        )


def remote_team_factory(client: Any, stored: Mapped | None) -> TeamFactory:
    """Return what puts a chain on a cluster. Workers that see the corpus's file read their tokens from it."""
    return lambda setup, whole, assignments: RemoteTeam(client, stored, setup, whole, assignments)
