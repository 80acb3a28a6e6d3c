"""Separator detection and row splitting for delimited text."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice, repeat
from operator import add

from permutext.errors import InputError
from permutext.io import encoding
from permutext.io.tables.header import MAX_PREAMBLE_ROWS, infer_column_count

type Row = tuple[int, list[str]]  # the line number at which the row starts, and its cells

SEPARATORS = "\t;|,"  # in order of priority: the rarer inside cells, the earlier
_NO_SEPARATOR = "\0"  # never occurs in decoded text
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 500, 1 << 20
_ENDS_IN_NUMBER = re.compile(r"^[^,]* -?\d+(,\d+)?\s*$|^\s*$")  # "cat dog 7,5" has three cells


def split_rows(
    lines: Iterator[str], name: str, is_column_name: Callable[[str], bool], spaces: bool, tsv: bool
) -> Iterator[Row]:
    """Split `lines` into rows, at the separator that best fits the first lines.

    Args:
        lines: Lines without line terminators.
        name: The table's name, for error messages.
        is_column_name: Recognizes the expected column names.
        spaces: Whether whitespace is a candidate separator.
        tsv: Whether a single-column table may contain unbalanced quotes.
    """
    csv.field_size_limit(max(csv.field_size_limit(), encoding.MAX_RECORD_LENGTH))
    sample: list[str] = []
    size = 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS and len(sample) > 2:
            break
    first_line = next((line for line in sample if line.strip()), "")
    if first_line.startswith("```"):
        raise InputError(f"{name} starts with a Markdown code fence (```). Remove the fences.")
    if declaration := re.fullmatch(r'"?sep=([^"\w])"?\W*', first_line, re.IGNORECASE):
        separator, sample[sample.index(first_line)] = declaration[1], ""
    else:
        separator = _detect_separator(sample, is_column_name, spaces)
    if tsv and separator == _NO_SEPARATOR:
        return _split_optionally_quoted(chain(sample, lines), separator)
    return split_lines(chain(sample, lines), name, separator)


def _detect_separator(
    sample: list[str], is_column_name: Callable[[str], bool], spaces: bool
) -> str:
    for separator in SEPARATORS:
        cells = sample[0].split(separator) if sample else []
        if len(cells) > 1 and any(is_column_name(cell.strip(' "')) for cell in cells):
            return separator
    for line in sample[:MAX_PREAMBLE_ROWS]:
        if is_column_name(line.strip().strip('"')):
            return _NO_SEPARATOR
        if '"' in line:
            break
    best_separator, best_consistency = _NO_SEPARATOR, 0.0
    for separator in SEPARATORS:
        if (consistency := _measure_consistency(sample, separator)) > best_consistency:
            best_separator, best_consistency = separator, consistency
    if spaces and (consistency := _measure_consistency(sample, " ")):
        decimal_commas = best_separator == "," and all(map(_ENDS_IN_NUMBER.search, sample[-2:]))
        if not best_consistency or decimal_commas or best_consistency <= 0.5 < consistency:
            return " "
    return best_separator


def _measure_consistency(sample: list[str], separator: str) -> float:
    """Return the fraction of rows that have the most common length, or 0 if that length is 1."""
    rows: list[list[str]] = []
    if separator in "\t ":
        rows += (cells for _, cells in split_lines(iter(sample), "", separator))
    else:
        with suppress(csv.Error):  # a malformed row is reported when it is read
            rows += csv.reader(sample, delimiter=separator, skipinitialspace=True)
    rows = [cells for cells in rows if any(map(str.strip, cells))]
    column_count, row_count = infer_column_count(rows)
    return row_count / len(rows) if column_count > 1 else 0.0


def split_lines(lines: Iterator[str], name: str, separator: str) -> Iterator[Row]:
    """Split `lines` into rows at a known separator, where " " stands for any white space."""
    if separator == " ":
        return enumerate(map(str.split, lines), 1)
    if separator == "\t":
        return _split_optionally_quoted(lines, separator)
    return _split_quoted(lines, name, separator)


def _split_quoted(lines: Iterator[str], name: str, separator: str) -> Iterator[Row]:
    terminated_lines = map(add, lines, repeat("\n"))
    reader = csv.reader(terminated_lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "limit" in str(error):
            raise encoding.make_record_size_error(name, f"line {line:,}") from None
        raise InputError(
            f"{name}, line {line:,}: a quote is not closed at the end of its cell. "
            'Inside a quoted cell, a quote is written twice ("").'
        ) from None


def _split_optionally_quoted(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """Parse each row with and without quoting: spreadsheets quote TSV, and most programs do not."""
    lookahead: deque[str] = deque()
    line_number = column_count = 0

    def iter_row_lines(first_line: str) -> Iterator[str]:
        yield first_line + "\n"
        is_complete = column_count > 1 and first_line.count(separator) == column_count - 1
        size = len(first_line)
        for index in range(encoding.MAX_RECORD_LENGTH):
            if index == len(lookahead):
                lookahead.extend(islice(lines, 1))
            if index == len(lookahead):
                return
            if is_complete and lookahead[index].count(separator) == column_count - 1:
                return
            if (size := size + len(lookahead[index]) + 1) > encoding.MAX_RECORD_LENGTH:
                return
            yield lookahead[index] + "\n"

    while (line := lookahead.popleft() if lookahead else next(lines, None)) is not None:
        start = line_number = line_number + 1
        cells = line.split(separator)
        if '"' in line and any(cell[:1] == '"' for cell in cells):
            reader = csv.reader(iter_row_lines(line), delimiter=separator, strict=True)
            with suppress(csv.Error):
                unquoted = next(reader)
                if len(unquoted) == column_count or len(cells) != column_count:
                    cells = unquoted
                    for _ in range(reader.line_num - 1):
                        lookahead.popleft()
                        line_number += 1
        if line.strip():
            column_count = len(cells)
        yield start, cells
