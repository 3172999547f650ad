"""The model file holds no document, and the chain beside it only what the study used."""

import json
import shutil
import signal
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from latentia import LDA, Corpus, InputError, load
from latentia.cli import chains
from latentia.io.manifest import read_label
from latentia.report.commands import stored_command
from latentia.topics import result, storage
from latentia.topics.training import running
from tests.samples import assert_same_fit, themed_table

FILES = Path(__file__).parents[1] / "files"
QUICK = ("-k", 3, "--iterations", 40)


def members(path):
    with zipfile.ZipFile(path) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def content(path):
    return b"".join(members(path).values())


def snapshot(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def leading_columns(folder="out"):
    return pd.read_csv(f"{folder}/document_topics.csv", dtype=str, na_filter=False).loc[:, :"n_tokens"]


@pytest.fixture
def private_csv(latentia):
    table = themed_table()
    table["id"] = [f"case-{row}" for row in range(90)]
    table.insert(0, "name", [f'=Respondent "{row}",\nNA' for row in range(90)])
    table["top_topic"] = "007"
    table["email"] = [f"person{row}@example.org" for row in range(90)]
    table.loc[0, "text"] += " Zebediah"
    table.to_csv("private.csv", index=False)
    return Path("private.csv").absolute()


@pytest.fixture
def other_model(themed_corpus):
    return LDA(3, max_iter=20, random_state=1).fit(themed_corpus)


def test_no_file_has_more_than_it_needs(latentia, private_csv, tmp_path):
    assert latentia("topics", "fit", private_csv, *QUICK, "--min-df", 2, "--by", "theme", "-o", "out").status == 0
    model, chain = content("out/model.latentia"), content("out/model.latentia.chain")
    for secret in b"Respondent", b"example.org", str(tmp_path).encode():
        assert secret not in model + chain
    for secret in b"case-", b"zebediah", b"private.csv":
        assert secret in chain
        assert secret not in model
    arrays = {name.removesuffix(".npy") for name in members("out/model.latentia")} - {"manifest.json"}
    assert {name for name in arrays if not name.startswith(("word_", "sample_"))} == {"anchors", "frequencies"}
    assert list(load("out")._model.corpus.metadata) == ["id", "theme"]
    assert read_label(Path("out/model.latentia.chain")) == (2, "lda")


def test_files_given_by_absolute_paths_are_recorded_without_them(latentia, tmp_path):
    paths = [tmp_path / "letters" / writer / "letter.txt" for writer in ("ann", "bob")]
    for path, text in zip(paths, themed_table()["text"], strict=False):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    assert latentia("corpus", "build", *paths, "-o", "letters.corpus").status == 0
    assert latentia("topics", "fit", *paths, *QUICK, "--mallet", "-o", "out").status == 0
    assert leading_columns()["id"].tolist() == ["ann/letter.txt", "bob/letter.txt"]
    assert b"letter.txt" not in content("out/model.latentia")
    for path in filter(Path.is_file, [Path("letters.corpus"), *Path("out").rglob("*")]):
        assert str(tmp_path).encode() not in (content(path) if read_label(path) else path.read_bytes()), path


def test_the_vocabulary_does_not_spell_out_the_first_document(tmp_path):
    lda = LDA(2, max_iter=2).fit([["we", "owe", "ann", "money"], ["ann", "knows"]])
    lda.to_mallet(tmp_path)
    assert lda.vocabulary_ == LDA.from_mallet(tmp_path / "state.gz").vocabulary_ == sorted(lda.vocabulary_)


def test_a_checkpoint_is_one_file_with_no_unused_column(private_csv):
    LDA(3, max_iter=20).fit(Corpus.read(private_csv), checkpoint="kept", checkpoint_every=0)
    assert b"Respondent" not in content("kept")
    assert not Path("kept.chain").exists()
    assert load("kept").resume().n_iter_ == 20


@pytest.mark.parametrize("fault", ["is not there", "cannot be read", "belongs to another model"])
def test_without_its_chain_a_model_does_all_that_it_can(fault, themed_model, themed_corpus, other_model, tmp_path):
    themed_model.save(tmp_path / "model")
    chain = tmp_path / "model.chain"
    if fault == "is not there":
        chain.unlink()
    elif fault == "cannot be read":
        chain.write_bytes(chain.read_bytes()[:200] + bytes(20) + chain.read_bytes()[220:])
    else:
        other_model.save(tmp_path / "other")
        shutil.copy(tmp_path / "other.chain", chain)
    lda, text = load(tmp_path / "model"), " ".join(themed_table()["text"][:3])
    for ask in (
        lambda model: model.top_words(5, "frex"),
        lambda model: model.components_,
        lambda model: model.transform([text]),
        lambda model: [model.perplexity([text]), model.score([text])],
        lambda model: model.coherence(themed_corpus),
        lambda model: model.segment(text),
        lambda model: model.word_table(),
        lambda model: model.convergence_,
    ):
        np.testing.assert_array_equal(ask(lda), ask(themed_model))
    assert not hasattr(lda, "doc_topic_")
    assert "LDA" in lda._repr_html_()
    for needs_chain in (
        lambda: lda.doc_topic_,
        lambda: lda.assignments_,
        lambda: lda.resume(5),
        lambda: lda.trends("year", data=themed_corpus),
        lambda: lda.to_mallet(tmp_path / "mallet"),
        lda.resume,
        lda.coherence,
        lda.token_topics,
        lda.to_pyldavis,
    ):
        with pytest.raises(InputError, match=f"model.chain {fault}.*fit the model again"):
            needs_chain()
    with pytest.warns(UserWarning, match=fault):
        assert lda.topic_table().equals(themed_model.topic_table().drop(columns=["npmi", "umass", "flag"]))
    with pytest.warns(UserWarning, match=fault):
        lda.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "without its chain" in page
    assert str(tmp_path) not in page


def test_saving_without_a_chain_keeps_its_own_and_takes_away_only_the_replaced_models(
    themed_model, other_model, tmp_path
):
    themed_model.save(tmp_path / "own")
    shared = load(shutil.copy(tmp_path / "own", tmp_path / "shared")).name_topics(["Named"])
    shared.save(tmp_path / "own")
    assert_same_fit(load(tmp_path / "own"), themed_model)
    assert load(tmp_path / "own").topic_names_ == {0: "Named"}

    other_model.save(tmp_path / "other")
    shutil.copy(tmp_path / "other.chain", tmp_path / "stray.chain")
    shared.save(tmp_path / "other")
    shared.save(tmp_path / "stray")
    assert not (tmp_path / "other.chain").exists()
    assert_same_fit(load(tmp_path / "stray.chain"), other_model)


@pytest.mark.parametrize("failing", ["model.chain", "model"])
def test_a_save_that_stops_at_either_file_leaves_a_whole_model(
    failing, themed_model, other_model, tmp_path, monkeypatch
):
    themed_model.save(tmp_path / "model")
    replace = Path.replace

    def stop(source, target):
        if target.name == failing:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", stop)
    with pytest.raises(KeyboardInterrupt):
        other_model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").components_, themed_model.components_)
    assert load(tmp_path / "model")._model.has_chain == (failing == "model.chain")
    assert_same_fit(load(tmp_path / "model.chain"), other_model if failing == "model" else themed_model)


def test_the_commands_without_a_chain(latentia, themed_csv):
    whole = latentia("topics", "fit", themed_csv, *QUICK, "--time", "year", "-o", "out", "--json").json
    applied = latentia("apply", "out", themed_csv, "--json").json
    Path("out/model.latentia.chain").rename("elsewhere")
    before = snapshot("out")
    assert latentia("apply", "out", themed_csv, "--json").json == applied
    for command in "resume out", "report out --by theme", "report out -o out", "report out --mallet -o new":
        status, _, err = latentia("topics", *command.split())
        assert (status, "model.latentia.chain is not there" in err) == (2, True), command
    assert snapshot("out") == before
    reduced = latentia("topics", "report", "out", "-o", "new", "--json").json
    assert [topic["words"] for topic in reduced["topics"]] == [topic["words"] for topic in whole["topics"]]
    assert sorted(snapshot("new"))[1:] == ["model.latentia", "report.html", "top_words.csv", "topics.csv"]


def test_a_column_that_was_not_kept_needs_the_data(latentia, private_csv):
    latentia("topics", "fit", private_csv, *QUICK, "--ignore", "email", "-o", "out")
    assert "as --data" in latentia("topics", "report", "out", "--time", "YEAR", "-o", "out").err
    assert "no column 'yaer'" in latentia("topics", "report", "out", "--time", "yaer").err
    with pytest.raises(InputError, match="as `data`"):
        load("out").trends("year")
    assert len(load("out").trends("year", data=private_csv))
    assert latentia("topics", "resume", "out", "--iterations", 5, "--data", private_csv, "-o", "new").status == 0
    assert leading_columns("new").equals(leading_columns("out"))
    assert "email" not in leading_columns("new")
    assert "will lack columns" in latentia("topics", "report", "out", "-o", "bare").err
    assert list(leading_columns("bare")) == ["id", "n_tokens"]


def test_a_folders_table_keeps_its_columns_without_the_data(latentia, private_csv):
    latentia("topics", "fit", private_csv, *QUICK, "-o", "out")
    before = leading_columns()
    for command in "report out", "resume out --iterations 5":
        outcome = latentia("topics", *command.split(), "-o", "out")
        assert (outcome.status, "will lack" in outcome.err) == (0, False)
        assert leading_columns().equals(before)
    assert b"Respondent" not in content("out/model.latentia.chain")
    latentia("topics", "report", "out", "--ignore", "email", "-o", "out")
    assert leading_columns().equals(before.drop(columns="email"))

    pd.read_csv("out/document_topics.csv")[::-1].to_csv("out/document_topics.csv", index=False)
    assert "will lack columns" in latentia("topics", "report", "out", "-o", "out", "--overwrite").err


@pytest.mark.parametrize("name", ["model", "checkpoint"])
def test_a_file_of_format_1_is_kept_when_it_is_rewritten(latentia, name):
    Path("out").mkdir()
    shutil.copy(FILES / "lda-format-1.latentia", f"out/{name}.latentia")
    outcome = latentia("topics", "resume", "out", "--iterations", 5, "-o", "out")
    (kept,) = Path("out").glob("*-format-1-*.latentia")
    assert kept.name in outcome.err
    assert kept.read_bytes() == (FILES / "lda-format-1.latentia").read_bytes()
    assert {"year", "theme"} <= set(leading_columns())
    assert_same_fit(load("out"), load(kept).resume(5))


def test_a_command_of_format_1_loses_its_folders(latentia):
    stored = members(FILES / "lda-format-1.latentia")
    manifest = json.loads(stored["manifest.json"])
    manifest["model"]["commands"] = ["latentia topics fit '/home/a b/in.csv' -o /home/out  # stopped at sweep 3"]
    with zipfile.ZipFile("old", "w") as bundle:
        for name, data in (stored | {"manifest.json": json.dumps(manifest)}).items():
            bundle.writestr(name, data)
    assert latentia("topics", "report", "old", "-o", "out").status == 0
    assert "fit in.csv -o out  # stopped at sweep 3" in Path("out/report.html").read_text("utf-8")
    assert b"/home" not in content("out/model.latentia.chain")
    assert stored_command("lda = LDA(seed_words=[['/a b']])") == "lda = LDA(seed_words=[['/a b']])"


def interrupt_before(monkeypatch, module, name):
    """Press Ctrl-C just before a function runs. The list shows whether it ran all the same."""
    function, calls = getattr(module, name), []

    def pressed(*arguments):
        signal.raise_signal(signal.SIGINT)
        calls.append(name)
        return function(*arguments)

    monkeypatch.setattr(module, name, pressed)
    return calls


@pytest.mark.parametrize(("module", "name"), [(running, "_model"), (result, "save_model")])
def test_ctrl_c_after_the_last_sweep_loses_nothing(latentia, private_csv, monkeypatch, module, name):
    latentia("topics", "fit", private_csv, *QUICK, "-o", "out")
    before, columns = snapshot("out"), leading_columns()
    with monkeypatch.context() as patch:
        interrupt_before(patch, module, name)
        assert latentia("topics", "resume", "out", "--iterations", 5, "-o", "out").status == 130
    assert snapshot("out").items() > before.items()
    assert load("out/interrupted.latentia").assignments_.tolist() == load("out").resume(5).assignments_.tolist()
    assert latentia("topics", "resume", "out", "--iterations", 5, "-o", "out", "--json").json["iterations"] == 50
    assert snapshot("out").keys() == before.keys()
    assert leading_columns().equals(columns)


def test_ctrl_c_stops_a_report_at_once(latentia, themed_csv, monkeypatch):
    latentia("topics", "fit", themed_csv, *QUICK, "-o", "out")
    before, calls = snapshot("out"), interrupt_before(monkeypatch, result, "save_model")
    assert latentia("topics", "report", "out", "-o", "out").status == 130
    assert (calls, snapshot("out")) == ([], before)


def test_a_chain_whose_model_file_never_arrived_resumes(latentia, themed_model):
    themed_model.save("out/model.latentia")
    Path("out/model.latentia").unlink()
    assert chains.newest_chain(Path("out")) == storage.chain_path(Path("out/model.latentia"))
    assert latentia("topics", "resume", "out", "--iterations", 5, "-o", "out").status == 0
    assert len(load("out").assignments_) == 2700
