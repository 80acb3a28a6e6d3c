"""Decoding and classification of single characters, for the scanner's kernels.

In all of the scanner's kernels, `data` is uint8 and ends with PADDING_BYTES NULs, `classes` is the
uint8 table of `get_class_table`, and a `kind` is one of its character classes.
"""

import inspect

import numpy as np

from permutext.runtime.jit import count_trailing_zeros, inline_kernel, internal_kernel, load_uint64
from permutext.tokenization import character_classes as c
from permutext.tokenization.entities import decode_entity

_EACH_BYTE = np.uint64(0x0101010101010101)


def build_byte_set(punctuation: str) -> np.ndarray:
    """Return a mask over byte values of the ASCII letters and digits, and of `punctuation`."""
    return np.array([bytes([byte]).isalnum() or chr(byte) in punctuation for byte in range(256)])


IS_ALPHANUMERIC = build_byte_set("")


@inline_kernel
def read_byte(data: np.ndarray, offset: int) -> np.int64:
    """Return `data[offset]`, without the check for a negative index."""
    return np.int64(data[np.uint64(offset)])


@inline_kernel
def decode_character_inline(
    data: np.ndarray, offset: int, classes: np.ndarray
) -> tuple[np.int64, np.int64]:
    """Return the class of the character or entity at `offset`, and the offset of the next one."""
    first = read_byte(data, offset)
    if first < 0x80:
        kind = read_byte(classes, first)
        if kind != c.AMPERSAND:
            return kind, np.int64(offset + 1)
        code_point, end = decode_entity(data, offset)
    else:
        second, third = read_byte(data, offset + 1) ^ 0x80, read_byte(data, offset + 2) ^ 0x80
        if first < 0xE0:
            code_point, end = (first & 0x1F) << 6 | second, offset + 2
            is_valid = first >= 0xC2 and second < 64
        elif first < 0xF0:
            code_point, end = (first & 0x0F) << 12 | second << 6 | third, offset + 3
            is_valid = second | third < 64 and code_point >= 0x800 and code_point >> 11 != 0x1B
        else:
            fourth = read_byte(data, offset + 3) ^ 0x80
            code_point, end = (first & 0x0F) << 18 | second << 12 | third << 6 | fourth, offset + 4
            is_valid = second | third | fourth < 64 and 0x10000 <= code_point <= 0x10FFFF
        if not is_valid:
            return np.int64(c.INVALID), np.int64(offset + 1)
    index = code_point if code_point < c.CODE_POINT_COUNT else c.CODE_POINT_COUNT
    return read_byte(classes, index), np.int64(end)


# The same function without forced inlining, for rules that rarely apply.
decode_character = internal_kernel(inspect.unwrap(decode_character_inline))


@inline_kernel
def count_ascii_letters(data: np.ndarray, offset: int) -> int:
    """Return the number of consecutive ASCII letters at `offset`, at most 8."""
    bits = load_uint64(data, offset)
    lower = (bits | _EACH_BYTE * np.uint64(0x20)) & _EACH_BYTE * np.uint64(0x7F)
    from_a, past_z = lower + _EACH_BYTE * np.uint64(0x1F), lower + _EACH_BYTE * np.uint64(0x05)
    non_letters = (~from_a | past_z | bits) & _EACH_BYTE * np.uint64(0x80)
    bit_count: int = count_trailing_zeros(non_letters)
    return bit_count >> 3


@internal_kernel
def find_run_end(
    data: np.ndarray, offset: int, classes: np.ndarray, kind: int, max_length: int
) -> int:
    """Skip at most `max_length` characters of one class, and their marks."""
    while True:
        next_kind, next_offset = decode_character_inline(data, offset, classes)
        max_length -= next_kind == kind
        if max_length < 0 or (next_kind != kind and next_kind != c.MARK):
            return offset
        offset = next_offset
