"""Atomic output of tables, with protection against spreadsheet formula injection."""

import csv
import io
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, cast

from permutext.io.output import atomic_write, validate_output_path
from permutext.io.tables.numbers import is_number
from permutext.io.tables.xlsx import CellValue, write_workbook
from permutext.results import Table

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_FORMULA = re.compile(r"'*\s*[-=+@]")


def validate_table_path(path: str | os.PathLike[str], force: bool = False) -> Path:
    """Check that `write_table` can write `path`, and return it as a `Path`."""
    return validate_output_path(path, force, suffixes=TABLE_SUFFIXES)


def write_table(table: Table, path: str | os.PathLike[str], force: bool = False) -> None:
    """Write a table as CSV, TSV or xlsx, according to the suffix of `path`.

    In CSV and TSV, text that a spreadsheet would evaluate as a formula gets a leading apostrophe.

    Args:
        table: The rows and column names.
        path: The output file.
        force: Whether an existing file may be replaced.

    Raises:
        SettingError: `path` cannot be written, or the table exceeds the limits of xlsx.
    """
    path = validate_table_path(path, force)
    suffix = path.suffix.lower()
    columns = [_convert_column(cells) for cells in zip(table.columns, *table, strict=True)]
    with atomic_write(path, force) as stream:
        if suffix == ".xlsx":
            write_workbook(list(zip(*columns, strict=True)), stream)
        else:
            _write_delimited(columns, stream, "," if suffix == ".csv" else "\t")


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return "'" + text if _FORMULA.match(text) and not is_number(text) else text


def unescape_formula(cell: str) -> str:
    """Invert `escape_formula`."""
    return cell[1:] if cell[:1] == "'" and escape_formula(cell[1:]) == cell else cell


def _convert_column(cells: Sequence[object]) -> list[CellValue]:
    """Convert cells to strings, finite numbers or None."""
    native_types = (str, int, type(None))
    converted = [
        cell
        if type(cell) in native_types or (type(cell) is float and cell - cell == 0)
        else _convert_cell(cell)
        for cell in cells
    ]
    return cast("list[CellValue]", converted)


def _convert_cell(cell: object) -> CellValue:
    cell = cell.item() if hasattr(cell, "item") else cell  # NumPy scalars
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    return cell if cell is None or isinstance(cell, int) else str(cell)


def _write_delimited(columns: list[list[CellValue]], stream: IO[bytes], separator: str) -> None:
    is_ascii = True
    for cells in columns:
        joined = "".join([cell for cell in cells if isinstance(cell, str)])
        is_ascii &= joined.isascii()
        if any(sign in joined for sign in "=+-@"):
            cells[:] = [escape_formula(cell) if isinstance(cell, str) else cell for cell in cells]
    # Excel decodes a CSV file as UTF-8 only if it has a byte-order mark.
    encoding = "utf-8" if is_ascii or separator == "\t" else "utf-8-sig"
    text_stream = io.TextIOWrapper(stream, encoding, "replace", newline="")
    csv.writer(text_stream, delimiter=separator).writerows(zip(*columns, strict=True))
    text_stream.detach()
