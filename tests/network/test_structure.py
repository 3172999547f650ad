"""The search for a graph, and what is said about its arrows."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia import BayesianNetwork, InputError, load
from latentia.network.kernels.orders import Order, sweep_order
from latentia.network.learning import scores as family_scores
from latentia.network.learning.learner import weighted_cases
from latentia.network.learning.scores import EdgeConstraints, FamilyScores, counted_rows
from tests.network.made import STUDENT, random_network
from tests.oracles import networks as oracle

ALARM = Path(__file__).parents[1] / "files" / "networks" / "alarm5000.csv.gz"
SIZES = [2, 3, 1, 4, 2]


def scored(seed, kind="bic", required=()):
    """Return plain rows, and their families after expanding all, and all that this brings."""
    rows = random_network(seed, True, 0.3, SIZES, 0.7).net.sample(150, random_state=0).astype(int).to_numpy()
    cases = weighted_cases(rows, np.ones(len(rows)))
    scores = FamilyScores(counted_rows(SIZES, cases, kind, 2.5), EdgeConstraints(required))
    for _ in range(8):
        list(scores.expanding(range(len(scores.families))))
    return rows.tolist(), scores, dict(zip(scores.families, scores.candidates.scores, strict=True))


@pytest.mark.parametrize("kind", ["bic", "bdeu"])
@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_the_oracle_s_and_no_parent_that_gains_is_missed(seed, kind):
    rows, _, found = scored(seed, kind)
    for (*parents, child), score in found.items():
        assert score == pytest.approx(oracle.family_score(rows, SIZES, child, parents, kind, 2.5))
        for other in set(range(len(SIZES))) - {*parents, child} if len(parents) < 2 else ():
            gain = oracle.family_score(rows, SIZES, child, [*parents, other], kind, 2.5) - score
            assert gain < 1e-5 or (*sorted([*parents, other]), child) in found


@settings(max_examples=25)
@given(st.integers(0, 1000), st.permutations(range(5)), st.sampled_from([1e-4, 3.0]))
def test_a_sweep_draws_each_place_by_its_score(seed, start, temperature):
    _, scores, found = scored(seed, required=[(start[1], start[3])])
    chances = np.random.default_rng(seed).random(5)
    order = Order(np.array(start), np.argsort(start), *np.zeros((3, 5), np.int64), np.zeros(5))
    sweep_order(scores.candidates, order, temperature, chances)
    for moving, chance in enumerate(chances):
        others = [variable for variable in start if variable != moving]
        orders = [[*others[:place], moving, *others[place:]] for place in range(5)]
        totals = np.array([oracle.order_score(found, own) for own in orders])
        masses = np.exp((totals - totals.max()) / temperature).cumsum()
        start = orders[masses.searchsorted(chance * masses[-1], "right")]
    assert order.variables.tolist() == start
    assert scores.candidates.scores[order.chosen].sum() == pytest.approx(oracle.order_score(found, start))


def test_alarm_is_learned_as_well_as_by_a_climb_from_the_truth(latentia, monkeypatch):
    found = latentia("network", "fit", ALARM, "--json").json
    assert found["bic"] < 107_693 * 1.001
    rows = pd.read_csv(ALARM, dtype=str, keep_default_na=False)
    monkeypatch.setattr(family_scores, "_SHARED", 0)
    assert set(BayesianNetwork().fit(rows.iloc[:, ::-1], n_jobs=3).edges) == set(
        BayesianNetwork().fit(rows, n_jobs=1).edges
    )
    assert "from 2 starts" in latentia("network", "fit", ALARM, "--starts", 2).out


@pytest.mark.parametrize("structure", ["hill-climb", "chow-liu"])
def test_the_order_of_the_columns_does_not_matter_with_gaps_and_numbers(structure):
    generator = np.random.default_rng(0)
    rows = BayesianNetwork.read(STUDENT).sample(400, random_state=0).astype(object)
    rows = rows.assign(x=generator.normal(2.0 * (rows["S"] == "T"))).mask(generator.random((400, 6)) < 0.05)
    one, other = (BayesianNetwork().fit(own, structure=structure) for own in (rows, rows.iloc[:, ::-1]))
    assert one.edges and (set(one.edges), one.cuts) == (set(other.edges), other.cuts)


def test_a_required_table_that_is_too_large_is_refused():
    rows = pd.DataFrame({name: list(map("s{}".format, range(40))) * 10 for name in "abcd"}, dtype="category")
    with pytest.raises(InputError, match="'d' a table of over 1,048,576"):
        BayesianNetwork().fit(rows, required="a->d, b->d, c->d")


@given(st.sets(st.sampled_from(list(itertools.combinations(range(5), 2)))), st.permutations(range(5)))
def test_reversible_arrows_are_those_of_equivalent_graphs(pairs, order):
    edges = [(order[one], order[other]) for one, other in sorted(pairs)]
    table = BayesianNetwork(edges, dict.fromkeys(range(5), 2)).edge_table()
    found = {(int(row.parent), int(row.child)) for row in table.itertuples() if row.reversible}
    assert found == oracle.reversible(5, edges)


def test_the_bootstrap_tells_sure_edges_from_doubtful_ones(latentia):
    counts = {"xxu": 215, "xxv": 185, "yyu": 185, "yyv": 215}  # b copies a, and c hardly depends on it
    pd.DataFrame([[*row] for row, n in counts.items() for _ in range(n)], columns=[*"abc"]).to_csv(
        "rows.csv", index=False
    )
    outcome = latentia("network", "fit", "rows.csv", "--bootstrap", 40, "-o", "out")
    assert "cannot tell the direction of 1 of the 1 arrow" in outcome.out
    table = load("out").edge_table()
    pd.testing.assert_frame_equal(table, pd.read_csv("out/bootstrap.csv"))
    assert table.iloc[0].tolist()[2:] == [True, True, 1, 0.5] and not table["in_network"][1:].any()
    assert 0.1 < table["found"][1:].sum() < 0.7
    assert "reversible</td><td>100.0%</td><td>50.0%" in Path("out/report.html").read_text("utf-8")


def test_two_networks_are_compared_by_their_names(latentia):
    found = latentia("network", "compare", "A->B->C, C->D, E", "A->B<-C, A->F, D", "--json").json
    assert (found["variables_only_in_first"], found["variables_only_in_second"]) == (["E"], ["F"])
    assert (found["edges_only_in_first"], found["edges_only_in_second"]) == ([["C", "D"]], [["A", "F"]])
    assert (found["reversed_edges"], found["hamming_distance"]) == ([["B", "C"]], 4)
    assert "are equivalent" in latentia("network", "compare", "A->B->C", "A<-B<-C").out
    one = BayesianNetwork("a->b", {"a": ["x", "y"], "b": 2}, {"a": [0.2, 0.8], "b": [[1, 0], [0.5, 0.5]]})
    other = BayesianNetwork("a->b", {"b": 2, "a": ["y", "x"]}, {"a": [0.8, 0.2], "b": [[0.4, 0.6], [1, 0]]})
    assert one.differences(other).tables == pytest.approx({"a": 0, "b": 0.1})
