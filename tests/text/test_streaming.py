"""Large input, read a block at a time, gives what small input gives. Here the blocks are made small."""

import gzip
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from latentia import LDA, Corpus, InputError
from latentia.io import source
from latentia.io.formats import Reading
from latentia.text import readers, splitting, streaming, texts, tokens
from latentia.text.corpus import unwrap
from tests.samples import themed_table

TABLE = themed_table(400)
TABLE.loc[::7, "text"] = "A ship"
TABLE.loc[300, "text"] += ' café "naïve"; ship,\nstorm'
TABLE["remark"] = [f"{row:070}" for row in range(400)]
RECORDS = TABLE.to_dict("records")
LINES = TABLE["text"].str.replace("\n", " ")
FILES = {
    "plain.csv": TABLE.to_csv(index=False).encode(),
    "titled.csv": ("Our texts\r\n\r\n" + TABLE.to_csv(index=False, sep=";", lineterminator="\r\n")).encode("utf-16"),
    "windows.csv": TABLE.replace("café", "café déjà été très à côté " * 9, regex=True)
    .to_csv(index=False)
    .encode("cp1252"),
    "twice.csv": 2 * TABLE.rename(columns={"text": "body"}).to_csv(index=False).encode(),
    "unquoted.tsv": "".join(
        f"{row}\t{chr(34) * (row == 350)}{text}\n" for row, text in [("id", "text"), *LINES.items()]
    ).encode(),
    "lines.jsonl.gz": gzip.compress("\n".join(map(json.dumps, RECORDS)).encode()),
    "array.json": json.dumps(RECORDS, ensure_ascii=False).encode(),
    "indented.json": json.dumps(RECORDS, indent=2).encode(),
    "wrapped.json": json.dumps({"data": RECORDS}).encode(),
    "lists.jsonl": "\n".join(json.dumps({"text": text.split()}) for text in LINES).encode(),
    "lines.txt": ("\r".join(LINES) + "\r\r").encode(),
    "table.parquet": TABLE.to_parquet(row_group_size=50),
}


@pytest.fixture
def shrink(monkeypatch):
    def apply():
        for module, name, value in [
            (source, "BLOCK", 1500),
            (readers, "BLOCK", 1500),
            (readers, "_PARQUET_ROWS", 64),
            (streaming, "_SAMPLE", 20),
            (splitting, "BATCH_BYTES", 20_000),
            (texts, "IN_MEMORY", 1000),
            (tokens, "BATCH", 500),
        ]:
            monkeypatch.setattr(module, name, value)

    return apply


def assert_same(one, other):
    assert one.vocabulary == other.vocabulary
    assert one.summary() == other.summary()
    np.testing.assert_array_equal(unwrap(one).tokens.words, unwrap(other).tokens.words)
    np.testing.assert_array_equal(unwrap(one).tokens.offsets, unwrap(other).tokens.offsets)
    assert one.metadata.to_dict("list") == other.metadata.to_dict("list")
    assert list(unwrap(one).texts) == list(unwrap(other).texts)


@pytest.mark.parametrize("name", FILES)
def test_blocks_change_nothing(name, tmp_path, shrink):
    (tmp_path / name).write_bytes(FILES[name])
    whole = Corpus.read(tmp_path / name)
    shrink()
    streamed = Corpus.read(tmp_path / name, n_jobs=1)
    assert len(streamed) in (400, 800)
    assert_same(streamed, whole)
    assert isinstance(unwrap(streamed).texts, texts.Texts) == (name not in ("wrapped.json", "lists.jsonl"))


def test_processes_phrases_and_stems_change_nothing(shrink):
    prose = [f"{text} New York harbours, the harbour." for text in LINES] * 2
    options = {"phrases": True, "stem": True, "drop_duplicates": True}
    whole = Corpus.from_texts(prose, **options)
    shrink()
    assert any("new_york" in word for word in whole.vocabulary)
    assert_same(Corpus.from_texts(prose, n_jobs=2, **options), whole)


@pytest.mark.parametrize("form", ["uci", "shuffled", "ldac"])
def test_bags_by_block(form, tmp_path, shrink):
    counts = np.random.default_rng(0).poisson(0.3, (300, 50))
    counts[[0, 100, 101, 299]] = 0
    lines = [f"{row + 1} {word + 1} {counts[row, word]}" for row, word in np.argwhere(counts)]
    lines = ["300", "50", str(len(lines)), *(lines if form == "uci" else lines[::-1])]
    if form == "ldac":
        lines = [
            " ".join([str(np.count_nonzero(row)), *(f"{w}:{row[w]}" for w in np.flatnonzero(row))]) for row in counts
        ]
    (tmp_path / "bag.txt").write_text("\n".join(lines))
    (tmp_path / "vocab.txt").write_text("\n".join(f"w{word}" for word in range(50)))
    shrink()
    np.testing.assert_array_equal(Corpus.read(tmp_path / "bag.txt").to_matrix().toarray(), counts)
    (tmp_path / "bag.txt").write_text("\n".join([*lines[:-9], "7 x", *lines[-8:]]))
    with pytest.raises(InputError, match=f"line {len(lines) - 8}:"):
        Corpus.read(tmp_path / "bag.txt")


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("a.jsonl", b'{"text": ship}', "line 351, column 10: not valid JSON"),
        ("a.jsonl", b'{"text": "\xff"}', "line 351: is not UTF-8"),
        ("a.csv", b'"ship" and', "line 351: a cell opens with a quote"),
    ],
)
def test_an_error_in_a_late_block_names_its_line(name, line, message, tmp_path, shrink):
    lines = [('{"text": "%s"}' if name.endswith("l") else '"%s"').encode() % ("café " * 9).encode()] * 400
    (tmp_path / name).write_bytes(b"\n".join([*lines[:350], line, *lines[350:]]))
    shrink()
    with pytest.raises(InputError, match=message):
        Corpus.read(tmp_path / name)


def test_the_text_is_never_held(tmp_path, shrink, monkeypatch):
    pd.DataFrame({"text": [f"{'antidisestablishmentarianism ' * 300}w{row}" for row in range(600)]}).to_json(
        tmp_path / "long.jsonl", orient="records", lines=True
    )
    shrink()
    monkeypatch.setattr(source, "BLOCK", 50_000)
    tracemalloc.start()
    corpus, peak = Corpus.read(tmp_path / "long.jsonl", n_jobs=1), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert corpus.n_tokens == 180_000
    assert peak < (tmp_path / "long.jsonl").stat().st_size / 2


def test_a_corpus_file_is_mapped_and_gives_the_same_fit(tmp_path):
    corpus = Corpus.from_frame(pd.concat([TABLE] * 30, ignore_index=True), chunk=20)
    corpus.save(tmp_path / "any name.bin")
    stored = Corpus.read(tmp_path / "any name.bin")
    assert_same(stored, corpus)
    assert "mmap" in repr(unwrap(stored).tokens.words.base.base.obj)
    assert_same(pickle.loads(pickle.dumps(stored[5:9])), corpus[5:9])
    fits = [LDA(3, max_iter=2, optimize_priors=False, random_state=0).fit(each) for each in (corpus, stored)]
    np.testing.assert_array_equal(fits[0].assignments_, fits[1].assignments_)
    (tmp_path / "cut").write_bytes((tmp_path / "any name.bin").read_bytes()[:-5000])
    with pytest.raises(InputError, match="is damaged"):
        Corpus.read(tmp_path / "cut")


def test_building_and_using_a_corpus_file(latentia, themed_csv, tmp_path):
    built = latentia("corpus", "build", themed_csv, "--stem", "-o", "a.corpus", "--json").json
    flags = "-k", 3, "--iterations", 60, "--json"
    fitted = latentia("topics", "fit", "a.corpus", *flags, "-o", "out").json
    assert fitted == latentia("topics", "fit", themed_csv, "--stem", *flags).json
    assert built["n_tokens"] == fitted["n_tokens"]
    assert latentia("topics", "report", "out", "--data", "a.corpus", "-o", "again").status == 0
    assert (
        (tmp_path / "again/report.html").read_text().count("<mark>")
        == (tmp_path / "out/report.html").read_text().count("<mark>")
        > 0
    )
    assert latentia("apply", "out", "a.corpus", "--json").json["n_documents"] == built["n_documents"]
    assert "is prepared already" in latentia("topics", "fit", "a.corpus", "--min-df", 9).err
    assert "is an input" in latentia("corpus", "build", themed_csv, "-o", themed_csv).err


def test_a_corpus_file_of_format_1_opens_whole():
    stored = Corpus.read(Path(__file__).parents[1] / "files" / "corpus-format-1.latentia")
    assert_same(stored, Corpus.from_frame(themed_table(12), stem=True))


def test_a_corpus_is_no_model_and_a_model_no_corpus(latentia):
    corpus, model = (Path(__file__).parents[1] / "files" / f"{kind}-format-1.latentia" for kind in ("corpus", "lda"))
    for command in ("topics", "resume", corpus), ("apply", corpus, corpus):
        assert "is a corpus, and a model is needed" in latentia(*command).err
    assert "is a model, and documents are needed" in latentia("topics", "fit", model).err
    Path("model").write_bytes(model.read_bytes())
    assert "would replace it" in latentia("corpus", "build", corpus, "-o", "model").err
    assert "build it again" in latentia("topics", "fit", corpus, "--text-column", "theme").err
    assert list(readers.read_documents([corpus], Reading(columns=["theme"])).metadata) == ["id", "theme"]


def test_a_wrong_token_in_a_mapped_corpus_is_noticed(tmp_path):
    Corpus.from_counts([[300_000, 300_000]], ["ship", "cow"]).save(path := tmp_path / "a.corpus")
    content = bytearray(path.read_bytes())
    content[content.index(bytes(100_000)) // 4 * 4 + 50_000] = 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="CRC"):
        Corpus.read(path)
