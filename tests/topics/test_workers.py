"""Fits on worker processes, on this machine's loopback address."""

import dataclasses
import functools
import json
import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from latentia import LDA, Corpus, InputError
from latentia.text.corpus import unwrap
from latentia.topics.estimator import wrap
from latentia.topics.sampler import remote
from latentia.topics.training import fitting
from latentia.topics.training.running import Execution
from tests.samples import assert_same_fit, survey, themed_table, weather


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=3, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(3)
    return cluster


@pytest.fixture(scope="module")
def corpus():
    return Corpus.from_frame(themed_table(), chunk=10)  # so that workers share documents


def test_workers_draw_the_coefficients_that_one_process_draws(client, corpus):
    settings = {"max_iter": 40, "n_blocks": 5, "random_state": 1, "covariates": "year"}
    assert_same_fit(LDA(4, **settings).fit(corpus, client=client), LDA(4, **settings).fit(corpus))


def test_workers_follow_sentence_vectors_as_one_process_does(client, corpus):
    vectors = np.random.default_rng(0).normal(size=(corpus.n_documents, 8))
    for sizes in 4, [2, 3]:
        lda = functools.partial(LDA, sizes, max_iter=20, n_blocks=5, random_state=1)
        assert_same_fit(lda().fit(corpus, embeddings=vectors, client=client), lda().fit(corpus, embeddings=vectors))


@pytest.mark.parametrize("n_topics", [4, 170])
def test_any_number_of_workers_gives_the_local_result(client, corpus, n_topics, monkeypatch):
    settings = {"max_iter": 60, "n_blocks": 5, "random_state": 1, "seed_words": [["ship"]]}
    local, everyone = LDA(n_topics, **settings).fit(corpus), remote.await_workers(client)
    for n_workers in 1, 2, 3:
        monkeypatch.setattr(remote, "await_workers", lambda _, size=n_workers: everyone[:size])
        spread = LDA(n_topics, **settings).fit(corpus, client=client)
        assert_same_fit(spread, local)
    assert_same_fit(spread.resume(4, client=client), local.resume(4))


def test_more_workers_than_documents(client):
    fits = [
        LDA(2, max_iter=4, n_blocks=6, random_state=0).fit([[3, 1], [0, 2]], client=each) for each in (client, None)
    ]
    assert_same_fit(*fits)


def test_a_killed_worker_costs_only_the_sweeps_since_the_last_checkpoint(client, corpus):
    seen, settings = [], fitting.FitSettings(sweeps=60, n_blocks=5)

    def kill_once(progress):
        if not progress.minor:
            if progress.done >= 40 > max(seen, default=0):
                psutil.Process(min(client.run(lambda: psutil.Process().pid).values())).kill()
            seen.append(progress.done)

    with pytest.warns(UserWarning, match="was lost. Going on from sweep 40"):
        model = fitting.fit(unwrap(corpus), 4, settings, Execution(1, kill_once, client, every=0))
    assert seen == sorted(seen)
    assert_same_fit(wrap(model), wrap(fitting.fit(unwrap(corpus), 4, settings, Execution())))


def test_workers_read_their_own_tokens_from_a_corpus_file(client, corpus, tmp_path, monkeypatch):
    corpus.save(tmp_path / "a.corpus")
    stored, sent, ask = Corpus.read(tmp_path / "a.corpus"), [], remote.RemoteTeam._ask

    def spy(team, method, arguments):
        sent.extend(len(own[2].words) for own in arguments if method == "open")
        return ask(team, method, arguments)

    monkeypatch.setattr(remote.RemoteTeam, "_ask", spy)
    model = LDA(4, max_iter=5, n_blocks=5, optimize_priors=False, random_state=0)
    local = LDA(**model.get_params()).fit(corpus)
    assert_same_fit(model.fit(stored, client=client), local)
    assert sent == [0, 0, 0]
    elsewhere = unwrap(stored).stored._replace(checksum=0)  # the workers have another file by that name
    assert_same_fit(model.fit(Corpus(dataclasses.replace(unwrap(stored), stored=elsewhere)), client=client), local)
    assert sum(sent) == corpus.n_tokens


def test_the_command_spreads_sizes_and_chains(client, latentia, themed_csv):
    command = "topics", "fit", themed_csv, "-k", "2..4", "--chains", 3, "--iterations", 40, "--json"
    assert latentia(*command, "--scheduler", client.scheduler.address).json == latentia(*command).json


def test_the_command_needs_no_other_client_in_its_process(client, latentia, themed_csv):
    command = "topics", "fit", str(themed_csv), "-k", "4", "--blocks", "3", "--iterations", "5", "--json"
    alone = [sys.executable, "-m", "latentia", *command, "--scheduler", client.scheduler.address]
    assert json.loads(subprocess.check_output(alone, timeout=120)) == latentia(*command).json


def test_an_unreachable_scheduler_is_a_clear_error(latentia, themed_csv):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        outcome = latentia("topics", "fit", themed_csv, "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    assert outcome.status == 2
    assert "no scheduler answers" in outcome.err
    with pytest.raises(InputError, match="must be a dask"):
        LDA(2).fit(np.eye(3), client="tcp://127.0.0.1:8786")


@pytest.mark.parametrize("family", ["mixture", "hmm"])
def test_em_starts_are_spread_with_the_same_result(client, latentia, family):
    (survey(150)[0] if family == "mixture" else weather()).to_csv("table.csv", index=False)
    command, before = (family, "fit", "table.csv", "-k", 3, "--starts", 14, "--json"), tasks_done(client)
    spread, local = latentia(*command, "--scheduler", client.scheduler.address).json, latentia(*command).json
    assert spread == json.loads(json.dumps(local), parse_float=lambda text: pytest.approx(float(text), abs=1e-9))
    assert tasks_done(client) >= before + 3


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
