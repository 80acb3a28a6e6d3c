import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import permutext as pt
from permutext import algebra

GENERATORS = [algebra.gaussian_vectors, algebra.unitary_vectors, algebra.ternary_vectors]
NAMES = ["king", "sjö", "भाषा", "语言", "🙂"]


def test_random_vectors_are_pinned():
    gaussian = algebra.gaussian_vectors(NAMES, 16, seed=7)[:, 5]
    unitary = algebra.unitary_vectors(NAMES, 16, seed=7)[:, 5]
    assert gaussian == pytest.approx(
        [-0.07933296, -0.25399096, 0.142161892, 0.30121573, -0.269729441], abs=1e-8
    )
    assert unitary == pytest.approx(
        [-0.063535835, -0.144432244, 0.067171733, 0.16562506, 0.358312285], abs=1e-8
    )
    assert algebra.Permutation.random(8, seed=7).indices.tolist() == [7, 4, 0, 6, 3, 2, 1, 5]


@pytest.mark.parametrize("generate", GENERATORS)
def test_a_vector_depends_only_on_its_name_and_seed(generate):
    vectors = generate(NAMES, 50, seed=3)
    assert np.allclose(generate(iter(NAMES[::-1]), 50, seed=3), vectors[::-1], atol=1e-15)
    assert np.allclose(generate("sjö", 50, seed=3), vectors[1], atol=1e-15)
    assert not np.allclose(generate(NAMES, 50, seed=4), vectors)
    assert generate(0, 50).shape == (0, 50)


@pytest.mark.parametrize("generate", GENERATORS)
def test_vectors_are_nearly_orthogonal(generate):
    units = algebra.normalize(generate(300, 1024))
    cosines = (units @ units.T)[np.triu_indices(300, 1)]
    assert cosines.std() == pytest.approx(1 / 32, rel=0.05)
    assert abs(cosines.mean()) < 1e-3


def test_dense_elements_are_normal_with_variance_one_over_d():
    for vectors in (
        algebra.gaussian_vectors(20, 1024),
        algebra.unitary_vectors(20, 1024),
        algebra.unitary_vectors(20, 1024, phases=4),
    ):
        assert stats.kstest(32 * vectors.ravel(), "norm").pvalue > 0.01


@pytest.mark.parametrize("dimensions", [1, 2, 7, 30, 64])
@pytest.mark.parametrize("phases", [2, 3, 4, 65536])
def test_unitary_vectors_have_flat_spectra(dimensions, phases):
    assert np.allclose(abs(np.fft.fft(algebra.unitary_vectors(9, dimensions, phases=phases))), 1)


def test_ternary_vectors_are_the_index_vectors_of_random_indexing():
    vector = algebra.ternary_vectors("sjö", 200, nonzeros=6, seed=2)
    assert np.array_equal(vector, pt.RandomIndexing(200, nonzeros=6, seed=2).index_vector("sjö"))


@pytest.mark.parametrize("generate", GENERATORS)
@pytest.mark.parametrize("arguments", [(-1, 8, 0), (2.5, 8, 0), ([1], 8, 0), (2, 0, 0), (2, 8, -1)])
def test_invalid_arguments_raise_setting_errors(generate, arguments):
    items, dimensions, seed = arguments
    with pytest.raises(pt.SettingError):
        generate(items, dimensions, seed=seed)


def test_the_package_imports_nothing_until_a_name_is_used():
    code = "import sys, permutext.algebra; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert all(callable(getattr(algebra, name)) for name in dir(algebra))
