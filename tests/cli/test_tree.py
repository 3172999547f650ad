from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

TUMORS = Path(__file__).parents[2] / "examples" / "tumors.csv"
WORKED = "tree", "fit", TUMORS, "--target", "Malignant", "--algorithm", "id3"
MARKUP = '=</script><img src=x onerror="window.hacked=1">\\N&amp;$x$'


def test_the_worked_example(latentia):
    found = latentia(*WORKED, "--json").json
    assert (found["n_rows"], found["n_leaves"], found["root"]["attribute"]) == (12, 5, "Vaccination")
    figures = found["entropy"], found["root"]["gain"], found["training_error"], found["baseline_accuracy"]
    assert figures == pytest.approx((0.9799, 0.4764, 1 / 12, 7 / 12), abs=5e-5)
    said = latentia(*WORKED, "-o", "out").out
    assert "0.4764  Vaccination (chosen)" in said
    assert "4  |  |  Age > 7.5 -> 1 (3 rows, 100% right)" in said
    assert Path("out/tree.txt").read_text() in said
    assert "0.2917  Age at 7.5 (chosen)" in latentia("tree", "show", "out", "--node", 1).out
    assert latentia("tree", "show", "out", "--gains").out.count("(chosen)") == 3
    assert latentia("tree", "show", "out", "--rules").out.startswith("If Vaccination is 1, then Malignant is 0 (5 rows")
    rows = pd.read_csv("out/rows.csv")
    assert rows.index[rows["predicted"] != rows["Malignant"]].tolist() == [10]
    assert pd.read_csv("out/rules.csv")["support"].tolist() == [5, 3, 2, 1, 1]
    assert pd.read_csv("out/confusion.csv").groupby("actual")["rows"].sum().tolist() == [7, 5]


@pytest.mark.parametrize("name", ["weather_nominal.csv", "weather_numeric.csv"])
@pytest.mark.parametrize("algorithm", ["id3", "c4.5"])
def test_the_weather(latentia, data, name, algorithm):
    found = latentia("tree", "fit", data.parent / "trees" / name, "--algorithm", algorithm, "--json").json
    assert (found["root"]["attribute"], found["n_leaves"], found["training_error"]) == ("outlook", 5, 0)
    assert (found["entropy"], found["root"]["gain"]) == pytest.approx((0.9403, 0.2467), abs=5e-5)


def test_apply_and_explain(latentia):
    latentia(*WORKED, "-o", "out")
    Path("new.csv").write_text("tumor site;vaccination;age;Malignant\nchest;0;7,2;1\nToe;0;6;1\n;1;;\nKnee;0;9;2\n")
    outcome = latentia("apply", "out", "new.csv", "--json", "-o", "new")
    assert (outcome.json["labels"], outcome.json["accuracy"]) == ([1, 0, 0, 1], pytest.approx(1 / 3))
    assert "'Toe'" in outcome.err
    assert pd.read_csv("new/applied_classes.csv")["node"].tolist() == [5, 3, 2, 4]
    assert latentia("tree", "explain", "out", "new.csv", "--row", 3, "--json").json["nodes"] == [0, 1, 4]
    found = latentia("tree", "explain", "out", "--given", "Vaccination=0", "--json").json
    assert (found["nodes"], found["probabilities"]) == ([0, 1], pytest.approx([2 / 7, 5 / 7]))
    assert "from 0 to 3" in latentia("tree", "explain", "out", "new.csv", "--row", 4).err


def test_cross_validation_holds_rows_out_and_ignores_the_threads(latentia):
    generator = np.random.default_rng(0)
    pd.DataFrame({"x": generator.random(400), "y": generator.choice(["a", "b"], 400)}).to_csv("noise.csv", index=False)
    command = "tree", "fit", "noise.csv", "--algorithm", "id3", "--reuse-numbers", "--json", "--threads"
    one, two = latentia(*command, 1).json, latentia(*command, 2).json
    assert one == two
    assert one["training_error"] == 0
    assert 0.4 < one["cross_validation"]["accuracy"] < 0.6


@pytest.mark.parametrize(
    ("change", "flags", "status", "said"),
    [
        ({"id": range(40)}, [], 0, "looking like an id: 'id'"),
        (
            {"who": [f"p{at // 3 * 2 + at % 3 // 2}" for at in range(40)]},
            [],
            0,
            "'who' looks like an id, with 27 levels",
        ),
        ({"y": ["a", "", "b", "?"] * 10}, [], 0, "Left out 20 rows with no class"),
        ({"y": "a"}, [], 0, "the one class 'a'"),
        ({"y": ""}, [], 2, "the target 'y' is empty"),
        ({"y": np.arange(40) / 7}, [], 0, "'y' is predicted as a number"),
        ({"y": range(100, 140)}, [], 0, "no better than always answering with the mean"),
        ({"y": [f"{at},5" for at in range(39)] + ["n/a"]}, [], 0, "mean 19.5 and"),
        ({"y": np.arange(40) / 7}, ["--confidence", "0.1"], 2, "--confidence is for classes"),
        ({"y": [1, 2, 1, 3] * 10}, [], 0, "taken as classes (--numeric y grows a regression tree)"),
        ({"y": [1, 2, 1, 3] * 10}, ["--numeric", "y"], 0, "x > 3 -> 2.5"),
        ({}, ["--numeric", "y"], 2, "holds no numbers"),
        ({"y": np.arange(40) / 7}, ["--categorical", "y"], 0, "no better than"),
        ({"y": [f"p{at}" for at in range(40)]}, [], 2, "like an id"),
        ({"doors": ["2", "3", "4", "5more"] * 10}, [], 0, "'doors': it mixes numbers with '5more'."),
        ({}, ["--ignore", "x"], 2, "no column can be modelled"),
        ({}, ["--class-weight", "c=2"], 2, "no class 'c'"),
        ({}, ["--class-weight", "heavy"], 2, "CLASS=WEIGHT"),
        ({}, ["--class-weight", "a=3"], 0, "all rows (weight 80)"),
        ({}, ["--folds", "1"], 2, "at least 2"),
    ],
)
def test_what_users_bring(latentia, change, flags, status, said):
    pd.DataFrame({"x": [1, 5] * 20, "y": ["a", "b"] * 20} | change).to_csv("in.csv", index=False)
    outcome = latentia("tree", "fit", "in.csv", "--target", "y", "-o", "out", *flags)
    assert outcome.status == status
    assert said in outcome.out + outcome.err


def test_probabilities_are_judged(latentia):
    generator = np.random.default_rng(0)
    x = generator.integers(0, 2, 2000)
    table = pd.DataFrame({"x": x, "noise": generator.random(2000), "y": generator.random(2000) < 0.2 + 0.6 * x})
    table.to_csv("in.csv", index=False)
    found = latentia("tree", "fit", "in.csv", "--folds", 3, "--json", "-o", "out").json
    applied = latentia("apply", "out", "in.csv", "--json").json
    for own in found, applied:
        assert (own["log_loss"], own["auc"]) == pytest.approx((0.5, 0.8), abs=0.02)  # those of the true model
    assert f"Log loss {found['log_loss']:.3f}" in latentia("tree", "show", "out").out
    page = Path("out/report.html").read_text("utf-8")
    assert all(f'data-name="{name}"' in page for name in ("roc", "calibration", "sizes"))


def test_a_number_from_file_to_prediction(latentia):
    generator = np.random.default_rng(0)
    x = generator.integers(0, 10, 600)
    pd.DataFrame({"x": x, "visits": generator.poisson(np.where(x > 4, 40, 10))}).to_csv("in.csv", index=False)
    found = latentia("tree", "fit", "in.csv", "--json", "-o", "out").json
    assert (found["n_leaves"], found["root"]["threshold"]) == (2, 4.5)
    assert (found["r2"], found["rmse"]) == pytest.approx((0.9, 5), rel=0.06)
    shown = latentia("tree", "show", "out", "--node", 1, "--json").json
    assert (shown["r2"], shown["nodes"][0]["mean"]) == (found["r2"], pytest.approx(10, abs=0.5))
    assert "then visits is about" in latentia("tree", "show", "out", "--rules", "--gains").out
    assert latentia("tree", "explain", "out", "--given", "x=7", "--json").json["value"] == pytest.approx(40, abs=1)
    applied = latentia("apply", "out", "in.csv", "--json").json
    assert applied["r2"] == pytest.approx(found["training_r2"])
    assert applied["predictions"] == pytest.approx(pd.read_csv("out/rows.csv")["predicted"].tolist())


@pytest.fixture
def marked_up(latentia):
    table = pd.read_csv(TUMORS).rename(columns={"Age": MARKUP})
    table["Malignant"] = table["Malignant"].map({0: "no", 1: MARKUP})
    table.replace("Chest", MARKUP).to_csv("in.csv", index=False)
    assert latentia("tree", "fit", "in.csv", "--algorithm", "id3", "-o", "out", "--figures", "png").status == 0
    return Path("out").absolute()


def test_labels_that_look_like_markup_stay_text(marked_up):
    words = [text.text for text in ElementTree.parse(marked_up / "tree.svg").iterfind(".//{*}text")]
    assert any(word.startswith(MARKUP[:20]) for word in words)
    assert r"onerror=\"window.hacked=1\">\\N&amp;amp;$x$" in (marked_up / "tree.dot").read_text("utf-8")
    assert set(pd.read_csv(marked_up / "rules.csv")["class"]) == {"no", "'" + MARKUP}
    assert "<img" not in (marked_up / "report.html").read_text("utf-8")
