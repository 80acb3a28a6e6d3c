"""The four formats of the Java package S-Space: text or binary, dense or sparse."""

import re
import struct
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

import numpy as np

from permutext.errors import InputError
from permutext.vector_formats import rows
from permutext.vector_formats.base import VectorFile, VectorFormat, WordVectors

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MAGIC = re.compile(rb"\0s\0[0-3]")
_SPARSE_ENTRY = np.dtype([("column", ">i4"), ("value", ">f8")])


def _read_sspace(file: VectorFile) -> WordVectors:
    is_sparse, is_binary = map(bool, divmod(int(file.stream.read(4)[3:]), 2))
    return _read_binary(file, is_sparse) if is_binary else _read_text(file, is_sparse)


def _validate_shape(row_count: int, dimensions: int) -> None:
    if row_count < 0 or not 0 < dimensions < 2**31:
        raise InputError(f"its header declares the invalid shape ({row_count}, {dimensions})")


def _read_text(file: VectorFile, is_sparse: bool) -> WordVectors:
    lines = rows.iter_nonblank_lines(file)
    row_count, dimensions = map(int, next(lines, (0, b""))[1].split())
    _validate_shape(row_count, dimensions)
    text_rows = [(number, *line.rpartition(b"|")[::2]) for number, line in lines]
    rows.validate_row_count(file, len(text_rows), row_count)
    if not is_sparse:
        return rows.parse_text_rows(file, text_rows, dimensions)
    entries = [_parse_sparse_entries(number, text) for number, _, text in text_rows]
    words = [word for _, word, _ in text_rows]
    return rows.decode_words(file, words, _build_sparse_matrix(entries, dimensions))


def _read_binary(file: VectorFile, is_sparse: bool) -> WordVectors:
    row_count, dimensions = struct.unpack(">ii", rows.read_exactly(file.stream, 8))
    _validate_shape(row_count, dimensions)
    records = list(_iter_binary_records(file.stream, row_count, dimensions, is_sparse))
    words, values = [word for word, _ in records], [row for _, row in records]
    if is_sparse:
        return WordVectors(words, _build_sparse_matrix(values, dimensions))
    return WordVectors(words, np.array(values, np.float32))


def _iter_binary_records(
    stream: IO[bytes], row_count: int, dimensions: int, is_sparse: bool
) -> Iterator[tuple[str, np.ndarray]]:
    for _ in range(row_count):
        # Java's modified UTF-8 encodes NUL as two bytes, and each surrogate separately.
        word_length = int.from_bytes(rows.read_exactly(stream, 2))
        raw = rows.read_exactly(stream, word_length).replace(b"\xc0\x80", b"\0")
        word = raw.decode(errors="surrogatepass").encode("utf-16", "surrogatepass").decode("utf-16")
        if is_sparse:
            size = int.from_bytes(rows.read_exactly(stream, 4)) * _SPARSE_ENTRY.itemsize
            yield word, np.frombuffer(rows.read_exactly(stream, size), _SPARSE_ENTRY)
        else:
            values = np.frombuffer(rows.read_exactly(stream, 8 * dimensions), ">f8")
            yield word, values.astype(np.float32)
    if stream.read(1):
        raise InputError(f"it has data after the {row_count:,} vector(s) that its header declares")


def _parse_sparse_entries(line_number: int, text: bytes) -> np.ndarray:
    fields = text.split(b",") if text else []
    try:
        entries = np.empty(len(fields) // 2, _SPARSE_ENTRY)
        entries["column"] = [int(field) for field in fields[::2]]
        entries["value"] = [float(field) for field in fields[1::2]]
        if len(fields) % 2 == 0:
            return entries
    except ValueError, OverflowError:
        pass
    raise InputError(f"line {line_number:,} is not a word followed by (column, value) pairs")


def _build_sparse_matrix(row_entries: list[np.ndarray], dimensions: int) -> csr_array:
    from scipy.sparse import coo_array

    entries = np.concatenate([np.empty(0, _SPARSE_ENTRY), *row_entries])
    row_indices = np.repeat(
        np.arange(len(row_entries), dtype=np.int32), list(map(len, row_entries))
    )
    coordinates = row_indices, entries["column"].astype(np.int32)
    shape = len(row_entries), dimensions
    return coo_array((entries["value"].astype(np.float32), coordinates), shape).tocsr()


SSPACE = VectorFormat("sspace", detect=_MAGIC.match, read=_read_sspace)
