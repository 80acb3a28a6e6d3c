"""Single-pass reading of a table's header and rows."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain, islice
from typing import IO, cast

from permutext.errors import InputError
from permutext.io.encoding import DecodeError, read_lines
from permutext.io.streams import ByteStream, open_decompressed, open_seekable, split_suffixes
from permutext.io.tables.delimited import Row, split_rows
from permutext.io.tables.header import (
    count_preamble_rows,
    find_column,
    format_column_names,
    infer_column_count,
    normalize_column_name,
    trim_row,
)
from permutext.io.tables.xlsx import ZIP_MAGIC, read_workbook_sheets
from permutext.runtime.logging import log

_HEAD_ROWS = 100


class TableReader:
    """An iterable over (line number, cells) for each nonblank row. Cells are not stripped.

    Attributes:
        name: The table's name, for error messages.
        columns: The column names; empty for a table without a header.
        first_row: The stripped cells of the header, or else of the first data row.
        preamble: The titles and comments above the table.
    """

    def __init__(
        self, name: str, rows: Iterator[Row], expected_names: set[str], header: bool, ragged: bool
    ) -> None:
        self.name, self._ragged = name, ragged
        rows = (row for row in rows if any(map(str.strip, row[1])))
        head = list(islice(rows, _HEAD_ROWS))
        head_cells = [cells for _, cells in head]
        self._common_length = infer_column_count(head_cells)[0]
        start = count_preamble_rows(head_cells, self._common_length, expected_names, header)
        self.preamble, head = head[:start], head[start:]
        first_row = head[0][1] if head else []
        self._row_length = len(first_row) if header else self._common_length
        self.first_row = [cell.strip() for cell in trim_row(first_row)]
        self.columns = self.first_row if header else []
        self._rows = chain(head[header:], rows)

    def find_column(self, column: str) -> int:
        """Return the index of `column`, matched exactly or else case-insensitively."""
        return find_column(self.columns, column, self.name)

    def __iter__(self) -> Iterator[Row]:
        row_length = self._row_length
        for row in self._rows:
            yield row if len(row[1]) == row_length else self._pad_row(*row)

    def _pad_row(self, line: int, cells: list[str]) -> Row:
        column_count = len(self.columns) or self._row_length
        has_trailing_separators = len(trim_row(cells)) <= column_count <= len(cells) and (
            len(cells) in (column_count, self._common_length) or not self.columns
        )
        if self._ragged or has_trailing_separators:
            return line, cells + [""] * (self._row_length - len(cells))
        raise InputError(
            f"{self.name}, line {line:,}: this row has {len(cells):,} cell(s), but the table has "
            f"{column_count:,} columns. Quote a cell that contains the separator or a line break."
        )


def read_table(
    stream: IO[bytes],
    name: str,
    *,
    xlsx: bool = False,
    tsv: bool = False,
    expected_names: Iterable[str] = (),
    header: bool = True,
    spaces: bool = False,
    ragged: bool = False,
    min_columns: int = 1,
    encoding: str = "utf-8",
    errors: str = "strict",
) -> TableReader:
    """Read a table from a binary stream.

    Args:
        stream: The content, which must be seekable if `xlsx` is true.
        name: The table's name, for error messages.
        xlsx: Whether the content is a workbook rather than delimited text.
        tsv: Whether a single-column table may contain unbalanced quotes.
        expected_names: Column names that help to locate the header.
        header: Whether to consume the first row as the header.
        spaces: Whether whitespace is a candidate separator.
        ragged: Whether to pad short rows and keep long rows instead of raising.
        min_columns: In a workbook, the first sheet with an expected name is read, or else the first
            with at least this many columns.
        encoding: The encoding of delimited text.
        errors: "strict" or "replace", for undecodable bytes.

    Raises:
        InputError: The content is malformed. Also raised during iteration.
    """
    names = set(map(normalize_column_name, expected_names))

    def is_column_name(cell: str) -> bool:
        return normalize_column_name(cell[:999]) in names

    if not xlsx:
        lines = read_lines(stream, name, encoding, errors)
        rows = split_rows(lines, name, is_column_name, spaces, tsv)
        return TableReader(name, rows, names, header, ragged)
    sheets = read_sheets(stream, name, expected_names=names, header=header)
    titles = [title for title, sheet in sheets.items() if any(map(is_column_name, sheet.first_row))]
    titles += [title for title, sheet in sheets.items() if len(sheet.first_row) >= min_columns]
    return select_sheet(sheets, next(iter([*titles, *sheets]), None), name)


def read_sheets(
    stream: IO[bytes], name: str, *, expected_names: Iterable[str] = (), header: bool = True
) -> dict[str, TableReader]:
    """Return the nonempty visible sheets of a workbook, by title. See `read_table`."""
    names = set(map(normalize_column_name, expected_names))
    sheets = read_workbook_sheets(stream, name)
    tables = {title: TableReader(name, rows, names, header, True) for title, rows in sheets.items()}
    return {title: table for title, table in tables.items() if table.first_row}


def select_sheet(sheets: dict[str, TableReader], title: str | None, name: str) -> TableReader:
    """Return the sheet `title`, or an empty table if it is None. Log the sheets not selected."""
    if title is None:
        return TableReader(name, iter(()), set(), True, True)
    if others := [other for other in sheets if other != title]:
        log.warning(f"{name}: read sheet {title!r}, and not {format_column_names(others)}.")
    return sheets[title]


@contextmanager
def open_user_file(path: str | os.PathLike[str]) -> Iterator[ByteStream]:
    """Open a table or list, which may be compressed. Its readers have no `errors` option."""
    try:
        with open_decompressed(path) as stream:
            yield stream
    except DecodeError as error:
        raise DecodeError(error.problem) from None


@contextmanager
def require_utf8(path: str | os.PathLike[str]) -> Iterator[None]:
    """Replace the advice on `--encoding`, for a file that accompanies a corpus."""
    try:
        yield
    except DecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. The encoding option does not apply to this file, so save "
            "it as UTF-8."
        ) from None


@contextmanager
def open_table(
    path: str | os.PathLike[str],
    *,
    expected_names: Iterable[str] = (),
    header: bool = True,
    spaces: bool = False,
    ragged: bool = False,
    min_columns: int = 1,
    encoding: str = "utf-8",
) -> Iterator[TableReader]:
    """Open a file of delimited text or an xlsx workbook. The options are those of `read_table`."""
    with open_user_file(path) as stream:
        is_xlsx = stream.peek_head().startswith(ZIP_MAGIC)
        with open_seekable(stream) if is_xlsx else nullcontext(cast(IO[bytes], stream)) as file:
            yield read_table(
                file,
                str(path),
                xlsx=is_xlsx,
                tsv=split_suffixes(stream.name)[0] == ".tsv",
                expected_names=expected_names,
                header=header,
                spaces=spaces,
                ragged=ragged,
                min_columns=min_columns,
                encoding=encoding,
            )
