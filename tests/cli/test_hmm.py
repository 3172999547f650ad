import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.samples import weather

EXAMPLE = Path(__file__).parents[2] / "examples" / "hmm-paras"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(EXAMPLE, tmp_path / "given"))


def test_the_worked_example(latentia):
    result = latentia("hmm", "decode", EXAMPLE, "--states", "Politics,Sports,Economics", "-o", "out", "--json").json
    assert (result["log_likelihood"], result["path_log_probability"]) == pytest.approx((-175.258234, -183.870776))
    assert result["posterior"][0] == pytest.approx([0.156598, 0.811270, 0.032133], abs=1e-6)
    assert len(result["path"]) == 128 and "count from 1" in " ".join(result["notes"])
    assert all("Economics" in Path("out", name).read_text("utf-8") for name in ("posterior.svg", "viterbi.svg"))
    assert latentia("hmm", "decode", EXAMPLE, "--figures", "png", "-o", "out").status == 0
    assert Path("out/posterior.png").read_bytes().startswith(b"\x89PNG")
    assert latentia("apply", "out", EXAMPLE / "tokens.txt", "--json").json["path"] == result["path"]


DIALECTS = {
    "octave": lambda values: (
        "# Created by Octave\n# name: x\n# type: matrix\n" + "\n".join(" " + " ".join(map(str, row)) for row in values)
    ),
    "savetxt": lambda values: "\n".join(" ".join(f"{value:.18e}" for value in row) for row in values),
    "repr": lambda values: repr(values),
    "print": lambda values: str(values),
    "typed": lambda values: "x = [" + "; ".join(", ".join(map(str, row)) for row in values) + "];",
    "spreadsheet": lambda values: (
        "\ufeff" + "\r\n".join(";".join(str(value).replace(".", ",") for value in row) for row in values)
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_parameters_as_people_write_them(latentia, folder, dialect):
    for name in "prior", "transition", "emission":
        path = folder / f"{name}.txt"
        path.write_text(DIALECTS[dialect](np.loadtxt(path, ndmin=2)), "utf-8")
    assert latentia("hmm", "decode", folder, "--json").json["log_likelihood"] == pytest.approx(-175.258234)


@pytest.mark.parametrize("write", ["\n".join, " ".join, ",".join, lambda tokens: f"[{', '.join(tokens)}]"])
def test_tokens_may_count_from_0(latentia, folder, write):
    (folder / "tokens.txt").write_text(write([f"{token - 1:.0f}" for token in np.loadtxt(folder / "tokens.txt")]))
    result = latentia("hmm", "decode", folder, "--json").json
    assert result["log_likelihood"] == pytest.approx(-175.258234) and "count from 0" in " ".join(result["notes"])


def test_tokens_that_do_not_tell_need_a_flag(latentia, folder):
    (folder / "tokens.txt").write_text("1 2 3 4 2")
    assert "--first-token" in latentia("hmm", "decode", folder).err
    scores = {latentia("hmm", "decode", folder, "--first-token", n, "--json").json["log_likelihood"] for n in (0, 1)}
    assert len(scores) == 2


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("transition", "1 0 0\n0 1 0\n0.5 0.2 0.2", "0.9"),
        ("transition", "1 0 0\n0 1\n0 0 1", "line 2"),
        ("prior", "0.5 0.5", "shape"),
        ("tokens", "1 5 9", "unknown symbol '9' at step 2"),
    ],
)
def test_a_bad_file_is_named(latentia, folder, name, text, message):
    (folder / f"{name}.txt").write_text(text)
    outcome = latentia("hmm", "decode", folder)
    assert outcome.status == 2 and message in outcome.err and ".txt" in outcome.err


def test_rows_in_any_order_are_put_into_their_sequences(latentia):
    flags = "-k", "1..3", "--sequence", "station", "--time", "day", "--columns", "wind,pressure", "--json", "-o"
    weather().to_csv("sorted.csv", index=False)
    mixed = weather().sample(frac=1, random_state=0)
    mixed.to_csv("mixed.csv", index=False, sep=";", decimal=",")
    first, second = (latentia("hmm", "fit", f"{name}.csv", *flags, name).json for name in ("sorted", "mixed"))
    assert first["k"] == 2 and first["log_likelihood"] == pytest.approx(second["log_likelihood"])
    states = pd.read_csv("mixed/steps.csv")["state"]
    assert abs(np.corrcoef(states, mixed.index // 15 % 2)[0, 1]) == pytest.approx(1)
    assert latentia("apply", "sorted", "mixed.csv", "--json").json["log_likelihood"] == pytest.approx(
        first["log_likelihood"]
    )


def test_tokens_fasta_and_a_table_give_one_answer(latentia):
    parts = "ACACACACGTGTGTGGTT", "GTTGTGACACCA"
    Path("a.fa").write_text(f">one\n{parts[0][:9]}\n{parts[0][9:].lower()}\n>two\n{parts[1]}\n")
    Path("a.txt").write_text("\n\n".join(map("\n".join, parts)))
    pd.DataFrame({"sequence": [0] * 18 + [1] * 12, "base": list("".join(parts))}).to_csv("a.csv", index=False)
    runs = ["a.fa"], ["a.txt"], ["a.csv", "--sequence", "sequence"]
    scores = [latentia("hmm", "fit", *run, "-k", 2, "--json").json["log_likelihood"] for run in runs]
    assert scores == pytest.approx([scores[0]] * 3)


def test_the_phage_genome(latentia, data):
    result = latentia("hmm", "fit", data.parent / "sequences" / "lambda_phage.fa", "-k", 2, "--json").json
    assert result["log_likelihood"] == pytest.approx(-66678.0713, abs=0.01)


def test_a_counted_tagger_beats_the_most_frequent_tag(latentia, data):
    assert latentia("hmm", "fit", data.parent / "sequences" / "ewt_dev.tsv", "-o", "out").status == 0
    assert (
        latentia("hmm", "decode", "out", data.parent / "sequences" / "ewt_test.tsv", "--json").json["accuracy"] > 0.89
    )
