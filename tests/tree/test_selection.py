"""The choice of a tree's size and shrinkage, and the judging of its probabilities."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from latentia import DecisionTree, RegressionTree, load
from latentia.tree.learning import selection
from latentia.tree.learning.scoring import Probabilities, ProbabilityScores, curved_classes
from tests.oracles import regression_trees as oracle
from tests.oracles.trees import Builder
from tests.tree.test_growing import frame_of, noisy_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def spy(monkeypatch, name):
    """Keep what a function of `selection` returns."""
    function, results = getattr(selection, name), []
    monkeypatch.setattr(selection, name, lambda *given: results.append(function(*given)) or results[-1])
    return results


@pytest.mark.parametrize("estimator", [DecisionTree, RegressionTree])
def test_the_choice_equals_a_plain_cross_validation(estimator, monkeypatch):
    rows = [((*x[:3], float(at)), y, 1) for at, (x, y, _) in enumerate(noisy_rows(1, 120, 0.05))]
    rows = [(x, y if at % 2 else int(x[0] is not None and x[0] > 2), 1) for at, (x, y, _) in enumerate(rows)]
    monkeypatch.setattr(selection, "N_FOLDS", 3)
    monkeypatch.setattr(selection, "_SHRINKAGES", (0.5, 2.0, 8.0, 32.0))
    folds, prunings = spy(monkeypatch, "_folds_to_grow"), spy(monkeypatch, "_prunings")
    labels = np.array([row[1] for row in rows])
    model = estimator(min_samples_leaf=4).fit(frame_of(rows), labels)

    def grown(rows):
        if estimator is RegressionTree:
            return oracle.grow(rows, 4)
        builder = Builder(rows, [0, 0, len({x[2] for x, _, _ in rows} - {None}), 0], True, True, 4, None, False)
        return oracle.of_classes(builder.grow(rows, set(), 0), range(3))

    shrinkages = (0.5, 2, 8, 32) if estimator is DecisionTree else (0, 8, 32)
    penalties, whole = prunings[0][0], grown(rows)
    losses = np.zeros((len(shrinkages), len(penalties), len(rows)))
    for fold in folds[0]:
        tree = grown([row for at, row in enumerate(rows) if at not in fold.rows])
        for step, penalty in enumerate(penalties):
            pruned = oracle.prune(tree, penalty * tree.weight)
            losses[:, step, fold.rows] = [
                [oracle.loss(pruned, rows[at], own) for at in fold.rows] for own in shrinkages
            ]
    losses /= whole.impurity if estimator is RegressionTree else 1
    means = losses.mean(axis=2)
    best = pd.Series(losses[np.unravel_index(means.argmin(), means.shape)])
    within = best - best.groupby(labels * (estimator is DecisionTree)).transform("mean")
    error = np.sqrt((within**2).sum()) / len(rows)
    step = np.flatnonzero(means.min(axis=0) <= means.min() + error)[0]
    found = model._model.selection
    assert found.leaves == tuple(len(oracle.leaves(oracle.prune(whole, own * whole.weight))) for own in penalties)
    assert (*found.losses, found.error) == pytest.approx((*means.min(axis=0), error))
    assert 1 < model.n_leaves_ == found.leaves[step] < found.leaves[-1]
    assert model.shrinkage_ == shrinkages[means[:, step].argmin()]
    kept = oracle.prune(whole, penalties[step] * whole.weight)
    predicted = getattr(model, "predict_proba", model.predict)(frame_of(rows)).reshape(len(rows), -1)
    np.testing.assert_allclose(predicted, [oracle.predict(kept, row[0], model.shrinkage_) for row in rows])


def test_the_credit_tree_is_small_and_its_probabilities_hold(data):
    train, test = (pd.read_csv(data.parent / "trees" / f"credit_{part}.csv") for part in ("train", "test"))
    y, truth = train.pop("Status"), test.pop("Status")
    default, as_j48 = DecisionTree().fit(train, y), DecisionTree(confidence=0.25).fit(train, y)
    assert default.n_leaves_ <= 40 and as_j48.n_leaves_ == 182
    for model in default, as_j48:
        probabilities = model.predict_proba(test)
        assert log_loss(truth, probabilities) <= 0.52 and probabilities.min() > 0
        assert roc_auc_score(truth, probabilities[:, 1]) >= 0.75
        assert (model.predict(test) == model.classes_[probabilities.argmax(axis=1)]).all()


@pytest.mark.parametrize("estimator", [DecisionTree, RegressionTree])
def test_noise_gets_one_leaf(estimator):
    generator = np.random.default_rng(0)
    assert estimator().fit(generator.normal(size=(500, 5)), generator.integers(0, 2, 500)).n_leaves_ == 1


@pytest.mark.parametrize("estimator", [DecisionTree, RegressionTree])
def test_order_counts_threads_and_a_file_change_nothing(estimator, tmp_path):
    rows = noisy_rows(0, 300, 0.05)
    X, y, counts = frame_of(rows), np.array([row[1] for row in rows]), np.arange(300) % 7 // 5 + 1
    model = estimator(n_jobs=1).fit(X, y, counts)
    order = np.random.default_rng(0).permutation(np.repeat(np.arange(300), counts))
    model.save(tmp_path / "model.latentia")
    assert model.n_leaves_ > 2 and model.shrinkage_ > 0
    for other in estimator(n_jobs=2).fit(X.iloc[order], y[order]), load(tmp_path / "model.latentia"):
        pd.testing.assert_frame_equal(other.node_table(), model.node_table())


def test_huge_counts_are_dealt_in_parcels():
    X = pd.DataFrame({"x": list("aabb")})
    model = DecisionTree().fit(X, list("pqpq"), [6e12, 4e12, 3e12, 7e12])
    assert model.predict_proba(X[1:3])[:, 0] == pytest.approx([0.6, 0.3])


@pytest.mark.parametrize("k", [2, 4])
def test_log_loss_and_auc_are_scikit_learns(k):
    generator = np.random.default_rng(0)
    table = generator.dirichlet(np.ones(k), 9)[generator.integers(0, 9, 400)]  # with ties, as a tree's have
    labels, weights = (table.cumsum(axis=1) < generator.random((400, 1))).sum(axis=1), generator.random(400)
    shown = curved_classes(np.bincount(labels, weights))
    scores = ProbabilityScores.of(Probabilities.of(table, labels, shown), shown, labels, weights)
    assert scores.log_loss == pytest.approx(log_loss(labels, table, sample_weight=weights))
    expected = roc_auc_score(labels, table[:, 1] if k == 2 else table, sample_weight=weights, multi_class="ovr")
    assert scores.auc == pytest.approx(expected)
    curves = scores.curves[0]
    assert np.trapezoid(curves.true_rates, curves.false_rates) == pytest.approx(curves.auc, abs=1e-3)
    assert sum(own.weight * own.observed for own in curves.bins) == pytest.approx(weights[labels == curves.label].sum())


def test_a_sample_stands_for_a_very_large_table(monkeypatch):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(12_000, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + generator.normal(size=12_000) / 2
    by_all = RegressionTree().fit(X[:8000], y[:8000])
    monkeypatch.setattr(selection, "_MOST_CASES", 2000)
    by_sample = RegressionTree().fit(X[:8000], y[:8000])
    assert by_sample._model.selection.share == 0.25
    assert by_sample.score(X[8000:], y[8000:]) == pytest.approx(by_all.score(X[8000:], y[8000:]), abs=0.01)
