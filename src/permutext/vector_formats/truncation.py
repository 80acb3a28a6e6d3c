"""Detecting a text file of vectors that was truncated inside its last number."""

import re

from permutext.errors import InputError
from permutext.io.streams import Readable

TAIL_BYTES = 1 << 16
SAMPLE_SIZE, MIN_SAMPLE_SIZE = 500, 8  # numbers, from the end of the file
MIN_DIGIT_COUNT = 3  # Shorter fractions were typed or rounded, and their lengths say nothing.

_NUMBER = re.compile(rb"(?<=[\s,;|])-?\d*+\.(\d++)(?:[eE][-+]?(\d++))?(?![\w.])")
_LAST_NUMBER = re.compile(rb"[\s,;|](-?\d*+\.?(\d*+)(?:[eE][-+]?(\d++))?)\Z")
_DECIMAL_AT_LINE_END = re.compile(rb"\.\d++(?:[eE][-+]?\d++)?[ \t]*+[\r\n]")


class TruncationCheckingReader:
    """Reads a source, and raises `InputError` at its end if its last number seems incomplete."""

    def __init__(self, source: Readable) -> None:
        self._source, self._tail = source, b""

    def read(self, size: int, /) -> bytes:
        if data := self._source.read(size):
            self._tail = data if len(data) >= TAIL_BYTES else self._tail[-TAIL_BYTES:] + data
        elif size and (number := _find_incomplete_number(self._tail[-TAIL_BYTES:])):
            raise InputError(
                f"it has no final line end, and its last number, {number.decode()}, is unlike the "
                "others, so the file may be truncated. If it is complete, add a line end"
            )
        return data


def _find_incomplete_number(tail: bytes) -> bytes | None:
    """Return the last number if it has lost digits or an exponent, judging by those before it."""
    if not ((last := _LAST_NUMBER.search(tail)) and _DECIMAL_AT_LINE_END.search(tail)):
        return None
    others = list(_NUMBER.finditer(tail, 0, last.start()))[-SAMPLE_SIZE:]
    values = [abs(float(match[0])) for match in others]
    digit_counts = [len(match[1]) for match in others if not match[2]]
    exponent_lengths = [len(match[2]) for match in others if match[2]]
    try:
        value = abs(float(last[1]))
    except ValueError:  # The row's parser rejects it.
        return None
    if len(values) < MIN_SAMPLE_SIZE:
        return None
    if last[3]:
        return last[1] if len(last[3]) < min(exponent_lengths, default=2) else None
    min_digit_count = min(digit_counts, default=1 << 8)  # Otherwise all have an exponent.
    is_short = len(last[2]) < min_digit_count >= MIN_DIGIT_COUNT
    has_lost_exponent = bool(exponent_lengths) and 1 <= value < 10 and value > 2 * max(values)
    return last[1] if is_short or has_lost_exponent else None
