"""The rules that find the end of a word, hashtag, mention or emoji."""

import numpy as np

from permutext.runtime.jit import inline_kernel, internal_kernel
from permutext.tokenization import character_classes as c
from permutext.tokenization.characters import (
    build_byte_set,
    count_ascii_letters,
    decode_character,
    decode_character_inline,
    find_run_end,
    read_byte,
)
from permutext.tokenization.config import MAX_WORD_LENGTH
from permutext.tokenization.name_tables import build_name_table, find_name

ABBREVIATIONS = (
    "mr mrs ms messrs mme mlle dr prof st mt jr sr gen col lt sgt capt gov sen rev hon "
    "vs cf approx vol pp inc ltd corp jan feb aug sept oct nov dec bzw"
)
# French, Italian and Catalan words that end in an apostrophe before a vowel.
ELIDED_WORDS = (
    "c d j l m n s t v qu jusqu lorsqu puisqu quoiqu all anch bell buon ch ciascun coll com cos "
    "dall degl dell dev dov gl grand mezz nell nessun qual qualcos quand quant quell quest sant "
    "senz sull tutt un"
)
MAX_UNSPACED_HASHTAG_LETTERS = 16

_ABBREVIATIONS = build_name_table(ABBREVIATIONS.split())
_ELIDED_WORDS = build_name_table(ELIDED_WORDS.split())
_PLUS_PLUS_NAMES = build_name_table(["c", "g", "j", "vc", "clang", "libc", "libstdc", "notepad"])
_SHARP_NAMES = build_name_table("abcdefgjq")  # programming languages and musical notes
_IS_BASE64 = build_byte_set("+/=_-")
_IS_CONSONANT = np.array([chr(byte).lower() in "bcdfgjklmnpqrstvwxz" for byte in range(256)])


@inline_kernel
def find_word_end(data: np.ndarray, offset: int, classes: np.ndarray) -> int:
    """Skip letters, digits and marks, joined across ' and _, and between digits across . and ,"""
    after_digit = False
    while True:
        if read_byte(data, offset) < 0x80:
            letter_count = count_ascii_letters(data, offset)
            offset, after_digit = offset + letter_count, after_digit and letter_count == 0
            if letter_count == 8:
                continue
        kind, next_offset = decode_character_inline(data, offset, classes)
        if c.APOSTROPHE <= kind <= (c.PERIOD if after_digit else c.JOINER):
            min_kind = c.LETTER if kind <= c.JOINER else c.DIGIT
            if not min_kind <= decode_character(data, next_offset, classes)[0] <= c.DIGIT:
                return offset
        elif not c.MARK <= kind <= c.DIGIT:
            return offset
        offset, after_digit = next_offset, kind == c.DIGIT


@internal_kernel
def extend_word(data: np.ndarray, start: int, end: int, classes: np.ndarray) -> int:
    """Extend a word to the end of a long run of base64, or of an acronym such as U.S.A."""
    offset = start
    while _IS_BASE64[data[offset]]:
        offset += 1
    if offset - start > MAX_WORD_LENGTH:
        return offset
    if end == start + 1 and count_ascii_letters(data, start):
        while data[end] == ord(".") and count_ascii_letters(data, end + 1):
            if c.MARK <= decode_character(data, end + 2, classes)[0] <= c.DIGIT:
                break
            end += 2
    return end


@internal_kernel
def extend_over_symbols(data: np.ndarray, start: int, end: int, classes: np.ndarray) -> int:
    """Extend a word over the signs of c++ and c#, or the quotation mark in a Hebrew acronym."""
    if data[end] == ord('"'):
        if end - start > 1 and 0xD6 <= data[end - 2] <= 0xD7 and data[end + 1] == 0xD7:
            run_end = find_run_end(data, end + 1, classes, np.int64(c.LETTER), len(data))
            return run_end if run_end > end + 1 else end
    elif data[end] == ord("#"):
        if not c.LETTER <= decode_character(data, end + 1, classes)[0] <= c.DIGIT:
            return end + (find_name(_SHARP_NAMES, data, start, end, np.bool_(True)) >= 0)
    elif data[end] == data[end + 1] == ord("+"):
        return end + 2 * (find_name(_PLUS_PLUS_NAMES, data, start, end, np.bool_(True)) >= 0)
    return end


@internal_kernel
def find_elision_end(data: np.ndarray, start: int, prefix_end: int, classes: np.ndarray) -> int:
    """Return the end of the apostrophe if `data[start:prefix_end]` is elided, as in l'eau, or 0."""
    kind, end = decode_character(data, prefix_end, classes)
    if kind != c.APOSTROPHE or _IS_CONSONANT[data[end]]:
        return 0
    return end if find_name(_ELIDED_WORDS, data, start, prefix_end, np.bool_(True)) >= 0 else 0


@internal_kernel
def is_abbreviation(data: np.ndarray, start: int, end: int, classes: np.ndarray) -> bool:
    """Return whether a word is an initial, an acronym or a listed abbreviation."""
    if find_run_end(data, start, classes, np.int64(c.CAPITAL), np.int64(1)) == end:
        return True
    letter_count = count_ascii_letters(data, start)
    if letter_count == 1 and end > start + 1 and data[start + 1] == ord("."):
        return True
    return (
        letter_count == end - start < 7
        and find_name(_ABBREVIATIONS, data, start, end, np.bool_(True)) >= 0
    )


@internal_kernel
def find_hashtag_end(data: np.ndarray, start: int, classes: np.ndarray) -> int:
    """Return the end of the hashtag or mention whose # or @ ends at `start`, or 0."""
    offset, has_letter, unspaced_count = start, False, 0
    while offset - start < 4 * MAX_WORD_LENGTH:
        kind, next_offset = decode_character(data, offset, classes)
        if kind < (c.MARK if offset > start else c.LETTER) and data[offset] != ord("_"):
            return offset if has_letter else 0
        if kind > c.DIGIT and has_letter and not unspaced_count:
            return offset  # Unspaced text follows the name.
        has_letter |= kind >= c.LETTER and kind != c.DIGIT
        unspaced_count += kind > c.DIGIT
        if unspaced_count > MAX_UNSPACED_HASHTAG_LETTERS:
            break
        offset = next_offset
    return 0


@internal_kernel
def find_emoji_end(data: np.ndarray, start: int, classes: np.ndarray) -> int:
    """Skip a flag, or an emoji with its modifiers and the emoji that are joined to it."""
    first_kind, end = decode_character(data, start, classes)
    kind, next_offset = decode_character(data, end, classes)
    if first_kind == c.FLAG:
        return next_offset if kind == c.FLAG else end
    follows_joiner = False
    while kind == c.MARK or (kind == c.EMOJI and follows_joiner):
        follows_joiner = data[end] == 0xE2 and data[end + 1] == 0x80 and data[end + 2] == 0x8D
        end = next_offset
        kind, next_offset = decode_character(data, end, classes)
    return end
