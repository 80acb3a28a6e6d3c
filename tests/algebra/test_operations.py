import numpy as np
import pytest
from beagle_definition import convolve_directly
from hypothesis import given
from hypothesis import strategies as st

import permutext as pt
from permutext import algebra
from permutext.algebra import Permutation


@pytest.mark.parametrize("size", [1, 2, 9, 64])
def test_convolution_and_correlation_equal_their_definitions(size):
    x, y = algebra.gaussian_vectors(2, size)
    assert np.allclose(algebra.convolve(x, y), convolve_directly(x, y))
    assert np.allclose(algebra.correlate(x, y), [x @ np.roll(y, -i) for i in range(size)])
    assert np.array_equal(algebra.involution(x), x[-np.arange(size)])


def test_correlation_undoes_convolution_with_a_unitary_vector_across_a_batch():
    keys, values = algebra.unitary_vectors(3, 33)[:, None], algebra.gaussian_vectors(5, 33)
    bound = algebra.convolve(keys, values)
    assert bound.shape == (3, 5, 33)
    assert np.allclose(algebra.correlate(keys, bound), values)


def test_bundle_sums_without_wrapping_and_normalize_keeps_zero():
    assert algebra.bundle(np.full((300, 2), 100, np.int8)).tolist() == [30_000, 30_000]
    assert algebra.bundle([1, 2]).tolist() == [1, 2]
    assert algebra.normalize([[3, 4], [0, 0]]).tolist() == [[0.6, 0.8], [0, 0]]


def test_rotation_moves_elements_up():
    assert algebra.rotate([1, 2, 3]).tolist() == [3, 1, 2]
    assert algebra.rotate([1, 2, 3], [-1, 5]).tolist() == [[2, 3, 1], [2, 3, 1]]
    assert algebra.rotate([[1, 2, 3], [4, 5, 6]], [0, 1]).tolist() == [[1, 2, 3], [6, 4, 5]]


@given(st.integers(1, 40), st.integers(0, 99), st.integers(-20, 20))
def test_a_power_repeats_a_permutation_or_its_inverse(size, seed, power):
    p, x = Permutation.random(size, seed=seed), np.arange(size)
    repeated = x
    for _ in range(abs(power)):
        repeated = p(repeated) if power > 0 else p.inverse(repeated)
    assert np.array_equal((p**power)(x), repeated)
    assert np.array_equal((p**-power)(repeated), x)


@pytest.mark.parametrize(
    "invalid_call",
    [
        lambda: algebra.convolve([1, 2, 3, 4], [1, 2, 3, 4, 5]),
        lambda: algebra.convolve(np.ones((2, 4)), np.ones((3, 4))),
        lambda: algebra.convolve(1, 2),
        lambda: algebra.bundle([]),
        lambda: algebra.bundle([[1, 2], [1]]),
        lambda: algebra.normalize(["a"]),
        lambda: algebra.rotate([1, 2], 0.5),
        lambda: algebra.rotate(np.ones((2, 4)), [1, 2, 3]),
        lambda: Permutation([0, 0]),
        lambda: Permutation([]),
        lambda: Permutation([1, 0])([1, 2, 3]),
        lambda: Permutation([1, 0]) ** 0.5,
    ],
)
def test_invalid_arguments_raise_setting_errors(invalid_call):
    with pytest.raises(pt.SettingError):
        invalid_call()
