"""Choosing the number of topics on held-out documents."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, tally
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.random import stream_key
from latentia.inference.comparison import Sizes, sizes_to_try
from latentia.text.prepared import Prepared, first_copies
from latentia.text.tokens import Tokens
from latentia.topics.analysis.coherence import coherence
from latentia.topics.analysis.comparison import SCREENING_SWEEPS, recommend
from latentia.topics.analysis.evaluation import Scores, complete_documents, left_to_right, split_halves
from latentia.topics.analysis.noise import beats_noise
from latentia.topics.analysis.rankings import TOP, exclusivity, top_words
from latentia.topics.model import TopicModel, Trial
from latentia.topics.sampler.plan import Plan
from latentia.topics.training.chains import add_chains, check_chains
from latentia.topics.training.fitting import (
    FitSettings,
    check_topics,
    converging_schedule,
    fit,
    plan_chain,
    several_fits,
)
from latentia.topics.training.running import ChainRunner, Execution, Schedule
from latentia.topics.vectors.passages import Work, is_asked, training_vectors
from latentia.wording import counted

USUAL_TOPICS = 20
HELD_OUT = 0.1
_LEAST_DOCUMENTS = 10
_HOPELESS_GAP, _HOPELESS_ERRORS = 0.05, 3  # a size is dropped if it is so far behind, and so many standard errors more
_HOLDING_OUT = 12  # what the random stream is for


def hold_out(corpus: Prepared, seed: int) -> BoolArray:
    """Choose a tenth of the documents. Copies go with their original, or the model would know them by heart."""
    originals = first_copies(corpus.tokens)
    candidates = np.unique(originals[corpus.lengths > 1])
    if len(candidates) < _LEAST_DOCUMENTS:
        raise InputError(
            f"Comparing numbers of topics needs {_LEAST_DOCUMENTS} different documents, so that some can be held "
            f"out, and there {'is' if len(candidates) == 1 else 'are'} {len(candidates)}. "
            f"Give {parameter('n_components')} one number."
        )
    generator = np.random.default_rng(int(stream_key(seed, _HOLDING_OUT)))
    return np.isin(originals, generator.permutation(candidates)[: max(3, round(HELD_OUT * len(candidates)))])


def _gap_error(scores: Scores, best: Scores, corpus: Prepared) -> float:
    """Return the standard error of the difference in log perplexity, with documents as the units."""
    starts = corpus.passages.of_document[:-1]
    gaps = np.add.reduceat(scores.log_likelihoods - best.log_likelihoods, starts)
    sizes = np.add.reduceat(scores.n_tokens, starts)
    residuals = gaps - sizes * gaps.sum() / sizes.sum()
    return math.sqrt((residuals**2).sum() * len(gaps) / (len(gaps) - 1)) / float(sizes.sum())


class _Attempt(NamedTuple):
    """One number of topics as far as it has been sampled. It is light enough to keep one for each number."""

    trial: Trial
    completion: Scores
    plan: Plan
    rest: Schedule | None  # of a chain that has only been screened


def _scored(model: TopicModel, test: Tokens, threads: int, is_screening: bool) -> _Attempt:
    estimates = model.estimates
    problem = estimates.phi, estimates.alpha, test, model.plan.seed, threads
    completion = complete_documents(*problem)
    trial = Trial(
        k=model.n_topics,
        perplexity=completion.perplexity,
        error=0,
        log_likelihood=None if is_screening else -math.log(left_to_right(*problem).perplexity),
        npmi=float(coherence(top_words(estimates, TOP), model.corpus.passage_tokens).mean()),
        exclusivity=float(exclusivity(estimates).mean()),
        dropped=is_screening,
    )
    return _Attempt(trial, completion, model.plan, converging_schedule(model) if is_screening else None)


def _try_size(test: Tokens, settings: FitSettings, training: Prepared, k: int, execution: Execution) -> _Attempt:
    """Make the sweeps that the user asked for, or else only enough to tell a hopeless size."""
    is_screening = settings.sweeps is None
    if is_screening:
        settings = dataclasses.replace(settings, sweeps=SCREENING_SWEEPS)
    model = fit(training, k, settings, execution, label=f"Trying {k} topics")
    return _scored(model, test, execution.threads, is_screening)


def _finish_size(test: Tokens, training: Prepared, screened: _Attempt, execution: Execution) -> _Attempt:
    assert screened.rest is not None
    runner = ChainRunner(training, screened.plan, execution, f"Going on with {screened.trial.k} topics", _unchanged)
    return _scored(runner.finish(screened.rest), test, execution.threads, is_screening=False)


def _unchanged(model: TopicModel) -> TopicModel:
    return model


def _hopeful(attempts: Sequence[_Attempt], test: Prepared) -> list[_Attempt]:
    """Return the screened sizes that could still be recommended."""
    best = min((attempt.completion for attempt in attempts), key=lambda scores: scores.perplexity)
    return [
        attempt
        for attempt in attempts
        if math.log(attempt.trial.perplexity / best.perplexity)
        <= _HOPELESS_GAP + _HOPELESS_ERRORS * _gap_error(attempt.completion, best, test)
    ]


def _unigram_perplexity(training: Prepared, test: Prepared, seed: int) -> float:
    """Return the perplexity of a model without topics: the words' frequencies, each count raised by a half."""
    counts = tally(training.tokens.words, len(training.tokens.vocabulary)) + 0.5
    _, scored = split_halves(test.passage_tokens, seed)
    return math.exp(-np.log(counts / counts.sum())[scored.words].mean())


def compare_sizes(
    corpus: Prepared, sizes: Sequence[int], settings: FitSettings, execution: Execution
) -> tuple[Trial, ...]:
    """Fit each number of topics on nine tenths of the documents, and score it on the rest."""
    for k in sizes:
        plan_chain(corpus, k, settings, execution.client is None)  # refuses before any is fitted
    held = hold_out(corpus, settings.seed)
    test = corpus.select(np.flatnonzero(held))
    note = f"This is a trial from an unfinished comparison of k. It lacks {counted(test.n_documents, 'document')}."
    training = corpus.select(np.flatnonzero(~held)).noting(note)
    plain = dataclasses.replace(settings, covariates=None)  # the held-out documents are scored by their words alone
    if settings.vectors:
        plain = dataclasses.replace(plain, vectors=settings.vectors.of_documents(corpus, ~held))
    attempt = functools.partial(_try_size, test.passage_tokens, plain)
    tried = {own.trial.k: own for own in several_fits(attempt, training, sizes, execution, "Trying numbers of topics")}
    if settings.sweeps is None:
        finish, hopeful = functools.partial(_finish_size, test.passage_tokens), _hopeful(list(tried.values()), test)
        for own in several_fits(finish, training, hopeful, execution, "Going on with the best numbers"):
            tried[own.trial.k] = own
    finished = (own.completion for own in tried.values() if not own.trial.dropped)
    best, unigram = (
        min(finished, key=lambda scores: scores.perplexity),
        _unigram_perplexity(training, test, settings.seed),
    )
    return tuple(
        own.trial._replace(error=_gap_error(own.completion, best, test), gain=1 - own.trial.perplexity / unigram)
        for own in tried.values()
    )


def fit_best(
    corpus: Prepared,
    n_components: Sizes,
    n_chains: int,
    settings: FitSettings,
    execution: Execution,
    embeddings: Any = None,
) -> TopicModel:
    """Fit the whole corpus with the one size given, or with the recommended one of several."""
    check_chains(n_chains)
    sizes = sizes_to_try(n_components, [USUAL_TOPICS], check_topics, "n_components")
    if is_asked(embeddings):
        vectors, cautions = training_vectors(corpus, embeddings, Work(execution.threads, execution.watch))
        settings = dataclasses.replace(settings, vectors=vectors)
        corpus = functools.reduce(Prepared.noting, cautions, corpus)
    trials = compare_sizes(corpus, sizes, settings, execution) if len(sizes) != 1 else ()
    has_topics = beats_noise(corpus) if trials or n_chains > 1 else None
    complete = functools.partial(dataclasses.replace, trials=trials, beats_noise=has_topics)
    model = fit(corpus, recommend(trials, has_topics).k if trials else sizes[0], settings, execution.saving(complete))
    return add_chains(complete(model), n_chains, settings, execution)
