"""Fitting and resuming: checking what the user asked for, and driving a chain."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

from latentia.core.arrays import IntArray, ranges
from latentia.core.errors import InputError, whole_number
from latentia.core.loop import Interrupted, Progress, Watcher, drive
from latentia.core.memory import require_memory
from latentia.core.vector import padded
from latentia.text.prepared import Prepared
from latentia.topics.model import TopicModel
from latentia.topics.sampler.averages import Averages, Collector, sampling_sweeps
from latentia.topics.sampler.chain import MOST_TOPICS, REVIEW_EVERY, SPARSE_FROM, Chain, Plan, State
from latentia.topics.sampler.layout import MOST_BLOCKS, choose_blocks
from latentia.topics.sampler.priors import check_alpha, check_prior
from latentia.topics.sampler.start import WARM_SWEEPS, WARM_UP_TO, merged_topics, random_topics, roomy_chain
from latentia.topics.seeds import SeedWords, anchors_of

ALPHA, BETA = 0.1, 0.01
MOST_SWEEPS = 10**9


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


@dataclasses.dataclass(frozen=True)
class Run:
    """How work is done, which never changes its result."""

    threads: int = 1
    watch: Watcher | None = None


def check_topics(n_topics: object) -> int:
    """Return the number of topics if it is a possible one."""
    return whole_number(n_topics, "The number of topics (-k, n_components)", 1, MOST_TOPICS)


def check_sweeps(sweeps: object, least: int = 1) -> int:
    """Return the number of sweeps if it is a possible one."""
    return whole_number(sweeps, "The number of sweeps (--iterations, max_iter)", least, MOST_SWEEPS)


def require_room(corpus: Prepared, n_topics: int) -> None:
    """Raise if the tables of counts, sums and estimates cannot fit in memory."""
    n_words, n_passages = len(corpus.tokens.vocabulary), len(corpus.passages.offsets)
    per_topic = 2 * n_passages + 16 * corpus.n_documents + 28 * n_words
    job = f"{n_topics:,} topics over {corpus.n_documents:,} documents and {n_words:,} words"
    require_memory(padded(n_topics) * per_topic, job, "Ask for fewer topics, or raise --min-df.")


def plan_chain(corpus: Prepared, n_topics: int, settings: Settings) -> Plan:
    """Choose the kernel and the grid."""
    n_topics = check_topics(n_topics)
    require_room(corpus, n_topics)
    sparse, n_blocks = n_topics >= SPARSE_FROM, settings.n_blocks
    if n_blocks is None:
        n_blocks = choose_blocks(len(corpus.tokens.words), sparse)
    n_blocks = whole_number(n_blocks, "n_blocks (--blocks)", 1, MOST_BLOCKS)
    anchors = anchors_of(settings.seed_words, corpus, n_topics)
    learn = bool(settings.learn_priors)
    return Plan(n_topics, n_blocks, sparse, settings.seed, learn, anchors, learn and 1 < n_topics <= WARM_UP_TO)


def _tokens(corpus: Prepared) -> tuple[IntArray, IntArray, int]:
    return corpus.tokens.words, corpus.passages.offsets, len(corpus.tokens.vocabulary)


def _warm_start(corpus: Prepared, plan: Plan, state: State, run: Run) -> State | None:
    """Return the state to sample from, or None after Ctrl-C. It depends on the seed, not on the state's topics."""
    chain = roomy_chain(*_tokens(corpus), plan, state, run.threads)
    chain.compile()
    steps = (Progress("Finding a start", chain.sweeps, WARM_SWEEPS, minor=True) for _ in chain.advance(WARM_SWEEPS))
    return state._replace(assignments=merged_topics(chain, plan.n_topics)) if drive(steps, run.watch) else None


def sample(
    corpus: Prepared, plan: Plan, state: State, sweeps: int, run: Run, label: str, earlier: Averages | None = None
) -> tuple[TopicModel, bool]:
    """Run a chain for so many more sweeps. Return the model, and False if Ctrl-C cut it short."""
    first = _warm_start(corpus, plan, state, run) if plan.warm_start and sweeps and not state.rounds else state
    chain, sweeps = Chain(*_tokens(corpus), plan, first or state, run.threads), sweeps if first else 0
    start, n_tokens, started = chain.sweeps, len(state.assignments), first is not None
    del first  # two bytes a token
    stops, earlier = sampling_sweeps(start, start + sweeps, earlier)
    collector = Collector(chain, corpus.passages.of_document, earlier)
    if sweeps:
        chain.compile()
        collector.compile()

    def steps() -> Iterator[Progress]:
        yield Progress(label, 0, sweeps)
        for stop in stops:
            for _ in chain.advance(stop):
                status = f"log p(w, z) per token {chain.trace[-1][1] / n_tokens:.3f}" if chain.trace else ""
                yield Progress(label, chain.sweeps - start, sweeps, status)
            collector.add()

    finished = drive(steps(), run.watch) if sweeps else started
    trace, priors = np.array(chain.trace).reshape(-1, 2), (state.alpha.tolist(), state.beta)
    return TopicModel(corpus, plan, chain.state(), collector.result(), chain.log_likelihood(), trace, priors), finished


def fit(corpus: Prepared, n_topics: int, settings: Settings, run: Run, chain: int = 0, label: str = "") -> TopicModel:
    """Fit a model from a random start. Ctrl-C raises `Interrupted`, with the model so far."""
    corpus.require_tokens()
    plan = plan_chain(corpus, n_topics, settings)._replace(chain=chain)
    alpha = check_alpha(ALPHA if settings.alpha is None else settings.alpha, n_topics, "doc_topic_prior (--alpha)")
    beta = check_prior(BETA if settings.beta is None else settings.beta, "topic_word_prior (--beta)")
    state = State(random_topics(*_tokens(corpus), plan), alpha, beta)
    label = label or f"Sampling {n_topics} topics"
    model, finished = sample(corpus, plan, state, check_sweeps(settings.sweeps), run, label)
    if isinstance(settings.seed_words, dict):
        model = model.named({topic: name for topic, name in enumerate(settings.seed_words) if isinstance(name, str)})
    if not finished:
        raise Interrupted(model)
    return model


def resume(model: TopicModel, sweeps: int, run: Run) -> TopicModel:
    """Continue a model's chain. Other chains are not continued, so what they said is dropped."""
    if not check_sweeps(sweeps, least=0):
        return model
    label = f"Sampling {model.n_topics} topics"
    later, finished = sample(model.corpus, model.plan, model.state, sweeps, run, label, model.averages)
    trace = np.concatenate([model.trace, later.trace])
    moved: dict[str, Any] = {"state": later.state, "averages": later.averages, "log_likelihood": later.log_likelihood}
    later = dataclasses.replace(model, trace=trace, rivals=(), **moved)
    if not finished:
        raise Interrupted(later)
    return later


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
        Chain(*_tokens(model.corpus), model.plan, model.state, run.threads),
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
