"""Describing input files as ledger entries: their size, checksum, selection and path hash."""

# pathlib would triple the time spent on each file of a directory.
# ruff: noqa: PTH116

import hashlib
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from permutext.corpus.options import ReadOptions
from permutext.corpus.reader import Corpus
from permutext.corpus.sources import (
    InputFile,
    compute_file_checksum,
    hash_local_file,
    resolve_spark_files,
)
from permutext.errors import InputError
from permutext.io.streams import COMPRESSION_MAGIC, split_suffixes
from permutext.models.ledger import UNKNOWN_SIZE, Ledger, LedgerEntry
from permutext.runtime.parallel import parallel_map, split_by_cost

CHECKSUM_TASK_BYTES = 1 << 24
GROUP_PREFIX = "group "


class DescribedFile(NamedTuple):
    """A file, limited to the bytes that `entry` describes."""

    file: InputFile
    entry: LedgerEntry
    mtime: int | None  # None for a URL, whose checksum is empty until it has been downloaded.

    @property
    def is_empty(self) -> bool:
        """Whether a pass has skipped the file, or has found no word in it."""
        return bool(self.file.report and self.file.report.is_empty and not self.entry.prefixes)

    def create_entry(self) -> LedgerEntry:
        """Return `entry` with what reading has found. An empty file has no learned bytes."""
        if self.is_empty:
            return self.entry._replace(size=0, checksum="", head="")
        if self.file.report and (members := self.file.report.member_checksums):
            return self.entry._replace(members=members)
        return self.entry

    def was_rewritten(self) -> bool:
        """Return whether the described bytes of a local file have changed since."""
        try:
            if self.mtime is None or os.stat(self.file.location).st_mtime_ns == self.mtime:
                return False
        except OSError:  # It was moved or deleted after it had been read.
            return False
        return compute_file_checksum(self.file) != self.entry.checksum


def describe_files(
    files: Sequence[InputFile], options: ReadOptions, verified_at: int = 0
) -> list[DescribedFile]:
    """Hash local files in parallel, and limit each to its present size, in case it grows."""
    selection = _format_selection(options)

    def describe_file(file: InputFile) -> DescribedFile:
        checksum, head, mtime = "", "", None
        if file.download_cache is None:
            try:
                status = os.stat(file.location)
            except OSError as error:
                raise InputError(f"Cannot read {file.name}: {error.strerror}.") from error
            file = file._replace(size=status.st_size, stop=status.st_size)
            (checksum, head), mtime = hash_local_file(file), status.st_mtime_ns
        size = UNKNOWN_SIZE if file.size is None else file.size
        name, path_hash = get_base_name(file), hash_path(file)
        entry = LedgerEntry(name, size, checksum, selection, path_hash, (), "", verified_at, head)
        return DescribedFile(file, entry, mtime)

    if len(files) < 2:
        return [*map(describe_file, files)]
    spans = split_by_cost(np.array([file.size or 0 for file in files]), CHECKSUM_TASK_BYTES)
    groups = parallel_map(lambda span: [*map(describe_file, files[span])], spans)
    return [described for group in groups for described in group]


def describe_group(described: DescribedFile, column: str, group: str) -> LedgerEntry:
    """Return the entry for the records of a file whose `column` puts them in `group`."""
    file, entry, _ = described
    parts = filter(None, [entry.selection, f"{GROUP_PREFIX}{column.casefold()}={group}"])
    checksum = entry.checksum or compute_file_checksum(file)
    return entry._replace(selection=", ".join(parts), checksum=checksum)


def has_recorded_file(ledger: Ledger, files: Iterable[InputFile]) -> bool:
    """Return whether the ledger lists the path or the name of any of `files`."""
    keys = (key for file in files for key in (hash_path(file), get_base_name(file)))
    return any(map(ledger.count_entries, keys))


def has_unrecorded_bytes(ledger: Ledger, files: Iterable[InputFile]) -> bool:
    """Return whether the ledger lacks a non-empty file, judging by paths and sizes alone."""
    return any(
        all(entry.size != file.size for entry in ledger.find_entries(hash_path(file)))
        for file in files
        if file.size
    )


def expand_unrecorded_files(ledger: Ledger, corpus: Corpus) -> Corpus:
    """Return `corpus` with the files that the ledger lacks as format version 1 read them.

    It read a file once for each time that it was named or linked, and read Spark's leftovers.
    """
    if not corpus.files:
        return corpus
    files = corpus.with_duplicates().files
    recorded = {file.identity: file for file in files if ledger.count_entries(hash_path(file))}
    unrecorded = [file for file in files if file.identity not in recorded]
    for path in corpus.spark_files if unrecorded else ():
        unrecorded += resolve_spark_files(path, corpus.options)
    unrecorded = [file._replace(includes_spark_files=True) for file in unrecorded]
    return corpus.with_files([*recorded.values(), *unrecorded])


def get_base_name(file: InputFile) -> str:
    """Return the last component of a file's path or URL."""
    return file.name.replace("\\", "/").rstrip("/").rpartition("/")[2]


def list_recompressed_names(name: str) -> list[str]:
    """Return the names that the file `name` would have with another compression, or with none."""
    stem = name[: len(name) - len(split_suffixes(name)[1])]
    return [stem + suffix for suffix in ("", *COMPRESSION_MAGIC) if stem + suffix != name]


def hash_path(file: InputFile) -> str:
    """Return a hash of the resolved path. It is cryptographic, as a URL's query can be secret."""
    return hashlib.sha256(os.fsencode(file.real_path)).hexdigest()[:32]


def _format_selection(options: ReadOptions) -> str:
    column = (options.column or "text").strip().casefold()
    parts = [f"column {column}" * (column != "text"), options.conllu * (options.conllu != "words")]
    return ", ".join(filter(None, parts))
