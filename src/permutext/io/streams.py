"""Byte streams that report the location of read errors, and decompression."""

import io
import os
import select
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from os.path import splitext
from time import monotonic
from typing import IO, Protocol, cast

from permutext.errors import InputError

HEAD_BYTES = 4096  # the prefix from which a format is detected
BUFFER_BYTES = 1 << 17
# How long the head of a live stream is awaited after its first line: while it is shorter than
# `HEAD_BYTES`, as when someone types, and in all.
HEAD_IDLE_TIMEOUT_SECONDS, HEAD_TIMEOUT_SECONDS = 0.25, 1.0
# An archive or document may expand to the larger of this size and this multiple of its own.
UNLIMITED_EXPANSION_BYTES, MAX_EXPANSION_RATIO = 100_000_000, 200

COMPRESSION_MAGIC = {
    ".gz": (b"\x1f\x8b\x08",),
    ".bz2": tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)),
    ".xz": (b"\xfd7zXZ\0",),
    ".zst": (b"\x28\xb5\x2f\xfd",),
}
_ANY_COMPRESSION_MAGIC = sum(COMPRESSION_MAGIC.values(), ())


class Readable(Protocol):
    """A source of bytes. `read` returns at most `size` bytes, and none only at the end."""

    def read(self, size: int, /) -> bytes: ...


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class ReadInterrupted(BaseException):
    """Raised by a signal handler inside a blocking read, to end the stream at that point."""


def make_corrupt_file_error(name: str, location: str, cause: object) -> InputError:
    """Return the error for a file that cannot be read to its end."""
    return InputError(f"{name} is truncated or corrupt, {location}: {cause}")


class IterableReader:
    """Reads from an iterable of blocks of bytes."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks, self._block = filter(None, blocks), io.BytesIO()

    def read(self, size: int, /) -> bytes:
        if (data := self._block.read(size)) or not size:
            return data
        self._block = io.BytesIO(next(self._blocks, b""))
        return self._block.read(size)


class ByteStream(io.BufferedIOBase):
    """A read-only stream that counts its bytes, can be peeked at, and raises only `InputError`.

    Attributes:
        name: The file name for messages.
        is_live: Whether the source, such as a pipe, may block indefinitely.
        file: The underlying seekable file, if the stream reads one directly.
        byte_count: The number of bytes taken from the source so far.
        first_byte, first_line: The position in the file at which reading starts.
        parent: The stream from which this one is decompressed or extracted, if any.
        is_decompressed: Whether it is the output of a decompressor.
        is_expansion_limited: Whether its bytes count towards the limit on expansion.
    """

    def __init__(
        self,
        source: Readable,
        name: str,
        *,
        is_live: bool = False,
        file: IO[bytes] | None = None,
        parent: ByteStream | None = None,
    ) -> None:
        self.name, self.is_live, self.file = name, is_live, file
        self.byte_count, self.first_byte, self.first_line = 0, 0, 1
        self._read_source: Callable[[int], bytes] = getattr(source, "read1", source.read)
        self._source, self._buffer = source, io.BytesIO()
        self.parent = parent
        self.is_decompressed = self.is_expansion_limited = False
        self._expanded_bytes, self._is_exhausted = 0, False
        self._head_deadline: float | None = None

    def peek_head(self, size: int = HEAD_BYTES) -> bytes:
        """Return the next `size` bytes without consuming them.

        A live stream blocks until the end of its first line, and then for a short timeout.
        """
        head = self._buffer.read()
        while len(head) < size and not self._is_exhausted:
            try:
                if self.is_live and b"\n" in head and not self._wait_for_head(len(head)):
                    break
            except ReadInterrupted:
                self._is_exhausted = True
            head += self._fetch(size - len(head))
        self._buffer = io.BytesIO(head)
        return head[:size]

    def _wait_for_head(self, size: int) -> bool:
        """Return whether more input arrives in time for a head that has `size` bytes so far."""
        if self._head_deadline is None:
            self._head_deadline = monotonic() + HEAD_TIMEOUT_SECONDS
        timeout = max(self._head_deadline - monotonic(), 0)
        if size < HEAD_BYTES:
            timeout = min(timeout, HEAD_IDLE_TIMEOUT_SECONDS)
        source = cast(IO[bytes], self._get_root()._source)
        # A source that cannot be polled, such as a pipe on Windows, might block.
        with suppress(AttributeError, OSError, ValueError):
            if source.seekable() or select.select([source], [], [], timeout)[0]:
                return True
        self._head_deadline = 0
        return False

    def _get_root(self) -> ByteStream:
        return self if self.parent is None else self.parent._get_root()

    def charge_expansion(self, size: int, is_forecast: bool = False) -> None:
        """Count `size` extracted bytes against the outermost file, and raise past its limit.

        With `is_forecast` the bytes are only checked, and only if that file's size is known.
        """
        root = self._get_root()
        total = root._expanded_bytes + size
        if not is_forecast:
            root._expanded_bytes = total
        if total <= UNLIMITED_EXPANSION_BYTES or (is_forecast and not root.file):
            return
        stored_bytes = os.fstat(root.file.fileno()).st_size if root.file else root.byte_count
        if total > MAX_EXPANSION_RATIO * stored_bytes:
            raise InputError(
                f"{root.name} expands to more than {MAX_EXPANSION_RATIO} times its size, which is "
                "the limit for archives and documents. If you trust it, extract it first."
            )

    def _fetch(self, size: int) -> bytes:
        if self._is_exhausted:
            return b""
        try:
            data = self._read_source(size)
        except ReadInterrupted:
            data, self._is_exhausted = b"", True
        except InputError, MemoryError:
            raise
        except Exception as error:  # Each decompressor and transport has its own error classes.
            location = f"after {self.byte_count:,} bytes of content"
            raise make_corrupt_file_error(self.name, location, error) from error
        self.byte_count += len(data)
        self._is_exhausted |= size > 0 and not data
        if self.is_expansion_limited:
            self.charge_expansion(len(data))
        return data

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1, /) -> bytes:
        size = size if size >= 0 else BUFFER_BYTES
        return self._buffer.read(size) or self._fetch(size)

    def read(self, size: int | None = -1, /) -> bytes:
        remaining = sys.maxsize if size is None or size < 0 else size
        blocks = []
        while remaining and (data := self.read1(min(remaining, 1 << 24))):
            blocks.append(data)
            remaining -= len(data)
        return b"".join(blocks)

    def readline(self, size: int | None = -1, /) -> bytes:
        remaining = sys.maxsize if size is None or size < 0 else size
        blocks = []
        while True:
            blocks.append(data := self._buffer.readline(remaining))
            remaining -= len(data)
            if data.endswith(b"\n") or not remaining or not (data := self._fetch(BUFFER_BYTES)):
                return b"".join(blocks)
            self._buffer = io.BytesIO(data)


class ByteRangeStream(ByteStream):
    """The bytes of a seekable file from `start` to `stop`. `peek_head` shows the file's start.

    With `count_lines`, the preceding bytes are read to compute `first_line`.
    """

    def __init__(
        self, file: IO[bytes], name: str, start: int, stop: int, count_lines: bool
    ) -> None:
        is_whole_file = start == 0 and stop == os.fstat(file.fileno()).st_size
        super().__init__(file, name, file=file if is_whole_file else None)
        self._whole_file, self.first_byte, self._size = file, start, stop - start
        for offset in range(0, start if count_lines else 0, BUFFER_BYTES):
            self.first_line += file.read(min(BUFFER_BYTES, start - offset)).count(b"\n")
        file.seek(start)

    def peek_head(self, size: int = HEAD_BYTES) -> bytes:
        if not self.first_byte:
            return super().peek_head(size)
        self._whole_file.seek(0)
        head = self._whole_file.read(min(size, self.first_byte + self._size))
        self._whole_file.seek(self.first_byte + self.byte_count)
        return head

    def _fetch(self, size: int) -> bytes:
        self._is_exhausted |= self.byte_count == self._size
        return super()._fetch(min(size, self._size - self.byte_count))


class _MultiStreamReader:
    """Reads concatenated compressed streams. bz2.open and lzma.open ignore a corrupt last one.

    `blocks` replaces the reads of `stream`. It yields compressed bytes, each with their content if
    they are one whole stream that is already decompressed.
    """

    def __init__(
        self,
        stream: ByteStream,
        make_decompressor: Callable[[], _Decompressor],
        blocks: Iterator[tuple[bytes, bytes | None]] | None = None,
    ) -> None:
        self._read_block: Callable[[], tuple[bytes, bytes | None]] = (
            partial(next, blocks, (b"", None)) if blocks else lambda: (stream.read1(), None)
        )
        self._make_decompressor, self._decompressor = make_decompressor, make_decompressor()
        self._unused_data, self._content = b"", io.BytesIO()

    def read(self, size: int) -> bytes:
        content = self._content.read(size)
        while size and not content:
            data = b""
            if self._decompressor.eof:
                data, self._unused_data = self._unused_data, b""
                while not (data := data.lstrip(b"\0")):  # padding between streams
                    data, decompressed = self._read_block()
                    if decompressed or not data:
                        self._content = io.BytesIO(decompressed or b"")
                        return self._content.read(size)
                self._decompressor = self._make_decompressor()
            elif self._decompressor.needs_input and not (data := self._read_block()[0]):
                raise EOFError("the compressed data has no end marker")
            content = self._decompressor.decompress(data, size)
            self._unused_data = self._decompressor.unused_data
        return content


@lru_cache(1)  # Each step of reading a file asks for them.
def split_suffixes(name: str) -> tuple[str, str]:
    """Return the lowercase content suffix and compression suffix, such as (".csv", ".gz")."""
    stem, outer = splitext(name.lower())  # noqa: PTH122 (a URL or an archive member is no Path)
    return (splitext(stem)[1], outer) if outer in COMPRESSION_MAGIC else (outer, "")  # noqa: PTH122


def decompress_stream(stream: ByteStream) -> ByteStream:
    """Return the decompressed stream, or `stream` itself if it is not compressed.

    The compression is detected from the magic bytes, or else from the suffix of `stream.name`.
    """
    head = stream.peek_head()
    if head.startswith(_ANY_COMPRESSION_MAGIC):
        suffix = next(key for key, magic in COMPRESSION_MAGIC.items() if head.startswith(magic))
    elif not (suffix := split_suffixes(stream.name)[1]):
        return stream
    if not head:
        raise make_corrupt_file_error(stream.name, "at its start", "it is empty")
    source = _open_decompressor(stream, suffix)
    content = ByteStream(source, stream.name, is_live=stream.is_live, parent=stream)
    # A compressed file on its own is streamed in constant memory, and so needs no limit.
    content.is_decompressed, content.is_expansion_limited = True, stream.parent is not None
    return content


def _open_decompressor(stream: ByteStream, suffix: str) -> Readable:
    if suffix == ".gz":
        import gzip

        return gzip.open(stream)
    if suffix == ".bz2":
        import bz2

        from permutext.io.bzip2 import iter_bzip2_blocks

        # Reading ahead could block on a pipe, or meet a failed download before it is due.
        blocks = iter_bzip2_blocks(stream.read1) if stream.file else None
        return _MultiStreamReader(stream, bz2.BZ2Decompressor, blocks)
    if suffix == ".xz":
        import lzma

        return _MultiStreamReader(stream, lzma.LZMADecompressor)
    from compression import zstd

    # Dumps are often compressed with --long=31, which exceeds the default window.
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
    return _MultiStreamReader(stream, lambda: zstd.ZstdDecompressor(options=options))


@contextmanager
def open_file_stream(path: str | os.PathLike[str], name: str | None = None) -> Iterator[ByteStream]:
    """Open a local file or named pipe as stored. `name`, for messages, defaults to `path`."""
    name = os.fspath(path) if name is None else name
    try:
        file = open(path, "rb", buffering=1 << 13)  # noqa: PTH123, SIM115
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    with file:
        is_seekable = file.seekable()
        yield ByteStream(file, name, is_live=not is_seekable, file=file if is_seekable else None)


@contextmanager
def open_decompressed(path: str | os.PathLike[str]) -> Iterator[ByteStream]:
    """Open a local file, decompressing gzip, bzip2, xz or Zstandard."""
    with open_file_stream(path) as stream:
        yield decompress_stream(stream)


@contextmanager
def open_seekable(stream: ByteStream) -> Iterator[IO[bytes]]:
    """Yield the stream as a seekable file: its underlying file, or else a temporary copy."""
    if stream.file:
        stream.file.seek(0)
        yield stream.file
        return
    stream.is_expansion_limited |= stream.is_decompressed
    with tempfile.SpooledTemporaryFile(1 << 24) as copy:
        try:
            shutil.copyfileobj(stream, copy)
        except OSError as error:
            raise InputError(f"Cannot make a temporary copy of {stream.name}: {error}") from error
        copy.seek(0)
        yield copy
