"""The kernels under other compiler settings, each in a process and a cache of its own."""

import os
import platform
import subprocess
import sys

import pytest

SCRIPT = """
import hashlib
import numpy as np
import scipy.sparse
import latentia
from latentia import hmm
from latentia.cluster import fitting as clusters
from latentia.text.bags import from_counts
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared
from latentia.topics.analysis import coherence
from latentia.topics.analysis import evaluation
from latentia.topics.training import fitting
from latentia.topics.analysis import inference
from latentia.topics.analysis import rankings
from latentia.topics.training import running
from latentia.topics.sampler import shard

shard._UNROLLED_FROM = 0
generator = np.random.default_rng(0)
counts = generator.poisson(generator.pareto(0.8, 60).clip(0, 90) / 3, (70, 60))
counts[[0, 9, -1]] = 0
sparse = scipy.sparse.hstack([counts + 0.0, scipy.sparse.csr_array((70, 900))], "csr")
sparse = scipy.sparse.csr_array(sparse)
corpus, digest = Prepared.learn(from_counts(counts), Options()), hashlib.sha256()
for k in 19, 170:
    settings = fitting.FitSettings(sweeps=60, n_blocks=16, seed_words=[[counts.sum(axis=0).argmax()]])
    model = fitting.fit(corpus, k, settings, running.Execution(2))
    digest.update(model.state.assignments.tobytes() + inference.transform(model.estimates, corpus, 2).tobytes())
problem = model.estimates.phi, model.estimates.alpha, corpus.select(np.arange(3)).tokens, 0, 2
evaluation.complete_documents(*problem), evaluation.left_to_right(*problem)
coherence.coherence(rankings.top_words(model.estimates, 5), corpus.tokens)
for metric, rows in ("l1", counts[:, :3] + 0.0), ("euclidean", counts[:, :19] + 0.0), ("cosine", sparse):
    points = clusters.to_points(rows, None, metric)
    clusters.fit(points, 7, clusters.ClusterSettings(metric), 2)
    given = clusters.fit(points, 19, clusters.ClusterSettings(metric, points.rows(np.arange(1, 20))), 2)
    digest.update(given.solution.labels.tobytes())
for k in 3, 8, 11:
    logs, chain = generator.normal(size=(37, k)), generator.dirichlet(np.ones(k), k + 1)
    digest.update(hmm.forward_backward(chain[0], chain[1:], logs, [1, 36]).transitions.round(6).tobytes())
    digest.update(hmm.viterbi(chain[0], chain[1:], logs, [1, 36]).states.tobytes())
columns = np.column_stack([counts[:, 0] > 1, generator.normal(size=70), np.arange(70) % 5])
for model in latentia.HMM(3), latentia.NaiveBayesMixture(3, poisson=[2]):
    digest.update(b"%.3f" % model.set_params(n_init=3, random_state=0).fit(columns).log_likelihood_)
columns[::9, 1] = np.nan
tree = latentia.DecisionTree(confidence=0.25).fit(columns, counts[:, 1] % 3)
digest.update(tree.predict_proba(columns).round(6).tobytes())
digest.update(latentia.RegressionTree().fit(columns, counts[:, 1]).predict(columns).round(6).tobytes())
shapes = {"ab": (3, 9), "bc": (9, 2), "ac": (3, 2), "cd": (2, 2)}
net = latentia.MarkovNetwork(factors=[(list(names), generator.random(shape)) for names, shape in shapes.items()])
digest.update(b"%.6f %a" % (net.marginals({"d": "1"})["a"]["0"], net.most_probable({"c": "0"})))
net.query("a", method="gibbs", random_state=0)
print(digest.hexdigest())
"""


def start(**environment):
    return subprocess.Popen([sys.executable, "-c", SCRIPT], env=os.environ | environment, stdout=subprocess.PIPE)


def test_no_index_is_out_of_bounds_and_every_processor_gives_the_same_bits(tmp_path):
    settings = [{"NUMBA_BOUNDSCHECK": "1", "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}]
    if platform.machine() == "x86_64" and _has_avx2():
        settings.append({"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""})
    runs = [start(), *(start(NUMBA_CACHE_DIR=str(tmp_path / str(at)), **each) for at, each in enumerate(settings))]
    digests = {run.communicate()[0] for run in runs}
    assert [run.returncode for run in runs] == [0] * len(runs)
    assert len(digests) == 1


def _has_avx2():
    from llvmlite import binding

    return binding.get_host_cpu_features().get("avx2", False)


@pytest.mark.parametrize("arguments", [["--help"], ["topics", "fit", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "latentia", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "cyclopts" in imported
    assert not imported & {"numpy", "numba", "pandas", "sklearn", "scipy"}


def test_kernels_run_where_no_cache_can_be_written():
    script = """
from numba.core import caching
caching.CacheImpl._locator_classes = []
from latentia.topics.sampler.priors import np, tally_table
print(tally_table(np.array([[3] + [0] * 15] * 2, np.int32), 6).repeats)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[2]\n"
