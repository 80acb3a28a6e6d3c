"""Header and column inference, shared by every reader of tables.

A reader supplies only the column names that it knows, and its default for an ambiguous row.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Sequence

from permutext.errors import InputError
from permutext.io.tables.numbers import is_number

MAX_PREAMBLE_ROWS = 20
SAMPLE_ROWS = 200  # rows from which column types are inferred

_MAX_LISTED_COLUMNS = 30
_MISSING_VALUES = frozenset({"", "-", "?", "na", "n/a", "nan", "null", "#n/a"})
# A value of a numeric column, even a malformed one: "6.5?", "about 6.5", "#DIV/0!" or "inf".
_NUMERIC_VALUE = re.compile(r"\W{0,2}\d|.*\d[.,]\d+$|#[A-Z]|-?(?i:inf|infinity)$")


def normalize_column_name(name: str) -> str:
    """Return `name` in NFKC, case-folded and with single spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_column(columns: Sequence[str], column: str, table_name: str) -> int:
    """Return the index of `column`, matched exactly or else case-insensitively.

    Raises:
        InputError: No column matches, or several do. The message starts with `table_name`.
    """
    normalized = normalize_column_name(column)
    matches = [index for index, name in enumerate(columns) if name == column] or [
        index for index, name in enumerate(columns) if normalize_column_name(name) == normalized
    ]
    if len(matches) == 1:
        return matches[0]
    raise InputError(
        f"{table_name} has {'more than one' if matches else 'no'} column {column!r}. "
        f"Its columns are: {format_column_names(columns)}."
    )


def format_column_names(columns: Sequence[str]) -> str:
    """Format column names for an error message."""
    names = ", ".join(repr(column[:40]) for column in columns[:_MAX_LISTED_COLUMNS]) or "none"
    return names + ", …" * (len(columns) > _MAX_LISTED_COLUMNS)


def find_named_columns(columns: Sequence[str], candidates: Iterable[Sequence[str]]) -> list[int]:
    """Return the indices of the first group of lower-case names that are all in `columns`."""
    normalized = list(map(normalize_column_name, columns))
    for names in candidates:
        if all(name in normalized for name in names):
            return list(map(normalized.index, names))
    return []


def trim_row(cells: list[str]) -> list[str]:
    """Return `cells` without trailing blank cells."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def get_cell(cells: Sequence[object], index: int) -> str:
    """Return a cell as stripped text, or "" if the row is too short."""
    return str(cells[index]).strip() if index < len(cells) else ""


def infer_column_count(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """Return the most common row length and its frequency, ignoring comments and blank rows."""
    nonblank = [cells for cells in rows if any(map(str.strip, cells))]
    lengths = Counter(map(len, [cells for cells in nonblank if cells[0][:1] != "#"] or nonblank))
    return max(lengths.items(), key=lambda item: item[::-1], default=(0, 0))


def infer_column_types(rows: Sequence[Sequence[object]]) -> tuple[list[int], list[int]]:
    """Return the indices of the numeric columns and of the text columns.

    A column is numeric if most of its non-missing cells are numbers. An empty column is neither.
    """
    sample = rows[:SAMPLE_ROWS]
    numeric_columns, text_columns = [], []
    for index in range(max(map(len, sample), default=0)):
        cells = [get_cell(row, index) for row in sample]
        values = [cell for cell in cells if not is_missing(cell)]
        if 2 * sum(map(is_number, values)) > len(values):
            numeric_columns.append(index)
        elif any(cells):
            text_columns.append(index)
    return numeric_columns, text_columns


def is_missing(cell: str) -> bool:
    """Return whether a stripped cell is empty or a marker such as NA."""
    return cell.casefold() in _MISSING_VALUES


def count_preamble_rows(
    rows: list[list[str]], column_count: int, expected_names: Container[str], has_header: bool
) -> int:
    """Count the titles and comments above the header, or above the data if there is no header.

    Args:
        rows: The first nonblank rows of the table.
        column_count: The most common row length.
        expected_names: Normalized names that identify the header row.
        has_header: Whether the table is known to have a header.
    """
    rows = list(map(trim_row, rows))
    filled_count = min(column_count, infer_column_count(rows)[0])
    title_count = 0
    for index, cells in enumerate(rows[:MAX_PREAMBLE_ROWS]):
        if len(cells) >= min(filled_count, 2) and any(
            normalize_column_name(cell) in expected_names for cell in cells
        ):
            return index
        is_comment = cells[0].startswith("#") and len(cells) != filled_count
        is_complete = len(cells) >= filled_count and all(map(str.strip, cells[1:]))
        if index == title_count and (len(cells) == 1 < filled_count or is_comment):
            title_count += 1
        elif is_complete and filled_count > 1:
            # A complete row of text is the header if the rows above only name groups of columns.
            *numbers_above, has_numbers, numbers_below = (
                any(map(is_number, row)) for row in [*rows, []][title_count : index + 2]
            )
            only_groups = all(row[0] for row in rows[title_count:index]) and not any(numbers_above)
            expects_header = numbers_below or (has_header and not expected_names)
            return index if only_groups and not has_numbers and expects_header else title_count
    return title_count if title_count < len(rows) else 0


def detect_header(
    cells: Sequence[str], numeric_columns: Iterable[int] = (), has_known_names: bool = False
) -> bool | None:
    """Decide whether a row is a header.

    Args:
        cells: The row.
        numeric_columns: The columns that are numeric in the rows below it.
        has_known_names: Whether the row contains column names that the caller recognizes.

    Returns:
        True for a header, False for data, and None if the row could be either.
    """
    cells = trim_row([cell.strip() for cell in cells])
    if _is_position_labels(cells, has_known_names):
        return True
    headings = [cell for index in numeric_columns if (cell := get_cell(cells, index))]
    is_value = [bool(_NUMERIC_VALUE.match(cell)) or is_missing(cell) for cell in headings]
    if headings and all(is_value):
        return False
    if has_known_names:
        return True
    if headings:  # a header may number some columns, as in "mean, 1, 2, 3"
        values = (cell for cell in headings if is_number(cell))
        return not is_number(headings[0]) and all(map(str.isdecimal, values))
    if len(cells) == 1 and (len(cells[0].split()) > 3 or cells[0].endswith(tuple(".!?。"))):
        return False  # a sentence
    return None


def _is_position_labels(cells: list[str], has_known_names: bool) -> bool:
    """Return whether a row is pandas' default header ",0,1,2", or the same counted from 1."""
    if len(cells) < 2:
        return False
    first, *labels = cells
    start = 0 if labels[0] == "0" else 1
    is_sequence = all(label == str(number) for number, label in enumerate(labels, start))
    return is_sequence and (not first or (has_known_names and len(labels) > 1))
