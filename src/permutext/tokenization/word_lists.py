"""Reading lists of words or phrases."""

import os

from permutext.errors import InputError
from permutext.io.tables import is_number, open_table, unescape_formula
from permutext.io.tables.header import detect_header, find_named_columns
from permutext.io.tables.reader import require_utf8

COLUMN_NAMES = (
    *("word", "words", "phrase", "phrases"),
    *("stop word", "stop words", "stopword", "stopwords"),
)


def read_word_list(path: str | os.PathLike[str], spaces: bool) -> list[str]:
    """Read the words of a file: one on each line, one column of a table, or one row.

    Args:
        path: Delimited text or an xlsx workbook.
        spaces: Whether whitespace may separate the cells of a row.

    Raises:
        InputError: The file cannot be read, or contains no words.
    """
    with (
        require_utf8(path),
        open_table(
            path, expected_names=COLUMN_NAMES, header=False, spaces=spaces, ragged=True
        ) as table,
    ):
        rows = [[unescape_formula(cell).strip() for cell in cells] for _, cells in table]
        preamble = [cells for _, cells in table.preamble]
    rows = [row for row in rows if not row[0].startswith("# ")]
    if not rows:
        raise InputError(f"{path} lists no words.")
    has_counts = all(len(row) > 1 and is_number(row[1]) for row in rows[1:] or rows)
    named_columns = find_named_columns(rows[0], zip(COLUMN_NAMES))
    # In a plain list, a first line such as "word" is one of the words.
    is_table = len(rows) > 1 and (len(rows[0]) > 1 or str(path).lower().endswith("sv"))
    if is_table and detect_header(rows[0], [1] if has_counts else [], bool(named_columns)):
        return [row[named_columns[0] if named_columns else 0] for row in rows[1:]]
    if has_counts:
        return [row[0] for row in rows]
    return [cell for row in preamble + rows for cell in row if not cell.startswith("# ")]
