"""Whether to believe a model: convergence, agreement between chains, and topics that are not themes."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from latentia.core.arrays import FloatArray, IntArray
from latentia.data.identity import is_personal
from latentia.io.tidy import cell_text
from latentia.text.grouping import Grouping
from latentia.topics.model import TopicModel
from latentia.topics.sampler.convergence import NEGLIGIBLE_DRIFT, Drift

STABLE, SHIFTING = 0.7, 0.45  # least overlaps
_LEAST_POINTS = 10


class Verdict(NamedTuple):
    """What the trace says."""

    converged: bool
    text: str


class Flag(NamedTuple):
    """A reason not to read a topic as a theme."""

    kind: str
    reason: str


def stability(model: TopicModel) -> FloatArray | None:
    """Return each topic's mean overlap with its matches in the other chains, if any were run."""
    return np.mean([other.overlaps for other in model.other_chains], axis=0) if model.other_chains else None


def stability_word(overlap: float) -> str:
    """Name a degree of stability."""
    return "stable" if overlap >= STABLE else "shifting" if overlap >= SHIFTING else "unstable"


def convergence(model: TopicModel) -> Verdict:
    """Say whether the log-likelihood had stopped moving while the samples were taken."""
    if len(model.trace) < _LEAST_POINTS:
        return Verdict(False, "Too few sweeps to judge convergence: sample at least 100, and better several hundred.")
    traces = [model.trace, *(other.trace for other in model.other_chains)]
    drifts = [Drift.of(trace, model.estimates.n_tokens) for trace in traces]
    worst = max(drifts, key=lambda drift: (not drift.is_settled, abs(drift.gain)))
    change = f"the log-likelihood {'rose' if worst.gain > 0 else 'fell'} by {abs(worst.gain):.3f} a token"
    if not worst.is_settled:
        state = "Nearly" if abs(worst.gain) < 2 * NEGLIGIBLE_DRIFT else "Not yet"
        advice = f"Resume for {model.sweeps:,} more {'before publishing' if state == 'Nearly' else 'sweeps'}."
        return Verdict(False, f"{state} converged: {change} over the last quarter of the sweeps. {advice}")
    text = (
        f"Converged, as far as the trace can show: {change} over the last quarter of the sweeps, which is negligible."
    )
    if model.other_chains:
        spread = np.ptp([drift.level for drift in drifts])
        text += f" The {len(traces)} chains end within {spread:.3f} a token of each other."
    return Verdict(True, text)


def _sources(model: TopicModel, counts: FloatArray, codes: IntArray, names: list[str], noun: str) -> dict[int, Flag]:
    """Flag topics that have most of their tokens from one source, which is a small part of the corpus."""
    sizes = np.bincount(codes + 1, model.corpus.lengths)[1:] / model.corpus.lengths.sum()
    flags = {}
    for topic, column in enumerate(counts.T):
        parts = np.bincount(codes + 1, column)[1:] / max(column.sum(dtype=float), 1)
        source = int(parts.argmax())
        if parts[source] > max(0.5, 3 * sizes[source]):
            flags[topic] = Flag("single source", f"{parts[source]:.0%} of it comes from one {noun}: {names[source]}.")
    return flags


def _filler(model: TopicModel, npmi: FloatArray) -> dict[int, Flag]:
    """Flag topics that are spread far more widely than the others, and whose words have little to do with each other.

    A topic's spread is the effective number of passages that it lies in, exp(entropy), as a share of the corpus's.
    """
    sizes, (totals, terms) = np.diff(model.corpus.passages.offsets), np.zeros((2, model.n_topics))
    for _, counts in model.passage_counts():
        totals += np.bincount(counts.col, counts.data, model.n_topics)
        terms += np.bincount(counts.col, entr(counts.data.astype(float)), model.n_topics)
    totals = np.maximum(totals, 1)
    spread = totals * np.exp(terms / totals - entr(sizes / sizes.sum()).sum())
    found = (spread > min(2 * np.median(spread), 0.75)) & (npmi < np.median(npmi) / 2)
    reason = "It is spread thinly over about {:.0%} of the corpus, and its words have little to do with each other."
    return {topic: Flag("filler", reason.format(min(spread[topic], 1))) for topic in np.flatnonzero(found).tolist()}


def flag_topics(model: TopicModel, npmi: FloatArray, units: Grouping | None = None) -> dict[int, Flag]:
    """Return the topics that are nearly empty, come from a single source, or are filler."""
    counts, flags = model.documents.sums[0], _filler(model, npmi)
    if units:
        flags |= _sources(model, counts, units.codes, units.names, units.column)
    ids = model.corpus.ids
    names = [f"number {row + 1:,}" for row in range(len(ids))] if is_personal("id", ids) else list(map(cell_text, ids))
    flags |= _sources(model, counts, np.arange(len(counts)), names, "document")
    for topic in np.flatnonzero(model.estimates.shares * model.n_topics < 0.02).tolist():
        flags[topic] = Flag(
            "nearly empty",
            f"It holds about {model.estimates.sample_totals[:, topic].mean():,.0f} tokens: "
            f"the corpus needs fewer topics.",
        )
    return flags
