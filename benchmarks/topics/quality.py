"""How good the topics are with each library's defaults, and how soon they are that good."""

import functools
import statistics

import numpy as np
import tomotopy
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.harness import DATA, alternate, table, verdict
from benchmarks.topics.judge import Task
from latentia import LDA, Corpus

K, SEEDS = 20, range(5)


def _latentia(task, seed, **settings):
    return LDA(K, random_state=seed, **settings).fit(task.training).components_


def _tomotopy(task, seed, beta=0.01, samples=1):
    """Make 1,000 sweeps, and average samples that are spread over the last 500."""
    model = tomotopy.LDAModel(k=K, eta=beta, seed=seed)
    for words in task.token_lists():
        model.add_doc(words)
    model.train(500, workers=1)
    phi, columns = np.full((K, len(task.words)), 1e-12), {word: at for at, word in enumerate(task.words)}
    for _ in range(samples):
        model.train(500 // samples, workers=1)
        phi[:, [columns[word] for word in model.used_vocabs]] += [model.get_topic_word_dist(k) for k in range(K)]
    return phi


def _scikit_learn(task, seed, **settings):
    return LatentDirichletAllocation(K, random_state=seed, **settings).fit(task.training).components_


def _gensim(task, seed, **settings):
    bags = list(Sparse2Corpus(task.training, documents_columns=False))
    return LdaModel(bags, K, dict(enumerate(task.words)), random_state=seed, **settings).get_topics().astype(float)


def report_defaults():
    task = Task.of_bbc()
    entrants = {
        "latentia": _latentia,
        "tomotopy, 1,000 sweeps": _tomotopy,
        "tomotopy, β = 0.05, 50 samples averaged": functools.partial(_tomotopy, beta=0.05, samples=50),
        "scikit-learn": _scikit_learn,
        "gensim": _gensim,
        "gensim, 10 passes": functools.partial(_gensim, passes=10),
    }

    def rows():
        for name, fit in entrants.items():
            scores = np.array([(task.perplexity(phi), task.npmi(phi)) for phi in (fit(task, seed) for seed in SEEDS)])
            (perplexity, npmi), spread = scores.mean(axis=0), scores.std(axis=0, ddof=1)
            yield name, f"{perplexity:,.0f} ± {spread[0]:.0f}", f"{npmi:.3f} ± {spread[1]:.3f}"

    title = f"BBC at {K} topics: mean and standard deviation over {len(SEEDS)} seeds"
    table(title, ["library", "completion perplexity", "NPMI"], rows())


def report_time_to_quality():
    task = Task.of_bbc()
    peers = {
        "scikit-learn, 10 passes (default)": functools.partial(_scikit_learn, n_jobs=2),
        "scikit-learn, 50 passes": functools.partial(_scikit_learn, n_jobs=2, max_iter=50),
        "gensim, 10 passes": functools.partial(_gensim, passes=10),
    }
    ladder = {sweeps: task.perplexity(_latentia(task, 0, max_iter=sweeps)) for sweeps in (5, 10, 20, 50, 100, 1000)}

    def row(name, fit):
        level = task.perplexity(fit(task, 0))
        sweeps = next((sweeps for sweeps, reached in ladder.items() if reached <= level), None)
        if sweeps is None:
            return name, f"{level:,.0f}", "", "never as good", "", ""
        theirs, ours = alternate([lambda: fit(task, 0), lambda: _latentia(task, 0, max_iter=sweeps, n_jobs=2)], 3)
        reached = f"{ladder[sweeps]:,.0f} after {sweeps} sweeps"
        return name, f"{level:,.0f}", f"{theirs:.1f}", reached, f"{ours:.2f}", f"{theirs / ours:.0f}×"

    header = ["peer", "its perplexity", "its seconds", "latentia's perplexity", "seconds", "ratio"]
    table(f"Time to equal held-out quality: BBC at {K} topics, two cores", header, map(row, peers, peers.values()))


def report_sections():
    def row(name, chunk):
        corpus = Corpus.read(DATA / "text" / "bbc.jsonl.gz", chunk=chunk)
        tops = (LDA(5, random_state=seed).fit(corpus).doc_topic_.argmax(axis=1) for seed in SEEDS)
        scores = [normalized_mutual_info_score(corpus.metadata["label"], top) for top in tops]
        mean = statistics.mean(scores)
        return name, f"{mean:.3f}", f"{min(scores):.3f} to {max(scores):.3f}", f"0.85, {verdict(mean >= 0.85)}"

    rows = map(row, ["Python (whole articles)", "command line (passages)"], [0, 100])
    table(
        "NMI of each BBC article's top topic and its section, 5 topics", ["defaults", "mean", "range", "target"], rows
    )
