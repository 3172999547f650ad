from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from latentia import load
from tests.samples import customers, themed_table


@pytest.fixture
def table(latentia):
    frame = customers().astype({"age": object})
    frame.loc[2, "age"] = "n/a"
    frame.assign(zip="0012", same=1).to_csv("customers.csv", index=False)
    return "customers.csv"


def test_a_table_is_typed_clustered_and_carried_along(latentia, table):
    outcome = latentia("cluster", "fit", table, "-k", "2..6", "--ignore", "income", "-o", "out", "--figures", "svg")
    for said in "'id': it looks like an id", "1 row with gaps (1 in 'age')", "Every measure prefers 3", "report.html":
        assert said in outcome.out
    rows, given = (pd.read_csv(name, dtype=str, keep_default_na=False) for name in ("out/rows.csv", table))
    assert rows[given.columns].equals(given)
    assert (rows[["cluster", "distance"]] != "").all(axis=None)
    assert adjusted_rand_score(*rows.drop(index=2)[["label", "cluster"]].to_numpy().T) == 1
    assert rows["cluster"].replace("", -1).astype(int).tolist() == load("out").labels_.tolist()
    assert Path("out/figures/scatter.svg").is_file()


@pytest.mark.parametrize("metric", ["euclidean", "l1"])
def test_json_has_centres_in_the_original_units(latentia, table, metric):
    flags = "--columns", "age,visits", "--raw", "--standardize", "--metric", metric
    result = latentia("cluster", "fit", table, "-k", 3, *flags, "--json").json
    groups = customers().drop(index=2).groupby("label")[["age", "visits"]]
    expected = groups.median() if metric == "l1" else groups.mean()
    np.testing.assert_allclose(sorted(result["centers"]), sorted(expected.to_numpy().tolist()))
    assert (result["k"], result["n_rows"], result["sizes"]) == (3, 59, [20, 20, 19])
    assert result["total"] == pytest.approx(2) == result["within"] + result["between"]


def test_a_dominant_scale_is_warned_of(latentia, table):
    assert "Column 'income' has 99.9% of the variance" in latentia("cluster", "fit", table, "-k", 3, "--raw").err
    assert "Warning" not in latentia("cluster", "fit", table, "-k", 3).err


def test_apply_matches_columns_by_name(latentia, table):
    latentia("cluster", "fit", table, "-k", 3, "--columns", "age,visits", "--standardize", "-o", "out")
    pd.read_csv(table)[["visits", "age"]].rename(columns=str.upper).to_csv("new.csv", sep=";", decimal=",", index=False)
    labels = latentia("apply", "out", "new.csv", "--json", "-o", "out").json["labels"]
    assert [-1 if label is None else label for label in labels] == load("out").labels_.tolist()
    assert len(pd.read_csv("out/applied_clusters.csv")) == 60


def test_text_and_topic_shares_are_clustered_by_direction(latentia, themed_csv):
    latentia("topics", "fit", themed_csv, "-k", 3, "--iterations", 60, "-o", "topics")
    for source in "topics/document_topics.csv", themed_csv:
        assert latentia("cluster", "fit", source, "-k", "2..4", "--metric", "cosine", "-o", "out").status == 0
        assert adjusted_rand_score(themed_table()["theme"], pd.read_csv("out/rows.csv")["cluster"]) == 1
    assert latentia("apply", "out", themed_csv, "--json").json["labels"] == load("out").labels_.tolist()
    assert "ship" in pd.read_csv("out/top_words.csv").query("rank < 3")["word"].tolist()


@pytest.mark.parametrize("content", ["x\n1\n", "x\n1\n1\n5\n", "x,y\n0,0\n0,0\n", "x,y,z\n1,2,3\n4,5,6\n7,8,1e-9\n"])
@pytest.mark.parametrize("flags", [[], ["--metric", "l1", "--standardize"]])
def test_the_smallest_tables_have_a_report_with_no_nan(latentia, content, flags):
    Path("a.csv").write_text(content)
    assert latentia("cluster", "fit", "a.csv", *flags, "-o", "out", "--json").json["k"] >= 1
    assert "nan" not in Path("out/report.html").read_text("utf-8").lower()


def test_users_text_stays_text(latentia):
    hostile = "</script><img src=x onerror=alert(1)>"
    pd.DataFrame({hostile: [1, 2, 9.5], "y": [1, 2, 9], "name": ["=SUM(1)", hostile, "b"]}).to_csv("a.csv", index=False)
    latentia("cluster", "fit", "a.csv", "-k", 2, "-o", "out")
    assert "<img" not in Path("out/report.html").read_text("utf-8")
    assert pd.read_csv("out/rows.csv")["name"][0] == "'=SUM(1)"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-k 0", "whole number"),
        ("-k 61", "there are 60"),
        ("--raw --columns region", "'region' does not hold numbers"),
        ("--columns agee", "Did you mean 'age'"),
        ("--raw --ignore age,visits,income,same,label", "no column holds numbers"),
        ("--numeric region", "'region' holds no numbers"),
        ("--bootstrap -1", "--bootstrap"),
        ("--figures png", "-o FOLDER"),
    ],
)
def test_bad_usage_gets_a_message_and_status_2(latentia, table, flags, message):
    outcome = latentia("cluster", "fit", table, *flags.split())
    assert outcome.status == 2
    assert message in outcome.err


def test_apply_remembers_the_decimal_sign(latentia):
    Path("old.tsv").write_text("size\tincome\n1,5\t1.250\n2,5\t1.500\n9,1\t31.000\n")
    Path("new.tsv").write_text("size\tincome\n09\t30.750\n")
    latentia("cluster", "fit", "old.tsv", "-k", 2, "-o", "out")
    assert latentia("apply", "out", "new.tsv", "--json").json["labels"] == [1]
    assert pd.read_csv("out/rows.csv")["income"].tolist() == [1250, 1500, 31000]
