"""Trees of a numeric target."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from latentia import Dataset, InputError, RegressionTree, load
from latentia.tree.learning import growing
from tests.oracles import regression_trees as oracle
from tests.tree.test_growing import frame_of, noisy_rows, tables

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STEPS = pd.DataFrame({"size": np.arange(60.0), "kind": list("ab") * 30})
PRICES = pd.Series(np.where(STEPS["size"] < 30, 10.0, 20.0) + np.tile([-1, -1, 1, 1, 0, 0], 10), name="price")


def assert_same_as_oracle(rows, least=2, depth=None, reuse=True):
    model = RegressionTree(min_samples_leaf=least, max_depth=depth, reuse_numbers=reuse, prune=False, shrinkage=3)
    model.fit(frame_of(rows), [row[1] for row in rows], [row[2] for row in rows])
    nodes, table = [oracle.grow(rows, least, depth, reuse)], model.node_table()
    for node in nodes:
        nodes += node.children.values()
    assert table["attribute"].fillna("aNone").tolist() == [f"a{node.column}" for node in nodes]
    np.testing.assert_allclose(table["threshold"], np.array([node.threshold for node in nodes], float))
    expected = [(node.weight, node.estimate[0], node.impurity**0.5) for node in nodes]
    np.testing.assert_allclose(table[["support", "mean", "deviation"]], expected, atol=1e-9)
    for at, node in enumerate(nodes[:6]):
        gains = {f"a{column}": gain for column, gain in node.gains.items()}
        assert model.gains(at)["gain"].to_dict() == pytest.approx(gains, abs=1e-9)
    numbers = [oracle.predict(nodes[0], row[0], 3)[0] for row in rows]
    np.testing.assert_allclose(model.predict(frame_of(rows)), numbers, atol=1e-9)


@given(tables(), st.sampled_from([1, 2, 3]), st.sampled_from([None, 2]), st.booleans())
def test_the_compiled_builder_equals_a_recursive_one(rows, least, depth, reuse):
    assert_same_as_oracle(
        [(x, 2.5 * y + at % 4, weight) for at, (x, y, weight) in enumerate(rows)], least, depth, reuse
    )


def test_so_it_does_with_large_nodes_and_a_walk_that_is_broken_off(monkeypatch):
    monkeypatch.setattr(growing, "_WORK", 7)
    noise = np.random.default_rng(0).normal(size=(150, 2)).tolist()
    assert_same_as_oracle(
        [((*x, a), y + b, 1) for (x, y, _), (a, b) in zip(noisy_rows(0, 150, 0.05), noise, strict=True)], 5
    )


def test_on_plain_numbers_the_whole_tree_is_scikit_learns():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(3000, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + generator.normal(size=3000)
    ours = RegressionTree(min_samples_leaf=10, prune=False, shrinkage=0).fit(X, y)
    np.testing.assert_allclose(
        ours.predict(X), DecisionTreeRegressor(min_samples_leaf=10).fit(X, y).predict(X), atol=1e-9
    )


def test_scikit_learns_checks():
    check_estimator(RegressionTree())


def test_miles_per_gallon(data):
    X = pd.read_csv(data.parent / "trees" / "mpg.csv").drop(columns="name")
    y = X.pop("mpg")
    assert r2_score(y, cross_val_predict(RegressionTree(), X, y, cv=KFold(10, shuffle=True, random_state=0))) > 0.79
    assert RegressionTree().fit(X, y).n_leaves_ < 25


def test_rules_and_explanations():
    model = RegressionTree(shrinkage=0).fit(STEPS, PRICES)
    rule = model.rules()[0]
    assert rule == "If size is at most 29.5, then price is about 10 (30 rows, SD 0.82)."
    assert (rule.node, rule.value, rule.support, rule.deviation) == pytest.approx((1, 10, 30, (2 / 3) ** 0.5))
    assert model.explain({"size": 40}).endswith("node 2, 30 rows (about 20).\nSo price is about 20.")
    assert model.predict(pd.DataFrame({"size": [np.nan]})) == pytest.approx([15])
    assert model.feature_importances_.tolist() == [1, 0]
    assert "#2: 30 rows, SD 0.82" in model.plot()
    assert model.score(Dataset.from_frame(STEPS.assign(price=PRICES))) == pytest.approx(
        r2_score(PRICES, model.predict(STEPS))
    )


@pytest.mark.parametrize(
    ("scale", "shift", "shown"), [(1e-90, 0, "1e-89"), (1e90, 0, "1e+91"), (1, 1e9, "1,000,000,010")]
)
def test_the_unit_and_the_origin_change_nothing(scale, shift, shown):
    model = RegressionTree(shrinkage=0).fit(STEPS, PRICES * scale + shift)
    assert (model.predict(STEPS[29:31]) - shift) / scale == pytest.approx([10, 20])
    assert f"is about {shown} (" in model.rules()[0]


def test_a_stored_tree_keeps_its_answers():
    saved = load(Path(__file__).parents[1] / "files" / "tree-regression-format-2.latentia")
    assert (type(saved), saved.shrinkage_) == (RegressionTree, 1)
    assert saved.predict(STEPS[29:31]) == pytest.approx([(30 * 10 + 15) / 31, (30 * 20 + 15) / 31])


def test_a_constant_target_and_gaps_in_it():
    with pytest.warns(UserWarning) as caught:
        model = RegressionTree().fit(STEPS, [0.1] * 58 + [None, np.nan])
    assert "Left out 2 rows with no target" in str(caught[0].message) and "one value 0.1" in str(caught[1].message)
    assert (model.n_leaves_, model.score(STEPS, [0.1] * 60)) == (1, 1)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["a"] * 60, "must hold numbers"),
        ([None] * 60, "every row"),
        ([np.inf] * 60, "infinity"),
        ([1], "each of 60 rows"),
    ],
)
def test_a_bad_target_names_its_cause(y, cause):
    with pytest.raises(InputError, match=cause):
        RegressionTree().fit(STEPS, y)
