"""A file's column with one value tells no rows apart, and the models that emit columns leave it out."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table(latentia):
    generator = np.random.default_rng(0)
    x = (3 * np.repeat(generator.integers(0, 2, 12), 8) + generator.normal(size=96)).round(2)
    return pd.DataFrame({"site": "A", "x": x, "rate": [np.nan, *[2.5] * 95], "level": 3})


@pytest.mark.parametrize("family", ["hmm", "mixture"])
def test_constant_columns_change_no_fit_and_no_later_answer(latentia, table, family):
    table.to_csv("all.csv", index=False)
    table.assign(site="B", rate=900.0).to_csv("elsewhere.csv", index=False)
    fit = family, "fit", "all.csv", "-k", 2, "--starts", 2
    assert "Constant, left out: 'site', 'rate', 'level'." in latentia(*fit, "-o", "out").out
    found, alone = latentia(*fit, "--json").json, latentia(*fit, "--columns", "x", "--json").json
    assert (found["log_likelihood"], found["bic"]) == (alone["log_likelihood"], alone["bic"])
    applied = latentia("apply", "out/model.latentia", "elsewhere.csv", "--json").json
    assert applied["log_likelihood"] == pytest.approx(found["log_likelihood"])
    assert "Gaussian: 'x', 'rate'." in latentia(*fit, "--numeric", "rate").out


def test_an_hmm_finds_its_one_column_again_without_a_header(latentia, table):
    table[["level", "x"]].to_csv("bare.csv", index=False, header=False)
    found = latentia("hmm", "fit", "bare.csv", "-k", 2, "--starts", 2, "-o", "out", "--json").json
    applied = latentia("apply", "out/model.latentia", "bare.csv", "--json").json
    assert applied["log_likelihood"] == pytest.approx(found["log_likelihood"])
