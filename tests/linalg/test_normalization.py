import numpy as np

from permutext.linalg.normalization import normalize_rows, normalize_vector


def test_rows_get_unit_norm_and_zero_rows_stay_zero():
    rows = np.tile(np.float32([[3, 4], [0, 0]]), (3000, 1))
    expected = np.tile(np.float32([[0.6, 0.8], [0, 0]]), (3000, 1))
    assert np.array_equal(normalize_rows(rows), expected)
    assert np.array_equal(normalize_vector(rows[0]), expected[0])
    assert normalize_rows(rows, out=rows) is rows
    assert np.array_equal(rows, expected)
