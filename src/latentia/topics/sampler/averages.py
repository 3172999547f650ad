"""Sums of counts and of their squares over spaced samples: enough for estimates and for intervals."""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.topics.sampler.chain import Chain
from latentia.topics.sampler.plan import LEARN_FROM

SAMPLES = 50


class Averages(NamedTuple):
    """What the samples have in sum."""

    sweeps: IntArray  # (samples,): when each was taken
    totals: IntArray  # (samples, topics): tokens per topic
    words: FloatArray  # (2, words, topics): the counts, and their squares
    documents: FloatArray  # the same for whole documents, not passages
    coefficients: FloatArray | None = None  # (samples, columns, topics): λ, where there are covariates


def sampling_sweeps(start: int, end: int, earlier: Averages | None, reach: int = 0) -> tuple[range, Averages | None]:
    """Return when a run from `start` to `end` takes samples, and which earlier ones it adds to.

    Samples come from the second half of the whole chain, or from its last `reach` sweeps, as far as those have
    learned priors, if that is more. A short resume cannot fill that, so it keeps the earlier samples, for as
    long as they all lie past the middle of the burn-in.
    """
    burn_in = min(end // 2, max(LEARN_FROM, end - reach))
    if earlier is not None and (start <= burn_in or earlier.sweeps[0] <= burn_in // 2):
        earlier = None
    first = max(start, burn_in)
    spacing = max(1, (end // 2 if earlier else end - first) // SAMPLES)
    return range(end, first, -spacing)[::-1], earlier


class Collector:
    """Adds up a chain's samples. The shards keep the sums, but for documents that two of them may share."""

    def __init__(self, chain: Chain, of_document: IntArray, earlier: Averages | None) -> None:
        self._chain = chain
        self._n_documents = len(of_document) - 1
        self._stand_in = False
        self._sweeps: list[int] = earlier.sweeps.tolist() if earlier else []
        self._totals: list[IntArray] = list(earlier.totals) if earlier else []
        self._coefficients: list[FloatArray] = []
        if earlier and earlier.coefficients is not None:
            self._coefficients = list(earlier.coefficients)
        self._spans: list[slice] = []
        self._shared: dict[int, FloatArray] = {}
        arguments = []
        for part, words in zip(chain.team.parts, chain.home_words(), strict=True):
            start, end = part.first_document, part.first_document + len(part.offsets) - 1
            first = min(int(np.searchsorted(of_document, start, "right")), self._n_documents) - 1
            span = slice(first, max(int(np.searchsorted(of_document, end)), first + 1))
            edges = np.clip(of_document[span.start : span.stop + 1], start, end) - start
            arguments.append((edges, earlier and (words, earlier.words[:, words], earlier.documents[:, span])))
            self._spans.append(span)
            for document in span.start, span.stop - 1:
                blank = np.zeros((2, chain.plan.n_topics), np.float32)
                self._shared[document] = earlier.documents[:, document].copy() if earlier else blank
        chain.team.apart("open_sums", arguments)

    def add(self) -> None:
        """Take the chain's present state as a sample."""
        chain = self._chain
        afresh = self._stand_in
        self._stand_in = False
        if afresh:
            self._sweeps, self._totals, self._coefficients = [], [], []
        counts = {document: np.zeros(chain.plan.n_topics, np.float32) for document in self._shared}
        for span, rows in zip(self._spans, chain.team.each("add_sample", afresh), strict=True):
            for document, row in {span.start: rows[0], span.stop - 1: rows[1]}.items():
                counts[document] += row
        for document, row in counts.items():
            self._shared[document] = self._shared[document] * (not afresh) + [row, row * row]
        self._sweeps.append(chain.sweeps)
        self._totals.append((chain.totals() - chain.anchored)[: chain.plan.n_topics])
        if chain.prior and chain.prior.coefficients is not None:
            self._coefficients.append(chain.prior.coefficients)

    def discard(self) -> None:
        """Let the next sample replace all so far."""
        self._stand_in = True

    @property
    def has_samples(self) -> bool:
        """Whether any sample has been taken in earnest."""
        return bool(self._sweeps) and not self._stand_in

    def result(self) -> Averages:
        """Return the sums, which later samples may change. If none was taken, the present state stands in."""
        if not self.has_samples:
            self.add()
            self._stand_in = True
        parts, chain = self._chain.team.each("sums"), self._chain
        coefficients = np.array(self._coefficients) if self._coefficients else None
        if chain.team.is_local:
            _, words, documents = parts[0]
            return Averages(np.array(self._sweeps), np.array(self._totals), words, documents, coefficients)
        words = np.zeros((2, len(chain.frequencies), chain.plan.n_topics), np.float32)
        documents = np.zeros((2, self._n_documents, chain.plan.n_topics), np.float32)
        for span, (held, by_word, by_document) in zip(self._spans, parts, strict=True):
            words[:, held], documents[:, span] = by_word, by_document
        for document, sums in self._shared.items():
            documents[:, document] = sums
        return Averages(np.array(self._sweeps), np.array(self._totals), words, documents, coefficients)
