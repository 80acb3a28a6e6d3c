import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import permutext as pt
from permutext.state.varint_rows import VarintRows, pack_varints


def test_encoding_matches_the_documented_format():
    rows = pack_varints(np.array([1, -1, 64]), np.array([0, 1, 202]), np.array([0, 3]))
    assert rows.data.tobytes() == bytes([0, 2, 0, 1, 0xC8, 1, 0x80, 1])


def test_extreme_entries_round_trip():
    values, columns = np.array([2**63 - 1, -(2**63) + 1]), np.array([5, 2**63 - 1])
    rows = pack_varints(values, columns, np.array([0, 2]))
    assert_array_equal(rows.to_csr_arrays()[:2], [values, columns])
    with pytest.raises(pt.ModelError, match="more than 50 columns"):
        rows.to_dense(50)


@given(st.lists(st.binary(max_size=30), min_size=1, max_size=4))
def test_arbitrary_bytes_decode_within_bounds(items):
    rows = VarintRows(np.frombuffer(b"".join(items), np.uint8), np.cumsum([0, *map(len, items)]))
    values, _, starts = rows.to_csr_arrays()
    assert np.diff(starts).tolist() == [sum(byte < 128 for byte in item) // 2 for item in items]
    assert len(values) == starts[-1]
