import pytest

from permutext.io.tables.header import detect_header, infer_column_types


@pytest.mark.parametrize(
    ("row", "numeric_columns", "has_known_names", "expected"),
    [
        ("left,right,value", [2], False, True),
        ("left,right,mean,1,2", [2, 3, 4], False, True),
        (",0,1,2", [0, 3], False, True),
        ("word,1,2,3", [1, 2, 3], True, True),
        (",word1,word2", [0], True, True),
        ("left,right,7", [2], True, False),
        ("cat,dog,n/a", [2], False, False),
        ("cat,dog,6.5?", [2], False, False),
        ("cat,1,2", [1, 2], False, False),
        ("cat,0.5,x", [1, 2], False, False),
        ("The cat sat.", [], False, False),
        ("cat,dog", [], False, None),
        ("cat,dog,", [2], False, None),
    ],
)
def test_a_row_is_a_header_or_data_or_ambiguous(row, numeric_columns, has_known_names, expected):
    assert detect_header(row.split(","), numeric_columns, has_known_names) is expected


def test_a_column_is_numeric_if_most_non_missing_cells_are_numbers():
    rows = [["cat", "1,5", "", "1990"], ["dog", "NA", "", "year"], ["7", "NA"]]
    assert infer_column_types(rows) == ([1], [0, 3])
