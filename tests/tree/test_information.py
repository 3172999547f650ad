import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia import InputError
from latentia.tree import conditional_entropy, entropy, information_gain, kl_divergence


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3)), min_size=1))
def test_gain_is_a_divergence_and_symmetric(pairs):
    x, y = map(list, zip(*pairs, strict=True))
    joint = pd.crosstab(np.array(x), np.array(y)).to_numpy()
    gain = pytest.approx(information_gain(y, x), abs=1e-12)
    assert kl_divergence(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))) == gain
    assert information_gain(x, y) == gain
    assert information_gain(joint) == gain
    assert entropy(labels=y) - conditional_entropy(y, x) == gain
    assert conditional_entropy(joint) == pytest.approx(conditional_entropy(y, x), abs=1e-12)


def test_known_values():
    assert entropy([9, 5]) == pytest.approx(0.9403, abs=5e-5)
    assert entropy([0.25] * 4 + [0]) == 2
    assert entropy(labels=["a", None, "b", "b"], sample_weight=[2, 9, 1, 1]) == 1
    assert kl_divergence([1, 0], [1, 3]) == 2
    assert kl_divergence([1, 3], [1, 0]) == np.inf
    assert kl_divergence(pd.Series({"a": 3, "b": 1}), pd.Series({"b": 1, "a": 3})) == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: entropy(["yes", "no"]), "labels="),
        (lambda: entropy([1, -1]), "not negative"),
        (lambda: entropy([0, 0]), "not all zero"),
        (lambda: entropy([1, np.nan]), "finite"),
        (lambda: entropy(labels=[None]), "gap"),
        (lambda: information_gain([1, 2], [1]), "one length"),
        (lambda: information_gain([1, 2]), "two columns"),
        (lambda: kl_divergence([1, 2], [1, 2, 3]), "same outcomes"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
