from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.samples import survey, themed_table


@pytest.fixture
def table(latentia):
    survey()[0].to_csv("survey.csv", index=False)
    return survey()[0]


def test_one_command_writes_everything_and_apply_agrees(latentia, table):
    result = latentia("mixture", "fit", "survey.csv", "-k", "1..3", "--poisson", "visits", "--json", "-o", "out").json
    assert (result["k"], result["n_rows"], result["n_parameters"], len(result["comparison"])) == (2, 400, 17, 3)
    assert result["bic"] == pytest.approx(17 * np.log(400) - 2 * result["log_likelihood"])
    assert "id" not in result["distributions"] and result["weights"] == sorted(result["weights"], reverse=True)
    rows = pd.read_csv("out/rows.csv")
    assert rows["id"].tolist() == table["id"].tolist() and (rows["class"] == survey()[1]).mean() > 0.98
    table.iloc[:, ::-1].rename(columns=str.upper).replace("yes", "YES").to_csv("new.csv", index=False)
    applied = latentia("apply", "out", "new.csv", "--json", "-o", "again").json
    assert applied["log_likelihood"] == pytest.approx(result["log_likelihood"]) and not applied["notes"]
    np.testing.assert_allclose(applied["posterior"], rows[["p_0", "p_1"]], atol=1e-6)
    assert len(latentia("mixture", "sample", "out", "-n", 5).out.splitlines()) == 6


@pytest.mark.parametrize(
    ("save", "flags"),
    [
        (lambda table: table.to_csv("other.csv", index=False, sep=";", decimal=",", encoding="utf-16"), []),
        (lambda table: table.to_csv("other.csv", index=False, na_rep="NA"), []),
        (lambda table: table.to_csv("other.csv", index=False, na_rep="?"), []),
        (lambda table: table.to_csv("other.csv", index=False, na_rep="-99"), ["--missing", "-99"]),
        (lambda table: pd.concat([table[:9].replace("yes", "Yes "), table[9:]]).to_csv("other.csv", index=False), []),
    ],
)
def test_the_same_answers_saved_another_way(latentia, table, save, flags):
    save(table)
    clean = latentia("mixture", "fit", "survey.csv", "-k", 2, "--json").json
    other = latentia("mixture", "fit", "other.csv", "-k", 2, "--json", "-o", "out", *flags).json
    assert other["log_likelihood"] == pytest.approx(clean["log_likelihood"])
    assert latentia("apply", "out", "other.csv", "--json").json["log_likelihood"] == pytest.approx(
        clean["log_likelihood"]
    )


def test_none_and_na_can_be_levels(latentia, table):
    table.replace({"low": "None", "fair": "NA"}).to_csv("other.csv", index=False)
    assert list(latentia("mixture", "fit", "other.csv", "-k", 2, "--json").json["items"]["mood"]) == [
        "good",
        "NA",
        "None",
    ]


def test_a_column_of_counts_stands_for_repeated_rows(latentia, table):
    items = table[["trust", "read", "mood"]]
    items.to_csv("rows.csv", index=False)
    items.value_counts().reset_index().to_csv("counts.csv", index=False)
    rows, counts = (
        latentia("mixture", "fit", *more, "-k", 2, "--json").json
        for more in (["rows.csv"], ["counts.csv", "--weights", "count"])
    )
    assert counts["bic"] == pytest.approx(rows["bic"])


def test_documents_with_one_label_a_class(latentia):
    table = themed_table()
    table.assign(theme=table["theme"].mask(table["theme"].duplicated())).to_csv("themes.csv", index=False)
    result = latentia(
        "mixture", "fit", "themes.csv", "--target", "theme", "--json", "-o", "out", "--figures", "svg"
    ).json
    assert result["classes"] == ["farm", "music", "sea"] and result["n_labelled"] == 3
    assert pd.read_csv("out/rows.csv")["class"].tolist() == table["theme"].tolist()
    assert latentia("apply", "out", "themes.csv", "--json").json["labels"] == table["theme"].tolist()
    assert Path("out/figures/class-2.svg").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "moood"], "Did you mean 'mood'"),
        (["--weights", "age"], "weight in data row 6"),
        (["--poisson", "mood"], "'mood' holds no numbers"),
        (["-k", "0"], "from 1 to 1,000"),
        (["--ignore", "trust,vote,read,mood,age,visits"], "no column can be modelled"),
    ],
)
def test_bad_flags_are_named(latentia, table, flags, message):
    outcome = latentia("mixture", "fit", "survey.csv", *flags)
    assert outcome.status == 2 and message in outcome.err


def test_a_column_of_counts_may_be_ignored(latentia):
    survey(60)[0].to_csv("counts.csv", index=False)
    fit = "mixture", "fit", "counts.csv", "-k", 1, "--ignore", "visits", "--json"
    assert latentia(*fit, "--poisson", "visits").json["bic"] == latentia(*fit).json["bic"]
