"""Split long texts and join short ones into chunks that can be tokenized independently."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from permutext.algebra.hashing import PADDING_BYTES
from permutext.corpus.baskets import split_basket
from permutext.corpus.records import Record, TextStream, TokenizedDocument
from permutext.corpus.wrapping import unwrap_record
from permutext.errors import InputError
from permutext.io.encoding import decode_stream, make_decode_error, normalize_encoding
from permutext.tokenization.character_classes import (
    LINE_SEPARATOR,
    SENTENCE_SEPARATOR,
    TOKEN_SEPARATOR,
    ScanMode,
)
from permutext.tokenization.config import TokenizerConfig
from permutext.tokenization.segmentation import segment_blocks

# A long text is split at arbitrary offsets. Each chunk includes this much of the text on either
# side, which exceeds the lookahead and lookbehind of every tokenization rule.
OVERLAP_BYTES = 1 << 13

# A Python string can contain lone surrogates, which are treated as spaces.
codecs.register_error("permutext.space", lambda error: (" ", error.end))
_WORD_CHARACTER = re.compile(r"[^\W_]")


class Origin(NamedTuple):
    """The input that a chunk's bytes come from, from offset `start` to the next origin."""

    start: int
    name: str
    replaces_errors: bool  # Invalid bytes are counted, and raise no error.
    byte: int = 0  # The offset and line number of `start` in the input
    line: int = 1


@dataclass
class Chunk:
    """NUL-terminated texts in UTF-8. Its tokens are those that start in `data[start:stop]`."""

    data: bytes  # ends with PADDING_BYTES NULs
    start: int
    stop: int
    mode: ScanMode
    origins: list[Origin] = field(default_factory=list)

    def is_valid(self) -> bool:
        """Return whether it holds only Python values, or valid UTF-8 with at least one word."""
        try:
            return not self.origins or bool(_WORD_CHARACTER.search(self.data.decode()))
        except UnicodeDecodeError:
            return False

    def locate_decode_error(self, offset: int) -> str:
        """Return the name of the input with an invalid byte at `offset`, or raise if strict."""
        origin = self.origins[bisect_right(self.origins, offset, key=lambda item: item.start) - 1]
        if origin.replaces_errors:
            return origin.name
        line = origin.line + self.data.count(b"\n", origin.start, offset)
        location = f"line {line:,} (byte {origin.byte + offset - origin.start:,})"
        raise make_decode_error(origin.name, location, "utf-8")


class Chunker:
    """Converts records to chunks of about `chunk_bytes` bytes."""

    def __init__(self, config: TokenizerConfig, chunk_bytes: int) -> None:
        self._config, self._chunk_bytes = config, chunk_bytes
        self._text_mode = ScanMode.PRETOKENIZED if config.pretokenized else ScanMode.RAW
        self._buffered_texts: list[bytes] = []  # Short, complete texts that will share a chunk
        self._buffered_origins: list[Origin] = []
        self._buffered_bytes, self._buffered_mode = 0, self._text_mode

    def iter_chunks(self, records: Iterable[Record | Chunk]) -> Iterator[Chunk]:
        """Yield the chunks of `records`. Chunks of complete texts are joined like records."""
        size = self._chunk_bytes
        for record in records:
            if isinstance(record, TextStream):
                yield from self._split_stream(record)
                continue
            data, mode = self._encode_record(record)
            if len(data) > size:
                blocks = (data[offset : offset + size] for offset in range(0, len(data), size))
                yield from self._split_blocks(blocks, mode, Origin(0, "the text", False))
                continue
            if mode is not self._buffered_mode or self._buffered_bytes >= size:
                yield from self._flush_buffer(mode)
            self._buffered_texts.append(data)
            self._buffered_bytes += len(data) + 1
        yield from self._flush_buffer(self._text_mode)

    def _encode_record(self, record: Record | Chunk) -> tuple[bytes, ScanMode]:
        if isinstance(record, str) and self._config.items:
            record = TokenizedDocument(list(map(split_basket, record.splitlines())))
        if isinstance(record, str):
            record = unwrap_record(record, self._config)
            if self._config.segmenter:
                return b"".join(segment_blocks([record], self._config)), ScanMode.SEGMENTED
            return record.replace("\0", " ").encode(errors="permutext.space"), self._text_mode
        if isinstance(record, Chunk):
            return record.data[: record.stop - 1], record.mode
        if isinstance(record, TokenizedDocument):
            sentences = map(_encode_tokens, record.sentences)
            return SENTENCE_SEPARATOR.encode().join(sentences), ScanMode.TOKEN_LIST
        return _encode_tokens(record), ScanMode.TOKEN_LIST

    def _split_stream(self, text: TextStream) -> Iterator[Chunk]:
        mode = self._text_mode
        origin = Origin(0, text.name, text.errors != "strict", text.byte, text.line)
        blocks: Iterator[bytes]
        if self._config.segmenter:
            decoded = decode_stream(text.stream, text.name, text.encoding, text.errors, text.line)
            blocks, mode = segment_blocks(decoded, self._config), ScanMode.SEGMENTED
        elif normalize_encoding(text.encoding) in ("utf-8", "utf-8-sig"):
            blocks = _read_utf8_blocks(text, self._chunk_bytes)  # The scanner validates these.
        else:
            decoded = decode_stream(text.stream, text.name, text.encoding, text.errors)
            blocks = map(str.encode, decoded)
        return self._split_blocks(blocks, mode, origin)

    def _split_blocks(
        self, blocks: Iterator[bytes], mode: ScanMode, origin: Origin
    ) -> Iterator[Chunk]:
        """Yield overlapping chunks of one long text, or buffer the text if it is short."""
        pending: list[bytes] = []
        length = start = 0
        for block in blocks:
            pending.append(block)
            length += len(block)
            if length - start > max(self._chunk_bytes // 2, OVERLAP_BYTES):
                yield from self._flush_buffer(mode)
                data = b"".join([*pending, bytes(PADDING_BYTES)])
                stop = length - OVERLAP_BYTES
                yield Chunk(data, start, stop, mode, [origin])
                consumed = max(stop - OVERLAP_BYTES, 0)
                line_count = int(np.count_nonzero(np.frombuffer(data, np.uint8, consumed) == 10))
                origin = origin._replace(byte=origin.byte + consumed, line=origin.line + line_count)
                pending, length, start = [data[consumed:length]], length - consumed, stop - consumed
        if start:
            data = b"".join([*pending, bytes(1 + PADDING_BYTES)])
            yield Chunk(data, start, length + 1, mode, [origin])
            return
        if mode is not self._buffered_mode or self._buffered_bytes >= self._chunk_bytes:
            yield from self._flush_buffer(mode)
        self._buffered_origins.append(origin._replace(start=self._buffered_bytes))
        self._buffered_texts.append(b"".join(pending))
        self._buffered_bytes += length + 1

    def _flush_buffer(self, next_mode: ScanMode) -> Iterator[Chunk]:
        if self._buffered_texts:
            data = b"\0".join([*self._buffered_texts, bytes(PADDING_BYTES)])
            yield Chunk(data, 0, self._buffered_bytes, self._buffered_mode, self._buffered_origins)
        self._buffered_texts, self._buffered_origins = [], []
        self._buffered_bytes, self._buffered_mode = 0, next_mode


def _read_utf8_blocks(text: TextStream, block_bytes: int) -> Iterator[bytes]:
    offset = text.byte
    while block := text.stream.read(block_bytes if offset else min(block_bytes, 1 << 16)):
        if (nul_offset := block.find(b"\0")) >= 0:
            if text.errors == "strict" or (not offset and block.count(b"\0") > len(block) / 20):
                raise InputError(
                    f"{text.name} is binary, not text: byte {offset + nul_offset:,} is a NUL. If "
                    "it is UTF-16 text, pass --encoding utf-16-le or utf-16-be."
                )
            block = block.replace(b"\0", b"\xff")
        yield block if offset else block.removeprefix(b"\xef\xbb\xbf")
        offset += len(block)


def _encode_tokens(tokens: Any) -> bytes:
    """Join a list of tokens with separators. Any other record raises `InputError`."""
    try:
        text = TOKEN_SEPARATOR.join(tokens)
        has_separator = text.count(TOKEN_SEPARATOR) >= max(len(tokens), 1)
        if not (
            has_separator or "\0" in text or SENTENCE_SEPARATOR in text or LINE_SEPARATOR in text
        ):
            return text.encode()
    except TypeError, UnicodeEncodeError:
        pass
    raise InputError(
        f"Tokens must be strings without lone surrogates or the codes 0 to 3, unlike those of "
        f"{tokens!r:.80}. For (word, context, weight) tuples, set contexts='tuples'."
    )
