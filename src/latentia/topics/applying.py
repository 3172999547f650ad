"""The topic shares of new documents, under all that the model knows of them beside their words."""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray
from latentia.text.prepared import Prepared
from latentia.topics.analysis.inference import transform
from latentia.topics.covariates import new_prior
from latentia.topics.model import Questions, TopicModel
from latentia.topics.sampler.document_priors import DocumentPrior
from latentia.topics.vectors.new_documents import guided_priors
from latentia.topics.vectors.passages import Work


class NewShares(NamedTuple):
    """What a model says of new documents."""

    shares: FloatArray
    known: BoolArray  # the documents that have a word or a vector
    cautions: list[str]  # of any covariates that were lacking


def known_documents(model: TopicModel, corpus: Prepared, guide: FloatArray | None) -> BoolArray:
    """Return the documents whose shares rest on their text: on its words, or else on its vector."""
    known = corpus.lengths > 0
    if model.guide and guide is not None:
        wordless = np.flatnonzero(~known)
        known[wordless] = model.guide.had_vectors(guide[corpus.passages.of_document[wordless]])
    return known


def new_shares(model: TopicModel, corpus: Prepared, asked: Questions, embeddings: Any, work: Work) -> NewShares:
    """Infer the shares of documents that were prepared by the model's rules. `asked` says how to read covariates."""
    prior, cautions = new_prior(model, corpus, asked)
    guide = guided_priors(model.guide, corpus, embeddings, work)
    if guide is not None:
        prior = (prior or DocumentPrior())._replace(guide=guide)
    shares = transform(model.estimates, corpus, work.threads, prior)
    return NewShares(shares, known_documents(model, corpus, guide), cautions)
