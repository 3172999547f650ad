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
from latentia.core.parameters import parameter
from latentia.core.progress import Progress
from latentia.core.workers import spread
from latentia.data.terms import term_name
from latentia.io.table import name_list
from latentia.text.prepared import Prepared
from latentia.topics.covariates import CovariateRequest, features_of, learn_covariates
from latentia.topics.model import Questions, TopicModel
from latentia.topics.sampler.averages import sampling_sweeps
from latentia.topics.sampler.chain import REVIEW_EVERY, Chain
from latentia.topics.sampler.convergence import first_goal
from latentia.topics.sampler.document_priors import DocumentPrior
from latentia.topics.sampler.layout import MOST_BLOCKS, choose_blocks, topic_type
from latentia.topics.sampler.plan import MOST_TOPICS, SPARSE_FROM, Plan, State
from latentia.topics.sampler.priors import check_alpha, check_prior
from latentia.topics.sampler.shard import shard_bytes
from latentia.topics.sampler.start import loose_priors, with_warm_start
from latentia.topics.training.running import ChainRunner, Execution, Schedule, tokens_of
from latentia.topics.training.seeds import SeedWords, anchors_of
from latentia.topics.vectors.guide import CONCENTRATION
from latentia.topics.vectors.passages import PassageVectors
from latentia.wording import counted

ALPHA, BETA = 0.1, 0.01  # where priors are fixed
MOST_SWEEPS = 10**9
_WHOLE_UP_TO = 10_000_000  # tokens


@dataclasses.dataclass(frozen=True)
class FitSettings:
    """What the user asks of a fit, unchecked."""

    alpha: Any = None
    beta: float | None = None
    sweeps: int | None = None  # None samples until the chain has converged
    learn_priors: bool = True
    n_blocks: int | None = None
    seed: int = 0
    seed_words: SeedWords | None = None
    covariates: CovariateRequest | None = None
    vectors: PassageVectors | None = None


def check_topics(n_topics: object) -> int:
    """Return the number of topics if it is a possible one."""
    return whole_number(n_topics, f"The number of topics ({parameter('n_components')})", 1, MOST_TOPICS)


def check_sweeps(sweeps: object, least: int = 1) -> int:
    """Return the number of sweeps if it is a possible one."""
    return whole_number(sweeps, f"The number of sweeps ({parameter('max_iter')})", least, MOST_SWEEPS)


def require_room(corpus: Prepared, n_topics: int, sampling: bool = True) -> None:
    """Raise if a model cannot fit in memory, or the sampling of it in this process cannot."""
    n_tokens, n_words, n_documents = len(corpus.tokens.words), len(corpus.tokens.vocabulary), corpus.n_documents
    state = n_tokens * (topic_type(n_topics).itemsize + 4 * (corpus.stored is None))
    estimates = n_topics * (16 * n_documents + 32 * n_words)  # the sums, θ and φ, and the rankings of words
    shard = shard_bytes(n_tokens, len(corpus.passages.offsets), n_documents, n_words, n_topics) * sampling
    job = f"{counted(n_topics, 'topic')} over {n_documents:,} documents, {n_tokens:,} tokens and {n_words:,} words"
    remedy = f"Ask for fewer topics, raise {parameter('min_df')}, or model fewer documents."
    if estimates < shard:
        remedy += f" Or spread the tokens over several machines, with {parameter('client')}."
    require_memory(state + max(shard, estimates), job, remedy)


def plan_chain(corpus: Prepared, n_topics: int, settings: FitSettings, local: bool = True) -> Plan:
    """Choose the kernel and the grid."""
    n_topics = check_topics(n_topics)
    require_room(corpus, n_topics, local)
    sparse, n_blocks = n_topics >= SPARSE_FROM, settings.n_blocks
    if n_blocks is None:
        n_blocks = choose_blocks(len(corpus.tokens.words), sparse)
    n_blocks = whole_number(n_blocks, parameter("n_blocks"), 1, MOST_BLOCKS)
    anchors = anchors_of(settings.seed_words, corpus, n_topics)
    return Plan(n_topics, n_blocks, sparse, settings.seed, bool(settings.learn_priors), anchors)


def _first_state(corpus: Prepared, plan: Plan, settings: FitSettings) -> State:
    """Return the priors that a chain starts from, in a state that has no assignments yet."""
    alpha, beta = loose_priors(*tokens_of(corpus), plan.n_topics) if plan.learn_priors else (ALPHA, BETA)
    if settings.vectors:
        alpha = CONCENTRATION / plan.n_topics
    return State(
        assignments=np.zeros(0, np.uint8),
        alpha=check_alpha(
            alpha if settings.alpha is None else settings.alpha, plan.n_topics, parameter("doc_topic_prior")
        ),
        beta=check_prior(beta if settings.beta is None else settings.beta, parameter("topic_word_prior")),
    )


def _with_covariates(corpus: Prepared, plan: Plan, state: State, request: CovariateRequest) -> tuple[Plan, State]:
    """Give each passage a prior that is regressed on its covariates, which at first have no effect."""
    covariates = learn_covariates(corpus, request)
    features = features_of(covariates.design, covariates.values, corpus)
    prior = DocumentPrior.without_effects(features, state.alpha, state.prior.guide if state.prior else None)
    return plan._replace(design=covariates.design), state._replace(prior=prior)


def fit(
    corpus: Prepared, n_topics: int, settings: FitSettings, execution: Execution, chain: int = 0, label: str = ""
) -> TopicModel:
    """Fit a model from a random start. Ctrl-C raises `Interrupted`, with the model so far."""
    corpus.require_tokens()
    plan = plan_chain(corpus, n_topics, settings, execution.client is None)._replace(chain=chain)
    state, guide = _first_state(corpus, plan, settings), None
    if settings.vectors:
        from latentia.topics.training.guiding import guided_state, learn_guide  # which brings k-means

        guide = learn_guide(corpus, settings.vectors, plan, float(state.alpha.sum()), execution)
        state = guided_state(corpus, settings.vectors, guide, state)
    else:
        plan = with_warm_start(*tokens_of(corpus), plan)
    questions = Questions()
    if settings.covariates:
        plan, state = _with_covariates(corpus, plan, state, settings.covariates)
        assert plan.design
        types = settings.covariates.types
        questions = Questions(
            date_order=types.date_order,
            covariates=tuple(map(term_name, plan.design.terms)),
            decimal=types.decimal,
            missing=tuple(name_list(types.missing or ())) or None,
        )
    seeded = settings.seed_words if isinstance(settings.seed_words, dict) else ()
    names = {topic: name for topic, name in enumerate(seeded) if isinstance(name, str)}

    def complete(model: TopicModel) -> TopicModel:
        first_priors = state.alpha.tolist(), state.beta
        return dataclasses.replace(model, first_priors=first_priors, questions=questions, guide=guide).named(names)

    goal = (
        first_goal(len(corpus.tokens.words), plan.n_topics)
        if settings.sweeps is None
        else check_sweeps(settings.sweeps)
    )
    stops, _ = sampling_sweeps(0, goal, None, plan.sampled_sweeps)
    schedule = Schedule(state, stops, until_converged=settings.sweeps is None)
    return ChainRunner(corpus, plan, execution, label or f"Sampling {n_topics} topics", complete).finish(schedule)


def converging_schedule(model: TopicModel) -> Schedule:
    """Return what turns a fit of a few sweeps into the one that would have run until it converged."""
    goal = first_goal(model.estimates.n_tokens, model.n_topics)
    stops, _ = sampling_sweeps(model.sweeps, goal, None, model.plan.sampled_sweeps)
    return Schedule(model.state, stops, trace=model.trace, until_converged=True)


def sweeps_left(model: TopicModel, otherwise: int) -> int | None:
    """Return how many sweeps a run that was cut short had still to make, or None if it was to find that out."""
    if not model.pending:
        return otherwise
    return None if model.pending.until_converged else model.pending.stops[-1] - model.sweeps


def _further_schedule(model: TopicModel, sweeps: int | None) -> Schedule:
    if model.pending:
        schedule = Schedule.left_of(model, model.pending)
    else:
        schedule = Schedule(model.state, range(0), model.averages, model.trace)
    if sweeps is None:
        return schedule
    goal = model.sweeps + sweeps
    if not schedule.stops or schedule.stops[-1] != goal:
        stops, earlier = sampling_sweeps(model.sweeps, goal, schedule.earlier, model.plan.sampled_sweeps)
        schedule = schedule._replace(stops=stops, earlier=earlier)
    return schedule._replace(until_converged=False)


def resume(model: TopicModel, sweeps: int | None, execution: Execution) -> TopicModel:
    """Continue a model's chain for so many sweeps, or with None to the end of a run that was cut short.

    Other chains are not continued, so what they said is dropped.
    """
    if not (model.pending if sweeps is None else check_sweeps(sweeps, least=0)):
        return model
    require_room(model.corpus, model.n_topics, execution.client is None)
    schedule = _further_schedule(model, sweeps)

    def complete(later: TopicModel) -> TopicModel:
        moved = {name: getattr(later, name) for name in ("estimates", "rounds", "log_likelihood", "trace", "chain")}
        return dataclasses.replace(model, other_chains=(), **moved)

    return ChainRunner(model.corpus, model.plan, execution, f"Sampling {model.n_topics} topics", complete).finish(
        schedule
    )


def _on_worker(function: Any, corpus: Prepared, item: Any) -> Any:
    return function(corpus, item, Execution())


def several_fits(
    function: Any, corpus: Prepared, items: Sequence[Any], execution: Execution, label: str
) -> Iterator[Any]:
    """Yield `function(corpus, item, execution)` for each item, with no checkpoint files.

    A cluster gives each fit of a small corpus to one worker, which needs no messages; a large one takes them all.
    """
    if execution.client is None or len(corpus.tokens.words) > _WHOLE_UP_TO:
        return (function(corpus, item, execution.saving(None)) for item in items)
    bare = dataclasses.replace(corpus, source=None)
    return iter(spread(execution.client, functools.partial(_on_worker, function), bare, items, label, execution.watch))


def token_topics(model: TopicModel, documents: IntArray, n_samples: int, execution: Execution) -> Any:
    """Return how often each token of these documents has each topic, as a sparse (tokens, topics) array.

    The samples come from a copy of the chain, run on from where it stands.
    """
    n_samples = whole_number(n_samples, "n_samples", 1, 10_000)
    if not len(documents):
        raise InputError("Name at least one document.")
    tokens = ranges(model.corpus.tokens.offsets[documents], model.corpus.lengths[documents])
    require_memory(16 * len(tokens) * n_samples, f"{n_samples} samples of {len(tokens):,} tokens", "Ask for fewer.")
    chain, seen = (
        Chain(*tokens_of(model.corpus), model.plan, model.state, execution.threads),
        np.empty((len(tokens), n_samples), np.int32),
    )
    for number in range(n_samples):
        for _ in chain.advance(chain.sweeps + REVIEW_EVERY):
            if execution.watch:
                execution.watch(
                    Progress("Sampling tokens' topics", chain.sweeps - model.sweeps, n_samples * REVIEW_EVERY)
                )
        seen[:, number] = chain.state().assignments[tokens]
    layout = np.ones(seen.size, np.int32), seen.ravel(), np.arange(len(tokens) + 1) * n_samples
    counts = scipy.sparse.csr_array(layout, (len(tokens), model.n_topics))
    counts.sum_duplicates()
    return counts / n_samples
