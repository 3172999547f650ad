"""Long fits: checkpoints, and sizes past 32 bits."""

import errno
import os
import subprocess
import sys
import time

import numpy as np
import pytest

from latentia import LDA, Corpus, InputError, load
from latentia.core import memory
from latentia.topics import estimator
from latentia.topics.storage import save_checkpoint
from tests.samples import assert_same_fit, generated_counts


@pytest.mark.parametrize("n_topics", [5, 170])
def test_every_checkpoint_resumes_to_the_uninterrupted_result(n_topics, tmp_path, monkeypatch):
    counts, kept = generated_counts(5, n_documents=60, n_words=80)[0], []

    def keep(model, path):
        kept.append(tmp_path / str(len(kept)))
        save_checkpoint(model, kept[-1])

    monkeypatch.setattr(estimator, "save_checkpoint", keep)
    settings = {"max_iter": 70, "n_blocks": 4, "random_state": 0, "seed_words": {"First": [counts.sum(0).argmax()]}}
    whole = LDA(n_topics, **settings).fit(counts)
    assert_same_fit(LDA(n_topics, **settings).fit(counts, checkpoint="unused", checkpoint_every=0), whole)
    assert len(kept) > 30
    for path in kept[0], kept[2], kept[20], kept[-1]:
        assert load(path).n_iter_ < 70
        assert_same_fit(load(path).resume(), whole)
        assert load(path).topic_names_ == {0: "First"}


def test_a_full_disk_leaves_the_last_checkpoint_whole(themed_corpus, themed_model, tmp_path, monkeypatch):
    room = iter(range(3))

    def sync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.warns(UserWarning, match="No checkpoint was written.*No space left"):
        lda = LDA(3, max_iter=200, random_state=0).fit(themed_corpus, checkpoint=tmp_path / "kept", checkpoint_every=0)
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]
    assert_same_fit(lda, themed_model)
    assert_same_fit(load(tmp_path / "kept").resume(), themed_model)


def test_a_killed_command_resumes(latentia, themed_csv, tmp_path):
    flags = ["topics", "fit", str(themed_csv), "-k", "3", "--iterations", "1500"]
    whole = latentia(*flags, "--json").json
    (tmp_path / "out").mkdir()
    (tmp_path / "out/checkpoint.latentia").write_text("of another fit")
    command = [sys.executable, "-m", "latentia", *flags, "-q", "-o", "out", "--checkpoint-every", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while not (tmp_path / "out/checkpoint-2.latentia").exists() and process.poll() is None:
            time.sleep(0.005)
        time.sleep(0.05)
        process.kill()
    assert not (tmp_path / "out/model.latentia").exists()
    assert latentia("topics", "resume", "out", "--data", themed_csv, "-o", "out", "--json").json == whole
    left = [path.name for path in (tmp_path / "out").iterdir() if path.suffix in (".latentia", ".part")]
    assert sorted(left) == ["checkpoint.latentia", "model.latentia"]
    assert (tmp_path / "out/checkpoint.latentia").read_text() == "of another fit"


def test_a_fit_that_cannot_fit_is_refused_with_the_figure(monkeypatch):
    corpus = Corpus.from_tokens([[f"w{row}"] for row in range(20_000)])
    monkeypatch.setattr(memory, "memory_limit", lambda: 2e9)
    with pytest.raises(InputError, match=r"would need about 9\.6 GB of memory, and this machine has 2\.0 GB. Ask for"):
        LDA(10_000).fit(corpus)
    assert np.isfinite(LDA(2, max_iter=1).fit(corpus).log_likelihood_)
