"""A fitted topic model: its estimates, how they were made, and the chain if that is at hand."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from latentia.core.arrays import FloatArray, IntArray, tally
from latentia.core.errors import InputError, whole_number
from latentia.data.terms import possible_columns
from latentia.text.documents import Documents
from latentia.text.preparation import Preparation
from latentia.text.prepared import Prepared
from latentia.text.tokens import Tokens
from latentia.topics.estimates import DocumentEstimates, TopicEstimates
from latentia.topics.sampler.averages import Averages
from latentia.topics.sampler.document_priors import DocumentPrior
from latentia.topics.sampler.plan import Plan, State
from latentia.topics.vectors.guide import VectorGuide


class Trial(NamedTuple):
    """How one number of topics did on held-out documents."""

    k: int
    perplexity: float
    error: float  # the standard error of its gap to the best perplexity, as a share of that
    log_likelihood: float | None  # per held-out token, by the left-to-right estimator; None if it was dropped
    npmi: float
    exclusivity: float
    gain: float | None = None  # the share by which its perplexity lies below that of the words' frequencies alone
    dropped: bool = False  # it was far behind after a few sweeps, and is scored as it stood then


class OtherChain(NamedTuple):
    """Another chain on the same corpus, with its topics matched to the model's."""

    overlaps: FloatArray  # (topics,): the probability mass that each topic shares with its match
    trace: FloatArray


class Questions(NamedTuple):
    """The columns that the user asks about."""

    time: str | None = None
    by: str | None = None
    unit: str | None = None
    date_order: str | None = None
    covariates: str | tuple[str, ...] | None = None
    categorical: str | tuple[str, ...] | None = None  # the columns whose numbers are codes
    numeric: str | tuple[str, ...] | None = None  # those whose other cells are gaps
    decimal: str | None = None
    missing: str | tuple[str, ...] | None = None  # cells that stand for a gap

    @property
    def columns(self) -> list[str]:
        """The names of those that are asked about. Among the covariates', some may be no column."""
        listed = [
            name for own in (self.covariates, self.categorical, self.numeric) for name in possible_columns(own or ())
        ]
        return [name for name in (self.time, self.by, self.unit, *listed) if name]

    def after(self, earlier: "Questions") -> "Questions":
        """Keep each earlier question that is not asked anew. An empty name withdraws one."""
        merged: list[Any] = [old if new is None else new or None for new, old in zip(self, earlier, strict=True)]
        return Questions(*merged)


class Pending(NamedTuple):
    """What a run that was cut short had still to do."""

    stops: range  # the sweeps at which it would have taken samples; the last is its goal
    has_samples: bool  # if not, the averages are only the state at which it stopped
    until_converged: bool = False  # it would have gone past that goal, if the trace were still moving there


class CorpusOutline(NamedTuple):
    """What a model knows of its corpus without the documents: its size, and how to prepare new ones alike."""

    rules: Preparation
    text_column: str | None
    numbered: bool  # the words are only column numbers
    n_documents: int
    n_passages: int
    n_duplicates_dropped: int

    @classmethod
    def of(cls, corpus: Prepared) -> "CorpusOutline":
        """Outline a corpus."""
        return cls(
            rules=corpus.rules,
            text_column=corpus.text_column,
            numbered=corpus.numbered,
            n_documents=corpus.n_documents,
            n_passages=len(corpus.passages.offsets) - 1,
            n_duplicates_dropped=corpus.n_duplicates if corpus.duplicates_dropped else 0,
        )

    def empty(self) -> Prepared:
        """Return a corpus with these rules and no document."""
        tokens = Tokens(np.zeros(0, np.int32), np.zeros(1, np.int64), self.rules.vocabulary)
        return Prepared(tokens, self.rules, pd.DataFrame(), numbered=self.numbered)

    def prepare(self, documents: Documents) -> Prepared:
        """Prepare new documents as the training documents were."""
        return self.empty().alike(documents)


class KeptChain(NamedTuple):
    """All that is about single documents: the corpus, where the sampler stands in it, and the documents' shares."""

    corpus: Prepared
    assignments: IntArray
    documents: DocumentEstimates
    pending: Pending | None
    prior: DocumentPrior | None = None  # each passage's own, as it stands

    @classmethod
    def of(cls, corpus: Prepared, state: State, averages: Averages, pending: Pending | None) -> "KeptChain":
        """Keep what a sampler has."""
        n_passages = np.diff(corpus.passages.of_document)
        alpha = state.prior or state.alpha
        if state.prior and averages.coefficients is not None:
            alpha = state.prior._replace(coefficients=averages.coefficients.mean(axis=0))
        documents = DocumentEstimates(averages.documents, len(averages.sweeps), alpha, corpus.lengths, n_passages)
        return cls(corpus, state.assignments, documents, pending, state.prior)


class ChainNeeded(InputError, AttributeError):
    """It is an AttributeError too, so that `dir` and a notebook's display pass over what needs a missing chain."""


class MissingChain(NamedTuple):
    """Stands for a chain that has not been read, or could not be."""

    digest: str  # by which it is known
    path: Path  # where it belongs
    fault: str = "was not read"

    def describe(self) -> str:
        """Say what is wrong, and what to do."""
        return (
            f"{self.path} {self.fault}. A model file holds no documents: put the chain that was saved with it "
            "under that name, or fit the model again."
        )


def estimate_topics(corpus: Prepared, plan: Plan, state: State, averages: Averages) -> TopicEstimates:
    """Return the topics that a sampler has found."""
    return TopicEstimates(
        vocabulary=corpus.tokens.vocabulary,
        word_counts=tally(corpus.tokens.words, len(corpus.tokens.vocabulary)),
        alpha=state.alpha,
        beta=state.beta,
        anchors=plan.anchors,
        sample_sweeps=averages.sweeps,
        sample_totals=averages.totals,
        sums=averages.words,
        coefficients=averages.coefficients,
    )


@dataclasses.dataclass(frozen=True, eq=False)
class TopicModel:
    """Whatever asks a model without its chain for a training document gets an error that says what to do."""

    estimates: TopicEstimates
    outline: CorpusOutline
    plan: Plan
    rounds: int  # a sweep is `n_blocks` of them
    log_likelihood: float
    trace: FloatArray  # (points, 2): sweep and log p(w, z)
    first_priors: tuple[list[float], float]
    chain: KeptChain | MissingChain
    names: Mapping[int, str] = dataclasses.field(default_factory=dict)
    trials: tuple[Trial, ...] = ()
    other_chains: tuple[OtherChain, ...] = ()
    beats_noise: bool | None = None  # whether the corpus has topics at all; tested for several sizes or chains
    merged_from: tuple[tuple[int, ...], ...] = ()  # after a merge, the fitted topics that each topic is made of
    guide: VectorGuide | None = None  # if it was fitted with sentence vectors
    # These are stored with the chain. A command can name every document's file.
    commands: tuple[str, ...] = ()  # what would make the model again
    questions: Questions = dataclasses.field(default_factory=Questions)  # those of its last report
    columns: tuple[str, ...] = ()  # the names that the input's columns had when it was saved

    @property
    def n_topics(self) -> int:
        """K."""
        return self.plan.n_topics

    @property
    def sweeps(self) -> int:
        """The number of whole sweeps that the chain has made."""
        return self.rounds // self.plan.n_blocks

    @property
    def has_chain(self) -> bool:
        """Whether the training documents are at hand."""
        return isinstance(self.chain, KeptChain)

    def require_chain(self) -> KeptChain:
        """Return the chain, or raise."""
        if isinstance(self.chain, MissingChain):
            raise ChainNeeded(f"This needs the model's chain, and {self.chain.describe()}")
        return self.chain

    @property
    def corpus(self) -> Prepared:
        """The training documents."""
        return self.require_chain().corpus

    @property
    def documents(self) -> DocumentEstimates:
        """Their shares of the topics."""
        return self.require_chain().documents

    @property
    def pending(self) -> Pending | None:
        """What is left to do of a run that was cut short."""
        return self.require_chain().pending

    @property
    def state(self) -> State:
        """Where the sampler stands."""
        chain = self.require_chain()
        return State(chain.assignments, self.estimates.alpha, self.estimates.beta, self.rounds, chain.prior)

    @property
    def averages(self) -> Averages:
        """The samples so far, as the sampler adds to them."""
        estimates = self.estimates
        return Averages(
            estimates.sample_sweeps,
            estimates.sample_totals,
            estimates.sums,
            self.documents.sums,
            estimates.coefficients,
        )

    def passage_counts(self) -> Iterator[tuple[int, scipy.sparse.coo_array]]:
        """Yield passages' tokens per topic in the last state, by batch: its first passage, and a sparse array."""
        first = 0
        for batch in Tokens(self.state.assignments, self.corpus.passages.offsets, [""] * self.n_topics).batches():
            yield first, batch.matrix().tocoo()
            first += len(batch.offsets) - 1

    def with_corpus(self, corpus: Prepared) -> "TopicModel":
        """Return the model with the same tokens, and other text or columns."""
        return dataclasses.replace(self, chain=self.require_chain()._replace(corpus=corpus))

    def named(self, names: Mapping[int, str] | Sequence[str]) -> "TopicModel":
        """Return the model with these names added. An empty name takes a topic's name away."""
        merged = {**self.names, **check_names(names, self.n_topics)}
        return dataclasses.replace(self, names={topic: name for topic, name in merged.items() if name})

    def made_by(self, command: str) -> "TopicModel":
        """Return the model with one more step in its history."""
        return dataclasses.replace(self, commands=(*self.commands, command))


def check_names(names: Mapping[int, str] | Sequence[str], n_topics: int) -> dict[int, str]:
    """Return names by topic number, each on one line."""
    if isinstance(names, str):
        raise InputError("Give the topics' names as a list, or as a dictionary from topic number to name.")
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    return {whole_number(topic, "A named topic", 0, n_topics - 1): " ".join(str(name).split()) for topic, name in pairs}
