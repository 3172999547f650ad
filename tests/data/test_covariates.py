import json

import numpy as np
import pandas as pd
import pytest

from latentia import Dataset, InputError
from latentia.data.covariates import is_complete, learn_design, read_covariates
from latentia.data.dataset import sheet_of
from latentia.data.design import DESIGN
from latentia.data.terms import read_terms, term_name


def survey(n_rows=200):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": random.integers(18, 90, n_rows),
            "party": random.choice(["green", "left", "right"], n_rows),
            "day": np.arange(n_rows),
            "date": (pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n_rows), "D")).strftime("%Y-%m-%d"),
        }
    )


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Age, PARTY", ["age", "party"]),
        ("party:day", ["party", "day", "party:day"]),
        ("party*day,day:party", ["party", "day", "party:day"]),
        ("party:day,smooth(day)", ["party", "smooth(day)", "party:day"]),
        (["s(day)", "day"], ["smooth(day)"]),
        ("Q1: trust,smooth(Q1: trust)", ["smooth(Q1: trust)"]),
    ],
)
def test_terms(typed, expected):
    assert [term_name(term) for term in read_terms(typed, ["age", "party", "day", "Q1: trust"])] == expected


def test_the_raw_matrix_has_the_usual_coding_and_the_white_one_spans_it():
    frame = survey()
    design, values = learn_design(sheet_of(frame), "party:age")
    left, right = frame.party == "left", frame.party == "right"
    expected = np.column_stack([np.ones(200), left, right, frame.age, left * frame.age, right * frame.age])
    assert design.names == ["(intercept)", "party=left", "party=right", "age", "party=left:age", "party=right:age"]
    assert np.array_equal(design.raw_matrix(values), expected)
    white = design.matrix(values)
    assert np.allclose(white.T @ white / 200, np.eye(6))
    assert (white[:, 0] == 1).all()


def test_the_white_matrix_does_not_depend_on_units_or_the_spelling_of_time(tmp_path):
    survey().assign(months=lambda frame: 12 * frame.age + 1e6).to_csv(tmp_path / "a.csv", index=False, sep=";")
    matrices = []
    for covariates in "age,smooth(day)", "months,smooth(date)":
        design, values = learn_design(sheet_of(Dataset.read(tmp_path / "a.csv")), covariates)
        matrices.append(design.matrix(values))
    assert np.allclose(*matrices, atol=1e-6)


def test_a_curve_follows_a_wave_and_is_level_beyond_its_ends():
    design, values = learn_design(sheet_of(survey(2000).drop(columns="date")), "smooth(day)")
    wave = np.sin(values[:, 0] / 300)
    coefficients = np.linalg.lstsq(design.matrix(values), wave, rcond=None)[0]
    assert np.abs(design.matrix(values) @ coefficients - wave).max() < 0.1
    assert np.array_equal(design.matrix(np.array([[1999.0]])), design.matrix(np.array([[5000.0]])))


def test_a_stored_design_reads_new_rows_with_gaps_and_unseen_levels():
    frame = survey()
    design, values = learn_design(sheet_of(frame), "party,age,smooth(date)")
    stored = DESIGN.read(json.loads(json.dumps(DESIGN.write(design))))
    new = frame.head(3).rename(columns=str.upper).assign(PARTY=[frame.party[0].title(), "pirate", None])
    sheet = sheet_of(new)
    read = read_covariates(sheet, stored)
    assert is_complete(read).tolist() == [True, False, False]
    assert "'pirate'" in sheet.warnings[0]
    assert np.array_equal(stored.matrix(read)[0], design.matrix(values)[0])
    assert np.allclose(stored.raw_matrix(read)[1, 1:3], design.raw_matrix(values)[:, 1:3].mean(axis=0))
    with pytest.raises(InputError, match="lacks the model's covariates 'age'"):
        read_covariates(sheet_of(frame.drop(columns="age")), stored)
    with pytest.raises(ValueError, match="do not add up"):
        DESIGN.read(DESIGN.write(design) | {"whitening": [[1.0]]})


def test_a_level_outside_the_fit_is_dropped():
    frame = survey()
    design, values = learn_design(sheet_of(frame), "party", rows=(frame.party != "green").to_numpy())
    assert design.names == ["(intercept)", "party=right"]
    assert np.array_equal(is_complete(values), frame.party != "green")


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        ("age,wave", "'wave' is the same in all 200 rows"),
        ("party,age,born", "'born' follows from 'age', so"),
        ("party,is_left", "'is_left' follows from 'party=left'"),
        ("smooth(party)", "needs numbers or dates"),
        ("smooth(is_left)", "needs three different values"),
        ("name", "199 of them for 'name'"),
        ("age,blank", "Leave 'blank'"),
        ("agee", "Did you mean 'age'"),
        ("age:age", "two or three different columns"),
    ],
)
def test_covariates_that_cannot_work_are_named(covariates, message):
    frame = survey()
    frame = frame.assign(wave=1, born=2020 - frame.age, is_left=(frame.party == "left") * 1, blank=np.nan)
    frame["name"] = [f"person {row}" for row in range(200)]
    with pytest.raises(InputError, match=message):
        learn_design(sheet_of(frame), covariates)


def test_new_rows_may_count_their_dates_under_any_name():
    table = survey()[["date"]].set_axis(["visit"], axis=1)
    design, values = learn_design(sheet_of(table), "visit")
    days = np.arange(len(table))
    for numbers in 43_831 + days, 1_577_836_800 + 86_400 * days:  # a spreadsheet's, and Unix seconds
        np.testing.assert_allclose(read_covariates(sheet_of(pd.DataFrame({"visit": numbers})), design), values)
    assert read_covariates(sheet_of(pd.DataFrame({"visit": [2021]})), design).tolist() == [[2021]]
    with pytest.raises(InputError, match="'visit' should hold dates, and holds numbers from 0 to 199"):
        read_covariates(sheet_of(pd.DataFrame({"visit": days})), design)
