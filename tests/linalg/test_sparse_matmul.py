"""The sparse products, against NumPy."""

import numpy as np
import pytest
from scipy import sparse

from permutext.linalg import sparse_matmul
from permutext.linalg.sparse_matmul import CsrBlock
from permutext.runtime.parallel import split_range


def generate_sparse_matrix(row_count, column_count, density=0.2):
    rng = np.random.default_rng(row_count)
    dense = rng.standard_normal((row_count, column_count)) * (
        rng.random((row_count, column_count)) < density
    )
    dense[row_count // 2] = 0
    return sparse.csr_array(dense.astype(np.float32))


def split_into_blocks(matrix, block_rows):
    return [
        CsrBlock.from_csr(matrix[span], span.start)
        for span in split_range(matrix.shape[0], block_rows)
    ]


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
@pytest.mark.parametrize("size", [1, 32, 70])
def test_product_equals_numpy_for_any_block_size(dtype, size):
    matrix = generate_sparse_matrix(41, 90)
    dense = np.random.default_rng(1).integers(-127, 128, (90, size)).astype(dtype)
    panels = sparse_matmul.allocate_panels(90, size, dtype)
    sparse_matmul.write_rows(panels, slice(None), dense)
    outs = np.zeros((2, 41, sparse_matmul.get_padded_size(size)), np.float32)
    for block_rows, out in zip((41, 3), outs, strict=True):
        sparse_matmul.multiply(split_into_blocks(matrix, block_rows), panels, out)
    np.testing.assert_allclose(outs[0, :, :size], matrix @ dense.astype(float), atol=1e-3)
    np.testing.assert_array_equal(*outs)


def test_transposed_product_equals_numpy_for_any_block_size():
    matrix = generate_sparse_matrix(41, 90)
    dense = np.random.default_rng(1).standard_normal((41, 64), np.float32)
    results = []
    for block_rows in (41, 3):
        panels = sparse_matmul.allocate_panels(90, 64)
        sparse_matmul.multiply_transposed(split_into_blocks(matrix, block_rows), dense, panels)
        results.append(sparse_matmul.read_rows(panels, slice(None)))
    np.testing.assert_allclose(results[0], matrix.T @ dense, atol=1e-4)
    np.testing.assert_array_equal(*results)


def test_bfloat16_panels_give_the_product_with_the_rounded_matrix(monkeypatch):
    monkeypatch.setattr(sparse_matmul, "NONZEROS_PER_TASK", 50)
    matrix = generate_sparse_matrix(41, 90)
    dense = np.random.default_rng(1).standard_normal((90, 64), np.float32)
    mantissas, exponents = np.frexp(dense)
    rounded = np.ldexp(np.trunc(mantissas * 256 + np.sign(dense) / 2) / 256, exponents)
    panels, out = sparse_matmul.allocate_panels(90, 64), np.zeros((41, 64), np.float32)
    sparse_matmul.write_rows(panels, slice(None), dense)
    blocks = [block for block in split_into_blocks(matrix, 3) for _ in range(2)]
    sparse_matmul.multiply(blocks, sparse_matmul.round_to_bfloat16(panels), out)
    np.testing.assert_allclose(out, 2 * matrix @ rounded, atol=1e-4)
