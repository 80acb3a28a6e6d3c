"""HTML character references, such as `&eacute;` and `&#39;`, in running text.

The scanner classifies a reference as the character that it denotes, and `unescape_entities` then
replaces those that are inside words. A reference may be escaped repeatedly, as in `&amp;quot;`.
"""

import html
import re
from html.entities import html5

import numpy as np

from permutext.runtime.jit import internal_kernel
from permutext.tokenization.name_tables import MAX_NAME_BYTES, find_name, hash_name

_MAX_ESCAPE_LEVELS = 4
_ENTITY_PATTERN = re.compile(f"&(?:amp;){{0,{_MAX_ESCAPE_LEVELS - 1}}}(#?[0-9A-Za-z]+;)")
_ENTITY_HASHES, _ENTITY_CODE_POINTS = np.array(
    sorted((hash_name(name[:-1]), ord(text[0])) for name, text in html5.items() if name[-1] == ";"),
    np.int64,
).T.copy()
# HTML interprets the references 128 to 159 as Windows-1252.
_WINDOWS_CODE_POINTS = np.array([ord(html.unescape(f"&#{n};")) for n in range(128, 160)], np.int64)
# The value of each ASCII digit or letter in base 36, and 36 for other bytes.
_DIGIT_VALUES = np.array(
    [int(chr(byte), 36) if bytes([byte]).isalnum() else 36 for byte in range(256)], np.int64
)


def unescape_entities(text: str) -> str:
    """Replace each character reference in `text`."""
    return _ENTITY_PATTERN.sub(lambda match: html.unescape(f"&{match[1]}"), text)


@internal_kernel
def decode_entity(data: np.ndarray, start: int) -> tuple[int, int]:
    """Return the code point and end of the reference at `start` in NUL-terminated uint8 `data`.

    An ampersand that begins no reference denotes itself. A control code is decoded as a space.
    """
    code_point, end = ord("&"), start + 1
    for _ in range(_MAX_ESCAPE_LEVELS):
        is_numeric = data[end] == ord("#")
        name_start = name_end = end + is_numeric
        while _DIGIT_VALUES[data[name_end]] < 36 and name_end - name_start < MAX_NAME_BYTES:
            name_end += 1
        if name_end == name_start or data[name_end] != ord(";"):
            break
        if is_numeric:
            base = 16 if data[name_start] | 0x20 == ord("x") else 10
            value = 0
            for offset in range(name_start + (base == 16), name_end):
                if _DIGIT_VALUES[data[offset]] >= base:
                    return code_point, end
                value = min(value * base + _DIGIT_VALUES[data[offset]], 0x110000)
            value = _WINDOWS_CODE_POINTS[value - 128] if 128 <= value < 160 else value
            return max(value, ord(" ")), name_end + 1
        index = find_name(_ENTITY_HASHES, data, name_start, name_end, np.bool_(False))
        if index < 0:
            break
        code_point, end = max(_ENTITY_CODE_POINTS[index], ord(" ")), name_end + 1
        if code_point != ord("&") or data[name_start] != ord("a"):
            break
    return code_point, end
