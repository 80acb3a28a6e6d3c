import pytest

from permutext.errors import InputError
from permutext.io.tables import (
    parse_numbers,
)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", " −2 ", "1e3", "１２", ".5", "1.234"], [1.5, -2, 1000, 12, 0.5, 1.234]),
        (["1,5", "1.234", "1\xa0234,25", "1,234"], [1.5, 1234, 1234.25, 1.234]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234", "7"], [1.234, 7]),
    ],
)
def test_numbers_parse_with_either_decimal_mark(cells, values):
    assert parse_numbers(list(enumerate(cells)), "t") == values


@pytest.mark.parametrize("cell", ["1,234", "", "nan", "inf", "1e999", "n/a", "1_0", "1 2", "1.2.3"])
def test_ambiguous_and_non_numeric_cells_are_rejected(cell):
    with pytest.raises(InputError, match="t, line 9"):
        parse_numbers([(9, cell)], "t")
