"""Which number of topics to recommend, and why."""

from collections.abc import Sequence

from latentia.inference.comparison import Comparison, Measure
from latentia.topics.model import Trial

NEGLIGIBLE = 0.01  # a gap in perplexity that is not worth more topics
SCREENING_SWEEPS = 50  # after which a hopeless size is dropped. No chain that runs until it converges samples earlier
_MEASURES = Measure("perplexity", "held-out perplexity", "{:,.0f}".format), Measure("npmi", "NPMI", "{:.3f}".format)
_DROPPED = Measure("dropped", "", lambda dropped: "dropped early" if dropped else "")


def _reason(trials: Sequence[Trial], chosen: Trial, best: Trial) -> str:
    if chosen is not best:
        return (
            f"{chosen.k} topics predict held-out documents about as well as {best.k}, the best tried (perplexity "
            f"{chosen.perplexity:,.0f} and {best.perplexity:,.0f}, within {NEGLIGIBLE:.0%} or one standard error), "
            "and fewer topics are easier to read."
        )
    others = ", ".join(f"{trial.perplexity:,.0f} with {trial.k}" for trial in trials if trial is not best)
    reason = f"{best.k} topics predict held-out documents best: perplexity {best.perplexity:,.0f}"
    return reason + (f", against {others}." if 1 < len(trials) <= 5 else ".")


def recommend(trials: Sequence[Trial], has_topics: bool | None = None) -> Comparison:
    """Return the fewest topics that predict as well as the best, and the reason. Noise supports no number."""
    finished = [trial for trial in trials if not trial.dropped]
    measures = _MEASURES if len(finished) == len(trials) else (*_MEASURES, _DROPPED)
    if has_topics is False:
        reason = f"No number is recommended, as there seem to be no topics. The smallest, {trials[0].k}, is shown."
        return Comparison(trials, measures, trials[0].k, reason, supported=False)
    best = min(finished, key=lambda trial: trial.perplexity)
    chosen = next(trial for trial in finished if trial.perplexity / best.perplexity - 1 <= max(NEGLIGIBLE, trial.error))
    if best.k > 1 and best.gain is not None and best.gain <= 0:
        reason = (
            "No number is recommended: none predicts held-out documents better than the words' frequencies alone "
            f"do. {chosen.k} is shown. Try fewer topics, or more documents."
        )
        return Comparison(trials, measures, chosen.k, reason, supported=False)
    reason = _reason(trials, chosen, best)
    if len(trials) > 1 and chosen is trials[-1]:
        reason += " It was still falling at the largest number tried, so more topics may predict better."
    coherent = max(finished, key=lambda trial: trial.npmi)
    if coherent.npmi > chosen.npmi + 0.01:
        reason += (
            f" The top words hang together best with {coherent.k} (NPMI {coherent.npmi:.2f} against {chosen.npmi:.2f})."
        )
    return Comparison(trials, measures, chosen.k, reason)
