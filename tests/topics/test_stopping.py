"""Fits that are given no number of sweeps."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

from latentia import LDA, load
from latentia.topics import estimator
from latentia.topics.sampler import convergence
from latentia.topics.storage import save_checkpoint
from latentia.topics.training import running
from tests.samples import assert_same_fit, generated_counts

FILES = Path(__file__).parents[1] / "files"


@pytest.fixture(scope="module")
def counts():
    return generated_counts(5, n_documents=60, n_words=80)[0]


@pytest.fixture
def as_if_large(monkeypatch):
    """Give a small corpus the first goal of a large one."""
    monkeypatch.setattr(convergence, "_LEAST_DRAWS", 0)


@pytest.fixture
def slow_to_converge(as_if_large, monkeypatch):
    """Make every chain seem to be moving still at its first goal."""
    monkeypatch.setattr(running, "next_goal", lambda trace, n_tokens: 400 if len(trace) == 20 else None)


@pytest.mark.parametrize(
    ("sweeps", "slope", "noise", "goal"),
    [(200, 0.001, 0.002, None), (200, 0.01, 0.002, 400), (800, -0.003, 0.002, 1600), (200, 0.01, 0.2, None)],
    ids=["flat", "rising", "falling", "lost in noise"],
)
def test_a_moving_trace_doubles_the_goal(sweeps, slope, noise, goal):
    points = np.arange(1, sweeps // 10 + 1)
    levels = -7 + slope * points + np.random.default_rng(0).normal(0, noise, len(points))
    assert convergence.next_goal(np.c_[10 * points, 1000 * levels], 1000) == goal


@pytest.mark.parametrize(
    ("n_tokens", "n_topics", "goal"),
    [(124_999, 100, 800), (125_000, 20, 400), (250_000, 20, 200), (500_000, 5, 400), (10**10, 2, 200)],
)
def test_a_small_problem_samples_for_longer(n_tokens, n_topics, goal):
    assert convergence.first_goal(n_tokens, n_topics) == goal


def test_a_chain_that_never_settles_still_ends():
    points = np.arange(1, 1281)
    assert convergence.next_goal(np.c_[10 * points, points], 1) is None


def test_a_chain_from_a_poor_start_goes_on_until_its_verdict_is_good(as_if_large):
    counts = generated_counts(10, n_documents=1500)[0]
    lda = LDA(10, doc_topic_prior=1e-3, topic_word_prior=1e-4, optimize_priors=False, random_state=0).fit(counts)
    assert lda.n_iter_ > 200 and lda.convergence_.converged
    shorter = LDA(**lda.get_params() | {"max_iter": lda.n_iter_ // 2}).fit(counts)
    assert not shorter.convergence_.converged


def test_an_easy_fit_stops_at_the_first_goal(themed_corpus, themed_model, as_if_large):
    lda = LDA(3, random_state=0).fit(themed_corpus)
    assert_same_fit(lda, themed_model)
    assert lda.convergence_.converged


def test_every_checkpoint_goes_on_to_the_same_end(counts, slow_to_converge, tmp_path, monkeypatch):
    def keep(model, path):
        if model.sweeps in (10, 110, 200, 210, 390):
            save_checkpoint(model, tmp_path / str(model.sweeps))

    monkeypatch.setattr(estimator, "save_checkpoint", keep)
    settings = {"n_blocks": 4, "random_state": 0}
    whole = LDA(5, max_iter=400, **settings).fit(counts)
    assert_same_fit(LDA(5, **settings).fit(counts, checkpoint="unused", checkpoint_every=0), whole)
    assert len(list(tmp_path.iterdir())) == 5
    for path in tmp_path.iterdir():
        assert_same_fit(load(path).resume(), whole)
    assert_same_fit(load(tmp_path / "110").resume(90), LDA(5, max_iter=200, **settings).fit(counts))


@pytest.mark.parametrize("stage", ["Finding a start", "Sampling 3 topics"])
def test_the_command_that_ctrl_c_prints_goes_on_until_converged(
    stage, latentia, themed_csv, slow_to_converge, monkeypatch
):
    def interrupt(terminal, progress):
        if progress.label == stage and progress.done >= 10:
            raise KeyboardInterrupt

    whole = latentia("topics", "fit", themed_csv, "-k", 3, "--json").json
    with monkeypatch.context() as patch:
        patch.setattr("latentia.cli.terminal.Terminal.watch", interrupt)
        stopped = latentia("topics", "fit", themed_csv, "-k", 3, "-o", "out")
    command = stopped.err.partition("To go on: latentia ")[2].splitlines()[0].split()
    assert stopped.status == 130 and "--iterations" not in command
    assert latentia(*command, "--json").json == whole
    assert whole["iterations"] == 400


@pytest.mark.parametrize(
    ("name", "sweeps", "expected"),
    [
        ("lda", 5, "6fd64ec02a76"),
        ("lda", 100, "a0d505ffb82f"),
        ("checkpoint", None, "e59b97ed7682"),
        ("checkpoint", 150, "993efd7397af"),
    ],
)
def test_a_chain_of_format_1_goes_on_as_its_release_would(name, sweeps, expected):
    """The digests are those that release 0.1.0 gives."""
    lda = load(FILES / f"{name}-format-1.latentia").resume(sweeps)
    parts = lda.assignments_, lda._model.averages.sweeps, lda._model.averages.words
    digest = hashlib.sha256(b"".join(part.astype("<i8").tobytes() for part in parts))
    assert digest.hexdigest()[:12] == expected
