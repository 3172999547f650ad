"""Each topic's wording by group: the words that one group favours when it writes about that topic.

Take the tokens that the chain's last state has in a topic: n_d in document d, of which n_dw are the word w. With p_w
the word's share of them all, and c_d what is left of "d is in the group" after a regression on a constant (and on a
curve in time, if there is one) with weights n_d, the score is

    S = Σ_d c_d (n_dw − p_w n_d)

How much a group writes about the topic does not move it. Words come in bursts, so its variance is taken from the
spread between units (documents, unless the user names others). It is the larger of two estimates: the cluster-robust
one, which one prolific unit cannot fool, and the one that pools the groups, which holds for a word that a small
group happens not to use.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import ndtr

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.text.grouping import Grouping
from latentia.topics.analysis.trends import SIGNIFICANT, false_discovery_rates
from latentia.topics.model import TopicModel
from latentia.wording import counted

TESTED_WORDS, LEAST_TOKENS = 100, 10  # a topic's commonest words are tested, if it has so many tokens of them
LISTED_WORDS = 15  # for each topic and group
_KNOTS = 6  # of the curve in time
_COLUMNS = {
    "topic": int,
    "group": int,
    "word": int,
    "count": int,
    "share": float,
    "share_in_others": float,
    "z": float,
}


class GroupWording(NamedTuple):
    """The words that lean towards each group of one column."""

    column: str
    groups: list[str]
    table: pd.DataFrame  # the first few of each topic and group, the clearest first
    n_topics: int
    is_testable: bool  # there are enough units for a single word to be shown
    allows_for_time: bool

    def differing(self) -> list[int]:
        """Return the topics in which a group favours a word, those with the clearest words first."""
        favoured = self.table[self.table["favoured"]]
        return favoured.groupby("topic")["z"].sum().sort_values(ascending=False, kind="stable").index.tolist()

    def words(self) -> dict[int, dict[str, list[str]]]:
        """Return each topic's favoured words by group; or, where no test could succeed, those that lean."""
        found: dict[int, dict[str, list[str]]] = {}
        rows = self.table[self.table["favoured"]] if self.is_testable else self.table
        for topic, group, word in zip(rows["topic"], rows["group"], rows["word"], strict=True):
            found.setdefault(topic, {}).setdefault(group, []).append(word)
        return found

    def describe(self, units_named: str) -> str:
        """Say what was found."""
        opening = f"Wording by {self.column!r}:"
        if n_differing := len(self.differing()):
            allowing = ", allowing for time" if self.allows_for_time else ""
            return (
                f"{opening} a group favours words of its own in {n_differing} of "
                f"{counted(self.n_topics, 'topic')}{allowing}."
            )
        if not self.is_testable:
            return f"{opening} there are too few {units_named}, or too few words in them, to tell."
        return f"{opening} no word is clearly favoured by a group, which does not show that they write alike."


def _topic_counts(model: TopicModel, used: BoolArray) -> Iterator[tuple[IntArray, IntArray, IntArray, IntArray]]:
    """Yield for each topic its tested words, the documents that have it, their tokens in it, and their counts."""
    corpus = model.corpus
    owners = np.repeat(np.arange(corpus.n_documents, dtype=np.int32), corpus.lengths)
    assignments = model.state.assignments
    ends = np.cumsum(np.bincount(assignments, minlength=model.n_topics))
    for tokens in np.split(np.argsort(assignments, kind="stable"), ends[:-1]):
        tokens = tokens[used[owners[tokens]]]
        words = corpus.tokens.words[tokens]
        documents, rows, sizes = np.unique(owners[tokens], return_inverse=True, return_counts=True)
        totals = np.bincount(words, minlength=len(corpus.tokens.vocabulary))
        frequent = np.flatnonzero(totals >= LEAST_TOKENS)
        tested = frequent[np.argsort(-totals[frequent], kind="stable")[:TESTED_WORDS]]
        counts = scipy.sparse.csc_array((np.ones(len(words)), (rows, words)), (len(documents), len(totals)))
        yield tested, documents, sizes, counts[:, tested].tocsr()


def _time_curves(times: FloatArray | None, n_documents: int) -> FloatArray:
    """Return columns that span the constants, and a piecewise-linear curve in time."""
    if times is None:
        return np.ones((n_documents, 1))
    knots = np.unique(np.quantile(times, np.linspace(0, 1, _KNOTS), method="nearest"))
    return np.array([np.interp(times, knots, hat) for hat in np.eye(len(knots))]).T


def _squared_residuals(
    counts: scipy.sparse.csr_array, sizes: IntArray, weights: FloatArray, units: IntArray
) -> FloatArray:
    """Return for each word the sum over units of (Σ_d weight_d (n_dw − p_w n_d))²."""
    shares = counts.sum(axis=0) / sizes.sum()
    by_unit = scipy.sparse.csr_array((weights, (units, np.arange(len(units)))))
    observed, exposed = by_unit @ counts, by_unit @ sizes
    return (observed * observed).sum(axis=0) - 2 * shares * (exposed @ observed) + shares**2 * (exposed @ exposed)


def _scores(
    counts: scipy.sparse.csr_array, sizes: IntArray, groups: IntArray, units: IntArray, curves: FloatArray
) -> Iterator[tuple[int, FloatArray, FloatArray, FloatArray, FloatArray]]:
    """Yield for each group of one topic its words' counts, their shares in it and in the others, and their z."""
    roots = np.sqrt(sizes)[:, None]
    totals = counts.sum(axis=0)
    present, codes = np.unique(groups, return_inverse=True)
    units = np.unique(units, return_inverse=True)[1]
    cells = np.unique(units * len(present) + codes, return_inverse=True)[1]
    pooled = _squared_residuals(counts, sizes, np.ones(len(sizes)), cells)
    for group in present.tolist() if len(present) > 1 else ():
        members = (groups == group).astype(float)
        contrast = members - curves @ np.linalg.lstsq(curves * roots, members * roots[:, 0], rcond=None)[0]
        robust = _squared_residuals(counts, sizes, contrast, units)
        variances = np.maximum(robust, pooled * (sizes @ contrast**2) / sizes.sum())
        own, size = members @ counts, members @ sizes
        z = (contrast @ counts) / np.sqrt(np.maximum(variances, 1e-9))
        yield group, own, own / size, (totals - own) / (sizes.sum() - size), z


def compare_wording(model: TopicModel, groups: Grouping, units: IntArray, times: FloatArray | None) -> GroupWording:
    """Test each topic's commonest words for each group against all others. A document in no group takes no part."""
    used = (groups.codes >= 0) & (model.corpus.lengths > 0)
    if times is not None:
        used &= np.isfinite(times)
    parts = [np.zeros((0, len(_COLUMNS)))]
    for topic, (words, documents, sizes, counts) in enumerate(_topic_counts(model, used)):
        if len(words):
            curves = _time_curves(None if times is None else times[documents], len(documents))
            for group, *found in _scores(counts, sizes, groups.codes[documents], units[documents], curves):
                parts.append(np.column_stack([np.full((len(words), 2), (topic, group)), words, *found]))
    table = pd.DataFrame(np.vstack(parts), columns=list(_COLUMNS)).astype(_COLUMNS)
    table["q"] = false_discovery_rates(ndtr(-table["z"].to_numpy()))
    table["favoured"] = table["q"] <= SIGNIFICANT
    least_p = ndtr(-np.sqrt(len(np.unique(units[used]))))  # a score is at most √units
    is_testable = bool(len(table) and least_p * len(table) <= SIGNIFICANT)

    table = table[(table["z"] > 0) & (table["share"] > table["share_in_others"])]
    table = table.sort_values(["topic", "group", "z"], ascending=[True, True, False], kind="stable")
    table = table.groupby(["topic", "group"]).head(LISTED_WORDS).reset_index(drop=True)
    table["group"] = [groups.names[group] for group in table["group"]]
    table["word"] = [model.estimates.vocabulary[word] for word in table["word"]]
    table.insert(1, "column", groups.column)
    is_testable = is_testable or bool(table["favoured"].any())
    return GroupWording(groups.column, groups.names, table, model.n_topics, is_testable, times is not None)
