"""Choosing the number of topics on held-out documents."""

import dataclasses
import functools
import math
from collections.abc import Sequence

import numpy as np

from latentia.core.arrays import BoolArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.core.random import stream_key
from latentia.inference.comparison import Sizes, sizes_to_try
from latentia.text.prepared import Prepared, first_copies
from latentia.text.tokens import Tokens
from latentia.topics.analysis.coherence import coherence
from latentia.topics.analysis.comparison import recommend
from latentia.topics.analysis.evaluation import Scores, complete_documents, left_to_right
from latentia.topics.analysis.rankings import TOP, exclusivity, top_words
from latentia.topics.model import TopicModel, Trial
from latentia.topics.training.chains import add_chains, check_chains
from latentia.topics.training.fitting import FitSettings, check_topics, fit, plan_chain, several_fits
from latentia.topics.training.running import Execution
from latentia.wording import counted

USUAL_TOPICS = 20
HELD_OUT = 0.1
_LEAST_DOCUMENTS = 10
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


def _try_size(
    test: Tokens, settings: FitSettings, training: Prepared, k: int, execution: Execution
) -> tuple[Trial, Scores]:
    model = fit(training, k, settings, execution, label=f"Trying {k} topics")
    problem = model.estimates.phi, model.estimates.alpha, test, settings.seed, execution.threads
    completion, per_token = complete_documents(*problem), -math.log(left_to_right(*problem).perplexity)
    npmi = float(coherence(top_words(model.estimates, TOP), training.passage_tokens).mean())
    return Trial(k, completion.perplexity, 0, per_token, npmi, float(exclusivity(model.estimates).mean())), completion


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
    attempt = functools.partial(_try_size, test.passage_tokens, plain)
    trials, completions = zip(
        *several_fits(attempt, training, sizes, execution, "Trying numbers of topics"), strict=True
    )
    best = min(completions, key=lambda scores: scores.perplexity)
    errors = (_gap_error(scores, best, test) for scores in completions)
    return tuple(trial._replace(error=error) for trial, error in zip(trials, errors, strict=True))


def fit_best(
    corpus: Prepared, n_components: Sizes, n_chains: int, settings: FitSettings, execution: Execution
) -> TopicModel:
    """Fit the whole corpus with the one size given, or with the recommended one of several."""
    check_chains(n_chains)
    sizes = sizes_to_try(n_components, [USUAL_TOPICS], check_topics, "n_components")
    trials = compare_sizes(corpus, sizes, settings, execution) if len(sizes) != 1 else ()
    complete = functools.partial(dataclasses.replace, trials=trials)
    model = fit(corpus, recommend(trials).k if trials else sizes[0], settings, execution.saving(complete))
    return add_chains(complete(model), n_chains, settings, execution)
