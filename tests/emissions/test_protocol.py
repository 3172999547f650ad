"""Every registered distribution, in both families, through all that a user can do with a model."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from latentia import HMM, InputError, NaiveBayesMixture, load
from latentia.emissions.registry import DISTRIBUTIONS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
families = pytest.mark.parametrize("family", [NaiveBayesMixture, HMM])
distributions = pytest.mark.parametrize("name", DISTRIBUTIONS)


def clinic(n_rows=200):
    """Return rows with gaps from two groups, which take turns in long runs."""
    generator = np.random.default_rng(0)
    group = np.arange(n_rows) // 25 % 2
    height = generator.normal(160 + 20 * group, 4)
    table = pd.DataFrame(
        {
            "visits": generator.poisson(generator.gamma(3, 0.5 + 2 * group)),
            "smokes": np.where(generator.random(n_rows) < 0.2 + 0.6 * group, "daily", "never"),
            "height": height,
            "mass": generator.normal(height - 100, 2),
        }
    )
    return table.mask(generator.random(table.shape) < 0.05)


@families
@distributions
def test_a_model_is_saved_drawn_from_and_reported(family, name, tmp_path):
    table = clinic()
    model = family(2, emission={"visits": name}, covariance="full", n_init=4, random_state=0).fit(table)
    rows_in_score = len(table) if family is NaiveBayesMixture else 1
    assert model.score(table) * rows_in_score == pytest.approx(model.log_likelihood_)
    assert np.diff(model.trace_).min() > -1e-8
    model.save(tmp_path / "model.latentia")
    for copy in load(tmp_path / "model.latentia"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_proba(table), model.predict_proba(table))
        assert clone(copy).fit(table).log_likelihood_ == model.log_likelihood_
    drawn = model.sample(4000, 0)[0]
    assert list(drawn) == list(table)
    assert drawn["visits"].mean() == pytest.approx(table["visits"].mean(), rel=0.25)
    model.report(tmp_path / "report.html", table)
    assert "Strongest correlations" in (tmp_path / "report.html").read_text("utf-8")


@distributions
def test_weights_count_as_repeated_rows(name):
    table = clinic()[["visits", "smokes", "height"]]
    weights = np.arange(len(table)) % 3
    model = NaiveBayesMixture(2, emission={"visits": name}, n_init=4, random_state=0)
    weighted = clone(model).fit(table, sample_weight=weights)
    repeated = model.fit(table.loc[table.index.repeat(weights)])
    assert weighted.log_likelihood_ == pytest.approx(repeated.log_likelihood_)


@distributions
def test_intervals_and_the_ratio_test(name):
    options = {"bootstrap": 19, "lr_test": 19, "n_init": 2, "tol": 1e-4, "covariance": "full", "random_state": 0}
    model = NaiveBayesMixture(2, emission={"visits": name}, **options).fit(clinic(100))
    assert model.p_value_ == 0.05
    items = model.item_table().query("parameter in ('mean', 'rate')")
    assert (items["low"] < items["estimate"]).all() and (items["estimate"] < items["high"]).all()


@pytest.mark.parametrize("name", [name for name in DISTRIBUTIONS if name != "categorical"])
def test_a_forecast_has_the_moments_of_a_long_sample(name):
    model = HMM(2, emission=name, n_init=4, random_state=0).fit(clinic()["visits"])
    far_ahead = model.forecast(clinic()["visits"], 500).iloc[-1]
    drawn = model.sample(100_000, 0)[0]
    assert (far_ahead["visits_mean"], far_ahead["visits_sd"]) == pytest.approx((drawn.mean(), drawn.std()), rel=0.05)


@distributions
def test_a_fitted_hmm_is_a_start(name):
    visits = clinic()["visits"]
    model = HMM(2, emission=name, n_init=4, random_state=0).fit(visits)
    again = HMM(init=model, fixed="emission").fit(visits)
    np.testing.assert_array_equal(again.emission_table()["estimate"], model.emission_table()["estimate"])
    assert again.log_likelihood_ == pytest.approx(model.log_likelihood_, abs=1e-3)


@pytest.mark.parametrize("command", ["mixture", "hmm"])
@distributions
def test_the_commands_choose_by_column_and_apply_agrees(latentia, command, name):
    clinic().to_csv("clinic.csv", index=False)
    flags = "--emission", f"Visits={name.upper()},mass=normal", "--covariance", "full", "--starts", 4
    fitted = latentia(command, "fit", "clinic.csv", "-k", 2, *flags, "--json", "-o", "out").json
    assert fitted["distributions"] == {
        "visits": name,
        "smokes": "categorical",
        "height": "gaussian",
        "mass": "gaussian",
    }
    size = list(fitted["distributions"].values()).count("gaussian")
    assert fitted["covariance"] == "full" and np.shape(fitted["covariances"]) == (2, size, size)
    applied = latentia("apply", "out", "clinic.csv", "--json").json
    assert applied["log_likelihood"] == pytest.approx(fitted["log_likelihood"])


def test_one_name_covers_all_numbers_of_a_mixture_and_leaves_its_categories():
    table = pd.DataFrame({"children": [0, 1, 2, 5] * 5, "smokes": ["daily", "never"] * 10})
    items = NaiveBayesMixture(1, emission="poisson").fit(table).item_table()
    assert items[["parameter", "estimate"]].to_numpy().tolist() == [["rate", 2], *[["probability", 0.5]] * 2]


@families
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"emission": "poison"}, "Did you mean 'poisson'"),
        ({"emission": ["poisson"]}, "must be one of"),
        ({"emission": {"visit": "poisson"}}, "Did you mean 'visits'"),
        ({"emission": {"height": "poisson"}}, "'height' has .* needs counts"),
        ({"emission": {"smokes": "gaussian"}}, "'smokes' holds no numbers"),
        ({"covariance": "round"}, "'diag', 'tied', 'full'"),
    ],
)
def test_a_bad_choice_is_explained(family, options, message):
    with pytest.raises(InputError, match=message):
        family(2, **options).fit(clinic())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--emission", "visits=gaussian", "--poisson", "visits"], "disagree about 'visits'"),
        (["--emission", "visits=poisson", "--categorical", "visits"], "take it out of --categorical"),
        (["--emission", "visits=poisson", "--ignore", "visits"], "left out"),
        (["--emission", "visits=poisson", "--emission", "visits=gaussian"], "two distributions"),
        (["--emission", "visits=poisson,gaussian"], "A=NAME"),
    ],
)
def test_contradictory_flags_are_refused(latentia, flags, message):
    clinic().to_csv("clinic.csv", index=False)
    outcome = latentia("mixture", "fit", "clinic.csv", *flags)
    assert outcome.status == 2 and message in outcome.err


def test_the_registry_needs_no_numpy():
    check = "import sys, latentia.cli.emissions; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
