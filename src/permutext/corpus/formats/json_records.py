"""JSON Lines, and JSON documents: an array of records, or one or more objects."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from permutext.corpus.detection import NotTextError
from permutext.corpus.formats.columns import DEFAULT_TEXT_COLUMN
from permutext.corpus.formats.json_fields import (
    MissingFieldError,
    NumberedObject,
    read_object_records,
)
from permutext.corpus.formats.lines import iter_numbered_lines
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Document, Record
from permutext.errors import InputError
from permutext.io import encoding
from permutext.io.streams import ByteStream, split_suffixes

_JSON_LINES_HINT = "JSON Lines has one record on each line. For an array, pass --format json."
_NON_WHITESPACE = re.compile(r"[^ \t\n\ufeff]")
_MAX_TOKEN_LENGTH = 16  # a syntax error this close to the end of the buffer may be a split token


class _NoTextFieldError(NotTextError):
    """A JSON document without text, such as a configuration file, which a directory may contain."""

    message = ""

    def __str__(self) -> str:
        return self.message


def read_json_lines(stream: ByteStream, options: ReadOptions) -> Iterator[Record | Document]:
    """Yield a record for each line."""
    objects = parse_json_lines(iter_numbered_lines(stream, options), stream.name)
    if options.rules.rules > 1 and split_suffixes(stream.name)[0] == ".json":
        head = list(islice(objects, 2))
        if len(head) == 1:  # A minified document, which may be a configuration file
            return _read_document_records(iter(head), stream.name, options)
        objects = chain(head, objects)
    return read_object_records(_transpose_frame(objects), stream.name, options)


def read_json_document(stream: ByteStream, options: ReadOptions) -> Iterator[Record | Document]:
    """Yield a record for each top-level object, and for each element of a top-level array."""
    blocks = encoding.decode_stream(stream, stream.name, options.encoding, options.errors)
    objects = (
        (line, value if type(value) is dict else {DEFAULT_TEXT_COLUMN: value})
        for line, value in _ValueParser(blocks, stream.name)
    )
    return _read_document_records(objects, stream.name, options)


def _read_document_records(
    objects: Iterator[NumberedObject], name: str, options: ReadOptions
) -> Iterator[Record | Document]:
    try:
        yield from read_object_records(_transpose_frame(objects), name, options)
    except MissingFieldError as error:
        if options.column is None:
            skippable_error = _NoTextFieldError(name, "JSON without a text field")
            skippable_error.message = str(error)
            raise skippable_error from None
        raise


def _transpose_frame(objects: Iterator[NumberedObject]) -> Iterator[NumberedObject]:
    """Convert the default layout of pandas' `to_json`, {column: {index: value}}, to records."""
    for line, record in objects:
        columns = [value for value in record.values() if isinstance(value, dict)]
        is_frame = columns and len(columns) == len(record) and all(map(str.isdecimal, columns[0]))
        if (
            is_frame
            and columns[0]
            and all(column.keys() == columns[0].keys() for column in columns)
        ):
            for index in columns[0]:
                yield line, dict(zip(record, [column[index] for column in columns], strict=True))
        else:
            yield line, record
            yield from objects


class _ValueParser:
    """Iterates over (line number, value), buffering one top-level value or array element."""

    def __init__(self, blocks: Iterator[str], name: str) -> None:
        self._blocks, self._name = blocks, name
        self._buffer, self._offset, self._line = "", 0, 1
        self._decode = json.JSONDecoder(strict=False).raw_decode

    def __iter__(self) -> Iterator[tuple[int, object]]:
        while character := self._peek():
            if character != "[":
                yield self._line, self._parse_value()
                continue
            self._offset += 1
            while self._peek() != "]":
                yield self._line, self._parse_value()
                if (character := self._peek()) == ",":
                    self._offset += 1
                elif character != "]":
                    raise self._make_error("Expecting ',' or ']'", self._offset)
            self._offset += 1

    def _peek(self) -> str:
        """Skip whitespace, and return the next character, or "" at the end of the stream."""
        while not (match := _NON_WHITESPACE.search(self._buffer, self._offset)):
            self._advance(len(self._buffer))
            if not self._extend_buffer():
                return ""
        self._advance(match.start())
        return match[0]

    def _parse_value(self) -> object:
        while True:
            try:
                value, end = self._decode(self._buffer, self._offset)
            except json.JSONDecodeError as error:
                is_near_end = len(self._buffer) - error.pos <= _MAX_TOKEN_LENGTH
                may_continue = is_near_end or error.msg.startswith("Unterminated string")
                if not (may_continue and self._extend_buffer()):
                    raise self._make_error(error.msg, error.pos) from None
            except (ValueError, RecursionError) as error:
                raise self._make_error(str(error), self._offset) from None
            else:
                if len(self._buffer) - end > _MAX_TOKEN_LENGTH or not self._extend_buffer():
                    self._advance(end)
                    return value

    def _advance(self, offset: int) -> None:
        self._line += self._buffer.count("\n", self._offset, offset)
        self._offset = offset

    def _extend_buffer(self) -> bool:
        """Quadruple the unparsed text, so that retries take linear time. False at the end."""
        size = len(self._buffer) - self._offset
        if size > encoding.MAX_RECORD_LENGTH:
            raise encoding.make_record_size_error(self._name, f"line {self._line:,}")
        blocks, remaining = [], min(3 * size, encoding.MAX_RECORD_LENGTH - size)
        for block in filter(None, self._blocks):
            blocks.append(block)
            if (remaining := remaining - len(block)) < 0:
                break
        if blocks:
            self._buffer, self._offset = "".join([self._buffer[self._offset :], *blocks]), 0
        return bool(blocks)

    def _make_error(self, cause: str, offset: int) -> InputError:
        line = self._line + self._buffer.count("\n", self._offset, offset)
        context = self._buffer[offset : offset + 40]
        location = f"before {context!r}" if context else "at the end of the file"
        return InputError(f"{self._name}, line {line:,} is not valid JSON ({cause}), {location}.")


def parse_json_lines(lines: Iterable[tuple[int, str]], name: str) -> Iterator[NumberedObject]:
    """Parse each nonblank line as an object. A JSON string becomes the value of "text"."""
    decode = json.JSONDecoder(strict=False).raw_decode
    for number, line in lines:
        if not (line := line.strip(" \t\ufeff")):
            continue
        try:
            record, end = decode(line)
            if end < len(line):
                raise json.JSONDecodeError("Extra data", line, end)
        except (ValueError, RecursionError) as error:
            cause = str(error).replace("line 1 column", "column").partition(" (char")[0]
            raise InputError(
                f"{name}, line {number:,} is not valid JSON ({cause}): {line[:40]!r}. "
                + _JSON_LINES_HINT
            ) from None
        if type(record) is str:
            record = {DEFAULT_TEXT_COLUMN: record}
        elif type(record) is not dict:
            raise InputError(
                f"{name}, line {number:,}: expected a JSON object, not {line[:40]!r}. "
                + _JSON_LINES_HINT
            )
        yield number, record
