"""The input of the pipeline: a model's raw sums, independent of the model's class."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from permutext.runtime.parallel import parallel_for, parallel_map, split_range
from permutext.tokenization.tokenizer import Tokenizer

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from permutext.transforms.basis import Basis
    from permutext.transforms.row_assembly import RowBlock

type Matrix = np.ndarray | csr_array
type RowProjector = Callable[[Basis], Iterable[RowBlock]]

ROWS_PER_READ = 1024
SAMPLE_STRIDE = 32
CSR_BYTES_PER_NONZERO = 8


@dataclass(frozen=True, kw_only=True)
class RowSource:
    """The raw sums of a model's words, by descending count.

    Attributes:
        words: The word of each row.
        counts: The count of each word, (words,) int64.
        min_count: The threshold by which the words were selected.
        channels: The selected channels.
        tokenizer: The model's tokenizer.
        coordinates: A checksum that is equal for two sources if their columns mean the same.
        is_first_order: Whether two words are scored by their own entry, not by a cosine.
        read_rows: Returns the float32 rows in a slice or an index array, for a channel, or for the
            composite if the channel is None. Several threads call it concurrently.
        matrix: All the rows of the only channel, if they are already in memory.
        has_count_columns: Whether a column belongs to about one context, so that the magnitude of
            an entry is a count.
        find_duplicate_columns: Returns, for a channel, the signed columns (2 · column, plus 1 if
            negative) that repeat the counts of other columns.
        project_rows: Yields the vectors of all rows through a basis, from other processes that
            hold the same sums. Refinement of sparse sums then only fits the basis.
    """

    words: list[str]
    counts: np.ndarray
    min_count: int
    channels: tuple[str, ...]
    tokenizer: Tokenizer
    coordinates: str
    is_first_order: bool
    read_rows: Callable[[str | None, slice | np.ndarray], Matrix]
    matrix: Matrix | None = None
    has_count_columns: bool = False
    find_duplicate_columns: Callable[[str], np.ndarray] | None = None
    project_rows: RowProjector | None = None

    @cached_property
    def column_count(self) -> int:
        """The number of columns of each channel."""
        return int(self.read_rows(self.channels[0], slice(0, 1)).shape[1])

    @cached_property
    def is_dense(self) -> bool:
        """Whether `read_rows` returns dense matrices."""
        return isinstance(self.read_rows(self.channels[0], slice(0, 1)), np.ndarray)

    @property
    def resident_bytes(self) -> int:
        """The memory that `matrix` takes."""
        return 0 if self.matrix is None else CSR_BYTES_PER_NONZERO * self.matrix.size

    def select_rows(self, indices: np.ndarray) -> RowSource:
        """Return the source of only the words at the ascending `indices`."""
        return replace(
            self,
            words=[self.words[index] for index in indices.tolist()],
            counts=self.counts[indices],
            read_rows=lambda channel, rows: self.read_rows(channel, indices[rows]),
            matrix=None,
            project_rows=None,
        )

    def estimate_nonzero_count(self, channel: str | None) -> int:
        """Estimate the number of entries that `read_matrix` stores, from a sample of the rows."""
        spans = split_range(len(self.words), ROWS_PER_READ * SAMPLE_STRIDE)
        samples = (slice(span.start, span.stop, SAMPLE_STRIDE) for span in spans)
        sizes = parallel_map(lambda sample: self.read_rows(channel, sample).size, samples)
        return min(SAMPLE_STRIDE * sum(sizes), len(self.words) * self.column_count)

    def read_matrix(self, channel: str | None) -> Matrix:
        """Return all the rows of a channel."""
        if self.matrix is not None:
            return self.matrix
        first_row = self.read_rows(channel, slice(0, 1))
        spans = split_range(len(self.words), ROWS_PER_READ)
        if not isinstance(first_row, np.ndarray):
            from scipy.sparse import vstack

            return vstack(list(parallel_map(lambda span: self.read_rows(channel, span), spans)))
        matrix = np.empty((len(self.words), first_row.shape[1]), first_row.dtype)
        parallel_for(lambda span: np.copyto(matrix[span], self.read_rows(channel, span)), spans)
        return matrix
