"""The word2vec text and binary formats, and GloVe's, which is the text without its header."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

import numpy as np

from permutext.errors import InputError
from permutext.vector_formats import rows
from permutext.vector_formats.base import VectorFile, VectorFormat, WordVectors
from permutext.vector_formats.escaping import replace_separators

CHUNK_BYTES = 1 << 18
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d{1,12})[ \t]+([1-9]\d{0,8})[ \t\r]*\n")


def _detect_text(head: bytes) -> bool:
    if not (header := _HEADER.match(head)):
        return False
    first_line = _get_first_line(head[header.end() :])
    if first_line.partition(b" ")[2].isascii() and not rows.CONTROL_BYTE.search(head):
        return True
    return len(first_line.split()) == int(header[2]) + 1 and _detect_glove(first_line)


def _detect_glove(head: bytes) -> bool:
    """Return whether the first line is a word followed by space-separated numbers."""
    first_line = _get_first_line(head)
    fields = first_line.split()
    return b" " in first_line and len(fields) > 1 and all(map(rows.is_float, fields[1:]))


def _get_first_line(content: bytes) -> bytes:
    return content.lstrip().split(b"\n", 1)[0]


def _read_text(file: VectorFile) -> WordVectors:
    lines = rows.iter_nonblank_lines(file)
    row_count, dimensions = map(int, next(lines)[1].split())
    data = rows.parse_text_rows(file, _split_words(lines, dimensions), dimensions)
    rows.validate_row_count(file, len(data.words) + file.skipped.count, row_count)
    return data


def _read_glove(file: VectorFile) -> WordVectors:
    lines = rows.iter_nonblank_lines(file)
    first_line = next(lines)
    dimensions = len(first_line[1].split()) - 1
    return rows.parse_text_rows(
        file, _split_words(chain([first_line], lines), dimensions), dimensions
    )


def _split_words(lines: Iterable[tuple[int, bytes]], dimensions: int) -> Iterator[rows.TextRow]:
    for line_number, line in lines:
        word, numbers, *_ = *line.split(None, 1), b""
        if numbers.count(b" ") >= dimensions:  # published GloVe files have words such as ". . ."
            phrase = line.rsplit(None, dimensions)[0]
            if not rows.is_float(phrase.split()[-1]):
                word, numbers = phrase, line[len(phrase) :]
        elif line[:1].isspace() and len(line.split()) == dimensions:  # the word is whitespace
            word = numbers = b""
        yield line_number, word, numbers


def _read_binary(file: VectorFile) -> WordVectors:
    row_count, dimensions = map(int, next(filter(bytes.strip, file.stream)).split())
    rows.validate_row_size(row_bytes := 4 * dimensions)
    vectors = np.empty((row_count + 1, dimensions), "<f4")  # the header may be off by one
    buffer = vectors.reshape(-1).view(np.uint8).data
    pattern = re.compile(rb"\n?([^ ]*) (.{%d})|(.+)" % row_bytes, re.DOTALL)
    words: list[bytes] = []
    remainder = b""
    while chunk := file.stream.read(max(CHUNK_BYTES, len(remainder))):
        records = pattern.findall(remainder + chunk)
        remainder = records.pop()[2] if records[-1][2] else b""
        rows.validate_row_size(len(remainder))
        offset = len(words) * row_bytes
        words += [record[0] for record in records]
        if len(words) > len(vectors):
            break
        buffer[offset : len(words) * row_bytes] = b"".join([record[1] for record in records])
    if remainder.strip() and len(words) <= len(vectors):
        raise InputError(
            f"it is truncated or corrupt after {len(words):,} of {row_count:,} vectors"
        )
    rows.validate_row_count(file, len(words), row_count)
    return rows.decode_words(file, words, vectors[: len(words)])


def _write_text(data: WordVectors, stream: IO[bytes]) -> None:
    stream.write(b"%d %d\n" % data.vectors.shape)
    stream.writelines(rows.format_lines(data, _encode_prefixes(data, "word2vec"), b" "))


def _write_glove(data: WordVectors, stream: IO[bytes]) -> None:
    stream.writelines(rows.format_lines(data, _encode_prefixes(data, "GloVe"), b" "))


def _write_binary(data: WordVectors, stream: IO[bytes]) -> None:
    prefixes = _encode_prefixes(data, "word2vec", b"\n")
    stream.write(b"%d %d" % data.vectors.shape)
    for row_range, block in data.iter_dense_blocks():
        parts = [b""] * (2 * len(block))
        parts[::2] = prefixes[row_range]
        parts[1::2] = block.astype("<f4", copy=False).view(f"V{block[0].nbytes}")[:, 0].tolist()
        stream.write(b"".join(parts))
    stream.write(b"\n")


def _encode_prefixes(data: WordVectors, format_name: str, lead: bytes = b"") -> list[bytes]:
    """Return `lead`, the UTF-8 word and a space, for each word."""
    words = replace_separators(data.words, " \t\n\r\v\f\0", format_name)
    return (lead + (" \0" + lead.decode()).join(words).encode() + b" ").split(b"\0")


TEXT = VectorFormat("word2vec", ".vec", _detect_text, _read_text, _write_text)
BINARY = VectorFormat("word2vec-binary", ".bin", _HEADER.match, _read_binary, _write_binary)
GLOVE = VectorFormat("glove", ".txt", _detect_glove, _read_glove, _write_glove)
