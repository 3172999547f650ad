"""`tests/files/mallet` is what MALLET 2.0.8 wrote for `themed_table(12, 8)`."""

import gzip
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from latentia import LDA, Corpus, InputError
from tests.samples import themed_table

FILES = Path(__file__).parents[1] / "files" / "mallet"


def cells(path):
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()]


def state_lines(path):
    return gzip.decompress(path.read_bytes()).decode().splitlines()


def test_a_real_state_gives_mallets_own_results(tmp_path):
    lda = LDA.from_mallet(FILES / "state.gz")
    assert lda.log_likelihood_ / len(lda.assignments_) == pytest.approx(-3.14441, abs=1e-5)
    lda.to_mallet(tmp_path)
    assert state_lines(tmp_path / "state.gz")[:3] == state_lines(FILES / "state.gz")[:3]
    ours, theirs = (
        [line.split()[:1] + line.split()[2:] for line in state_lines(folder / "state.gz")]
        for folder in (tmp_path, FILES)
    )
    assert ours[3:] == theirs[3:]
    ours, theirs = (
        np.array([row[2:] for row in cells(folder / "doc-topics.txt")], float) for folder in (tmp_path, FILES)
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)
    for ours, theirs in zip(cells(tmp_path / "topic-keys.txt"), cells(FILES / "topic-keys.txt"), strict=True):
        assert (ours[0], float(ours[1])) == (theirs[0], pytest.approx(float(theirs[1]), abs=1e-5))
        assert set(ours[2].split()[: len(theirs[2].split())]) == set(theirs[2].split())


def test_a_mallet_run_can_be_continued_and_reported(latentia):
    result = latentia(
        "topics", "resume", FILES / "state.gz", "--iterations", 30, "--mallet", "-o", "out", "--json"
    ).json
    assert (result["n_documents"], result["iterations"]) == (12, 30)
    assert LDA.from_mallet("out/mallet/state.gz").log_likelihood_ == pytest.approx(result["log_likelihood"])
    assert Path("out/report.html").exists()


def test_sources_may_hold_spaces_and_an_empty_document_keeps_its_row(tmp_path):
    lines = ["#doc source pos typeindex type topic", "#alpha : 0.5 0.5 ", "#beta : 0.1", "1 my 2 3 notes.txt 0 0 sea 1"]
    (tmp_path / "state").write_text("\n".join(lines))
    lda = LDA.from_mallet(tmp_path / "state")
    assert (lda.vocabulary_, lda.assignments_.tolist(), len(lda.doc_topic_)) == (["sea"], [1], 2)


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        (1, "#alpha : x", "starts with"),
        (2, "#beta : -1", "#beta"),
        (5, "0 NA 2 1 word 9", "line 6"),
        (5, None, "missing"),
    ],
)
def test_a_damaged_state_names_the_place(tmp_path, line, text, message):
    lines = state_lines(FILES / "state.gz")
    lines[line : line + 1] = [text] if text else []
    (tmp_path / "state").write_text("\n".join(lines))
    with pytest.raises(InputError, match=message):
        LDA.from_mallet(tmp_path / "state")


@pytest.mark.skipif(not shutil.which("mallet"), reason="MALLET is not on the PATH")
def test_mallet_takes_up_our_state(tmp_path):
    texts = themed_table()["text"].tolist()
    lda = LDA(3, max_iter=60, random_state=0).fit(Corpus.from_texts([texts[0], "", *texts], chunk=10))
    lda.to_mallet(tmp_path)
    for arguments in (
        r"import-file --input tokens.txt --output tokens.mallet --keep-sequence --preserve-case --token-regex [^\s]+",
        "train-topics --input tokens.mallet --num-topics 3 --input-state state.gz --num-iterations 0 "
        "--output-state back.gz",
    ):
        subprocess.run(["mallet", *arguments.split()], cwd=tmp_path, check=True, capture_output=True)
    assert LDA.from_mallet(tmp_path / "back.gz").log_likelihood_ == pytest.approx(lda.log_likelihood_)
