import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import permutext as pt
from permutext.state.bit_plane_rows import BitPlaneRows, add_bit_plane_rows, pack_bit_planes
from permutext.state.encoded_rows import convert_dense_to_csr
from permutext.state.varint_rows import pack_varints


def generate_matrix(seed, column_count, max_bits):
    """Rows of different bit widths, of which some are zero."""
    random = np.random.default_rng(seed)
    values = random.integers(-(2**63), 2**63, (8, column_count))
    return (values >> random.integers(64 - max_bits, 64, (8, 1))) * (random.random((8, 1)) < 0.7)


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(1, 300), st.integers(1, 64))
def test_rows_round_trip_and_convert_to_equal_varints(seed, column_count, max_bits):
    matrix = generate_matrix(seed, column_count, max_bits)
    rows, varints = pack_bit_planes(matrix), pack_varints(*convert_dense_to_csr(matrix))
    assert_array_equal(rows.to_dense(column_count), matrix)
    assert_array_equal(pack_varints(*rows.to_csr_arrays()).data, varints.data)
    assert_array_equal(rows.to_sparse(column_count, np.int64).toarray(), matrix)
    assert_array_equal(BitPlaneRows.from_rows(varints).to_dense(column_count), matrix)
    assert_array_equal(np.diff(rows.offsets) > 0, matrix.any(axis=1))


@settings(max_examples=40)
@given(st.integers(1, 100), st.lists(st.sampled_from([1, -1]), min_size=1, max_size=4))
def test_signed_sums_equal_numpy_for_terms_of_different_widths(column_count, signs):
    widths = [column_count // (term + 1) + 1 for term in range(len(signs))]
    matrices = [generate_matrix(term, width, 60) for term, width in enumerate(widths)]
    expected = np.zeros((8, widths[0]), np.int64)
    for matrix, sign in zip(matrices, signs, strict=True):
        expected[:, : matrix.shape[1]] += sign * matrix
    actual = add_bit_plane_rows([pack_bit_planes(matrix) for matrix in matrices], signs)
    assert_array_equal(actual.to_dense(widths[0]), expected)


def test_overflow_is_rejected():
    rows = pack_bit_planes(np.array([[0, 2**62]]))
    with pytest.raises(pt.ModelError, match="64 bits"):
        add_bit_plane_rows([rows, rows], [1, 1])


@pytest.mark.parametrize("row", [[0, 1], [65] + [1] * 65, [2, 1, 1, 1], [1, 1, 1]])
def test_corrupt_rows_are_rejected(row):
    with pytest.raises(pt.ModelError, match="corrupt"):
        BitPlaneRows(np.array(row, np.uint8), np.array([0, len(row)])).to_dense(8)
