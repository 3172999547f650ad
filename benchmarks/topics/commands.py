"""Whole commands, start-up included."""

import re
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.harness import DATA, ENVIRONMENT, alternate, table, timed, verdict
from benchmarks.small import ROOT, released_source

_TEXTBOOK = "reuters.mat", "-k 20 --alpha 1 --beta 1 --fixed-priors --iterations 1000"


def _start(arguments, **environment):
    command = [sys.executable, "-m", "latentia", *map(str, arguments)]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=ENVIRONMENT | environment, **streams)


def _run(arguments, **environment):
    process = _start(arguments, **environment)
    said = process.communicate()[1]
    if process.returncode:
        raise RuntimeError(said)
    return said


def _fit(name, flags, folder):
    return ["topics", "fit", DATA / "text" / name, *flags.split(), "-o", folder]


def _interrupt(folder):
    process = _start(_fit("reuters21578.jsonl.gz", "-k 100 --iterations 1000", folder))
    next(line for line in process.stderr if line.startswith("Sampling"))
    time.sleep(2)
    process.send_signal(signal.SIGINT)
    return timed(process.communicate)[0]


def _row(name, value, limit=None, unit="s"):
    return name, f"{value:.3g} {unit}", f"{limit} {unit}, {verdict(value < limit)}" if limit else ""


def _answer(page, script):
    """Return the seconds until the page has been drawn again after a script."""
    drawn = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
    return page.evaluate(f"async () => {{ {script}; {drawn}; return performance.now() / 1000; }}")


def _visit(browser, path):
    """Return the seconds from asking for the page until it is drawn, and those of two searches."""
    page = browser.new_page()
    page.goto(path.as_uri())
    moments = [_answer(page, "")]
    for field in "search", "find":
        field = f"document.getElementById('{field}')"
        moments.append(_answer(page, f"{field}.value = 'crude oil'; {field}.dispatchEvent(new Event('input'))"))
    page.close()
    return moments[0], moments[1] - moments[0], moments[2] - moments[1]


def page_rows(path):
    yield _row("the size of that report", path.stat().st_size / 1e6, 10, "MB")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        opening, word, documents = map(statistics.median, zip(*(_visit(browser, path) for _ in range(5)), strict=True))
    yield _row("opening it in Chromium", opening, 2)
    yield _row("a first search for words there", word)
    yield _row("a first search of its documents", documents)


def _beside_the_release(folder):
    """Return the seconds of the Reuters command, now and in the last release."""

    def command(source, name, flags=""):
        arguments = _fit("reuters21578.jsonl.gz", f"-k 100 --time date {flags}", folder / name)
        return timed(lambda: _run(arguments, PYTHONPATH=str(source)))[0]

    with released_source() as released:
        versions = (ROOT / "src", "now"), (released, "then")
        for version in versions:
            command(*version, "--iterations 1")  # compiles
        rounds = [[command(*version) for version in versions] for _ in range(2)]
    return map(statistics.median, zip(*rounds, strict=True))


def _cost_of_crowding(folder):
    def processor_seconds(threads):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        _run(_fit("bbc.jsonl.gz", f"-k 50 --threads {threads}", folder / "crowded"))
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    processor_seconds(2)  # compiles
    return statistics.median(processor_seconds(16) / processor_seconds(2) for _ in range(3))


def _rows(folder):
    def seconds(name, flags):
        _run(_fit(name, f"{flags} --iterations 1", folder))  # compiles for these numbers of topics
        return timed(lambda: _run(_fit(name, flags, folder)))[0]

    yield _row("`latentia --help`", *alternate([lambda: _run(["--help"])], 9), 0.5)
    textbook = _fit(*_TEXTBOOK, folder)
    _run(textbook)
    sampling = [float(re.search(r"sweeps in (\S+) s", _run(textbook))[1]) for _ in range(3)]
    yield _row("`reuters.mat`, 20 topics, 1,000 sweeps: sampling", statistics.median(sampling), 3)
    yield _row("the same: the whole command, with its report", *alternate([lambda: _run(textbook)], 3))
    small = _fit("xquad_de.jsonl.gz", "-k 20", folder)
    cold, warm = (timed(lambda: _run(small, NUMBA_CACHE_DIR=str(folder / "cache")))[0] for _ in range(2))
    yield _row("compilation on the first run", cold - warm, 30)
    yield _row("Reuters-21578, 20 topics, file to report", seconds("reuters21578.jsonl.gz", "-k 20"))
    now, then = _beside_the_release(folder)
    yield _row("Reuters-21578, 100 topics, with `--time`", now)
    yield _row("the same with version 0.1.0", then)
    yield "the share of that time that it now takes", f"{now / then:.0%}", f"a third, {verdict(now <= then / 3)}"
    yield from page_rows(folder / "now" / "report.html")
    yield _row("from Ctrl-C in that fit to its exit, chain saved", statistics.median(map(_interrupt, [folder] * 3)), 1)
    study = "-k 10,20,40 --time year --by party --unit name"
    yield _row(f"State of the Union, `{study}`", seconds("sotu.jsonl.gz", study), 180)
    yield _row(
        "BBC, 50 topics: processor time with 16 threads, over that with 2", _cost_of_crowding(folder), 1.5, "times"
    )


def report():
    with tempfile.TemporaryDirectory() as folder:
        table("Whole commands, on all cores", ["what", "measured", "target"], _rows(Path(folder)))
