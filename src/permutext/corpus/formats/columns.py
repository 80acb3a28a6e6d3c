"""Selecting the text column, and building records, for the formats that have named columns."""

from collections.abc import Iterable, Iterator, Sequence

from permutext.corpus.baskets import format_basket
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Document, Record
from permutext.errors import InputError
from permutext.io.frames import format_key
from permutext.io.tables import find_column

DEFAULT_TEXT_COLUMN = "text"

type RowValues = tuple[int, object, Sequence[object]]  # line or row number, text, metadata cells


def find_text_column(columns: Sequence[str], name: str, options: ReadOptions) -> int:
    """Return the index of `options.column`, or else of the only column, or else of "text"."""
    named = [index for index, column in enumerate(columns) if column]  # not pandas' unnamed index
    if options.column is None and len(named) == 1:
        return named[0]
    try:
        return find_column(columns, options.column or DEFAULT_TEXT_COLUMN, name)
    except InputError as error:
        raise InputError(f"{error} Select the one that contains the text with --column.") from None


def find_metadata_columns(columns: Sequence[str], name: str, options: ReadOptions) -> list[int]:
    """Return the index of each of `options.metadata_columns`."""
    return [find_column(columns, column, name) for column in options.metadata_columns or ()]


def build_records(
    rows: Iterable[RowValues], name: str, unit: str, options: ReadOptions
) -> Iterator[Record | Document]:
    """Yield records, or documents if metadata is requested. Empty texts are skipped.

    `unit` is what the numbers of `rows` count, such as "line", for error messages.
    """
    for number, value, metadata in rows:
        text: str | list[str]
        if type(value) is str:
            text = value
        elif options.rules.items and isinstance(value, list):
            text = format_basket(value)
        else:
            text = _convert_text(value, f"{name}, {unit} {number:,}")
        if not text:
            continue
        if options.metadata_columns is None:
            yield text
        else:
            yield Document(name, text, number, tuple(map(_format_value, metadata)))


def _convert_text(value: object, location: str) -> str | list[str]:
    if value is None or isinstance(value, int | float):
        return _format_value(value)
    if isinstance(value, list) and all(type(word) is str and " " not in word for word in value):
        return value
    raise InputError(f"{location}: expected a text or a list of single words, not {value!r:.60}.")


def _format_value(value: object) -> str:
    return format_key(value).strip()
