"""Merging topics by adding their counts.

Sums of a Dirichlet's parts are Dirichlet with the sums of its parameters. So with α added too, the result is a topic
model of its own, in which every share of a merged topic is exactly the sum of its parts' shares.
"""

import dataclasses
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError, whole_number
from latentia.topics.estimates import TopicEstimates
from latentia.topics.model import KeptChain, OtherChain, TopicModel
from latentia.topics.sampler.averages import Averages
from latentia.topics.sampler.chain import Chain
from latentia.topics.sampler.document_priors import DocumentPrior
from latentia.topics.sampler.layout import topic_type
from latentia.topics.sampler.plan import State
from latentia.topics.training.running import tokens_of

Merges = str | Sequence[int] | Sequence[Sequence[int] | str]
_WRITTEN = re.compile(r"\s*[0-9]{1,9}(\s*\+\s*[0-9]{1,9})+\s*")


def _sets(merges: Any) -> list[list[Any]]:
    """Read "3+7,1+2", [3, 7], [[3, 7], [1, 2]] or ["3+7", "1+2"]."""
    if isinstance(merges, str):
        if all(map(_WRITTEN.fullmatch, merges.split(","))):
            return [list(map(int, part.split("+"))) for part in merges.split(",")]
    elif isinstance(merges, Iterable) and (items := list(merges)):
        if not all(isinstance(item, numbers.Number) for item in items):
            return [topics for item in items for topics in _sets(item)]
        return [items]
    raise InputError(f"Cannot merge {merges!r}. Join topics' numbers with +, as 3+7, or several sets as 3+7,1+2+9.")


def new_numbers(merges: Merges, n_topics: int) -> IntArray:
    """Return each topic's number after a merge. Sets that share a topic become one, and the order is kept."""
    lowest = np.arange(n_topics)
    for given in _sets(merges):
        topics = sorted({whole_number(topic, "A topic to merge", 0, n_topics - 1) for topic in given})
        if len(topics) < 2:
            raise InputError(f"A merge needs two different topics or more, and this has only {topics[0]}.")
        lowest[np.isin(lowest, lowest[topics])] = lowest[topics].min()
    return np.unique(lowest, return_inverse=True)[1]


def describe_merge(into: IntArray) -> str:
    """Say which topics were merged, and what became of the numbers."""
    sets = [
        f"{'+'.join(map(str, np.flatnonzero(into == topic)))} into topic {topic}"
        for topic in np.flatnonzero(np.bincount(into) > 1)
    ]
    moved = [old for old in np.unique(into, return_index=True)[1].tolist() if old != into[old]]
    renumbered = f" The topics from {moved[0]} on have moved down to close the gaps." if moved else ""
    return f"Merged {', '.join(sets)}.{renumbered}"


def merged_names(names: Mapping[int, str], into: IntArray) -> dict[int, str]:
    """Return names under the new numbers. A merged topic has all of its parts' names."""
    parts: dict[int, dict[str, None]] = {}
    for topic, name in sorted(names.items()):
        parts.setdefault(int(into[topic]), {})[name] = None
    return {topic: " + ".join(filter(None, own)) for topic, own in parts.items()}


def added_up(values: Any, into: IntArray) -> Any:
    """Add up an array's last axis, which runs over the topics."""
    order = np.argsort(into, kind="stable")
    return np.add.reduceat(np.asarray(values)[..., order], np.flatnonzero(np.diff(into[order], prepend=-1)), axis=-1)


def _merged_sums(sums: FloatArray, n_samples: int, into: IntArray) -> FloatArray:
    """The samples' products across topics are not kept, so variances are added.

    That errs on the wide side for topics which trade tokens, as alike ones do.
    """
    merged = np.ascontiguousarray(added_up(sums, into))
    for topic in np.flatnonzero(np.bincount(into) > 1):
        counts = sums[0][:, into == topic].astype(float)
        merged[1, :, topic] += (counts.sum(axis=1) ** 2 - (counts**2).sum(axis=1)) / n_samples
    return merged


def _merged_estimates(estimates: TopicEstimates, into: IntArray) -> TopicEstimates:
    words, topics, counts = estimates.anchors.T
    cells, places = np.unique(np.c_[words, into[topics]], axis=0, return_inverse=True)
    return dataclasses.replace(
        estimates,
        alpha=added_up(estimates.alpha, into),
        anchors=np.c_[cells, np.bincount(places.ravel(), counts, len(cells))].astype(np.int64),
        sample_totals=added_up(estimates.sample_totals, into),
        sums=_merged_sums(estimates.sums, len(estimates.sample_sweeps), into),
        coefficients=None,
    )


def _with_merged_chain(merged: TopicModel, model: TopicModel, into: IntArray) -> TopicModel:
    estimates, old = merged.estimates, model.state
    prior = None if old.prior is None or old.prior.guide is None else DocumentPrior(added_up(old.prior.guide, into))
    assignments = into.astype(topic_type(merged.n_topics))[old.assignments]
    state = State(assignments, estimates.alpha, estimates.beta, old.rounds, prior)
    sums = _merged_sums(model.documents.sums, model.documents.n_samples, into)
    averages = Averages(estimates.sample_sweeps, estimates.sample_totals, estimates.sums, sums)
    return dataclasses.replace(
        merged,
        chain=KeptChain.of(model.corpus, state, averages, model.pending),
        log_likelihood=Chain(*tokens_of(model.corpus), merged.plan, state, 1).log_likelihood(),
    )


def merge_topics(model: TopicModel, into: IntArray) -> TopicModel:
    """Return the model whose topic `into[k]` holds topic k.

    A sum of regressed priors is no regressed prior, so covariates leave the prior and stay as a question.
    """
    model.require_chain()
    estimates = _merged_estimates(model.estimates, into)
    weights = model.estimates.shares + 1e-12
    parts = model.merged_from or [(topic,) for topic in range(model.n_topics)]
    merged = dataclasses.replace(
        model,
        estimates=estimates,
        plan=model.plan._replace(n_topics=len(estimates.alpha), anchors=estimates.anchors, design=None),
        first_priors=(added_up(model.first_priors[0], into).tolist(), model.first_priors[1]),
        guide=model.guide and model.guide.merged(into),
        names=merged_names(model.names, into),
        other_chains=tuple(
            OtherChain(added_up(other.overlaps * weights, into) / added_up(weights, into), other.trace)
            for other in model.other_chains
        ),
        merged_from=tuple(
            tuple(sorted(part for old in np.flatnonzero(into == topic) for part in parts[old]))
            for topic in range(len(estimates.alpha))
        ),
    )
    return _with_merged_chain(merged, model, into)
