"""Where a file can be split into byte ranges that give the same records as the whole."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from permutext.corpus.detection import NotTextError, detect_format
from permutext.corpus.formats.json_fields import find_text_field
from permutext.corpus.formats.json_records import parse_json_lines
from permutext.corpus.formats.lines import iter_numbered_lines
from permutext.corpus.options import ReadOptions, TextRules
from permutext.corpus.sources import InputFile, open_input_file
from permutext.corpus.wrapping import SAMPLE_SIZE, Unwrapper, create_stream_unwrapper
from permutext.errors import InputError
from permutext.io.encoding import decode_sample
from permutext.io.streams import decompress_stream

LINE_END, BLANK_LINE = rb"\n", rb"\n[ \t\r]*\n"

# Formats whose readers treat each line on its own
_LINE_FORMATS = ("text", "numbered", "fasttext")
_BOUNDARY_CONTEXT_BYTES = 1 << 12


class _Layout(NamedTuple):
    format_name: str
    unwrapper: Unwrapper | None

    def get_pattern(self, boundary: bytes | None) -> bytes | None:
        if self.format_name not in _LINE_FORMATS:
            return None
        return BLANK_LINE if boundary and self.unwrapper else boundary


def get_split_pattern(
    file: InputFile, options: ReadOptions, rules: TextRules, boundary: bytes | None
) -> bytes | None:
    """Return a pattern after whose matches `file` can be split, or None if it must be read whole.

    Only local, uncompressed UTF-8 text can be split. `boundary` is the pattern that ends the
    model's unit of context.
    """
    layout = _detect_layout(file, replace(options, rules=rules))
    return layout.get_pattern(boundary) if layout else None


def can_split_at(
    file: InputFile, offset: int, options: ReadOptions, rules: TextRules, boundary: bytes | None
) -> bool:
    """Return whether the bytes before and after `offset` give the records of the whole `file`.

    Unlike `get_split_pattern`, this treats the first part as a file of its own, as it was before
    the rest was appended. It also accepts JSON Lines.
    """
    options, prefix = replace(options, rules=rules), file._replace(start=0, stop=offset)
    layout, prefix_layout = _detect_layout(file, options), _detect_layout(prefix, options)
    if not (layout and prefix_layout) or layout.format_name != prefix_layout.format_name:
        return False
    pattern = LINE_END if layout.format_name == "jsonl" else layout.get_pattern(boundary)
    if pattern is None:
        return False
    if layout.format_name == "jsonl" and not _has_same_text_field(file, offset, options):
        return False
    if offset < SAMPLE_SIZE:  # The appended text is part of the sample that decides on wrapping.
        with open_input_file(prefix) as stream:
            text = decode_sample(stream, options.encoding, SAMPLE_SIZE)
        if _unwrap_words(text, layout.unwrapper) != _unwrap_words(text, prefix_layout.unwrapper):
            return False
    start = max(offset - _BOUNDARY_CONTEXT_BYTES, 0)
    with Path(file.location).open("rb") as raw_file:
        raw_file.seek(start)
        before, after = raw_file.read(offset - start), raw_file.read(_BOUNDARY_CONTEXT_BYTES)
    # The boundary may end at the offset, or lie in the white space around it.
    gap = before[len(before.rstrip()) :] + after[: len(after) - len(after.lstrip())]
    return re.search(pattern, gap) is not None


def select_leading_lines(file: InputFile, size: int, options: ReadOptions) -> InputFile | None:
    """Return the complete lines in the first `size` bytes of a plain or JSON Lines file."""
    layout = _detect_layout(file, options)
    if layout is None or layout.format_name not in ("text", "jsonl"):
        return None
    with Path(file.location).open("rb") as raw_file:
        stop = raw_file.read(size).rfind(b"\n") + 1
    return file._replace(stop=stop) if stop else None


def _has_same_text_field(file: InputFile, offset: int, options: ReadOptions) -> bool:
    """Return whether the JSON Lines records at 0 and at `offset` select the same field."""
    paths = set()
    for start in (0, offset):
        with open_input_file(file._replace(start=start, count_lines=False)) as stream:
            try:
                _, record = next(parse_json_lines(iter_numbered_lines(stream, options), file.name))
                paths.add(find_text_field(record, file.name, options))
            except InputError, StopIteration:
                return False
    return len(paths) == 1


def _unwrap_words(text: str, unwrapper: Unwrapper | None) -> list[list[str]]:
    text = unwrapper.unwrap_text(text) if unwrapper else text
    return [line.split() for line in text.split("\n")]


def _detect_layout(file: InputFile, options: ReadOptions) -> _Layout | None:
    """Return the layout of a local, uncompressed UTF-8 file, or None for any other file."""
    if options.encoding not in ("utf-8", "utf-8-sig") or not Path(file.location).is_file():
        return None
    with open_input_file(file._replace(start=0)) as stream:
        if decompress_stream(stream) is not stream:
            return None
        try:
            format_name = detect_format(stream, options)
        except NotTextError:
            return None
        unwrapper = create_stream_unwrapper(stream, options) if format_name == "text" else None
    return _Layout(format_name, unwrapper)
