"""Covariates, standard errors, outcomes and measures of fit, against plain formulas and published figures."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy

from latentia import Corpus, Dataset, InputError, NaiveBayesMixture, load
from latentia.mixture import standard_errors
from latentia.mixture.report.study_figures import priors_along
from latentia.mixture.study_tables import odds_by_term
from latentia.mixture.verdicts import cautions
from latentia.report.fits import OddsRatio, describe_units
from tests.oracles import mixtures as oracle
from tests.samples import OUTCOME_MEANS, study, survey, themed_table

ITEMS = [f"q{at}" for at in range(8)]
TABLES = "class_table", "item_table", "coefficient_table", "outcome_table", "test_table", "residual_table"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def fitted(table, k=3, y=None, weights=None, **options):
    return NaiveBayesMixture(k, n_init=8, random_state=0, **options).fit(table, y, weights)


def test_election_with_party_is_polcas(data):
    table = pd.read_csv(data.parent / "classes" / "election.csv").iloc[:, [*range(12), 16]].dropna()
    model = NaiveBayesMixture(3, covariates=["PARTY"], random_state=0).fit(table)
    assert model.log_likelihood_ == pytest.approx(-16222.3233, abs=1e-3) and model.n_parameters_ == 112
    slopes = model.coefficient_table(reference=1).query("term == 'PARTY'")
    np.testing.assert_allclose(slopes["estimate"], [-0.7933, -1.3676], atol=2e-4)
    np.testing.assert_allclose(slopes["odds_ratio"].astype(float), np.exp(slopes["estimate"]))


@pytest.mark.parametrize("weighted", [False, True])
def test_errors_are_those_of_the_plain_likelihoods_derivatives(weighted):
    table = study(150, sureness=0.75)[0][[*ITEMS[:4], "x"]]
    table.loc[::9, "q1"] = np.nan
    weights = np.random.default_rng(0).uniform(0.3, 2, 150) if weighted else np.ones(150)
    model = fitted(table, 2, weights=weights, covariates=["x"], tol=0, max_iter=600)
    slopes, items = model.coefficient_table(), model.item_table().query("level == '1'")
    best = np.append(slopes["estimate"], scipy.special.logit(items["estimate"]))
    answers = table[ITEMS[:4]].astype(object).where(table.notna(), None).to_numpy().tolist()
    covariates = [[1, x] for x in table["x"]]

    def rows(at):
        return np.array(oracle.regression_likelihoods(answers, covariates, [[0, 0], at[:2]], [at[2::2], at[3::2]]))

    steps = 1e-3 * np.eye(len(best))
    scores = np.array([rows(best + step) - rows(best - step) for step in steps]) / 2e-3
    information = np.zeros_like(steps)
    for (i, a), (j, b) in itertools.combinations_with_replacement(enumerate(steps), 2):
        bend = rows(best + a + b) - rows(best + a - b) - rows(best - a + b) + rows(best - a - b)
        information[i, j] = information[j, i] = -weights @ bend / 4e-6
    covariance = np.linalg.inv(information)
    if weighted:
        covariance = covariance @ (scores * weights**2) @ scores.T @ covariance
    errors = np.sqrt(np.diagonal(covariance))
    assert model.log_likelihood_ == pytest.approx(weights @ rows(best)) and np.abs(scores @ weights).max() < 1e-3
    np.testing.assert_allclose(slopes["se"].astype(float), errors[:2], rtol=2e-3)
    np.testing.assert_allclose(
        items["se"].astype(float), errors[2:] * items["estimate"] * (1 - items["estimate"]), rtol=2e-3
    )
    assert model.test_table()["statistic"][0] == pytest.approx((best[1] / errors[1]) ** 2, rel=5e-3)
    along = np.array([[1, -2], [1, 0.5], [1, 3]])
    margins = 1.96 * np.sqrt((along @ covariance[:2, :2] * along).sum(axis=1))
    _, low, high = priors_along(model._model, 0, along[:, 1])
    np.testing.assert_allclose(low[:, 1], scipy.special.expit(along @ best[:2] - margins), atol=1e-3)
    np.testing.assert_allclose(high[:, 0], 1 - low[:, 1])


def test_with_every_label_the_errors_are_the_textbooks():
    table, kind = survey()
    model = fitted(table[["trust", "visits", "age"]].fillna(40), 2, kind, poisson=["visits"])
    sizes = np.bincount(kind)
    items = model.item_table().set_index("parameter")
    chances, rates, spreads = (items["estimate"][name].to_numpy()[:2] for name in ("probability", "rate", "sd"))
    expected = {"probability": chances * (1 - chances), "rate": rates, "mean": spreads**2, "sd": spreads**2 / 2}
    for name, variances in expected.items():
        np.testing.assert_allclose(items["se"][name].to_numpy(float)[:2], np.sqrt(variances / sizes), rtol=1e-3)
    assert model.class_table()["se"][0] == pytest.approx(np.sqrt(sizes.prod() / 400**3), rel=1e-3)


def test_a_probability_of_zero_does_not_count_as_known(data):
    survey = Dataset.read(data.parent / "classes" / "ces11.csv", weights="weight")
    larger = fitted(survey, 2).class_table().iloc[0]
    assert larger["weight"] == pytest.approx(0.628, abs=1e-3) and 0.025 < larger["se"] < 0.04  # resampling gives 0.034


def test_a_sample_of_a_large_table_gives_nearly_its_errors(monkeypatch):
    table = study(20_000)[0][[*ITEMS, "x"]]
    exact = fitted(table, covariates="x")
    errors = exact.item_table()["se"], exact.coefficient_table()["se"]
    monkeypatch.setattr(standard_errors, "_ENOUGH_ROWS", 8000)
    quick = fitted(table, covariates="x")
    for own, other in zip((quick.item_table()["se"], quick.coefficient_table()["se"]), errors, strict=True):
        assert 1e-4 < (own / other - 1).abs().max() < 0.1


def test_outcomes_are_corrected_as_bolck_croon_and_hagenaars_do():
    table = study(3000)[0][[*ITEMS, "income", "member"]]
    model = fitted(table, outcomes=["income", "member"])
    shares = model.predict_proba(table[ITEMS])
    assigned = np.eye(3)[shares.argmax(axis=1)]
    weights = assigned @ np.linalg.inv(shares.T @ assigned / shares.sum(axis=0)[:, None])
    found = model.outcome_table()
    for rows, values in (found[:3], table["income"]), (found[6:], table["member"] == "yes"):
        np.testing.assert_allclose(rows["estimate"], values @ weights / weights.sum(axis=0))
    means = found[:3].sort_values("estimate")
    assert ((means["low"] < np.sort(OUTCOME_MEANS)) & (np.sort(OUTCOME_MEANS) < means["high"])).all()
    assert np.ptp(table["income"] @ assigned / assigned.sum(axis=0)) < 0.9 * np.ptp(means["estimate"])
    assert model.log_likelihood_ == fitted(table[ITEMS]).log_likelihood_ and model.test_table()["df"].tolist() == [2, 2]
    np.testing.assert_allclose(
        model.class_table()["average_posterior"].astype(float), (shares * assigned).sum(0) / assigned.sum(0)
    )


def test_intervals_and_tests_are_right_about_as_often_as_they_say():
    covered, false_alarms = [], []
    for seed in range(30):
        table, kind = study(500, seed, sureness=0.85)
        table = table[[*ITEMS, "income"]].assign(noise=np.random.default_rng([seed, 1]).normal(size=500))
        model = NaiveBayesMixture(3, outcomes=["income", "noise"], n_init=4, tol=1e-7, random_state=0).fit(table)
        truth = OUTCOME_MEANS[pd.crosstab(model.predict(table), kind).to_numpy().argmax(axis=1)]
        means = model.outcome_table()[:3]
        covered += ((means["low"] < truth) & (truth < means["high"])).tolist()
        false_alarms += [model.test_table()["p"][1] < 0.05, model.residual_table()["dependent"].any()]
    assert 0.87 < np.mean(covered) < 1 and np.mean(false_alarms) < 0.12


def test_g_squared_and_chi_squared_are_sums_over_all_patterns():
    table = study(300)[0][ITEMS[:6]]
    model = fitted(table, 2)
    patterns = pd.DataFrame(itertools.product([0, 1], repeat=6), columns=ITEMS[:6])
    seen = np.bincount(table @ 2 ** np.arange(5, -1, -1), minlength=64)
    expected = 300 * np.exp(model.score_samples(patterns))
    assert model.g_squared_ == pytest.approx(2 * scipy.special.xlogy(seen, seen / expected).sum())
    assert model.chi_squared_ == pytest.approx(((seen - expected) ** 2 / expected).sum()) and model.df_ == 63 - 13
    assert model.adjusted_bic_ == pytest.approx(13 * np.log(302 / 24) - 2 * model.log_likelihood_)
    pair = model.residual_table().iloc[0]
    keys = [patterns[pair["first"]], patterns[pair["second"]]]
    seen, expected = (pd.Series(counts).groupby(keys).sum() for counts in (seen, expected))
    assert pair["residual"] == pytest.approx(((seen - expected) ** 2 / expected).sum(), rel=1e-3)


@pytest.mark.parametrize("kind", ["levels", "numbers"])
def test_the_pair_that_breaks_local_independence_is_named(kind):
    table, generator = study(1500)[0][[*ITEMS, "income"]], np.random.default_rng(1)
    if kind == "levels":
        table["twin"] = table["q0"].where(generator.random(1500) < 0.25, generator.integers(0, 2, 1500))
    else:
        table["twin"] = 0.25 * table["income"] + generator.normal(size=1500)
    named = (
        fitted(table.mask(generator.random(table.shape) < 0.05), covariance="diag").residual_table().query("dependent")
    )
    assert named[["first", "second"]].to_numpy().tolist() == [["q0" if kind == "levels" else "income", "twin"]]


def test_a_covariates_unit_and_the_form_of_the_table_change_nothing():
    table = study(400)[0][[*ITEMS, "x"]]
    plain, rescaled = fitted(table, covariates=["x"]), fitted(table.assign(x=1e6 + 1e3 * table["x"]), covariates=["x"])
    slopes = [own.coefficient_table()[["estimate", "se"]][1::2].astype(float) for own in (plain, rescaled)]
    np.testing.assert_allclose(slopes[0], 1e3 * slopes[1], rtol=1e-3)
    by_place = fitted(table.to_numpy(), covariates=[8])
    for model, rows in itertools.product([plain, by_place], [table, table.to_numpy()]):
        assert model.score(rows) * 400 == pytest.approx(plain.log_likelihood_)


def test_a_level_that_rules_a_class_out_has_no_interval():
    table, kind = study(400, sureness=0.95)
    model = fitted(table[ITEMS].assign(site=np.where(kind == 2, 0, table["group"])), y=kind, covariates=["site"])
    assert model.coefficient_table()["se"].isna().tolist() == [False, False, False, True] and model.converged_
    assert "odds ratios of 'site' are not determined" in cautions(model._model)[0]
    assert np.isnan(priors_along(model._model, 0, np.zeros(1))[1]).all()


def test_the_charts_intervals_do_not_depend_on_the_reference_class_and_are_saved(tmp_path):
    table, kind = study(400)
    first, second = (fitted(table[[*ITEMS, "x"]], y=labels, covariates=["x"]) for labels in (kind, 2 - kind))
    second.save(tmp_path / "model")
    found = [np.array(priors_along(own._model, 0, np.array([-1.0, 2.0]))) for own in (first, load(tmp_path / "model"))]
    np.testing.assert_allclose(found[0], found[1][..., ::-1], atol=1e-3)
    assert (found[0][1] < found[0][0]).all() and (found[0][0] < found[0][2]).all()


@pytest.mark.parametrize("others", [[], ["x"]])
def test_a_term_that_rules_a_class_out_is_tested_by_likelihood(others):
    table, kind = study(400, sureness=0.95)
    table = table[[*ITEMS, *others]].assign(site=np.where(kind == 2, 0, table["group"]))
    model = fitted(table, covariates=["site", *others])
    without = fitted(table.drop(columns="site"), covariates=others or None)
    tests = model.test_table()
    assert tests["test"].tolist() == ["likelihood-ratio", *["Wald"] * len(others)] and tests["df"][0] == 2
    assert tests["statistic"][0] == pytest.approx(2 * (model.log_likelihood_ - without.log_likelihood_), abs=0.01)


def test_documents_take_covariates_and_outcomes():
    table = themed_table()
    corpus = Corpus.from_frame(table)
    for data, options in (table, {"text_column": "text"}), (corpus, {}):
        model = fitted(data, covariates=["year"], outcomes=["theme"], **options)
        assert model.outcome_table()["estimate"].round(2).sum() == 3 and model.coefficient_table()["se"].isna().all()
        assert model.score(data) * len(table) == pytest.approx(model.log_likelihood_)
    with pytest.raises(InputError, match="have only words"):
        fitted(scipy.sparse.csr_array(np.eye(4)), covariates=["year"])


def whole_study():
    table = study(300, weighted=True)[0]
    options = {"covariates": ["smooth(x)", "group"], "categorical": ["group"], "outcomes": ["income", "member"]}
    return fitted(Dataset.from_frame(table, weights="weight"), [2, 3], **options), table


def test_a_study_is_saved_and_pickled_whole_and_without_its_rows(tmp_path):
    model, table = whole_study()
    pickled = pickle.dumps(model)
    model.save(tmp_path / "model")
    stored = load(Path(__file__).parents[1] / "files" / "mixture-study-format-2.latentia")
    for again in load(tmp_path / "model"), pickle.loads(pickled), stored:
        for name in TABLES[: 4 if again is stored else None]:
            pd.testing.assert_frame_equal(getattr(again, name)(), getattr(model, name)(), rtol=0.02, atol=1e-3)
        np.testing.assert_allclose(again.predict_proba(table), model.predict_proba(table), atol=1e-3)
    assert list(odds_by_term(stored._model)) == ["smooth(x)", "group=1"]
    stored.report(tmp_path / "report.html")
    assert table["income"].to_numpy()[:1].tobytes() not in pickled
    assert stored.fit(Dataset.from_frame(table, weights="weight")).n_parameters_ == model.n_parameters_


def test_changing_the_rows_after_a_fit_changes_no_error():
    values = np.random.default_rng(0).normal(np.repeat([0, 4], 100))[:, None]
    first, second = fitted(values, 2), fitted(values, 2)
    errors = first.item_table()
    values *= 3
    pd.testing.assert_frame_equal(second.item_table(), errors)


def test_a_rare_outcome_that_a_small_class_lacks_is_no_finding():
    table, kind = study(600, sureness=0.99)
    small = np.flatnonzero(kind == 2)[30:]
    table, kind = table[ITEMS].drop(small), np.delete(kind, small)
    flag = (table.groupby(kind).cumcount().to_numpy() % 25 == 0) & (kind != 2)
    model = fitted(table.assign(flag=flag.astype(int)), outcomes=["flag"])
    pearson = scipy.stats.chi2_contingency(pd.crosstab(model.predict(table), flag))
    assert model.test_table()["p"][0] == pytest.approx(pearson.pvalue) and pearson.pvalue > 0.1
    assert model.outcome_table()["low"].min() >= 0


def test_an_outcome_must_vary_among_the_rows_of_the_fit():
    table = study(200)[0][[*ITEMS, "x"]].assign(rare="no")
    table.loc[0, ["x", "rare"]] = np.nan, "yes"
    with pytest.raises(InputError, match="'rare' is empty, or the same in all rows of the fit"):
        fitted(table, covariates=["x"], outcomes=["rare"])


def test_odds_ratios_are_not_taken_against_a_rare_level():
    table = study(400)[0]
    table = table[ITEMS].assign(site=np.where(np.arange(400) % 3, "south", "north"))
    table.loc[0, "site"] = "abroad"
    model = fitted(table, covariates=["site"])
    errors = model.coefficient_table().set_index("term")["se"]
    assert errors["site=north"].notna().all() and errors["site=abroad"].isna().any()
    assert describe_units(model._model.features.design) == "for a level against 'site=south'"
    assert model.score(table) * 400 == pytest.approx(model.log_likelihood_)


def test_an_odds_ratio_shows_the_digits_that_matter_and_none_that_do_not():
    assert str(OddsRatio.of(np.log(2), 0.1)) == "2 (1.64 to 2.43)"
    assert str(OddsRatio.of(1e-5, 2e-6)) == "1.00001 (1.0000061 to 1.0000139)"
    assert str(OddsRatio.of(21.3, np.inf)) == "not determined" and str(OddsRatio.of(1e3, None)) == "∞"


def test_starts_do_not_crawl_where_a_covariate_separates_the_classes():
    table, kind = study(300, sureness=0.95)
    model = fitted(table[ITEMS].assign(site=np.where(kind == 2, 0, table["group"])), covariates=["site"], tol=1e-10)
    assert model.converged_ and model.n_iter_ < 400 and model.n_agreed_ > 3


def test_a_column_that_is_zero_in_one_class_leaves_the_other_errors_known():
    values = np.random.default_rng(0).normal(np.repeat([[3], [0]], 200, axis=0), size=(400, 3))
    values[:, 0] = values[:, 0].round(1) * (np.arange(400) < 200)
    model = fitted(values, 2, covariance="full")
    np.testing.assert_allclose(model.class_table()["se"].to_numpy(float), np.sqrt(0.25 / 400), rtol=0.01)
    assert model.item_table()["se"].notna().all()
