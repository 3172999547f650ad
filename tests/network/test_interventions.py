import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from latentia import BayesianNetwork, InputError, MarkovNetwork
from tests.network.made import STUDENT, asia, flat, random_network
from tests.oracles import networks as oracle

SEEDS = st.integers(0, 10_000)


def with_intervention(seed, zeros):
    """Return a network, an intervention on one or two variables, evidence on others, and the cut joint."""
    made, generator = random_network(seed, True, zeros), np.random.default_rng(seed)
    forced = generator.permutation(len(made.sizes))[: generator.integers(1, 3)].tolist()
    do = {variable: int(generator.integers(made.sizes[variable])) for variable in forced}
    known = {variable: value for variable, value in made.given.items() if variable not in do}
    return made, do, known, oracle.joint(made.sizes, oracle.cut(made.sizes, made.factors, do), known)


def margins(weights):
    return np.concatenate([oracle.margin(weights, [variable]) for variable in range(weights.ndim)]) / weights.sum()


@given(SEEDS, st.sampled_from([0.0, 0.4]))
def test_exact_answers_equal_enumeration_of_the_cut_network(seed, zeros):
    made, do, known, weights = with_intervention(seed, zeros)
    before = made.net.marginals()
    if not weights.any():
        with pytest.raises(InputError, match="impossible"):
            made.net.marginals(known, do=do)
        return
    assert flat(made.net.marginals(known, do=do)) == pytest.approx(margins(weights), abs=1e-12)
    assert flat(made.net.intervene(do).marginals(known)) == pytest.approx(margins(weights), abs=1e-12)
    best = made.net.most_probable(known, range(weights.ndim), do=do)
    assert weights[tuple(map(int, best.values()))] == pytest.approx(weights.max())
    assert made.net.marginals() == before


@pytest.mark.parametrize("method", ["gibbs", "weighting", "forward", "sample"])
@settings(max_examples=8)
@given(seed=SEEDS)
def test_samplers_agree_with_it(method, seed):
    made, do, known, weights = with_intervention(seed, 0.2)
    assume(weights.sum() > 0.02)
    if method == "sample":
        rows = made.net.sample(20_000, known, do=do, random_state=0)
        found = np.concatenate([rows[name].value_counts(normalize=True, sort=False) for name in rows])
    else:
        found = flat(made.net.marginals(known, method=method, do=do, random_state=0))
    assert found == pytest.approx(margins(weights), abs=0.025)


@given(SEEDS)
def test_adjusting_for_the_set_gives_the_effect_and_no_smaller_set_blocks_the_back_doors(seed):
    made = random_network(seed, True, sizes=[2] * 6, density=0.5)
    known = [2] if seed % 2 else []
    if (names := made.net.adjustment_set(0, 1, known)) is None:
        assert "1" in made.net.parents(0) or known
        return
    table = oracle.margin(oracle.joint(made.sizes, made.factors, dict.fromkeys(known, 0)), [0, 1, *map(int, names)])
    adjusted = (table[1] / table[1].sum(axis=0) * table.sum(axis=(0, 1))).reshape(2, -1).sum(axis=1) / table.sum()
    assert adjusted == pytest.approx(made.net.query(1, dict.fromkeys(known, 0), do={0: 1}).to_numpy())
    back_doors = BayesianNetwork([edge for edge in made.net.edges if edge[0] != "0"], made.net.states)
    for smaller in itertools.combinations(names, len(names) - 1) if names else ():
        assert not back_doors.is_independent(0, 1, [*smaller, *known])


def test_a_hidden_confounder_cannot_be_adjusted_for_and_learned_arrows_draw_a_warning():
    rows = asia().sample(500, random_state=0)[["lung", "bronc"]]
    net = BayesianNetwork("lung<-Z->bronc, lung->bronc").fit(rows, hidden={"Z": 2}, n_init=1, random_state=0)
    assert net.adjustment_set("lung", "bronc") is None
    learned = BayesianNetwork().fit(pd.DataFrame({"a": [0, 1] * 50, "b": [0, 1] * 50}))
    with pytest.warns(UserWarning, match="learned arrows for causes.*cannot tell the direction of '. -> .'"):
        learned.query("a", do={"b": 1})


def test_bad_interventions():
    net = BayesianNetwork.read(STUDENT)
    with pytest.raises(InputError, match="both observed and set"):
        net.query("S", {"R": "T"}, do={"R": "F"})
    with pytest.raises(InputError, match="one state"):
        net.query("S", do={"R": [0.5, 0.5]})
    with pytest.raises(InputError, match="Markov network has none"):
        MarkovNetwork.read(STUDENT).query("S", do={"R": "T"})


def test_the_command_shows_seeing_beside_doing(latentia):
    (net := asia()).write("asia.bif")
    words = "network", "query", "asia.bif", "dysp", "--do", "bronc=yes"
    found = latentia(*words, "--json", "-o", "out").json
    doing, seeing = net.query("dysp", do={"bronc": "yes"})["yes"], net.query("dysp", {"bronc": "yes"})["yes"]
    assert doing == pytest.approx(0.8 + 0.1 * net.query("either")["yes"]) != seeing
    assert (found["marginals"]["dysp"]["yes"], found["seeing"]["dysp"]["yes"]) == pytest.approx((doing, seeing))
    assert (found["do"], found["adjustment_sets"]) == ({"bronc": "yes"}, {"dysp": ["smoke"]})
    assert pd.read_csv("out/marginals.csv")["seeing"][0] == pytest.approx(seeing)
    assert f"seeing   doing\ndysp  yes  {seeing:.4f}   {doing:.4f}" in latentia(*words).out
    sampled = latentia(*words, "--method", "gibbs", "--json").json
    assert (sampled["marginals"]["dysp"]["yes"], sampled["seeing"]["dysp"]["yes"]) == pytest.approx(
        (doing, seeing), abs=0.02
    )


def test_what_cannot_be_seen_can_be_done(latentia):
    asia().write("asia.bif")
    flags = "--do", "either=no", "--given", "lung=yes", "--json"
    found = latentia("network", "query", "asia.bif", "xray", *flags).json
    assert found["seeing"] is None and found["marginals"]["xray"]["yes"] == pytest.approx(0.05)
    rows = latentia("network", "sample", "asia.bif", *flags).json["columns"]
    assert (set(rows["either"]), set(rows["lung"])) == ({"no"}, {"yes"})
    assert latentia("network", "explain", "asia.bif", *flags).json["explanation"]["xray"] == "no"
