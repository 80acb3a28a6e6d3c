"""Recognition of stray tags, and of the placeholders that corpus tools leave in running text."""

import numpy as np

from permutext.runtime.jit import internal_kernel
from permutext.tokenization import character_classes as c
from permutext.tokenization.characters import build_byte_set, count_ascii_letters, decode_character
from permutext.tokenization.name_tables import build_name_table, find_name

MAX_TAG_BYTES = 1024

# A tag with one of these names also ends the sentence.
BLOCK_TAG_NAMES = (
    "address article aside blockquote body br caption center dd div dl dt figcaption figure footer "
    "form h1 h2 h3 h4 h5 h6 head header hr html li main nav ol p pre section table tbody td tfoot "
    "th thead title tr ul doc s bos sos eos sep endoftext"
)
INLINE_TAG_NAMES = (
    "a abbr b big cite code del em font i img ins kbd nowiki q ref small span strike strong sub "
    "sup tt u wbr unk unknown oov pad mask cls num number url user"
)
_BLOCK_TAGS = build_name_table(BLOCK_TAG_NAMES.split())
_KNOWN_TAGS = build_name_table(f"{BLOCK_TAG_NAMES} {INLINE_TAG_NAMES}".split())
_IS_NAME_BYTE = build_byte_set(":_-")
# BERT's special tokens, and the Penn Treebank's brackets.
_PLACEHOLDERS = build_name_table(
    [f"[{name}]" for name in ("UNK", "PAD", "CLS", "SEP", "MASK")]
    + [f"-{name}-" for name in ("LRB", "RRB", "LSB", "RSB", "LCB", "RCB")]
    + [f"-{name}-" for name in ("lrb", "rrb", "lsb", "rsb", "lcb", "rcb")]
)


@internal_kernel
def is_placeholder(data: np.ndarray, start: int, end: int) -> bool:
    """Return whether the word `data[start:end]` and the bytes around it form a placeholder."""
    return start > 0 and find_name(_PLACEHOLDERS, data, start - 1, end + 1, np.bool_(False)) >= 0


@internal_kernel
def find_tag_end(data: np.ndarray, start: int, classes: np.ndarray) -> tuple[int, bool]:
    """Return the end of the tag whose "<" ends at `start`, or 0, and whether it ends a sentence.

    A tag is on one line. To exclude comparisons, generic types and chat nicknames, an opening tag
    needs a known name, an attribute with a value, or a closing tag on the same line.
    """
    first = data[start]
    is_special = first == ord("!") or first == ord("?") or first == ord("|")
    is_comment = first == ord("!") and data[start + 1] == data[start + 2] == ord("-")
    name_start = start + (is_special or first == ord("/"))
    if not (is_comment or count_ascii_letters(data, name_start)):
        return 0, False
    name_end = _skip_name(data, name_start)
    offset = name_end
    while True:
        kind, end = decode_character(data, offset, classes)
        if kind == c.GREATER_THAN and (not is_comment or data[offset - 1] == ord("-")):
            break
        is_nested = kind == c.LESS_THAN and not is_comment
        if c.LINE_END <= kind <= c.INVALID or is_nested or end - start > MAX_TAG_BYTES:
            return 0, False
        offset = end
    attribute_start = name_end
    while data[attribute_start] == ord(" "):
        attribute_start += 1
    if is_special or (attribute_start == offset - 1 and data[attribute_start] == ord("/")):
        is_tag = True
    elif attribute_start == offset:
        is_tag = (
            first == ord("/")
            or find_name(_KNOWN_TAGS, data, name_start, name_end, np.bool_(True)) >= 0
            or _has_closing_tag(data, name_start, name_end)
        )
    else:
        equals_offset = _skip_name(data, attribute_start)
        is_tag = (
            attribute_start < equals_offset
            and data[equals_offset] == ord("=") != data[equals_offset + 1]
        )
    is_block = find_name(_BLOCK_TAGS, data, name_start, name_end, np.bool_(True)) >= 0
    return (end, is_block) if is_tag else (0, False)


@internal_kernel
def _skip_name(data: np.ndarray, offset: int) -> int:
    while _IS_NAME_BYTE[data[offset]]:
        offset += 1
    return offset


@internal_kernel
def _has_closing_tag(data: np.ndarray, name_start: int, name_end: int) -> bool:
    """Return whether "</" and the name follow on the same line, within MAX_TAG_BYTES."""
    for offset in range(name_end, name_start + MAX_TAG_BYTES):
        if data[offset] == 0 or data[offset] == ord("\n") or data[offset] == ord("\r"):
            break
        if data[offset] == ord("/") and (
            data[offset - 1] == ord("<") or data[offset - 1] == ord(";")
        ):
            length = 0
            while (
                name_start + length < name_end
                and data[offset + 1 + length] == data[name_start + length]
            ):
                length += 1
            if name_start + length == name_end and not _IS_NAME_BYTE[data[offset + 1 + length]]:
                return True
    return False
