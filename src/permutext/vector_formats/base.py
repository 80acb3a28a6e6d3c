"""The data that a vector format reads and writes, and the description of a format."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np

from permutext.errors import SettingError
from permutext.linalg.int8_matrix import Int8Matrix
from permutext.runtime.parallel import split_range
from permutext.vector_formats.skipped_rows import SkippedRows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK_ENTRIES = 1 << 16
MAX_DENSE_ENTRIES = 10**9  # the largest sparse matrix that is exported with its zeros


@dataclass(frozen=True)
class WordVectors:
    """Words and their vectors.

    Attributes:
        words: One word for each row.
        vectors: float32 (words, dimensions), dense or sparse. Only a reader gives an `Int8Matrix`.
        counts: (words,) corpus frequencies, if known.
        metadata: JSON-serializable settings, which only some formats store.
    """

    words: list[str]
    vectors: np.ndarray | csr_array | Int8Matrix
    counts: np.ndarray | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def dimensions(self) -> int:
        return int(self.vectors.shape[1])

    def iter_dense_blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield (row range, dense rows) for consecutive blocks of about `BLOCK_ENTRIES`."""
        for rows in split_range(len(self.words), max(1, BLOCK_ENTRIES // self.dimensions)):
            block = self.vectors[rows]
            yield rows, block if isinstance(block, np.ndarray) else block.toarray()

    def find_nonfinite_rows(self) -> list[int]:
        """Return the indices of the rows that contain NaN or an infinity."""
        if isinstance(self.vectors, Int8Matrix):
            return []
        values = self.vectors if isinstance(self.vectors, np.ndarray) else self.vectors.data
        if np.isfinite(np.vdot(values, values)):  # one fast pass; an overflow is checked below
            return []
        if isinstance(self.vectors, np.ndarray):
            return np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist()
        entries = np.flatnonzero(~np.isfinite(values))
        return np.unique(np.searchsorted(self.vectors.indptr, entries, "right") - 1).tolist()

    def describe_nonfinite_row(self, index: int) -> str:
        """Describe a row of `find_nonfinite_rows`, for a message."""
        return f"the vector of {self.words[index][:40]!r} has a value that is not a finite number"

    def drop_rows(self, indices: Collection[int]) -> WordVectors:
        """Return the data without the rows at `indices`."""
        if not indices:
            return self
        rows = np.delete(np.arange(len(self.words)), list(indices))
        counts = None if self.counts is None else self.counts[rows]
        words = [self.words[row] for row in rows.tolist()]
        return WordVectors(words, self.vectors[rows], counts, self.metadata)

    def validate_dense_size(self) -> None:
        """Raise `SettingError` if the vectors are sparse and too large to densify."""
        entry_count = len(self.words) * self.dimensions
        if not isinstance(self.vectors, np.ndarray) and entry_count > MAX_DENSE_ENTRIES:
            raise SettingError(
                f"With their zeros, these sparse vectors have {entry_count:,} entries, and the "
                f"limit is {MAX_DENSE_ENTRIES:,}. Export to .npz, which stays sparse, or use "
                "refined vectors."
            )


class VectorFile(NamedTuple):
    """An open vector file.

    Attributes:
        name: The file's name, for messages.
        stream: The decompressed content, positioned at its start.
        head: The first bytes of the content, from which the format is detected.
        encoding: The encoding of the words, in formats that do not define one.
        skipped: Where the reader records malformed rows.
    """

    name: str
    stream: IO[bytes]
    head: bytes
    encoding: str
    skipped: SkippedRows


type Writer = Callable[[WordVectors, IO[bytes]], None]


@dataclass(frozen=True)
class VectorFormat:
    """One entry of the format registry.

    Attributes:
        name: The value of `format=` and `--format`.
        suffix: The suffix that selects this format for export.
        detect: Whether a file with the given first bytes has this format.
        read: Parses a file. Raises `InputError` with a clause that gives the cause.
        write: The function that writes the file. For a format that is a directory, a mapping
            from each file name to the function that writes it.
        keeps_sparse: Whether sparse vectors are written without their zeros.
    """

    name: str
    suffix: str | None = None
    detect: Callable[[bytes], object] | None = None
    read: Callable[[VectorFile], WordVectors] | None = None
    write: Writer | Mapping[str, Writer] | None = None
    keeps_sparse: bool = False
