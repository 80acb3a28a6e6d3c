"""Word boundaries in scripts that are normally written without spaces, such as Han and Thai."""

import numpy as np

from permutext.runtime.jit import internal_kernel
from permutext.tokenization import character_classes as c
from permutext.tokenization.characters import decode_character, find_run_end

MAX_SPACED_LETTERS = 4  # Up to this many letters between spaces always form one word.
CONTEXT_BYTES = 192  # The part of a line, on each side of a run, that shows if it is segmented.
# The width of a run counts 2 for each Han or kana letter, and 1 for each letter of an alphabet.
MAX_SHORT_WIDTH, MAX_WORD_WIDTH = 8, 28


@internal_kernel
def find_unspaced_end(
    data: np.ndarray, offset: int, classes: np.ndarray, previous_kind: int
) -> int:
    """Skip one letter, or a short run that is delimited by spaces."""
    kind = np.int64(c.UNSPACED)
    if previous_kind <= c.TEXT_END:
        end: int = find_run_end(data, offset, classes, kind, np.int64(MAX_SPACED_LETTERS))
        next_kind = decode_character(data, end, classes)[0]
        if next_kind <= c.TEXT_END and (previous_kind == c.SPACE or next_kind == c.SPACE):
            return end
    end = find_run_end(data, offset, classes, kind, np.int64(1))
    return end


@internal_kernel
def find_segmented_end(
    data: np.ndarray, start: int, end: int, classes: np.ndarray, previous_kind: int
) -> int:
    """Extend the token `data[start:end]` over its run of letters, if its line is segmented.

    A line counts as segmented if most of its other runs are short, and separated by spaces. A space
    before a word of another script is no evidence, since unsegmented text also has those.
    """
    run_end, width = _measure_run(data, start, classes)
    has_space = previous_kind == c.SPACE or decode_character(data, run_end, classes)[0] == c.SPACE
    if run_end <= end or width > MAX_WORD_WIDTH or not has_space:
        return end
    offset = start
    while offset > max(start - CONTEXT_BYTES, 0) and data[offset - 1] >= ord(" "):
        offset -= 1
    short_count, long_count, follows_space = 0, 0, False
    while offset < run_end + CONTEXT_BYTES and data[offset] >= ord(" "):
        kind, next_offset = decode_character(data, offset, classes)
        if kind >= c.LETTER:
            next_offset, other_width = _measure_run(data, offset, classes)
            next_kind, following_offset = decode_character(data, next_offset, classes)
            if next_kind == c.SPACE:
                following_kind = decode_character(data, following_offset, classes)[0]
                is_separated = not c.LETTER <= following_kind <= c.DIGIT
            else:
                is_separated = follows_space and next_kind <= c.TEXT_END
            if offset != start:
                long_count += other_width > MAX_SHORT_WIDTH
                short_count += 0 < other_width <= MAX_SHORT_WIDTH and is_separated
        offset, follows_space = next_offset, kind == c.SPACE
    min_short_count = max(2 * long_count, 1 if width <= MAX_SHORT_WIDTH else 2)
    return run_end if short_count >= min_short_count else end


@internal_kernel
def _measure_run(data: np.ndarray, start: int, classes: np.ndarray) -> tuple[int, int]:
    """Return the end of a run of letters and digits of any script, and its unspaced width."""
    offset, width = start, 0
    while offset < start + 2 * CONTEXT_BYTES:
        kind, next_offset = decode_character(data, offset, classes)
        if kind < c.MARK:
            return offset, width
        if kind > c.DIGIT:
            width += 1 if 0xE0 <= data[offset] <= 0xE1 else 2  # Thai, Lao, Myanmar and Khmer
        offset = next_offset
    return offset, MAX_WORD_WIDTH + 1
