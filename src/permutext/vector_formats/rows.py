"""Parsing and formatting the rows of vector files."""

import io
import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import batched, chain
from typing import IO, TYPE_CHECKING

import numpy as np
import orjson

from permutext.errors import InputError
from permutext.io.run_limit import RunLimitedReader
from permutext.io.streams import BUFFER_BYTES, ByteStream
from permutext.io.tables.header import detect_header, normalize_column_name
from permutext.runtime.logging import log
from permutext.vector_formats.base import BLOCK_ENTRIES, VectorFile, WordVectors
from permutext.vector_formats.truncation import TruncationCheckingReader

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type TextRow = tuple[int, bytes, bytes]  # line number, word, numbers

MAX_ROW_BYTES = 1 << 24  # over a million dimensions
_WORD_COLUMN_NAMES = ("word", "words", "token", "tokens", "term", "vocab")
CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1f]")


def format_lines(data: WordVectors, prefixes: Sequence[bytes], separator: bytes) -> Iterator[bytes]:
    """Yield blocks of lines: each prefix, then its vector in the shortest round-trip digits."""
    for rows, block in data.iter_dense_blocks():
        text = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
        vectors = text.replace(b",", separator).split(b"]" + separator + b"[")
        yield b"\n".join(map(bytes.__add__, prefixes[rows], vectors, strict=True)) + b"\n"


def parse_text_rows(
    file: VectorFile, rows: Iterable[TextRow], dimensions: int, separator: str | None = None
) -> WordVectors:
    """Parse rows of `dimensions` numbers, split at `separator` or else at whitespace.

    Malformed rows go to `file.skipped`. An incomplete last row is an error.
    """
    words: list[bytes] = []
    blocks = [np.empty((0, dimensions), np.float32)]
    last_row, is_last_valid = (0, b"", b""), True
    for batch in batched(rows, max(1, 4 * BLOCK_ENTRIES // dimensions), strict=False):
        last_row = batch[-1]
        values = _parse_values([numbers for _, _, numbers in batch], dimensions, separator)
        is_last_valid = values is not None
        if values is not None:
            words += [word for _, word, _ in batch]
            blocks.append(values)
            continue
        for line, word, numbers in batch:
            values = _parse_values([numbers], dimensions, separator)
            is_last_valid = values is not None
            if values is not None:
                words.append(word)
                blocks.append(values)
            else:
                file.skipped.add(describe_malformed_row(line, dimensions), line)
    if not is_last_valid and last_row[1]:
        file.skipped.validate(len(words))
        raise make_truncation_error(last_row[0], dimensions)
    return decode_words(file, words, np.concatenate(blocks))


def describe_malformed_row(line: int, dimensions: int) -> str:
    """Describe a row that does not parse, for a message."""
    return f"line {line:,} is not a word followed by {dimensions:,} numbers"


def make_truncation_error(line: int, dimensions: int) -> InputError:
    """Build the error for a malformed last row."""
    return InputError(f"{describe_malformed_row(line, dimensions)}, so the file may be truncated")


def _parse_values(
    lines: Sequence[bytes], dimensions: int, separator: str | None
) -> np.ndarray | None:
    """Return float32 (lines, dimensions), or None if any line is malformed."""
    if not all(lines):
        return None
    try:
        values = np.loadtxt(lines, np.float32, None, separator, ndmin=2)
    except ValueError:
        return None
    return values if values.shape == (len(lines), dimensions) else None


def is_float(field: bytes) -> bool:
    """Return whether `float` accepts `field`."""
    try:
        float(field)
    except ValueError:
        return False
    return True


def is_table_header(cells: list[str], next_row: Sequence[str]) -> bool:
    """Return whether `cells`, a word cell followed by value cells, is a header above `next_row`."""
    # pandas numbers its columns from 0, after an index of any name.
    is_numbered = cells[1:4] == ["0", "1", "2"] and any("." in cell for cell in next_row[1:])
    is_named = is_numbered or normalize_column_name(cells[0]) in _WORD_COLUMN_NAMES
    return detect_header(cells, range(1, len(cells)), is_named) is not False


def strip_bom(content: bytes) -> bytes:
    """Remove a leading UTF-8 byte-order mark."""
    return content.removeprefix(BOM_UTF8)


def open_text_stream(file: VectorFile, terminators: bytes = b"\n") -> IO[bytes]:
    """Return the rest of the file, as a stream that raises on a line above `MAX_ROW_BYTES`."""
    message = f"it has a line of more than {MAX_ROW_BYTES:,} bytes"
    reader = RunLimitedReader(file.stream, terminators, MAX_ROW_BYTES, message)
    return io.BufferedReader(ByteStream(TruncationCheckingReader(reader), file.name), BUFFER_BYTES)


def iter_nonblank_lines(file: VectorFile) -> Iterator[tuple[int, bytes]]:
    """Yield (line number, right-stripped line) for the rest of the file."""
    stream = open_text_stream(file)
    lines: Iterable[bytes] = chain([strip_bom(stream.readline())], stream)
    return (row for row in enumerate(map(bytes.rstrip, lines), 1) if row[1])


def read_exactly(stream: IO[bytes], size: int) -> bytes:
    """Read `size` bytes of one row, or raise `InputError`."""
    validate_row_size(size)
    data = stream.read(size)
    if len(data) < size:
        raise InputError("it is truncated in the middle of a vector")
    return data


def validate_row_size(size: int) -> None:
    """Raise `InputError` if a binary row of `size` bytes exceeds `MAX_ROW_BYTES`."""
    if size > MAX_ROW_BYTES:
        raise InputError(f"it has a row of more than {MAX_ROW_BYTES:,} bytes")


def decode_words(
    file: VectorFile, words: list[bytes], vectors: np.ndarray | csr_array
) -> WordVectors:
    """Decode `words` in `file.encoding`. Rows whose word does not decode go to `file.skipped`."""
    with suppress(UnicodeDecodeError):
        return WordVectors([word.decode(file.encoding) for word in words], vectors)
    decoded: list[str] = []
    invalid_rows: list[int] = []
    for index, word in enumerate(words):
        try:
            decoded.append(word.decode(file.encoding))
        except UnicodeDecodeError:
            problem = f"the word {word[:40]!r} of row {index + 1:,} is not {file.encoding.upper()}"
            file.skipped.add(
                problem + ("" if invalid_rows else f" ({describe_conversion(file)})"), len(words)
            )
            decoded.append("")
            invalid_rows.append(index)
    return WordVectors(decoded, vectors).drop_rows(invalid_rows)


def describe_conversion(file: VectorFile) -> str:
    """Return the advice for a file that may have another encoding."""
    command = shlex.join(["permutext", "export", file.name, "utf8.npz", "--encoding", "cp1252"])
    return f"convert a file in another encoding as in: {command}"


def validate_row_count(file: VectorFile, actual: int, declared: int) -> None:
    """Raise `InputError` if the header declares another number of rows.

    Some tools miscount by one, which is only a warning unless the file is tiny.
    """
    if abs(actual - declared) == 1 and min(actual, declared) >= 3:
        log.warning(f"{file.name} has {actual:,} rows, but its header declares {declared:,}.")
    elif actual > declared:
        raise InputError(
            f"it contains more than the {declared:,} vector(s) that its header declares"
        )
    elif actual < declared:
        raise InputError(
            f"it contains {actual:,} complete vector(s), but its header declares {declared:,}"
        )
