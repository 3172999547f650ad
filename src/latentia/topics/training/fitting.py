"""Fitting and resuming: checking what the user asked for, and driving a chain."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from latentia.core.arrays import IntArray, ranges
from latentia.core.errors import InputError, whole_number
from latentia.core.memory import require_memory
from latentia.core.progress import Progress
from latentia.core.workers import spread
from latentia.text.prepared import Prepared
from latentia.topics.model import TopicModel
from latentia.topics.sampler.averages import sampling_sweeps
from latentia.topics.sampler.chain import REVIEW_EVERY, Chain
from latentia.topics.sampler.layout import MOST_BLOCKS, choose_blocks, topic_type
from latentia.topics.sampler.plan import MOST_TOPICS, SPARSE_FROM, Plan, State
from latentia.topics.sampler.priors import check_alpha, check_prior
from latentia.topics.sampler.shard import shard_bytes
from latentia.topics.sampler.start import WARM_UP_TO
from latentia.topics.training.running import Leg, Run, Sampling, tokens_of
from latentia.topics.training.seeds import SeedWords, anchors_of
from latentia.wording import counted

ALPHA, BETA = 0.1, 0.01
MOST_SWEEPS = 10**9
_WHOLE_UP_TO = 10_000_000  # tokens


@dataclasses.dataclass(frozen=True)
class Settings:
    """What the user asks of a fit, unchecked."""

    alpha: Any = None
    beta: float | None = None
    sweeps: int = 1000
    learn_priors: bool = True
    n_blocks: int | None = None
    seed: int = 0
    seed_words: SeedWords | None = None


def check_topics(n_topics: object) -> int:
    """Return the number of topics if it is a possible one."""
    return whole_number(n_topics, "The number of topics (-k, n_components)", 1, MOST_TOPICS)


def check_sweeps(sweeps: object, least: int = 1) -> int:
    """Return the number of sweeps if it is a possible one."""
    return whole_number(sweeps, "The number of sweeps (--iterations, max_iter)", least, MOST_SWEEPS)


def require_room(corpus: Prepared, n_topics: int, sampling: bool = True) -> None:
    """Raise if a model cannot fit in memory, or the sampling of it in this process cannot."""
    n_tokens, n_words, n_documents = len(corpus.tokens.words), len(corpus.tokens.vocabulary), corpus.n_documents
    state = n_tokens * (topic_type(n_topics).itemsize + 4 * (corpus.stored is None))
    estimates = n_topics * (16 * n_documents + 32 * n_words)  # the sums, θ and φ, and the rankings of words
    shard = shard_bytes(n_tokens, len(corpus.passages.offsets), n_documents, n_words, n_topics) * sampling
    job = f"{counted(n_topics, 'topic')} over {n_documents:,} documents, {n_tokens:,} tokens and {n_words:,} words"
    remedy = "Ask for fewer topics, raise --min-df, or model fewer documents."
    if estimates < shard:
        remedy += " Or spread the tokens over several machines, with --scheduler."
    require_memory(state + max(shard, estimates), job, remedy)


def plan_chain(corpus: Prepared, n_topics: int, settings: Settings, local: bool = True) -> Plan:
    """Choose the kernel and the grid."""
    n_topics = check_topics(n_topics)
    require_room(corpus, n_topics, local)
    sparse, n_blocks = n_topics >= SPARSE_FROM, settings.n_blocks
    if n_blocks is None:
        n_blocks = choose_blocks(len(corpus.tokens.words), sparse)
    n_blocks = whole_number(n_blocks, "n_blocks (--blocks)", 1, MOST_BLOCKS)
    anchors = anchors_of(settings.seed_words, corpus, n_topics)
    learn = bool(settings.learn_priors)
    return Plan(n_topics, n_blocks, sparse, settings.seed, learn, anchors, learn and 1 < n_topics <= WARM_UP_TO)


def fit(corpus: Prepared, n_topics: int, settings: Settings, run: Run, chain: int = 0, label: str = "") -> TopicModel:
    """Fit a model from a random start. Ctrl-C raises `Interrupted`, with the model so far."""
    corpus.require_tokens()
    plan = plan_chain(corpus, n_topics, settings, run.client is None)._replace(chain=chain)
    alpha = check_alpha(ALPHA if settings.alpha is None else settings.alpha, n_topics, "doc_topic_prior (--alpha)")
    beta = check_prior(BETA if settings.beta is None else settings.beta, "topic_word_prior (--beta)")
    seeded = settings.seed_words if isinstance(settings.seed_words, dict) else ()
    names = {topic: name for topic, name in enumerate(seeded) if isinstance(name, str)}

    def complete(model: TopicModel) -> TopicModel:
        return dataclasses.replace(model, first_priors=(alpha.tolist(), beta)).named(names)

    leg = Leg(State(np.zeros(0, np.uint8), alpha, beta), *sampling_sweeps(0, check_sweeps(settings.sweeps), None))
    return Sampling(corpus, plan, run, label or f"Sampling {n_topics} topics", complete).finish(leg)


def sweeps_left(model: TopicModel, otherwise: int) -> int:
    """Return how many sweeps a run that was cut short had still to make."""
    return model.pending.stops[-1] - model.sweeps if model.pending else otherwise


def resume(model: TopicModel, sweeps: int, run: Run) -> TopicModel:
    """Continue a model's chain. Other chains are not continued, so what they said is dropped."""
    if not check_sweeps(sweeps, least=0):
        return model
    require_room(model.corpus, model.n_topics, run.client is None)
    leg = (
        Leg.left_of(model, model.pending) if model.pending else Leg(model.state, range(0), model.averages, model.trace)
    )
    if sweeps != sweeps_left(model, 0):
        leg = Leg(leg.state, *sampling_sweeps(model.sweeps, model.sweeps + sweeps, leg.earlier), leg.trace)

    def complete(later: TopicModel) -> TopicModel:
        moved = {name: getattr(later, name) for name in ("state", "averages", "log_likelihood", "trace", "pending")}
        return dataclasses.replace(model, rivals=(), **moved)

    return Sampling(model.corpus, model.plan, run, f"Sampling {model.n_topics} topics", complete).finish(leg)


def _on_worker(function: Any, corpus: Prepared, item: Any) -> Any:
    return function(corpus, item, Run())


def several_fits(function: Any, corpus: Prepared, items: Sequence[Any], run: Run, label: str) -> Iterator[Any]:
    """Yield `function(corpus, item, run)` for each item, with no checkpoint files.

    A cluster gives each fit of a small corpus to one worker, which needs no messages; a large one takes them all.
    """
    if run.client is None or len(corpus.tokens.words) > _WHOLE_UP_TO:
        return (function(corpus, item, run.saving(None)) for item in items)
    bare = dataclasses.replace(corpus, source=None)
    return iter(spread(run.client, functools.partial(_on_worker, function), bare, items, label, run.watch))


def token_topics(model: TopicModel, documents: IntArray, n_samples: int, run: Run) -> Any:
    """Return how often each token of these documents has each topic, as a sparse (tokens, topics) array.

    The samples come from a copy of the chain, run on from where it stands.
    """
    n_samples = whole_number(n_samples, "n_samples", 1, 10_000)
    if not len(documents):
        raise InputError("Name at least one document.")
    tokens = ranges(model.corpus.tokens.offsets[documents], model.corpus.lengths[documents])
    require_memory(16 * len(tokens) * n_samples, f"{n_samples} samples of {len(tokens):,} tokens", "Ask for fewer.")
    chain, seen = (
        Chain(*tokens_of(model.corpus), model.plan, model.state, run.threads),
        np.empty((len(tokens), n_samples), np.int32),
    )
    for number in range(n_samples):
        for _ in chain.advance(chain.sweeps + REVIEW_EVERY):
            if run.watch:
                run.watch(Progress("Sampling tokens' topics", chain.sweeps - model.sweeps, n_samples * REVIEW_EVERY))
        seen[:, number] = chain.state().assignments[tokens]
    layout = np.ones(seen.size, np.int32), seen.ravel(), np.arange(len(tokens) + 1) * n_samples
    counts = scipy.sparse.csr_array(layout, (len(tokens), model.n_topics))
    counts.sum_duplicates()
    return counts / n_samples
