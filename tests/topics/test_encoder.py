"""Making sentence vectors: the encoder, its cache, and the commands that use them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pandas as pd
import pytest

from latentia import LDA, Corpus, InputError, load
from latentia.text.corpus import unwrap
from latentia.topics.vectors.cache import cache_folder
from latentia.topics.vectors.encoder import Encoder
from latentia.topics.vectors.files import find_encoder
from latentia.topics.vectors.passages import Work, passage_texts, training_vectors
from tests.samples import theme_of, themed_table
from tests.topics.encoders import RARE, WINDOW, WORDS, word_vectors, write_encoder

QUICK = "-k", 3, "--iterations", 40


@pytest.fixture
def folder(tmp_path):
    return write_encoder(tmp_path / "tiny")


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """Stand in for Hugging Face, with the tiny encoder under any name. The list holds the files that were fetched."""
    fetched, commit = [], "1" * 40
    snapshot = tmp_path / "snapshots" / commit

    def download(name, file, revision):
        fetched.append(file)
        (snapshot / file).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(folder / file, snapshot / file)

    def cached(name, file, revision):
        return str(snapshot / file) if (snapshot / file).exists() else None

    files = [path.relative_to(folder).as_posix() for path in folder.rglob("*.*")]
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda name, revision: [*files, "weights.bin", "run.py"])
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    return fetched


def encode(source, texts, threads=1):
    return Encoder(find_encoder(source)).encode(texts, threads, lambda done: None)


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize(("pooling", "pool"), [("mean", np.mean), ("max", np.max)])
def test_a_long_text_is_read_to_its_end_in_equal_windows(tmp_path, pooling, pool):
    def window(words):
        return unit(pool(word_vectors()[[WORDS.index(word) for word in ("[CLS]", *words, "[SEP]")]], axis=0))

    first, last = ["ship"] * (WINDOW - 5), ["violin"] * (WINDOW - 5)
    found = encode(write_encoder(tmp_path, pooling=pooling), ["The Ship", " ".join(first + last), ""])
    np.testing.assert_allclose(found, [window(["the", "ship"]), unit(window(first) + window(last)), [0] * 8], atol=1e-3)


def test_passages_divide_the_whole_text_without_its_markup():
    corpus = unwrap(Corpus.from_texts(["<p>The ship, a mast.</p> The violin &amp; piano!", "ship"], chunk=2, min_df=1))
    texts = list(passage_texts(corpus, 0, 2))
    assert [text.replace("& ", "") for text in texts] == ["The ship, a mast. The", "violin piano!", "ship"]


def test_the_default_encoder_knows_synonyms_and_gives_a_text_one_vector(default_encoder):
    texts = ["My card was stolen", "A thief took my wallet", "The choir sang a hymn", "My card was found"]
    vectors = encode(default_encoder, texts, threads=2)
    np.testing.assert_array_equal(vectors[0], encode(default_encoder, texts[:1])[0])
    stolen, thief, choir, _ = vectors.astype(float)
    assert stolen @ thief > 0.4 > 0.2 > stolen @ choir
    assert Encoder(find_encoder(default_encoder)).languages() == ["en"]


def test_only_new_texts_and_new_encoders_are_run(folder, monkeypatch):
    table, seen, real = themed_table(), [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, texts, *rest: seen.extend(texts) or real(self, texts, *rest))

    def vectors(n_rows):
        seen.clear()
        return training_vectors(unwrap(Corpus.from_frame(table[:n_rows])), folder, Work())[0].rows

    first = vectors(60)
    np.testing.assert_array_equal(vectors(90)[:60], first)
    assert seen == table["text"][60:].tolist()
    write_encoder(folder, seed=1)
    assert not np.array_equal(vectors(60), first)
    assert not any(b"harbour" in path.read_bytes() for path in cache_folder().iterdir())
    for path in cache_folder().glob("*.sqlite"):
        path.write_text("damaged" * 100)
    with pytest.warns(UserWarning, match="cannot keep the sentence vectors"):
        assert vectors(60).any(axis=1).all()


def test_the_commands_fit_apply_and_resume(latentia, themed_csv, folder):
    outcome = latentia("topics", "fit", themed_csv, *QUICK, "--embed", folder, "-o", "out", "--json")
    assert "Making sentence vectors: 90 texts" in outcome.err
    assert outcome.json["embeddings"] == {"encoder": "tiny", "revision": None, "n_dimensions": 8}
    assert "the encoder tiny" in Path("out/report.html").read_text("utf-8")
    same = LDA(3, max_iter=40, random_state=0).fit(Corpus.read(themed_csv), embeddings=folder)
    np.testing.assert_array_equal(load("out/model.latentia").doc_topic_, same.doc_topic_)

    pd.DataFrame({"id": range(5), "text": [*RARE.values(), "ship", " "]}).to_csv("new.csv", index=False)
    apply = "apply", "out/model.latentia", "new.csv", "--text-column", "text"
    assert latentia(*apply, "-o", "applied").status == 0
    tops, themes = pd.read_csv("applied/applied_topics.csv")["top_topic"], list(map(theme_of, same.top_words()))
    assert [themes[int(topic)] for topic in tops[:4]] == [*RARE, "sea"]  # by their vectors alone
    assert tops[4:].isna().all()

    folder.rename("moved")
    assert latentia("topics", "resume", "out", "--iterations", 10, "--json").json["iterations"] == 50
    refused = latentia(*apply, "-o", "without")
    assert refused.status == 2 and "the folder of the encoder 'tiny'" in refused.err and not Path("without").exists()
    assert latentia(*apply, "--embed", "moved").status == 0
    assert "is not the encoder" in latentia(*apply, "--embed", write_encoder(Path("other"), seed=1)).err


def test_only_the_flag_downloads(latentia, themed_csv, hub):
    assert latentia("topics", "fit", themed_csv, *QUICK, "--embed", "maker/tiny", "-o", "out").status == 0
    assert "model.onnx" in hub and not {"weights.bin", "run.py"} & set(hub)
    hub.clear()
    apply = "apply", "out/model.latentia", themed_csv, "--json"
    with_vectors = latentia(*apply).json["doc_topic"]
    shutil.rmtree("snapshots")
    assert "Pass --embed to download the encoder maker/tiny" in latentia(*apply).err
    assert not hub
    assert latentia(*apply, "--embed").json["doc_topic"] == with_vectors


def test_the_extra_is_imported_only_on_request_and_without_telemetry(folder):
    program = f"""
import os, sys
from latentia.topics import result
from latentia.topics.training import selection
from latentia.topics.vectors import encoder, files
assert not {{"onnxruntime", "tokenizers", "huggingface_hub"}} & set(sys.modules)
class Gate:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"))
            sys.exit()
sys.meta_path.insert(0, Gate())
encoder.Encoder(files.find_encoder({str(folder)!r}))
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "1\n"


def test_a_missing_extra_is_named(folder, themed_corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r'the "embed" extra.*pip install'):
        LDA(3).fit(themed_corpus, embeddings=folder)


def test_another_language_is_pointed_out_and_kept_in_the_notes(latentia, folder):
    texts = [f"Das ist nicht der {word} und auch kein {other}." for word in WORDS[8:18] for other in WORDS[20:23]]
    pd.DataFrame({"text": texts}).to_csv("de.csv", index=False)
    outcome = latentia("topics", "fit", "de.csv", *QUICK, "--language", "de", "--embed", folder, "--json", "--quiet")
    assert "The text is in German, and the encoder tiny knows only English" in outcome.err
    assert any("knows only English" in note for note in outcome.json["notes"])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.onnx", None, "has no model.onnx"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("model.onnx", "version https://git-lfs", "cannot be run"),
        ("tokenizer.json", "{", "cannot be run"),
        ("1_Pooling/config.json", '{"pooling_mode": "median"}', "'median' is not known"),
    ],
)
def test_a_broken_encoder_is_refused(folder, themed_corpus, file, content, message):
    if content is None:
        (folder / file).unlink()
    else:
        (folder / file).write_text(content)
    with pytest.raises(InputError, match=message):
        LDA(3).fit(themed_corpus, embeddings=folder)


def test_an_encoder_needs_a_name_and_running_text(folder, themed_corpus):
    with pytest.raises(InputError, match="neither a folder"):
        LDA(3).fit(themed_corpus, embeddings="no such folder")
    with pytest.raises(InputError, match="only tokens or counts"):
        LDA(2).fit([[1, 2], [3, 1]], embeddings=folder)
