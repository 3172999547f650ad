"""The compiled builder against the plain one, and what must hold of any tree."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia import DecisionTree, load
from latentia.tree.learning import growing
from latentia.tree.learning.coding import code_columns
from tests.oracles import trees as oracle

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NUMBERS = st.one_of(st.integers(-3, 3).map(float), st.integers(-400, 400).map(lambda whole: whole / 8))
OPTIONS = st.fixed_dictionaries(
    {
        "algorithm": st.sampled_from(["id3", "c4.5"]),
        "reuse_numbers": st.booleans(),
        "prune": st.booleans(),
        "min_samples_leaf": st.sampled_from([1, 2, 3]),
        "max_depth": st.sampled_from([None, None, 2]),
    }
)


def frame_of(rows):
    columns = {
        f"a{at}": pd.Series(own, dtype=object) for at, own in enumerate(zip(*(row[0] for row in rows), strict=True))
    }
    return pd.DataFrame(columns).infer_objects()


@st.composite
def tables(draw, gaps=True):
    """Rows whose first has no gap."""
    kinds = draw(st.lists(st.sampled_from([NUMBERS, st.sampled_from("abcd")]), min_size=1, max_size=4))
    rest = st.tuples(*(st.one_of(kind, kind, kind, st.none()) if gaps else kind for kind in kinds))
    labels, weights = st.integers(0, 2), st.sampled_from([1, 1, 1, 2, 0.5] if gaps else [1])
    first = draw(st.tuples(st.tuples(*kinds), labels, weights))
    return [first, *draw(st.lists(st.tuples(rest, labels, weights), min_size=3, max_size=40))]


def noisy_rows(seed, n_rows, gaps):
    generator = np.random.default_rng(seed)
    numbers, codes = generator.integers(0, 24, (2, n_rows)) / 4, generator.geometric([[0.5], [0.3], [0.7]], (3, n_rows))
    y = ((numbers[0] > 2) + codes[0] % 2 * (numbers[1] > 3) + codes[1] % 3 // 2 + (generator.random(n_rows) < 0.25)) % 3
    cells = np.array([*numbers, *np.array(list("abcdefgh"))[codes.clip(0, 7)].astype(object)], object).T
    cells[1:][generator.random((n_rows - 1, 5)) < gaps] = None
    return [(tuple(row), label, 1) for row, label in zip(cells.tolist(), y.tolist(), strict=True)]


def fitted(rows, **options):
    return DecisionTree(**options).fit(frame_of(rows), [row[1] for row in rows], [row[2] for row in rows])


def assert_same_as_oracle(rows, new=(), **options):
    model = fitted(rows, confidence=0.25, shrinkage=0, **options)
    columns = zip(*(row[0] for row in rows), strict=True)
    levels = [len({cell for cell in column if isinstance(cell, str)}) for column in columns]
    limits = (options[name] for name in ("reuse_numbers", "min_samples_leaf", "max_depth", "prune"))
    plain = oracle.Builder(rows, levels, options["algorithm"] == "c4.5", *limits)
    nodes, table = [plain.root], model.node_table()
    for node in nodes:
        nodes += node.children.values()
    assert table["attribute"].fillna("aNone").tolist() == [f"a{node.column}" for node in nodes]
    np.testing.assert_allclose(table["threshold"], np.array([node.threshold for node in nodes], float))
    np.testing.assert_allclose(table.filter(regex="^n_"), [[node.counts[k] for k in model.classes_] for node in nodes])
    for at, node in enumerate(nodes[:12]):
        expected = {f"a{column}": gain for column, gain in node.gains.items()}
        assert model.gains(at)["gain"].to_dict() == pytest.approx(expected, abs=1e-9)
    shares = [[oracle.predict(plain.root, row[0])[k] for k in model.classes_] for row in [*rows, *new]]
    np.testing.assert_allclose(model.predict_proba(frame_of([*rows, *new])), shares, atol=1e-12)
    return plain


@given(tables(), OPTIONS)
def test_the_compiled_builder_equals_a_recursive_one(rows, options):
    assert_same_as_oracle(rows, **options)


@pytest.mark.parametrize("gaps", [0, 0.08])
def test_pruning_raises_the_same_subtrees(gaps, monkeypatch):
    monkeypatch.setattr(growing, "_WORK", 7)  # the walks are broken off and taken up again all the time
    options = {"reuse_numbers": True, "min_samples_leaf": 1, "max_depth": None, "prune": True}
    cases = itertools.product(range(3), ["id3", "c4.5"])
    new = [*noisy_rows(9, 60, 0.2), ((1.0, 2.0, "new", "new", "new"), 0, 1)]
    built = [assert_same_as_oracle(noisy_rows(seed, 220, gaps), new, algorithm=name, **options) for seed, name in cases]
    assert sum(plain.n_raised for plain in built) >= 6


def test_a_test_of_hundreds_of_levels_is_searched_and_not_tabled():
    generator = np.random.default_rng(0)
    codes, numbers = generator.integers(0, 300, 1500).tolist(), generator.integers(0, 3, 1500).astype(float).tolist()
    rows = [((f"z{code:03}", x), (code + (x > 1)) % 3, 1) for code, x in zip(codes, numbers, strict=True)]
    new = [(("z0005", 1.0), 0, 1), ((None, 2.0), 0, 1), (("z007", None), 0, 1)]
    options = {"reuse_numbers": False, "min_samples_leaf": 1, "max_depth": None, "prune": False}
    assert len(assert_same_as_oracle(rows, new, algorithm="id3", **options).root.children) > 256


@given(st.lists(st.sampled_from([0.0, -0.0, np.nan, 1, 1 + 2**-52, 1 + 2**-51]) | st.floats(-1e100, 1e100), min_size=1))
def test_cells_are_in_order_of_value(numbers):
    labels, numbers = np.arange(len(numbers)) % 3, np.array(numbers)
    columns = code_columns([numbers], [0], labels, 3)
    assert columns.values[columns.keys[0]].tolist() == np.where(np.isnan(numbers), np.inf, numbers).tolist()
    assert columns.labels[columns.keys[0]].tolist() == labels.tolist()
    assert columns.values.tolist() == sorted(columns.values)


def test_small_nodes_of_a_long_column_find_their_thresholds():
    generator = np.random.default_rng(0)
    x, y = np.sort(generator.normal(size=20_000)), np.repeat(generator.integers(0, 2, 2000), 10)
    model = DecisionTree("id3", reuse_numbers=True).fit(x[:, None], y)
    changes = np.flatnonzero(np.diff(y))
    np.testing.assert_allclose(np.sort(model.node_table()["threshold"].dropna()), (x[changes] + x[changes + 1]) / 2)


@given(tables(gaps=False), st.sampled_from(["id3", "c4.5"]))
def test_the_training_error_is_at_most_that_of_guessing(rows, algorithm):
    model = fitted(rows, algorithm=algorithm, prune=False, shrinkage=0)
    assert model.training_error_ <= 1 - 1 / len(model.classes_) + 1e-12
    assert model.training_error_ == pytest.approx(1 - model.score(frame_of(rows), [row[1] for row in rows]))


@pytest.mark.parametrize("k", [2, 3, 7])
def test_a_table_attains_that_bound(k):
    rows = [(values, label, 1) for values in itertools.product("ab", [0.0, 1.0]) for label in range(k)]
    assert fitted(rows, algorithm="id3").training_error_ == pytest.approx((k - 1) / k)


@pytest.mark.parametrize("values", ["ab", [0.0, 1.0]])
def test_id3_learns_xor_though_the_first_gain_is_zero(values):
    model = fitted([((a, b), a != b, 1) for a in values for b in values], algorithm="id3")
    assert model.gains()["gain"].tolist() == pytest.approx([0, 0], abs=1e-12)
    assert model.gains()["chosen"].tolist() == [True, False]  # a tie goes to the first column
    assert (model.training_error_, model.n_leaves_) == (0, 4)


@given(tables(), OPTIONS, st.randoms(use_true_random=False))
def test_the_order_of_the_rows_changes_nothing(rows, options, random):
    first, second = fitted(rows, **options), fitted(random.sample(rows, len(rows)), **options)
    pd.testing.assert_frame_equal(first.node_table(), second.node_table())
    assert first.predict(frame_of(rows)).tolist() == second.predict(frame_of(rows)).tolist()


@pytest.mark.parametrize(
    ("low", "high", "shown"),
    [(1e8, 1e8 + 1, "100000000.5"), (0.1, 0.2, "0.15"), (1.0, 1 + 2**-52, "1"), (0, 5e-324, "0"), (-1e99, 1e99, "0")],
)
@pytest.mark.parametrize("algorithm", ["id3", "c4.5"])
def test_neighbouring_numbers_are_separated(low, high, shown, algorithm):
    X = np.array([[low], [high]] * 4)
    model = DecisionTree(algorithm).fit(X, [0, 1] * 4)
    assert model.predict(X[:2]).tolist() == [0, 1]
    assert model.rules()[0].conditions == (f"x0 is at most {shown}",)
    assert model.predict([[float(shown)]]).tolist() == [0]


def test_id3_tests_a_number_once_on_a_path_unless_told_otherwise():
    X, y = np.arange(9.0)[:, None], list("aaabbbaaa")
    assert DecisionTree("id3").fit(X, y).depth_ == 1
    rules = DecisionTree("id3", reuse_numbers=True).fit(X, y).rules()
    assert "If x0 is above 2.5 but at most 5.5, then the class is b (3 rows, 100% right)." in rules


@pytest.mark.parametrize("prune", [False, True])
def test_a_tree_thousands_of_levels_deep(prune, tmp_path):
    X, y = np.arange(9000.0)[:, None], np.arange(9000) // 3 % 2
    model = DecisionTree("id3", reuse_numbers=True, prune=prune, confidence=0.5).fit(X, y)
    assert model.depth_ == 2999
    model.save(tmp_path / "deep.latentia")
    for again in load(tmp_path / "deep.latentia"), pickle.loads(pickle.dumps(model)):
        assert (again.predict(X) == y).all()
    assert model.predict_proba([[np.nan]])[0] == pytest.approx([0.5, 0.5])
    assert len(model.rules()) == 3000
    assert len(model.explain([9000]).splitlines()) == 3001
    assert len(model.to_text()) < 200 * model.n_nodes_
    assert model.to_dot().count("->") == model.n_nodes_ - 1
    model.report(tmp_path / "deep.html")
    assert (tmp_path / "deep.html").stat().st_size < 200_000
