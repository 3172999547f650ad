"""The tidy tables of a topic study."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, FloatArray, IntArray, ranges
from latentia.io.tidy import beside
from latentia.text.prepared import Prepared
from latentia.topics.analysis import rankings
from latentia.topics.estimates import TopicEstimates
from latentia.topics.model import TopicModel

_CELLS_AT_ONCE = 400_000


def word_table(estimates: TopicEstimates, words: IntArray, level: float = 0.95) -> pd.DataFrame:
    """Return a row for each topic and rank: the word, and its probability with an interval."""
    n_topics, n_words = words.shape
    low, high = estimates.word_interval(words, level)
    return pd.DataFrame(
        {
            "topic": np.repeat(np.arange(n_topics), n_words),
            "rank": np.tile(np.arange(n_words), n_topics),
            "word": [word for row in rankings.spell(estimates, words) for word in row],
            "probability": np.take_along_axis(estimates.phi, words, axis=1).ravel(),
            "low": low.ravel(),
            "high": high.ravel(),
        }
    )


def with_names(table: pd.DataFrame, names: Mapping[int, str]) -> pd.DataFrame:
    """Add a column of names at the end for each column of topics' numbers, if any topic has a name."""
    columns = [column for column in ("topic", "other", "top_topic") if names and column in table]
    return table.assign(**{f"{column}_name": table[column].map(dict(names)).fillna("") for column in columns})


def document_table(
    corpus: Prepared, shares: FloatArray, known: BoolArray, names: Mapping[int, str]
) -> Iterator[pd.DataFrame]:
    """Yield, some rows at a time, the input's other columns, then each document's length, top topic and shares.

    A document of which nothing is `known` has the prior's shares, and no top topic.
    """
    headings = [f"topic_{topic}" for topic in range(shares.shape[1])]
    step = _CELLS_AT_ONCE // shares.shape[1]
    for rows in (slice(first, first + step) for first in range(0, len(shares), step)):
        top = pd.Series(shares[rows].argmax(axis=1), dtype="Int64").where(known[rows])
        found = with_names(pd.DataFrame({"n_tokens": corpus.lengths[rows], "top_topic": top}), names)
        found = pd.concat([found, pd.DataFrame(shares[rows].round(8), columns=headings)], axis=1)
        yield beside(corpus.metadata.iloc[rows].reset_index(drop=True), found)


def token_table(model: TopicModel, probabilities: Any) -> pd.DataFrame:
    """Return a row for each token and each topic that it was sampled in."""
    corpus = model.corpus
    entries = probabilities.tocoo()
    documents = np.repeat(np.arange(corpus.n_documents), corpus.lengths)[entries.row]
    return pd.DataFrame(
        {
            "id": corpus.ids.to_numpy()[documents],
            "position": ranges(0 * corpus.lengths, corpus.lengths)[entries.row],
            "word": np.array(model.estimates.vocabulary, object)[corpus.tokens.words[entries.row]],
            "topic": entries.col,
            "probability": entries.data,
        }
    )
