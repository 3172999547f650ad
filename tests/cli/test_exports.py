"""Survey exports, workbooks, ids, weights and times, through every family that they can affect."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

CASES = Path(__file__).parents[1] / "files" / "tables"
FITS = {
    "mixture": (["-k", 2, "--starts", 8], "log_likelihood"),
    "hmm": (["-k", 2, "--starts", 8], "log_likelihood"),
    "tree": (["--folds", 0], "training_error"),
    "network": ([], "log_likelihood"),
    "cluster": (["-k", 2], "inertia"),
}
OF_CATEGORIES = "mixture", "hmm", "tree", "network"


@pytest.fixture
def fit(latentia):
    def run(family, name, *flags):
        path = name if Path(name).exists() else CASES / name
        return latentia(family, "fit", path, *FITS[family][0], *flags, "--json").json

    return run


@pytest.fixture
def score(fit):
    return lambda family, *arguments: pytest.approx(fit(family, *arguments)[FITS[family][1]], abs=1e-3)


def case(name):
    return pd.read_csv(CASES / name, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("family", OF_CATEGORIES)
@pytest.mark.parametrize(
    ("name", "clean"),
    [
        ("ticks2.csv", "ticks2_no.csv"),
        ("qualtrics.csv", "qualtrics_clean.csv"),
        ("qualtrics_labels.csv", "qualtrics_clean.csv"),
        ("qualtrics_codes.csv", "qualtrics_clean.csv"),
        ("dup_id.csv", "private_tab.csv"),
    ],
)
def test_an_export_gives_the_clean_files_model(score, family, name, clean):
    whole_tree = ["--algorithm", "id3", "--reuse-numbers"]  # which fits codes and labels alike
    flags = ["--target", "Q1", *whole_tree] if family == "tree" and "qualtrics" in name else []
    assert score(family, name, *flags).expected == score(family, clean, *flags)


@pytest.mark.parametrize("family", OF_CATEGORIES)
def test_surveymonkeys_second_row_names_the_boxes(score, family):
    table = pd.read_csv(CASES / "monkey.csv", skiprows=2, names=["id", "trust", "bus", "train", "car", "happy"])
    table.fillna("no").to_csv("clean.csv", index=False)
    assert score(family, "monkey.csv").expected == score(family, "clean.csv")


@pytest.mark.parametrize(("name", "sizes"), [("ticks2.csv", "1..2"), ("dup_id.csv", "1..3"), ("qualtrics.csv", "1..3")])
def test_the_two_classes_are_found(latentia, name, sizes):
    assert latentia("mixture", "fit", CASES / name, "-k", sizes, "--json").json["k"] == 2


@pytest.mark.parametrize("name", ["ticks_tree.csv", "likert_long.csv", "merged.xlsx"])
def test_a_tree_makes_no_errors(fit, name):
    assert fit("tree", name)["training_error"] == 0


def test_a_tick_box_can_be_a_trees_target(fit, latentia):
    case("ticks_tree.csv").replace({"buys": {"yes": "x", "no": ""}}).to_csv("a.csv", index=False)
    assert fit("tree", "a.csv", "-o", "out")["classes"] == ["no", "yes"]
    assert latentia("apply", "out", "a.csv", "--json").json["labels"][:2] == ["no", "yes"]


def with_lists():
    table = case("ticks2.csv")
    lists = [", ".join(name for name in ("bus", "train", "car", "bike") if row[name]) for _, row in table.iterrows()]
    return table[["id", "age_band"]].assign(travel=lists)


@pytest.mark.parametrize("family", OF_CATEGORIES)
def test_several_choices_in_a_cell_are_tick_boxes(score, family):
    with_lists().to_csv("lists.csv", index=False)
    flags = ["--target", "age_band"] if family == "tree" else []
    assert score(family, "lists.csv", *flags).expected == score(family, "ticks2_no.csv", *flags)


@pytest.mark.parametrize(
    ("family", "listed"), [*((own, False) for own in FITS), *((own, True) for own in OF_CATEGORIES)]
)
def test_apply_reads_boxes_as_the_fit_did(fit, latentia, family, listed):
    """One row cannot show that a column is a box, nor what its choices are."""
    table = (with_lists() if listed else case("ticks2.csv").replace("x", "1")).assign(
        kind=case("ticks_tree.csv")["buys"]
    )
    table.to_csv("all.csv", index=False)
    table[:1].to_csv("one.csv", index=False)
    clean = case("ticks2.csv").assign(kind=table["kind"])[:1]
    boxes = ["bus", "train", "car", "bike"]
    clean[boxes] = np.where(clean[boxes] == "x", *(("1", "0") if family == "cluster" else ("yes", "no")))
    clean.rename(columns={name: f"travel [{name}]" for name in boxes if listed}).to_csv("clean.csv", index=False)
    fit(family, "all.csv", "-o", "out")
    found, expected = (latentia("apply", "out", name, "--json") for name in ("one.csv", "clean.csv"))
    assert found.json == expected.json and "Warning" not in found.err


def test_a_given_graph_takes_tick_boxes_too(score):
    edges = "--edges", "bus->train,bus->car"
    assert score("network", "ticks2.csv", *edges).expected == score("network", "ticks2_no.csv", *edges)


@pytest.mark.parametrize("family", OF_CATEGORIES)
def test_the_page_has_the_questions_wording_and_none_of_the_platforms_cells(fit, family):
    fit(family, "qualtrics.csv", "-o", "out", *(["--target", "Q3"] if family == "tree" else []))
    page = Path("out/report.html").read_text("utf-8")
    assert "Do you trust the council?" in page and "@example.org" not in page and "192.0.2" not in page


@pytest.mark.parametrize("family", FITS)
def test_no_name_or_address_reaches_a_page_or_a_model_file(fit, family):
    case("dup_id.csv").assign(id=lambda table: table["email"], town="Little Secret").to_csv("a.csv", index=False)
    fit(family, "a.csv", "-o", "out", "--ignore", "town", *(["--target", "label"] if family == "tree" else []))
    with zipfile.ZipFile("out/model.latentia") as bundle:
        shown = Path("out/report.html").read_bytes() + b"".join(map(bundle.read, bundle.namelist()))
    assert not any(secret in shown for secret in (b"Respondent ", b"@example.org", b"Little Secret"))


def test_a_clusters_examples_are_named_by_a_harmless_id(fit):
    case("private_tab.csv").assign(code=[f"K{row * 7}z" for row in range(60)]).to_csv("a.csv", index=False)
    fit("cluster", "a.csv", "-o", "out")
    assert Path("out/report.html").read_text("utf-8").count("z</td>") == 12


@pytest.mark.parametrize("family", ["mixture", "hmm", "cluster"])
def test_subtotals_and_hidden_or_far_cells_are_no_data(score, latentia, family):
    table = case("subtotal.csv")
    table[~table["shop"].str.contains("Total")].to_csv("clean.csv", index=False)
    assert score(family, "subtotal.csv").expected == score(family, "clean.csv")
    assert "3 rows of totals" in latentia(family, "fit", CASES / "subtotal.csv", "-k", 2).out
    for name in "hidden_sheet.xlsx", "far3.xlsx":
        pd.read_excel(CASES / name, sheet_name=0).to_csv("clean.csv", index=False)
        assert score(family, name).expected == score(family, "clean.csv")


def test_an_arff_files_date_pattern_is_used(latentia):
    assert latentia("topics", "fit", CASES / "dated.arff", "-k", 2, "--time", "d", "-o", "out").status == 0
    assert "2020-01-08" in Path("out/document_topics.csv").read_text("utf-8")


def test_a_guessed_time_orders_the_rows(latentia):
    assert latentia("hmm", "fit", CASES / "newest_first.csv", "-k", 2, "--forecast", 2, "-o", "out").status == 0
    assert pd.read_csv("out/forecast.csv")["flow_mean"].between(28, 32).all()
    steps = pd.read_csv("out/steps.csv")
    assert steps["date"].is_monotonic_decreasing and steps.groupby(steps["flow"] > 20)["state"].nunique().max() == 1


@pytest.mark.parametrize("flags", [["--sequence", "id", "--time", "wave"], []])
def test_an_absent_wave_is_a_missing_step(fit, flags):
    moves = np.array(fit("hmm", "panel_absent_waves.csv", *flags)["transition"])
    assert sorted([moves[0, 1], moves[1, 0]]) == pytest.approx([0.107, 0.117], abs=0.002)


def test_days_pass_in_a_gap_and_stations_are_sequences(fit, latentia):
    assert fit("hmm", "date_gap.csv", "--time", "date", "--columns", "flow", "-o", "out")["n_steps"] == 80
    assert fit("hmm", "panel.csv", "--time", "date", "--columns", "flow")["n_sequences"] == 2
    Path("two.csv").write_text("date,flow\n2024-01-06,10\n2024-01-01,10\n")
    assert latentia("apply", "out", "two.csv", "--json").json["n_steps"] == 6  # by the model's grid
    case("panel.csv").drop(columns="station").to_csv("mixed.csv", index=False)
    refusal = latentia("hmm", "fit", "mixed.csv", "-k", 2)
    assert refusal.status == 2 and "rows 1 and 2" in refusal.err and "--sequence" in refusal.err
    assert fit("hmm", "mixed.csv", "--ignore", "date")["n_steps"] == 80


def survey(n_rows=300):
    generator = np.random.default_rng(0)
    group = generator.random(n_rows) < 0.4
    table = pd.DataFrame(
        {f"q{at}": np.where(group ^ (generator.random(n_rows) < 0.15), "yes", "no") for at in range(4)}
    )
    return table.assign(x=generator.normal(3 * group).round(2), y=generator.normal(size=n_rows).round(2))


@pytest.mark.parametrize("family", ["mixture", "tree", "network", "cluster"])
def test_the_unit_of_sampling_weights_changes_nothing(fit, family):
    weights = np.random.default_rng(1).lognormal(0, 0.7, 300).round(2)
    flags = {"mixture": ["--bootstrap", 20], "tree": ["--target", "q0"]}.get(family, [])
    found = []
    for factor in 1, 1000:
        survey().assign(wt=(weights * factor).round(2)).to_csv("a.csv", index=False)
        found.append(fit(family, "a.csv", "--weights", "wt", *flags, "-o", "out", "--overwrite"))
    assert found[0] == found[1]
    assert "sampling weights in the column “wt”" in Path("out/report.html").read_text("utf-8")
    as_counts = fit(family, "a.csv", "--weights", "wt", *flags, "--weights-are", "counts")
    assert as_counts != found[1]


def test_the_election_study_has_two_classes_and_an_honest_interval(latentia, fit, data):
    path = data.parent / "classes" / "ces11.csv"
    found = latentia(
        "mixture", "fit", path, "--weights", "weight", "-k", "1..3", "--bootstrap", 200, "-o", "out", "--json"
    )
    larger = pd.read_csv("out/classes.csv").iloc[0]
    assert found.json["k"] == 2 and larger["weight"] == pytest.approx(0.628, abs=0.002)
    assert 0.13 < larger["high"] - larger["low"] < 0.2  # 13 to 15 points, times the weights' design effect of √1.37
    table = pd.read_csv(path)
    table.assign(weight=table["weight"] / table["weight"].mean()).to_csv("ces11.csv", index=False)
    for family, key in ("tree", "n_leaves"), ("network", "edges"):
        rescaled = fit(family, "ces11.csv", "--weights", "weight", "--weights-are", "counts")
        assert fit(family, path, "--weights", "weight")[key] == rescaled[key]


@pytest.mark.parametrize("family", FITS)
def test_five_formats_give_one_model(fit, family):
    generator = np.random.default_rng(2)
    scale = ["Disagree", "Neutral", "Agree"]
    table = survey(120).assign(q3=np.array(scale)[generator.integers(0, 3, 120)])
    table.loc[::11, ["q3", "x"]] = None
    table.to_csv("a.csv", index=False)
    table.to_excel("a.xlsx", index=False)
    coded = table.assign(q3=table["q3"].map({level: code for code, level in enumerate(scale, 1)}))
    labels = {"q3": {**dict(enumerate(scale, 1)), 9: "Refused"}}
    pyreadstat.write_sav(coded.fillna({"q3": 9}), "a.sav", variable_value_labels=labels, missing_ranges={"q3": [9]})
    pyreadstat.write_dta(coded, "a.dta", variable_value_labels=labels)
    rdata.write_rds("a.rds", table.astype(dict.fromkeys(["q0", "q1", "q2", "q3"], "category")))
    shutil.copy("a.sav", "misnamed.csv")
    flags = ["--target", "q0"] if family == "tree" else []
    found = [fit(family, name, *flags) for name in ("a.csv", "a.xlsx", "a.sav", "a.dta", "a.rds", "misnamed.csv")]
    assert all(json.dumps(other).replace("misnamed", "a") == json.dumps(found[0]) for other in found)


def test_levels_keep_their_order_in_tables(fit):
    scale = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
    fit("mixture", "qualtrics.csv", "-o", "out", "--order", "Q2=yes,no", "--order", "Q1=high,low")
    items = pd.read_csv("out/items.csv").drop_duplicates(["column", "level"]).groupby("column")
    assert items["level"].agg(list).to_dict() == {"Q1": ["high", "low"], "Q2": ["yes", "no"], "Q3": scale}
    assert items["label"].first()["Q2"] == "Did you vote?"
    assert fit("tree", "qualtrics.csv", "--target", "Q3")["classes"] == scale


@pytest.mark.parametrize("family", FITS)
def test_control_characters_reach_no_terminal_and_no_text_file(latentia, family):
    table = survey(60).replace("yes", "y\x1b[2J\x07\x9bes").rename(columns={"q1": "q\x1b]0;1\x07", "x": "x\x08\x1b"})
    table[["x\x08\x1b", "y", "q0", "q\x1b]0;1\x07", "q2"]].to_csv("a.csv", index=False)
    runs = [
        latentia(family, "fit", "a.csv", *FITS[family][0], "-o", "out"),
        latentia("apply", "out", "a.csv", "-o", "new"),
    ]
    if family in ("mixture", "network"):
        runs += [latentia(family, "sample", "out/model.latentia", *flags) for flags in ([], ["-o", "drawn"])]
    assert [run.status for run in runs] == [0] * len(runs)
    files = [path for path in Path().glob("*/*.*") if path.suffix != ".latentia"]
    texts = {str(path): path.read_text("utf-8") for path in files} | {
        str(at): run.out + run.err for at, run in enumerate(runs)
    }
    assert [name for name, text in texts.items() if set(text) & set("\x1b\x07\x08\x9b")] == []


@pytest.mark.parametrize("family", [*FITS, "topics"])
def test_every_command_names_a_format_that_it_does_not_read(latentia, family):
    Path("survey.db").write_bytes(b"SQLite format 3\0" + bytes(range(256)))
    assert "is an SQLite database" in latentia(family, "fit", "survey.db").err


def test_a_topic_page_shows_no_id_that_is_an_address(latentia):
    table = pd.read_csv(CASES / "qualtrics.csv", skiprows=[1, 2])
    table.rename(columns={"RecipientEmail": "id", "Q4": "text"}).to_csv("a.csv", index=False)
    assert latentia("topics", "fit", "a.csv", "-k", 2, "-o", "out").status == 0
    page = Path("out/report.html").read_text("utf-8")
    assert "@example.org" not in page and "document " in page


def test_a_topic_page_shows_no_title_column(latentia, tmp_path):
    texts = ["bank money loan credit rate", "river water fish boat shore"] * 10
    pd.DataFrame({"title": "Letter of Ann Lee", "text": texts}).to_csv(tmp_path / "a.csv", index=False)
    latentia("topics", "fit", tmp_path / "a.csv", "-k", "2", "-o", tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "<cite>" in page and "Ann Lee" not in page
