import math
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from latentia import BayesianNetwork, load
from latentia.network.inference import junction
from tests.network.made import COLLIDERS, STUDENT, asia, grid

BOTH = "--given", "B=T", "--given", "H=T"
PICTURES = "report.html", "graph.svg"


def test_query(latentia):
    found = latentia("network", "query", STUDENT, "S", *BOTH, "--json").json
    assert found["marginals"] == {"S": pytest.approx({"T": 0.3695, "F": 0.6305})}
    assert found["log_evidence"] == pytest.approx(math.log(0.3 * 0.85))
    assert "T  0.3695" in latentia("network", "query", STUDENT, "--given", "B=T, H=T").out
    weighed = latentia("network", "query", STUDENT, "B", "H", "--joint", "--likelihood", "B=7,3", "--json").json
    assert weighed["joint"][0] == {"states": ["T", "T"], "probability": pytest.approx(0.5 * 0.85)}


@pytest.mark.parametrize("method", ["gibbs", "weighting", "forward"])
def test_sampled_query(latentia, method):
    found = latentia("network", "query", STUDENT, "S", *BOTH, "--method", method, "--json", "-o", "out").json
    assert abs(found["marginals"]["S"]["T"] - 0.3695) < 4 * found["standard_errors"]["S"]["T"] < 0.02
    assert found["converged"] and bool(found["r_hat"]) == (method == "gibbs")
    assert pd.read_csv("out/marginals.csv")["probability"][0] == pytest.approx(found["marginals"]["S"]["T"])


def test_a_small_query_and_its_report_call_no_kernel(latentia, monkeypatch):
    for kernel in "propagate", "collect", "spread", "descend":
        monkeypatch.setattr(junction, kernel, None)
    for flags in (), BOTH, ("--do", "R=T"):
        assert latentia("network", "query", STUDENT, *flags, "-o", "out").status == 0


def test_states_with_signs_in_them(latentia):
    BayesianNetwork("a->b", {"a": ["<5", ">=7.5"]}, {"a": [0.5, 0.5], "b": [[1, 0], [0, 1]]}).write("net.xml")
    assert latentia("network", "query", "net.xml", "--given", "a=>=7.5", "--json").json["marginals"]["b"]["1"] == 1


@pytest.mark.parametrize("evidence", ["1 0 1", "1\n1 0 1\n"])
def test_uai_with_its_evidence(latentia, evidence):
    Path("net.uai").write_text("MARKOV 2 2 2 1 2 0 1 4 0 3 2 2")
    Path("net.evid").write_text(evidence)
    found = latentia("network", "query", "net.uai", "--evidence", "net.evid", "--json").json
    assert found["marginals"]["1"] == {"0": 0.5, "1": 0.5} and found["log_evidence"] == pytest.approx(math.log(4))
    Path("net.evid").write_text("")
    assert "is empty" in latentia("network", "query", "net.uai", "--evidence", "net.evid").err
    best = latentia("network", "explain", "net.uai", "--json").json
    assert best["explanation"] == {"0": "0", "1": "1"} and best["log_probability"] == pytest.approx(math.log(3 / 7))
    assert latentia("network", "explain", "net.uai", "0", "--json").json["explanation"] == {"0": "1"}


def test_independence(latentia):
    def ask(*words):
        return latentia("network", "independent", COLLIDERS, *words)

    assert ask("F", "--json").json["independent_of"] == ["A", "B", "C", "H"]
    assert ask("F", "--given", "G", "--json").json["independent_of"] == []
    assert ask("F,E", "A,C", "--json").json["independent"] is True
    assert ask("A", "C", "--as", "skeleton", "--json").json["independent"] is False
    assert ["A", "C"] in ask("--json").json["independent_pairs"]
    assert "F -> E -> D <- B <- A\nThe collider D is open because its descendant G" in ask("F", "A", "--given", "G").out
    found = latentia("network", "compare", "A->B<-C", "--json").json
    assert [(own["given"], own["holds_in"]) for own in found["skeleton"]] == [([], "directed"), (["B"], "undirected")]
    assert [own["colliders"] for own in found["moral"]] == [["B"]]


def test_sample_fit_convert_and_apply(latentia):
    Path("rows.csv").write_text(latentia("network", "sample", STUDENT, "-n", 20_000).out)
    fitted = latentia("network", "fit", "rows.csv", "-o", "out", "--json").json
    assert set(map(tuple, fitted["edges"])) == set(BayesianNetwork.read(STUDENT).edges)
    assert load("out").log_likelihood_ == fitted["log_likelihood"]
    assert latentia("network", "convert", "out", "net.xdsl").status == 0
    Path("cases.csv").write_text("id,B,H\n7,T,T\n8,T,\n")
    for model in "out", "out/network.bif", "net.xdsl":
        found = latentia("apply", model, "cases.csv", "-o", "applied", "--json").json
        assert found["marginals"][0]["S"]["T"] == pytest.approx(0.3695, abs=0.02)
    table = pd.read_csv("applied/applied_cases.csv")
    assert table["id"].tolist() == [7, 8] and table["S_predicted"].tolist() == ["F", "F"]
    assert table["P(H=T)"].tolist() == pytest.approx([1, 0.85], abs=0.01)
    hidden = latentia("network", "fit", "rows.csv", "--graph", "Z->S, Z->R", "--hidden", "Z=2", "--json").json
    assert hidden["variables"]["Z"] == ["0", "1"]


def test_an_impossible_case_is_left_empty(latentia):
    asia().write("asia.net")
    Path("cases.csv").write_text("either,lung,tub\nyes,no,no\nno,no,no\n")
    outcome = latentia("apply", "asia.net", "cases.csv", "--json", "-o", "out")
    assert outcome.json["marginals"][0] is None and "impossible in 1 row (1)" in outcome.err
    assert pd.read_csv("out/applied_cases.csv")["P(xray=yes)"].fillna(-1).tolist() == pytest.approx([-1, 0.05])


def test_the_report_has_the_graph_and_both_marginals(latentia):
    assert latentia("network", "show", STUDENT, *BOTH, "-o", "out").status == 0
    page, drawing = Path("out/report.html").read_text("utf-8"), ElementTree.parse("out/graph.svg")
    before = BayesianNetwork.read(STUDENT).query("R")["T"]
    assert f"<b>R</b> = T: from {before:.3f} to 0.600" in page
    assert {"B", "H", "R", "P", "S"} <= {element.text for element in drawing.iter()}
    assert latentia("network", "show", "<script>--b, b--c--<script>, alone", "-o", "out").status == 0
    assert Path("out/report.html").read_text("utf-8").count("<script>") == 1
    assert {"<script>", "alone"} <= {element.text for element in ElementTree.parse("out/graph.svg").iter()}


def test_without_evidence_a_report_names_the_strongest_links(tmp_path):
    tables = {"a": [0.5, 0.5], "copy": [[1, 0], [0, 1]], "noise": [[0.3, 0.7]] * 2}
    BayesianNetwork("noise<-a->copy", tables=tables).report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<b>a</b> → <b>copy</b>: 1.000 bits" in page and "<b>noise</b>" not in page


def test_a_wide_graph_is_drawn_from_left_to_right(latentia):
    latentia("network", "show", ", ".join(f"root->child{number}" for number in range(40)), "-o", "out")
    *_, width, height = map(float, ElementTree.parse("out/graph.svg").getroot().attrib["viewBox"].split())
    assert width < 400 < height


def test_names_that_are_formulas_or_markup_stay_text(latentia):
    Path("rows.csv").write_text("=A1,<i>b\n" + "@x,<img src=x>\n=1+1,+y\n" * 20)
    assert latentia("network", "fit", "rows.csv", "-o", "out").status == 0
    assert latentia("apply", "out", "rows.csv", "--ignore", "=A1", "-o", "out").status == 0
    for command in "query", "explain", "sample":
        assert latentia("network", command, "out/network.bif", "-o", "out").status == 0
    tables = [pd.read_csv(path, header=None, dtype=str).fillna("") for path in Path("out").glob("*.csv")]
    assert len(tables) == 6 and not any(cell[:1] in ("=", "@", "+") for own in tables for cell in own.to_numpy().flat)
    assert not any(mark in Path("out", name).read_text("utf-8") for mark in ("<i>b", "<img") for name in PICTURES)


def test_a_report_samples_what_is_too_large(tmp_path):
    net = grid(4, [1.2, 1, 1, 1.2])
    net.max_memory = 1e-7
    net.report(tmp_path / "page.html", given={"0,0": 1})
    assert "estimated by Gibbs sampling" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["query", STUDENT, "--given", "B"], "VAR=STATE"),
        (["query", STUDENT, "--given", "B=t"], "Did you mean 'T'"),
        (["query", STUDENT, "--given", "B=T", "--given", "B=F"], "both 'T' and 'F'"),
        (["query", STUDENT, "--given", "B=T", "H=T"], "--given H=T"),
        (["query", STUDENT, "--likelihood", "B=T:1,F:2"], "as B=0.8,0.2"),
        (["query", STUDENT, "--samples", "10"], "need a sampler"),
        (["query", STUDENT, "--max-memory", "1e-9", *BOTH], "Sample instead"),
        (["query", "A->B"], "needs probabilities"),
        (["query", "absent--file.bif"], "no such file"),
        (["compare", "A--B"], "undirected already"),
        (["convert", STUDENT, "net.doc"], "tells no format"),
        (["show", STUDENT, *BOTH], "-o FOLDER"),
        (["sample", STUDENT, "-n", "0"], "number of rows"),
    ],
)
def test_bad_usage(latentia, words, message):
    outcome = latentia("network", *words)
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err
