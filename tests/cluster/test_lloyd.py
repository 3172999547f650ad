import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from latentia import KMeans, KMedians
from tests.oracles import clusters as oracle
from tests.samples import blobs

KINDS = {"euclidean": KMeans, "l1": KMedians}
seeds, metrics = st.integers(0, 10**6), st.sampled_from(list(KINDS))


def problem(seed, whole=False):
    """Return rows, starting centres and weights. Whole numbers from a small range are full of ties and copies."""
    generator = np.random.default_rng(seed)
    n_rows, width, k = generator.integers(25, 300), generator.choice([1, 2, 3, 7, 40]), generator.integers(1, 24)
    rows = generator.integers(0, 6, (n_rows + k, width)) if whole else generator.normal(size=(n_rows + k, width))
    weights = generator.integers(0, 4, n_rows) if seed % 2 else np.ones(n_rows, int)
    weights[:k] = 1
    return rows[k:].astype(float), rows[:k].astype(float), weights


@pytest.mark.filterwarnings("ignore:Found")
@given(seeds, metrics, st.booleans())
def test_the_labels_are_those_of_plain_lloyd(seed, metric, whole):
    rows, start, weights = problem(seed, whole)
    centres, labels = oracle.lloyd(rows, start, weights, metric)
    model = KINDS[metric](len(start), init=start, empty="drop").fit(rows, sample_weight=weights)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.predict(rows), labels)
    np.testing.assert_allclose(model.cluster_centers_, centres, atol=1e-12)
    assert model.inertia_ == pytest.approx(oracle.cost_table(rows, centres, metric).min(axis=1) @ weights)
    assert model.score(rows, sample_weight=weights) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@given(seeds, st.booleans())
def test_sparse_rows_and_directions_match_plain_lloyd(metric, seed, sparse):
    generator = np.random.default_rng(seed)
    rows = generator.random((200, 150)) * (generator.random((200, 150)) < 0.03) + np.eye(150)[np.arange(200) % 7]
    start, weights = generator.random((generator.integers(1, 20), 150)) / 9, generator.integers(1, 3, 200)
    model = KMeans(len(start), init=start, metric=metric, empty="drop")
    model.fit(scipy.sparse.csr_matrix(rows) if sparse else rows, sample_weight=weights)
    if metric == "cosine":
        rows, start = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (rows, start))
    centres, labels = oracle.lloyd(rows, start, weights, metric)
    np.testing.assert_array_equal(model.labels_, labels)
    costs = oracle.cost_table(rows, centres, metric).min(axis=1) / (2 if metric == "cosine" else 1)
    assert model.inertia_ == pytest.approx(costs @ weights)


@pytest.mark.parametrize("metric", KINDS)
@pytest.mark.parametrize("far", [1e6, 1e17, 1e100])
def test_a_far_row_blurs_nothing(metric, far):
    rows, _ = blobs(9, spread=0.4)
    rows[0], start, weights = far, rows[1:11].copy(), np.ones(len(rows), int)
    model = KINDS[metric](10, init=start, empty="drop").fit(rows)
    centres, labels = oracle.lloyd(rows, start, weights, metric)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_allclose(model.cluster_centers_, centres, rtol=1e-12)


@pytest.mark.filterwarnings("ignore:Found")
@given(seeds, metrics, st.booleans())
def test_no_step_raises_j_and_the_iteration_ends(seed, metric, whole):
    rows, start, weights = problem(seed, whole)
    start *= 3  # so that clusters empty
    fits = [KINDS[metric](len(start), init=start, max_iter=steps) for steps in (1, 2, 3, 4, 5, 1000)]
    inertias = [model.fit(rows, sample_weight=weights).inertia_ for model in fits]
    assert (np.diff([oracle.cost_table(rows, start, metric).min(axis=1) @ weights, *inertias]) <= 1e-9).all()
    assert fits[-1].n_iter_ < 1000
    for model in fits:
        assert len(set(model.labels_[weights > 0])) == min(len(start), len(np.unique(rows[weights > 0], axis=0)))


@given(seeds, metrics)
def test_the_deviation_splits(seed, metric):
    rows, start, _ = problem(seed)
    model = KINDS[metric](len(start), random_state=seed).fit(rows)
    total, within, between = oracle.deviations(rows, model.labels_)
    assert (model.total_, model.between_) == pytest.approx((total, between))
    assert model.within_by_cluster_ == pytest.approx(within)
    assert model.sizes_ @ model.within_by_cluster_ / len(rows) == pytest.approx(model.within_)


@given(seeds, metrics, st.booleans())
def test_moving_whole_numbers_by_1e8_changes_no_label(seed, metric, given_start):
    rows, start, _ = problem(seed)
    rows, start = (rows * 1e6).round(), (start * 1e6).round()

    def labels(shift):
        init = start + shift if given_start else "k-means++"
        return KINDS[metric](len(start), init=init, random_state=seed).fit(rows + shift).labels_

    np.testing.assert_array_equal(labels(0), labels(1e8))


def test_an_empty_cluster_is_relocated_or_dropped():
    rows, start = [[3], [6], [4], [0], [6]], [[10], [12], [0]]
    assert KMeans(3, init=start).fit(rows).inertia_ == pytest.approx(0.5)
    assert KMeans(3, init=start, empty="drop").fit(rows).cluster_centers_.ravel() == pytest.approx([6, 7 / 3])


@pytest.mark.parametrize("kind", KINDS.values())
@pytest.mark.parametrize("unit", [1, 0.1])
def test_too_few_distinct_rows_give_fewer_clusters_and_a_warning(kind, unit):
    with pytest.warns(UserWarning, match="Found 2 clusters, not 3"):
        model = kind(3, random_state=0).fit(np.array([[1], [1], [1], [5], [5]]) * unit)
    assert model.labels_.tolist() == [0, 0, 0, 1, 1]
    assert model.cluster_centers_.ravel() == pytest.approx([unit, 5 * unit])


@pytest.mark.parametrize("kind", KINDS.values())
def test_one_seed_gives_one_answer_on_any_number_of_threads(kind):
    rows, _ = blobs(30, 900, 5, spread=0.5)
    first, *others = (kind(30, random_state=1, n_jobs=threads).fit(rows) for threads in (1, 2, 4))
    np.testing.assert_array_equal(
        first.labels_, oracle.cost_table(rows, first.cluster_centers_, first._metric()).argmin(1)
    )
    for other in others:
        np.testing.assert_array_equal(first.cluster_centers_, other.cluster_centers_)


def test_memory_never_holds_rows_by_k():
    rows = np.random.default_rng(0).random((50_000, 2))
    KMeans(3).fit(rows[:99])
    tracemalloc.start()
    KMeans(400, random_state=0, max_iter=5).fit(rows).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) * 400  # under a byte for each distance
