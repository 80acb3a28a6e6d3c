"""Reading and writing tables: delimited text and xlsx."""

from permutext.io.tables.header import find_column
from permutext.io.tables.numbers import is_number, parse_numbers
from permutext.io.tables.reader import TableReader, open_table, read_table
from permutext.io.tables.writer import (
    escape_formula,
    unescape_formula,
    validate_table_path,
    write_table,
)

__all__ = [
    "TableReader",
    "escape_formula",
    "find_column",
    "is_number",
    "open_table",
    "parse_numbers",
    "read_table",
    "unescape_formula",
    "validate_table_path",
    "write_table",
]
