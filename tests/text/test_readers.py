import gzip
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io

from latentia import Corpus, InputError
from latentia.io.ledger import LEDGER, SINGLE_FILES, Entry, write_ledger
from latentia.text.grouping import read_grouping

TEXTS = [
    'The café sold "crème" cakes, mostly; warm',
    "Sailors mend nets,\nthen harbour ropes",
    "",
    "Naïve bakers knead",
]
WORDS = [
    ["café", "sold", "crème", "cakes", "mostly", "warm"],
    ["sailors", "mend", "nets", "harbour", "ropes"],
    [],
    ["naïve", "bakers", "knead"],
]
TABLE = pd.DataFrame({"id": ["007", "8", "9", "10"], "body": TEXTS, "year": ["1990", "1991", "1992", "1993"]})
CSV = TABLE.to_csv(index=False)


def words_of(corpus):
    return [corpus.tokens(document) for document in range(len(corpus))]


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Corpus.read(tmp_path / name, **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.CSV", CSV.encode("utf-8-sig")),
        ("a.csv", CSV.encode("utf-16")),
        ("a.csv", CSV.encode("cp1252")),
        ("a.csv", CSV.replace("\n", "\r\n")),
        ("a.csv", TABLE.to_csv(index=False, sep=";")),
        ("a.csv", "sep=;\n" + TABLE.to_csv(index=False, sep=";")),
        ("a.csv", "Notes from the coast\n\n" + CSV + ",,\n\n"),
        ("a.csv", "Notes from the coast,,\n,,\n" + CSV),
        ("a.csv", CSV.replace("id,body,year", " id , body,year ")),
        ("a.tsv", TABLE.to_csv(index=False, sep="\t")),
        ("a [1].csv.gz", gzip.compress(CSV.encode())),
        ("a.jsonl", TABLE.to_json(orient="records", lines=True)),
        ("a.json", TABLE.to_json(orient="records", indent=2)),
        ("a.json", TABLE.to_json()),
        ("a.json", json.dumps({"data": TABLE.to_dict("records")})),
    ],
    ids=lambda value: value if len(value) < 14 else "",
)
def test_a_table_however_it_was_saved(tmp_path, name, content):
    corpus = read(tmp_path, name, content)
    assert words_of(corpus) == WORDS
    assert corpus.metadata.to_dict("list") == TABLE.drop(columns="body").to_dict("list")


def test_a_workbook_with_a_title_and_a_cover_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Cover"])
    sheet = book.create_sheet("Notes")
    for row in [["Title"], [], list(TABLE), *([*row[:2], int(row[2])] for row in TABLE.to_numpy())]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    corpus = Corpus.read(tmp_path / "a.xlsx")
    assert words_of(corpus) == WORDS
    assert corpus.metadata["year"].tolist() == TABLE["year"].tolist()


def test_a_line_is_a_document_and_a_blank_one_keeps_its_row(tmp_path):
    assert words_of(read(tmp_path, "a.txt", "\r\n".join(text.replace("\n", " ") for text in TEXTS) + "\r\n")) == WORDS


def test_a_folder_skips_what_systems_leave_in_it(tmp_path):
    (tmp_path / "inner").mkdir()
    for name, text in zip(["a.txt", "b.TXT", "c.md", "inner/d.txt"], TEXTS, strict=True):
        (tmp_path / name).write_text(text, "utf-8")
    for name in ".DS_Store", "~$a.txt", "picture.png":
        (tmp_path / name).write_bytes(b"\0\1\2")
    corpus = Corpus.read(tmp_path)
    assert words_of(corpus) == WORDS
    assert corpus.metadata["id"].tolist() == ["a.txt", "b.TXT", "c.md", "inner/d.txt"]


def test_columns_can_be_chosen_and_ignored(tmp_path):
    assert list(read(tmp_path, "a.csv", CSV, ignore=["YEAR"]).metadata) == ["id"]
    assert list(read(tmp_path, "a.csv", CSV, columns=["body"]).metadata) == ["id"]


BAG = [["the", "the", "x"], [], ["Sea"]]
OCTAVE = (
    "# Created by Octave\n# name: w\n# type: matrix\n# rows: 1\n# columns: 4\n 1 1 2 3\n\n\n"
    "# name: d\n# type: matrix\n# rows: 4\n# columns: 1\n 1\n 1\n 1\n 3\n\n\n# name: vocab\n# type: string\n"
    "# elements: 4\n# length: 3\nthe\n# length: 3\nx  \n# length: 3\nSea\n# length: 3\nold\n"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [("docword.a.txt", "3\n4\n3\n1 1 2\n1 2 1\n3 3 1\n"), ("a.ldac", "2 0:2 1:1\n0\n1 2:1\n"), ("a.mat", OCTAVE)],
    ids=["uci", "ldac", "octave"],
)
def test_bags_of_words_are_taken_as_they_are(tmp_path, name, content):
    (tmp_path / "vocab.a.txt").write_text("the\nx\nSea\nold\n")
    corpus = read(tmp_path, name, content)
    assert words_of(corpus) == BAG
    assert corpus.n_words == 4


@pytest.mark.parametrize("kind", [str, object])
def test_a_binary_mat_file(tmp_path, kind):
    arrays = {"w": [1, 1, 2, 3], "d": [1, 1, 1, 3], "vocab": np.array(["the", "x", "Sea"], kind)}
    scipy.io.savemat(tmp_path / "a.mat", arrays)
    assert words_of(Corpus.read(tmp_path / "a.mat")) == BAG


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "first,second\nsome long words here,other long words there\n", "`text_column`"),
        ("a.csv", "x,y\n1,2\n", "no column holds text"),
        ("a.csv", 'id,text\n1,"never closed\n2,more\n', "line 2"),
        ("a.csv", "id,text\n1,fine\n2,fine too\n3,one, too many\n", "line 4"),
        ("a.csv", "", "no rows"),
        ("a.jsonl", '{"text": "fine"}\n{"text": oops}\n', "line 2"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.txt.gz", gzip.compress(b"words " * 999)[:30], "damaged"),
        ("a.pdf", "%PDF", "damaged"),
        ("a.odt", "", "not read"),
        ("a.xlsx", "not a workbook", "workbook"),
        ("a.ldac", "1 9:1\n", "outside 0 to 1"),
        ("a.ldac", "1 0:1\n2 0:1\n", "line 2"),
        ("a.ldac", "1 0:999999999999\n", "would need about"),
        ("docword.a.txt", "999999999999\n2\n1\n1 1 1\n", "declares"),
        ("a.mat", "MATLAB 5.0 and then nothing", "a.mat"),
    ],
    ids=lambda value: value if len(value) < 22 else "",
)
def test_bad_input_names_its_cause(tmp_path, name, content, message):
    (tmp_path / "vocab.txt").write_text("a\nb\n")
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "speeches.csv").touch()
    with pytest.raises(InputError, match=r"Did you mean 'speeches\.csv'"):
        Corpus.read(tmp_path / "speaches.csv")


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("docword.kos.txt.gz", (3430, 6906, 467_714)),
        ("ap.ldac.gz", (2246, 10_473, 435_838)),
        ("reuters.mat", (100, 4258, 22_421)),
    ],
)
def test_published_sizes(data, name, sizes):
    corpus = Corpus.read(data / name)
    assert (*corpus.shape, corpus.n_tokens) == sizes


@pytest.mark.parametrize("form", ["{}Total,6,\n", "```csv\n{}```\n"])
def test_totals_and_fences_are_not_documents(tmp_path, form):
    (tmp_path / "a.csv").write_text(form.format("id,likes,text\na,1,ships sail\nb,2,total\nc,3,cattle graze\n"))
    assert Corpus.read(tmp_path / "a.csv").metadata["id"].tolist() == ["a", "b", "c"]


def test_a_group_typed_in_other_ways_is_one_group():
    metadata = pd.DataFrame({"Café": ["Thé", "Thé", "the\u0301", "THÉ.", "Ｔhé ", "the"]})
    assert read_grouping(metadata, "cafe\u0301", "--by")[1:] == (pytest.approx([0, 0, 0, 0, 0, 1]), ["Thé", "the"])


SENTENCES = ["Ships sail the wide sea", "Cattle graze the green field", "Choirs sing the old song"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps({"label": [1, 2, 3], "text": SENTENCES})),
        ("a.json", json.dumps({"documents": SENTENCES})),
        ("a.json", pd.DataFrame({"text": SENTENCES}).to_json(orient="split")),
        ("a.json", json.dumps([{"text": [sentence, "and so it is"]} for sentence in SENTENCES])),
        ("a.csv", "\n".join(SENTENCES)),
        ("a.txt", "label\treview\n" + "".join(f"good\t{sentence}\n" for sentence in SENTENCES)),
    ],
)
def test_other_layouts_give_the_same_documents(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    corpus, expected = Corpus.read(tmp_path / name), Corpus.from_texts(SENTENCES)
    assert list(map(corpus.tokens, range(len(corpus)))) == list(map(expected.tokens, range(3)))


def test_choosing_columns_keeps_the_text(tmp_path):
    pd.DataFrame({"label": list("abc"), "other": 1, "body": SENTENCES}).to_csv(tmp_path / "a.csv", index=False)
    corpus = Corpus.read(tmp_path / "a.csv", columns="label")
    assert (corpus.n_tokens, list(corpus.metadata)) == (12, ["id", "label"])


def test_a_folder_is_read_without_its_output_and_its_binary_files(tmp_path):
    (tmp_path / "out").mkdir()
    for name, data in (
        ("a.txt", b"ships"),
        ("out/model.latentia", b""),
        ("out/b.txt", b"x"),
        ("c", bytes(range(32)) * 9),
    ):
        (tmp_path / name).write_bytes(data)
    assert Corpus.read(tmp_path).metadata["id"].tolist() == ["a.txt"]


@pytest.mark.parametrize("place", [".", "out"])
def test_recorded_output_is_skipped_and_the_users_files_beside_it_are_not(tmp_path, place):
    (tmp_path / place).mkdir(exist_ok=True)
    for name in "model.latentia", "tree.txt", "single.txt", "notes.txt":
        (tmp_path / place / name).write_text("ships")
    write_ledger(tmp_path / place / LEDGER, {"fit": Entry({"model.latentia": "", "tree.txt": ""})})
    write_ledger(tmp_path / place / SINGLE_FILES, {"single.txt": Entry({"single.txt": ""})})
    assert Corpus.read(tmp_path).metadata["id"].tolist() == [Path(place, "notes.txt").as_posix()]
