"""Hashing and normalization of many words at once."""

from collections.abc import Iterable
from functools import cache
from unicodedata import combining

import numpy as np

from permutext.algebra.hashing import PADDING_BYTES, hash_spans
from permutext.runtime.jit import noalloc_kernel
from permutext.state.ragged_bytes import RaggedBytes, as_readonly
from permutext.state.word_table import WordTable
from permutext.tokenization.config import TokenizerConfig
from permutext.tokenization.entities import unescape_entities


def hash_words(text: RaggedBytes) -> WordTable:
    """Return the table of the NUL-terminated words in `text`."""
    keys, offsets = np.empty(len(text), np.int64), text.offsets.copy()
    padded = np.concatenate([text.data, np.zeros(PADDING_BYTES, np.uint8)])
    hash_spans(as_readonly(padded), offsets[:-1], offsets[1:] - 1, keys)
    return WordTable(keys, text)


def build_word_table(words: Iterable[str]) -> WordTable:
    """Return the table of `words`, which must not contain NUL."""
    return hash_words(_split_at_nuls("\0".join([*words, ""]).encode()))


def unescape_words(text: RaggedBytes) -> RaggedBytes:
    """Replace the HTML character references in NUL-terminated words."""
    return _split_at_nuls(unescape_entities(str(text.data.data, "utf-8")).encode())


def normalize_words(text: RaggedBytes, config: TokenizerConfig) -> RaggedBytes:
    """Apply `config.normalize_characters` to NUL-terminated words, by table where possible."""
    if config.items:
        return text
    folded, needs_python = RaggedBytes(text.data.copy(), text.offsets), np.zeros(len(text), bool)
    fold_table = _get_fold_table(config.keep_case, config.language, config.rules)
    _fold_words(folded.data, as_readonly(text.offsets), fold_table, needs_python)
    if not len(remaining := np.flatnonzero(needs_python)):
        return folded
    normalized = config.normalize_characters(str(text.take(remaining).data.data, "utf-8"))
    order = np.arange(len(text))
    order[remaining] = len(text) + np.arange(len(remaining))
    return RaggedBytes.concatenate([folded, _split_at_nuls(normalized.encode())]).take(order)


@cache
def _get_fold_table(keep_case: bool, language: str | None, rules: int) -> np.ndarray:
    """Map each code point below U+0800 to its normal form, or -1 if a lookup cannot give it."""
    normalize = TokenizerConfig(keep_case, language=language, rules=rules).normalize_characters

    def fold_character(character: str) -> int:
        form = normalize(character)
        if form == "σ" and rules > 1:  # Its form depends on its position in the word.
            return -1
        has_same_size = len(form) == 1 and len(form.encode()) == len(character.encode())
        return ord(form) if has_same_size and not any(map(combining, character + form)) else -1

    return np.array([fold_character(chr(code_point)) for code_point in range(0x800)], np.int32)


@noalloc_kernel
def _fold_words(
    data: np.ndarray,  # (bytes,) uint8, modified in place
    offsets: np.ndarray,  # (words + 1,) int64
    fold_table: np.ndarray,  # (0x800,) int32
    needs_python: np.ndarray,  # (words,) bool, output
) -> None:
    offset = word = 0
    while offset < len(data):
        lead = data[np.uint64(offset)]
        if lead < 0x80 and fold_table[lead] >= 0:
            data[np.uint64(offset)] = fold_table[lead]
            offset, word = offset + 1, word + (lead == 0)
            continue
        has_two_bytes = 0x80 <= lead < 0xE0
        folded = fold_table[(lead & 0x1F) << 6 | data[offset + 1] & 0x3F] if has_two_bytes else -1
        if folded < 0:
            needs_python[word] = True
            offset, word = offsets[word + 1], word + 1
        else:
            data[offset], data[offset + 1] = 0xC0 | folded >> 6, 0x80 | folded & 0x3F
            offset += 2


def _split_at_nuls(joined: bytes) -> RaggedBytes:
    data = np.frombuffer(joined, np.uint8)
    return RaggedBytes(data, np.concatenate([[0], np.flatnonzero(data == 0) + 1]))
