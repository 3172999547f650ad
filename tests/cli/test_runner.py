"""The runner never destroys work."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from latentia import load
from latentia.cli.main import main
from latentia.io.ledger import LEDGER
from latentia.io.locking import locked
from latentia.report import files
from tests.samples import customers, survey, themed_table, weather

ROOT = Path(__file__).parents[2]
STUDENT = ROOT / "examples/student.bif"
CLASSES = "mixture", "fit", "survey.csv", "--starts", 2
TOPICS = "topics", "fit", "themes.csv", "-k", 3, "--iterations", 20
FITS = {
    "topics": TOPICS,
    "mixture": (*CLASSES, "-k", "1..2"),
    "cluster": ("cluster", "fit", "customers.csv", "-k", "2..3"),
    "tree": ("tree", "fit", "survey.csv", "--target", "vote", "--folds", 0),
    "hmm": ("hmm", "fit", "weather.csv", "--columns", "wind", "-k", "1..2", "--starts", 2, "--forecast", 2),
    "network": ("network", "fit", "survey.csv"),
}
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@pytest.fixture(autouse=True)
def tables(latentia):
    survey(60)[0].to_csv("survey.csv", index=False)
    customers().to_csv("customers.csv", index=False)
    weather(40).to_csv("weather.csv", index=False)
    themed_table().to_csv("themes.csv", index=False)


def contents(folder="out"):
    """Return the files that a user sees."""
    names = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {name.as_posix(): (folder / name).read_bytes() for name in names if not name.parts[0].startswith(".")}


def listing(folder):
    return {path.name for path in Path(folder).iterdir()}


def program(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", "latentia", *map(str, arguments)], **options)


@pytest.mark.parametrize("family", FITS)
def test_each_file_of_a_fit_is_refused_before_any_work_if_it_is_the_users(latentia, family):
    assert latentia(*FITS[family], "-o", "first").status == 0
    for number, name in enumerate(contents("first")):
        (folder := Path(f"mine{number}")).mkdir()
        (folder / name).write_text("my work")
        outcome = latentia(*FITS[family], "-o", folder)
        assert outcome.status == 2 and name in outcome.err and "--overwrite" in outcome.err, name
        assert "Comparing" not in outcome.err and "Sampling" not in outcome.err
        assert listing(folder) == {name} and (folder / name).read_text() == "my work"
    assert latentia(*FITS[family], "-o", folder, "--overwrite").status == 0
    assert contents(folder).keys() == contents("first").keys()


def test_a_fit_into_the_working_folder_leaves_the_rest_alone(latentia):
    before = contents(".")
    assert latentia(*CLASSES, "-k", 2, "-o", ".").status == latentia(*CLASSES, "-k", 1, "-o", ".").status == 0
    assert before.items() <= contents(".").items()


def test_a_changed_file_is_not_replaced(latentia):
    latentia(*CLASSES, "-k", 2, "-o", "out")
    Path("out/classes.csv").write_text("class,my name\n0,Sceptics\n")
    before = contents()
    outcome = latentia(*CLASSES, "-k", 1, "-o", "out")
    assert outcome.status == 2 and "classes.csv: has been changed" in outcome.err
    assert contents() == before


def test_another_familys_model_is_not_replaced(latentia):
    latentia(*TOPICS, "-o", "out")
    before = contents()
    outcome = latentia(*FITS["cluster"], "-o", "out")
    assert outcome.status == 2 and "another kind" in outcome.err and contents() == before
    assert latentia(*FITS["cluster"], "-o", "out", "--overwrite").status == 0
    assert set(contents()) == {"model.latentia", "report.html", "rows.csv", "clusters.csv", "comparison.csv"}


def test_an_input_is_not_replaced_even_on_request(latentia):
    latentia(*FITS["cluster"], "-o", "out")
    before = contents()
    assert "is an input" in latentia("cluster", "fit", "out/rows.csv", "-o", "out", "--overwrite").err
    assert contents() == before


def test_a_new_fit_removes_the_unchanged_leftovers_and_names_the_others(latentia):
    latentia(*CLASSES, "-k", "1..2", "--figures", "svg", "-o", "out")
    latentia("apply", "out", "survey.csv", "-o", "out")
    Path("out/comparison.csv").write_text("my notes")
    Path("out/notes.txt").write_text("mine")
    outcome = latentia(*CLASSES, "-k", 2, "-o", "out")
    assert outcome.status == 0 and "'comparison.csv'" in outcome.err
    fit = {"model.latentia", "report.html", "rows.csv", "classes.csv", "items.csv", "residuals.csv"}
    assert listing("out") == fit | {"comparison.csv", "notes.txt", LEDGER}
    assert Path("out/comparison.csv").read_text() == "my notes"


def test_answers_from_a_fits_exported_network_go_with_that_fit(latentia):
    latentia(*FITS["network"], "-o", "out")
    fit = contents().keys()
    assert latentia("network", "query", "out/network.bif", "vote", "-o", "out").status == 0
    assert latentia("apply", "out/network.bif", "survey.csv", "-o", "out").status == 0
    latentia(*FITS["network"], "--ignore", "trust", "-o", "out")
    assert contents().keys() == fit


def test_what_another_model_made_in_a_folder_outlives_a_fit(latentia):
    latentia(*FITS["cluster"], "-o", "groups")
    latentia("apply", "groups", "customers.csv", "-o", "out")
    latentia(*CLASSES, "-k", 2, "-o", "out")
    assert "applied_clusters.csv" in contents()


@pytest.mark.parametrize(
    ("family", "command", "written"),
    [
        ("network", "network query out/model.latentia vote", {"query.html", "marginals.csv", "query_graph.svg"}),
        ("network", "network show out/model.latentia", {"network.html", "network_graph.svg"}),
        ("network", "network sample out/model.latentia -n 5", {"sample.csv"}),
        ("hmm", "hmm decode out weather.csv", {"decoded.html", "decoded_steps.csv", "decoded_viterbi.svg"}),
        ("mixture", f"hmm decode {ROOT / 'examples/hmm-paras'}", {"decoded.html", "steps.csv"}),
        ("tree", "apply out survey.csv", {"applied_classes.csv"}),
        ("topics", "topics segment out themes.csv", {"passages.html", "passages.csv"}),
    ],
)
def test_other_commands_leave_a_fits_files_alone(latentia, family, command, written):
    latentia(*FITS[family], "-o", "out")
    before = contents()
    for _ in range(2):
        outcome = latentia(*command.split(), "-o", "out")
        assert outcome.status == 0, outcome.err
        assert before.items() <= contents().items() and written <= contents().keys()


def test_a_decoding_leaves_alone_a_fit_that_was_copied_without_its_ledger(latentia):
    latentia(*FITS["hmm"], "-o", "out")
    Path("out", LEDGER).unlink()
    before = contents()
    weather(10).to_csv("new.csv", index=False)
    for flags in [], ["--overwrite"]:
        assert latentia("hmm", "decode", "out", "new.csv", "-o", "out", *flags).status == 0
        assert before.items() <= contents().items() and "decoded_steps.csv" in contents()


def test_names_from_the_folders_own_table_keep_the_users_columns(latentia):
    latentia(*TOPICS, "-o", "out")
    table = pd.read_csv("out/topics.csv").assign(name=["Seafaring", "Farming", "Music"], remark="checked")
    table.to_csv("out/topics.csv", index=False)
    edited = Path("out/topics.csv").read_bytes()
    assert latentia("topics", "report", "out", "--names", "out/topics.csv", "-o", "out").status == 0
    assert Path("out/topics.csv").read_bytes() == edited and "Seafaring" in Path("out/report.html").read_text()
    assert latentia("topics", "resume", "out", "--iterations", 5, "--names", "out/topics.csv", "-o", "out").status == 2
    assert Path("out/topics.csv").read_bytes() == edited


def test_the_chain_of_a_model_that_was_renamed_is_not_replaced(latentia):
    latentia(*TOPICS, "-o", "out")
    Path("out/model.latentia").rename("best.latentia")
    before = contents()
    outcome = latentia(*TOPICS, "--seed", 1, "-o", "out")
    assert outcome.status == 2 and "model.latentia.chain" in outcome.err and contents() == before
    assert latentia("topics", "resume", "out", "--iterations", 5, "-o", "out").status == 0


def test_a_corpus_replaces_only_a_corpus(latentia):
    latentia(*CLASSES, "-k", 1, "-o", "out")
    for path in Path("survey.csv"), Path("out/model.latentia"):
        before = path.read_bytes()
        assert "--overwrite" in latentia("corpus", "build", "themes.csv", "-o", path).err
        assert path.read_bytes() == before
    for flags in ("all.corpus",), ("all.corpus",), ("survey.csv", "--overwrite"):
        assert latentia("corpus", "build", "themes.csv", "-o", *flags).status == 0


def test_a_single_file_is_replaced_only_while_it_is_as_latentia_wrote_it(latentia):
    latentia(*FITS["tree"], "-o", "out")
    commands = {"my.net": ("network", "convert", STUDENT), "my.svg": ("tree", "show", "out", "--plot")}
    for name, command in commands.items():
        assert latentia(*command, name).status == latentia(*command, name).status == 0
        Path(name).write_text("mine")
        assert latentia(*command, name).status == 2 and Path(name).read_text() == "mine"
        assert latentia(*command, name, "--overwrite").status == 0 and Path(name).read_text() != "mine"


def test_a_refusal_does_not_disown_a_file_that_latentia_wrote(latentia):
    latentia(*FITS["network"], "-o", "out")
    assert "another command saved" in latentia("network", "convert", STUDENT, "out/network.bif").err
    Path("out", LEDGER).unlink()
    assert "not on record" in latentia(*FITS["network"], "-o", "out").err


def released_folder(name):
    """Return a folder as version 0.1.0 wrote it, an hour ago."""
    shutil.copytree(ROOT / "tests/files/folders-format-1" / name, "out")
    for path in Path("out").iterdir():
        os.utime(path, (time.time() - 3600,) * 2)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("mixture", (*CLASSES, "-k", 2)),
        ("topics", TOPICS),
        ("topics", ("topics", "report", "out", "--names", "1=War", "--data", "themes.csv", "--time", "year")),
        ("topics", ("topics", "resume", "out/model.latentia", "--iterations", 10, "--data", "themes.csv")),
    ],
)
def test_a_released_folder_takes_another_run_and_loses_nothing(latentia, name, command):
    released_folder(name)
    before = contents()
    outcome = latentia(*command, "-o", "out")
    assert outcome.status == 0, outcome.err
    assert contents()["report.html"] != before["report.html"]
    assert ("comparison.csv" in contents()) == (command[1] != "fit")
    assert {name: before[name] for name in before if name != "model.latentia"}.items() <= contents(
        "out/.latentia-earlier"
    ).items()


def test_a_table_that_was_edited_in_a_released_folder_is_not_replaced(latentia):
    released_folder("mixture")
    Path("out/rows.csv").write_text("my codes")
    assert "rows.csv: has been changed" in latentia(*CLASSES, "-k", 2, "-o", "out").err
    assert "another kind" in latentia(*TOPICS, "-o", "out").err


def test_the_users_older_table_in_a_released_folder_is_no_leftover(latentia):
    released_folder("topics")
    Path("out/groups.csv").write_text("mine")
    os.utime("out/groups.csv", (time.time() - 7200,) * 2)
    assert latentia(*TOPICS, "-o", "out").status == 0 and contents()["groups.csv"] == b"mine"


def test_figures_may_lie_on_another_disk(latentia, monkeypatch):
    replace = Path.replace

    def within_one_disk(source, target):
        if (source.parent == Path("out/figures")) != (target.parent == Path("out/figures")):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", within_one_disk)
    for _ in range(2):
        outcome = latentia("cluster", "fit", "customers.csv", "-k", 2, "--figures", "svg", "-o", "out")
        assert outcome.status == 0, outcome.err
        assert b"<svg" in contents()["figures/scatter.svg"]


def test_a_ledger_cannot_lead_out_of_its_folder(latentia):
    latentia(*CLASSES, "-k", 2, "-o", "out")
    ledger = json.loads(Path("out", LEDGER).read_text())
    shutil.copy("out/rows.csv", "precious.csv")
    ledger["fit"]["files"]["../precious.csv"] = ledger["fit"]["files"]["rows.csv"]
    Path("out", LEDGER).write_text(json.dumps(ledger))
    latentia(*CLASSES, "-k", 2, "-o", "out", "--overwrite")
    assert Path("precious.csv").exists()


def test_a_second_run_into_a_busy_folder_is_refused(latentia):
    Path("out").mkdir()
    with locked(Path("out")):
        assert "another run is writing here" in latentia(*CLASSES, "-k", 1, "-o", "out").err
    assert latentia(*CLASSES, "-k", 1, "-o", "out").status == 0


def test_a_file_that_appears_during_a_run_stays_the_users(latentia, monkeypatch):
    def write_files(*arguments, real=files.write_files):
        Path("out/rows.csv").write_text("mine")
        real(*arguments)

    monkeypatch.setattr(files, "write_files", write_files)
    assert "new_rows.csv" in latentia(*CLASSES, "-k", 1, "-o", "out").err
    assert contents()["rows.csv"] == b"mine" and len(pd.read_csv("out/new_rows.csv")) == 60


def test_a_file_that_is_open_elsewhere_is_named_and_both_runs_are_kept(latentia, monkeypatch):
    latentia(*CLASSES, "-k", 1, "-o", "out")
    before = contents()

    def replace(source, target, real=os.replace):
        if Path(source) == Path("out/classes.csv"):
            raise PermissionError(13, "The process cannot access the file")  # as on Windows
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    outcome = latentia(*CLASSES, "-k", 2, "-o", "out")
    assert outcome.status == 2 and "classes.csv: is open in another program" in outcome.err
    assert before.items() <= contents().items() and load("out/new_results").n_components_ == 2


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_a_failure_of_the_report_costs_neither_the_new_model_nor_the_old_run(latentia, monkeypatch, error):
    latentia(*CLASSES, "-k", 1, "-o", "out")
    before = contents()

    def fail(*_):
        raise error

    monkeypatch.setattr("latentia.report.page.write_page", fail)
    assert "saved as out/interrupted.latentia" in latentia(*CLASSES, "-k", 2, "-o", "out").err.replace(os.sep, "/")
    assert before.items() <= contents().items() and load("out/interrupted.latentia").n_components_ == 2


def killed_at(step, arguments):
    """Run a command in a child that dies by SIGKILL before its step-th change to the folder. Say whether it did."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    changes = []

    def hook(event, details):
        is_change = event in ("os.rename", "os.remove", "os.rmdir", "shutil.rmtree")
        if is_change and str(details[0]).startswith("out"):
            changes.append(event)
            if len(changes) > step:
                os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(hook)
        main(list(map(str, arguments)))
    finally:
        os._exit(0)


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("first", "second"),
    [((*CLASSES, "-k", "1..2"), (*CLASSES, "-k", 3)), ((*TOPICS, "--by", "theme"), (*TOPICS, "--seed", 1))],
    ids=["mixture", "topics"],
)
def test_kill_9_at_any_stage_leaves_the_files_of_one_run(latentia, first, second):
    runs = []
    for command in second, first:
        shutil.rmtree("out", ignore_errors=True)
        latentia(*command, "--threads", 1, "-o", "out")
        runs.append(contents())
    new, old = runs
    shutil.move("out", "start")
    seen, step = set(), 0
    while True:
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("start", "out")
        if not killed_at(step, [*second, "--threads", 1, "-o", "out"]):
            break
        found = contents()
        is_new = found["model.latentia"] == new["model.latentia"]
        assert found.items() <= (new if is_new else old).items(), step
        seen.add((is_new, found in runs))
        assert latentia("apply", "out", first[2], "-o", "out").status == 0, step
        assert {name: data for name, data in contents().items() if "applied" not in name} in runs, step
        assert [name for name in listing("out") if name.startswith(".")] == [LEDGER]
        step += 1
    assert len(seen) == 4 and contents() == new  # whole and in part, before the new model and after it


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_request_to_end_saves_the_chain_as_ctrl_c_does(latentia, name):
    latentia(*TOPICS, "-o", "out")
    before, number = contents(), getattr(signal, name)
    arguments = "topics", "resume", "out", "--iterations", 10**7, "-o", "out"
    with program(*arguments, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as child:
        next(line for line in child.stderr if line.startswith(b"Sampling"))
        assert "another run" in latentia(*TOPICS, "-o", "out").err
        child.stderr.close()  # as a terminal that has hung up
        child.send_signal(number)
    assert child.returncode == 128 + number
    assert before.items() <= contents().items() and load("out/interrupted.latentia").n_iter_ > 20


@posix
def test_a_closed_pipe_costs_no_file():
    reader, writer = os.pipe()
    os.close(reader)
    assert program(*CLASSES, "-k", 2, "-o", "out", stdout=writer, stderr=writer).wait() == 0
    assert program("network", "show", STUDENT, stdout=writer).wait() == 141
    os.close(writer)
    assert {"model.latentia", "report.html", "rows.csv"} <= contents().keys()


def test_redirected_output_is_utf_8_whatever_the_locale():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    child = program("network", "show", "Дождь->Лужи", stdout=subprocess.PIPE, env=environment)
    assert "Дождь" in child.communicate()[0].decode("utf-8")


@pytest.mark.parametrize("family", FITS)
def test_no_file_records_an_absolute_path(latentia, family, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    arguments = [tmp_path / word if str(word).endswith(".csv") else word for word in FITS[family]]
    assert latentia(*arguments, f"--output={tmp_path / 'elsewhere/out'}").status == 0
    for path in Path("out").iterdir():
        text = zipfile.ZipFile(path).read("manifest.json") if zipfile.is_zipfile(path) else path.read_bytes()
        assert tmp_path.name.encode() not in text, path
    assert f"{FITS[family][2]} " in Path("out/report.html").read_text()
