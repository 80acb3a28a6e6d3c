"""Apply ICU or a user-defined segmenter, and encode its output for the scanner."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from permutext.algebra.hashing import PADDING_BYTES
from permutext.errors import SettingError
from permutext.tokenization.character_classes import (
    LINE_SEPARATOR,
    SENTENCE_SEPARATOR,
    TOKEN_SEPARATOR,
    ScanMode,
)
from permutext.tokenization.characters import IS_ALPHANUMERIC
from permutext.tokenization.config import CUSTOM_SEGMENTER, Segmenter, TokenizerConfig
from permutext.tokenization.entities import unescape_entities
from permutext.tokenization.icu import create_segmenter
from permutext.tokenization.scanner import scan_tokens

MAX_LINE_LENGTH = 1 << 20  # A longer line is passed to the segmenter in parts.

_SEPARATORS_TO_SPACES = dict.fromkeys(range(4), " ")


def segment_blocks(blocks: Iterable[str], config: TokenizerConfig) -> Iterator[bytes]:
    """Yield the tokens of one text as UTF-8, delimited by the separator bytes."""
    segmenter, last_line = _resolve_segmenter(config), ""
    for block in chain(blocks, "\n"):
        text = (last_line + block).replace("\r\n", "\n").replace("\r", "\n")
        *lines, last_line = text.split("\n")
        if lines and config.segmenter == "icu" and config.rules > 1:
            lines = _mask_markup("\n".join(lines), config).split("\n")
        segmented = [_segment_line(line, segmenter) + LINE_SEPARATOR for line in lines]
        if len(last_line) > MAX_LINE_LENGTH:
            split_index = max(last_line.rfind(" "), last_line.rfind("。")) + 1 or len(last_line)
            segmented.append(_segment_line(last_line[:split_index], segmenter) + TOKEN_SEPARATOR)
            last_line = last_line[split_index:]
        yield "".join(segmented).encode(errors="ignore")


def _mask_markup(text: str, config: TokenizerConfig) -> str:
    """Overwrite the letters of tags, entities and URLs, which the built-in rules would skip."""
    encoded = text.replace("\0", " ").encode(errors="replace")
    data = np.frombuffer(encoded + bytes(1 + PADDING_BYTES), np.uint8)
    scan = scan_tokens(data, ScanMode.RAW, config)
    depth_changes = np.zeros(len(data), np.int8)
    depth_changes[scan.starts[scan.keys >= 0]] += 1
    depth_changes[scan.stops[scan.keys >= 0]] -= 1
    is_skipped = IS_ALPHANUMERIC[data] & (np.cumsum(depth_changes, dtype=np.int8) == 0)
    masked = np.where(is_skipped, np.uint8(ord("*")), data)[: len(encoded)]
    return unescape_entities(masked.tobytes().decode())


def _segment_line(line: str, segmenter: Segmenter) -> str:
    if not line.strip():
        return ""
    result = segmenter(line.translate(_SEPARATORS_TO_SPACES))
    if isinstance(result, str) or not isinstance(result, Iterable):
        raise SettingError(f"A segmenter must return a list of words, not {result!r:.60}.")
    items = list(result)
    sentences = items if all(isinstance(item, list | tuple) for item in items) else [items]
    joined = (TOKEN_SEPARATOR.join(str(word).strip() for word in words) for words in sentences)
    return SENTENCE_SEPARATOR.join(joined) or SENTENCE_SEPARATOR


def _resolve_segmenter(config: TokenizerConfig) -> Segmenter:
    if callable(config.segmenter):
        return config.segmenter
    if config.segmenter == CUSTOM_SEGMENTER:
        raise SettingError(
            "This model was trained with a custom segmenter, which is not stored. Pass it "
            "again, as pt.load(path, segmenter=function), or pass lists of tokens."
        )
    return create_segmenter(str(config.segmenter))
