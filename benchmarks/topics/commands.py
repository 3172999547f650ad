"""Whole commands, start-up included."""

import re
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
    yield _row("Reuters-21578, 100 topics, with `--time`", seconds("reuters21578.jsonl.gz", "-k 100 --time date"))
    yield from page_rows(folder / "report.html")
    yield _row("from Ctrl-C in that fit to its exit, chain saved", statistics.median(map(_interrupt, [folder] * 3)), 1)
    study = "-k 10,20,40 --time year --by party --unit name"
    yield _row(f"State of the Union, `{study}`", seconds("sotu.jsonl.gz", study), 180)


def report():
    with tempfile.TemporaryDirectory() as folder:
        table("Whole commands, on all cores", ["what", "measured", "target"], _rows(Path(folder)))
