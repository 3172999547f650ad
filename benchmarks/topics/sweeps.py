"""The cost of a sweep over Reuters-21578, beside the other Gibbs samplers."""

import statistics

import numpy as np

from benchmarks.harness import DATA, table, verdict
from benchmarks.topics.samplers import INEXACT, SWEEPS, TURN, samplers
from latentia import Corpus

TARGETS = {20: 4.5, 100: 3.7, 500: 3.3, 1000: 3.3}
NAMES = "latentia", "tomotopy", "topica", "pyrmallet", "MALLET", "lda", INEXACT
_HOPELESS = 2  # a peer this many times slower than another, after 20 sweeps or later, is not run on


def _race(corpus, k, threads):
    with samplers(corpus, k, threads) as entrants:
        seconds, running = {name: [] for name in entrants}, list(entrants)
        for turn in range(SWEEPS // TURN):
            for name in running:
                seconds[name].append(entrants[name].turn())
            if turn >= 1:
                best = min(seconds[name][-1] for name in running[1:] if name != INEXACT)
                running = [
                    name for name in running if name in ("latentia", INEXACT) or seconds[name][-1] < _HOPELESS * best
                ]
        costs = {name: statistics.median(own[len(own) // 2 :]) * 1e9 / corpus.n_tokens for name, own in seconds.items()}
        ends = {
            name: f"{sampler.log_likelihood():.3f}" if name in running else "stopped"
            for name, sampler in entrants.items()
        }
    ratio = min(cost for name, cost in costs.items() if name not in ("latentia", INEXACT)) / costs["latentia"]
    cells = (f"{costs[name]:,.0f} ({ends[name]})" if name in costs else "" for name in NAMES)
    return k, threads, *cells, f"{ratio:.1f}×", f"{TARGETS[k]}×, {verdict(ratio >= TARGETS[k])}"


def report():
    corpus = Corpus.read(DATA / "text" / "reuters21578.jsonl.gz", chunk=0)
    corpus = corpus[np.asarray(corpus.to_matrix().sum(axis=1)) > 1]  # MALLET miscounts shorter documents
    table(
        f"Nanoseconds a token and sweep, over {corpus.n_tokens:,} tokens (log p(w, z) a token after {SWEEPS} sweeps)",
        ["topics", "threads", *NAMES, "against the fastest exact one", "target"],
        (_race(corpus, k, threads) for k in TARGETS for threads in (1, 2)),
    )
