"""Which number of topics to recommend, and why."""

from collections.abc import Sequence

from latentia.inference.comparison import Comparison, Measure
from latentia.topics.model import Trial

NEGLIGIBLE = 0.01  # a gap in perplexity that is not worth more topics
_MEASURES = Measure("perplexity", "held-out perplexity", "{:,.0f}".format), Measure("npmi", "NPMI", "{:.3f}".format)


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
