"""The text and binary formats of the Java package Semantic Vectors."""

import re
from itertools import starmap
from typing import IO

import numpy as np

from permutext.errors import InputError
from permutext.vector_formats import rows
from permutext.vector_formats.base import VectorFile, VectorFormat, WordVectors

_TEXT_MAGIC = re.compile(rb"-(vectortype|dimension) ")
_BINARY_MAGIC = re.compile(rb"[\x80-\xff]?[\0-\x7f]-(vectortype|dimension) ")


def _read_text(file: VectorFile) -> WordVectors:
    lines = rows.iter_nonblank_lines(file)
    dimensions = _parse_dimensions(next(lines)[1])

    def split_word(line_number: int, line: bytes) -> rows.TextRow:
        word = line.rsplit(b"|", dimensions)[0]
        return line_number, word, line[len(word) + 1 :]

    return rows.parse_text_rows(file, starmap(split_word, lines), dimensions, "|")


def _read_binary(file: VectorFile) -> WordVectors:
    dimensions = _parse_dimensions(_read_lucene_string(file.stream) or b"")
    words, values = [], bytearray()
    while (word := _read_lucene_string(file.stream)) is not None:
        words.append(word)
        values += rows.read_exactly(file.stream, 4 * dimensions)
    return rows.decode_words(file, words, np.frombuffer(values, ">f4").reshape(-1, dimensions))


def _parse_dimensions(header: bytes) -> int:
    flags = dict(re.findall(rb"-(\w+) (\w+)", header))
    vector_type = flags.get(b"vectortype", b"REAL").decode().upper()
    if vector_type != "REAL":
        raise InputError(f"its vectors are {vector_type}, and only REAL ones have cosines")
    if not re.fullmatch(rb"[1-9]\d{0,8}", flags.get(b"dimension", b"")):
        raise InputError("its header declares no dimension")
    return int(flags[b"dimension"])


def _read_lucene_string(stream: IO[bytes]) -> bytes | None:
    """Read a varint length and that many bytes. Return None at the end of the file."""
    byte = stream.read(1)
    if not byte:
        return None
    length, shift = byte[0] & 127, 7
    while byte[0] > 127 and shift < 28:
        byte = rows.read_exactly(stream, 1)
        length, shift = length | (byte[0] & 127) << shift, shift + 7
    return rows.read_exactly(stream, length)


TEXT = VectorFormat("semantic-vectors", detect=_TEXT_MAGIC.match, read=_read_text)
BINARY = VectorFormat("semantic-vectors-binary", detect=_BINARY_MAGIC.match, read=_read_binary)
