"""CSV, TSV and xlsx: one record on each row."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import IO, cast

from permutext.corpus.formats.columns import (
    DEFAULT_TEXT_COLUMN,
    RowValues,
    build_records,
    find_metadata_columns,
    find_text_column,
)
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Document, Record
from permutext.errors import InputError
from permutext.io.streams import ByteStream, open_seekable
from permutext.io.tables import TableReader, read_table
from permutext.io.tables.header import detect_header, format_column_names, normalize_column_name
from permutext.io.tables.reader import read_sheets, select_sheet
from permutext.runtime.logging import log


def read_table_records(stream: ByteStream, options: ReadOptions) -> Iterator[Record | Document]:
    """Yield a record for each row."""
    if options.format == "xlsx":
        with open_seekable(stream) as file:
            sheets, options = _select_sheets(file, stream.name, options)
            for sheet in sheets:
                yield from _read_rows(sheet, options)
        return
    table = read_table(
        cast(IO[bytes], stream),
        stream.name,
        tsv=options.format == "tsv",
        expected_names=[options.column or DEFAULT_TEXT_COLUMN],
        encoding=options.encoding,
        errors=options.errors,
    )
    yield from _read_rows(table, options)


def _select_sheets(
    file: IO[bytes], name: str, options: ReadOptions
) -> tuple[list[TableReader], ReadOptions]:
    """Return the sheets to read, and `options` without the sheet in a column "Sheet!text"."""
    column = options.column or DEFAULT_TEXT_COLUMN
    title, separator, sheet_column = column.rpartition("!")
    sheets = read_sheets(file, name, expected_names=filter(None, [column, sheet_column]))
    if separator and (title == "*" or title in sheets):
        selected = list(sheets.values()) if title == "*" else [sheets[title]]
        if title == "*" and sheet_column:
            selected = [sheet for sheet in selected if _has_column(sheet, sheet_column)] or selected
        return selected, replace(options, column=sheet_column or None)
    if options.rules.rules == 1 or len(sheets) < 2:
        return [select_sheet(sheets, next(iter(sheets), None), name)], options
    titles = [title for title, sheet in sheets.items() if _has_column(sheet, column)]
    if len(titles) == 1:
        log.info(f"{name}: reading sheet {titles[0]!r}, which has the column {column!r}.")
        return [sheets[titles[0]]], options
    if titles:
        raise InputError(
            f"{name} has the column {column!r} in the sheets {format_column_names(titles)}. Select "
            f"one with --column '{titles[0]}!{column}', or all with --column '*!{column}'."
        )
    columns = [f"{title}!{column}" for title, sheet in sheets.items() for column in sheet.columns]
    raise InputError(
        f"{name} has no sheet with the column {column!r}. Its columns are: "
        f"{format_column_names(columns)}. Select the one that contains the text with --column."
    )


def _has_column(table: TableReader, column: str) -> bool:
    return normalize_column_name(column) in map(normalize_column_name, table.columns)


def _read_rows(table: TableReader, options: ReadOptions) -> Iterator[Record | Document]:
    if table.columns:
        yield from build_records(_select_cells(table, options), table.name, "line", options)


def _select_cells(table: TableReader, options: ReadOptions) -> Iterator[RowValues]:
    text_column = find_text_column(table.columns, table.name, options)
    metadata_columns = find_metadata_columns(table.columns, table.name, options)
    rows: Iterator[RowValues] = (
        (line, cells[text_column], metadata_columns and [cells[i] for i in metadata_columns])
        for line, cells in table
    )
    heading = table.columns[text_column]
    if options.column is not None or normalize_column_name(heading) == DEFAULT_TEXT_COLUMN:
        return rows
    if detect_header([heading]) is False:
        return chain([(1, heading, [None] * len(metadata_columns))], rows)
    log.info(f"{table.name}: reading its only column, under the header {heading!r}.")
    return rows
