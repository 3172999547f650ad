"""The command line and Python are two faces of one path."""

import ast
import inspect
import io
import re
import sys
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latentia as package
from latentia import HMM, LDA, BayesianNetwork, Corpus, Dataset, DecisionTree, InputError, KMeans, NaiveBayesMixture
from latentia.cli.spelling import as_flag
from latentia.report import progress
from tests.samples import customers, survey, themed_table, weather
from tests.test_files import contents

SOURCE = Path(package.__file__).parent
WORDING = {"notes", "remarks", "cautions", "warnings", "command", "commands", "validation", "chain"}


def numbers_of(path):
    """Return what a model file holds, but for the sentences, which spell parameters by the face."""

    def without_wording(fields):
        if not isinstance(fields, dict):
            return fields
        return {key: without_wording(value) for key, value in fields.items() if key not in WORDING}

    fields, arrays = contents(path)
    return without_wording(fields), {name: array.tolist() for name, array in arrays.items() if "valid" not in name}


def as_typed(table):
    """Save a table with a title, semicolons, decimal commas and a column of ids."""
    table = table.drop(columns="id", errors="ignore").sample(frac=1, random_state=0)
    table.insert(0, "Customer No", np.arange(len(table)) * 7 + 1000)
    Path("in.csv").write_text("Our table\n\n" + table.to_csv(index=False, sep=";", decimal=","))


def weighted(table):
    return table.assign(wt=1 + np.arange(len(table)) % 3)


CASES = {
    "topics": (lambda: themed_table(length=250), "", lambda: LDA(random_state=0).fit(Corpus.read("in.csv"))),
    "mixture": (
        lambda: weighted(survey(120)[0]),
        "--weights wt --poisson visits",
        lambda: NaiveBayesMixture(poisson="visits", random_state=0).fit(Dataset.read("in.csv", weights="wt")),
    ),
    "mixture of text": (
        themed_table,
        "--target theme --stem",
        lambda: NaiveBayesMixture(random_state=0).fit(Dataset.read("in.csv", target="theme", stem=True)),
    ),
    "cluster": (
        lambda: weighted(customers()),
        "--weights wt --standardize",
        lambda: KMeans(standardize=True, random_state=0).fit(Dataset.read("in.csv", weights="wt")),
    ),
    "cluster of text": (themed_table, "-k 3", lambda: KMeans(3, random_state=0).fit(Dataset.read("in.csv"))),
    "tree": (
        lambda: survey(120)[0],
        "--target vote --ignore age",
        lambda: DecisionTree().fit(Dataset.read("in.csv", target="vote", ignore=["age"])),
    ),
    "hmm": (
        lambda: weather(60),
        "--sequence station --time day --columns wind,pressure",
        lambda: HMM(random_state=0).fit(
            Dataset.read("in.csv", sequence="station", time="day", columns="wind,pressure")
        ),
    ),
    "network": (
        lambda: weighted(survey(120)[0]),
        "--weights wt",
        lambda: BayesianNetwork().fit(Dataset.read("in.csv", weights="wt"), random_state=0),
    ),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", CASES)
def test_both_faces_give_one_model_from_one_file(latentia, case):
    table, flags, fit = CASES[case]
    as_typed(table())
    outcome = latentia(case.split()[0], "fit", "in.csv", *flags.split(), "-o", "out")
    assert outcome.status == 0, outcome.err
    fit().save("python.latentia")
    assert numbers_of("python.latentia") == numbers_of("out/model.latentia")


def test_a_dataset_is_not_changed_by_a_fit_and_predicts_in_its_own_order(latentia):
    as_typed(weather(60))
    data = Dataset.read("in.csv", sequence="station", time="day", columns="wind")
    summary, model = data.summary(), HMM(2, random_state=0).fit(data)
    model.save("model.latentia")
    assert model.predict(data).tolist() == latentia("apply", "model.latentia", "in.csv", "--json").json["path"]
    assert data.summary() == summary and len(data) == 120
    frame = Dataset.from_frame(weather(60)[::-1], sequence="station", time="day", columns=["wind"])
    assert model.score(frame) == pytest.approx(model.log_likelihood_)


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("tagged.tsv", "a\tD\ncat\tN\nsits\tV\n\n" * 9, {"target": "state"}),
        ("quoted.tsv", 'a\tD\ncat\tN\n"\tP\nsits\tV\n\n' + "a\tD\ndog\tN\n\n" * 9, {}),
        ("line.csv", "a,b,a,b,b,a,a,b,a\n", {}),
    ],
    ids=["tagged", "quoted", "line"],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_dataset_takes_the_files_of_tokens_that_the_command_line_takes(latentia, name, text, options):
    Path(name).write_text(text)
    found = latentia("hmm", "fit", name, *(f"--{key}={value}" for key, value in options.items()), "--json").json
    assert HMM(random_state=0).fit(Dataset.read(name, **options)).log_likelihood_ == found["log_likelihood"]


def test_a_topic_model_asks_for_a_corpus_in_place_of_a_dataset():
    with pytest.raises(InputError, match=r"Corpus\.read"):
        LDA(2).fit(Dataset.from_frame(themed_table()))


def test_the_criteria_of_a_labelled_dataset_are_those_of_its_fit(latentia):
    table = weighted(survey(120)[0])
    table.loc[::3, "vote"] = None
    as_typed(table)
    printed = latentia("mixture", "fit", "in.csv", "--target", "vote", "--weights", "wt", "--json").json
    data = Dataset.read("in.csv", target="vote", weights="wt")
    assert NaiveBayesMixture(random_state=0).fit(data).bic(data) == pytest.approx(printed["bic"])


@pytest.mark.parametrize("estimator", [KMeans, NaiveBayesMixture, DecisionTree])
def test_a_path_in_place_of_a_table_is_told_how_to_be_read(estimator):
    with pytest.raises(InputError, match=r"Dataset\.read"):
        estimator().fit("survey.csv")


def test_the_weights_of_an_arff_file_count_in_every_family(tmp_path):
    table, times = survey(90)[0][["vote", "read", "age", "trust"]].dropna(), 1 + np.arange(90) % 3
    levels = {name: "{" + ",".join(f"'{level}'" for level in sorted(set(table[name]))) + "}" for name in table}
    head = (
        "@relation r\n" + "".join(f"@attribute {n} {'real' if n == 'age' else levels[n]}\n" for n in table) + "@data\n"
    )
    rows = [",".join(f"'{cell}'" for cell in row) for row in table.itertuples(index=False)]
    (tmp_path / "a.arff").write_text(head + "".join(f"{row},{{{n}}}\n" for row, n in zip(rows, times, strict=False)))
    (tmp_path / "b.arff").write_text(head + "".join(f"{row}\n" * n for row, n in zip(rows, times, strict=False)))
    weighed, repeated = Dataset.read(tmp_path / "a.arff"), Dataset.read(tmp_path / "b.arff")
    for measure in (
        lambda data: NaiveBayesMixture(1).fit(data).log_likelihood_,
        lambda data: KMeans(1).fit(data).inertia_,
        lambda data: DecisionTree().fit(data).entropy_,
        lambda data: BayesianNetwork().fit(data).log_likelihood_,
    ):
        assert measure(weighed) == pytest.approx(measure(repeated))
    with pytest.raises(InputError, match="cannot be weighted"):
        HMM(1).fit(weighed)


def test_each_face_spells_a_parameter_in_its_own_way(latentia):
    survey(30)[0].to_csv("in.csv", index=False)
    assert "--poisson: there is no column" in latentia("mixture", "fit", "in.csv", "--poisson", "vists").err
    assert "--starts must be" in latentia("mixture", "fit", "in.csv", "--starts", 0).err
    with pytest.raises(InputError, match="`poisson`: there is no column"):
        NaiveBayesMixture(poisson=["vists"]).fit(Dataset.read("in.csv"))
    with pytest.raises(InputError, match="`weights`: there is no column"):
        Dataset.read("in.csv", weights="wt")
    with pytest.raises(TypeError, match="Did you mean 'weights'"):
        Dataset.read("in.csv", weight="age")


def outside_cli(pattern):
    return [path for path in sorted(SOURCE.rglob(pattern)) if "cli" not in path.relative_to(SOURCE).parts]


def flags():
    listing = (Path(__file__).parent / "files/public.txt").read_text()
    return set(re.findall(r" (--?[a-z][\w-]*)", listing))


@pytest.mark.parametrize("command", ["hmm fit", "hmm decode", "mixture fit", "mixture sample"])
def test_the_help_lists_a_commands_arguments_and_shows_no_docstring_markup(latentia, command):
    assert not re.search(r"(?m)^-{3,}\s*$", latentia(*command.split(), "--help").out)


def test_no_flag_is_named_outside_the_command_line():
    pattern = re.compile(rf"(?<![\w\])-])(?<!var\()({'|'.join(flag for flag in flags() if len(flag) > 2)})(?![\w:-])")
    short = re.compile(r"(?:[a-z] |\()-[ko](?:[ .,)]|$)")
    for path in outside_cli("*.py") + outside_cli("*.html"):
        text = path.read_text("utf-8")
        assert not pattern.findall(text), path
        if path.suffix == ".py":
            nodes = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
            text = "\n".join(node.value for node in nodes if isinstance(node.value, str))
        assert not short.findall(text), path


def test_each_parameter_that_a_message_names_is_a_keyword_and_has_its_flag():
    listing = (Path(__file__).parent / "files/public.txt").read_text()
    keywords = set(re.findall(r"[(*. ](\w+)(?=[,)\n])", listing))
    for explained in Corpus, Corpus.read, Dataset, BayesianNetwork.estimate:  # which take **options
        keywords |= set(re.findall(r"\w+", inspect.getdoc(explained)))
    sources = " ".join(path.read_text("utf-8") for path in outside_cli("*.py") + outside_cli("*.html"))
    names = set(re.findall(r"parameter\(\W(\w+)", sources))
    only_command_line = {"overwrite", "first_token", "folds"}
    assert len(names) > 30
    assert {name for name in names if as_flag(name, None) not in flags()} == set()
    assert names - only_command_line - keywords == set()


class Screen(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "quiet", "shown"), [(Screen, False, True), (Screen, True, False), (io.StringIO, False, False)]
)
def test_a_fit_shows_its_progress_in_a_terminal(themed_corpus, monkeypatch, stream, quiet, shown):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setenv("TERM", "xterm")
    LDA(3, max_iter=50, quiet=quiet).fit(themed_corpus)
    assert ("Sampling 3 topics" in sys.stderr.getvalue()) == shown


def test_a_fit_shows_its_progress_in_a_notebook(monkeypatch):
    shown = []

    def display(bundle, **_):
        shown.append(bundle["text/html"])
        return types.SimpleNamespace(update=display)

    shell = types.SimpleNamespace(kernel="running")
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    KMeans([2, 3], random_state=0).fit(pd.DataFrame(customers()[["age", "visits"]]))
    assert "<progress" in shown[0] and "Comparing numbers of clusters" in shown[0] and shown[-1] == ""
