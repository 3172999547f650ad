from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.samples import study, survey, themed_table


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
        (["--covariates", "agee"], "Did you mean 'age'"),
        (["--covariates", "age", "--outcomes", "age"], "both --covariates and --outcomes"),
        (["--outcomes", "mood", "--target", "mood"], "both --target and --outcomes"),
        (["--outcomes", "age", "--categorical", "age"], "the limit is 30"),
        (["--covariance", "round"], "'auto', 'diag', 'tied', 'full'"),
        (["-k", "0"], "from 1 to 1,000"),
        (["--ignore", "trust,vote,read,mood,age,visits"], "no column can be modelled"),
    ],
)
def test_bad_flags_are_named(latentia, table, flags, message):
    outcome = latentia("mixture", "fit", "survey.csv", *flags)
    assert outcome.status == 2 and message in outcome.err


def test_a_whole_study_in_one_command(latentia):
    table = study(600, weighted=True)[0].rename(columns={"income": "<b>income"})
    table["group"] = table["group"].map({0: "town", 1: "<i>village"})
    table.loc[:9, "x"] = np.nan
    table.to_csv("study.csv", index=False)
    flags = "--covariates", "x,group", "--outcomes", "<b>income,member", "--weights", "weight", "--starts", 8
    result = latentia(
        "mixture", "fit", "study.csv", "-k", "2,3", *flags, "--json", "-o", "out", "--figures", "svg"
    ).json
    assert (result["k"], result["n_rows"], result["n_parameters"], result["robust"]) == (3, 590, 30, True)
    assert list(result["distributions"]) == [f"q{at}" for at in range(8)]
    assert [row["term"] for row in result["tests"]] == ["x", "group", "<b>income", "member"]
    for name in "coefficients", "outcomes":
        np.testing.assert_allclose(pd.read_csv(f"out/{name}.csv")["se"], [row["se"] for row in result[name]])
    assert pd.read_csv("out/items.csv")["se"][:3].tolist() == pytest.approx(
        result["standard_errors"]["items"]["q0"]["0"]
    )
    page = Path("out/report.html").read_text("utf-8")
    assert "Odds ratios" in page and "robust to the weights" in page and "<b>income" not in page and "<i>v" not in page
    assert Path("out/figures/covariate-1.svg").exists() and len(pd.read_csv("out/residuals.csv")) == 28
    applied = latentia("apply", "out", "study.csv", "--json").json
    np.testing.assert_allclose(applied["posterior"], pd.read_csv("out/rows.csv")[["p_0", "p_1", "p_2"]], atol=1e-6)
    table.drop(columns="x").to_csv("less.csv", index=False)
    assert "lacks the model's covariates 'x'" in latentia("apply", "out", "less.csv").err
    printed = latentia("mixture", "fit", "study.csv", "-k", 3, *flags).out
    assert "odds ratio against class 0" in printed and "leaves out 10 rows with a gap in 'x'" in printed


@pytest.mark.parametrize("k", [25, 1000])
def test_the_page_holds_as_many_classes_as_a_model_may_have(latentia, k):
    kinds = np.repeat(np.arange(k), 4)
    table = pd.DataFrame(
        {"kind": [f"k{kind}" for kind in kinds], "odd": kinds % 2, "size": kinds + np.tile([0.1, 0.2], 2 * k)}
    )
    table.to_csv("many.csv", index=False)
    assert latentia("mixture", "fit", "many.csv", "--target", "kind", "--json", "-o", "out").json["k"] == k
    page = Path("out/report.html").read_text("utf-8")
    assert "the 24 largest classes" in page and len(page) < 1e6 and len(pd.read_csv("out/classes.csv")) == k


def test_one_correlated_cloud_is_one_class(latentia):
    cloud = np.random.default_rng(0).multivariate_normal(np.zeros(3), 0.6 + 0.4 * np.eye(3), 500)
    pd.DataFrame(cloud, columns=list("abc")).to_csv("cloud.csv", index=False)
    fit = "mixture", "fit", "cloud.csv", "-k", "1..3", "--starts", 8
    result = latentia(*fit, "--json").json
    assert (result["k"], result["covariance"]) == (1, "full") and "BIC chose full covariance" in latentia(*fit).out
    assert latentia(*fit, "--covariance", "diag", "--json").json["k"] == 3


def test_a_column_of_counts_may_be_ignored(latentia):
    survey(60)[0].to_csv("counts.csv", index=False)
    fit = "mixture", "fit", "counts.csv", "-k", 1, "--ignore", "visits", "--json"
    assert latentia(*fit, "--poisson", "visits").json["bic"] == latentia(*fit).json["bic"]
