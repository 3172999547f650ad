from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from latentia import Corpus, InputError, NaiveBayesMixture, load
from latentia.mixture import ratio_test
from latentia.mixture.bootstrap import matched
from latentia.mixture.fitting import fit
from latentia.mixture.problem import Sample
from tests.samples import survey, themed_table

RELEASED = Path(__file__).parents[1] / "files"
seeds = st.integers(0, 2**32 - 1)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def answers(**options):
    return survey(**options)[0].drop(columns="id")


@parametrize_with_checks([NaiveBayesMixture(n_init=4), NaiveBayesMixture(assignment="hard", n_init=4)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "k", "best"),
    [
        ("carcinoma", 2, -317.2568),
        ("carcinoma", 3, -293.7050),
        ("carcinoma", 4, -289.2858),
        ("values", 2, -504.4677),
        ("values", 3, -503.3011),
        ("complete", 2, -17344.92),
        ("complete", 3, -16714.66),
        ("election", 3, -21311.5357),
    ],
)
def test_the_defaults_find_the_published_optimum(data, name, k, best):
    table = pd.read_csv(data.parent / "classes" / f"{name.replace('complete', 'election')}.csv").iloc[:, :12]
    table = table.dropna() if name == "complete" else table
    found = [NaiveBayesMixture(k, random_state=seed).fit(table).log_likelihood_ for seed in range(20)]
    assert sum(abs(value - best) < 0.01 for value in found) >= 19


PENGUINS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


@pytest.mark.parametrize(
    ("name", "k", "covariance", "best"),
    [
        ("penguins", 3, "full", -5150.688),
        ("penguins", 3, "tied", -5190.146),
        ("faithful", 2, "full", -1130.264),
        ("faithful", 3, "tied", -1126.316),
    ],
)
def test_correlated_numbers_reach_their_optimum(data, name, k, covariance, best):
    table = pd.read_csv(data.parent / "classes" / f"{name}.csv")
    model = NaiveBayesMixture(k, covariance=covariance, random_state=0).fit(table.get(PENGUINS, table))
    assert model.log_likelihood_ == pytest.approx(best, abs=0.01)


def test_the_penguins_species_are_found_and_labelled_ones_stay_naive_bayes(data):
    table = pd.read_csv(data.parent / "classes" / "penguins.csv").dropna(subset=PENGUINS)
    model = NaiveBayesMixture(3, random_state=0)
    assert adjusted_rand_score(table["species"], model.fit_predict(table[PENGUINS])) > 0.9
    assert model.covariance_ == "tied" and model.fit(table[PENGUINS], table["species"]).covariance_ == "diag"


def test_classes_that_differ_in_spread_alone_are_described_so():
    values = np.random.default_rng(0).normal(0, np.repeat([1, 5], [700, 300])[:, None], (1000, 2))
    model = NaiveBayesMixture(2, n_init=8, random_state=0).fit(pd.DataFrame(values, columns=["a", "b"]))
    assert [text.split()[0] for text in model.class_table()["description"]] == ["narrow", "wide"]


@pytest.mark.parametrize("truth", [0.02, 0.5])
def test_the_smoothing_of_words_is_learned(truth):
    generator, kinds = np.random.default_rng(0), np.arange(900) % 6
    counts = scipy.sparse.csr_array(generator.multinomial(12, generator.dirichlet(np.full(300, truth), 6)[kinds]))
    model = NaiveBayesMixture(6, random_state=0).fit(counts)
    assert model.alpha_ == pytest.approx(truth, rel=0.25) and adjusted_rand_score(kinds, model.predict(counts)) > 0.85
    assert NaiveBayesMixture().fit(counts, kinds).alpha_ == 1


def test_bic_picks_three_classes_of_carcinoma(data):
    table = pd.read_csv(data.parent / "classes" / "carcinoma.csv")
    model = NaiveBayesMixture(range(1, 7), random_state=0).fit(table)
    assert model.n_components_ == 3 and model.bic(table) == pytest.approx(697.1357, abs=1e-3)
    assert model.comparison_["bic"].min() == pytest.approx(model.bic(table))


def test_bbc_with_no_labels_and_with_two_a_class(data):
    table = pd.read_json(data / "bbc.jsonl.gz", lines=True)
    corpus, truth = Corpus.from_texts(table["text"]), table["label"]
    assert normalized_mutual_info_score(truth, NaiveBayesMixture(5, random_state=0).fit_predict(corpus)) >= 0.88
    for seed in range(3):
        few = truth.where(truth.index.isin(table.groupby("label").sample(2, random_state=seed).index))
        assert (NaiveBayesMixture(random_state=0).fit_predict(corpus, few) == truth)[few.isna()].mean() >= 0.95


@given(seeds, st.sampled_from([0.01, 1.0]))
@settings(max_examples=20)
def test_with_every_label_it_is_scikit_learns_naive_bayes(seed, alpha):
    generator = np.random.default_rng(seed)
    y, weights = generator.choice(["a", "b", "c"], 90), generator.uniform(0.1, 2, 90)
    levels, numbers = generator.integers(0, 3, (90, 4)), generator.normal(size=(90, 3))
    counts = scipy.sparse.csr_array(generator.poisson(1, (90, 7)))
    peers = CategoricalNB(alpha=alpha), MultinomialNB(alpha=alpha), GaussianNB(var_smoothing=0)
    for X, peer in zip((levels, counts, numbers), peers, strict=True):
        ours, theirs = NaiveBayesMixture(alpha=alpha).fit(X, y, weights), peer.fit(X, y, weights)
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
        assert ours.classes_.tolist() == ["a", "b", "c"] and ours.n_starts_ == 0


@given(seeds, st.permutations(["x", "X", "10"]), st.sampled_from([(0, 1), (7, -2), (True, False)]))
@settings(max_examples=15)
def test_recoding_levels_changes_nothing(seed, three, two):
    codes = np.random.default_rng(seed).integers(0, [2, 3], (80, 2))
    recoded = pd.DataFrame({"a": np.array(two)[codes[:, 0]], "b": np.array(three)[codes[:, 1]]})
    first, second = (NaiveBayesMixture(2, n_init=4, random_state=0).fit(X) for X in (codes, recoded))
    assert first.n_parameters_ == second.n_parameters_ == 7
    assert first.log_likelihood_ == pytest.approx(second.log_likelihood_)
    np.testing.assert_allclose(first.predict_proba(codes), second.predict_proba(recoded), atol=1e-5)


def test_thousands_of_features_do_not_underflow():
    generator, truth = np.random.default_rng(0), np.arange(60) % 3 == 0
    X = generator.random((60, 3000)) < generator.uniform(0.2, 0.8, (2, 3000))[truth.astype(int)]
    model = NaiveBayesMixture(2, random_state=0).fit(X)
    assert (model.predict(X) == truth).all() and -130_000 < model.log_likelihood_ < -60_000


@given(seeds, st.integers(1, 6), st.sampled_from([1e-6, 1, 1e9]))
@settings(max_examples=20)
def test_a_gaussian_class_cannot_collapse_onto_one_point(seed, copies, unit):
    values = np.append(np.random.default_rng(seed).normal(size=40), [9.0] * copies) * unit
    model = NaiveBayesMixture(3, n_init=16, random_state=0).fit(values[:, None])
    usual_gap = np.median(np.diff(np.unique(values)))
    assert model.score_samples(values[:, None]).max() <= -np.log(usual_gap) + 1e-9


def test_a_far_outlier_does_not_blur_the_classes():
    values = np.append(np.random.default_rng(0).normal(np.repeat([0, 10], 200), 1), 1e9 + np.arange(5.0))
    items = NaiveBayesMixture(3, random_state=0).fit(values[:, None], np.repeat([0, 1, 2], [200, 200, 5])).item_table()
    np.testing.assert_allclose(items.query("parameter == 'sd'")["estimate"][:2], 1, atol=0.1)


@pytest.mark.parametrize("assignment", ["soft", "hard"])
def test_mixed_columns_give_back_their_classes(assignment):
    table, kind = survey()
    model = NaiveBayesMixture(2, assignment=assignment, poisson=["visits"], random_state=0).fit(answers())
    assert (model.predict(table.iloc[:, ::-1]) == kind).mean() > 0.98 and model.weights_[0] > 0.6
    assert model.score(table) * len(table) == pytest.approx(model.log_likelihood_)
    assert (model.trace_.iloc[-1] < model.log_likelihood_ - 0.1) == (assignment == "hard")
    items = model.item_table().set_index(["column", "parameter"])["estimate"].sort_index()
    np.testing.assert_allclose([*items["age", "mean"], *items["visits", "rate"]], [35, 60, 3, 12], rtol=0.1)


def test_a_large_table_is_searched_on_a_sample_and_fitted_whole():
    table = answers(n_rows=30_000)
    quick, once = (NaiveBayesMixture(2, random_state=0, n_jobs=jobs).fit(table) for jobs in (2, 1))
    assert quick.log_likelihood_ == once.log_likelihood_ == pytest.approx(quick.score(table) * len(table))
    np.testing.assert_allclose(quick.predict_proba(table).mean(axis=0), quick.weights_, atol=1e-5)
    assert quick.n_agreed_ > 3


def test_weights_are_repeats():
    table, times = answers(n_rows=60), np.arange(60) % 4
    weighted = NaiveBayesMixture(2, random_state=0).fit(table, sample_weight=times)
    repeated = NaiveBayesMixture(2, random_state=0).fit(table.loc[table.index.repeat(times)])
    assert weighted.log_likelihood_ == pytest.approx(repeated.log_likelihood_)


def test_a_few_labels_name_the_classes_and_further_classes_follow():
    table, kind = survey()
    y = [["young", "old"][own] if row < 12 else None for row, own in enumerate(kind)]
    model = NaiveBayesMixture(random_state=0).fit(answers(), y)
    assert ((model.predict(table) == "old") == kind).mean() > 0.97
    assert NaiveBayesMixture(3, random_state=0).fit(answers(), y).classes_.tolist() == ["old", "young", "class 2"]


def test_an_unseen_level_is_a_gap_with_a_warning():
    model, rows = NaiveBayesMixture(2, random_state=0).fit(answers()), answers()[:3]
    with pytest.warns(UserWarning, match="'mood' has 1 level unseen.*'odd'"):
        odd = model.predict_proba(rows.assign(mood="odd"))
    np.testing.assert_array_equal(odd, model.predict_proba(rows.assign(mood=None)))
    np.testing.assert_allclose(model.predict_proba(rows.map(lambda _: None)), [model.weights_] * 3)


def test_a_row_that_no_class_allows_still_has_a_posterior():
    model = NaiveBayesMixture().fit([[0, 0, 0], [1, 1, 1]], [0, 1])
    with pytest.warns(UserWarning, match="could not come from any class"):
        np.testing.assert_allclose(model.predict_proba([[0, 1, 1]]), [[0, 1]], atol=1e-100)


def test_too_many_parameters_draw_a_warning():
    table = answers()[["trust", "vote", "read"]]
    with pytest.warns(UserWarning, match="11 parameters.*identify 7"):
        assert "se" not in NaiveBayesMixture(3, random_state=0).fit(table).item_table()
    assert not NaiveBayesMixture(2, random_state=0).fit(table)._model.unidentified


def test_intervals_are_as_wide_as_theory_says():
    model = NaiveBayesMixture(2, bootstrap=200, random_state=0).fit(answers())
    row = model.class_table().iloc[0]  # the classes hardly overlap, so the weight is nearly a binomial share
    assert row["high"] - row["low"] == pytest.approx(3.92 * np.sqrt(0.21 / 400), rel=0.2)
    items = model.item_table()
    assert (items["low"] <= items["estimate"] + 1e-9).all() and (items["estimate"] <= items["high"] + 1e-9).all()


def test_swapped_classes_are_matched_back():
    estimator = NaiveBayesMixture(3, random_state=0).fit(answers())
    model, data = estimator._model, estimator._place(answers()).rows.data
    problem = model.settings.problem(model.joint, Sample(data, np.ones(400), np.full(400, -1, np.int32)), 1)
    found = matched(problem, model.parameters.of(np.array([2, 0, 1])), model.parameters)
    np.testing.assert_array_equal(found.weights, estimator.weights_)


def test_the_ratio_tests_replicas_are_searched_as_the_data_is(monkeypatch):
    searches = []

    def watched(problem, k, settings):
        searches.append((settings.n_init, settings.tol, problem.sample.covariates.shape[1], round(problem.size, 6)))
        return fit(problem, k, settings)

    monkeypatch.setattr(ratio_test, "fit", watched)
    table = answers(n_rows=60).dropna()
    assert NaiveBayesMixture(2, covariates="age", n_init=3, lr_test=19, random_state=0).fit(table).p_value_ == 0.05
    assert set(searches) == {(3, 1e-9, 2, len(table))}


def test_the_ratio_test_stops_at_the_true_number():
    table = answers(n_rows=200).drop(columns=["age", "visits"])
    p = NaiveBayesMixture([1, 2, 3], lr_test=19, n_init=8, random_state=0).fit(table).comparison_["p_value"]
    assert pd.isna(p[0]) and p[1] == 0.05 and p[2] > 0.05


def test_samples_come_from_the_model():
    model = NaiveBayesMixture(2, poisson="visits", random_state=0).fit(answers())
    rows, classes = model.sample(20_000)
    again = NaiveBayesMixture(poisson="visits").fit(rows, classes)
    np.testing.assert_allclose(again.item_table()["estimate"], model.item_table()["estimate"], rtol=0.04, atol=0.015)
    text = NaiveBayesMixture(3, text_column="text", random_state=0).fit(themed_table())
    rows, classes = text.sample(30)
    assert (text.predict(rows) == classes).all()


def fitted(kind):
    if kind == "text":
        table = themed_table()
        return NaiveBayesMixture(3, text_column="text", numeric=["year"], random_state=0).fit(table), table
    table, truth = answers(), pd.Series(survey()[1]).where(lambda own: own.index < 20)
    return NaiveBayesMixture([2, 3], poisson=["visits"], bootstrap=20, random_state=0).fit(table, truth), table


@pytest.mark.parametrize("kind", ["table", "text"])
def test_saved_models_open_whole(kind, tmp_path):
    model, table = fitted(kind)
    model.save(tmp_path / "model")
    for again in load(tmp_path / "model"), load(RELEASED / f"mixture-{kind}-format-1.latentia"):
        np.testing.assert_allclose(again.predict_proba(table), model.predict_proba(table), atol=1e-4)
        assert again.classes_.tolist() == model.classes_.tolist() and again.n_parameters_ == model.n_parameters_
        assert len(again.item_table()) == len(model.item_table()) and again.recommendation_ == model.recommendation_
        again.report(tmp_path / "report.html")
    assert load(tmp_path / "model").fit(table).n_parameters_ > 0


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"poisson": ["age"]}, {}, "'age' has .* Poisson needs counts"),
        ({"poisson": ["agee"]}, {}, "Did you mean 'age'"),
        ({}, {"age": np.inf}, "age"),
        ({}, {"age": 1e200}, "1e\\+200 in data row 1"),
        ({"n_components": 500}, {}, "500 classes need as many rows"),
        ({"assignment": "firm"}, {}, "'soft', 'hard'"),
        ({"alpha": -1}, {}, "at least 0"),
        ({"bootstrap": 3}, {}, "from 19"),
    ],
)
def test_bad_input_is_named(options, change, message):
    with pytest.raises(InputError, match=message):
        NaiveBayesMixture(**options).fit(answers().assign(**change))
