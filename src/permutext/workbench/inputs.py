"""Reading a researcher's lists and tables of words, pairs or texts."""

import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence, Sized
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from permutext.errors import InputError, SettingError
from permutext.io import encoding as text_encoding
from permutext.io import tables
from permutext.io.frames import (
    Frame,
    format_frame_rows,
    format_key,
    is_frame,
    is_missing_value,
    read_frame,
    unwrap_column,
)
from permutext.io.streams import split_suffixes
from permutext.io.tables.delimited import Row
from permutext.io.tables.header import (
    detect_header,
    infer_column_types,
)
from permutext.io.tables.item_columns import (
    ITEM_NAMES,
    PAIR_NAMES,
    find_item_columns,
    infer_item_columns,
)
from permutext.io.tables.numbers import ends_with_total
from permutext.io.tables.reader import open_user_file
from permutext.io.tables.writer import TABLE_SUFFIXES
from permutext.results import Table
from permutext.runtime.logging import log

type ItemSource = str | os.PathLike[str] | Frame | Iterable[str | Sequence[str]]

COUNT_NAMES = ("count", "frequency", "freq", "freqcount")
_IDENTIFIER = re.compile(r"[^\W\d]\w*(_\w+|\d)")  # such as prime_word or noun1
_AMBIGUOUS_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


class ItemTable(NamedTuple):
    """A user's table, and the cells of the one or two columns that contain the items."""

    table: Table
    item_columns: list[list[str]]

    def append_columns(self, new_columns: Mapping[str, Iterable[object]]) -> Table:
        """Return the table with `new_columns` appended. A name that is taken gets "model_"."""
        names = list(self.table.columns)
        for name in new_columns:
            while name in map(str.casefold, names):
                name = f"model_{name}"
            names.append(name)
        new_rows = zip(*new_columns.values(), strict=True)
        return Table([(*row, *new) for row, new in zip(self.table, new_rows, strict=True)], names)


def read_items(
    source: ItemSource,
    names: Sequence[str],
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    known: Container[str] = (),
    encoding: str = "utf-8",
) -> ItemTable:
    """Read single items or pairs from a file, a `Table`, a DataFrame or a list.

    Args:
        source: The items.
        names: One name for single items, or two for pairs. They name unnamed columns.
        columns: The columns that contain the items. By default they are inferred.
        header: Whether a file has a header. By default this is inferred.
        known: The vocabulary, which helps to distinguish a header from an item.
        encoding: The encoding of a file.

    Raises:
        InputError: The file is malformed, or its header or columns are ambiguous.
        SettingError: A list does not contain pairs, or `columns` has the wrong length.
    """
    if isinstance(source, str | os.PathLike):
        table_name = str(source)
        table = _read_item_file(Path(source), names, columns, header, known, encoding)
    elif is_frame(source):
        table_name, table = "The table", read_frame(source)
    else:
        table = Table(
            source if len(names) > 1 else ([item] for item in unwrap_column(names[0], source)),
            names,
        )
        if not all(_is_row(row, len(names)) for row in table):
            raise SettingError("Give pairs as a list such as [('cat', 'dog'), ('sun', 'moon')].")
        return ItemTable(table, [list(map(convert_item, table.column(name))) for name in names])
    if columns:
        indices = [tables.find_column(table.columns, column, table_name) for column in columns]
    else:
        option = "--columns FIRST SECOND" if len(names) == 2 else "--column NAME"
        indices = infer_item_columns(table, len(names), table_name, f"Pass {option}.")
        log.info("Reading %s.", " and ".join(f"column {table.columns[i]!r}" for i in indices))
    if len(indices) != len(names):
        raise SettingError(f"Expected {len(names)} column name(s), not {len(indices)}.")
    return ItemTable(table, [[_format_item(row[index]) for row in table] for index in indices])


def read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    """Return the lines of a text file."""
    with open_user_file(path) as stream:
        return list(text_encoding.read_lines(stream, str(path), encoding, "strict"))


def read_directory(directory: Path, encoding: str = "utf-8") -> ItemTable:
    """Read each file below `directory` as one text, in a table of relative file names."""
    from permutext.corpus.reader import read

    texts: dict[str, list[str]] = defaultdict(list)
    for document in read(directory, encoding=encoding).iter_documents():
        texts[Path(document.source).relative_to(directory).as_posix()].append(document.read_text())
    return ItemTable(Table(zip(texts), ["file"]), [list(map("\n".join, texts.values()))])


def read_frequencies(
    source: str | os.PathLike[str] | Frame, encoding: str = "utf-8"
) -> Mapping[str, float]:
    """Read a table that has a column of words and a column of counts, with or without a header.

    Raises:
        InputError: The columns cannot be identified, or a count is malformed or ambiguous.
    """
    if is_frame(source):
        path, rows = "The table", format_frame_rows(source)
    else:
        path, rows = str(source), _read_rows(Path(source), ITEM_NAMES + COUNT_NAMES, 2, encoding)
    first_row = rows[0][1] if rows else []
    numeric_columns, text_columns = infer_column_types([cells for _, cells in rows[1:] or rows])
    named_counts = [i for i in numeric_columns if first_row[i].strip().casefold() in COUNT_NAMES]
    count_columns = named_counts or numeric_columns
    if not text_columns or len(count_columns) != 1:
        raise InputError(
            f"{path} needs a column of words and a column of counts. If it has more columns, "
            "name those two 'word' and 'count'."
        )
    word_column = (find_item_columns(first_row, 1) or text_columns)[0]
    rows = rows[is_frame(source) or detect_header(first_row, count_columns) is not False :]
    count_cells = [(line, cells[count_columns[0]].strip()) for line, cells in rows]
    numbers = tables.parse_numbers(count_cells, path)
    with_points = [
        (line, cell) for line, cell in count_cells if "." in cell and not is_frame(source)
    ]
    if (
        with_points
        and max(numbers) < 1000
        and all(_AMBIGUOUS_THOUSANDS.fullmatch(cell) for _, cell in with_points)
    ):
        line, cell = with_points[0]
        raise InputError(
            f"{path}, line {line:,}: the point in {cell!r} could mark decimals or thousands. "
            "Save counts with no thousands separator, and rates with four decimals."
        )
    if ends_with_total([cells[word_column] for _, cells in rows], numbers):
        del rows[-1], numbers[-1]
    counts: dict[str, float] = defaultdict(float)
    for (_, cells), number in zip(rows, numbers, strict=True):
        counts[_format_item(cells[word_column]).strip()] += number
    return dict(counts)


def convert_item(item: Any) -> Any:
    """Apply `format_key` to a number or a missing value. The scorer validates other types."""
    is_number = isinstance(item, Real) and not isinstance(item, bool)
    return format_key(item) if is_number or is_missing_value(item) else item


def _is_row(row: object, length: int) -> bool:
    return isinstance(row, Sized) and not isinstance(row, str) and len(row) == length


def _format_item(cell: object) -> str:
    return tables.unescape_formula(cell) if isinstance(cell, str) else format_key(cell)


def _read_item_file(
    path: Path,
    names: Sequence[str],
    columns: Sequence[str] | None,
    header: bool | None,
    known: Container[str],
    encoding: str,
) -> Table:
    if len(names) == 1 and not columns and split_suffixes(path.name)[0] not in TABLE_SUFFIXES:
        rows, header = [[line] for line in read_lines(path, encoding) if line.strip()], bool(header)
    else:
        known_names = ITEM_NAMES if len(names) == 1 else chain.from_iterable(PAIR_NAMES)
        expected_names = columns or [name for name in known_names if len(name) > 1]
        rows = [cells for _, cells in _read_rows(path, expected_names, len(names), encoding)]
    if rows and header is None:
        header = bool(columns) or _resolve_header(rows, len(names), known, path)
    if len(rows) <= bool(header):
        raise InputError(f"{path} has no rows.")
    if header:
        return Table(rows[1:], [cell.strip() for cell in rows[0]])
    default_names = [f"column{index + 1}" for index in range(len(rows[0]))]
    return Table(rows, names if len(rows[0]) == len(names) else default_names)


def _read_rows(
    path: Path, expected_names: Iterable[str], min_columns: int, encoding: str
) -> list[Row]:
    """Return the rows of a table, each with the length of the first."""
    with tables.open_table(
        path,
        expected_names=expected_names,
        header=False,
        spaces=min_columns > 1,
        ragged=True,
        min_columns=min_columns,
        encoding=encoding,
    ) as table:
        rows = list(table)
    column_count = len(rows[0][1]) if rows else 0
    for line, cells in rows:
        if len(cells) != column_count:
            if any(map(str.strip, cells[column_count:])):
                raise InputError(
                    f"{path}, line {line:,}: this row has more cells than the first, which has "
                    f"{column_count}. Quote a cell that contains the separator."
                )
            cells[:] = (cells + [""] * column_count)[:column_count]
    return rows


def _resolve_header(
    rows: list[list[str]], item_count: int, known: Container[str], path: Path
) -> bool:
    numeric_columns = infer_column_types(rows[1:])[0]
    has_header = detect_header(
        rows[0], numeric_columns, bool(find_item_columns(rows[0], item_count))
    )
    if has_header is not None:
        return has_header
    words = [word for cell in rows[0] if (word := cell.strip())]
    # An unknown word alone is no evidence, since stimuli include nonwords.
    is_capitalized = (
        all(word[0].isupper() for word in words)
        and len(rows) > 1
        and not any(cell.strip()[:1].isupper() for row in rows[1:] for cell in row)
    )
    has_header_form = is_capitalized or all(map(_IDENTIFIER.fullmatch, words))
    if has_header_form and not any(word in known for word in words):
        log.info(f"Taking the first row of {path} as a header. If it is not, pass --no-header.")
        return True
    option = "--columns" if item_count == 2 else "--column"
    raise InputError(
        f"The first row of {path} ({', '.join(words)[:60]}) could be a header or an item. "
        f"Pass --header or --no-header (header=True or False), or name columns with {option}."
    )
