"""Baskets of item ids, from delimited lines, long tables and Python values."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from numbers import Real
from sys import intern
from typing import cast

from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Document, Record
from permutext.errors import InputError
from permutext.io.encoding import read_lines
from permutext.io.frames import Frame, is_missing_value, read_frame
from permutext.io.streams import ByteStream, open_seekable, split_suffixes
from permutext.io.tables import find_column, read_table
from permutext.io.tables.delimited import SEPARATORS, Row, split_lines
from permutext.io.tables.header import MAX_PREAMBLE_ROWS, format_column_names, get_cell, trim_row

# Recognized column names, by priority, without case, punctuation, or a suffix such as "id".
BASKET_COLUMNS = (
    "basket order invoice transaction receipt cart session visit playlist user customer"
)
ITEM_COLUMNS = "item product stock sku article track song movie page"
LIST_COLUMNS = "items products tracks songs basket text"  # Each cell is a whole basket.
STRUCTURED_SUFFIXES = (".xlsx", ".parquet", ".pq", ".jsonl", ".ndjson", ".json")
SAMPLE_ROWS, MIN_SAMPLE_ROWS = 500, 8

_COLUMN_NAME_NOISE = re.compile(r"[\W_]|(?<=[a-z_ ])(?:id|no|number|code|name|uri)$")
_FLOAT_ID = re.compile(r"^(\d+)\.0$")
_NUMBERED_COLUMN = re.compile(r"(?i:item|product|track|v)[ _]?\d+")
_COLUMN_ADVICE = "Name its columns with --basket-column and --column (basket_column=, column=)."

type Reader = Callable[[ByteStream, ReadOptions], Iterator[Record | Document]]


def format_item(item: object) -> str:
    """Return an id as a string: a number in decimal, and a missing value as ""."""
    if isinstance(item, str):
        return item
    if is_missing_value(item):
        return ""
    if isinstance(item, Real) and not isinstance(item, bool) and float(item).is_integer():
        return str(int(cast(int, item)))
    raise InputError(f"An item id must be a string or an integer, not {item!r:.60}.")


def format_basket(items: Iterable[object]) -> list[str]:
    """Return the ids of a basket as strings. A set has no order, so it is sorted."""
    ids = list(filter(None, map(format_item, items)))
    return sorted(ids) if isinstance(items, set | frozenset) else ids


def split_basket(line: str) -> list[str]:
    """Split a line at its tabs, semicolons, bars or commas, or else at its white space."""
    separator = next((separator for separator in SEPARATORS if separator in line), None)
    return _strip_cells(line.split(separator))


def join_basket(ids: list[str]) -> str:
    """Return a line that `split_basket` splits into `ids`, which may contain spaces."""
    return "\t".join(ids) + "\t" * (len(ids) == 1)


def read_frame_baskets(frame: Frame) -> list[list[str]]:
    """Return the baskets of a long table. Unless named, its two columns are basket and item."""
    table = read_frame(frame)
    basket, item = (
        _find_known_column(table.columns, names) for names in (BASKET_COLUMNS, ITEM_COLUMNS)
    )
    if len(table.columns) == 2:
        basket, item = (1, 0) if basket == 1 or item == 0 else (0, 1)
    if basket is None or item is None:
        raise InputError(
            'Select the two columns of basket and item, as in frame[["order", "product"]], from: '
            f"{format_column_names(table.columns)}."
        )
    rows = (
        ("" if is_missing_value(row[basket]) else str(row[basket]), format_item(row[item]))
        for row in table
    )
    return list(_group_items(rows, "The table"))


def get_detection_options(name: str, options: ReadOptions) -> ReadOptions:
    """Return options under which ids are never mistaken for the signature of a text format."""
    if not options.rules.items or options.format or split_suffixes(name)[0] in STRUCTURED_SUFFIXES:
        return options
    return replace(options, format="text")


def read_baskets(
    stream: ByteStream, format_name: str, read_records: Reader, options: ReadOptions
) -> Iterator[list[str]]:
    """Yield the baskets of a file. `read_records` is the reader of the format `format_name`."""
    if options.metadata_columns:
        raise InputError(f"Baskets cannot be grouped by {options.metadata_columns[0]!r}.")
    if format_name == "xlsx":
        with open_seekable(stream) as file:
            table = read_table(file, stream.name, xlsx=True, header=False, ragged=True)
            yield from _parse_rows(chain(table.preamble, table), stream.name, options)
    elif format_name in ("text", "csv", "tsv"):
        lines = read_lines(stream, stream.name, options.encoding, options.errors)
        sample = list(islice(lines, 1 if stream.is_live else SAMPLE_ROWS))
        rows = split_lines(chain(sample, lines), stream.name, _detect_separator(sample))
        yield from _parse_rows(rows, stream.name, options, len(sample))
    else:
        columns = (options.basket_column,) if options.basket_column else ()
        options = replace(options, format=format_name, metadata_columns=columns)
        documents = cast(Iterator[Document], read_records(stream, options))
        if columns:
            pairs = ((document.values[0], document.read_text()) for document in documents)
            yield from _group_items(pairs, stream.name)
        else:
            contents = (document.content for document in documents)
            baskets = (
                item if isinstance(item, list) else split_basket(str(item)) for item in contents
            )
            yield from _require_several_items(baskets, stream.name)


def _detect_separator(sample: list[str]) -> str:
    """Return the separator of the most lines. Baskets differ in length, so columns cannot tell."""
    line_counts = {separator: sum(separator in line for line in sample) for separator in SEPARATORS}
    separator = max(line_counts, key=line_counts.__getitem__)
    spaced_count = sum(" " in line.strip() for line in sample)
    return separator if line_counts[separator] > spaced_count / 10 else " "


def _parse_rows(
    rows: Iterator[Row], name: str, options: ReadOptions, sample_size: int = SAMPLE_ROWS
) -> Iterator[list[str]]:
    """Yield the baskets of a long table, of one column, or else of the rows themselves."""
    cell_rows: Iterator[list[str]] = (
        trim_row(cells)
        for _, cells in rows
        if any(map(str.strip, cells)) and not _is_comment(cells)
    )
    sample = list(islice(cell_rows, sample_size))
    start, basket, item = _find_columns(sample, name, options)
    cell_rows = chain(sample[start:], cell_rows)
    baskets: Iterator[list[str]]
    if _has_float_ids(sample):
        cell_rows = ([_FLOAT_ID.sub(r"\1", cell) for cell in cells] for cells in cell_rows)
    if item is None:
        if not options.format:
            _reject_long_table(sample, name)
        baskets = map(_strip_cells, cell_rows)
    elif basket is None:
        baskets = (split_basket(get_cell(cells, item)) for cells in cell_rows)
    else:
        pairs = ((get_cell(cells, basket), get_cell(cells, item)) for cells in cell_rows)
        baskets = _group_items(pairs, name)
    return _require_several_items(baskets, name)


def _has_float_ids(sample: list[list[str]]) -> bool:
    """Return whether an id is written both as 7 and as 7.0, as pandas writes columns with gaps."""
    cells = set(chain.from_iterable(sample))
    return any(match[1] in cells for match in map(_FLOAT_ID.match, cells) if match)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("# ", "sep=", "```")) or cells[0] == "#"


def _find_columns(
    sample: list[list[str]], name: str, options: ReadOptions
) -> tuple[int, int | None, int | None]:
    """Return the index of the first data row, and the basket and item columns, if there are any."""
    requested = options.basket_column, options.column
    if all(column and column.isdecimal() and int(column) for column in requested):
        return 0, int(options.basket_column or 0) - 1, int(options.column or 0) - 1
    for index, cells in enumerate(sample[:MAX_PREAMBLE_ROWS]):
        basket, item = _match_header(cells, options)
        # Words such as "order" and "item" may also be ids, but then they recur.
        if item is not None and (any(requested) or _is_absent_below(sample, index, cells[item])):
            is_title = len(cells) == 1 and not options.column
            return index + 1, basket, None if is_title else item
    if any(requested) and sample:
        header = [cell.strip() for cell in max(sample[:MAX_PREAMBLE_ROWS], key=len)]
        for column in filter(None, requested):
            find_column(header, column, name)
        raise InputError(f"{name} has no recognized column of baskets or items. {_COLUMN_ADVICE}")
    first_row = _strip_cells(sample[0]) if sample else []
    numbered_count = sum(map(bool, map(_NUMBERED_COLUMN.fullmatch, first_row)))
    is_wide_header = 1 < numbered_count == len(first_row) and all(
        _is_absent_below(sample, 0, cell) for cell in first_row
    )
    return int(is_wide_header and len(sample) >= MIN_SAMPLE_ROWS), None, None


def _is_absent_below(sample: list[list[str]], row_index: int, cell: str) -> bool:
    return not any(cell in cells for cells in sample[row_index + 1 :])


def _match_header(cells: list[str], options: ReadOptions) -> tuple[int | None, int | None]:
    """Return the basket and item columns, only a column of whole baskets, or neither."""
    basket = _find_known_column(cells, BASKET_COLUMNS, options.basket_column)
    item = _find_known_column(cells, ITEM_COLUMNS, options.column)
    has_lists = item is not None and cells[item].strip().casefold() in LIST_COLUMNS.split()
    if None not in (basket, item) and basket != item and (options.basket_column or not has_lists):
        return basket, item
    if options.basket_column:
        return None, None
    return None, _find_known_column(cells, LIST_COLUMNS, options.column)


def _find_known_column(
    cells: Sequence[str], names: str, requested: str | None = None
) -> int | None:
    """Return the index of the column `requested`, or else of the first of `names`, or None."""
    headings = [cell.strip().casefold() for cell in cells]
    if requested:
        candidates = [requested.strip().casefold()]
    else:
        candidates, headings = (
            names.split(),
            [_COLUMN_NAME_NOISE.sub("", name) for name in headings],
        )
    return next((headings.index(name) for name in candidates if name in headings), None)


def _reject_long_table(sample: list[list[str]], name: str) -> None:
    """Raise if the rows have one length, and one column has repeated values that no other has."""
    rows = sample[-max(len(sample) - MAX_PREAMBLE_ROWS, MIN_SAMPLE_ROWS) :]
    if len(rows) < MIN_SAMPLE_ROWS or len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
        return
    columns = list(zip(*rows, strict=True))
    for index, column in enumerate(columns):
        other_values = set(chain.from_iterable(columns[:index] + columns[index + 1 :]))
        repeat_count = sum(first == second for first, second in pairwise(column))
        is_exclusive = len(set(column)) < len(column) and other_values.isdisjoint(column)
        if is_exclusive or repeat_count > len(column) / 2:
            raise InputError(
                f"{name} looks like a table with one item in each row. {_COLUMN_ADVICE} Without a "
                "header, number them from 1. If each row is a basket, pass --format csv."
            )


def _group_items(pairs: Iterable[tuple[str, str]], name: str) -> Iterator[list[str]]:
    """Yield the items of each basket id, in order of first occurrence. Rows need not be sorted."""
    baskets: dict[str, list[str]] = {}
    for basket, item in pairs:
        if item and not basket:
            raise InputError(f"{name} has a row with the item {item!r:.40} and no basket id.")
        if item:
            baskets.setdefault(basket, []).append(intern(item))
    yield from baskets.values()


def _require_several_items(baskets: Iterable[list[str]], name: str) -> Iterator[list[str]]:
    """Yield the nonempty baskets, then raise if there were many and none had two items."""
    basket_count = item_count = 0
    for basket in filter(None, baskets):
        basket_count, item_count = basket_count + 1, item_count + len(basket)
        yield basket
    if item_count == basket_count >= MIN_SAMPLE_ROWS:
        raise InputError(
            f"Each of the {basket_count:,} baskets in {name} has one item, so no item has a "
            f"context. Is it a table with one item in each row? {_COLUMN_ADVICE}"
        )


def _strip_cells(cells: Iterable[str]) -> list[str]:
    return list(filter(None, map(str.strip, cells)))
