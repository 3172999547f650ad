"""A mixed table with default settings: scales, logarithms, categories, wild values and gaps."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from latentia import Dataset, InputError, KMeans, KMedians, load
from latentia.cluster.humps import find_humps
from tests.oracles.clusters import partial_distances
from tests.samples import shoppers

STORED = Path(__file__).parents[1] / "files" / "clusters-mixed-format-2.latentia"


@pytest.fixture
def read(tmp_path):
    """Save a table, and read it as the command line would."""

    def saved(table, **options):
        pd.DataFrame(table).to_csv(tmp_path / "in.csv", index=False)
        return Dataset.read(tmp_path / "in.csv", **options)

    return saved


def fitted(data, k=3, kind=KMeans, **settings):
    return kind(k, **{"random_state": 0, "bootstrap": 0} | settings).fit(data)


def test_each_thing_that_was_done_is_said_and_raw_does_none(latentia):
    table, kinds = shoppers()
    table.to_csv("in.csv", index=False)
    outcome = latentia("cluster", "fit", "in.csv", "-k", 3, "-o", "out")
    said = "codes: 'region'", "logarithms: 'spend'", "standardised", "1 wild value (1 in 'age')", "6 rows with gaps"
    assert all(each in outcome.out for each in (*said, "channel = app", "every cluster comes back", "--raw"))
    rows = pd.read_csv("out/rows.csv")
    assert adjusted_rand_score(kinds, rows["cluster"]) > 0.95
    assert rows["wild"].dropna().to_dict() == {7: "age"}
    centres = pd.read_csv("out/clusters.csv")
    groups = rows.groupby("cluster")
    np.testing.assert_allclose(centres["spend"], groups["spend"].agg(lambda own: np.exp(np.log(own).mean())))
    np.testing.assert_allclose(
        centres["channel=app"], groups["channel"].agg(lambda own: (own.dropna() == "app").mean())
    )
    np.testing.assert_allclose(centres["age"], rows.drop(index=7).groupby("cluster")["age"].mean(), atol=0.6)
    assert latentia("apply", "out", "in.csv", "--json").json["labels"] == rows["cluster"].tolist()
    again = latentia("cluster", "fit", "out/rows.csv", "-k", 3, "--json").json
    assert (again["columns"], again["wild_rows"]) == (centres.columns[6:].tolist(), [7])

    raw = latentia("cluster", "fit", "in.csv", "-k", 3, "--raw", "--json").json
    numbers = table[["age", "spend", "region"]].dropna().to_numpy()
    assert raw["centers"] == fitted(numbers).cluster_centers_.tolist()
    assert (raw["n_rows_left_out"], raw["logarithms"], raw["wild_rows"]) == (3, {}, [])


def test_units_and_the_size_of_a_wild_value_change_nothing(read):
    table, _ = shoppers()
    labels = fitted(read(table)).labels_
    table.loc[7, "age"] = 1e12
    assert adjusted_rand_score(labels, fitted(read(table.assign(spend=table["spend"] / 1e4))).labels_) == 1


def test_a_small_group_far_away_is_a_cluster_and_no_tail(read):
    values = np.random.default_rng(0).normal(10, 1, (400, 2))
    values[:24] += 60
    model = fitted(read({"x": values[:, 0], "y": values[:, 1]}), 2)
    np.testing.assert_allclose(model.cluster_centers_, [values[24:].mean(axis=0), values[:24].mean(axis=0)])


def test_codes_are_told_from_ratings_and_counts(read):
    generator = np.random.default_rng(0)
    table = {f"q{at}": generator.integers(1, 6, 300) for at in range(3)}
    table |= {"branch": generator.integers(1, 4, 300), "calls": generator.poisson(1.5, 300)}
    columns = fitted(read(table), 2).cluster_table().columns[5:].tolist()
    assert columns == ["q0", "q1", "q2", "calls", "branch=1", "branch=2", "branch=3"]
    assert "branch" in fitted(read(table, numeric=["branch"]), 2).cluster_table()


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(("kind", "power", "middle"), [(KMeans, 2, "mean"), (KMedians, 1, "median")])
def test_a_row_with_gaps_goes_by_the_columns_that_it_has(read, kind, power, middle):
    generator = np.random.default_rng(1)
    rows = generator.normal(size=(150, 4)) + 3 * np.eye(4)[np.arange(150) % 3]
    rows[:, 1:][generator.random((150, 3)) < 0.3] = np.nan
    table = pd.DataFrame(rows, columns=list("abcd"))
    model = fitted(read(table), kind=kind)
    expected = partial_distances(rows, model.cluster_centers_, power)
    np.testing.assert_allclose(model.transform(read(table)), expected)
    np.testing.assert_allclose(model.transform(rows), expected)
    assert model.labels_.tolist() == expected.argmin(axis=1).tolist() == model.predict(table).tolist()
    np.testing.assert_allclose(model.cluster_centers_, table.groupby(model.labels_).agg(middle))
    assert model.inertia_ == pytest.approx(np.nansum(np.abs(rows - model.cluster_centers_[model.labels_]) ** power))
    assert model.predict(np.full((1, 4), np.nan)).tolist() == [-1]
    with pytest.raises(InputError, match="Row 0"):
        model.transform(np.full((1, 4), np.nan))


def test_new_rows_may_have_new_levels_and_values_without_a_logarithm():
    model = load(STORED)
    table, kinds = shoppers()
    assert adjusted_rand_score(kinds, model.predict(table)) > 0.95
    assert model.wild_rows_.tolist() == [7] and model.stability_.min() > 0.9
    with pytest.warns(UserWarning, match="unseen"):
        distances = model.transform(table[:3].assign(channel="fax", spend=[0, -5, 1e30]))
    assert np.isfinite(distances).all()


def test_categories_alone_are_clustered_and_rare_levels_pooled(latentia):
    generator = np.random.default_rng(0)
    kinds = np.arange(400) % 2
    table = {name: np.where(kinds ^ (generator.random(400) < 0.03), "up", "down") for name in "abc"}
    towns = np.where(np.arange(400) < 60, np.arange(400) // 2, 100 + np.arange(400) // 2 % 4)
    pd.DataFrame(table | {"town": [f"t{town}" for town in towns]}).to_csv("in.csv", index=False)
    result = latentia("cluster", "fit", "in.csv", "-k", 2, "-o", "out", "--json").json
    assert result["columns"][-2:] == ["town=t103", "town=(other)"]
    assert adjusted_rand_score(kinds, latentia("apply", "out", "in.csv", "--json").json["labels"]) > 0.95


@pytest.mark.parametrize(
    ("shape", "raw", "expected"),
    [("tail", False, False), ("tail", True, False), ("cloud and a category", False, False), ("humps", False, True)],
)
def test_a_tail_is_no_cluster_and_two_humps_are(read, shape, raw, expected):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(600, 3)), columns=list("abc"))
    if shape == "tail":
        table = np.exp(table)
    elif shape == "humps":
        table["a"] = (table["a"] + 4 * (np.arange(600) % 2)) / 3
    else:
        table["shop"] = generator.choice(["north", "south", "east"], 600)
    assert fitted(read(table), [2, 3, 4], raw=raw).has_clusters_ is expected


def test_chance_seldom_makes_humps_in_uniform_columns():
    generator = np.random.default_rng(0)
    assert sum(find_humps(generator.random((200, 3))) is not None for _ in range(100)) <= 3


def test_stability_tells_a_real_cluster_from_halves_of_one(read):
    rows = np.random.default_rng(0).normal(size=(600, 4))
    rows[:100] += 6
    model = fitted(read(pd.DataFrame(rows, columns=list("abcd"))), bootstrap=None)
    assert model.sizes_[2] == 100 and model.stability_[2] == 1 and model.stability_[:2].max() < 0.75
    assert KMeans(3).fit(rows).stability_ is None


@pytest.mark.parametrize(("name", "k"), [("iris", 3), ("s1", 15), ("s3", 15), ("a3", 50), ("unbalance", 8)])
def test_columns_that_are_alike_are_left_as_they_are(data, name, k):
    table = Dataset.read(data.parent / "clusters" / f"{name}.csv")
    np.testing.assert_array_equal(fitted(table, k).cluster_centers_, fitted(table, k, raw=True).cluster_centers_)


def test_real_tables_with_default_settings(data):
    penguins = pd.read_csv(data.parent / "classes" / "penguins.csv")
    measured = list(penguins.filter(regex="_(mm|g)$"))
    labels = fitted(Dataset.read(data.parent / "classes" / "penguins.csv", columns=measured)).labels_
    assert adjusted_rand_score(penguins["species"][labels >= 0], labels[labels >= 0]) > 0.75
    marketing = Dataset.read(data.parent / "clusters" / "marketing.csv")
    for k in 2, 6:
        sizes = fitted(marketing, k).sizes_
        assert sizes.sum() == 916 and sizes.min() > 0.02 * 916
    assert fitted(Dataset.read(data.parent / "sequences" / "geyser.csv", columns=["waiting"]), [2, 3]).has_clusters_
