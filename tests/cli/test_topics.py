import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from latentia import LDA, Corpus, load
from tests.samples import THEMES, theme_of, themed_table

QUICK = ("-k", 3, "--iterations", 100)


def test_fit_prints_topics_and_writes_nothing_without_an_output(latentia, themed_csv):
    status, out, err = latentia("topics", "fit", themed_csv, *QUICK)
    assert status == 0
    assert {theme_of(line.split()[2:]) for line in out.splitlines() if line[:5].strip().isdigit()} == set(THEMES)
    assert "Dropped 50.0% of the tokens" in out
    assert "Add -o" in out
    assert "100 sweeps" in err
    assert [path.name for path in Path().iterdir()] == ["themes.csv"]


def test_json_the_tables_and_the_model_agree(latentia, themed_csv):
    outcome = latentia("topics", "fit", themed_csv, *QUICK, "-o", "out", "--json", "--quiet", "--token-topics")
    result, lda = outcome.json, load("out/model.latentia")
    assert outcome.err == ""
    assert (result["n_documents"], result["n_tokens"], result["n_words"]) == (90, 2700, 30)
    assert result["log_likelihood"] == lda.log_likelihood_
    assert [topic["words"] for topic in result["topics"]] == lda.top_words(10)
    assert pd.read_csv("out/topics.csv")["words"].str.split().tolist() == lda.top_words(10)
    documents = pd.read_csv("out/document_topics.csv")
    assert documents[["id", "year", "theme"]].equals(themed_table()[["id", "year", "theme"]])
    np.testing.assert_allclose(documents.filter(regex="^topic_"), lda.doc_topic_, atol=1e-8)
    np.testing.assert_allclose(pd.read_csv("out/token_topics.csv").groupby(["id", "position"])["probability"].sum(), 1)
    same = LDA(3, max_iter=100, random_state=0).fit(Corpus.read(themed_csv))
    np.testing.assert_array_equal(same.assignments_, lda.assignments_)


def test_a_whole_study(latentia, themed_csv):
    flags = "-k", "2..4", "--iterations", 100, "--time", "YEAR", "--by", "theme", "--chains", 2
    result = latentia("topics", "fit", themed_csv, *flags, "-o", "out", "--json").json
    assert (result["k"], [trial["k"] for trial in result["comparison"]]) == (3, [2, 3, 4])
    trends = {theme_of(topic["words"]): topic["trend"] for topic in result["topics"]}
    assert trends == {"sea": "fell", "music": "rose", "farm": "no clear change"}
    assert sorted(result["differing_topics"]) == [0, 1, 2]
    assert {"comparison.csv", "trends.csv", "changes.csv", "groups.csv"} <= {
        path.name for path in Path("out").iterdir()
    }


def test_empty_documents_keep_their_row_and_no_column_is_lost(latentia):
    Path("a.csv").write_text("text,top_topic\nold ship,x\n,y\nold barn,z\n")
    assert latentia("topics", "fit", "a.csv", *QUICK, "-o", "out").status == 0
    table = pd.read_csv("out/document_topics.csv")
    assert table[["input_top_topic", "n_tokens"]].to_numpy().tolist() == [["x", 2], ["y", 0], ["z", 2]]
    assert table["top_topic"].isna().tolist() == [False, True, False]


def test_long_text_is_cut_by_default(latentia):
    themed_table(6, 400).to_csv("long.csv", index=False)
    assert "into 24 passages" in latentia("topics", "fit", "long.csv", *QUICK, "-o", "out").out
    assert len(pd.read_csv("out/document_topics.csv")) == 6
    assert "passages" not in latentia("topics", "fit", "long.csv", *QUICK, "--chunk", 0).out


def test_resume_continues_the_chain(latentia, themed_csv):
    latentia("topics", "fit", themed_csv, "-k", 5, "--iterations", 37, "-o", "out")
    resumed = latentia("topics", "resume", "out/model.latentia", "--iterations", 43, "--json").json
    assert (
        resumed["log_likelihood"]
        == latentia("topics", "fit", themed_csv, "-k", 5, "--iterations", 80, "--json").json["log_likelihood"]
    )


def test_steering_by_flags_and_files(latentia, themed_csv):
    Path("seeds.txt").write_text("# one topic a line\nSongs: drum, flute\n\nbarn hay\n", "utf-16")
    Path("stop.txt").write_text("Ship\r\nwheat\r\n")
    flags = (
        "--seed-words",
        "seeds.txt",
        "--stop-words",
        "stop.txt",
        "--stop-words",
        "violin,tide",
        "--names",
        "2=Sea, mostly",
    )
    result = latentia("topics", "fit", themed_csv, *QUICK, *flags, "--json", "-o", "out").json
    assert result["n_words"] == 26
    named = [(topic["name"], theme_of(topic["words"][:5])) for topic in result["topics"]]
    assert named == [("Songs", "music"), ("", "farm"), ("Sea, mostly", "sea")]

    pd.read_csv("out/topics.csv").assign(name=["", "Land", "Sea"]).to_csv("edited.csv", sep=";", index=False)
    assert latentia("topics", "report", "out", "--names", "edited.csv", "--data", themed_csv, "-o", "out").status == 0
    assert load("out/model.latentia").topic_names_ == {1: "Land", 2: "Sea"}


def test_apply_finds_the_models_column_and_matches_transform(latentia):
    themed_table().rename(columns={"text": "body"}).to_csv("old.csv", index=False)
    latentia("topics", "fit", "old.csv", *QUICK, "--stem", "-o", "out")
    Path("new.csv").write_text(
        "remark;BODY;id\nwords that are not the text;Ships sailing;a\nmany more words again;kraken;b\n"
    )
    result = latentia("apply", "out/model.latentia", "new.csv", "-o", "out", "--json").json
    expected = load("out/model.latentia").transform(["ship sail", ""])
    assert (result["ids"], result["doc_topic"]) == (["a", "b"], expected.tolist())
    np.testing.assert_allclose(pd.read_csv("out/applied_topics.csv").filter(regex="^topic_"), expected, atol=1e-8)
    assert "no known word" in latentia("apply", "out", "new.csv").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("topics fit nothing.csv", "no such file"),
        ("topics fit stop.txt", "no usable text"),
        ("topics fit themes.csv -k 0", "from 1 to"),
        ("topics fit themes.csv -k -3", "from 1 to"),
        ("topics fit themes.csv -k many", "-k takes"),
        ("topics fit themes.csv -k 2..999999", "-k takes"),
        ("topics fit themes.csv --alpha 0", "positive number"),
        ("topics fit themes.csv --beta nan", "positive number"),
        ("topics fit themes.csv --beta=-1", "positive number"),
        ("topics fit themes.csv --alpha much", "alpha"),
        ("topics fit themes.csv --threads 0", "threads"),
        ("topics fit themes.csv --time theme", "years or dates"),
        ("topics fit themes.csv --by party", "no column 'party'"),
        ("topics fit themes.csv --stop-words missing.txt", "no such file"),
        ("topics fit themes.csv -k 3 --names 7=Far", "from 0 to 2"),
        ("topics fit themes.csv --mallet", "-o FOLDER"),
        ("topics fit themes.csv -o stop.txt", "must be a folder"),
        ("topics fit topics.csv -o .", "would replace it"),
        ("topics fit themes.csv --colour", "--colour"),
        ("topics resume themes.csv", "not a latentia model"),
        ("apply themes.csv themes.csv", "not a latentia model"),
    ],
)
def test_bad_usage_gets_a_message_and_status_2(latentia, themed_csv, arguments, message):
    Path("stop.txt").write_text("the and of\n")
    Path("topics.csv").write_text("text\nold ship\n")
    status, out, err = latentia(*arguments.split())
    assert (status, out) == (2, "")
    assert message in err


def test_control_characters_never_reach_the_terminal(latentia):
    Path("a.jsonl").write_text('{"text": ["\\u001b[2Jsea", "barn"]}')
    assert "\x1b" not in latentia("topics", "fit", "a.jsonl", *QUICK).out


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.parametrize(("name", "occupied"), [("SIGINT", False), ("SIGTERM", True), ("SIGHUP", False)])
def test_a_signal_saves_a_chain_that_resumes_and_harms_no_other(latentia, themed_csv, name, occupied):
    number = getattr(signal, name)
    if occupied:
        latentia("topics", "fit", themed_csv, *QUICK, "-o", "out")
    before = {path: path.read_bytes() for path in Path().glob("out/*")}
    command = [
        sys.executable,
        "-m",
        "latentia",
        "topics",
        "fit",
        themed_csv,
        "-k",
        "3",
        "--iterations",
        "999999999",
        "-o",
        "out",
    ]
    # A job in the background of a shell would otherwise inherit an ignored SIGINT.
    allow = lambda: signal.signal(number, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, preexec_fn=allow
    ) as process:
        next(line for line in process.stderr if line.startswith("Sampling"))
        process.send_signal(number)
        assert "To go on: latentia topics resume" in process.stderr.read()
    assert process.returncode == 128 + number
    assert all(path.read_bytes() == content for path, content in before.items())
    lda = load(f"out/{'interrupted' if occupied else 'model'}.latentia").resume(70)
    whole = LDA(3, max_iter=lda.n_iter_, random_state=0).fit(Corpus.read(themed_csv))
    assert lda.log_likelihood_ == whole.log_likelihood_


def test_the_demo_finds_programming_topics_and_names_its_report(latentia):
    status, out, _ = latentia("demo")
    assert status == 0
    assert out.splitlines()[-1].endswith(str(Path("latentia-demo/report.html")))
    assert {"socket", "thread", "file"} <= set(pd.read_csv("latentia-demo/top_words.csv")["word"])


def test_the_classroom_corpus(latentia, data):
    flags = "-k", 20, "--alpha", 1, "--beta", 1, "--fixed-priors", "--iterations", 1000, "--json"
    result = latentia("topics", "fit", data / "reuters.mat", *flags).json
    assert (result["n_words"], result["beta"], {topic["alpha"] for topic in result["topics"]}) == (4258, 1, {1})
    assert [len(topic["words"]) for topic in result["topics"]] == [10] * 20


def test_a_model_remembers_its_questions_and_can_be_asked_about_new_columns(latentia, themed_csv):
    latentia("topics", "fit", themed_csv, *QUICK, "--time", "year", "-o", "out")
    assert "trend" in latentia("topics", "resume", "out", "--iterations", 10, "--json").json["topics"][0]
    assert "trend" not in latentia("topics", "report", "out", "--time", "", "--json").json["topics"][0]
    themed_table().assign(side=["a", "b"] * 45).to_csv("more.csv", index=False)
    latentia("topics", "report", "out", "--data", "more.csv", "--by", "side", "--ignore", "theme", "-o", "new")
    assert list(pd.read_csv("new/document_topics.csv"))[:4] == ["id", "year", "side", "n_tokens"]


@pytest.mark.parametrize(
    "others", [{"station": ["A", "B"] * 20}, {"sex": ["f", "m"] * 20, "town": ["Ely", "Rye"] * 20}]
)
def test_a_table_without_text_is_told_so(latentia, others):
    pd.DataFrame({"flow": np.arange(40) / 7, **others}).to_csv("table.csv", index=False)
    outcome = latentia("topics", "fit", "table.csv")
    assert outcome.status == 2
    assert "no column holds running text" in outcome.err
    assert "--min-df" not in outcome.err
