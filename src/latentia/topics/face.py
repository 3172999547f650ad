"""What the estimator shows of a fitted topic model: its attributes, its tables and its files."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.estimator import Estimator
from latentia.io.source import PathLike
from latentia.topics import mallet
from latentia.topics.analysis import diagnostics, noise, rankings, tables
from latentia.topics.analysis.comparison import recommend
from latentia.topics.analysis.likeness import grow_tree, tree_table
from latentia.topics.analysis.stability import judge_stability, mean_overlaps
from latentia.topics.merging import Merges, merge_topics, new_numbers
from latentia.topics.model import TopicModel
from latentia.topics.storage import save_model
from latentia.topics.training import fitting
from latentia.topics.training.running import Execution


class FittedTopics(Estimator[TopicModel]):
    """The part of `LDA` that needs no documents but the model's own."""

    def _adopt(self, model: TopicModel) -> Self:
        """The other fitted attributes are properties, and `feature_names_in_` belongs to the input."""
        self._model = model
        self.n_features_in_ = len(model.estimates.vocabulary)
        self._describe_comparison(recommend(model.trials, model.beats_noise) if model.trials else None)
        return self

    @property
    def components_(self) -> FloatArray:
        """p(word | topic), of shape (topics, words). Rows sum to 1."""
        return self._fitted.estimates.phi

    @property
    def doc_topic_(self) -> FloatArray:
        """p(topic | document) for the training documents, averaged over the samples."""
        return self._fitted.documents.theta

    @property
    def topic_shares_(self) -> FloatArray:
        """Each topic's share of the training tokens."""
        return self._fitted.estimates.shares

    @property
    def assignments_(self) -> IntArray:
        """The chain's last topic for each token, in the input's order. A matrix row's tokens go by column."""
        return self._fitted.state.assignments.astype(np.int32)

    @property
    def log_likelihood_(self) -> float:
        """log p(w, z) of the chain's last state."""
        return self._fitted.log_likelihood

    @property
    def doc_topic_prior_(self) -> FloatArray:
        """α for each topic, as learned or given."""
        return self._fitted.estimates.alpha.copy()

    @property
    def topic_word_prior_(self) -> float:
        """β, as learned or given."""
        return self._fitted.estimates.beta

    @property
    def n_components_(self) -> int:
        """The number of topics: the recommended one, if several were compared."""
        return self._fitted.n_topics

    @property
    def n_iter_(self) -> int:
        """The sweeps that the chain has made in all."""
        return self._fitted.sweeps

    @property
    def vocabulary_(self) -> list[str]:
        """The word of each column of `components_`. A plain matrix's words are its column numbers."""
        return list(self._fitted.estimates.vocabulary)

    @property
    def topic_names_(self) -> dict[int, str]:
        """The names of the topics that have one."""
        return dict(self._fitted.names)

    @property
    def trace_(self) -> pd.Series:
        """log p(w, z) at every tenth sweep."""
        sweeps, values = self._fitted.trace.T
        return pd.Series(values, pd.Index(sweeps.astype(int), name="sweep"), name="log_likelihood")

    @property
    def convergence_(self) -> diagnostics.Verdict:
        """Whether the trace has settled (`.converged`), and that in a sentence (`.text`)."""
        return diagnostics.convergence(self._fitted)

    @property
    def stability_(self) -> FloatArray | None:
        """The probability mass that each topic shares with its match in the other chains, if any were run."""
        return mean_overlaps(self._fitted)

    @property
    def n_stable_(self) -> int | None:
        """How many topics the other chains found again, better than noise would explain, if any were run."""
        stability = judge_stability(self._fitted, self.has_topics_)
        return stability.n_stable if stability else None

    @property
    def has_topics_(self) -> bool | None:
        """Whether the corpus's words go together more than shuffled ones. Without the chain it may be unknown."""
        return noise.has_topics(self._fitted)

    def top_words(
        self, n: int = 10, ranking: str = "probability", weight: float | None = None, *, vocabulary: Any = None
    ) -> list[list[str]]:
        """Return each topic's best words by "probability", "relevance" or "frex".

        `weight` is relevance's λ (0.6) or FREX's weight on exclusivity (0.5). After a fit on a plain
        matrix, pass its `vocabulary`, such as a vectorizer's `get_feature_names_out()`.
        """
        words = self.vocabulary_ if vocabulary is None else list(map(str, vocabulary))
        if len(words) != self.n_features_in_:
            raise InputError(f"The vocabulary has {len(words):,} words, and the model {self.n_features_in_:,}.")
        return [[words[word] for word in row] for row in rankings.top_words(self._fitted.estimates, n, ranking, weight)]

    def topic_tree(self) -> pd.DataFrame:
        """Return the tree of topics by likeness: a row for each join, written as `merge_topics` takes it."""
        return tree_table(grow_tree(self.components_, self._fitted.estimates.by_size))

    def word_table(self, n: int = 10, level: float = 0.95) -> pd.DataFrame:
        """Return each topic's top words, with their probabilities and credible intervals."""
        return tables.word_table(self._fitted.estimates, rankings.top_words(self._fitted.estimates, n), level)

    def doc_topic_interval(self, level: float = 0.95) -> tuple[FloatArray, FloatArray]:
        """Return the lower and upper credible bounds of `doc_topic_`."""
        return self._fitted.documents.interval(level)

    def token_topics(self, documents: int | Sequence[int] | None = None, n_samples: int = 20) -> Any:
        """Return each token's distribution over topics, as a sparse (tokens, topics) array.

        It covers the training documents at these positions, or all. A copy of the chain is run on
        for ten sweeps a sample.
        """
        rows = np.arange(self._fitted.corpus.n_documents)
        try:
            rows = rows if documents is None else np.atleast_1d(rows[np.asarray(documents, int)])
        except IndexError:
            raise InputError(f"The training documents are numbered 0 to {len(rows) - 1}, not {documents!r}.") from None
        return fitting.token_topics(self._fitted, rows, n_samples, Execution(self._threads))

    def name_topics(self, names: Mapping[int, str] | Sequence[str]) -> Self:
        """Name topics, in place. The names are saved with the model and shown in its report."""
        return self._adopt(self._fitted.named(names))

    def merge_topics(self, topics: Merges) -> Self:
        """Return a new model in which these topics are one: `[3, 7]`, `[[3, 7], [1, 2]]` or `"3+7,1+2"`.

        Their counts are added. A merged topic takes the place of its first part, and later topics move down.
        """
        merged = merge_topics(self._fitted, new_numbers(topics, self.n_components_))
        return copy.copy(self)._adopt(merged.made_by(f"lda = lda.merge_topics({topics!r})"))

    def _save(self, model: TopicModel, path: PathLike) -> None:
        save_model(model, path)

    def to_pyldavis(self) -> dict[str, Any]:
        """Return the arguments of `pyLDAvis.prepare`, set so that it keeps the topics' numbers."""
        model = self._fitted
        return {
            "topic_term_dists": model.estimates.phi,
            "doc_topic_dists": model.documents.theta,
            "doc_lengths": model.corpus.lengths,
            "vocab": self.vocabulary_,
            "term_frequency": model.estimates.word_counts,
            "sort_topics": False,
            "start_index": 0,
        }

    def to_mallet(self, folder: PathLike) -> None:
        """Write MALLET's state, doc-topics and topic-keys files into a folder, with the tokens."""
        mallet.write_mallet(self._fitted, Path(folder))
