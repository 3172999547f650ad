"""LDA the slow and obvious way. Nothing here is shared with the package."""

import itertools
import math

import numpy as np


def log_joint(documents, topics, n_words, alpha, beta):
    """Return log p(w, z) by the chain rule, a token at a time.

    `alpha` is a row or a (documents, topics) table, and `beta` a number or a (words, topics) table.
    """
    alpha = np.zeros((len(documents), 1)) + alpha
    by_word = np.zeros((n_words, alpha.shape[1])) + beta
    total, topics = 0.0, iter(topics)
    for document, by_topic in zip(documents, alpha, strict=True):
        for word in document:
            topic = next(topics)
            total += math.log(by_topic[topic] / by_topic.sum() * by_word[word, topic] / by_word[:, topic].sum())
            by_topic[topic] += 1
            by_word[word, topic] += 1
    return total


def posterior(documents, n_words, alpha, beta):
    """Return p(z | w) for every z."""
    states = list(itertools.product(range(np.shape(alpha)[-1]), repeat=sum(map(len, documents))))
    joint = np.exp([log_joint(documents, state, n_words, alpha, beta) for state in states])
    return dict(zip(states, joint / joint.sum(), strict=True))


def gibbs_samples(documents, n_words, alpha, beta, n_samples, leave_out=True):
    """Yield every third state of a plain chain. Without `leave_out` its conditional is wrong."""
    tokens = [(number, word) for number, document in enumerate(documents) for word in document]
    topics, generator = [0] * len(tokens), np.random.default_rng(0)
    for sweep in range(3 * n_samples):
        for i, (document, word) in enumerate(tokens):
            others = [(*token, topics[j]) for j, token in enumerate(tokens) if j != i or not leave_out]
            weights = [
                (sum(w == word and z == topic for _, w, z in others) + beta)
                / (sum(z == topic for _, _, z in others) + n_words * beta)
                * (sum(d == document and z == topic for d, _, z in others) + alpha[topic])
                for topic in range(len(alpha))
            ]
            topics[i] = int(np.searchsorted(np.cumsum(weights), generator.random() * sum(weights)))
        if sweep % 3 == 2:
            yield tuple(topics)


def document_probability(words, phi, alpha):
    """Return p(words | φ, α), summed over every assignment."""
    total = 0.0
    for topics in itertools.product(range(len(alpha)), repeat=len(words)):
        counts, probability = list(alpha), 1.0
        for word, topic in zip(words, topics, strict=True):
            probability *= counts[topic] / sum(counts) * phi[topic][word]
            counts[topic] += 1
        total += probability
    return total


def fold_in(words, phi, alpha):
    """Return a document's expected tokens per topic at CVB0's fixed point."""
    gamma = [phi[:, word] * alpha / (phi[:, word] @ alpha) for word in words]
    for _ in range(300):
        for i, word in enumerate(words):
            weights = phi[:, word] * (sum(gamma) - gamma[i] + alpha)
            gamma[i] = weights / weights.sum()
    return sum(gamma, np.zeros(len(alpha)))


def coherence(words, documents, measure):
    """Return one topic's mean score over its pairs of words."""

    def share(*wanted):
        return sum(all(word in document for word in wanted) for document in documents) / len(documents)

    scores = []
    for first, second in itertools.combinations(words, 2):
        both = share(first, second) + 1e-12
        pmi = math.log(both / (share(first) * share(second)))
        scores.append(pmi / -math.log(both) if measure == "npmi" else math.log(both / share(first)))
    return sum(scores) / len(scores)
