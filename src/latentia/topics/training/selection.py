"""Choosing the number of topics on held-out documents."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from latentia.core.arrays import BoolArray
from latentia.core.errors import InputError
from latentia.core.random import stream_key
from latentia.inference.comparison import Comparison, Measure
from latentia.text.prepared import Prepared, first_copies
from latentia.text.tokens import Tokens
from latentia.topics.analysis.coherence import coherence
from latentia.topics.analysis.evaluation import Scores, complete_documents, left_to_right
from latentia.topics.analysis.rankings import TOP, exclusivity, top_words
from latentia.topics.model import Trial
from latentia.topics.training.fitting import Settings, fit, plan_chain, several_fits
from latentia.topics.training.running import Run
from latentia.wording import counted

HELD_OUT = 0.1
NEGLIGIBLE = 0.01  # a gap in perplexity that is not worth more topics
_LEAST_DOCUMENTS = 10
_HOLDING_OUT = 12  # what the random stream is for
_MEASURES = Measure("perplexity", "held-out perplexity", "{:,.0f}".format), Measure("npmi", "NPMI", "{:.3f}".format)


def hold_out(corpus: Prepared, seed: int) -> BoolArray:
    """Choose a tenth of the documents. Copies go with their original, or the model would know them by heart."""
    originals = first_copies(corpus.tokens)
    candidates = np.unique(originals[corpus.lengths > 1])
    if len(candidates) < _LEAST_DOCUMENTS:
        raise InputError(
            f"Comparing numbers of topics needs {_LEAST_DOCUMENTS} different documents, so that some can be held "
            f"out, and there {'is' if len(candidates) == 1 else 'are'} {len(candidates)}. Give -k one number."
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


def _try_size(test: Tokens, settings: Settings, training: Prepared, k: int, run: Run) -> tuple[Trial, Scores]:
    model = fit(training, k, settings, run, label=f"Trying {k} topics")
    problem = model.phi, model.state.alpha, test, settings.seed, run.threads
    completion, per_token = complete_documents(*problem), -math.log(left_to_right(*problem).perplexity)
    npmi = float(coherence(top_words(model, TOP), training.passage_tokens).mean())
    return Trial(k, completion.perplexity, 0, per_token, npmi, float(exclusivity(model).mean())), completion


def compare_sizes(corpus: Prepared, sizes: Sequence[int], settings: Settings, run: Run) -> tuple[Trial, ...]:
    """Fit each number of topics on nine tenths of the documents, and score it on the rest."""
    for k in sizes:
        plan_chain(corpus, k, settings, run.client is None)  # refuses before any is fitted
    held = hold_out(corpus, settings.seed)
    test = corpus.select(np.flatnonzero(held))
    note = f"This is a trial from an unfinished comparison of k. It lacks {counted(test.n_documents, 'document')}."
    training = corpus.select(np.flatnonzero(~held)).noting(note)
    attempt = functools.partial(_try_size, test.passage_tokens, settings)
    trials, completions = zip(*several_fits(attempt, training, sizes, run, "Trying numbers of topics"), strict=True)
    best = min(completions, key=lambda scores: scores.perplexity)
    errors = (_gap_error(scores, best, test) for scores in completions)
    return tuple(trial._replace(error=error) for trial, error in zip(trials, errors, strict=True))


def recommend(trials: Sequence[Trial]) -> Comparison:
    """Return the fewest topics that predict as well as the best, and the reason."""
    best = min(trials, key=lambda trial: trial.perplexity)
    chosen = next(trial for trial in trials if trial.perplexity / best.perplexity - 1 <= max(NEGLIGIBLE, trial.error))
    if chosen is not best:
        reason = (
            f"{chosen.k} topics predict held-out documents about as well as {best.k}, the best tried (perplexity "
            f"{chosen.perplexity:,.0f} and {best.perplexity:,.0f}, within {NEGLIGIBLE:.0%} or one standard error), "
            "and fewer topics are easier to read."
        )
    else:
        others = ", ".join(f"{trial.perplexity:,.0f} with {trial.k}" for trial in trials if trial is not best)
        reason = f"{best.k} topics predict held-out documents best: perplexity {best.perplexity:,.0f}"
        reason += f", against {others}." if 1 < len(trials) <= 5 else "."
    if len(trials) > 1 and chosen is trials[-1]:
        reason += " It was still falling at the largest number tried, so more topics may predict better."
    coherent = max(trials, key=lambda trial: trial.npmi)
    if coherent.npmi > chosen.npmi + 0.01:
        reason += (
            f" The top words hang together best with {coherent.k} (NPMI {coherent.npmi:.2f} against {chosen.npmi:.2f})."
        )
    return Comparison(trials, _MEASURES, chosen.k, reason)
