import numpy as np
from sklearn.linear_model import LogisticRegression

from latentia.inference.regression import log_probabilities, newton_step


def fitted(matrix, counts, n_steps):
    coefficients = np.zeros((matrix.shape[1], counts.shape[1]))
    for _ in range(n_steps):
        coefficients = newton_step(matrix, counts, coefficients)
    return coefficients


def test_a_few_steps_reach_the_maximum_likelihood():
    random = np.random.default_rng(0)
    matrix = np.column_stack([np.ones(300), random.normal(size=(300, 2))])
    labels = (matrix @ random.normal(size=(3, 3)) + random.gumbel(size=(300, 3))).argmax(axis=1)
    weights = random.uniform(0.5, 2, 300)
    expected = LogisticRegression(C=1e12, tol=1e-10).fit(matrix[:, 1:], labels, weights).predict_proba(matrix[:, 1:])
    coefficients = fitted(matrix, np.eye(3)[labels] * weights[:, None], 7)
    assert np.allclose(np.exp(log_probabilities(matrix, coefficients)), expected, atol=1e-5)


def test_separated_classes_give_finite_coefficients():
    matrix = np.array([[1, -1.0], [1, 1.0]])
    coefficients = fitted(matrix, np.eye(2), 100)
    assert 10 < coefficients[1, 1] < 20
