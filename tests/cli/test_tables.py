"""Every command that reads a table gives one answer, however the table was saved."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FITS = {
    "tree": (["--target", "outcome", "--folds", 0], "root"),
    "mixture": (["-k", 2, "--starts", 2], "log_likelihood"),
    "cluster": (["-k", 2], "inertia"),
    "hmm": (["-k", 2, "--starts", 2], "log_likelihood"),
}
ANSWERS = {"tree": "labels", "mixture": "labels", "cluster": "labels", "hmm": "path"}


def people():
    generator, group = np.random.default_rng(0), np.arange(40) // 10 % 2
    columns = {"city": np.where(group ^ (generator.random(40) < 0.2), "São Paulo", "Zürich")}
    columns |= {"score": generator.normal(3 * group).round(2), "debt": generator.normal(size=40).round(2)}
    return pd.DataFrame(columns | {"outcome": np.where(group, "good", "bad")})


def as_r_writes(table, separator=" ", decimal="."):
    def cell(value):
        return f'"{value}"' if isinstance(value, str) else str(value).replace(".", decimal)

    rows = [table.columns, *([str(7 * at % 41), *row] for at, row in enumerate(table.to_numpy(), 1))]
    return "\n".join(separator.join(map(cell, row)) for row in rows)


def as_markdown(table):
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


SAVED = {
    "write.table.txt": as_r_writes,
    "decimal commas.txt": lambda table: as_r_writes(table, decimal=","),
    "write.table.tsv": lambda table: as_r_writes(table, "\t").replace('"', ""),
    "write.table.csv": lambda table: as_r_writes(table, ","),
    "write.csv": lambda table: '"",' + as_r_writes(table, ","),
    "arrays.json": lambda table: json.dumps([list(table), *table.to_numpy().tolist()]),
    "données copiées.JSON": lambda table: f"```json\n{table.to_json(orient='records')}\n```\n",
    "spaces.txt": lambda table: table.replace(" ", "_", regex=True).to_csv(sep=" ", index=False),
    "markdown.txt": as_markdown,
}


@pytest.mark.parametrize("family", FITS)
def test_a_table_saved_any_way_gives_one_model(latentia, monkeypatch, family):
    (flags, key), table = FITS[family], people()
    table.to_csv("clean.csv", index=False)
    expected = latentia(family, "fit", "clean.csv", *flags, "--json").json[key]
    for name, write in SAVED.items():
        Path(name).write_text(write(table), "utf-8")
        assert latentia(family, "fit", name, *flags, "--json").json[key] == expected, name
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path(name).read_bytes())))
        assert latentia(family, "fit", "-", *flags, "--json").json[key] == expected, name
    table[:0].to_csv("header.csv", index=False)
    assert "has no rows of data" in latentia(family, "fit", "header.csv", *flags).err


@pytest.mark.parametrize("family", FITS)
def test_apply_finds_columns_by_name_and_keeps_the_marks_of_gaps(latentia, family):
    table, key = people(), ANSWERS[family]
    table.assign(score=table["score"].mask(table.index == 12)).to_csv("clean.csv", index=False)
    table.loc[12, "score"] = -99
    table.to_csv("marked.csv", index=False)
    table.iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()}").to_excel("turned.xlsx", index=False)
    assert latentia(family, "fit", "marked.csv", *FITS[family][0], "--missing", -99, "-o", "résumé 1").status == 0
    clean, turned = (latentia("apply", "résumé 1", name, "--json").json[key] for name in ("clean.csv", "turned.xlsx"))
    assert clean == turned and len(set(clean) - {None}) == 2


@pytest.mark.parametrize("family", FITS)
def test_a_model_of_a_file_without_a_header_takes_a_single_line(latentia, family):
    table, key = people().iloc[:, 1:], ANSWERS[family]
    table.to_csv("all.csv", index=False, header=False)
    assert latentia(family, "fit", "all.csv", *FITS[family][0][2 * (family == "tree") :], "-o", "out").status == 0
    table[:1].to_csv("one.csv", index=False, header=False)
    assert (
        latentia("apply", "out", "one.csv", "--json").json[key]
        == latentia("apply", "out", "all.csv", "--json").json[key][:1]
    )


def test_without_a_header_a_gap_does_not_shift_the_columns(latentia):
    Path("all.csv").write_text("red,big,yes\nblue,big,yes\nred,small,no\nblue,small,no\nred,big,yes\n")
    assert latentia("tree", "fit", "all.csv", "--algorithm", "id3", "-o", "out").status == 0
    for line, label in ("red,small", "no"), (",small", "no"), ("blue,big\nred,small", "yes"):
        Path("new.csv").write_text(line)
        assert latentia("apply", "out", "new.csv", "--json").json["labels"][0] == label
    Path("new.csv").write_text("small")
    assert "has no header, and 1 column" in latentia("apply", "out", "new.csv").err


@pytest.mark.parametrize("separator", "\t,;")
def test_empty_lines_part_the_sequences_of_a_table_of_words(latentia, separator):
    text = "word,shape,tag\n" + "the,x,DET\ndog,x,NOUN\n\nDogs,X,NOUN\nbark,x,VERB\nloudly,x,ADV\n\n" * 3
    Path("words.csv").write_text(text.replace(",", separator))
    found = latentia("hmm", "fit", "words.csv", "--target", "tag", "--columns", "word", "--json").json
    assert (found["n_steps"], found["n_sequences"]) == (15, 6)


def test_a_title_above_tokens_is_no_token(latentia):
    Path("tokens.txt").write_text("Tagged sample\n\n" + "the\tDET\ndog\tNOUN\n\n" * 5)
    found = latentia("hmm", "fit", "tokens.txt", "--json").json
    assert (found["n_steps"], found["k"]) == (10, 2)


def test_states_that_differ_only_in_spelling_draw_a_warning(latentia):
    Path("tokens.txt").write_text("the DET\ndog NOUN\n\nthe det\ncat NOUN\n")
    assert "'DET', 'det' differ only in spelling" in latentia("hmm", "fit", "tokens.txt").err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", "[[0, 1, 1, null], [1, 1, 0, 0]]"),
        ("a.json", '[["a", "b", "b"], ["b", "b", "a", "a", "b"]]'),
        ("a.txt", "# sent_id = 1\nthe\tDET\ndog\tNOUN\na\tDET\ncat\tNOUN\n\n" * 2),
    ],
)
def test_two_sequences_written_in_other_ways(latentia, name, text):
    Path(name).write_text(text)
    found = latentia("hmm", "fit", name, "-k", 2, "--starts", 2, "--json").json
    assert (found["n_steps"], found["n_sequences"]) == (8, 2)


def test_commas_that_could_be_decimal_ones_are_pointed_out(latentia):
    Path("a.csv").write_text("1,5\n2,25\n7,5\n8,0\n")
    assert "If they are decimal commas" in latentia("cluster", "fit", "a.csv", "-k", 2).out
    found = latentia("cluster", "fit", "a.csv", "-k", 2, "--separator", ";", "--json").json
    assert sorted(found["centers"]) == [[1.875], [7.75]]
