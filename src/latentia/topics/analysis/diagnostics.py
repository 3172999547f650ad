"""Whether to believe a model: convergence, and topics that are not themes."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from latentia.core.arrays import FloatArray, IntArray
from latentia.data.identity import is_personal
from latentia.io.tidy import cell_text
from latentia.text.grouping import Grouping
from latentia.topics.analysis.coherence import WordPairs
from latentia.topics.model import TopicModel
from latentia.topics.sampler.convergence import NEGLIGIBLE_DRIFT, Drift

_SELDOM_LEADING = 1 / 3  # of a topic's tokens, in passages of which it is over half
_LEAST_POINTS = 10


class Verdict(NamedTuple):
    """What the trace says."""

    converged: bool
    text: str


class Flag(NamedTuple):
    """A reason not to read a topic as a theme."""

    kind: str
    reason: str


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


def _evenness(model: TopicModel, top_words: IntArray, pairs: WordPairs) -> FloatArray:
    """Return in how many passages each topic's top words occur, as a share of those that chance would put them in.

    The words of a theme come in bursts, and so lie in fewer.
    """
    lengths, repeats = np.unique(np.diff(model.corpus.passages.offsets), return_counts=True)
    missed = 1 - model.estimates.word_counts[top_words] / model.estimates.n_tokens
    expected = np.array([(1 - row[:, None] ** lengths) @ repeats for row in missed])
    return (pairs.shared.diagonal(axis1=1, axis2=2) / np.maximum(expected, 1e-9)).mean(axis=1)


def _filler(model: TopicModel, top_words: IntArray, pairs: WordPairs) -> dict[int, Flag]:
    """Flag topics that are a little of many passages and the subject of few, and whose words could stand anywhere.

    A topic's spread is the effective number of passages that it lies in, exp(entropy), as a share of the corpus's.
    """
    sizes = np.diff(model.corpus.passages.offsets)
    totals, terms, leading = np.zeros((3, model.n_topics))
    for first, counts in model.passage_counts():
        totals += np.bincount(counts.col, counts.data, model.n_topics)
        terms += np.bincount(counts.col, entr(counts.data.astype(float)), model.n_topics)
        leading += np.bincount(counts.col, counts.data * (2 * counts.data > sizes[first:][counts.row]), model.n_topics)
    totals = np.maximum(totals, 1)
    spread = totals * np.exp(terms / totals - entr(sizes / sizes.sum()).sum())
    is_thin = (spread > min(2 * np.median(spread), 0.75)) & (leading < _SELDOM_LEADING * totals)
    npmi = pairs.coherence("npmi")
    evenness = _evenness(model, top_words, pairs)
    is_general = (npmi < np.median(npmi) / 2) | (evenness > (1 + np.median(evenness)) / 2)
    reason = (
        "It is spread thinly over about {:.0%} of the corpus, is seldom a passage's subject, and has general words."
    )
    found = np.flatnonzero(is_thin & is_general).tolist()
    return {topic: Flag("filler", reason.format(min(spread[topic], 1))) for topic in found}


def flag_topics(
    model: TopicModel, top_words: IntArray, pairs: WordPairs, units: Grouping | None = None
) -> dict[int, Flag]:
    """Return the topics that are nearly empty, come from a single source, or are filler."""
    counts = model.documents.sums[0]
    flags = _filler(model, top_words, pairs)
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
