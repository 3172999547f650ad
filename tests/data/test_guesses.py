"""Each guess about a table, with the look-alikes that it must leave alone."""

import numpy as np
import pandas as pd
import pytest

from latentia import Dataset, DecisionTree, InputError, NaiveBayesMixture
from latentia.data.choosing import Needs, choose_variables
from latentia.data.dataset import sheet_of
from latentia.data.identity import public_id
from latentia.data.scales import scale_order
from latentia.data.sequences import arrange

NO_YES = "no", "yes"


@pytest.fixture
def read(tmp_path):
    def dataset(content, **options):
        text = content if isinstance(content, str) else pd.DataFrame(content).to_csv(index=False)
        (tmp_path / "a.csv").write_text(text, "utf-8")
        return Dataset.read(tmp_path / "a.csv", **options)

    return dataset


@pytest.fixture
def levels(read):
    return lambda content, **options: {own.name: own.levels for own in read(content, **options).schema.variables}


def beside_a_column(cells):
    return {"k": ["a", "b", "c"] * len(cells), "v": list(cells) * 3}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["x", "", "X"], NO_YES),
        (["1", "", ""], NO_YES),
        (["✓", "NA"], NO_YES),
        (["I agree to be asked again in a year from now", ""], NO_YES),
        (["✓", "✔", "yes", ""], NO_YES),
        (["✓", "✗", ""], 2),
        (["Seattle, Washington", "Washington, Utah", "Salem, Utah", "Salem, Ohio", "Troy, Ohio", "Troy, Utah"], 6),
        (["250", "", ""], None),
        (["0", "", ""], None),
        (["no", ""], ("no",)),
        (["UK"] * 19 + [""], ("UK",)),
        (["yes", "no", ""], NO_YES),
        (["Lyon, France", "Paris, France", "Bonn, Germany", "France", "Germany"], 5),
        (["Yes, often", "Yes, sometimes", "No", "No, never"], 4),
        (["red, big", "red, small", "blue, big", "blue, small"], 4),
        (["a;b;c", "b;a;c", "c;a;b"], 3),
        (["1,5", "2,5", "1", "5", "1,2", "2"], None),
    ],
)
def test_what_is_a_tick_box(levels, cells, expected):
    found = levels(beside_a_column(cells))["v"]
    assert (len(found) if isinstance(expected, int) else found) == expected


def test_a_row_of_empty_boxes_is_a_respondent(read):
    rows = "x,,\n,x,x\n,,\nx,x,\n,,x\n"
    assert (len(read("a,b,c\n" + rows)), len(read("a,b,c\n" + rows + "y,,\n"))) == (5, 5)


def test_the_user_can_keep_a_box_as_it_is_and_name_its_gaps(levels, read):
    assert levels(beside_a_column(["x", ""]), categorical="v")["v"] == ("x",)
    assert levels(beside_a_column(["x", "-99"]), missing="-99")["v"] == ("x",)
    tree = DecisionTree(algorithm="id3").fit(read({"v": ["x", "", "-99"] * 3, "y": list("aba") * 3}, missing="-99"))
    assert [rule.support for rule in tree.rules()] == [4.5, 4.5]


@pytest.mark.parametrize(
    ("cells", "choices"),
    [
        (["Bus;Car", "Car", "Bus;Train", "Train", ""], ["Bus", "Car", "Train"]),
        (["Bus, tram or metro, Car", "Car", "Bus, tram or metro"], ["Bus, tram or metro", "Car"]),
        (["Bus\nCar", "Car", "Bus\nTrain", "Car\nTrain"], ["Bus", "Car", "Train"]),
        (["a, b", "a, c", "b, c", "b, d", "c, d"], ["a", "b", "c", "d"]),
        (["1,2,3", "2", "1,3", "3", "1,2,4", "4"], ["1", "2", "3", "4"]),
    ],
)
def test_listed_choices(levels, cells, choices):
    assert list(levels(beside_a_column(cells)))[1:] == [f"v [{choice}]" for choice in choices]


def test_prose_with_commas_and_a_choice_that_was_written_in_are_no_variables(levels):
    prose = [f"Well, the bus on line {row} was late, and so, again, I had to walk {row * 3} miles" for row in range(30)]
    lists = [*["Bus, Car", "Car", "Bus"] * 9, "Bus", "Car", "Car, my aunt Edna's van"]
    assert list(levels({"prose": prose, "v": lists})) == ["v [Bus]", "v [Car]"]


def test_status_and_progress_are_features_outside_an_export(levels):
    columns = {name: ["a", "b"] * 5 for name in ("Status", "Progress", "Finished", "StartDate", "EndDate")}
    assert list(levels(columns)) == list(columns)
    assert list(levels(columns | {"ResponseId": range(10), "Q1": ["u", "v"] * 5})) == ["Q1"]
    assert list(levels(columns | {"ResponseId": range(10)}, columns="Status")) == ["Status"]


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("site,height,mass\n,cm,(kg)\n", {"height": "height (cm)", "mass": "mass (kg)"}),
        ("site,a,b\nPlace,Tall?,Heavy?\n", {"site": "Place", "a": "Tall?", "b": "Heavy?"}),
        ("Survey\n\nStartDate,Q1,Q2\nStart Date,Tall?,Heavy?\n", {"Q1": "Tall?", "Q2": "Heavy?"}),
        ("V1,Q1,Q2\nResponseID,Tall?,Heavy?\n", {"Q1": "Tall?", "Q2": "Heavy?"}),
    ],
)
def test_further_header_rows_become_labels(read, header, labels):
    data = read(header + "u,1.5,2\nv,2.5,3\n" * 2)
    assert (len(data), data.schema.labels) == (4, labels)


@pytest.mark.parametrize("first", ["w,NA,n/a", "u,refused,refused", "w,,", "w,12 cm,3"])
def test_an_odd_first_row_is_still_data(read, first):
    assert len(read(f"site,a,b\n{first}\n" + "u,1.5,2\nv,2.5,3\n" * 2)) == 5


@pytest.mark.parametrize(
    ("rows", "n_kept"),
    [
        ("a,1\nb,2\nSubtotal,3\nc,5\nSubtotal,5\nd,2\ne,2\nSubtotal,4\nf,1\nGrand Total,13", 6),
        ("Total,10\na,1\nb,2\nc,7", 3),
        ("Total North,3\na,1\nb,2\nTotal South,9\nc,4\nd,5", 4),
        ("Shell,1\nBP,2\nTotal,3\nShell,4\nTotal,9\nBP,2\nTotal,7\nBP,3\nBP,1\nBP,3\nBP,5\nBP,1", 12),
        ("partial,0\npartial,0\ntotal,0\npartial,0\npartial,2\npartial,2\npartial,2\npartial,2", 8),
    ],
)
def test_a_total_must_add_up(read, rows, n_kept):
    assert len(read(f"who,x\n{rows}\n")) == n_kept


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly disagree|Somewhat disagree|Neither agree nor disagree|Agree|Agree strongly",
        "Very dissatisfied|Dissatisfied|Neutral|Satisfied|Very satisfied",
        "Never|Rarely|Sometimes|Often|Always",
        "Never|Less than once a month|Once a week|Daily",
        "Never|Once a month|2-3 times a month|1 to 2 times a week|5+ times a week|Daily",
        "2-3 times a month|1-2 times a week",
        "1. Once a week|2. Once a month",
        "Never|Once in a while|About half the time|Most of the time|Always",
        "Not at all|Several days|More than half the days|Nearly every day",
        "Not at all|Slightly worried|Very worried",
        "Not at all clear|Not so clear|Somewhat clear|Very clear",
        "Strongly disagree (1)|Disagree (2)|Agree (3)",
        "$500k|$1M|$2 million",
        "500m|800m|1500",
        "low|med|high|vhigh",
        "Poor|Fair|Good|Very good|Excellent",
        "Not at all worried|Not very worried|Somewhat worried|Extremely worried",
        "Under 18|18-24|25-64|65+",
        "Less than $9,000|$9,000 to $19,999|$20,000 to $99,999|$100k or more",
        "Less than 6 months|6-12 months|1-2 years|More than 2 years",
        "1 Extremely well|2 Quite well|10 Not well",
    ],
)
def test_scales_are_put_in_order(scale):
    levels = scale.split("|")
    assert scale_order(sorted([*levels, "Don't know"])) == ((*levels, "Don't know"), len(levels))


def test_other_levels_have_no_order_but_the_users(read, levels):
    assert scale_order(["high", "low", "tide"]) == (("high", "low", "tide"), 0)
    table = {"v": ["S", "M", "L, or more", "other"]}
    variable = read(table, order=["v=s,M,L, or more"]).schema.variables[0]
    assert (variable.levels, variable.n_ordered) == (("S", "M", "L, or more", "other"), 3)
    with pytest.raises(InputError, match="has no level 'XL'"):
        levels(table, order={"v": ["S", "XL"]})
    frame = pd.DataFrame({"v": ["low", "high"], "w": pd.Categorical(["b", "a"], ["b", "a"], ordered=True)})
    assert [(own.levels, own.n_ordered) for own in Dataset.from_frame(frame).schema.variables] == [
        (("high", "low"), 0),
        (("b", "a"), 2),
    ]


def test_ids_with_some_repeats(levels):
    rows = np.array([*range(38), 5, 5])
    table = {
        "n": rows + 1,
        "who": [f"Person{chr(65 + row % 26)} {row}" for row in rows],
        "contact": [f"p{row % 4}@example.org" for row in rows],
        "from": [f"192.168.100.{100 + row % 5}" for row in rows],
        "lives": [f"{row % 6 + 1} High Street, Little Town, Far Shire" for row in rows],
        "Phone": 4155550100 + rows * 37,
        "income": rows**3,
        "Name": ["setosa", "virginica"] * 20,
        "page": ["https://example.org/a", "https://example.org/b"] * 20,
    }
    assert list(levels(table)) == ["income", "Name", "page"]


def test_a_panels_subjects_and_time_are_no_variables(levels):
    generator = np.random.default_rng(0)
    table = {"zq": np.repeat(generator.choice(999, 30, False), 4), "year": [2001, 2002, 2003, 2004] * 30}
    table["x"] = generator.integers(0, 40, 120)
    assert list(levels(table)) == ["x"]
    assert list(levels(table, numeric="year")) == ["year", "x"]
    assert list(levels(table | {"year": generator.permutation(table["year"])})) == ["zq", "year", "x"]
    assert list(levels({"age": table["zq"], "year": table["year"], "x": table["x"]})) == ["age", "year", "x"]


def test_the_wage_panel(data):
    names = [own.name for own in Dataset.read(data.parent / "sequences" / "wagepan.csv").schema.variables]
    assert names == ["lwage", "union", "married", "hours"]


CROSSED = {"a": list("uuvv"), "b": list("xyxy")}
RESPONDENTS = {"a": list("uuuv"), "b": list("xxyy")}


@pytest.mark.parametrize(
    ("table", "name", "weights", "kind"),
    [
        (RESPONDENTS, "wt", [0.5, 1.5, 1, 1], "sampling"),
        (RESPONDENTS, "expansion", [500, 1500, 1000, 1000], "sampling"),
        (RESPONDENTS, "weight", [1, 2, 3, 1], "counts"),
        (RESPONDENTS, "count", [500, 1500, 1000, 1000], "counts"),
        (CROSSED, "people", [512_000, 313_000, 89_000, 19_000], "counts"),
        (CROSSED, "weight", [512_000, 313_000, 89_000, 19_000], None),
        (CROSSED, "freq", [0.1, 0.2, 0.3, 0.4], None),
        (RESPONDENTS, "z", [20, 30, 25, 40], None),
    ],
)
def test_counts_are_told_from_sampling_weights(read, table, name, weights, kind):
    if kind is None:
        with pytest.raises(InputError, match="weights_are='counts'"):
            read(table | {name: weights}, weights=name).summary()
    data = read(table | {name: weights}, weights=name, weights_are=None if kind else "counts")
    total = sum(rule.support for rule in DecisionTree(algorithm="id3").fit(data).rules())
    assert total == pytest.approx(4 if kind == "sampling" else sum(weights))


def test_sample_weight_keeps_its_meaning():
    tree = DecisionTree().fit(pd.DataFrame(RESPONDENTS), list("ppqq"), sample_weight=[500.5, 1500, 1000, 1000])
    assert sum(rule.support for rule in tree.rules()) == 4000.5


@pytest.mark.parametrize(
    ("name", "frequency", "pattern"),
    [
        ("Quarter", "Q", "Q%q %Y"),
        ("when", "Q", "%Y-Q%q"),
        ("when", "M", "%Y-%m"),
        ("period", "M", "%YM%m"),
        ("week", "W", "%Y-W%W"),
        ("trade_date", "D", "%Y%m%d"),
        ("survey_year", "Y", "%Y"),
        ("wave", "D", "Wave %j"),
    ],
)
def test_periods_order_the_rows_and_an_absent_one_is_a_step(read, name, frequency, pattern):
    times = pd.period_range("2019-05-27", periods=14, freq=frequency).delete(5).strftime(pattern)
    order = arrange(sheet_of(read({name: times[::-1], "v": np.arange(13) / 7})))
    assert order.places.tolist() == [12, 11, 10, 9, 8, -1, 7, 6, 5, 4, 3, 2, 1, 0]


def test_years_of_birth_are_no_time(read):
    assert arrange(sheet_of(read({"birth_year": [1970, 1955, 1990, 1970] * 5, "v": np.arange(20) / 7}))).times is None


def qualtrics(n_rows=24):
    logged = {"ResponseId": [f"R_{row}" for row in range(n_rows)], "Status": "IP Address", "Progress": 100}
    return pd.DataFrame(logged | {"Finished": "True", "Q1": ["u", "v"] * (n_rows // 2)})


@pytest.mark.parametrize("name", ["Q1_3_TEXT", "Which? [Other (please specify)]"])
@pytest.mark.parametrize("typed", [["taxi", "taxi", "Ann drives me", "ferry", "ferry"], ["Ann drives me"] * 2])
def test_what_was_written_in_is_no_variable(levels, name, typed):
    table = qualtrics().assign(**{name: pd.Series(typed)})
    assert list(levels(table)) == ["Q1"]
    assert "Ann drives me" in levels(table, categorical=[name])[name]


@pytest.mark.parametrize("typed", [["Ann Lee", "Bo Chan", "Cy Dunn"], ["ask Ann Lee again"]])
def test_names_and_remarks_in_a_few_rows_are_no_variable(levels, typed):
    assert list(levels(pd.DataFrame({"k": ["a", "b"] * 15}).assign(optional=pd.Series(typed)))) == ["k"]


@pytest.mark.parametrize("statuses", [["Survey Preview", "Survey Test", "IP Address", "Imported"], [1, 2, 0, 4]])
def test_previews_are_no_respondents(read, statuses):
    table = qualtrics().assign(Status=statuses * 6)
    assert read(table).to_frame()["ResponseId"].tolist()[:3] == ["R_2", "R_3", "R_6"]
    assert len(read(table.assign(Status=statuses[1]))) == len(read(table[["Status", "Q1"]])) == 24


def test_who_broke_off_did_not_say_no(read):
    answers = {
        "Q2": ["1,2", "", "2", "", "1", "1,2"],
        "Q3_1": ["1", "", "", "", "", "1"],
        "Q3_2": ["", "", "", "", "1", "1"],
    }
    table = qualtrics(6).assign(Finished=[1, 1, 1, 0, 0, 1], **answers)
    chosen = choose_variables(sheet_of(read(table)), Needs())
    values = {own.name: codes.tolist() for own, codes in zip(chosen.schema.variables, chosen.values, strict=True)}
    assert (values["Q2 [2]"], values["Q3_1"]) == ([1, 0, 1, -1, 0, 1], [1, 0, 0, -1, 0, 1])


def test_a_box_may_be_ticked_with_its_own_name(read, levels):
    assert levels("Bus,Car,k\nBus,,a\n,Car,b\nBus,Car,a\n,,b\n") == {"Bus": NO_YES, "Car": NO_YES, "k": ("a", "b")}
    assert len(read("Bus,Car\nBus,\n,Car\nBus,Car\n,\n")) == 4


@pytest.mark.parametrize(("rows", "places"), [(",,\n", [2]), (",,\nx,,\n,,\n", [2, 0, 2])])
def test_new_rows_in_which_nobody_ticked_a_box(read, rows, places):
    data = read("a,b,c\n" + "x,,\n,x,x\n,,\nx,x,\n,,x\n" * 4)
    model = NaiveBayesMixture(2, n_init=2, random_state=0).fit(data)
    expected = model.predict_proba(data)[places]
    np.testing.assert_allclose(model.predict_proba(read("a,b,c\n" + rows)), expected)


def test_a_column_that_few_rows_fill_names_no_example():
    table = pd.DataFrame({"plate": ["AB12CDE", "XY34ZZZ", *[""] * 28], "code": [f"c{row}" for row in range(30)]})
    assert public_id(table, ["plate", "code"]) == "code"


def test_none_and_one_word_are_no_scale():
    assert scale_order(["Aspirin", "None"]) == (("Aspirin", "None"), 0)
