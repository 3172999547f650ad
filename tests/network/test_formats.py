import gzip
import itertools
import json
import os
import random
import re
import subprocess
import sys
import tracemalloc
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest

import latentia
from latentia import BayesianNetwork, InputError, MarkovNetwork
from latentia.network import formats
from latentia.network.formats import draft, parse
from tests.network.made import STUDENT, asia, flat, random_network

FILES = Path(__file__).parents[1] / "files"
CASES = FILES / "networks"
ENDINGS = "bif", "xmlbif", "net", "xdsl", "uai"
REFUSED = {
    "agrum_default.bif": "line 58: The table of 'n6' is invalid",
    "hugin_api_example.net": "continuous nodes",
    "genie_pinball_influence_diagram.xdsl": "decision nodes",
}
TWO = "variable a { type discrete [2] {x, y}; }\nvariable b { type discrete [2] {u, v}; }\n"
TWO_AND_A = TWO + "probability (a) { table 0.5, 0.5; }\n"

pytestmark = pytest.mark.filterwarnings("ignore:So that other programs", "ignore:.*N117")


@pytest.fixture
def read(tmp_path):
    def read(text, name="net.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return BayesianNetwork.read(tmp_path / name)

    return read


def test_every_dialect_is_read_or_refused_for_its_cause(networks):
    for path in sorted((networks / "dialects").iterdir()):
        if path.name in REFUSED:
            with pytest.raises(InputError, match=REFUSED[path.name]):
                BayesianNetwork.read(path)
        else:
            assert BayesianNetwork.read(path).log_evidence() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    "names",
    [
        "../bnlearn/asia.bif.gz bnlearn_asia.net hugin_asia.net javabayes_asia.bif javabayes_asia_v03.xml",
        "../bnlearn/asia.bif.gz ../uai/ChestClinic.uai",
        "../bnlearn/alarm.bif.gz huji_alarm.bif",
        "../bnlearn/child.bif.gz bnlearn_child.net",
        "../bnlearn/hepar2.bif.gz genie_hepar2.xdsl",
        "../bnlearn/win95pts.bif.gz genie_win95pts.xdsl",
        "../bnlearn/water.bif.gz huji_water.bif.gz",
        "javabayes_alarm.bif javabayes_alarm_v03.xml",
        "javabayes_dog.bif javabayes_dog_v02.xml javabayes_dog_v03.xml",
    ],
)
def test_one_network_in_several_formats_has_the_same_marginals(networks, names):
    first, *others = (np.sort(flat(BayesianNetwork.read(networks / "dialects" / n).marginals())) for n in names.split())
    for other in others:
        assert other == pytest.approx(first, abs=2e-6)


def test_known_values_of_dialects(networks):
    def dialect(name):
        return BayesianNetwork.read(networks / "dialects" / name)

    assert dialect("aima_alarm.xml").query("B", {"J": True, "M": True})["true"] == pytest.approx(0.284, abs=5e-4)
    assert dialect("javabayes_dog.bif").table("light_on")["true"].tolist() == [0.6, 0.05]
    assert dialect("hugin_test1.net").table("C2")["State 1"].tolist() == pytest.approx([0.2, 2 / 11, 7 / 12, 29 / 36])
    with pytest.warns(UserWarning, match="'N117': no table and no edge"):
        table = dialect("huji_carpo.bif").table("N41")["0"]
    assert table.tolist() == pytest.approx([0.98, 0.05, 0.05, 0.05 * 0.05 / 0.98])


def test_default_rows_and_names_with_spaces(read):
    net = read(TWO_AND_A.replace("x, y", "very low, >=7.5") + "probability (b | a) { (>=7.5) 1 0; default .3 .7; }")
    assert net.table("b")["u"].to_dict() == {("very low",): 0.3, (">=7.5",): 1}


def test_states_with_brackets(read):
    assert BayesianNetwork.read(CASES / "bracket_states.bif").query("out")["yes"] == pytest.approx(0.57)
    text = TWO_AND_A.replace("x, y", "(0, 18], [18, 65)").replace("u, v", "f(x), (none)")
    rows = "".join(f"({a}, {b}) 1 0;\n" for a in ("(0, 18]", "[18, 65)") for b in ("f(x)", "(none)"))
    text += "probability (b | a) { ((0, 18]) 1 0; ([18, 65)) 0 1; }\nvariable c { type discrete [2] {p, q}; }"
    net = read(f"{text} probability (c | a, b) {{ {rows} }}")
    assert net.query("b", {"a": "[18, 65)"}).to_dict() == {"f(x)": 0, "(none)": 1}


def test_a_row_of_zeros_must_be_out_of_reach(read):
    with pytest.warns(UserWarning, match="'late': rows of zeros that cannot be reached"):
        assert BayesianNetwork.read(CASES / "zero_row.net").query("late")["yes"] == pytest.approx(0.3)
    with pytest.raises(InputError, match=r"line 7: .* season=summer, snow=yes has only zeros, and those states can"):
        read((CASES / "zero_row.net").read_text().replace("10 0", "9 1"))


def test_a_name_that_version_0_1_0_kept_in_a_hugin_file(read):
    text = 'net {} node a_b { states = ("x" "y"); latentia_name = "a b"; } potential (a_b) { data = (1 1); }'
    assert read(text).variables == ["a b"]


def test_states_in_any_script_reach_a_pipe_in_any_locale():
    command = [sys.executable, "-m", "latentia", "network", "sample", CASES / "cyrillic.bif", "-n", "20"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True, capture_output=True)
    assert set(done.stdout.decode("utf-8-sig").split()) == {"город", "Москва", "Казань"}


def test_pyagrum_loads_any_names(latentia):
    with warnings.catch_warnings(action="default"):
        assert "'age group' to age_group" in latentia("network", "fit", CASES / "spaced_names.csv", "-o", "out").err
    odd = [
        "a b",
        "a_b",
        "A_B",
        "1",
        "1.5",
        "é",
        "Москва",
        "<5",
        "[1, 2)",
        "table",
        "table1",
        "node",
        "data",
        'a"b',
        "//",
    ]
    states = dict.fromkeys(odd, 2) | {"a b": odd, "1": ["only one"]}
    net = BayesianNetwork(list(itertools.pairwise(odd)), states)
    for name in odd:
        shape = [len(net.states[member]) for member in (*net.parents(name), name)]
        net.set_table(name, np.random.default_rng(0).dirichlet(np.ones(shape[-1]), shape[:-1]))
    paths = [f"odd.{ending}" for ending in ("bif", "bifxml", "net", "xdsl")]
    for path in paths:
        net.write(path)
        assert BayesianNetwork.read(path).marginals() == {
            name: pytest.approx(marginal) for name, marginal in net.marginals().items()
        }
    script = "import sys, pyagrum; print([pyagrum.loadBN(path).size() for path in sys.argv[1:]])"
    done = subprocess.run([sys.executable, "-c", script, "out/network.bif", *paths], check=True, capture_output=True)
    assert json.loads(done.stdout) == [2, *[len(odd)] * 4]


def test_a_name_that_was_edited_elsewhere_stays_edited(read, tmp_path):
    BayesianNetwork([], {"a b": ["<5", "é"]}, {"a b": [0.5, 0.5]}).write(tmp_path / "net.bif")
    assert read((tmp_path / "net.bif").read_text().replace("lt_5,", "low,")).states == {"a b": ["low", "é"]}


def test_genie_s_deterministic_and_noisy_nodes(read):
    states = '<state id="on"/><state id="off"/>'
    net = read(f"""<smile><nodes><cpt id="a">{states}<probabilities>.5 .5</probabilities></cpt>
    <deterministic id="b">{states}<parents>a</parents><resultingstates>off on</resultingstates></deterministic>
    <noisymax id="c">{states}<parents>a b</parents><strengths>0 1 1 0</strengths>
    <parameters>.8 .2 0 1 .6 .4 0 1 .1 .9</parameters></noisymax></nodes></smile>""")
    assert net.table("b")["on"].tolist() == [0, 1]
    assert net.table("c")["off"].tolist() == pytest.approx([0.2 * 0.9, 0.2 * 0.4 * 0.9, 0.9, 0.4 * 0.9])


def test_xdsl_from_agrum_draws_a_warning(read, tmp_path):
    asia().write(tmp_path / "asia.xdsl")
    with pytest.warns(UserWarning, match="written by aGrUM"):
        read((tmp_path / "asia.xdsl").read_text().replace("<genie ", '<genie app="aGrUM 3.3.1" '))


@pytest.mark.parametrize("ending", ENDINGS)
def test_long_tables_and_the_limit_on_parts(tmp_path, monkeypatch, ending):
    table = np.random.default_rng(0).dirichlet(np.ones(1000), 70)
    net = BayesianNetwork("a->b", {"a": 70, "b": 1000}, {"a": np.ones(70) / 70, "b": table})
    net.write(path := tmp_path / f"net.{ending}")
    back = BayesianNetwork.read(path)
    assert np.allclose(back.table(back.variables[1]), table, 1e-14, 0)
    monkeypatch.setattr(draft, "MOST_PARTS", 5)
    with pytest.raises(InputError, match="over 5 rows, elements or other parts"):
        BayesianNetwork.read(path)


def test_a_gzip_bomb_is_refused(read, monkeypatch):
    monkeypatch.setattr(formats, "MOST_BYTES", 1 << 20)
    with pytest.raises(InputError, match="more than 1 MB"):
        read(gzip.compress(b" " * (2 << 20)))


def test_uai_tables_are_not_renormalised_or_pruned(read):
    net = read("BAYES 2 2 2 2  2 0 1  1 0  4 1 1 3 3  2 .5 .5")
    assert net.query("0").tolist() == pytest.approx([0.25, 0.75])
    assert net.log_evidence() == pytest.approx(np.log(4))
    assert net.query("0", method="weighting", random_state=0)["0"] == pytest.approx(0.25, abs=0.02)
    assert (net.sample(4000, random_state=0)["0"] == "0").mean() == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize("ending", [*ENDINGS, "bif.gz", "latentia"])
def test_writing_and_reading_change_nothing(tmp_path, ending):
    odd = ["a, b", "<5", '">=7.5\\', "x // y % z", "é&;", "(0, 1]", "table", "12+", "/*", "=1"]
    net = BayesianNetwork([("<b>&", "2nd"), ("naïve", "2nd")], {"<b>&": odd, "2nd": ["only one"], "naïve": 2})
    net.set_table("<b>&", np.arange(1, 11) / 55).set_table("naïve", [0.1, 0.9]).set_table("2nd", np.ones(20))
    for own in net, random_network(4, True, 0.2, [2, 3, 4, 2], 0.8).net:
        own.write(tmp_path / f"net.{ending}")
        back = BayesianNetwork.read(tmp_path / f"net.{ending}")
        assert ending == "uai" or (back.states, set(back.edges)) == (own.states, set(own.edges))
        for name, theirs in zip(own.variables, (back if ending == "uai" else own).variables, strict=True):
            assert (back.table(theirs).to_numpy() == own.table(name).to_numpy()).all()


@pytest.mark.parametrize("endings", ["bif bifxml net", "uai xdsl"])
def test_pyagrum_reads_what_is_written(tmp_path, endings):
    """It can crash, so it runs apart. In XDSL and UAI it takes the parents in reverse, even in GeNIe's own files."""
    net, paths = asia(), [str(tmp_path / f"asia.{ending}") for ending in endings.split()]
    if "xdsl" in endings:
        net.set_table("dysp", [[0.9, 0.1], [0.7, 0.3], [0.7, 0.3], [0.1, 0.9]])
    for path in paths:
        net.write(path)
    script = """
import json, sys, pyagrum
for path in sys.argv[1:]:
    engine = pyagrum.LazyPropagation(net := pyagrum.loadBN(path))
    print(json.dumps([value for node in net.nodes() for value in engine.posterior(node).tolist()]))
"""
    output = subprocess.run([sys.executable, "-c", script, *paths], check=True, capture_output=True, text=True).stdout
    for path, line in zip(paths, output.splitlines(), strict=True):
        assert sorted(json.loads(line)) == pytest.approx(sorted(flat(net.marginals())), abs=1e-6), path


@pytest.mark.parametrize("ending", ENDINGS)
def test_files_as_other_systems_save_them(read, tmp_path, ending):
    asia().write(tmp_path / f"asia.{ending}")
    text = (tmp_path / f"asia.{ending}").read_text()
    wanted, packed = read(text).marginals(), gzip.compress(text.encode())
    for saved in text.replace("\n", "\r\n"), text.replace("\n", "\r"), "\ufeff" + text, text.encode("utf-16"), packed:
        assert read(saved).marginals() == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TWO_AND_A + "probability (b | a) {\n(x) 0.5, 0.5\n(y) 1, 0; }", "line 5: Expected 'table'"),
        (TWO_AND_A + "probability (b | a) {\n(x) 0.5, 0.5; }", "line 4: .* missing the row for a=y"),
        (TWO_AND_A + "probability (b | a) {\n(x) 1, 0;\n(x) 1, 0; }", r"line 6: .* row \(x\) twice"),
        (TWO_AND_A + "probability (b | a) {\n(x) 1, 0;\n(Y) 1, 0; }", "line 6: .*no state 'Y'. Did you mean 'y'"),
        (TWO_AND_A + "probability (b | aa) { }", "line 4: There is no variable 'aa'. Did you mean 'a'"),
        (TWO_AND_A + "probability (b | a) { table 1 0 1; }", "has 3 numbers, and needs 4"),
        (TWO_AND_A + "probability (b) { table 0,5 0,5; }", "has 4 numbers"),
        (TWO_AND_A + "probability (b) { table 0.5 O.5; }", "Expected a number, and found 'O.5'"),
        (TWO_AND_A + "probability (b) { table nan 1; }", "finite"),
        (TWO_AND_A + "probability (b) { table 0.5 0.4; }", "sums to 0.9"),
        (TWO_AND_A, "no table for 'b'"),
        (TWO + "probability (b | a) { default 1 0; } probability (a | b) { default 1 0; }", "cycle"),
        ('net {}\nnode a { states = ("x" "y"); }\npotential (a) {\n data = (1 2; }', "line 4: The brackets"),
        ("<BIF>\n<NETWORK>\n</BIF>", "line 3: The XML is not well formed"),
        ("BAYES\n1\n2\n1\n1 0\n3\n1 0 0", "line 6: .* has 3 numbers, and needs 2"),
        ("MARKOV 1 2 0", "MarkovNetwork.read"),
        ("a,b\n1,2", "is not a network"),
        ("", "is empty"),
    ],
)
def test_errors_name_their_line_and_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def wide_default(n):
    variables = "".join(f"variable v{own} {{ type discrete [2] {{x, y}}; }}" for own in range(n))
    return variables + f"probability ({' '.join(f'v{own}' for own in range(n))}) {{ default 1 0; }}"


ENTITIES = "".join(f'<!ENTITY e{own + 1} "{f"&e{own};" * 10}">' for own in range(10))
HOSTILE = {
    "states in BIF": ("variable a { type discrete [1000000000] {x, y}; }", "1,000,000,000 states, and the limit"),
    "states in UAI": ("MARKOV 1 1000000000 0", "limit of 100,000"),
    "all states in UAI": ("MARKOV 10000 " + "100000 " * 10000 + "0", "1,000,000,000 states"),
    "variables in UAI": ("MARKOV 1000000000 2", "limit of 2,000,000"),
    "entries in UAI": ("MARKOV 2 100000 100000 1 2 0 1 10000000000 1", "10,000,000,000 entries"),
    "a default row": (wide_default(40), "1,099,511,627,776 entries"),
    "entities": (f'<!DOCTYPE BIF [<!ENTITY e0 "ha">{ENTITIES}]><BIF>&e10;</BIF>', "XML entity"),
    "nested XML": ("<BIF>" * 100_000, "nested over 100"),
    "nested data": ("net {} potential (a) { data = " + "(" * 200_000 + ")" * 200_000 + "; }", "nested over 100"),
    "a long list": ("variable a { type discrete {" + "ab," * 500_000 + "}; }", "over 100,000 names"),
    "nested BIF": ("network a " + "{" * 200_000, "line 1: Expected"),
    "open comments": ("network a {}" + "/* " * 100_000, "no variables"),
    "open strings": ('net { a = "' + '\\"' * 100_000, "Expected"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_files_past_the_limits_are_refused_in_little_memory(name):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=HOSTILE[name][1]):
            parse(HOSTILE[name][0], Path("net"))
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_damaged_file_is_a_sound_network_or_an_input_error(tmp_path, ending):
    asia().write(path := tmp_path / f"asia.{ending}")
    pieces, generator, n_read = re.findall(r"[\w.]+|\s+|.", path.read_text()), random.Random(0), 0
    strangers = [*pieces, *'(){}[]<>"\\|;,&%\0²', "/*", "-1", "1e999", "1e308", "nan", "9" * 5000, "default", "class"]
    for _ in range(500):
        own = list(pieces)
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(own))
            own[start : start + generator.choice([0, 1, 1, 9])] = generator.choices(
                strangers, k=generator.randint(0, 1)
            )
        try:
            with warnings.catch_warnings(action="error"):
                model = parse("".join(own), path)
        except InputError as error:
            assert str(error).startswith(str(path))
            continue
        n_read += 1
        for scope, table in model.factors():
            assert table.shape == model.shape(scope) and np.isfinite(table).all() and table.min() >= 0
    assert 0 < n_read < 400


def test_saved_networks_open():
    fitted = latentia.load(FILES / "network-format-1.latentia")
    assert isinstance(fitted, BayesianNetwork) and fitted.log_likelihood_ == pytest.approx(4 * np.log(1 / 4))
    assert fitted.query("a", {"b": 1}).to_dict() == pytest.approx({"x": 0.5, "y": 0.5, "z": 0})
    markov = latentia.load(FILES / "network-markov-format-1.latentia")
    assert isinstance(markov, MarkovNetwork) and markov.query("a")["0"] == pytest.approx(1 / 6)


@pytest.mark.parametrize(
    "change",
    [{"scopes": [[0], [1], [0, 1, 2], [0, 1, 3], [3, 9, 4]]}, {"states": [["T", "F", "X"]] * 5}, {"names": "AABCD"}],
)
def test_a_damaged_model_file_is_refused(tmp_path, change):
    BayesianNetwork.read(STUDENT).save(tmp_path / "good.latentia")
    with zipfile.ZipFile(tmp_path / "good.latentia") as good, zipfile.ZipFile(tmp_path / "bad.latentia", "w") as bad:
        manifest = json.loads(good.read("manifest.json"))
        bad.writestr("manifest.json", json.dumps(manifest | {"model": manifest["model"] | change}))
        bad.writestr("entries.npy", good.read("entries.npy"))
    with pytest.raises(InputError, match="damaged"):
        latentia.load(tmp_path / "bad.latentia")
