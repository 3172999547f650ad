"""Each library's default fit: when it ends, how good it is, and how soon latentia is as good.

One case runs by itself: `python -m benchmarks.topics.defaults --corpus ap -k 100 --threads 1`.
"""

import argparse
import itertools
import statistics
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from threadpoolctl import threadpool_limits

from benchmarks import harness
from benchmarks.harness import table, verdict
from benchmarks.topics.judge import TASKS
from benchmarks.topics.libraries import GIBBS_DEFAULTS, ONE_THREAD, PEERS, fit_latentia

PACKAGES = ["tomotopy", "topica", "pyrmallet", "gensim", "scikit-learn"]
PICTURE = Path(__file__).parents[2] / "docs" / "perplexity.svg"
TOPICS, THREADS, SEEDS = (20, 100), (1, 2), 5
LADDER = 1, 3, 10, 20, 40, 70, 100  # sweeps after the start
LONG = 1000  # sweeps
SOONER, SOONER_AS_GOOD, MOST_LOSS = 10, 20, 0.02  # the targets


class Fit(NamedTuple):
    seconds: float
    perplexity: float
    npmi: float

    @classmethod
    def judged(cls, task, seconds, phi):
        return cls(seconds, task.perplexity(phi), task.npmi(phi))

    def cells(self):
        return f"{self.seconds:.2f}", f"{self.perplexity:,.0f}", f"{self.npmi:.3f}"


class Race(NamedTuple):
    """One corpus, number of topics and number of threads, with one seed."""

    title: str
    default: Fit
    ladder: list[Fit]  # latentia's shorter fits
    long: Fit
    peers: dict[str, Fit]


def _race(title, task, k, threads, peers):
    def ours(sweeps):
        return Fit.judged(task, *fit_latentia(task, k, threads, 0, sweeps))

    fit_latentia(task, k, threads, 0, 10)  # compiles
    with threadpool_limits(threads):
        before = ours(None)
        theirs = {name: Fit.judged(task, *PEERS[name](task, k, threads, 0)) for name in peers}
        seconds = statistics.median([before.seconds, *(fit_latentia(task, k, threads, 0)[0] for _ in range(2))])
        return Race(title, before._replace(seconds=seconds), list(map(ours, LADDER)), ours(LONG), theirs)


def _against(ratio, target):
    return f"{ratio:.1f}× ({target}×, {verdict(ratio >= target)})"


def _rows(race):
    default = race.default
    loss = default.perplexity / race.long.perplexity - 1
    yield "latentia", *default.cells(), "", "", ""
    yield f"latentia, {LONG:,} sweeps", *race.long.cells(), "", f"{loss:+.1%}, {verdict(loss <= MOST_LOSS)}", ""
    for name, peer in race.peers.items():
        sooner = peer.seconds / default.seconds
        gap = default.perplexity / peer.perplexity - 1
        as_good = [fit.seconds for fit in (*race.ladder, default) if fit.perplexity <= peer.perplexity]
        yield (
            name,
            *peer.cells(),
            _against(sooner, SOONER) if name in GIBBS_DEFAULTS else f"{sooner:.1f}×",
            f"{gap:+.1%}, {verdict(gap < 0)}",
            _against(peer.seconds / min(as_good), SOONER_AS_GOOD) if as_good else f"never, {verdict(False)}",
        )


def _coherence_row(name, task, k):
    ours, theirs = (
        statistics.mean(task.npmi(fit(task, k, 1, seed)[1]) for seed in range(SEEDS))
        for fit in (fit_latentia, PEERS["tomotopy"])
    )
    return name, k, f"{ours:.3f}", f"{theirs:.3f}", verdict(ours >= theirs)


def draw(races, path):
    """Plot held-out perplexity against seconds, in a panel for each race."""
    n_columns = min(len(races), 2)
    n_rows = -(-len(races) // n_columns)
    figure = Figure((4.5 * n_columns + 2, 3.4 * n_rows), layout="constrained")
    for place, race in enumerate(races, 1):
        axes = figure.add_subplot(n_rows, n_columns, place)
        seconds, perplexities, _ = zip(*sorted([*race.ladder, race.default, race.long]), strict=True)
        axes.plot(seconds, perplexities, ".-", color="C0", label=f"latentia, 1 to {LONG:,} sweeps")
        axes.plot(*race.default[:2], "*", color="C0", markersize=14, label="latentia's default")
        for number, (name, peer) in enumerate(race.peers.items()):
            axes.plot(*peer[:2], "osD^vP"[number], color=f"C{number + 1}", label=name)
        axes.set(title=race.title, xlabel="seconds", ylabel="held-out perplexity", xscale="log")
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(path, metadata={"Date": None})


def report(corpora=tuple(TASKS), topics=TOPICS, threads=THREADS, peers=tuple(PEERS), picture=PICTURE):
    """Run the races. The picture shows those on the first number of threads."""
    tasks, shown = {name: TASKS[name]() for name in corpora}, []
    header = ["library", "seconds", "perplexity", "NPMI", "latentia ends sooner", "its perplexity", "is as good sooner"]
    for name, k, n_threads in itertools.product(corpora, topics, threads):
        title = f"{name} at {k} topics, on {'one thread' if n_threads == 1 else f'{n_threads} threads'}"
        entrants = [peer for peer in peers if n_threads == 1 or peer not in ONE_THREAD]
        race = _race(title, tasks[name], k, n_threads, entrants)
        table(f"Default fits of {title}", header, _rows(race))
        if n_threads == threads[0]:
            shown.append(race)
            draw(shown, picture)


def report_coherence():
    rows = (_coherence_row(name, make(), k) for name, make in TASKS.items() for k in TOPICS)
    table(
        f"Mean NPMI of default fits over {SEEDS} seeds", ["corpus", "topics", "latentia", "tomotopy", "no lower"], rows
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", dest="corpora", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("-k", dest="topics", nargs="+", type=int, default=TOPICS)
    parser.add_argument("--threads", nargs="+", type=int, default=THREADS)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--picture", type=Path, default=PICTURE)
    options = parser.parse_args()
    harness.introduce(PACKAGES)
    report(**vars(options))
