import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from latentia import BayesianNetwork, InputError
from latentia.network.inference import junction
from tests.network.made import STUDENT, random_network
from tests.oracles import networks as oracle

TRUE = BayesianNetwork.read(STUDENT)


def with_gaps(rows, share):
    return rows.astype(object).mask(np.random.default_rng(0).random(rows.shape) < share)


def lines(edges):
    return set(map(frozenset, edges))


def test_counting_with_each_prior():
    rows = pd.DataFrame({"a": ["x", "x", "y", "z"], "b": [0, 1, 1, 0], "n": [3, 1, 2, 0]})
    for options, wanted in [
        ({"prior": 0}, [3 / 4, 0, 1 / 2]),
        ({"prior": 6}, [4 / 6, 1 / 4, 1 / 2]),
        ({"alpha": 0.5}, [3.5 / 5, 0.5 / 3, 1 / 2]),
    ]:
        for weights in "n", rows["n"]:
            net = BayesianNetwork("a->b").fit(rows, sample_weight=weights, **options)
            assert net.table("b")["0"].tolist() == pytest.approx(wanted)
    net = BayesianNetwork("a->b").fit(rows, prior=0)
    assert net.log_likelihood_ == pytest.approx(4 * np.log(1 / 4)) == 4 * net.score(rows[["a", "b"]])
    assert net.bic_ == pytest.approx(5 * np.log(4) - 2 * net.log_likelihood_)


def test_em_ends_at_a_fixed_point_of_the_enumerated_step():
    made = random_network(3, True, sizes=[2, 3, 2, 2], density=0.7)
    rows = with_gaps(made.net.sample(200, random_state=0), 0.25)
    net = BayesianNetwork(made.net.edges, made.net.states).fit(rows, alpha=0.5)
    factors = [(scope, net.table(scope[-1]).to_numpy().reshape(table.shape)) for scope, table in made.factors]
    cases = [{int(name): int(state) for name, state in row.dropna().items()} for _, row in rows.iterrows()]
    weights = [oracle.joint(made.sizes, factors, case) for case in cases if case]
    assert net.log_likelihood_ == pytest.approx(sum(np.log(own.sum()) for own in weights))
    for scope, table in factors:
        counts = oracle.margin(sum(own / own.sum() for own in weights), scope) + 0.5
        assert table == pytest.approx(counts / counts.sum(axis=-1, keepdims=True), abs=2e-4)


def test_em_learns_a_state_that_no_whole_row_has():
    rows = pd.DataFrame({"a": ["x", "x", "y", "y"], "b": ["u", "v", None, None]})
    assert BayesianNetwork("a->b").fit(rows, prior=0).query("a").tolist() == pytest.approx([0.5, 0.5])


def test_em_is_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(junction, "_NANOSECONDS", 1e4)
    rows = with_gaps(TRUE.sample(500, random_state=0), 0.3)
    one, three = (BayesianNetwork(TRUE.edges).fit(rows, n_jobs=n).marginals() for n in (1, 3))
    assert one == three


def test_a_hidden_class_reaches_the_published_optimum(data):
    rows = pd.read_csv(data.parent / "classes" / "carcinoma.csv")
    net = BayesianNetwork([("class", name) for name in rows]).fit(rows, hidden={"class": 3}, prior=0, random_state=0)
    assert (net.log_likelihood_, net.bic_) == pytest.approx((-293.7050, 697.1357), abs=2e-3)


def test_chow_liu_is_the_best_tree():
    made = random_network(1, True, sizes=[2, 3, 2, 3, 2, 2], density=0.6)
    rows, graph = made.net.sample(800, random_state=0), nx.Graph()
    for one, other in itertools.combinations(rows, 2):
        shares = pd.crosstab(rows[one], rows[other], normalize=True).to_numpy()
        ratios = shares / np.outer(shares.sum(axis=1), shares.sum(axis=0))
        graph.add_edge(one, other, weight=(shares * np.log(np.where(shares, ratios, 1))).sum())
    net = BayesianNetwork().fit(rows, structure="chow-liu")
    assert lines(net.edges) == lines(nx.maximum_spanning_tree(graph).edges)
    assert max(len(net.parents(name)) for name in rows) == 1


@pytest.mark.parametrize("score", ["bic", "bdeu"])
def test_the_search_finds_the_best_of_all_small_graphs(score):
    sizes = [2, 3, 2, 2]
    rows = random_network(2, True, sizes=sizes, density=0.7).net.sample(400, random_state=0)
    plain = rows.astype(int).to_numpy().tolist()
    subsets = [own for n in range(4) for own in itertools.combinations(range(4), n)]
    scores = {(c, own): oracle.family_score(plain, sizes, c, own, score) for c in range(4) for own in subsets}
    best = max(
        sum(max(scores[child, own] for own in subsets if {*own} <= {*order[:at]}) for at, child in enumerate(order))
        for order in itertools.permutations(range(4))
    )
    net = BayesianNetwork().fit(rows, score=score)
    assert net.edges and sum(scores[c, tuple(map(int, net.parents(c)))] for c in range(4)) == pytest.approx(best)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_student_network_is_recovered(gaps):
    net = BayesianNetwork().fit(with_gaps(TRUE.sample(20_000, random_state=0), gaps), random_state=0)
    assert set(net.edges) == set(TRUE.edges)
    assert net.query("S", {"B": "T", "H": "T"})["T"] == pytest.approx(0.3695, abs=0.02)


@pytest.mark.parametrize("structure", ["hill-climb", "chow-liu"])
def test_required_and_forbidden_edges(structure):
    rows = TRUE.sample(3000, random_state=0)
    net = BayesianNetwork().fit(rows, structure=structure, required=[("S", "H")], forbidden="R--S, B->R", max_parents=1)
    assert ("S", "H") in net.edges and not {("R", "S"), ("S", "R"), ("B", "R")} & set(net.edges)
    assert len(net.edges) > 2 and max(len(net.parents(name)) for name in rows) == 1


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ("B->Ss", {}, "no column 'Ss'. Did you mean 'S'"),
        ("B->S", {"prior": -1}, "prior"),
        ("B->S", {"required": "B->S"}, "graph is given"),
        (None, {"required": "B->S", "forbidden": "S--B"}, "both required and forbidden"),
        (None, {"required": "B->S->B"}, "cycle"),
        (None, {"hidden": {"Z": 2}}, "needs a given graph"),
        ("B->S", {"bootstrap": 10}, "graph is given"),
    ],
)
def test_bad_requests(edges, options, message):
    rows = TRUE.sample(200, random_state=0)
    with pytest.raises(InputError, match=message):
        BayesianNetwork(edges).fit(rows, **options)
