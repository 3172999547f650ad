import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.stats import false_discovery_control

from latentia import LDA, Corpus, InputError
from latentia.text.grouping import read_grouping
from latentia.topics.analysis.groups import compare_groups
from latentia.topics.analysis.trends import false_discovery_rates, find_trends, weighted_mean
from tests.samples import theme_of


def speakers(seed, n_units=40, n_topics=20):
    """Return shares that differ between speakers and drift with time, each document's speaker, and its time."""
    generator, units = np.random.default_rng(seed), np.repeat(np.arange(n_units), 5)
    times = np.arange(len(units), dtype=float)
    levels = generator.normal(0, 0.5, (n_units, n_topics))[units] + generator.normal(0, 0.2, (len(units), n_topics))
    return 0.02 * np.exp(levels + np.outer(times / len(times), np.linspace(-2, 2, n_topics))), units, times


def test_the_interval_of_a_plain_mean_is_students():
    shares = np.random.default_rng(0).random((9, 1))
    expected = stats.t.interval(0.95, 8, shares.mean(), stats.sem(shares[:, 0]))
    np.testing.assert_allclose(np.ravel(weighted_mean(shares, np.ones(9), np.arange(9)).interval()), expected)
    thrice = weighted_mean(np.repeat(shares, 3, axis=0), np.ones(27), np.repeat(np.arange(9), 3))
    np.testing.assert_allclose(np.ravel(thrice.interval()), expected)


def test_false_discovery_rates_match_a_worked_example():
    np.testing.assert_allclose(
        false_discovery_rates(np.array([0.04, 0.01, 0.5, 0.03])), [0.16 / 3, 0.04, 0.5, 0.16 / 3]
    )


def test_trends_are_named_by_their_shape():
    x = np.linspace(0, 1, 150)
    shapes = np.array([x, 1 - x, np.sin(np.pi * x), 1 - np.sin(np.pi * x), 0 * x + 0.5]).T
    found = find_trends(0.2 + shapes / 5 + np.random.default_rng(0).normal(0, 0.02, shapes.shape), x, np.arange(150))
    assert found.verdicts == ["rose", "fell", "peaked", "dipped", "no clear change"]


def test_a_topic_that_came_and_went_within_the_last_third_peaked():
    x = np.linspace(0, 1, 150)
    shapes = np.array([np.exp(-(((x - 0.8) / 0.1) ** 2)), np.exp(-(((x - 0.95) / 0.15) ** 2))]).T
    found = find_trends(0.1 + shapes / 5 + np.random.default_rng(0).normal(0, 0.02, shapes.shape), x, np.arange(150))
    assert found.verdicts == ["peaked", "rose"]
    assert found.turns == [pytest.approx(0.8, abs=0.03), None]


def test_a_verdict_agrees_with_the_curve_that_is_drawn():
    x, generator = np.linspace(0, 1, 600), np.random.default_rng(0)
    bumps = np.exp(-(((x[:, None] - np.linspace(0, 1, 12)) / 0.05) ** 2))
    heights = np.c_[[3, 0, 0, 0, 1.5, 1.5, 1.5, 1.5, 0, 0, 0, 0], generator.exponential(size=(12, 300))]
    found = find_trends(0.02 * (bumps @ heights + generator.random((600, 301))), x, np.arange(600))
    assert found.verdicts[0] == "fell"
    assert {"rose", "fell", "peaked", "dipped", "varied"} <= set(found.verdicts)
    for verdict, curve, turn in zip(found.verdicts, found.mean.T, found.turns, strict=True):
        if verdict in ("rose", "fell"):
            assert (curve[-1] > curve[0]) == (verdict == "rose")
        if verdict in ("peaked", "dipped"):
            assert 0 < turn < 1
            assert turn == pytest.approx(
                found.times[curve.argmax() if verdict == "peaked" else curve.argmin()], abs=0.01
            )


def test_a_short_spike_is_a_change_although_the_thirds_are_alike():
    x = np.linspace(0, 1, 3000)
    spike = 0.1 * (np.abs(x - 0.5) < 0.03) - 0.018 * (np.abs(x - 0.5) < 1 / 6)
    shares = 0.2 + spike[:, None] + np.random.default_rng(0).normal(0, 0.05, (3000, 1))
    assert find_trends(shares, x, np.arange(3000)).verdicts == ["peaked"]


def test_a_trend_over_three_units_is_not_tested():
    x = np.linspace(0, 1, 90)
    assert find_trends(x[:, None], x, np.arange(90) // 30).verdicts == ["too few to tell"]


def test_a_few_stray_documents_make_no_turn():
    x = np.r_[np.linspace(0, 0.4, 300), 0.5, 0.501, 0.502, np.linspace(0.6, 1, 300)]
    shares = 0.1 + x / 10 + 0.5 * (np.abs(x - 0.5) < 0.05)
    assert find_trends(shares[:, None], x, np.arange(len(x))).verdicts == ["rose"]


def test_the_band_covers_a_flat_truth_although_documents_come_in_clusters():
    generator, units = np.random.default_rng(0), np.repeat(np.arange(40), 6)
    shares = 0.3 + generator.normal(0, 0.03, (40, 200))[units] + generator.normal(0, 0.01, (240, 200))
    found = find_trends(shares, np.arange(240.0), units)
    assert 0.93 < ((found.low < 0.3) & (found.high > 0.3)).mean() < 0.99
    assert set(found.verdicts) == {"no clear change"}


def test_shuffled_speakers_differ_per_document_but_not_per_speaker():
    found = {"speaker": 0, "document": 0}
    for seed in range(10):
        shares, units, times = speakers(seed)
        groups = np.random.default_rng(seed).permutation(np.arange(40) % 2)[units]
        for name, codes in ("speaker", units), ("document", np.arange(len(units))):
            found[name] += (compare_groups(shares, groups, codes, times, 0).q <= 0.05).sum()
    assert found["speaker"] <= 2
    assert found["document"] > 30


def test_a_difference_that_is_only_time_goes_away_and_a_real_one_stays():
    shares, units, times = speakers(0, n_units=80)
    groups = (np.random.default_rng(0).random(80) < np.linspace(-0.2, 1.2, 80)).astype(int)[units]
    shares[groups == 1, 10] *= 8
    assert (compare_groups(shares, groups, units, None, 0).q <= 0.05).sum() > 4
    adjusted = compare_groups(shares, groups, units, times, 0)
    assert np.flatnonzero(adjusted.q <= 0.05).tolist() == [10]
    assert adjusted.excess[1, 10] > 0 > adjusted.excess[0, 10]


def test_neither_a_small_group_nor_a_noisy_one_makes_false_differences():
    generator, groups = np.random.default_rng(0), (np.arange(300) < 15).astype(int)
    skewed = generator.dirichlet(np.full(60, 0.01), 300)
    noisy = 0.3 + generator.normal(0, 0.01, (300, 60)) * (1 + 5 * groups[:, None])
    for shares in skewed, noisy:
        assert compare_groups(shares, groups, np.arange(300), None, 0).q.min() > 0.05


def test_a_unit_may_be_in_several_groups():
    generator, units, groups = np.random.default_rng(0), np.repeat(np.arange(30), 2), np.arange(60) % 2
    shares = 0.3 + generator.normal(0, 0.05, (30, 2))[units] + generator.normal(0, 0.005, (60, 2))
    shares[:, 0] += 0.01 * groups
    assert (compare_groups(shares, groups, units, None, 0).q <= 0.05).tolist() == [True, False]


def test_groups_ignore_case_and_spacing():
    groups = read_grouping(pd.DataFrame({"Party": ["Whig", "whig ", "Tory", None, "Whig"]}), "party", "--by")
    assert (groups.names, groups.codes.tolist()) == (["Whig", "Tory"], [0, 0, 1, -1, 0])


def test_the_estimator_answers_by_column_name(themed_model):
    themes = [theme_of(words) for words in themed_model.top_words()]
    verdicts = dict(zip(themes, themed_model.trends("year").groupby("topic")["verdict"].first(), strict=True))
    assert verdicts == {"sea": "fell", "music": "rose", "farm": "no clear change"}
    table = themed_model.compare_groups("theme", time="year")
    assert table["differs"].all()
    assert table.loc[table.groupby("topic")["share"].idxmax(), "group"].tolist() == themes
    with pytest.raises(InputError, match="Did you mean 'year'"):
        themed_model.trends("yaer")
    with pytest.raises(InputError, match="another value for every document"):
        themed_model.compare_groups("id")


def test_parties_shuffled_among_presidents_show_almost_no_differences(data):
    corpus = Corpus.read(data / "sotu.jsonl.gz", chunk=100)
    lda = LDA(20, max_iter=150, random_state=0).fit(corpus)
    presidents, _ = pd.factorize(corpus.metadata["name"])
    parties = pd.factorize(corpus.metadata.groupby(presidents)["party"].first())[0]
    years, generator = corpus.metadata["year"].to_numpy(float), np.random.default_rng(0)
    shuffles = (generator.permutation(parties)[presidents] for _ in range(20))
    assert sum((compare_groups(lda.doc_topic_, each, presidents, years, 0).q <= 0.05).sum() for each in shuffles) <= 3


def test_false_discovery_rates_are_scipys():
    p = np.r_[np.random.default_rng(0).uniform(size=40) ** 3, 0, 0.01, 0.01, 1, 1]
    np.testing.assert_allclose(false_discovery_rates(p), false_discovery_control(p))
