import openpyxl
import pytest

from permutext.io.tables import (
    escape_formula,
    open_table,
    unescape_formula,
    write_table,
)
from permutext.results import Table

WORDS = ["=1+1", "+a", "-a", "@a", " =1", "'=a", "-1", "it's", "é\x01", "_x0041_", "#N/A", 'a,"\tb']


@pytest.mark.parametrize("suffix", [".csv", ".TSV", ".xlsx"])
def test_written_text_stays_text(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    write_table(Table([(word, -0.5, None) for word in WORDS], ["=w", "n", "none"]), path)
    with open_table(path) as table:
        rows = [cells for _, cells in table]
    if suffix == ".xlsx":
        assert {cell.data_type for cell in openpyxl.load_workbook(path).active["A"]} == {"s"}
        assert rows == [[word, "-0.5", ""] for word in WORDS]
    else:
        assert [row[0] for row in rows if row[0].strip()[0] in "=+-@"] == ["-1"]
        assert [unescape_formula(row[0]) for row in rows] == WORDS
        assert table.columns[0] == escape_formula("=w") == "'=w"
