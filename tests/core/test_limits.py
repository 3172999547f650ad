"""Keeping to a shared machine's limits on processors and memory."""

import threading
import time

import pytest

from latentia.core import memory, threads


@pytest.mark.parametrize(("value", "expected"), [("3", 3), ("2,4", 2), ("64", 8), ("", 8), ("0", 8), ("many", 8)])
def test_the_default_number_of_threads_keeps_to_the_environment(value, expected, monkeypatch):
    monkeypatch.setattr(threads, "processors", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert [threads.resolve_threads(n_jobs) for n_jobs in (-1, -2, 5)] == [expected, expected - 1, 5]


def test_rounds_get_no_more_threads_than_processors(monkeypatch):
    monkeypatch.setattr(threads, "processors", lambda: 3)
    seen = set()
    threads.run_rounds(lambda board, thread: seen.add(thread), range(0), 16, 16)
    assert seen == {0, 1, 2}


def test_a_waiting_thread_stays_out_of_the_kernel_until_a_task_is_open(monkeypatch):
    monkeypatch.setattr(threads, "processors", lambda: 2)
    calls, is_taken = [], threading.Event()

    def work(board, thread):
        calls.append(thread)
        if thread == 0:
            board[threads._TAKEN] = 1
            is_taken.set()
            time.sleep(0.05)
            board[threads._END] = 0
        is_taken.wait()

    threads.run_rounds(work, range(2), 1, 2)
    assert sorted(calls) == [0, 1]


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": 1000}),
        ("0::/jobs/7/step", {"jobs/7/step/memory.max": "max", "jobs/7/memory.max": 1000, "jobs/8/memory.max": 5}),
        ("5:cpu,cpuacct:/other\n4:memory:/docker/ab12", {"memory/memory.limit_in_bytes": 1000}),
        ("4:memory:/7\n0::/", {"memory/7/memory.limit_in_bytes": 1000, "memory/memory.limit_in_bytes": 2**63 - 4096}),
    ],
    ids=["container, v2", "job, v2", "container, v1", "job, v1"],
)
def test_the_memory_limit_is_the_tightest_control_groups(membership, files, tmp_path, monkeypatch):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_CONTROL_GROUPS", tmp_path)
    assert memory.memory_limit() == 1000
