import inspect
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.utils.estimator_checks import parametrize_with_checks

from latentia import InputError, KMeans, KMedians, load
from tests.samples import blobs, customers

RELEASED = Path(__file__).parents[1] / "files" / "clusters-format-1.latentia"
UNLIKE_COPIES = {
    f"check_sample_weight_equivalence_on_{kind}_data": "seeding draws a weighted row unlike its copies"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [KMeans(range(2, 4), bootstrap=2), KMedians(3)], expected_failed_checks=lambda _: UNLIKE_COPIES
)
@pytest.mark.filterwarnings("ignore:Found")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("tol", [0, 1e-2])
def test_changing_the_import_is_enough(tol):
    assert set(inspect.signature(sklearn.cluster.KMeans).parameters) <= set(KMeans().get_params())
    rows, _ = blobs(6, spread=0.5)
    ours, theirs = (kind(6, init=rows[::60], n_init=1, tol=tol).fit(rows) for kind in (KMeans, sklearn.cluster.KMeans))
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.transform(rows), theirs.transform(rows))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert KMeans(6, init=lambda X, k, random_state: X[::60], tol=tol).fit(rows).inertia_ == ours.inertia_


@pytest.mark.parametrize(("model", "metric"), [(KMedians(3), "l1"), (KMeans(3, metric="cosine"), "cosine")])
def test_transform_measures_by_the_metric_and_keeps_single_precision(model, metric):
    rows = blobs(3)[0].astype(np.float32) + 1
    found = model.fit_transform(rows)
    assert found.dtype == model.cluster_centers_.dtype == np.float32
    np.testing.assert_allclose(found, pairwise_distances(rows, model.cluster_centers_, metric=metric), atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "rows", "message"),
    [
        ({}, [[1, 2], [3, np.nan]], "NaN at row 1, column 1"),
        ({"standardize": True}, [[1, 2], [np.inf, 4]], "infinity at row 1, column 0"),
        ({}, pd.DataFrame({"a": [1, -np.inf]}), "'a' has -inf in data row 2"),
        ({}, [[1e200], [1]], "too large"),
        ({"n_clusters": 3}, [[1], [2]], "3 clusters need as many rows, and there are 2"),
        ({"n_clusters": 0}, [[1], [2]], "whole number"),
        ({"init": [[1, 2]]}, [[1], [2]], "shape"),
        ({"init": "best"}, [[1], [2]], "k-means\\+\\+"),
        ({"empty": "keep"}, [[1], [2]], "relocate"),
        ({"metric": "l1"}, [[1], [2]], "KMedians"),
        ({"tol": -1}, [[1], [2]], "tol"),
    ],
)
def test_bad_input_gets_a_clear_error(settings, rows, message):
    with pytest.raises(InputError, match=message):
        KMeans(**{"n_clusters": 2} | settings).fit(rows)


def test_a_data_frame_is_taken_as_it_is():
    frame = customers()[["region", "age", "visits"]]
    frame.loc[4, "age"] = None
    with pytest.warns(UserWarning, match="1 row with gaps"):
        model = KMeans(3, standardize=True, random_state=0).fit(frame)
    assert model.labels_[4] == -1
    whole = frame.drop(index=4)
    assert adjusted_rand_score(customers()["label"].drop(index=4), model.predict(whole[["visits", "age"]])) == 1
    np.testing.assert_allclose(model.cluster_centers_, whole.groupby(model.predict(whole))[["age", "visits"]].mean())
    with pytest.raises(InputError, match="lacks the model's 'age'"):
        model.predict(frame[["visits"]])


@pytest.mark.parametrize(
    "model",
    [KMeans([2, 3], standardize=True), KMedians(2, init=[[30, 5], [60, 5]]), KMeans(2, metric="cosine", tol=0.1)],
)
def test_a_saved_model_comes_back_whole(model, tmp_path):
    frame = customers()[["age", "visits"]]
    model.fit(frame).save(tmp_path / "model")
    again = load(tmp_path / "model")
    assert type(again) is type(model)
    for name in (name for name in vars(model) if name.endswith("_")):
        first, second = getattr(model, name), getattr(again, name)
        assert first.equals(second) if hasattr(first, "equals") else np.array_equal(first, second), name
    np.testing.assert_array_equal(again.transform(frame), model.transform(frame))
    assert again.fit(frame).inertia_ == model.inertia_


def test_the_released_format_opens(tmp_path):
    model = load(RELEASED)
    assert adjusted_rand_score(customers()["label"], model.predict(customers())) == 1
    assert model.comparison_["k"].tolist() == [2, 3, 4]
    model.report(tmp_path / "report.html")
    assert "need the data" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "change", [{"asked": 1}, {"features": {"names": ["age"]}}, {"settings": {"metric": "far"}}, {"inertia": None}]
)
def test_a_damaged_file_is_refused(tmp_path, change):
    with zipfile.ZipFile(RELEASED) as whole, zipfile.ZipFile(tmp_path / "model", "w") as damaged:
        manifest = json.loads(whole.read("manifest.json"))
        for key, value in change.items():
            manifest["model"][key] = manifest["model"][key] | value if isinstance(value, dict) else value
        for name in whole.namelist():
            damaged.writestr(name, json.dumps(manifest) if name == "manifest.json" else whole.read(name))
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model")


def test_dummies_are_numbers_and_a_batch_may_be_all_gaps():
    frame = pd.get_dummies(customers()[["region", "age"]])
    model = KMeans(3, random_state=0).fit(frame)
    assert model.inertia_ == KMeans(3, random_state=0).fit(frame.to_numpy(float)).inertia_
    with pytest.warns(UserWarning, match="gaps"):
        assert model.predict(frame[:1].assign(age=np.nan)).tolist() == [-1]


def test_a_row_without_weight_or_direction_takes_no_part():
    rows = blobs(3)[0] + 1
    far = KMeans(3, standardize=True, random_state=0).fit(np.r_[rows, [[1e6, 0]]], sample_weight=[1] * 180 + [0])
    assert far.inertia_ == pytest.approx(KMeans(3, standardize=True, random_state=0).fit(rows).inertia_)
    assert KMeans(2, metric="cosine").fit_predict([[0, 0], [1, 0], [0, 1], [2, 0]]).tolist() == [-1, 0, 1, 0]


def test_centres_that_the_user_sets_are_used():
    model = KMeans(2, standardize=True).fit([[0], [1], [10]])
    model.cluster_centers_ = np.array([[1], [0]])
    assert model.predict([[0], [10]]).tolist() == [1, 0]
