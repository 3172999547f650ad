"""Whether a corpus has topics at all: do its words keep company more than they do when they are shuffled?

A sampler returns as many topics as it is asked for. In noise they fit its accidents, and other chains can find the
same accidents again. So this test looks at the corpus alone.

With R the correlations over passages of the commonest words' residual counts, less its diagonal, the statistic is
trace(R³). That adds up all triangles of words which go together, as those of a topic do, while chance correlations
cancel. It is compared with its values after the tokens are dealt out again to passages of the same lengths, by the
sequential Monte Carlo test of Besag and Clifford (1991). Ten thousand tokens settle it for most corpora.
"""

import numpy as np
import scipy.sparse

from latentia.core.arrays import IntArray
from latentia.core.random import stream_key
from latentia.text.prepared import Prepared
from latentia.text.tokens import Tokens
from latentia.topics.analysis.rankings import best
from latentia.topics.model import TopicModel

SHUFFLES = 99  # the corpus must beat them all, so noise passes once in a hundred
NO_TOPICS = (
    "There seem to be no topics, or too little text to show any: the words occur together no more than they do when "
    "they are shuffled across the documents. Do not read these word lists as themes."
)
_FIRST_SHUFFLES, _BEYOND_DOUBT = 8, 12  # so many standard deviations above the first shuffles need no more
# The tokens in a sample, and the words that are compared. A larger one is taken only while there is doubt.
_SAMPLES = (10_000, 64), (50_000, 160), (250_000, 300), (1_500_000, 300)
_FEW_PASSAGES = 100  # a sample has so many at least, however long they are
_DENSE_FROM = 0.03  # tokens in a cell of the table of counts
_SHUFFLING = 31  # what the random stream is for


def _triangles(columns: IntArray, offsets: IntArray) -> float:
    """Return trace(R³). `columns` numbers each token's word among those that are compared, or is -1."""
    kept = np.flatnonzero(columns >= 0)
    words = columns[kept]
    starts = np.searchsorted(kept, offsets)
    totals = np.bincount(words)
    weights = np.repeat(np.diff(offsets) ** -0.5, np.diff(starts))
    scaled = scipy.sparse.csr_array((weights, words, starts), (len(starts) - 1, len(totals)))
    if len(words) > _DENSE_FROM * scaled.shape[0] * scaled.shape[1]:
        scaled = scaled.toarray()
    covariance = scaled.T @ scaled - np.outer(totals, totals) / len(columns)
    spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-6))
    correlations = covariance / np.outer(spread, spread)
    np.fill_diagonal(correlations, 0)
    return round(float((correlations @ correlations * correlations).sum()), 6)  # so that equal values are ties


def _beats_shuffles(sample: Tokens, n_words: int, generator: np.random.Generator, is_last: bool) -> bool:
    counts = np.bincount(sample.words)
    common = best(counts * 1.0, min(n_words, max(int((counts > 1).sum()), 1)))
    numbers = np.full(len(counts), -1, np.int64)
    numbers[common] = np.arange(len(common))
    columns = numbers[sample.words]
    observed = _triangles(columns, sample.offsets)
    shuffled: list[float] = []
    while len(shuffled) < SHUFFLES:
        generator.shuffle(columns)
        shuffled.append(_triangles(columns, sample.offsets))
        if shuffled[-1] >= observed:
            return False
        if len(shuffled) == _FIRST_SHUFFLES:
            if observed > np.mean(shuffled) + _BEYOND_DOUBT * np.std(shuffled, ddof=1):
                return True
            if not is_last:
                return False
    return True


def beats_noise(corpus: Prepared) -> bool:
    """Say whether the words of a corpus go together more than shuffled ones. No seed changes the answer."""
    tokens = corpus.passage_tokens
    generator = np.random.default_rng(int(stream_key(0, _SHUFFLING)))
    order = generator.permutation(np.flatnonzero(np.diff(tokens.offsets) > 1))
    if not len(order):
        return False
    ends = np.cumsum(np.diff(tokens.offsets)[order])
    for n_tokens, n_words in _SAMPLES:
        sample = tokens.select(order[: max(_FEW_PASSAGES, int(np.searchsorted(ends, n_tokens)) + 1)])
        is_last = (n_tokens, n_words) == _SAMPLES[-1] or n_tokens >= 5 * ends[-1]  # a small corpus has few common words
        if _beats_shuffles(sample, n_words, generator, is_last):
            return True
        if is_last:
            break
    return False


def has_topics(model: TopicModel) -> bool | None:
    """Say the same of a model's corpus, or return None if that was not tested and is not at hand."""
    if model.beats_noise is None and model.has_chain:
        return beats_noise(model.corpus)
    return model.beats_noise
