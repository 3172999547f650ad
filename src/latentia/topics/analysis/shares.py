"""Documents' shares, made fit for a regression.

A short document's fitted shares are pulled towards its prior. Under one prior for all, that hides part of every
effect. So the shares come from samples in which the prior is itself regressed on the covariates, and means over
documents are then right. But they still scatter too little about those means, by each topic's reliability

    r = variance between documents / (that + the mean variance between one document's samples),

so that an interval would count the covariates twice. Dividing the residuals by r mends that.
"""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray
from latentia.topics.analysis.least_squares import orthonormalising
from latentia.topics.estimates import document_shares
from latentia.topics.model import TopicModel
from latentia.topics.sampler.document_priors import DocumentPrior, Features
from latentia.topics.sampler.fixed_topics import sample_with_fixed_topics

_LEAST_RELIABILITY = 0.01
_CELLS_OF_DRAWS, _LEAST_DRAWS = 20_000_000, 8  # passages × topics × draws


def _sample_variance(sums: FloatArray, n_samples: int, lengths: FloatArray) -> FloatArray:
    """Return each topic's variance between the samples of one document's share, averaged over the documents."""
    weights = np.where(lengths > 0, 1 / np.maximum(lengths, 1) ** 2, 0) / np.count_nonzero(lengths)
    squares, squared_sums = np.einsum("d,dk->k", weights, sums[1]), np.einsum("d,dk,dk->k", weights, sums[0], sums[0])
    return np.maximum(squares - squared_sums / n_samples, 0) / max(n_samples - 1, 1)


class RegressedShares(NamedTuple):
    """Shares of the documents that are `used`, and the draws of the prior under which they were sampled."""

    model: TopicModel
    used: BoolArray  # (documents,)
    values: FloatArray  # (used documents, topics); with its residual enlarged, one may lie outside 0 to 1
    priors: list[DocumentPrior]

    @classmethod
    def of_chain(cls, model: TopicModel, used: BoolArray) -> "RegressedShares":
        """Take the samples of a model that was fitted with covariates."""
        prior, draws = model.state.prior, model.estimates.coefficients
        assert prior
        assert draws is not None
        return cls._of(model, used, model.documents.sums, prior, draws)

    @classmethod
    def with_fixed_topics(
        cls, model: TopicModel, used: BoolArray, features: Features, threads: int
    ) -> "RegressedShares":
        """Sample the shares again, under a prior that is regressed on these features."""
        state, corpus = model.state, model.corpus
        guide = state.prior.guide if state.prior else None
        prior = DocumentPrior.without_effects(features, state.alpha, guide)
        sums, draws = sample_with_fixed_topics(
            model.estimates.phi,
            corpus.tokens.words,
            corpus.passages,
            state.assignments,
            prior,
            seed=model.plan.seed,
            threads=threads,
        )
        return cls._of(model, used, sums, prior, draws)

    @classmethod
    def _of(
        cls, model: TopicModel, used: BoolArray, sums: FloatArray, prior: DocumentPrior, draws: FloatArray
    ) -> "RegressedShares":
        assert prior.features
        corpus = model.corpus
        lengths = model.corpus.lengths * used.astype(float)
        matrix = prior.features.rows[prior.features.of_passage[corpus.passages.of_document[:-1][used]]]
        basis = matrix @ orthonormalising(matrix)
        values = sums[0][used] / (len(draws) * lengths[used, None])
        fitted = basis @ (basis.T @ values)
        values -= fitted
        between = np.einsum("dk,dk->k", values, values) / max(len(basis) - basis.shape[1], 1)
        # A few sweeps in a row understate how far samples differ, and the fit's own samples are spaced.
        within = np.maximum(
            _sample_variance(sums, len(draws), lengths),
            _sample_variance(model.documents.sums, model.documents.n_samples, lengths),
        )
        values /= np.maximum(between / (between + within + 1e-300), _LEAST_RELIABILITY)
        values += fitted
        return cls(model, used, values, [prior._replace(coefficients=draw) for draw in draws])

    def among(self, documents: BoolArray) -> FloatArray:
        """Return the shares of some of the used documents."""
        return self.values if np.array_equal(documents, self.used) else self.values[documents[self.used]]

    def posterior_variance(self, weights: FloatArray, documents: BoolArray) -> FloatArray:
        """Return how weighted sums of these documents' expected shares vary over the draws of λ, as (sums, topics)."""
        n_passages = np.diff(self.model.corpus.passages.of_document)
        n_topics = self.model.n_topics
        n_draws = max(_CELLS_OF_DRAWS // (int(n_passages.sum()) * n_topics), _LEAST_DRAWS)
        sums, means = [], []
        for prior in self.priors[:: max(len(self.priors) // n_draws, 1)]:
            expected = document_shares(np.zeros((len(documents), n_topics)), prior, n_passages)[documents]
            sums.append(weights @ expected)
            means.append(expected.mean(axis=0))
        # A Dirichlet that fits how often a topic is present can be off in how large it then is.
        scale = self.among(documents).mean(axis=0) / np.mean(means, axis=0)
        return np.var(sums, axis=0, ddof=int(len(sums) > 1)) * scale**2
