"""Reading and writing xlsx workbooks, through openpyxl."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from permutext.errors import InputError, SettingError, import_extra
from permutext.io.tables.delimited import Row

if TYPE_CHECKING:
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

type CellValue = str | int | float | None

ZIP_MAGIC = b"PK\3\4"
_FIRST_MEMBERS = (b"[Content_Types].xml", b"_rels/", b"docProps/", b"xl/")
MAX_ROWS, MAX_COLUMNS, MAX_CELL_LENGTH = 1_048_576, 16_384, 32_767  # Excel's limits
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def is_workbook(head: bytes) -> bool:
    """Return whether content that starts with `head` is an Office file rather than a plain zip."""
    return head.startswith(ZIP_MAGIC) and head.startswith(_FIRST_MEMBERS, 30)


def read_workbook_sheets(stream: IO[bytes], name: str) -> dict[str, Iterator[Row]]:
    """Return the nonblank rows of each visible sheet, by title. A formula gives its value."""
    from permutext.io.zip_limits import validate_xml_container

    openpyxl = import_extra("openpyxl", "xlsx")
    with _translate_errors(name), warnings.catch_warnings(action="ignore"):  # about styles
        validate_xml_container(stream, name)
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    return {sheet.title: _iter_rows(sheet, name) for sheet in sheets}


def _iter_rows(sheet: ReadOnlyWorksheet, name: str) -> Iterator[Row]:
    with _translate_errors(name):
        sheet.reset_dimensions()  # some programs declare a wrong size
        for row_number, cells in enumerate(sheet.iter_rows(), 1):
            if row_number > 16 * MAX_ROWS:  # openpyxl yields every row that a file omits
                raise InputError(f"{name} has a sheet of more than {16 * MAX_ROWS:,} rows.")
            if cells and any(cell.value is not None for cell in cells):
                yield row_number, [_format_cell(cell.value, cell.data_type) for cell in cells]


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl propagates the errors of the zip and XML parsers
        raise InputError(f"{name} is not a readable xlsx workbook: {error}") from error


def _format_cell(value: object, data_type: str) -> str:
    if value is None or data_type == "e":
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and "_x" in value:
        from openpyxl.utils.escape import unescape

        return str(unescape(value))
    return str(value)


def write_workbook(rows: Sequence[Sequence[CellValue]], stream: IO[bytes]) -> None:
    """Write `rows` as one sheet. Strings are stored as text, never as formulas."""
    openpyxl = import_extra("openpyxl", "xlsx")
    lengths = (len(cell) for row in rows for cell in row if isinstance(cell, str))
    if (
        len(rows) > MAX_ROWS
        or any(row[MAX_COLUMNS:] for row in rows[:1])
        or max(lengths, default=0) > MAX_CELL_LENGTH
    ):
        raise SettingError(
            f"xlsx allows at most {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and "
            f"{MAX_CELL_LENGTH:,} characters in a cell. Write .csv instead."
        )
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def make_cell(value: CellValue) -> object:
        if not isinstance(value, str):
            return value
        escaped = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        cell = openpyxl.cell.WriteOnlyCell(sheet, escaped)
        cell.data_type = "s"
        return cell

    for row in rows:
        sheet.append(list(map(make_cell, row)))
    workbook.save(stream)
