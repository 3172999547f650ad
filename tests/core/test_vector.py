import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from latentia.core import cumulative, vector
from latentia.core.compile import kernel
from latentia.core.elementary import exponentiate, take_logs
from latentia.core.random import high_uniform, low_uniform, random_bits, stream_key, uniform


@kernel
def _exercise(numbers, keys, out):
    start = np.uint64(0)
    values = vector.floats(vector.load(numbers, start))
    vector.store(out, start, cumulative.prefix_sum(values))
    vector.store(out, np.uint64(16), vector.positive(values * values - values * np.float32(9)) + np.float32(1))
    vector.store(out, np.uint64(32), vector.floats(vector.gather_half(numbers, keys, start)))
    sums, whole = cumulative.half_sums(vector.floats(vector.load_half(numbers, np.uint64(3))) + vector.half_zeros())
    vector.store(out, np.uint64(40), sums)
    vector.store(out, np.uint64(48), whole)
    return vector.count(values <= np.float32(5)) + vector.last(values) - vector.first(values)


@given(st.lists(st.integers(-999, 999), min_size=16, max_size=16), st.permutations(range(16)))
def test_vector_operations_match_numpy(numbers, order):
    numbers, out = np.array(numbers, np.int32), np.zeros(56, np.float32)
    result = _exercise(numbers, np.array(order, np.int32) << 16 | 7, out)
    expected = [np.cumsum(numbers), np.maximum(numbers * (numbers - 9), 0) + 1, numbers[order[:8]]]
    expected += [np.cumsum(numbers[3:11]), np.full(8, numbers[3:11].sum())]
    assert out.tolist() == np.concatenate(expected).tolist()
    assert result == (numbers <= 5).sum() + numbers[-1] - numbers[0]


@kernel
def _sum_rows(rows, limits, alone, together, counts):
    stride, sums = np.uint64(32), cumulative.prefix_sums(rows, np.uint64(16), np.uint64(32))
    for row in range(8):
        vector.store(alone[row], 0, cumulative.prefix_sum(vector.load(rows[row], 16)))
    for lane in range(16):
        vector.store(together[lane], 0, sums[lane])
    vector.store(counts, 0, cumulative.count_up_to(sums, vector.load_apart(limits, np.uint64(3), stride)))


def test_eight_prefix_sums_at_once_have_the_same_bits():
    rows, limits = np.random.default_rng(0).random((2, 8, 32), np.float32)
    alone, together, counts = np.zeros((8, 16), np.float32), np.zeros((16, 8), np.float32), np.zeros(8, np.uint32)
    _sum_rows(rows, 8 * limits, alone, together, counts)
    np.testing.assert_array_equal(together.T, alone)
    np.testing.assert_array_equal(counts, (alone <= 8 * limits[:, 3:4]).sum(axis=1))


def test_aligned_zeros_start_on_a_cache_line():
    assert all(vector.aligned_zeros(size, np.uint16).ctypes.data % 64 == 0 for size in range(1, 40))


@kernel
def _draw(key, bits, out):
    for counter in range(len(bits)):
        bits[counter] = random_bits(key, counter)
        out[counter, 0], out[counter, 1] = high_uniform(bits[counter]), low_uniform(bits[counter])
        out[counter, 2] = uniform(bits[counter])


def test_random_bits_are_splitmix64():
    bits = np.zeros(3, np.uint64)
    _draw(np.uint64(0), bits, np.zeros((3, 3)))
    assert bits[1:].tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_the_two_halves_are_uniform_and_independent():
    out = np.zeros((100_000, 3))
    _draw(stream_key(0, 1), np.zeros(len(out), np.uint64), out)
    assert 0 <= out.min() < out.max() < 1
    assert np.abs(np.histogram2d(*out.T[:2], bins=10)[0] - 1000).max() < 130
    assert np.allclose(out[:, 0], out[:, 2], atol=1e-7)


def test_exp_and_log_are_right_to_the_last_places():
    @kernel
    def apply(first, second):
        exponentiate(first, np.uint64(0), np.uint64(len(first)), 0.0, 1.0, first)
        take_logs(second, np.uint64(len(second)))

    powers, numbers = (
        np.append(np.linspace(-649, 0, 19_997), [0, -np.inf, -1e300]),
        np.geomspace(1e-300, 1e300, 20_001),
    )
    numbers = np.append(numbers, np.linspace(0.5, 2, 1501))
    expected = np.exp(powers), np.log(numbers)
    apply(powers, numbers)
    np.testing.assert_allclose(powers, expected[0], rtol=1e-15)
    np.testing.assert_allclose(numbers, expected[1], rtol=1e-15)
