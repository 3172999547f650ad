"""Columns of numbers."""

import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from latentia import BayesianNetwork, InputError, load
from latentia.network.cuts import bin_names, cuts_of

pytestmark = pytest.mark.filterwarnings("ignore:So that other programs")


def loans(n_rows=3000):
    """The risk steps at the ages 25 and 60, and `noise` tells nothing."""
    generator = np.random.default_rng(0)
    age = generator.integers(18, 80, n_rows)
    is_late = generator.random(n_rows) < np.where((age < 25) | (age >= 60), 0.8, 0.1)
    return pd.DataFrame(
        {"age": age, "noise": generator.normal(size=n_rows).round(3), "late": np.where(is_late, "yes", "no")}
    )


@pytest.mark.parametrize("edges", [None, "age->late, noise", "late->age, noise"])
def test_cuts_fall_where_the_neighbour_changes(edges):
    net = BayesianNetwork(edges).fit(loans())
    assert net.cuts["age"] == [25, 60] and net.states["age"] == ["<25", "[25, 60)", ">=60"]
    assert len(net.edges) == 1 and net.query("noise").tolist() == pytest.approx([1 / 3] * 3, abs=0.02)
    late = [net.query("late", {"age": age})["yes"] for age in (-3, 24.9, 25, "42", np.int64(60), "[25, 60)")]
    assert late == pytest.approx([0.8, 0.8, 0.1, 0.1, 0.8, 0.1], abs=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_the_bins_are_the_best_of_all(seed):
    generator = np.random.default_rng(seed)
    x, z = generator.integers(0, 7, 600), generator.integers(0, 2, 600)
    rows = pd.DataFrame({"x": x + 0.5, "z": z, "y": generator.random(600) < generator.random((7, 2))[x, z]})

    def cost(cuts):
        binned = rows.assign(x=np.searchsorted(cuts, rows["x"]))
        counts = binned.value_counts()
        fit = (counts * np.log(counts / counts.groupby(["x", "z"]).transform("sum"))).sum()
        return len(cuts) * (math.log(600) + math.log(6)) - fit

    best = min((cuts for n in range(1, 7) for cuts in itertools.combinations(range(1, 7), n)), key=cost)
    assert BayesianNetwork("x->y<-z").fit(rows).cuts == {"x": list(best)}


def test_a_link_that_equal_bins_hide_is_found():
    x = np.arange(3000) % 90
    rows = pd.DataFrame({"x": x, "y": np.where(x % 30 < 15, "a", "b")})
    assert BayesianNetwork().fit(rows).cuts == {"x": [15, 30, 45, 60, 75]}


def test_constants_spikes_gaps_and_extreme_numbers():
    generator = np.random.default_rng(0)
    spike = np.where(np.arange(2000) < 8, generator.uniform(5, 9, 2000), 0.0)
    rows = pd.DataFrame({"same": 1.5, "spike": spike, "tiny": generator.normal(size=2000) * 1e-20, "rare": np.nan})
    rows.loc[:1, "rare"] = [0.5, 1e90]
    net = BayesianNetwork().fit(rows, bootstrap=2)
    assert net.states["same"] == ["<1.5", ">=1.5"] and set(net.cuts) == set(rows)
    assert net.score_samples(rows).sum() == pytest.approx(net.log_likelihood_)


@pytest.mark.parametrize("cuts", [[0.0], [-2.5, 1e-7, 0.1, 3, 1e22]])
def test_the_names_hold_the_cuts(cuts):
    assert cuts_of(bin_names(cuts)) == cuts
    assert cuts_of(["<5", "5-12", "12+"]) == cuts_of(["<5", ">=7"]) == cuts_of(["<nan", ">=nan"]) == []


def test_commands_take_plain_numbers(latentia):
    loans().to_csv("loans.csv", index=False, sep=";", decimal=",")
    assert latentia("network", "fit", "loans.csv", "-o", "out", "--json").json["cuts"]["age"] == [25, 60]
    Path("new.csv").write_text("age;noise\n42;0,125\n61,5;\n;1\n")
    wanted = [load("out").query("late", known)["yes"] for known in ({"age": "[25, 60)"}, {"age": ">=60"}, {})]
    for model in "out", "out/network.bif":
        found = latentia("network", "query", model, "late", "--given", "age=42", "--json").json
        assert found["marginals"]["late"]["yes"] == pytest.approx(wanted[0])
        applied = latentia("apply", model, "new.csv", "--json").json
        assert [row["late"]["yes"] for row in applied["marginals"]] == pytest.approx(wanted)
    assert "finds its bin" in latentia("network", "query", "out", "--given", "age=old").err
    Path("drawn.csv").write_text(latentia("network", "sample", "out").out)
    assert latentia("apply", "out", "drawn.csv").status == 0
    assert latentia("network", "fit", "loans.csv", "--categorical", "age", "--json").json["cuts"].keys() == {"noise"}


def test_a_graph_keeps_its_bins_and_a_word_among_numbers_is_an_error():
    net = BayesianNetwork().fit(loans())
    assert net.fit(loans(200).assign(age=lambda rows: rows["age"] + 5)).cuts["age"] == [25, 60]
    with pytest.raises(InputError, match="'age' should hold numbers"):
        net.predict(pd.DataFrame({"age": ["young", "old", "3"]}))


def test_a_stored_network_has_its_cuts_and_its_resamples():
    net = load(Path(__file__).parents[1] / "files" / "network-bins-format-2.latentia")
    assert net.cuts["age"] == [25, 60] and net.query("late", {"age": 42})["yes"] == pytest.approx(0.1, abs=0.02)
    assert net.edge_table()["found"][0] == 1
