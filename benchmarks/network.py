"""Networks beside pyAgrum, on one thread: `python -m benchmarks.network [PART ...]`.

The parts are exact, large, structure, gibbs, clicks, files and uai.
pyAgrum runs in a process of its own, because it can crash or run out of memory.
"""

import contextlib
import gzip
import json
import math
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from benchmarks.climbing import climb
from benchmarks.harness import DATA, run, table, timed, verdict

BNLEARN, UAI = DATA / "networks" / "bnlearn", DATA / "networks" / "uai"
N_CASES = dict.fromkeys(["survey", "asia", "sachs", "child", "alarm", "insurance", "hailfinder", "hepar2"], 200)
N_CASES |= {"win95pts": 200, "pathfinder": 50, "andes": 30, "pigs": 20, "water": 30, "barley": 30}
N_CASES |= {"diabetes": 10, "munin2": 10}
LARGE = {"munin1": 3, "link": 3}
ENGINES = "ShaferShenoyInference", "LazyPropagation"
MIIC_SECONDS = 60
PEER_BYTES, PEER_SECONDS, LARGE_SECONDS = 8 << 30, 100, 20


def read(name):
    from latentia import BayesianNetwork

    return BayesianNetwork.read(BNLEARN / f"{name}.bif.gz")


def cases_of(net, n_cases):
    """Each case observes a fresh choice of five variables, or of a quarter, in a row drawn from the network."""
    generator, size = random.Random(0), min(5, max(1, len(net.variables) // 4))
    rows = net.sample(n_cases, random_state=0).to_dict("records")
    return [{name: row[name] for name in generator.sample(net.variables, size)} for row in rows]


def peer_exact(gum, net, cases, engines):
    """Yield, for each engine, the seconds of each query, the first with setting up; and the last marginals."""
    nodes = list(net.nodes())

    def ask(engine, case):
        engine.setEvidence(case)
        engine.makeInference()
        return [engine.posterior(node) for node in nodes]

    for kind in engines:
        setup, engine = timed(lambda kind=kind: getattr(gum, kind)(net))
        engine.setNumberOfThreads(1)
        first, *later = [timed(lambda case=case, engine=engine: ask(engine, case))[0] for case in cases]
        last = {net.variable(node).name(): engine.posterior(node).tolist() for node in nodes}
        yield kind, [setup + first, *later], last


def peer_gibbs(gum, net, cases):
    """Yield the updates a second. Each of its iterations updates so many variables, here all that are free."""
    engine, n_free = gum.GibbsSampling(net), net.size() - len(cases[0])
    engine.setEvidence(cases[0])
    engine.setNbrDrawnVar(n_free)
    engine.setBurnIn(0)
    engine.setEpsilon(1e-300)
    engine.setMinEpsilonRate(1e-300)
    engine.setMaxIter(100_000 // n_free)
    yield n_free / timed(engine.makeInference)[0] * engine.nbrIterations()


def peer_structure(gum, net, table_path):
    """Yield the seconds and the edges of hill climbing on BIC, and then of MIIC, from a frame in memory."""
    import pandas as pd

    frame = pd.read_csv(table_path, dtype=str, keep_default_na=False)

    def learn(climbs):
        learner = gum.BNLearner(frame)
        learner.setNumberOfThreads(1)
        if climbs:
            learner.useGreedyHillClimbing()
            learner.useScoreBIC()
        else:
            learner.useMIIC()
            learner.useMDLCorrection()
        return [(learner.nameFromId(one), learner.nameFromId(other)) for one, other in learner.learnDAG().arcs()]

    for climbs in True, False:
        runs = [timed(lambda climbs=climbs: learn(climbs)) for _ in range(3 if climbs else 1)]
        yield statistics.median(seconds for seconds, _ in runs), runs[0][1]


def be_the_peer():
    with contextlib.suppress(ImportError, ValueError):  # not every system can cap memory
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (PEER_BYTES, PEER_BYTES))
    import pyagrum

    job, path, *arguments = json.load(sys.stdin)
    net = None if job == "structure" else pyagrum.loadBN(path)
    for result in {"exact": peer_exact, "gibbs": peer_gibbs, "structure": peer_structure}[job](
        pyagrum, net, *arguments
    ):
        print(json.dumps(result), flush=True)


def peer(job, name, *arguments, seconds=PEER_SECONDS):
    """Return what pyAgrum finished, and how it failed, if it did."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "net.bif")).write_bytes(gzip.decompress((BNLEARN / f"{name}.bif.gz").read_bytes()))
        order = json.dumps([job, str(path), *arguments]).encode()
        try:
            command = [sys.executable, "-m", "benchmarks.network", "--peer"]
            done = subprocess.run(command, input=order, capture_output=True, timeout=seconds)
            failure = f"needs over {PEER_BYTES >> 30} GB" if b"bad_alloc" in done.stderr else "cannot load it"
        except subprocess.TimeoutExpired as late:
            done, failure = late, f"not done in {seconds} s"
    return [json.loads(line) for line in (done.stdout or b"").splitlines()], failure


def duration(seconds):
    return f"{seconds * 1e6:,.0f} µs" if seconds < 0.01 else f"{seconds * 1e3:,.0f} ms"


def own_queries(name, n_cases):
    """Return the cases, the seconds of each query on a network that has just been read, and the last marginals."""
    read("asia").marginals()  # loads the compiled code
    cases, net = cases_of(read(name), n_cases + 1), read(name)
    seconds = [timed(lambda case=case: net.marginals(case))[0] for case in cases]
    return cases, seconds, net.marginals(cases[-1])


def exact_rows():
    ratios, first_ratios = [], []
    for name, n_cases in N_CASES.items():
        cases, ours, found = own_queries(name, n_cases)
        results, failure = peer("exact", name, cases, ENGINES)
        times = [duration(ours[0]), duration(statistics.mean(ours[1:]))]
        if not results:
            yield name, *times, "", "", failure, "", "", "", ""
            continue
        engine, theirs, last = min(results, key=lambda result: sum(result[1][1:]))
        gap = max(abs(a - b) for own in last for a, b in zip(last[own], found[own].values(), strict=True))
        median = statistics.median(their / our for their, our in zip(theirs[1:], ours[1:], strict=True))
        ratios.append(sum(theirs[1:]) / sum(ours[1:]))
        their_first = min(result[1][0] for result in results)
        first_ratios.append(their_first / ours[0])
        times += [duration(their_first), duration(statistics.mean(theirs[1:]))]
        speed_ups = f"{first_ratios[-1]:.1f}×", f"{median:.1f}×", f"{ratios[-1]:.1f}× {verdict(ratios[-1] >= 5)}"
        yield name, *times, engine, f"{gap:.0e}", *speed_ups
    first, later = map(statistics.geometric_mean, (first_ratios, ratios))
    yield "geometric mean", *[""] * 6, f"{first:.1f}× {verdict(first >= 1)}", "", f"{later:.1f}× {verdict(later >= 20)}"


def exact():
    header = ["network", "first query", "later", "pyAgrum's first", "later", "its best engine", "largest gap"]
    table("All marginals under fresh evidence", [*header, "first, sooner by", "median case", "speed-up"], exact_rows())


def large_rows():
    for name, n_cases in LARGE.items():
        cases, ours, _ = own_queries(name, n_cases)
        runs = (peer("exact", name, cases, [engine], seconds=LARGE_SECONDS) for engine in ENGINES)
        theirs = [duration(sum(results[0][1])) if results else failure for results, failure in runs]
        yield name, duration(ours[0]), duration(statistics.mean(ours[1:])), duration(sum(ours)), *theirs


def large():
    header = ["network", "first query", "later", "all four", *(f"all four by {engine}" for engine in ENGINES)]
    table("The largest networks", header, large_rows())


def structure_rows():
    from latentia import BayesianNetwork

    def learn(frame):
        return BayesianNetwork().fit(frame, n_jobs=1, quiet=True)

    learn(read("asia").sample(100, random_state=0))  # loads the compiled code
    for name in "alarm", "insurance", "child", "hailfinder":
        truth = read(name)
        frame = truth.sample(5000, random_state=1).astype(str)
        orders = [frame, frame.iloc[:, ::-1], frame.sample(frac=1, axis=1, random_state=0)]
        runs = [timed(lambda columns=columns: learn(columns)) for columns in orders]
        seconds, found = statistics.median(seconds for seconds, _ in runs), runs[0][1]
        is_same = all(set(net.edges) == set(found.edges) for _, net in runs)
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(path := Path(folder, "rows.csv"), index=False)
            results, failure = peer("structure", name, str(path), seconds=MIIC_SECONDS)
        their_seconds = results[0][0]
        theirs = [BayesianNetwork(edges, truth.states) for _, edges in results]
        summit = BayesianNetwork(climb(frame, truth.edges), truth.states)
        reference, their_bic = (BayesianNetwork(net.edges, _seen(frame)).fit(frame).bic_ for net in (summit, theirs[0]))
        distances = [str(truth.differences(net).hamming_distance) for net in (found, summit, *theirs)]
        gap = found.bic_ / reference - 1
        yield (
            name,
            f"{reference:,.0f}",
            f"{gap:+.3%} {verdict(gap <= 0.001 and is_same)}",
            f"{their_bic / reference - 1:+.3%}",
            " / ".join([*distances, failure][:4]),
            duration(seconds),
            duration(their_seconds),
            f"{their_seconds / seconds:.1f}× {verdict(seconds <= their_seconds)}",
        )


def _seen(frame):
    return {name: sorted(set(frame[name])) for name in frame}


def structure():
    header = ["network", "BIC of a climb from the truth", "ours, in three orders of the columns", "pyAgrum's climb"]
    header += ["Hamming distance: ours / that climb / pyAgrum's / its MIIC", "time", "pyAgrum's climb", "speed-up"]
    table("Learning a structure from 5,000 rows", header, structure_rows())


def gibbs_rows():
    read("asia").estimate(n_samples=128)
    for name in ["asia", "sachs", "alarm", "insurance", "hailfinder", "hepar2", "win95pts", "andes", "pigs"]:
        net, cells = read(name), []
        case = cases_of(net, 1)[0]
        n_free, (theirs, failure) = len(net.variables) - len(case), peer("gibbs", name, [case])
        for blocks in False, True:
            options = {"n_samples": 10**7 // n_free, "blocks": blocks, "n_jobs": 1, "random_state": 0}
            seconds, found = timed(lambda net=net, case=case, options=options: net.estimate(case, **options))
            rate = n_free * found.n_samples / seconds
            ratio = f"{rate / theirs[0]:.0f}× {verdict(rate >= 50 * theirs[0])}" if theirs else ""
            cells += [f"{rate / 1e6:.1f}", ratio]
        yield name, f"{theirs[0] / 1e6:.3f}" if theirs else failure, *cells


def gibbs():
    """Our time includes setting up and burn-in, whose updates are not counted."""
    warnings.simplefilter("ignore", UserWarning)  # single-site chains are trapped in several of these
    header = ["network", "pyAgrum", "one at a time, as it does", "speed-up", "in blocks (default)", "speed-up"]
    table("Gibbs sampling: million updates a second", header, gibbs_rows())


def page_rows(page, folder):
    click = """cases => cases.map((facts) => {
        const started = performance.now();
        assume(new Map(facts));
        document.body.offsetHeight;
        return performance.now() - started;
    })"""
    for name in "asia", "alarm", "insurance", "hepar2":
        net = read(name)
        net.report(path := Path(folder, f"{name}.html"))
        page.goto(path.as_uri())
        cases = [
            [
                [net.variables.index(key), {"kind": "observed", "state": net.states[key].index(case[key])}]
                for key in case
            ]
            for case in cases_of(net, 20)
        ]
        times = page.evaluate(click, cases)
        yield name, f"{statistics.median(times):.0f}", f"{max(times):.0f} {verdict(max(times) < 100)}"


def clicks():
    """An update is both passes, the changes to the page and its layout."""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        table(
            "Milliseconds for a click in the report",
            ["network", "median", "slowest, under 100"],
            page_rows(page, folder),
        )


def files():
    names = sorted(path.name.split(".")[0] for path in BNLEARN.iterdir())
    seconds = ((name, timed(lambda name=name: read(name))[0]) for name in names)
    table("Reading", ["network", "seconds", "under 2"], ((n, f"{own:.2f}", verdict(own < 2)) for n, own in seconds))


def uai_rows():
    from latentia import InputError, MarkovNetwork
    from latentia.network.formats.uai import read_observed

    for answers in sorted(UAI.glob("*.MAR")):
        net = MarkovNetwork.read(path := answers.with_suffix(""))
        known = read_observed(answers.with_suffix(".evid"), net._model)
        try:
            seconds, found = timed(lambda net=net, known=known: net.marginals(known))
        except InputError as error:
            yield path.stem, "", "", "", "", str(error).split(". ")[0]
            continue
        ours = [value for own in found.values() for value in (len(own), *own.values())]
        gap = max(abs(a - float(b)) for a, b in zip(ours, answers.read_text().split()[2:], strict=True))
        log10, theirs = net.log_evidence(known) / math.log(10), float(answers.with_suffix(".PR").read_text().split()[1])
        met = gap < 2e-6 and math.isclose(log10, theirs, rel_tol=1e-5)
        most = sum(math.log10(own) for own in [*(t.max() for _, t in net.factors), *map(len, net.states.values())])
        remark = f": no sum of its tables' products reaches .PR, as the most is {most:.0f}" * (theirs > most)
        yield path.stem, f"{seconds:.2f}", f"{gap:.0e}", f"{log10:.6g}", theirs, verdict(met) + remark


def uai():
    table("UAI 2014", ["instance", "seconds", "largest gap to .MAR", "log10 Z", ".PR", "agree"], uai_rows())


if __name__ == "__main__":
    parts = {
        "exact": exact,
        "large": large,
        "structure": structure,
        "gibbs": gibbs,
        "clicks": clicks,
        "files": files,
        "uai": uai,
    }
    be_the_peer() if sys.argv[1:] == ["--peer"] else run(parts, ["pyagrum"])
