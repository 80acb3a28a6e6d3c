"""Parallel decompression of a bzip2 file of many streams, as in Wikipedia's multistream dumps."""

import bz2
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from permutext.runtime.limits import get_available_memory, get_thread_count
from permutext.runtime.parallel import parallel_map

type Block = tuple[bytes, bytes | None]  # compressed bytes, and their content if one whole stream

READ_BYTES = 1 << 18
MAX_BLOCK_BYTES = 1 << 22
MAX_CONTENT_BYTES = 1 << 25

_STREAM_HEADER = re.compile(rb"BZh[1-9]1AY&SY")


def iter_bzip2_blocks(read: Callable[[int], bytes]) -> Iterator[Block]:
    """Split a file before each stream header, and decompress the blocks ahead of the caller.

    A block that is not exactly one valid stream of moderate size has no content. The caller
    decompresses it serially, so neither a false header nor an error needs handling here.
    """
    blocks = _split_before_headers(read)
    for block in islice(blocks, 1):  # Detecting the format of a file needs no threads.
        yield block, None
    max_bytes = min(MAX_CONTENT_BYTES, get_available_memory() // (16 * get_thread_count()))
    yield from parallel_map(partial(_decompress_block, max_bytes=max_bytes), blocks)


def _split_before_headers(read: Callable[[int], bytes]) -> Iterator[bytes]:
    pending = b""
    while data := read(READ_BYTES):
        offset = max(1, len(pending) - len(b"BZh91AY&SY"))
        pending, start = pending + data, 0
        for header in _STREAM_HEADER.finditer(pending, offset):
            yield pending[start : header.start()]
            start = header.start()
        pending = pending[start:]
        if len(pending) >= MAX_BLOCK_BYTES:
            yield pending
            pending = b""
    if pending:
        yield pending


def _decompress_block(block: bytes, max_bytes: int) -> Block:
    decompressor = bz2.BZ2Decompressor()
    with suppress(OSError):
        content = decompressor.decompress(block, max_bytes)
        if decompressor.eof and not decompressor.unused_data:
            return block, content
    return block, None
