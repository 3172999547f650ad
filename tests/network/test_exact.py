import copy
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia import BayesianNetwork, InputError, MarkovNetwork
from latentia.network.formats.uai import read_observed
from latentia.network.inference import exact, forest, junction
from latentia.network.inference.evidence import read_evidence
from latentia.network.inference.exact import ExactInference, TreeRequest
from tests.network.made import STUDENT, asia, flat, grid, random_network
from tests.oracles import networks as oracle

PATHS = {
    "usual": [],
    "in small chunks": [(forest, "CHUNK", 3)],
    "pruned and sliced": [(exact, "_CHEAP", 0), (exact, "_COSTLY", -1)],
    "in logarithms": [(forest, "CHUNK", 4), (junction, "propagate", lambda *own: own[-1].fill(np.nan))],
}


def check_against_enumeration(net, sizes, factors, known, asked):
    weights = oracle.joint(sizes, factors, known)
    if not weights.any():
        assert net.log_evidence(known) == -math.inf
        for question in net.marginals, net.most_probable, lambda known: net.query(asked, known):
            with pytest.raises(InputError, match="impossible"):
                question(known)
        return
    posterior = weights / weights.sum()
    assert net.query(asked, known).to_numpy() == pytest.approx(oracle.margin(posterior, asked).ravel(), abs=1e-12)
    assert net.log_evidence(known) == pytest.approx(math.log(weights.sum()), abs=1e-11)
    wanted = np.concatenate([oracle.margin(posterior, [own]) for own in range(len(sizes))])
    assert flat(net.marginals(known)) == pytest.approx(wanted, abs=1e-12)
    best = known | {int(name): int(state) for name, state in net.most_probable(known).items()}
    assert weights[tuple(best[own] for own in range(len(sizes)))] == pytest.approx(weights.max(), rel=1e-12)
    part, best = oracle.margin(weights, asked), net.most_probable(known, asked)
    assert part[tuple(map(int, best.values()))] == pytest.approx(part.max(), rel=1e-12)


@pytest.mark.parametrize("path", PATHS)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0, 0.3, 0.7]))
def test_inference_equals_enumeration(path, seed, directed, zeros):
    net, sizes, factors, known = random_network(seed, directed, zeros)
    asked = np.random.default_rng(seed).permutation(len(sizes))[: 1 + seed % 3].tolist()
    with pytest.MonkeyPatch.context() as patch:
        for module, name, value in PATHS[path]:
            patch.setattr(module, name, value)
        for own in known, {}, dict(list(known.items())[1:]):  # nothing may be left over from the last question
            check_against_enumeration(net, sizes, factors, own, asked)


@given(st.integers(0, 10**6), st.booleans())
def test_a_table_of_cases_equals_enumeration(seed, directed):
    net, sizes, factors, _ = random_network(seed, directed, 0.2, [3, 2, 1, 2])
    codes = np.random.default_rng(seed).integers(-1, sizes, (12, 4))
    weights = [oracle.joint(sizes, factors, {at: own for at, own in enumerate(row) if own >= 0}) for row in codes]
    totals, frame = np.sum(weights, axis=(1, 2, 3, 4)), pd.DataFrame(np.where(codes < 0, np.nan, codes))
    if whole := oracle.joint(sizes, factors).sum():
        assert np.exp(net.score_samples(frame)) == pytest.approx(totals / whole, abs=1e-12)
    if (kept := np.flatnonzero(totals)).size and (codes[kept, 0] < 0).any():
        wanted = [oracle.margin(weights[row], [0]) / totals[row] for row in kept]
        assert net.predict_proba(frame.iloc[kept])["0"].to_numpy() == pytest.approx(np.array(wanted), abs=1e-12)


def test_the_student_network():
    net = BayesianNetwork.read(STUDENT)
    assert net.query("S", given={"B": "T", "H": "T"})["T"] == pytest.approx(0.3695, abs=1e-12)
    assert net.query("S", given={"B": "T", "H": "F"})["F"] == pytest.approx(0.83, abs=1e-12)
    assert net.probability({"S": "T"}, given={"B": "T", "H": "T"}) == pytest.approx(0.3695)
    assert flat(net.moralize().marginals({"S": "T"})) == pytest.approx(flat(net.marginals({"S": "T"})))
    assert net.predict(pd.DataFrame({"B": ["T", "F"], "H": "T", "S": "T"}), "S")["S"].tolist() == ["F", "T"]


def test_the_child_network(bnlearn):
    known = {"LowerBodyO2": "<5", "CO2Report": ">=7.5", "XrayReport": "Asy/Patchy"}
    wanted = [0.08142836, 0.22506265, 0.25578774, 0.20077661, 0.07853700, 0.15840765]
    assert bnlearn("child").query("Disease", known).tolist() == pytest.approx(wanted, abs=1e-8)


def test_impossible_evidence_is_an_error():
    with pytest.raises(InputError, match="impossible: either=yes, lung=no, tub=no"):
        asia().query("smoke", {"either": "yes", "lung": "no", "tub": "no"})
    with pytest.raises(InputError, match="impossible in 1 of the rows, first at position 1"):
        asia().predict_proba(pd.DataFrame({"either": ["no", "yes"], "lung": "no", "tub": "no"}))


def test_identical_factors_both_count():
    net = MarkovNetwork(factors=[(["a", "b"], [1, 2, 3, 4])] * 2)
    assert net.query("a")["0"] == pytest.approx(1 / 6)
    assert net.log_partition() == pytest.approx(math.log(30))


def test_marginal_map_is_not_part_of_the_best_explanation():
    net = MarkovNetwork().add_factor(["a", "b"], [0, 3, 2, 2])
    assert net.most_probable() == {"a": "0", "b": "1"}
    assert net.most_probable(variables="a") == {"a": "1"}


@pytest.mark.parametrize("method", ["exact", "gibbs", "weighting"])
def test_two_thousand_observed_children_do_not_underflow(method):
    """The first thousand favour one class by 10^954, and the others undo all but one step of that."""
    children = [f"x{number}" for number in range(2000)]
    tables = dict.fromkeys(children, ((0.9, 0.1), (0.1, 0.9))) | {"class": [0.5, 0.5]}
    net = BayesianNetwork([("class", child) for child in children], tables=tables)
    known = {child: int(number > 1000) for number, child in enumerate(children)}
    found = net.query("class", known, method, random_state=0)["0"]
    assert found == pytest.approx(81 / 82, abs=1e-10 if method != "weighting" else 0.01)
    assert net.log_evidence(known) == pytest.approx(999 * math.log(0.09) + math.log(0.41))


def test_weights_beyond_the_range_of_a_float():
    net = MarkovNetwork(factors=[("a", [1e300, 1e-300]), (["a", "b"], [0, 0, 1e-300, 3e-300])])
    assert net.marginals()["b"]["1"] == pytest.approx(0.75)
    assert net.log_partition() == pytest.approx(math.log(4) - 600 * math.log(10))


def test_too_large_a_network_is_refused_with_its_size():
    net = grid(32, [2, 1, 1, 2])
    with pytest.raises(InputError, match=r"e\+1\d entries and [\d,]+ GB of memory.*Sample instead"):
        net.marginals()
    cuts = {f"{x},{y}": 0 for x in range(32) for y in range(32) if x % 6 == 0}
    assert net.marginals(cuts)["1,1"]["0"] > 0.6


def test_what_a_query_does_not_need_is_pruned():
    """Every pair of 40 roots has a child, so the whole network has a clique of 2^40."""
    pairs = [(one, other) for one in range(40) for other in range(one)]
    tables = dict.fromkeys(range(40), (0.5, 0.5)) | {f"{a}&{b}": [[1, 0], [1, 0], [1, 0], [0, 1]] for a, b in pairs}
    net = BayesianNetwork([(own, f"{a}&{b}") for a, b in pairs for own in (a, b)], tables=tables)
    assert net.query("3&1", {"2&1": 1})["1"] == pytest.approx(0.5)
    assert net.marginals({"2&1": 1})["39&38"]["1"] == pytest.approx(0.25)
    with pytest.raises(InputError, match="query the marginals with `method='gibbs'`"):
        net.most_probable()


def test_rows_are_answered_one_by_one_if_only_their_cells_make_the_tree_fit():
    net = random_network(0, True, 0.1, [3] * 8, 0.9).net
    rows = net.sample(6, random_state=0).astype(object).mask(np.eye(6, 8, dtype=bool))
    wanted, scores = net.predict_proba(rows), net.score_samples(rows)
    net.max_memory = 1e-6
    assert net.predict_proba(rows).to_numpy() == pytest.approx(wanted.to_numpy())
    assert net.score_samples(rows) == pytest.approx(scores)
    with pytest.raises(InputError, match=r"limit is 1e-06 GB\. Query single cases"):
        net.predict(rows[["7"]])


def test_cases_in_a_file(tmp_path):
    (tmp_path / "cases.csv").write_text("h;B\nT;T\n")
    found = BayesianNetwork.read(STUDENT).predict_proba(str(tmp_path / "cases.csv"), "S")
    assert found["S", "T"].tolist() == pytest.approx([0.3695])


@given(st.integers(0, 10_000), st.booleans(), st.sampled_from([0.0, 0.4]))
def test_a_command_s_passes_in_numpy_equal_enumeration(seed, directed, zeros):
    made = random_network(seed, directed, zeros)
    weights = oracle.joint(made.sizes, made.factors, made.given)
    exact, evidence = ExactInference(made.net._model, once=True), read_evidence(made.net._model, made.given)
    assert np.exp(exact.log_evidence(evidence)) == pytest.approx(weights.sum())
    if weights.any():
        wanted = [oracle.margin(weights, [variable]) / weights.sum() for variable in range(weights.ndim)]
        assert flat(exact.marginals(evidence)[1]) == pytest.approx(np.concatenate(wanted), abs=1e-12)
        pair = [*range(weights.ndim)][::-2]
        assert exact.joint(evidence, pair)[1] == pytest.approx(oracle.margin(weights, pair) / weights.sum())


def test_repeated_queries_improve_the_order_and_change_no_answer_or_draw(bnlearn):
    net, known = bnlearn("insurance"), {"Age": "Adult"}
    first, rows = flat(net.marginals(known)), net.sample(20, known, random_state=0)
    cost = net._engine.part(TreeRequest()).plan.cost
    for _ in range(8000):
        last = net.marginals(known)
    assert net._engine.part(TreeRequest()).plan.cost < 0.9 * cost
    assert flat(last) == pytest.approx(first, abs=1e-12) and rows.equals(net.sample(20, known, random_state=0))


def test_the_public_methods():
    both = "active_path edges estimate factorization independent_of independent_pairs is_independent log_evidence"
    both += " marginals markov_blanket max_memory most_probable predict predict_proba probability query read report"
    both += " sample save score score_samples states variables write cuts differences figures"
    own = {
        BayesianNetwork: "adjustment_set edge_table intervene "
        "bic_ children compare fit log_likelihood_ moralize parents set_table skeleton table",
        MarkovNetwork: "add_factor factors log_partition neighbors",
    }
    for kind, names in own.items():
        assert {name for name in dir(kind) if name[0] != "_"} == {*both.split(), *names.split()}


def test_certain_parents_do_not_widen_the_tree():
    """Every pair of 30 roots has a child, but all roots except two have only one possible state."""
    pairs = [(one, other) for one in range(30) for other in range(one)]
    tables = {own: (0.5, 0.5) if own < 2 else (0, 1) for own in range(30)}
    tables |= {f"{a}&{b}": [[1, 0], [1, 0], [1, 0], [0, 1]] for a, b in pairs}
    net = BayesianNetwork([(own, f"{a}&{b}") for a, b in pairs for own in (a, b)], tables=tables)
    assert net.most_probable({"1&0": 1}) == {name: "1" for name in net.variables if name != "1&0"}
    assert net.log_evidence({5: 0}) == -math.inf and net.probability({5: [1, 0.25]}) == pytest.approx(0.25)


def test_a_changed_table_is_used_and_threads_may_share_a_network():
    net = asia()
    before, cases = net.marginals()["tub"]["yes"], [{"xray": "yes"}, {"dysp": "no"}, {"asia": "yes"}] * 50
    assert net.set_table("asia", {"yes": 1, "no": 0}).marginals()["tub"]["yes"] == pytest.approx(0.05) != before
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(net.marginals, cases)) == list(map(copy.deepcopy(net).marginals, cases))


def test_tables_in_each_form():
    wanted = BayesianNetwork.read(STUDENT)
    rows = {("F", "F"): [0.8, 0.2], ("T", "T"): [0.1, 0.9], ("F", "T"): [0.65, 0.35], ("T", "F"): [0.15, 0.85]}
    net = BayesianNetwork(wanted.edges, tables={name: wanted.table(name) for name in wanted.variables})
    assert flat(net.marginals({"S": "T"}, wanted.variables)) == pytest.approx(flat(wanted.marginals({"S": "T"})))
    assert net.set_table("S", rows, parents=["R", "P"]).query("S").tolist() == pytest.approx(wanted.query("S").tolist())


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda net: net.query("smok"), "Did you mean 'smoke'"),
        (lambda net: net.query("tub", {"xray": "yse"}), "no state 'yse'. Did you mean 'yes'"),
        (lambda net: net.query("tub", {"xray": [1, 2, 3]}), "each of its 2 states"),
        (lambda net: net.query("tub", {"xray": [0, 0]}), "not all 0"),
        (lambda net: net.query("tub", ["xray"]), "dict"),
        (lambda net: net.query("tub", method="magic"), "method"),
        (lambda net: net.query("tub", method="gibbs", seed=1), "random_state"),
        (lambda net: net.query({"xray": "yes"}), "Pass evidence as `given`"),
        (lambda net: net.set_table("tub", [0.5, 0.5]), r"shape \(2,\), and needs \(2, 2\)"),
        (lambda net: net.set_table("tub", [[0.9, 0.8], [0.1, 0.2]]), "asia=yes sums to 1.7"),
        (lambda net: net.set_table("tub", {"yes": [1, 0]}), "missing the row for asia=no"),
        (lambda net: net.set_table("asia", [np.nan, 1]), "finite"),
        (lambda net: net.predict(pd.DataFrame({"xray": ["no", "yess"]})), "row 2 has 'yess'.*Did you mean 'yes'"),
    ],
)
def test_bad_input(ask, message):
    with pytest.raises(InputError, match=message):
        ask(asia())


@pytest.mark.parametrize("name", ["Alchemy_11", "Grids_12", "Pedigree_12", "Promedus_24"])
def test_uai_instances_match_their_published_answers(networks, name):
    """benchmarks/network.py checks them all."""
    path = networks / "uai" / f"{name}.uai"
    net = MarkovNetwork.read(path)
    known, words = read_observed(path.with_suffix(".uai.evid"), net._model), path.with_suffix(".uai.MAR").read_text()
    found = [value for own in net.marginals(known).values() for value in (len(own), *own.values())]
    assert found == pytest.approx(list(map(float, words.split()[2:])), abs=2e-6)
    log10 = float(path.with_suffix(".uai.PR").read_text().split()[1])
    assert net.log_evidence(known) / math.log(10) == pytest.approx(log10, rel=1e-5)


def test_relational_3_equals_enumeration(networks):
    """Its published Z is above the product of its tables' largest entries times 2^1000, so it is another network's.

    It is a hundred copies of ten variables.
    """
    net = MarkovNetwork.read(networks / "uai" / "relational_3.uai")
    first = [([int(own) // 100 for own in scope], table) for scope, table in net.factors if int(scope[0]) % 100 == 0]
    weights = oracle.joint([2] * 10, first)
    assert net.log_partition() == pytest.approx(100 * math.log(weights.sum()))
    assert net.query("342").tolist() == pytest.approx(oracle.margin(weights, [3]) / weights.sum())
