"""Recognition of URLs, email addresses and domain names."""

import numpy as np

from permutext.runtime.jit import internal_kernel
from permutext.tokenization import character_classes as c
from permutext.tokenization.characters import IS_ALPHANUMERIC, build_byte_set, decode_character
from permutext.tokenization.name_tables import build_name_table, find_name

MAX_URL_BYTES, MAX_HOST_BYTES = 2048, 254

# These mark a domain name without a scheme: the first anywhere, the second only before a path.
GENERIC_DOMAINS = "com org net edu gov uk"
OTHER_DOMAINS = (
    "ai app au be br ca ch cn co de dev es eu fm fr gd gg gl in info io it jp ly me nl ru se to tt "
    "tv us"
)
_GENERIC_DOMAINS = build_name_table(GENERIC_DOMAINS.split())
_OTHER_DOMAINS = build_name_table(OTHER_DOMAINS.split())
_WWW_PREFIX = build_name_table(["www."])
_IS_HOST_BYTE = build_byte_set(".-_+@")
_CAN_END_URL = build_byte_set("/=_-#~%+")


@internal_kernel
def find_address_end(
    data: np.ndarray, start: int, word_end: int, classes: np.ndarray
) -> tuple[int, bool]:
    """Return the end of an address that begins with `data[start:word_end]`, or 0.

    The second value is True for a bare domain name, which is a word, and False for a URL or an
    email address, which are skipped.
    """
    if data[word_end] == ord(":"):
        has_scheme = data[word_end + 1] == data[word_end + 2] == ord("/")
        return (_find_url_end(data, word_end + 3, classes) if has_scheme else 0), False
    offset = end = start
    domain_start = host_start = 0
    while _IS_HOST_BYTE[data[offset]] and offset - start < MAX_HOST_BYTES:
        if IS_ALPHANUMERIC[data[offset]]:
            end = offset + 1
        elif not IS_ALPHANUMERIC[data[offset + 1]]:
            break
        elif data[offset] == ord("."):
            domain_start = offset + 1
        elif data[offset] == ord("@"):
            host_start = offset + 1
        offset += 1
    if domain_start <= host_start or end < word_end or data[domain_start] <= ord("9"):
        return 0, False
    if host_start:
        return end, False
    is_generic = find_name(_GENERIC_DOMAINS, data, domain_start, end, np.bool_(True)) >= 0
    is_url = data[end] == ord("/") and (
        is_generic or find_name(_OTHER_DOMAINS, data, domain_start, end, np.bool_(False)) >= 0
    )
    if is_url or find_name(_WWW_PREFIX, data, start, start + 4, np.bool_(True)) >= 0:
        return _find_url_end(data, end, classes), False
    return (end if is_generic else 0), is_generic


@internal_kernel
def _find_url_end(data: np.ndarray, offset: int, classes: np.ndarray) -> int:
    """Skip the rest of a URL, except for trailing punctuation and unmatched closing brackets."""
    end, limit, bracket_depth = offset, offset + MAX_URL_BYTES, np.int64(0)
    while offset < limit:
        byte = data[offset]
        kind, next_offset = decode_character(data, offset, classes)
        is_closing = byte == ord(")") or byte == ord("]")
        bracket_depth += np.int64(byte == ord("(") or byte == ord("[")) - np.int64(is_closing)
        is_word_character = c.MARK <= kind <= c.DIGIT
        if kind <= c.INVALID or c.LESS_THAN <= kind <= c.FLAG or bracket_depth < 0:
            break
        if byte == ord('"') or ((byte >= 0x80 or kind > c.DIGIT) and not is_word_character):
            break
        if is_word_character or is_closing or _CAN_END_URL[byte]:
            end = next_offset
        # In a chain of URLs, the result must not depend on where a chunk begins.
        if byte == ord(":") and data[offset + 1] == data[offset + 2] == ord("/"):
            limit = offset + 3 + MAX_URL_BYTES
        offset = next_offset
    return end
