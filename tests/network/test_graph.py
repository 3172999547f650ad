import itertools
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia import BayesianNetwork, InputError, MarkovNetwork
from tests.network.made import COLLIDERS, STUDENT, random_network
from tests.oracles import networks as oracle

seeds = st.integers(0, 10**6)


def random_graph(seed):
    generator = np.random.default_rng(seed)
    names = [str(name) for name in generator.permutation(generator.integers(3, 12))]
    edges = [pair for pair in itertools.combinations(names, 2) if generator.random() < 0.25]
    graph = nx.DiGraph(edges)
    graph.add_nodes_from(names)
    roles = generator.permutation(["x", "y", *generator.choice(list("xyzz----"), len(names) - 2)])
    groups = [{name for name, own in zip(names, roles, strict=True) if own == role} for role in "xyz"]
    return BayesianNetwork(edges, dict.fromkeys(names, 2)), graph, *groups


@given(seeds)
def test_d_separation_agrees_with_networkx_and_a_path_shows_why(seed):
    net, graph, first, second, known = random_graph(seed)
    assert net.is_independent(first, second, known) == nx.is_d_separator(graph, first, second, known)
    others = set(graph) - first - known
    assert net.independent_of(first, known) == {own for own in others if nx.is_d_separator(graph, first, own, known)}
    if path := net.active_path(first, second, known):
        assert path[0] in first and path[-1] in second and nx.is_simple_path(graph.to_undirected(), path)
        for before, middle, after in zip(path, path[1:], path[2:], strict=False):
            if graph.has_edge(before, middle) and graph.has_edge(after, middle):
                assert known & {middle, *nx.descendants(graph, middle)}
            else:
                assert middle not in known


@given(seeds)
def test_undirected_versions_and_blankets_agree_with_networkx(seed):
    net, graph, first, second, known = random_graph(seed)
    for own, theirs in (net.moralize(), nx.moral_graph(graph)), (net.skeleton(), graph.to_undirected()):
        assert set(map(frozenset, own.edges)) == set(map(frozenset, theirs.edges))
        rest = theirs.subgraph(set(theirs) - known)
        joined = any(nx.has_path(rest, one, other) for one in first for other in second)
        assert own.is_independent(first, second, known) == (not joined)
    assert all(net.markov_blanket(name) == set(nx.moral_graph(graph)[name]) for name in graph)


@given(seeds, st.booleans())
def test_separation_is_numerical_independence(seed, directed):
    net, sizes, factors, known = random_network(seed, directed, sizes=[2, 3, 2, 2, 3], density=0.35)
    weights, pairs = oracle.joint(sizes, factors), net.independent_pairs(list(known))
    for one, other in itertools.combinations(sorted(set(range(5)) - set(known)), 2):
        assert ((str(one), str(other)) in pairs) == (oracle.dependence(weights, one, other, known) < 1e-14)


@given(seeds, st.sampled_from(["moral", "skeleton"]))
def test_a_comparison_lists_true_differences_and_every_unshielded_collider(seed, version):
    net, graph, *_, known = random_graph(seed)
    lines = net.moralize() if version == "moral" else net.skeleton()
    for own in net.compare(version) + net.compare(version, known):
        assert nx.is_d_separator(graph, own.first, own.second, set(own.given)) == (own.holds_in == "directed")
        assert lines.is_independent(own.first, own.second, own.given) == (own.holds_in == "undirected")
        assert own.colliders and all(graph.in_degree(name) > 1 for name in own.colliders)
    listed = {frozenset(own[:2]) for own in net.compare(version)}
    assert all(frozenset((one, other)) in listed for one, _, other in nx.dag.v_structures(graph))
    differing = {*net.independent_pairs(known)} ^ {*lines.independent_pairs(known)}
    assert {own[:2] for own in net.compare(version, known)} == differing


def test_a_collider_is_opened_by_its_descendant():
    net = BayesianNetwork(COLLIDERS)
    assert net.independent_of("F") == {"A", "B", "C", "H"}
    assert net.independent_of("F", given=["G"]) == set()
    assert net.active_path("F", "A", given="G") == ["F", "E", "D", "B", "A"]


def test_factorisations():
    net = BayesianNetwork("A->B, C->B")
    assert net.factorization() == "p(A, B, C) = p(A) p(C) p(B | A, C)"
    assert net.factorization(latex=True) == r"p(A, B, C) = p(A) \, p(C) \, p(B \mid A, C)"
    assert net.skeleton().factorization() == "p(A, B, C) ∝ φ_AB(A, B) φ_CB(C, B)"
    assert net.moralize().factorization() == "p(A, B, C) ∝ φ_ACB(A, C, B)"
    assert r"\text{\textbackslash{}input\{x\}\_\$}" in BayesianNetwork([(r"\input{x}_$", "B")]).factorization(True)


@pytest.mark.parametrize("text", ["A->B, C->B", "A → B ← C", " A --> B;\nC -> B, ", "A->B<-C, A->B"])
def test_ways_to_type_a_graph(text):
    assert BayesianNetwork(text).edges == [("A", "B"), ("C", "B")]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: BayesianNetwork("A->B->C->A, C->D"), "cycle: (A -> B -> C -> A|B -> C -> A -> B|C -> A -> B -> C)"),
        (lambda: BayesianNetwork([("A", "A")]), "cycle: A -> A"),
        (lambda: BayesianNetwork("A->B, B--C"), "mixes"),
        (lambda: BayesianNetwork("A->, B"), "Type edges"),
        (lambda: BayesianNetwork("A<->B"), "Type edges"),
        (lambda: BayesianNetwork([("A", "B", "C")]), "pair"),
        (lambda: MarkovNetwork("A->B"), "has lines"),
        (lambda: BayesianNetwork("Rain->Wet").is_independent("rain", "Wet"), "Did you mean 'Rain'"),
        (lambda: BayesianNetwork("A->B").is_independent("A", "B", "A"), "both asked about and given"),
        (lambda: BayesianNetwork("A->B").marginals(), "no table for 'A', 'B'"),
    ],
)
def test_bad_graphs_and_questions(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_graph_questions_load_neither_numba_nor_pandas():
    script = f"""
import sys, latentia
from latentia.cli.main import main
assert latentia.BayesianNetwork.read({str(STUDENT)!r}).moralize().is_independent("B", "S", ["P", "R"])
for command in "independent", "compare", "show":
    assert main(["network", command, {str(STUDENT)!r}]) == main(["network", command, "A->B<-C"]) == 0
assert not {{"numba", "pandas", "scipy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
