import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import permutext as pt
from permutext.runtime.memory import get_memory_map
from permutext.state import rice_rows
from permutext.state.encoded_rows import convert_dense_to_csr
from permutext.state.rice_rows import RiceRows, add_rows, pack_csr

VALUES = (st.integers(-9, 9) | st.integers(-(2**63), 2**63 - 1)).filter(bool)
COLUMNS = st.integers(0, 99) | st.integers(0, 2**63 - 1)


def make_matrix(rng, limit):
    return rng.integers(-limit, limit, (9, 300)) * (rng.random((9, 300)) < rng.random((9, 1)) ** 3)


def pack_dense(matrix):
    return pack_csr(*convert_dense_to_csr(matrix))


def encode_reference_row(entries):
    """The encoding as docs/reference/format.md defines it."""
    if not entries:
        return b""
    columns, count = [column for column, _ in entries], len(entries)
    codes = [2 * value - 1 if value > 0 else -2 * value - 2 for _, value in entries]
    g = ((columns[-1] + 1 - count) // count // 2).bit_length()
    lengths = [(code | 1).bit_length() for code in codes[:16]]
    v = min(max((sum(lengths) - len(lengths) // 2) // len(lengths), 1), 63)
    fields = [(g, 6), (v, 6), (count.bit_length(), 6), (count, count.bit_length())]
    for previous, column, code in zip([-1, *columns], columns, codes, strict=False):
        gap, scale = column - previous - 1, (code >> v).bit_length()
        fields += [
            (0, gap >> g),
            (1, 1),
            (0, scale),
            (1, 1),
            (gap, g),
            (code, v + max(scale - 1, 0)),
        ]
    bits = size = 0
    for number, width in fields:
        bits, size = bits | number % 2**width << size, size + width
    return bits.to_bytes(-(-size // 8), "little")


@given(st.lists(st.dictionaries(COLUMNS, VALUES, max_size=20), min_size=1, max_size=3))
@example([{2**63 - 1: -(2**63)}, {}, {0: 2**63 - 1}])
@example([dict.fromkeys(range(300), 1) | {2**40: -(2**63)}])
def test_rows_equal_the_definition_and_round_trip(dictionaries):
    rows = [sorted(row.items()) for row in dictionaries]
    entries = np.array([entry for row in rows for entry in row], np.int64).reshape(-1, 2)
    arrays = entries[:, 1], entries[:, 0], np.cumsum([0, *map(len, rows)])
    packed, expected = pack_csr(*arrays), list(map(encode_reference_row, rows))
    assert packed.data.tobytes() == b"".join(expected)
    assert np.diff(packed.offsets).tolist() == list(map(len, expected))
    for actual, array in zip(packed.to_csr_arrays(), arrays, strict=True):
        assert_array_equal(actual, array)
    for row, data in zip(rows, expected, strict=True):
        capacity = rice_rows.MAX_ROW_OVERHEAD_BYTES + rice_rows.MAX_ENTRY_BYTES * len(row)
        assert len(data) + 8 <= capacity


@pytest.mark.parametrize("limit", [2, 100, 10**4, 2**60])
def test_signed_sums_equal_dense_ones_byte_for_byte(limit):
    rng = np.random.default_rng(limit)
    matrices, signs = [make_matrix(rng, limit) for _ in range(4)], [1, -1, 1, 1]
    expected = sum(sign * matrix for sign, matrix in zip(signs, matrices, strict=True))
    total = add_rows([pack_dense(matrix) for matrix in matrices], signs)
    assert_array_equal(total.to_dense(300), expected)
    assert_array_equal(total.to_sparse(300, np.int64).toarray(), expected)
    assert_array_equal(total.data, pack_dense(expected).data)
    assert_array_equal(
        total.take(np.array([3, -1, 0])).to_dense(300), expected[[3, 0, 0]] * [[1], [0], [1]]
    )


def test_a_zero_sum_is_empty_and_overflow_is_rejected():
    rows = pack_dense(np.array([[2**63 - 1, 0, -(2**63) + 1]]))
    assert not len(add_rows([rows, rows], [1, -1]).data)
    with pytest.raises(pt.ModelError, match="64 bits"):
        add_rows([rows, rows], [1, 1])


def test_columns_that_do_not_ascend_are_rejected():
    with pytest.raises(pt.ModelError, match="corrupt"):
        pack_csr(np.array([1, 1]), np.array([7, 3]), np.array([0, 2]))
    data = np.frombuffer(encode_reference_row([(2**62, 1), (2**63 + 5, 1)]), np.uint8)
    rows = RiceRows(data, np.array([0, len(data)]))
    for decode in rows.to_csr_arrays, lambda: add_rows([rows, rows], [1, 1]):
        with pytest.raises(pt.ModelError, match="corrupt"):
            decode()


def test_a_column_that_wraps_in_32_bits_is_rejected():
    rows = pack_csr(np.array([1]), np.array([2**32 + 3]), np.array([0, 1]))
    with pytest.raises(pt.ModelError, match="more than 50 columns"):
        rows.to_sparse(50)


@given(st.lists(st.binary(max_size=30), min_size=1, max_size=4))
@example([b"\xff\xff\xff"])
def test_arbitrary_bytes_decode_within_bounds(items):
    rows = RiceRows(np.frombuffer(b"".join(items), np.uint8), np.cumsum([0, *map(len, items)]))
    assert (np.diff(rows.compute_entry_offsets()) <= 4 * np.diff(rows.offsets)).all()
    for decode in lambda: rows.to_dense(50), lambda: add_rows([rows, rows], [1, 1]):
        try:
            assert len(decode()) == len(items)
        except pt.ModelError as error:
            assert "corrupt" in str(error) or "64 bits" in str(error)


def test_rows_beyond_the_memory_budget_are_memory_mapped():
    matrices = [make_matrix(np.random.default_rng(seed), 50) for seed in range(5)]
    joined = RiceRows.concatenate(map(pack_dense, matrices), memory_budget=2000)
    assert get_memory_map(joined.data) is not None
    assert_array_equal(joined.to_dense(300), np.vstack(matrices))
