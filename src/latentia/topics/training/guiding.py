"""Learning how sentence vectors guide the topics, before the chain begins.

The passages start in the clusters that k-means finds among their smoothed vectors. Then two steps alternate: a few
sweeps under the present guide, and a new guide from a linear discriminant analysis of the vectors, with the
passages' shares as soft labels. The words thus correct the clusters, and the discriminant learns to ignore the
directions in which vectors vary within a topic, such as a question's phrasing. The chain keeps the last guide fixed.

Cost: O(passages × dimensions × topics + dimensions³) a round, on a sample of a large corpus.
"""

import contextlib
import math

import numpy as np
import scipy.sparse
from threadpoolctl import threadpool_limits

from latentia.cluster import fitting as k_means
from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.core.progress import Progress
from latentia.core.random import stream_key
from latentia.text.prepared import Prepared
from latentia.text.tokens import Tokens
from latentia.topics.sampler.chain import Chain
from latentia.topics.sampler.document_priors import DocumentPrior
from latentia.topics.sampler.layout import topic_type
from latentia.topics.sampler.plan import Plan, State
from latentia.topics.training.running import Execution
from latentia.topics.vectors.encoder import unit_rows
from latentia.topics.vectors.guide import VectorGuide, centred, on_grid, row_batches
from latentia.topics.vectors.passages import PassageVectors

_ROUNDS, _SWEEPS_A_ROUND = 20, 3
_SHARPNESS = 25.0  # the most that multiplies a cosine, in the metric of the discriminant
_BETA = 0.1  # loose, so that words can leave their first clusters
_SHRINKAGE = 4  # the covariance is half believed when there are so many passages for each dimension
_LEAST_VARIANCE = 0.01  # within topics, as a part of the whole; copies of a few vectors have none
_SAMPLE, _SAMPLE_PER_TOPIC = 30_000, 100  # passages
_NEIGHBOURS, _SMOOTHINGS = 11, 5  # a vector is among its own neighbours
_MOST_CANDIDATES = 8192  # for neighbours, whose search is otherwise quadratic
_GUIDING = 31  # what the random stream is for


class Discriminant:
    """Linear discriminant analysis of centred vectors, with one covariance that is shrunk towards a sphere."""

    def __init__(self, rows: FloatArray) -> None:
        self._rows = rows
        self._scatter = rows.T @ rows

    def weights(self, shares: FloatArray) -> FloatArray:
        """Return w, given each passage's shares. It is scaled so that e · w is a cosine for an e of average length."""
        n_rows, n_dimensions = self._rows.shape
        shares = on_grid(shares)
        sums = self._rows.T @ shares
        means = sums / np.maximum(shares.sum(axis=0), 1e-9)
        within = self._scatter - sums @ means.T
        variance = max(np.trace(within), _LEAST_VARIANCE * np.trace(self._scatter)) / n_dimensions
        belief = n_rows / (n_rows + _SHRINKAGE * n_dimensions)
        precision = np.linalg.inv(belief * within / variance + (1 - belief) * np.eye(n_dimensions))
        weights = precision @ means
        squared_lengths = (weights * means).sum(axis=0) * (precision * self._scatter).sum() / n_rows
        lengths = np.sqrt(np.maximum(squared_lengths, 1e-18))
        # In few dimensions, the Gaussians' own posterior is the softer one, and it is then the right one.
        gaussian = np.average(lengths, weights=shares.sum(axis=0)) * n_rows / variance
        return on_grid(min(_SHARPNESS, gaussian) * weights / lengths)


def _sample(corpus: Prepared, vectors: PassageVectors, n_topics: int, generator: np.random.Generator) -> IntArray:
    """Return the passages to learn from, all of which have both words and a vector."""
    usable = np.flatnonzero((np.diff(corpus.passages.offsets) > 0) & vectors.rows.any(axis=1))
    chosen = np.sort(generator.permutation(usable)[: max(_SAMPLE, _SAMPLE_PER_TOPIC * n_topics)])
    if not (vectors.rows[chosen] != vectors.rows[chosen[:1]]).any():
        raise InputError(
            "No two documents with words have different sentence vectors, so those can guide nothing. "
            f"Leave out {parameter('embeddings')}."
        )
    return chosen


def _with_seeds(labels: IntArray, tokens: Tokens, plan: Plan) -> IntArray:
    """Give each seeded topic the cluster that has most of its seed words, and the other passages that have them."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and few runs need it

    words, topics, _ = plan.anchors.T
    seeds = tokens.matrix()[:, words] @ np.eye(topics.max() + 1)[topics]  # (passages, topics up to the last seeded)
    by_cluster = np.zeros((plan.n_topics, plan.n_topics))
    np.add.at(by_cluster[:, : seeds.shape[1]], labels, seeds)
    _, numbers = linear_sum_assignment(by_cluster, maximize=True)
    return np.where(seeds.any(axis=1), seeds.argmax(axis=1), numbers[labels])


def _smoothed(rows: FloatArray, n_topics: int) -> FloatArray:
    """Average each vector with its nearest neighbours, so that k-means follows dense groups of any shape."""
    rows, step = rows.astype(np.float32), math.ceil(len(rows) / _MOST_CANDIDATES)
    candidates = np.ascontiguousarray(rows[::step])
    size = min(_NEIGHBOURS, len(candidates) // (4 * n_topics))  # a neighbourhood must be small beside a topic
    if size < 2:
        return rows
    nearest = np.empty((len(rows), size), np.int64)
    for some in row_batches(len(rows)):
        nearest[some] = step * np.argpartition(rows[some] @ candidates.T, -size, axis=1)[:, -size:]
    layout = np.ones(nearest.size, np.float32), nearest.ravel(), np.arange(len(rows) + 1) * size
    links = scipy.sparse.csr_array(layout, (len(rows), len(rows)))
    links = links + links.T
    for _ in range(_SMOOTHINGS):
        rows = unit_rows(links @ rows)
    return rows


def _first_topics(rows: FloatArray, tokens: Tokens, plan: Plan, seed: int, threads: int) -> IntArray:
    points = k_means.to_points(_smoothed(rows, plan.n_topics), None, "euclidean")
    found = k_means.fit(points, min(plan.n_topics, len(rows)), k_means.ClusterSettings(seed=seed), threads)
    return _with_seeds(found.solution.labels, tokens, plan) if len(plan.anchors) else found.solution.labels


def _whole_passages(topics: IntArray, offsets: IntArray, n_topics: int) -> IntArray:
    """Return assignments that put all of each passage's tokens into one topic."""
    return np.repeat(topics.astype(topic_type(n_topics)), np.diff(offsets))


@threadpool_limits.wrap(1, "blas")  # BLAS's threads would round the inverse otherwise, and crawl on a busy machine
def learn_guide(
    corpus: Prepared, vectors: PassageVectors, plan: Plan, concentration: float, execution: Execution
) -> VectorGuide:
    """Alternate between the vectors and the words."""
    generator = np.random.default_rng(int(stream_key(plan.seed, _GUIDING, plan.chain)))
    chosen, n_topics = _sample(corpus, vectors, plan.n_topics, generator), plan.n_topics
    needed = len(chosen) * (24 * vectors.rows.shape[1] + 32 * n_topics) + 4 * len(vectors.rows) * n_topics
    require_memory(needed, f"Guiding {n_topics:,} topics by these vectors", "Ask for fewer topics.")

    def report(done: int) -> None:
        if execution.watch:
            execution.watch(Progress("Matching vectors and words", done, _ROUNDS, minor=True, unit="rounds"))

    report(0)
    tokens, rows = corpus.passage_tokens.select(chosen), vectors.rows[chosen].astype(float)
    centre = rows.mean(axis=0)
    for some in row_batches(len(rows)):
        rows[some] = centred(rows[some], centre)
    discriminant = Discriminant(rows)

    def guide_of(shares: FloatArray) -> VectorGuide:
        sizes = shares.sum(axis=0) + 0.01  # an empty topic keeps a chance
        weights = discriminant.weights(shares)
        return VectorGuide(centre, weights, sizes / sizes.sum(), np.arange(n_topics), concentration, vectors.encoder)

    topics = _first_topics(rows, tokens, plan, int(generator.integers(2**32)), execution.threads)
    guide = guide_of((topics[:, None] == np.arange(n_topics)).astype(float))
    prior = DocumentPrior(guide.centred_priors(rows).astype(np.float32))
    state = State(_whole_passages(topics, tokens.offsets, n_topics), np.ones(n_topics), _BETA, prior=prior)
    job = tokens.words, tokens.offsets, len(tokens.vocabulary), plan, state
    with contextlib.closing(Chain(*job, execution.threads)) as chain:
        for done in range(1, _ROUNDS + 1):
            chain.run(_SWEEPS_A_ROUND * plan.n_blocks)
            guide = guide_of(chain.passage_counts() / np.diff(tokens.offsets)[:, None])
            chain.set_guide(guide.centred_priors(rows))
            report(done)
    return guide


def describe_guiding(guide: VectorGuide) -> str:
    """Return the method, in words that can go into a paper."""
    return (
        f"The topics were guided by {guide.describe()}. Each passage had its own Dirichlet prior, of total weight "
        f"{guide.concentration:.3g}, whose mean was the softmax of a linear discriminant of its vector. From the "
        f"clusters that k-means found among the vectors, each averaged with its neighbours, the discriminant "
        f"was fitted {_ROUNDS} times to the passages' shares, "
        f"with {_SWEEPS_A_ROUND} sweeps before each, and was then held fixed."
    )


def guided_state(corpus: Prepared, vectors: PassageVectors, guide: VectorGuide, state: State) -> State:
    """Return a first state in which each passage has its own prior, and lies in the topic that this favours."""
    alpha = guide.priors(vectors.rows)
    assignments = _whole_passages(alpha.argmax(axis=1), corpus.passages.offsets, alpha.shape[1])
    return state._replace(assignments=assignments, prior=DocumentPrior(alpha))
