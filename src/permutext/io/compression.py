"""Compressing an output stream according to its file name."""

import io
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from typing import IO, cast

from permutext.io.streams import split_suffixes


class _SequentialWriter(io.RawIOBase):
    """Hides `seek`, which a compressor supports only forwards, from writers such as `zipfile`."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer, /) -> int:
        return self._stream.write(data)


@contextmanager
def compress_output(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """Yield a stream that compresses into `file`, or `file` if `name` has no such suffix."""
    compressor: io.BufferedIOBase
    match split_suffixes(name)[1]:
        case ".gz":
            import gzip

            compressor = gzip.GzipFile("", "wb", 6, file, mtime=0)
        case ".bz2":
            import bz2

            compressor = bz2.BZ2File(file, "wb")
        case ".xz":
            import lzma

            compressor = lzma.LZMAFile(file, "wb", preset=1)  # noqa: SIM115
        case ".zst":
            from compression import zstd

            compressor = zstd.ZstdFile(
                file, "wb", options={zstd.CompressionParameter.checksum_flag: 1}
            )
        case _:
            yield file
            return
    with compressor:
        yield cast(IO[bytes], _SequentialWriter(compressor))
