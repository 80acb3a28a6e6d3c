"""Tables with a word and its vector on each row: CSV, and for reading also TSV and xlsx."""

import re
from contextlib import suppress
from itertools import chain, islice, starmap
from statistics import mode
from typing import IO

import numpy as np

from permutext.errors import InputError
from permutext.io.tables import (
    escape_formula,
    is_number,
    parse_numbers,
    read_table,
    unescape_formula,
)
from permutext.io.tables.header import (
    get_cell,
    infer_column_types,
    normalize_column_name,
    trim_row,
)
from permutext.io.tables.xlsx import is_workbook
from permutext.runtime.logging import log
from permutext.vector_formats import rows
from permutext.vector_formats.base import VectorFile, VectorFormat, WordVectors
from permutext.vector_formats.escaping import reject_words

_METADATA_NAMES = ("id", "index", "rank", "count", "freq", "frequency", "unnamed: 0")
_SAMPLE_ROWS = 20


def _detect_table(head: bytes) -> bool:
    return is_workbook(head) or not rows.CONTROL_BYTE.search(head)


def _read_table(file: VectorFile) -> WordVectors:
    is_xlsx = is_workbook(file.head)
    stream = file.stream if is_xlsx else rows.open_text_stream(file, b"\n\r")
    table = iter(
        read_table(
            stream,
            file.name,
            xlsx=is_xlsx,
            header=False,
            ragged=True,
            min_columns=2,
            encoding=file.encoding,
        )
    )
    if not (head := list(islice(table, _SAMPLE_ROWS))):
        return WordVectors([], np.empty((0, 0), np.float32))
    has_header, word_column, excluded = _infer_layout([trim_row(cells) for _, cells in head])

    def parse_row(line: int, cells: list[str]) -> tuple[int, str, np.ndarray]:
        word = cells[word_column] if word_column < len(cells) else ""
        for index in excluded:
            del cells[index : index + 1]
        return line, word, _parse_vector(line, trim_row(cells), file.name)

    first_rows = list(starmap(parse_row, head[has_header:]))
    lengths = [len(vector) for _, _, vector in first_rows if len(vector)]
    if first_rows and not lengths:
        raise InputError(f"line {first_rows[0][0]:,} is not a word followed by numbers")
    words, vectors, dimensions, is_valid = [], [], mode(lengths or [0]), True
    for line, word, vector in chain(first_rows, starmap(parse_row, table)):
        if is_valid := len(vector) == dimensions:
            words.append(unescape_formula(word.strip(" ")))
            vectors.append(vector)
        else:
            file.skipped.add(rows.describe_malformed_row(line, dimensions), line)
    if not is_valid:
        file.skipped.validate(len(words))
        raise rows.make_truncation_error(line, dimensions)
    return WordVectors(words, np.array(vectors, np.float32))


def _infer_layout(head: list[list[str]]) -> tuple[bool, int, list[int]]:
    """Return whether there is a header, the word column, and the columns that are not values.

    The last are in descending order. They include a column of row numbers before the words.
    """
    body = head[1:] or head
    text_columns = [i for i in infer_column_types(body)[1] if not _is_list(get_cell(body[0], i))]
    word_column = text_columns[0] if text_columns else 0
    first_row = ["", *head[0]] if len(head[0]) == len(body[-1]) - 1 else head[0]  # R omits a name
    has_row_numbers = word_column and (word_column == 1 or not first_row[0].strip())
    excluded = {word_column, *([0] if has_row_numbers else [])}
    cells = [
        get_cell(first_row, word_column),
        *(c for i, c in enumerate(first_row) if i not in excluded),
    ]
    has_header = rows.is_table_header(cells, body[0])
    if has_header:
        excluded |= {
            i for i, name in enumerate(first_row) if normalize_column_name(name) in _METADATA_NAMES
        }
        excluded |= {  # annotations, such as a part of speech
            index
            for index in text_columns
            if not any(re.search(r"\d", get_cell(row, index)) for row in body)
        }
    return has_header, word_column, sorted(excluded, reverse=True)


def _is_list(cell: str) -> bool:
    """Return whether a cell is a list or array of numbers, as pandas writes one."""
    return bool(re.fullmatch(r"\[\s*-?\d.*\]", cell, re.DOTALL))


def _parse_vector(line: int, cells: list[str], name: str) -> np.ndarray:
    """Return the values of a row, or an empty array if any is not a number."""
    if len(cells) == 1 and _is_list(cell := cells[0].strip()):
        cells = cell[1:-1].replace(",", " ").split()
    with suppress(ValueError):
        return np.array(cells, np.float32)
    if not all(map(is_number, cells)):
        return np.empty(0, np.float32)
    return np.array(parse_numbers([(line, cell) for cell in cells], name), np.float32)


def _write_csv(data: WordVectors, stream: IO[bytes]) -> None:
    reject_words(data.words, r"[\0-\x08\x0b-\x1f]|\A | \Z", "CSV")
    if "NA" in data.words:
        log.warning("One word is 'NA'. In R, pass na.strings = character() to read.csv.")
    header = ["word", *(f"d{column + 1}" for column in range(data.dimensions))]
    prefixes = [b'"%s",' % escape_formula(word).replace('"', '""').encode() for word in data.words]
    stream.write(",".join(header).encode() + b"\n")
    stream.writelines(rows.format_lines(data, prefixes, b","))


CSV = VectorFormat("csv", ".csv", _detect_table, _read_table, _write_csv)
