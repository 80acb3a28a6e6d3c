"""The class of every character, as tables for the scanner."""

from enum import Enum
from functools import cache

import numpy as np
import regex

from permutext.runtime.kernel_cache import load_cached_table
from permutext.tokenization.config import APOSTROPHES, INVISIBLE_CHARACTERS

# Kernels test ranges of classes, so the order matters. Classes from MARK to DIGIT continue a word,
# and those from LETTER on begin one. Those from AMPERSAND to FLAG do not occur under rules=1.
(
    SPACE, LINE_END, TEXT_END, INVALID, OTHER, AMPERSAND, SIGIL, LESS_THAN, GREATER_THAN, EMOJI,
    FLAG, CLOSING_PUNCTUATION, APOSTROPHE, JOINER, COMMA, PERIOD, TERMINATOR, SENTENCE_BREAK, MARK,
    LETTER, CAPITAL, DIGIT, KATAKANA, UNSPACED,
) = range(24)  # fmt: skip

CODE_POINT_COUNT = 0x40000  # No plane above has letters.

# Delimiters in text that is already tokenized. A NUL ends a text in every mode.
TOKEN_SEPARATOR, SENTENCE_SEPARATOR, LINE_SEPARATOR = "\x01", "\x02", "\x03"


class ScanMode(Enum):
    """How a chunk is split, and whether its words are normalized."""

    RAW = "by the built-in rules, normalized"
    PRETOKENIZED = "at white space, not normalized"
    TOKEN_LIST = "at the separator bytes, not normalized"
    SEGMENTED = "at the separator bytes, normalized"


# Each entry is a class and the contents of a regex character set. Later entries override.
_WHITESPACE_CLASSES = [(SPACE, r"\s\u200b\x1c-\x1f"), (LINE_END, "\n\r\x85\u2028\u2029")]
_SEPARATOR_CLASSES = [
    (SPACE, TOKEN_SEPARATOR),
    (SENTENCE_BREAK, SENTENCE_SEPARATOR),
    (LINE_END, LINE_SEPARATOR),
]
_TEXT_CLASSES = [
    (LETTER, r"\p{L}"),
    (CAPITAL, r"\p{Lu}\p{Lt}"),
    (DIGIT, r"\p{N}"),
    (KATAKANA, r"[\p{Katakana}ーｰﾞﾟ]&&\p{L}"),
    (UNSPACED, r"[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{Nl}]"),
    (MARK, r"\p{M}" + INVISIBLE_CHARACTERS),
    (CLOSING_PUNCTUATION, r'\p{Pe}\p{Pf}\p{Pi}"'),
    (APOSTROPHE, APOSTROPHES),
    (JOINER, "_"),
    (COMMA, ","),
    (PERIOD, "."),
    (TERMINATOR, "!?…‼⁇⁈⁉"),
    (SENTENCE_BREAK, "。｡！？।॥؟۔።։។။"),
    *_WHITESPACE_CLASSES,
]
_RULES_2_CLASSES = [
    (AMPERSAND, "&"),
    (SIGIL, "#@"),
    (LESS_THAN, "<"),
    (GREATER_THAN, ">"),
    (EMOJI, r"[\u2600-\u2bff\U0001f000-\U0001faff⌚⌛⏰⏳]&&\p{Emoji}"),
    (FLAG, "".join(map(chr, range(0x1F1E6, 0x1F200)))),  # regional indicators
    (JOINER, "\u00b7\u05f4"),  # Catalan middle dot, Hebrew gershayim
    # Hebrew geresh, Armenian intonation marks, Mongolian vowel separator, skin tones
    (MARK, "\u05f3\u055b\u055c\u055e\u180e" + "".join(map(chr, range(0x1F3FB, 0x1F400)))),
]


@cache
def get_class_table(mode: ScanMode, rules: int) -> np.ndarray:
    """Return the uint8 class of each code point; the last entry covers all higher ones."""
    if mode is ScanMode.RAW:
        definitions = _TEXT_CLASSES + (_RULES_2_CLASSES if rules > 1 else [])
    else:
        definitions = _WHITESPACE_CLASSES if mode is ScanMode.PRETOKENIZED else _SEPARATOR_CLASSES
    definitions = [*definitions, (TEXT_END, "\0")]
    default_class = OTHER if mode is ScanMode.RAW else LETTER
    # The version of `regex` fixes that of Unicode. Building the table takes 50 ms.
    key = regex.__version__, CODE_POINT_COUNT, default_class, definitions
    table = load_cached_table(key, lambda: _build_class_table(default_class, definitions))
    return np.frombuffer(table, np.uint8).copy()


def _build_class_table(default_class: int, definitions: list[tuple[int, str]]) -> bytes:
    table = np.full(CODE_POINT_COUNT + 1, default_class, np.uint8)
    code_points = np.arange(CODE_POINT_COUNT, dtype="<u4")
    all_characters = code_points.tobytes().decode("utf-32-le", "surrogatepass")
    for character_class, members in definitions:
        if "\\" not in members:  # A plain list of characters needs no search.
            table[list(map(ord, members))] = character_class
            continue
        for match in regex.finditer(f"[{members}]+", all_characters, regex.V1):
            table[match.start() : match.end()] = character_class
    return table.tobytes()
