"""Time and memory at 1.5, 15 and 150 million tokens, and workers beside threads. Peak memory is Linux's figure."""

import contextlib
import io
import json
import multiprocessing
import re
import statistics
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.harness import alternate, table, timed, verdict
from benchmarks.topics.generated import TOPICS, write_corpus
from latentia import Corpus
from latentia.core.vector import padded
from latentia.text.corpus import unwrap
from latentia.topics.sampler.chain import Chain
from latentia.topics.sampler.plan import State
from latentia.topics.sampler.start import random_topics
from latentia.topics.training import fitting
from latentia.topics.training.running import Execution, tokens_of

TINY, SIZES = 15_000, (1_500_000, 15_000_000, 150_000_000)
SWEEPS = 20
_TOMOTOPY_UP_TO = 15_000_000


def _with_peak(work, *arguments):
    result = work(*arguments)
    return result, 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _alone(work, *arguments):
    """Return a call's result and the peak resident memory of a new process that makes it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


def _fit(path):
    """Return a whole fit's seconds a sweep, in its second half, and the bytes of its counts and sums."""
    corpus, stamps = unwrap(Corpus.read(path)), {}
    run = Execution(2, lambda progress: stamps.setdefault(progress.done, time.perf_counter()))
    model = fitting.fit(corpus, TOPICS, fitting.FitSettings(sweeps=SWEEPS, learn_priors=False), run)
    counts = padded(TOPICS) * (2 * corpus.n_documents + 4 * len(model.estimates.vocabulary))
    tables = counts + model.averages.words.nbytes + model.averages.documents.nbytes
    first = max(done for done in stamps if done <= 2)  # before the samples, which a real fit takes a tenth as often
    return (stamps[SWEEPS // 2] - stamps[first]) / (SWEEPS // 2 - first), tables


def _tomotopy(path):
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    corpus, model = Corpus.read(path), tomotopy.LDAModel(k=TOPICS, alpha=0.1, eta=0.01)
    for document in range(len(corpus)):
        words = unwrap(corpus).tokens.words[slice(*unwrap(corpus).tokens.offsets[document : document + 2])]
        model.add_doc([unwrap(corpus).tokens.vocabulary[word] for word in words.tolist()])
    model.optim_interval = 0
    model.train(2, workers=2)
    return timed(lambda: model.train(SWEEPS // 2 - 2, workers=2))[0] / (SWEEPS // 2 - 2)


def _sizes(paths):
    _alone(_fit, paths[SIZES[0]])  # compiles
    (_, base), (_, their_base), smallest = _alone(_fit, paths[TINY]), _alone(_tomotopy, paths[TINY]), None
    for size in SIZES:
        corpus = Corpus.read(paths[size])
        n, runs = corpus.n_tokens, [_alone(_fit, paths[size]) for _ in range(3 if size < SIZES[-1] else 1)]
        (_, tables), peak = runs[0]
        cost = statistics.median(seconds for (seconds, _), _ in runs) * 1e9 / n
        smallest, beyond, theirs = smallest or cost, (peak - base - tables) / n, ("", "")
        if size <= _TOMOTOPY_UP_TO:  # its process also maps the corpus file, which is taken off
            seconds, their_peak = _alone(_tomotopy, paths[size])
            theirs = f"{seconds * 1e9 / n:.0f}", f"{(their_peak - their_base) / n - 4:.1f}"
        yield (
            f"{n / 1e6:.1f} million, {corpus.n_words:,}",
            f"{cost:.1f} ({cost / smallest:.2f}×, {verdict(cost <= 1.5 * smallest)})",
            f"{beyond:.1f} ({verdict(beyond <= 12)})",
            f"{(peak - base) / n:.1f}",
            *theirs,
        )


def _workers(path):
    from distributed import Client, LocalCluster

    from latentia.topics.sampler.remote import remote_team_factory

    corpus = unwrap(Corpus.read(path))
    plan, n = fitting.plan_chain(corpus, TOPICS, fitting.FitSettings(learn_priors=False)), len(corpus.tokens.words)
    state = State(random_topics(*tokens_of(corpus), plan), np.full(TOPICS, 0.1), 0.01)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        chains = [
            Chain(*tokens_of(corpus), plan, state, team) for team in (2, remote_team_factory(client, corpus.stored))
        ]
        turn = 10 if n < 1e8 else 1
        steps = [lambda chain=chain: list(chain.advance(chain.sweeps + turn)) for chain in chains]
        threads, workers = alternate(steps, 5)
        before = chains[1].team.bytes_sent()
        chains[1].run(plan.n_blocks)
        moved = chains[1].team.bytes_sent() - before
        chains[1].close()
    ratio, costs = threads / workers, (f"{seconds * 1e9 / n / turn:.1f}" for seconds in (threads, workers))
    return (
        f"{n / 1e6:.0f} million",
        plan.n_blocks,
        *costs,
        f"{ratio:.0%} ({verdict(ratio >= 0.7)})",
        f"{moved / 1e6:.1f} MB",
    )


def _build(path, output):
    from latentia.cli.main import main

    with contextlib.redirect_stdout(io.StringIO()):
        return timed(lambda: main(["corpus", "build", str(path), "-o", str(output), "-q", "--json"]))[0]


def _reading(source, folder):
    corpus, path = Corpus.read(source), folder / "text.jsonl"
    words, tokens = np.array(corpus.vocabulary, object), unwrap(corpus).tokens
    with path.open("w") as file:
        for own in np.split(tokens.words, tokens.offsets[1:-1]):
            print(json.dumps({"text": " of the ".join(words[own])}), file=file)
    seconds, peak = _alone(_build, path, folder / "built")
    return (
        f"{path.stat().st_size / 1e6:,.0f} MB",
        f"{corpus.n_tokens / 1e6:.0f} million",
        f"{seconds:.1f}",
        f"{peak / 1e6:,.0f} MB",
    )


def report():
    with tempfile.TemporaryDirectory() as folder:
        paths = {size: write_corpus(size, Path(folder, str(size))) for size in (TINY, *SIZES)}
        ours = "ns a token", "bytes a token beyond the tables", "in all"
        table(
            f"{TOPICS} topics on two threads", ["tokens, words", *ours, "tomotopy: ns", "bytes in all"], _sizes(paths)
        )
        header = "tokens", "P", "two threads", "two workers", "their speed", "moved a sweep"
        table("Nanoseconds a token, on threads and on workers", header, (_workers(paths[size]) for size in SIZES[1:]))
        header = "JSON Lines", "tokens kept", "seconds", "the main process's peak"
        table("`corpus build` on two cores", header, [_reading(paths[SIZES[1]], Path(folder))])
