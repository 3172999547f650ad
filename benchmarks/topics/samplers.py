"""Gibbs samplers behind one face: the same tokens and fixed priors, ten sweeps a turn.

`turn()` returns the seconds that one sweep took, and `log_likelihood()` is log p(w, z) per token.
"""

import contextlib
import logging
import os
import re
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import lda
import numpy as np
import pyrmallet
import tomotopy
import topica

from benchmarks.harness import timed
from benchmarks.topics.judge import plain_names
from latentia.text.corpus import unwrap
from latentia.topics.sampler.chain import Chain
from latentia.topics.sampler.plan import State
from latentia.topics.sampler.start import random_topics
from latentia.topics.training import fitting

ALPHA, BETA, TURN = 0.1, 0.01, 10
SWEEPS = 200  # the second half is timed: sparse samplers speed up as the chain settles
INEXACT = "topica, warp"  # is shown, and has no part in the ratio

warnings.filterwarnings("ignore", "The training result may differ")  # tomotopy, on every call with threads


class Latentia:
    """The chain that `LDA.fit` runs. Its time includes the log-likelihood that it computes every turn."""

    def __init__(self, corpus, k, threads):
        prepared = unwrap(corpus)
        tokens = prepared.tokens.words, prepared.tokens.offsets, corpus.n_words
        plan = fitting.plan_chain(prepared, k, fitting.FitSettings(learn_priors=False))
        self.chain = Chain(*tokens, plan, State(random_topics(*tokens, plan), np.full(k, ALPHA), BETA), threads)
        self.chain.compile()

    def turn(self):
        return timed(lambda: list(self.chain.advance(self.chain.sweeps + TURN)))[0] / TURN

    def log_likelihood(self):
        return self.chain.log_likelihood() / len(self.chain.whole.words)


class Tomotopy:
    def __init__(self, corpus, k, threads):
        self.model, self.threads = tomotopy.LDAModel(k=k, alpha=ALPHA, eta=BETA), threads
        self.model.optim_interval = 0
        for document in range(len(corpus)):
            self.model.add_doc(corpus.tokens(document))
        self.model.train(0, workers=threads)

    def turn(self):
        return timed(lambda: self.model.train(TURN, workers=self.threads))[0] / TURN

    def log_likelihood(self):
        return self.model.ll_per_word


class Lda:
    """The `lda` package, which has one thread. Its `fit` cannot be continued, so this makes the calls that it makes."""

    def __init__(self, corpus, k):
        logging.getLogger("lda").setLevel(logging.ERROR)
        self.model = lda.LDA(k, alpha=ALPHA, eta=BETA, random_state=0)
        self.model._initialize(corpus.to_matrix().toarray())
        self.generator = np.random.default_rng(0)

    def turn(self):
        draws = [self.generator.permutation(self.model._rands) for _ in range(TURN)]
        return timed(lambda: [self.model._sample_topics(each) for each in draws])[0] / TURN

    def log_likelihood(self):
        return self.model.loglikelihood() / len(self.model.WS)


class Replayed:
    """A sampler whose fit cannot be paused. It runs at once, and the times of its reports are then given turn by turn.

    Like latentia's, they include the log-likelihood.
    """

    def __init__(self, fit):
        reports = {}
        fit(lambda sweep, level: reports.setdefault(sweep, (time.perf_counter(), level)))
        moments, self.levels = zip(*(reports[sweep] for sweep in range(TURN, SWEEPS + 1, TURN)), strict=True)
        turns = np.diff(moments) / TURN
        self.turns = iter([turns[0], *turns])  # the first, which is never counted, has no report before it

    @classmethod
    def of_topica(cls, corpus, k, threads, sampler):
        model = topica.LDA(k, alpha_sum=ALPHA * k, beta=BETA, optimize_interval=0, num_threads=threads, sampler=sampler)
        documents = [corpus.tokens(document) for document in range(len(corpus))]
        options = {"iters": SWEEPS, "num_samples": 1, "keep_theta_draws": False, "check_every": SWEEPS}

        def fit(report):
            progress = lambda sweep, _, facts: report(sweep, facts["ll"])  # noqa: E731
            model.fit(documents, progress=progress, progress_interval=TURN, **options)

        return cls(fit)

    @classmethod
    def of_pyrmallet(cls, corpus, k):
        names = dict(zip(corpus.vocabulary, plain_names(corpus.n_words), strict=True))
        texts = [" ".join(map(names.get, corpus.tokens(document))) for document in range(len(corpus))]
        options = {"max_iter": SWEEPS, "optimize_interval": 0, "num_samples": 1, "callback_interval": TURN}

        def fit(report):
            callback = lambda sweep, _, level: report(sweep, level)  # noqa: E731
            pyrmallet.LatentDirichletAllocation(k, ALPHA * k, BETA, callback=callback, **options).fit(texts)

        return cls(fit)

    def turn(self):
        return next(self.turns)

    def log_likelihood(self):
        return self.levels[-1]


class Mallet:
    """MALLET's command line, stopped between its turns. The times are those that it logs for each sweep."""

    _LOGGING = "handlers=java.util.logging.ConsoleHandler\n.level=INFO\n"
    _LOGGING += "java.util.logging.ConsoleHandler.level=FINE\ncc.mallet.topics.ParallelTopicModel.level=FINE\n"

    def __init__(self, process):
        self.process, self.level = process, None

    @classmethod
    @contextlib.contextmanager
    def started(cls, corpus, k, threads):
        with tempfile.TemporaryDirectory() as folder:
            lines = (f"{number} NA {' '.join(corpus.tokens(number))}\n" for number in range(len(corpus)))
            Path(folder, "tokens").write_text("".join(lines), "utf-8")
            Path(folder, "logging").write_text(cls._LOGGING)
            importing = r"import-file --input tokens --output corpus --keep-sequence --token-regex [^\s]+"
            subprocess.run(["mallet", *importing.split()], cwd=folder, check=True, capture_output=True)
            training = (
                f"train-topics --input corpus --num-topics {k} --alpha {ALPHA * k} --beta {BETA} "
                f"--num-threads {threads} --num-iterations 100000 --optimize-interval 0 --show-topics-interval 0"
            )
            environment = os.environ | {"JAVA_TOOL_OPTIONS": "-Djava.util.logging.config.file=logging"}
            options = {"cwd": folder, "env": environment, "text": True, "start_new_session": True}
            with subprocess.Popen(["mallet", *training.split()], stderr=subprocess.PIPE, **options) as process:
                os.killpg(process.pid, signal.SIGSTOP)
                try:
                    yield cls(process)
                finally:
                    os.killpg(process.pid, signal.SIGKILL)

    def turn(self):
        os.killpg(self.process.pid, signal.SIGCONT)
        seconds = []
        for line in self.process.stderr:
            if sweep := re.search(r"(\d+)(m?)s $", line):
                seconds.append(int(sweep[1]) / 1000 if sweep[2] else int(sweep[1]))  # whole seconds, rounded down
            elif level := re.search(r"LL/token: (\S+)", line):
                os.killpg(self.process.pid, signal.SIGSTOP)
                self.level = float(level[1])
                return statistics.mean(seconds[1:])  # the first holds the time for which it was stopped
        raise RuntimeError("MALLET ended early.")

    def log_likelihood(self):
        return self.level


@contextlib.contextmanager
def samplers(corpus, k, threads):
    """Yield by name those that can run here on so many threads."""
    found = {"latentia": Latentia(corpus, k, threads), "tomotopy": Tomotopy(corpus, k, threads)}
    found["topica"] = Replayed.of_topica(corpus, k, threads, "sparse")
    found[INEXACT] = Replayed.of_topica(corpus, k, threads, "warp")
    if threads == 1:
        found["pyrmallet"] = Replayed.of_pyrmallet(corpus, k)
    with contextlib.ExitStack() as stack:
        if shutil.which("mallet"):
            found["MALLET"] = stack.enter_context(Mallet.started(corpus, k, threads))
        if threads == 1 and k <= 100:  # its cost grows with k, and it is far behind already
            found["lda"] = Lda(corpus, k)
        yield found
