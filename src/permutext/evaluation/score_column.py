"""Selecting and parsing the numeric column of a test file."""

from collections.abc import Sequence

from permutext.evaluation.grid import Grid
from permutext.io.tables import find_column, is_number, parse_numbers
from permutext.io.tables.header import SAMPLE_ROWS
from permutext.runtime.logging import log

_SCORE = r".*(score|rating|similarity|relatedness|human|mean|average|avg|gold|simlex).*|sim"
_NOT_SCORE = r"(sd|std|var|num|n(?=rat)).*|.*(sd|std|dev|deviation|count)|.*(freq|conc|time).*"
_MEAN = r".*(mean|average|avg).*|score"


def find_value_columns(grid: Grid, word_columns: Sequence[int]) -> list[int]:
    """Return the numeric columns that are neither words nor row numbers."""
    excluded = {*word_columns, *set(grid.index_columns).difference(grid.find_columns(_SCORE))}
    return [index for index in grid.numeric_columns if index not in excluded]


def select_score_column(grid: Grid, word_columns: Sequence[int], column: str | int | None) -> int:
    """Return the index of `column`, a name or 1-based number. If it is None, infer the column."""
    if column is not None:
        return _resolve_score_column(grid, column)
    if not (candidates := find_value_columns(grid, word_columns)):
        raise grid.make_error("found no column of numbers.")
    return _infer_score_column(grid, candidates)


def read_scored_rows(
    grid: Grid, word_columns: Sequence[int], index: int, expected: str
) -> tuple[list[list[str]], list[float]]:
    """Return the words of each row, and its number in column `index`.

    `expected` describes a valid row, for error messages.
    """
    is_last = index == (len(grid.header) or grid.column_count) - 1
    for row in grid.rows:
        if not all(map(row.get_cell, [*word_columns, index])):
            raise grid.make_row_error(expected, row)
        if is_last and is_number(row.get_cell(index + 1)):
            raise grid.make_error(
                "this row has too many cells. A number with a decimal comma needs quotes.", row
            )
    scores = parse_numbers([(row.line, row.get_cell(index)) for row in grid.rows], str(grid.path))
    return [list(map(row.get_cell, word_columns)) for row in grid.rows], scores


def _resolve_score_column(grid: Grid, column: str | int) -> int:
    is_position = str(column).isdecimal()
    if grid.header and (not is_position or column in grid.header):
        return find_column(grid.header, str(column), str(grid.path))
    if not (is_position and 1 <= int(column) <= grid.column_count):
        raise grid.make_error(
            f"there is no column {column!r}. Give a number from 1 to {grid.column_count}."
        )
    return int(column) - 1


def _infer_score_column(grid: Grid, columns: list[int]) -> int:
    """Return the only candidate, the only one named like a score, or the mean of the others."""
    if len(columns) == 1:
        return columns[0]
    named = set(columns) & set(grid.find_columns(_SCORE)) - set(grid.find_columns(_NOT_SCORE))
    if len(named) > 1:
        named &= set(grid.find_columns(_MEAN))
    if len(named) == 1:
        index = named.pop()
    elif _starts_with_mean(grid, columns):
        index = columns[0]
    else:
        raise grid.make_error(
            f"the ratings could be in column {', '.join(map(grid.describe_column, columns[:20]))}. "
            "Select one by name or number with --score-column (score_column= in read_test)."
        )
    log.info("%s: the ratings are column %s.", grid.path.name, grid.describe_column(index))
    return index


def _starts_with_mean(grid: Grid, columns: list[int]) -> bool:
    """Return whether the first column lies within the range of three or more others."""
    has_intermediate_value = False
    for row in grid.rows[:SAMPLE_ROWS]:
        cells = [(row.line, cell) for cell in map(row.get_cell, columns) if is_number(cell)]
        if len(cells) < 4:
            return False
        first, *ratings = parse_numbers(cells, str(grid.path))
        if not min(ratings) <= first <= max(ratings):
            return False
        has_intermediate_value |= not first.is_integer() and first not in ratings
    return has_intermediate_value
