import doctest

import numpy as np
import pytest

from latentia import InputError
from latentia.topics import lda_cond_T, lda_counts, lda_gibbs, textbook
from tests.oracles import lda as oracle
from tests.topics.test_sampler import TINY, chi_square_p

W, D, Z = np.array([0, 1, 0, 1, 2]), np.array([0, 0, 0, 1, 1]), np.array([0, 1, 1, 0, 1])


def test_the_examples_in_the_docstrings():
    assert doctest.testmod(textbook) == (0, 3)


@pytest.mark.parametrize("token", range(5))
def test_the_conditional_is_the_joint_normalised(token):
    by_word, by_document = lda_counts(W, D, Z, 3)
    by_word[W[token], Z[token]] -= 1
    by_document[D[token], Z[token]] -= 1
    states = ([*Z[:token], topic, *Z[token + 1 :]] for topic in range(3))
    joint = np.exp([oracle.log_joint(TINY, state, 3, [0.7] * 3, 0.2) for state in states])
    np.testing.assert_allclose(lda_cond_T(W[token], D[token], by_word, by_document, 3, 0.7, 0.2), joint / joint.sum())


def test_restarting_on_tokens_in_any_order_samples_the_posterior():
    order, generator, samples = np.array([3, 0, 4, 2, 1]), np.random.default_rng(0), []
    z = Z[order]
    for _ in range(2000):
        z = lda_gibbs(W[order], D[order], z, 2, 0.5, 0.5, 8, generator)
        samples.append(tuple(z[np.argsort(order)].tolist()))
    assert chi_square_p(samples, oracle.posterior(TINY, 3, [0.5] * 2, 0.5)) > 0.001


def test_the_input_is_untouched():
    z = Z.copy()
    assert lda_gibbs(W, D, z, 9, 1, 1, 5, random_state=0).tolist() != Z.tolist() == z.tolist()
    assert lda_gibbs(W, D, z, 9, 1, 1, 0).tolist() == Z.tolist()


@pytest.mark.parametrize(
    "change",
    [{"z": Z + 1}, {"w": W - 1}, {"d": D[1:]}, {"w": W / 2}, {"T": 0}, {"alpha": 0}, {"beta": np.nan}, {"niters": -1}],
)
def test_bad_arguments(change):
    with pytest.raises(InputError):
        lda_gibbs(**{"w": W, "d": D, "z": Z, "T": 2, "alpha": 1, "beta": 1, "niters": 1} | change)
