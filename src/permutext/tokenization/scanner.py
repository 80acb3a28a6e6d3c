"""The compiled scanner: UTF-8 bytes to token spans and boundary markers."""

from typing import NamedTuple

import numpy as np

from permutext.algebra.hashing import PADDING_BYTES, hash_span
from permutext.runtime.jit import inline_kernel, internal_kernel, noalloc_kernel
from permutext.runtime.memory import get_scratch_buffer
from permutext.tokenization import character_classes as c
from permutext.tokenization.addresses import find_address_end
from permutext.tokenization.characters import (
    IS_ALPHANUMERIC,
    count_ascii_letters,
    decode_character,
    decode_character_inline,
    find_run_end,
)
from permutext.tokenization.config import MAX_WORD_LENGTH, TokenizerConfig
from permutext.tokenization.markup import find_tag_end, is_placeholder
from permutext.tokenization.unspaced import find_segmented_end, find_unspaced_end
from permutext.tokenization.word_rules import (
    extend_over_symbols,
    extend_word,
    find_elision_end,
    find_emoji_end,
    find_hashtag_end,
    find_word_end,
    is_abbreviation,
)

# Boundary markers in an array of word ids. The end of a document also ends a sentence.
SENTENCE_END, DOCUMENT_END = -1, -2

# After these bytes, no rule extends a word.
_IS_DELIMITER = np.array([chr(byte) in "\0\n\r ,;)!?" for byte in range(256)])


class ScanResult(NamedTuple):
    """Tokens and markers, in order."""

    keys: np.ndarray  # int64: the key of a token's spelling, or a marker
    starts: np.ndarray  # int32 offsets
    stops: np.ndarray
    invalid_offsets: np.ndarray  # offsets of bytes that are not UTF-8
    unspaced_count: int  # tokens that are single letters of a script without spaces


def scan_tokens(
    data: np.ndarray, mode: c.ScanMode, config: TokenizerConfig, splits_clauses: bool = False
) -> ScanResult:
    """Scan `data`. The result is in scratch buffers, which this thread's next call overwrites.

    With `splits_clauses`, punctuation between words also produces SENTENCE_END.
    """
    size = len(data) - PADDING_BYTES
    keys = get_scratch_buffer("keys", size, np.int64)
    starts, stops, invalid_offsets = (
        get_scratch_buffer(name, size, np.int32) for name in ("starts", "stops", "invalid")
    )
    line_end = 0 if config.wrapped else DOCUMENT_END if config.documents == "line" else SENTENCE_END
    blank_line = SENTENCE_END if config.documents == "file" else DOCUMENT_END
    classes = c.get_class_table(mode, config.rules)
    rules = config.rules if mode is c.ScanMode.RAW else 0
    count, invalid_count, unspaced_count = _scan_bytes(
        data, classes, rules, line_end, blank_line, splits_clauses, keys, starts, stops,
        invalid_offsets,
    )  # fmt: skip
    return ScanResult(
        keys[:count], starts[:count], stops[:count], invalid_offsets[:invalid_count], unspaced_count
    )


@noalloc_kernel
def _scan_bytes(
    data: np.ndarray,
    classes: np.ndarray,
    rules: int,  # the version of the built-in rules, or 0 for text that is already tokenized
    line_end: int,  # the marker for a line end, or 0
    blank_line: int,  # the marker for a blank line
    splits_clauses: bool,
    keys: np.ndarray,  # (bytes,) int64, output
    starts: np.ndarray,  # (bytes,) int32, output
    stops: np.ndarray,  # (bytes,) int32, output
    invalid_offsets: np.ndarray,  # (bytes,) int32, output
) -> tuple[np.int64, int, int]:
    """Return the numbers of tokens and markers, of invalid bytes, and of unspaced letters."""
    offset, count, invalid_count, unspaced_count = np.int64(0), np.int64(0), 0, 0
    previous_kind = np.int64(c.TEXT_END)
    after_terminator = False  # White space will end the sentence.
    is_blank_line = False
    skipped_punctuation = -1 if splits_clauses else ord(",")
    while offset < len(data) - PADDING_BYTES:
        while rules:  # Fast path: words of ASCII letters, followed by a space or a comma.
            run_start = offset
            offset, count, end = _scan_simple_words(data, offset, count, keys, starts, stops)
            has_comma = (
                end > offset and data[end] == skipped_punctuation and data[end + 1] == ord(" ")
            )
            if has_comma:
                keys[count], starts[count], stops[count] = hash_span(data, offset, end), offset, end
                offset, count = end + 2, count + 1
            if offset > run_start:
                after_terminator, is_blank_line, previous_kind = False, False, np.int64(c.SPACE)
            if not has_comma:
                break
        if offset == len(data) - PADDING_BYTES:
            break
        start = offset
        kind, offset = decode_character_inline(data, start, classes)
        if kind == c.MARK:
            continue
        is_token, marker = kind >= c.LETTER, 0
        if c.LETTER <= kind <= c.DIGIT:
            offset = find_word_end(data, start, classes)
            is_delimited = (
                _IS_DELIMITER[data[np.uint64(offset)]] and offset - start <= MAX_WORD_LENGTH
            )
            if rules and not is_delimited:
                offset = extend_word(data, start, offset, classes)
            if rules > 1 and offset - start <= MAX_WORD_LENGTH:
                prefix_end = start + count_ascii_letters(data, start)
                if start < prefix_end < offset and not IS_ALPHANUMERIC[data[np.uint64(prefix_end)]]:
                    offset = find_elision_end(data, start, prefix_end, classes) or offset
                if not is_delimited:
                    offset, is_token = _adjust_word(data, start, offset, classes, previous_kind)
        elif kind > c.DIGIT:
            if kind == c.KATAKANA:
                offset = find_run_end(data, start, classes, kind, len(data))
            elif (
                previous_kind <= c.TEXT_END
                or decode_character_inline(data, offset, classes)[0] == c.MARK
            ):
                offset = find_unspaced_end(data, start, classes, previous_kind)
            unspaced_count += kind == previous_kind == c.UNSPACED
            if (
                rules > 1
                and previous_kind < c.LETTER
                and not _IS_DELIMITER[data[np.uint64(offset)]]
            ):
                offset = find_segmented_end(data, start, offset, classes, previous_kind)
        elif c.EMOJI <= kind <= c.FLAG:
            offset, is_token = find_emoji_end(data, start, classes), True
        elif kind == c.SIGIL:
            if previous_kind != c.SIGIL and not c.LETTER <= previous_kind <= c.DIGIT:
                end = find_hashtag_end(data, offset, classes)
                if end:
                    offset, is_token, kind = end, True, np.int64(c.OTHER)
        elif kind == c.LESS_THAN:
            end, ends_sentence = find_tag_end(data, offset, classes)
            if end:
                offset, kind = end, np.int64(c.OTHER)
                marker = SENTENCE_END if ends_sentence or after_terminator else 0
        if is_token:
            slot = np.uint64(count)
            keys[slot], starts[slot], stops[slot] = hash_span(data, start, offset), start, offset
            count += 1
            after_terminator, is_blank_line, previous_kind = False, False, kind
            if data[np.uint64(offset)] == ord(".") and is_abbreviation(
                data, start, offset, classes
            ):
                offset, previous_kind = offset + 1, np.int64(c.OTHER)
            continue
        if kind == c.SENTENCE_BREAK or (after_terminator and kind <= c.LINE_END):
            marker = SENTENCE_END
        if splits_clauses and kind > c.INVALID and kind != c.APOSTROPHE:
            is_hyphen = data[start] == ord("-") and previous_kind >= c.LETTER
            marker = marker if is_hyphen else SENTENCE_END
        if kind == c.LINE_END:
            offset += data[start] == ord("\r") and data[offset] == ord("\n")
            line_marker = blank_line if is_blank_line else line_end
            marker = line_marker if line_marker < marker else marker
        elif kind == c.TEXT_END:
            marker = DOCUMENT_END
        elif kind == c.INVALID:
            invalid_offsets[invalid_count] = start
            invalid_count += 1
        if marker:
            keys[count], starts[count], stops[count] = marker, start, start
            count += 1
        after_terminator = c.PERIOD <= kind <= c.TERMINATOR or (
            after_terminator and c.CLOSING_PUNCTUATION <= kind <= c.APOSTROPHE
        )
        is_blank_line = kind == c.LINE_END or (is_blank_line and kind == c.SPACE)
        previous_kind = kind
    return count, invalid_count, unspaced_count


@inline_kernel
def _scan_simple_words(
    data: np.ndarray,
    offset: int,
    count: int,
    keys: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
) -> tuple[int, int, int]:
    """Append words of ASCII letters that a space follows.

    Return the new offset and count, and the end of any letters at that offset.
    """
    while True:
        end = offset + count_ascii_letters(data, offset)
        if end == offset + 8:
            end += count_ascii_letters(data, end)
        if end == offset or data[np.uint64(end)] != ord(" "):
            return offset, count, end
        slot = np.uint64(count)
        keys[slot], starts[slot], stops[slot] = hash_span(data, offset, end), offset, end
        offset, count = end + 1, count + 1


@internal_kernel
def _adjust_word(
    data: np.ndarray, start: int, end: int, classes: np.ndarray, previous_kind: int
) -> tuple[int, bool]:
    """Apply the rules that depend on the character after a word.

    Return the new end, and whether the span is a token, as opposed to an address or placeholder.
    """
    byte = data[end]
    if byte >= 0x80:
        if previous_kind < c.LETTER and decode_character(data, end, classes)[0] > c.DIGIT:
            end = find_segmented_end(data, start, end, classes, previous_kind)
        return end, True
    if (byte == ord("]") or byte == ord("-")) and is_placeholder(data, start, end):
        return end, False
    if byte == ord(":") or IS_ALPHANUMERIC[data[end + 1]]:
        address_end, is_domain_name = find_address_end(data, start, end, classes)
        if address_end:
            return address_end, is_domain_name
    return extend_over_symbols(data, start, end, classes), True
