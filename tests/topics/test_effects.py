"""Effects of covariates, their intervals, and what is said of them."""

import numpy as np
import pandas as pd
import pytest

from latentia import LDA, Corpus, InputError, load
from latentia.text.prepared import Passages
from latentia.topics.analysis.least_squares import LeastSquares
from latentia.topics.sampler import fixed_topics
from latentia.topics.sampler.document_priors import DocumentPrior, Features
from tests.oracles import regression as oracle
from tests.samples import THEMES, theme_of, themed_table
from tests.topics.surveys import gaining_topic, survey


def sea_or_farm(chances, seed=0, **columns):
    """Return documents that are each about the sea, with these chances, or else about farming."""
    generator = np.random.default_rng(seed)
    themes = np.where(generator.random(len(chances)) < chances, "sea", "farm")
    return pd.DataFrame({"text": [" ".join(generator.choice(THEMES[theme], 12)) for theme in themes], **columns})


def of_the_sea(lda, table):
    return table[table["topic"] == [theme_of(words) for words in lda.top_words()].index("sea")]


def test_clustered_errors_are_bell_and_mccaffreys():
    generator = np.random.default_rng(0)
    units = np.repeat(np.arange(7), [1, 9, 3, 4, 12, 2, 6])
    matrix = np.column_stack([np.ones(len(units)), units % 2, generator.normal(size=len(units))])
    outcome, combination = generator.random(len(units)), np.array([0, 1, 0.5])
    found = LeastSquares(matrix, outcome[:, None], units).estimate(combination[None], cautious=False)
    expected = oracle.clustered_estimate(matrix, outcome, units, combination)
    np.testing.assert_allclose([each.item() for each in found], expected)


def test_a_level_of_one_unit_has_no_interval_and_leaves_the_mean_its_own():
    generator, units = np.random.default_rng(0), np.repeat(np.arange(12), 5)
    matrix = np.column_stack([np.ones(60), units == 0])
    outcomes = generator.normal(size=(12, 2000))[units] + generator.normal(size=(60, 2000))
    found = LeastSquares(matrix, outcomes, units).estimate(np.array([[0, 1], [1, 1 / 12]]), cautious=False)
    assert found.tested.tolist() == [False, True]
    assert 0.935 < np.mean(np.abs(found.value[1]) < found.margin[1]) < 0.965


def test_a_small_group_of_skewed_shares_makes_no_false_effects():
    matrix = np.column_stack([np.ones(300), np.arange(300) < 15])
    shares = np.random.default_rng(0).dirichlet(np.full(60, 0.01), 300)
    assert (LeastSquares(matrix, shares, np.arange(300)).estimate(np.array([[0, 1.0]])).p < 0.05).sum() <= 3


def test_tokens_under_fixed_topics_follow_the_enumerated_posterior(monkeypatch):
    monkeypatch.setattr(fixed_topics.CoefficientSampler, "draw", lambda _, prior, *rest: prior.coefficients)
    generator, n_passages = np.random.default_rng(0), 2000
    phi, alpha = generator.dirichlet(np.ones(2), 19), generator.gamma(0.5, size=19) + 0.01
    prior = DocumentPrior.without_effects(Features(np.ones((1, 1)), np.zeros(n_passages, int)), alpha, None)
    passages = Passages(2 * np.arange(n_passages + 1), np.arange(n_passages + 1))
    words, first = np.tile([0, 1], n_passages), np.zeros(2 * n_passages, np.uint8)
    sums, draws = fixed_topics.sample_with_fixed_topics(phi, words, passages, first, prior, seed=0, threads=2)
    joint = np.outer(phi[:, 0] * alpha, phi[:, 1]) * (alpha + np.eye(19))
    expected = (joint.sum(axis=0) + joint.sum(axis=1)) / joint.sum()
    np.testing.assert_allclose(sums[0].mean(axis=0) / len(draws), expected, atol=0.006)


@pytest.mark.parametrize(("covariates", "n_units"), [("treatment", None), (None, None), ("treatment", 40)])
def test_a_planted_effect_is_recovered_where_fitted_shares_understate_it(covariates, n_units):
    found = []
    for seed in range(6):
        corpus, truth = survey(seed, 0.25, n_units)
        lda = LDA(3, covariates=covariates, max_iter=300, random_state=seed, n_jobs=1).fit(corpus)
        found.append(lda.effects("treatment", unit=n_units and "unit").iloc[gaining_topic(lda, truth)])
    found = pd.DataFrame(found)
    assert found["estimate"].mean() == pytest.approx(0.25, abs=0.05 if n_units else 0.035)  # of six surveys
    assert ((found["low"] < 0.25) & (found["high"] > 0.25)).sum() >= 5
    assert (found["high"] - found["low"]).mean() < (0.25 if n_units else 0.16)


def test_units_that_differ_by_chance_make_effects_only_if_they_are_ignored():
    found = {None: 0, "unit": 0}
    for seed in range(8):
        lda = LDA(3, covariates="treatment", max_iter=150, random_state=seed, n_jobs=1).fit(survey(seed, 0, 8)[0])
        for unit in found:
            found[unit] += lda.effects(unit=unit)["q"].min() <= 0.05
    assert found["unit"] <= 1 < found[None]


@pytest.mark.parametrize("covariates", ["side:day", None])
def test_an_interaction_is_a_difference_of_slopes_and_each_group_has_its_curve(covariates):
    day, is_right = np.arange(2000) // 20, np.arange(2000) % 2
    table = sea_or_farm(0.1 + 0.008 * day * is_right, day=day, side=np.where(is_right, "right", "left"))
    lda = LDA(2, covariates=covariates, max_iter=60, random_state=0).fit(table)
    effects = of_the_sea(lda, lda.effects("side:day"))
    assert list(effects) == ["topic", "term", "estimate", "low", "high", "q"]
    assert effects["term"].tolist() == ["side=right", "day", "side=right:day"]
    np.testing.assert_allclose(effects["estimate"], [0.008 * 49.5, 0.004, 0.008], rtol=0.15)
    ends = of_the_sea(lda, lda.curves("side:day")).groupby("group")["share"].last()
    assert ends.to_dict() == pytest.approx({"side=left": 0.1, "side=right": 0.89}, abs=0.06)


def test_a_curve_finds_a_peak_that_has_no_slope():
    day = np.linspace(0, 1, 800)
    table = sea_or_farm(0.1 + 0.7 * np.sin(np.pi * day), day=day, noise=np.random.default_rng(1).random(800))
    lda = LDA(2, covariates="smooth(day),smooth(noise)", max_iter=60, random_state=0).fit(table)
    assert lda.effects()["q"].min() > 0.05
    peak, noise = (curve for _, curve in of_the_sea(lda, lda.curves()).groupby("covariate"))
    assert peak["q"].max() < 0.001 < 0.05 < noise["q"].min()
    np.testing.assert_allclose(peak["share"], 0.1 + 0.7 * np.sin(np.pi * peak["value"]), atol=0.12)


def test_stray_words_are_gaps_on_request_and_a_numbers_unit_does_not_matter():
    table = themed_table()
    table["seconds"] = ["refused", *(str(year * 10**12) for year in table["year"][1:])]
    table.loc[0, "year"] = None
    with pytest.raises(InputError, match=r"'refused' in row 1.*numeric"):
        LDA(3, covariates="seconds").fit(table)
    lda = LDA(3, covariates="seconds", numeric="seconds", max_iter=40, random_state=0).fit(table)
    by_second, by_year = lda.effects(), lda.effects("year")
    np.testing.assert_allclose(by_second["estimate"] * 1e12, by_year["estimate"], atol=1e-3)
    assert (by_second["q"] < 0.05).sum() == (by_year["q"] < 0.05).sum() == 2


def test_a_level_with_one_unit_is_not_tested():
    paper = np.arange(200) % 8
    table = sea_or_farm(np.where(paper < 4, 0.9, 0.1), paper=paper, side=np.array(list("aaaabbbc"))[paper])
    lda = LDA(2, covariates="side", max_iter=60, random_state=0).fit(table)
    several, one = of_the_sea(lda, lda.effects(unit="paper")).itertuples()
    assert several.q < 0.05
    assert (one.low, one.high, one.q) == (-1, 1, 1)


def test_asking_after_the_fit_is_the_same_on_any_threads_and_needs_covariates(themed_model):
    with pytest.raises(InputError, match="fitted without covariates"):
        themed_model.effects()
    lda = LDA(3, max_iter=20, random_state=0, n_jobs=1).fit(themed_table())
    pd.testing.assert_frame_equal(lda.effects("year"), lda.set_params(n_jobs=2).effects("year"))


def test_the_command_gives_the_estimators_effects_and_says_what_it_left_out(latentia, tmp_path):
    table = themed_table()
    table.loc[:4, "theme"] = None
    table.to_csv("gaps.csv", index=False)
    result = latentia(
        *[
            "topics",
            "fit",
            "gaps.csv",
            "-k",
            "3",
            "--iterations",
            "60",
            "--covariates",
            "theme:year",
            "-o",
            "fit",
            "--json",
        ]
    ).json
    assert any("5 documents with no 'theme'" in note for note in result["notes"])
    lda = LDA(3, covariates="theme:year", max_iter=60, random_state=0).fit(Corpus.read("gaps.csv"))
    for effects in pd.DataFrame(result["effects"]), pd.read_csv("fit/effects.csv"), load("fit").effects():
        pd.testing.assert_frame_equal(effects, lda.effects(), check_dtype=False)
    assert "Effect of theme=sea:year" in (tmp_path / "fit" / "report.html").read_text()
    assert "theme=sea, against farm" in latentia("topics", "report", "fit").out


def test_a_numeric_by_is_a_number_unless_it_is_called_categorical(latentia):
    level = np.arange(700) % 7
    sea_or_farm(0.2 + 0.1 * level, level=level).to_csv("levels.csv", index=False)
    result = latentia(
        *["topics", "fit", "levels.csv", "-k", "2", "--iterations", "40", "--by", "level", "-o", "fit", "--json"]
    ).json
    assert [(row["term"], abs(row["estimate"])) for row in result["effects"]] == [
        ("level", pytest.approx(0.1, abs=0.02))
    ] * 2
    assert "The groups of 'level' differ in 2" in latentia("topics", "report", "fit", "--categorical", "level").out


@pytest.mark.parametrize(
    ("n_units", "gap", "said"),
    [(6, 1, "too few units to tell"), (12, 1, "differ in 2 of 2"), (12, 0, "cannot be ruled out")],
)
def test_a_test_that_could_not_succeed_says_so(latentia, n_units, gap, said):
    paper = np.arange(180) % n_units
    sea_or_farm(0.5 + gap * (paper % 2 - 0.5), paper=paper, party=paper % 2).to_csv("papers.csv", index=False)
    assert (
        said
        in latentia(
            *["topics", "fit", "papers.csv", "-k", "2", "--iterations", "40", "--by", "party", "--unit", "paper"]
        ).out
    )


@pytest.mark.parametrize("seed", range(5))
def test_being_asked_to_worry_raises_the_topic_of_jobs_and_taxes(data, seed):
    lda = LDA(3, covariates="treatment", random_state=seed).fit(Corpus.read(data / "gadarian.csv"))
    topic = lda.components_[:, [lda.vocabulary_.index(word) for word in ("jobs", "taxes")]].sum(axis=1).argmax()
    assert 0.2 < lda.effects()["estimate"][topic] < 0.4


def test_the_topic_about_bush_is_liberal(data):
    corpus = Corpus.read(data / "poliblog.jsonl.gz")
    lda = LDA(20, covariates="rating,smooth(day)", max_iter=100, random_state=0).fit(corpus)
    effect = lda.effects().set_index(["topic", "term"]).loc[lda.components_[:, lda.vocabulary_.index("bush")].argmax()]
    assert effect.loc["rating=Liberal", "low"] > 0
