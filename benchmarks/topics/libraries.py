"""Each library's default fit, behind one face.

A function takes a task, the number of topics, the threads and a seed. It returns the seconds of the fit alone, without
building the library's input, and φ with the task's columns.
"""

import functools
import warnings

import numpy as np
import pyrmallet
import tomotopy
import topica
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel, LdaMulticore
from sklearn.decomposition import LatentDirichletAllocation

from benchmarks.harness import timed
from latentia import LDA

warnings.filterwarnings("ignore", "The training result may differ")  # tomotopy, on every call with threads


def _by_task(task, vocabulary, phi):
    """Put a library's columns into the task's order."""
    columns = {word: column for column, word in enumerate(task.words)}
    ordered = np.full((len(phi), len(task.words)), 1e-12)
    ordered[:, [columns[word] for word in vocabulary]] = phi
    return ordered


def fit_latentia(task, k, threads, seed, sweeps=None):
    seconds, lda = timed(lambda: LDA(k, max_iter=sweeps, random_state=seed, n_jobs=threads).fit(task.training))
    return seconds, lda.components_


def fit_tomotopy(task, k, threads, seed):
    """It has no default length of a fit, so it makes the 1,000 sweeps of the other samplers."""
    model = tomotopy.LDAModel(k=k, seed=seed)
    for words in task.token_lists():
        model.add_doc(words)
    seconds, _ = timed(lambda: model.train(1000, workers=threads))
    return seconds, _by_task(task, model.used_vocabs, [model.get_topic_word_dist(topic) for topic in range(k)])


def fit_topica(task, k, threads, seed, sampler):
    model, documents = topica.LDA(k, seed=seed, num_threads=threads, sampler=sampler), task.token_lists()
    seconds, _ = timed(lambda: model.fit(documents, progress=False))
    return seconds, _by_task(task, model.vocabulary, model.topic_word)


def fit_pyrmallet(task, k, threads, seed):
    """It has one thread, and takes only text."""
    model, texts = pyrmallet.LatentDirichletAllocation(k, random_state=seed), list(map(" ".join, task.token_lists()))
    seconds, _ = timed(lambda: model.fit(texts))
    return seconds, _by_task(task, model.feature_names_in_, model.components_)


def fit_gensim(task, k, threads, seed):
    bags = list(Sparse2Corpus(task.training, documents_columns=False))
    build = LdaModel if threads == 1 else functools.partial(LdaMulticore, workers=threads)
    seconds, model = timed(lambda: build(bags, k, dict(enumerate(task.words)), random_state=seed))
    return seconds, model.get_topics().astype(float)


def fit_scikit_learn(task, k, threads, seed):
    seconds, model = timed(lambda: LatentDirichletAllocation(k, random_state=seed, n_jobs=threads).fit(task.training))
    return seconds, model.components_


PEERS = {
    "tomotopy": fit_tomotopy,
    "topica": functools.partial(fit_topica, sampler="sparse"),
    "topica-warp": functools.partial(fit_topica, sampler="warp"),
    "pyrmallet": fit_pyrmallet,
    "gensim": fit_gensim,
    "scikit-learn": fit_scikit_learn,
}
ONE_THREAD = ("pyrmallet",)
GIBBS_DEFAULTS = "tomotopy", "topica", "pyrmallet"  # warp is not a default, and its steps are not exact
