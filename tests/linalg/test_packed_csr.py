"""`PackedCsr` against SciPy's CSR array."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from permutext.linalg import packed_csr
from permutext.linalg.packed_csr import PackedCsr, pack_csr


@pytest.mark.parametrize(
    ("scale", "divisor", "dtype"), [(1, 1, np.int8), (100, 1, np.int16), (1, 7.1, np.float32)]
)
def test_packing_is_lossless(scale, divisor, dtype, monkeypatch):
    monkeypatch.setattr(packed_csr, "BLOCK_NONZEROS", 500)
    rng = np.random.default_rng(0)
    dense = np.zeros((20, 66_000), np.float32)
    for row in dense[1:-1:2]:  # Empty rows come first, last and in between.
        row[rng.choice(len(row), 300)] = rng.integers(-50, 50, 300) * scale / divisor
    dense[3, [0, -1]] = 1e12, 0.5
    matrix, vector = csr_array(dense), rng.normal(size=dense.shape[1])
    arrays = pack_csr(matrix)
    assert (arrays["data.codes"].dtype, arrays["indices.codes"].dtype) == (dtype, np.uint16)
    packed, indices = PackedCsr(arrays), np.array([3, 0, 17, 19])
    np.testing.assert_array_equal(packed.to_csr().toarray(), dense)
    np.testing.assert_array_equal(packed.get_rows(indices), dense[indices])
    np.testing.assert_allclose(
        packed.multiply_rows(indices, vector), matrix[indices] @ vector, 1e-12
    )
    products = packed.multiply_vector(vector.astype(np.float32))
    np.testing.assert_allclose(products, matrix @ vector, 1e-3)


def test_a_matrix_of_zeros_can_be_packed():
    packed = PackedCsr(pack_csr(csr_array((2, 3), dtype=np.float32)))
    assert packed.multiply_vector(np.ones(3, np.float32)).tolist() == [0, 0]
    assert packed.to_csr().nnz == 0
