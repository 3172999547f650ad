import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, normalized_mutual_info_score, silhouette_score

from latentia import Corpus, KMeans, KMedians
from latentia.cluster.kernels.points import make_points
from latentia.cluster.kernels.seeding import seed_rows
from tests.samples import blobs

BEST = {
    "s1": (15, 8.917650e12),
    "s3": (15, 1.688960e13),
    "a3": (50, 2.893742e10),
    "unbalance": (8, 2.144921e11),
    "birch1": (100, 9.277286e13),
    "iris": (3, 78.8514),
}


def read(data, name):
    return pd.read_csv(data.parent / "clusters" / f"{name}.csv").drop(columns="label")


@pytest.mark.parametrize("name", BEST)
def test_the_defaults_reach_the_best_known_sums(data, name):
    rows, (k, best) = read(data, name), BEST[name]
    assert sum(abs(KMeans(k, random_state=seed).fit(rows).inertia_ / best - 1) < 0.001 for seed in range(20)) >= 19


@pytest.mark.parametrize("kind", [KMeans, KMedians])
def test_the_search_finds_what_a_plain_start_misses(kind):
    rows, truth = blobs(36, spread=0.08)
    plain, searched = (kind(36, init="random", n_init=1, local_search=on, random_state=0) for on in (False, True))
    assert adjusted_rand_score(truth, plain.fit_predict(rows)) < 0.95
    assert adjusted_rand_score(truth, searched.fit_predict(rows)) == 1
    assert (np.diff(searched.sizes_) <= 0).all()


def test_a_few_rows_that_the_sample_may_lack_still_get_their_cluster():
    rows, _ = blobs(4, 20_000, spread=1e-5)
    rows[:2] = 0.5
    for seed in range(3):
        assert KMeans(5, random_state=seed).fit(rows).sizes_[-1] == 2


def test_seeding_draws_by_weight_and_then_by_cost():
    rows, weights = np.array([[0.0], [0], [1], [9], [5]]), np.array([1.0, 2, 1, 0, 0])
    generator = np.random.default_rng(0)
    drawn = np.array([seed_rows(make_points(rows, weights, 0), 2, generator) for _ in range(2000)])
    assert np.bincount(drawn[:, 0], minlength=5) / 2000 == pytest.approx(weights / 4, abs=0.04)
    assert (np.sort(rows[drawn, 0]) == [0, 1]).all()


@pytest.mark.parametrize(
    ("metric", "sparse"), [("euclidean", 0), ("l1", 0), ("cosine", 0), ("cosine", 1), ("euclidean", 1)]
)
def test_the_measures_are_scikit_learns(metric, sparse):
    rows = np.c_[blobs(4, 80, spread=0.3)[0] + 1, np.zeros((320, 90))]
    model = KMedians([3, 5], random_state=0) if metric == "l1" else KMeans([3, 5], metric=metric, random_state=0)
    labels = model.fit_predict(scipy.sparse.csr_array(rows) if sparse else rows)
    trial = model.comparison_.set_index("k").loc[model.n_clusters_]
    assert trial["silhouette"] == pytest.approx(silhouette_score(rows, labels, metric=metric), abs=1e-6)
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True) if metric == "cosine" else rows
    assert trial["calinski_harabasz"] == pytest.approx(calinski_harabasz_score(unit, labels))
    assert trial["inertia"] == model.inertia_


def test_the_recommended_k_of_s1_is_15(data):
    assert KMeans(range(2, 21), random_state=0).fit(read(data, "s1")).n_clusters_ == 15


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", [(100, 1), (500, 2), (300, 6)])
@pytest.mark.parametrize("cloud", ["normal", "uniform"])
def test_one_cloud_is_said_to_have_no_clusters(cloud, shape, seed):
    model = KMeans(range(1, 6), random_state=0).fit(getattr(np.random.default_rng(seed), cloud)(size=shape))
    assert (model.n_clusters_, model.recommendation_[:28]) == (1, "There seem to be no clusters")


@pytest.mark.parametrize("k", [2, 3, 7])
def test_planted_clusters_are_counted(k):
    assert KMeans(range(1, 10), random_state=0).fit(blobs(k, 30, 3, spread=0.12)[0]).n_clusters_ == k


def test_two_clusters_that_are_nearer_to_each_other_than_to_a_third_are_parted():
    centres = np.repeat([[0, 0], [5.5, 0], [2.75, 12]], 100, axis=0)
    model = KMeans(range(1, 7), random_state=0).fit(centres + np.random.default_rng(0).normal(size=centres.shape))
    assert model.comparison_.set_index("k")["silhouette"].idxmax() == 2
    assert model.recommendation_ == "Every measure prefers 3 clusters."


def test_five_clusters_are_bbcs_sections(data):
    corpus = Corpus.read(data / "bbc.jsonl.gz")
    labels = KMeans(5, metric="cosine", random_state=0).fit_predict(corpus)
    assert normalized_mutual_info_score(corpus.metadata["label"], labels) > 0.85


def test_weights_and_short_scales_make_no_clusters():
    generator = np.random.default_rng(0)
    weighted = KMeans(range(1, 8), random_state=0).fit(generator.random((100, 10)), sample_weight=generator.random(100))
    assert (
        weighted.n_clusters_
        == KMeans(range(1, 8), random_state=0).fit(generator.integers(0, 2, (300, 4))).n_clusters_
        == 1
    )
