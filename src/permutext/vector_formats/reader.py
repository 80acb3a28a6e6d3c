"""Opening a vector file, detecting its format and validating its content."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, cast

import numpy as np

from permutext.errors import InputError, MissingExtraError, SettingError
from permutext.io.encoding import DecodeError, normalize_encoding
from permutext.io.streams import ByteStream, open_decompressed, open_seekable, split_suffixes
from permutext.io.tables import is_number
from permutext.io.tables.writer import TABLE_SUFFIXES
from permutext.io.tables.xlsx import ZIP_MAGIC
from permutext.runtime.logging import log
from permutext.vector_formats.archives import is_archive, open_member, split_archive_path
from permutext.vector_formats.base import VectorFile, VectorFormat, WordVectors
from permutext.vector_formats.delimited import CSV
from permutext.vector_formats.registry import FORMATS
from permutext.vector_formats.rows import CONTROL_BYTE, describe_conversion
from permutext.vector_formats.skipped_rows import SkippedRows

MAX_DIMENSIONS = 10**8  # a query makes one sparse row dense
_HEAD_BYTES, _MAX_HEAD_BYTES = 1 << 16, 1 << 22


def read_vectors(path: str | os.PathLike[str], encoding: str = "utf-8") -> WordVectors:
    """Read a vector file of any registered format, which may be compressed or in an archive.

    Args:
        path: The file, or a member of an archive, such as "glove.6B.zip/glove.6B.50d.txt".
        encoding: The encoding of the words, which must be a superset of ASCII.

    Returns:
        The words and vectors. A few malformed rows and repeated words are skipped with a warning.

    Raises:
        InputError: The file cannot be read, or is truncated or malformed.
    """
    if (
        " 0\n".encode(encoding := normalize_encoding(encoding)).removeprefix(b"\xef\xbb\xbf")
        != b" 0\n"
    ):
        raise SettingError(f"A vector file cannot have the encoding {encoding}. Save it as UTF-8.")
    skipped = SkippedRows(str(path))
    try:
        with _open_content(Path(path)) as content, np.errstate(over="ignore"):
            data = _parse_content(content, encoding, skipped)
        data = _drop_nonfinite_rows(data, skipped)
        skipped.report(len(data.words))
        _validate_words(data.words)
        if not 0 < data.dimensions <= MAX_DIMENSIONS:
            raise InputError(f"it has {data.dimensions:,} dimensions, not 1 to {MAX_DIMENSIONS:,}")
        return _drop_repeated_words(data, str(path))
    except MissingExtraError:
        raise
    except (OSError, ValueError, MemoryError) as error:
        cause = str(getattr(error, "strerror", None) or error).removeprefix(f"{path}, ")
        raise InputError(f"Cannot read word vectors from {path}: {cause.rstrip('.')}.") from error


@contextmanager
def _open_content(path: Path) -> Iterator[ByteStream]:
    path, member_name = split_archive_path(path)
    if member_name is None:
        with open_decompressed(path) as content:
            if not is_archive(head := _peek_head(content)) or _detect_format(head):
                yield content
                return
    with open_member(path, member_name, _is_vector_file) as member:
        yield member


def _peek_head(content: ByteStream) -> bytes:
    head = content.peek_head(_HEAD_BYTES)
    # Detection needs the header and one complete row.
    return head if head.count(b"\n") >= 2 else content.peek_head(_MAX_HEAD_BYTES)


def _detect_format(head: bytes) -> VectorFormat | None:
    return next((format for format in FORMATS if format.detect and format.detect(head)), None)


def _is_vector_file(member: ByteStream) -> bool:
    """Any text is detected as CSV, so that format also needs the suffix of a table."""
    vector_format = _detect_format(_peek_head(member))
    is_table = split_suffixes(member.name)[0] in TABLE_SUFFIXES
    return vector_format is not None and (vector_format is not CSV or is_table)


class _CarriageReturnReader:
    """Converts the line ends of classic Mac OS, which Excel for Mac may still write."""

    def __init__(self, source: ByteStream) -> None:
        self._source = source

    def read(self, size: int, /) -> bytes:
        return self._source.read1(size).replace(b"\r", b"\n")


def _parse_content(content: ByteStream, encoding: str, skipped: SkippedRows) -> WordVectors:
    head = _peek_head(content)
    if b"\r" in head and b"\n" not in head and not CONTROL_BYTE.search(head):
        content = ByteStream(_CarriageReturnReader(content), content.name)
    vector_format = _detect_format(head := _peek_head(content))
    if vector_format is None or vector_format.read is None:
        raise InputError(
            "it is neither UTF-8 text nor a known binary format. For a model of gensim or "
            "fastText, save its vectors in word2vec's format first"
        )
    needs_file = content.file or head.startswith(ZIP_MAGIC)
    with open_seekable(content) if needs_file else nullcontext(cast(IO[bytes], content)) as stream:
        file = VectorFile(content.name, stream, head, encoding, skipped)
        try:
            return vector_format.read(file)
        except DecodeError:
            raise InputError(f"it is not {encoding} text ({describe_conversion(file)})") from None


def _validate_words(words: list[str]) -> None:
    if not words:
        raise InputError("it contains no vectors")
    if all(map(is_number, words[:20])) and not all(map(str.isdigit, words[:20])):
        raise InputError("its rows start with numbers, and each must start with its word")


def _drop_nonfinite_rows(data: WordVectors, skipped: SkippedRows) -> WordVectors:
    indices = data.find_nonfinite_rows()
    for index in indices:
        skipped.add(data.describe_nonfinite_row(index), len(data.words))
    return data.drop_rows(indices)


def _drop_repeated_words(data: WordVectors, name: str) -> WordVectors:
    if len(set(data.words)) == len(data.words):
        return data
    first_index: dict[str, int] = {}
    repeats = [i for i, word in enumerate(data.words) if first_index.setdefault(word, i) != i]
    log.warning(f"{name} repeats words: skipped {len(repeats):,} later vector(s).")
    return data.drop_rows(repeats)
