import datetime
import io
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from latentia import DecisionTree, InputError, load

ROOT = Path(__file__).parents[2]


@pytest.fixture
def tumors():
    table = pd.read_csv(ROOT / "examples" / "tumors.csv")
    return table.drop(columns="Malignant"), table["Malignant"]


@pytest.fixture
def model(tumors):
    return DecisionTree("id3").fit(*tumors)


def read(data, name):
    table = pd.read_csv(data.parent / "trees" / name)
    return table.iloc[:, :-1], table.iloc[:, -1]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("algorithm", ["c4.5", "id3"])
def test_scikit_learns_checks(algorithm):
    check_estimator(DecisionTree(algorithm))


def test_the_worked_example(model):
    assert model.entropy_ == pytest.approx(0.9799, abs=5e-5)
    assert model.gains().loc["Vaccination", "gain"] == pytest.approx(0.4764, abs=5e-5)
    assert model.gains(1).loc["Age", ["threshold", "gain"]].tolist() == pytest.approx([7.5, 0.2917], abs=5e-5)
    assert model.node_table()["attribute"].dropna().tolist() == ["Vaccination", "Age", "Tumor Site"]
    assert model.training_error_ == pytest.approx(1 / 12)
    assert model.feature_importances_ == pytest.approx([0.1701 / 0.8132, 0.4764 / 0.8132, 0, 0.1667 / 0.8132], abs=2e-4)
    rule = model.rules()[1]
    assert rule == "If Vaccination is 0 and Age is above 7.5, then Malignant is 1 (3 rows, 100% right)."
    assert (rule.node, rule.label, rule.support, rule.accuracy) == (4, 1, 3, 1)


@pytest.mark.filterwarnings("ignore:.*unseen in training")
@pytest.mark.parametrize(
    ("name", "accuracy", "leaves"), [("vote", 0.9632, 6), ("car", 0.9236, 131), ("mushroom", 1, 19)]
)
def test_as_good_as_j48(data, name, accuracy, leaves):
    X, y = read(data, f"{name}.csv")
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=2, random_state=0)
    assert cross_val_score(DecisionTree(), X.astype("category"), y, cv=folds).mean() > accuracy - 0.01
    assert DecisionTree(confidence=0.25).fit(X, y).n_leaves_ == leaves  # J48's that are not empty


def test_adult(data):
    train, test = read(data, "adult_train.csv.gz"), read(data, "adult_test.csv.gz")
    assert DecisionTree().fit(*train).score(*test) > 0.8585 - 0.01
    as_j48 = DecisionTree(confidence=0.25, shrinkage=0).fit(*train)
    assert as_j48.score(*test) == pytest.approx(0.8585, abs=1e-4)
    assert as_j48.n_leaves_ == 289  # J48's that are not empty


def test_an_unseen_level_stops_and_a_gap_goes_every_way(model):
    rows = pd.DataFrame({"Age": [6, 6, None], "Vaccination": 0, "Tumor Site": ["Toe", "Knee", "Shoulder"]})
    with pytest.warns(UserWarning, match="'Toe'"):
        assert model.predict_proba(rows)[:, 1] == pytest.approx([2 / 4, 2 / 4, 3 / 7])
    assert model.apply(rows[1:]).tolist() == [3, 1]
    assert model.explain(rows.iloc[1]).splitlines()[2:] == [
        "Age is 6, at most 7.5: node 3, 4 rows (0: 50%, 1: 50%).",
        "Tumor Site is Knee, which no training row had here, so this node's distribution is used.",
        "So Malignant is 0 (0: 50%, 1: 50%).",
    ]
    assert "Age is missing" in model.explain(rows[2:])


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [0.5, 2.5],
        ["<b>", "nan"],
        [(1, ("a", 2)), (2, ("b", 1))],
        [1, "one"],
        [1, "1"],
        [2**70, 3],
        [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
        list(pd.cut([1, 9], 2)),
    ],
    ids=str,
)
def test_labels_of_any_type(labels, tmp_path):
    X, y = pd.DataFrame({"x": list("ab") * 4}), pd.Series(labels * 4)
    model = DecisionTree().fit(X, y)
    assert model.predict(X).tolist() == y.tolist()
    assert model.score(X, y) == 1
    model.report(tmp_path / "report.html", X, y)
    model.save(tmp_path / "model.latentia")
    again = load(tmp_path / "model.latentia")
    assert list(map(str, again.predict(X))) == list(map(str, y))
    assert again.score(X, y) == 1


def test_weights_count_as_rows(tumors):
    (X, y), counts = tumors, np.arange(12) % 3 + 1
    repeated = DecisionTree().fit(X.loc[X.index.repeat(counts)], y.repeat(counts))
    pd.testing.assert_frame_equal(DecisionTree().fit(X, y, counts).node_table(), repeated.node_table())
    by_class = DecisionTree(class_weight={1: 3}).fit(X, y)
    pd.testing.assert_frame_equal(by_class.node_table(), DecisionTree().fit(X, y, 1 + 2 * y).node_table())
    assert DecisionTree(class_weight="balanced", max_depth=0).fit(X, y).predict_proba(X[:1])[0] == pytest.approx(
        [0.5, 0.5]
    )
    with pytest.warns(UserWarning, match="add up to only 1,"):
        DecisionTree().fit(X, y, np.full(12, 1 / 12))


def test_rows_without_a_class_are_left_out(tumors):
    X, y = tumors
    with pytest.warns(UserWarning, match="Left out 2 rows"):
        model = DecisionTree("id3").fit(X, y.mask(X.index < 2))
    assert model.to_text() == DecisionTree("id3").fit(X[2:], y[2:]).to_text()
    assert model.score(X, y.mask(X.index < 2)) == 0.9


def test_numbers_that_come_as_text_are_numbers_in_a_single_row_too():
    X = pd.DataFrame({"size": [str(1.5 * at) for at in range(60)]})
    assert DecisionTree().fit(X, X.index > 20).predict(pd.DataFrame({"size": ["31"]})).tolist() == [True]


def test_threads_and_layouts_change_nothing():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(60_000, 16)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] > 0
    X[generator.random(X.shape) < 0.01] = np.nan
    one, two = (DecisionTree(max_depth=4, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    expected = one.predict_proba(X)
    for form in X, np.asfortranarray(X), pd.DataFrame(X):
        np.testing.assert_array_equal(two.predict_proba(form), expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"algorithm": "cart"}, "one of 'id3', 'c4.5'"),
        ({"max_depth": -1}, "max_depth"),
        ({"min_samples_leaf": 0}, "above 0"),
        ({"confidence": 0.9}, "at most 0.5"),
        ({"shrinkage": -1}, "shrinkage"),
        ({"algorithm": "least squares"}, "one of"),
        ({"prune": "no"}, "True, False or None"),
        ({"class_weight": {"yes": 2}}, "no class 'yes'"),
        ({"class_weight": {0: 0, 1: 0}}, "weight of zero"),
        ({"class_weight": "even"}, "'balanced'"),
    ],
)
def test_bad_settings_name_their_cause(tumors, options, cause):
    with pytest.raises(InputError, match=cause):
        DecisionTree(**options).fit(*tumors)


def test_pictures(model, tmp_path):
    for name in "tree.svg", "tree.png", "tree.dot":
        svg = model.plot(tmp_path / name)
    words = [text.text for text in ElementTree.parse(tmp_path / "tree.svg").iterfind(".//{*}text")]
    assert {"Vaccination?", "≤ 7.5", "Marrow", "12 rows, gain 0.476"} <= set(words)
    assert svg._repr_svg_() == (tmp_path / "tree.svg").read_text("utf-8")
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")
    assert '1 -> 3 [label="<= 7.5"];' in (tmp_path / "tree.dot").read_text()
    assert "+ 4 leaves" in model.plot(max_nodes=3)
    with pytest.raises(InputError, match="svg"):
        model.plot(tmp_path / "tree.jpg")


def test_the_report_cross_validates_if_it_has_the_data(model, tumors, tmp_path):
    model.report(tmp_path / "bare.html")
    assert "There is no cross-validation" in (tmp_path / "bare.html").read_text("utf-8")
    for data in tumors, [ROOT / "examples" / "tumors.csv"]:
        model.report(tmp_path / "full.html", *data)
        assert "by 10-fold cross-validation" in (tmp_path / "full.html").read_text("utf-8")


def test_a_file_of_the_first_format_opens(model, tumors):
    saved = load(ROOT / "tests" / "files" / "tree-format-1.latentia")
    assert saved.rules() == model.rules()
    np.testing.assert_allclose(saved.predict_proba(tumors[0]), model.predict_proba(tumors[0]))
    pd.testing.assert_frame_equal(saved.gains(1), model.gains(1))


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("parents", 3, 5),
        ("parents", 4, 2),
        ("attributes", 0, 4),
        ("attributes", 2, 0),
        ("attributes", 3, 0),
        ("levels", 4, 2),
        ("levels", 6, 0),
        ("counts", 7, 0),
        ("counts", 0, 99),
        ("thresholds", 1, np.nan),
        ("first_scores", 1, 0),
        ("score_split", 0, 0),
    ],
)
def test_a_damaged_file_is_refused(model, tmp_path, name, place, value):
    model.save(tmp_path / "whole.latentia")
    with zipfile.ZipFile(tmp_path / "whole.latentia") as whole, zipfile.ZipFile(tmp_path / "bad.latentia", "w") as bad:
        array, changed = np.load(io.BytesIO(whole.read(f"{name}.npy"))), io.BytesIO()
        array[place] = value
        np.save(changed, array)
        for member in whole.namelist():
            bad.writestr(member, changed.getvalue() if member == f"{name}.npy" else whole.read(member))
    with pytest.raises(InputError, match="is damaged"):
        load(tmp_path / "bad.latentia")


def test_a_warning_points_at_the_callers_line(model, tumors):
    with pytest.warns(UserWarning, match="unseen in training") as caught:
        model.predict(tumors[0].assign(**{"Tumor Site": "Toe"}))
    assert caught[0].filename == __file__
