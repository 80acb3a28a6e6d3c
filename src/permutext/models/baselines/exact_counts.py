"""The base class of the baselines: exact counts, stored in rows whose columns are context keys."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, NoReturn, Unpack

import numpy as np
from numpy.typing import DTypeLike

from permutext.errors import ModelError
from permutext.models.base import Model
from permutext.models.superposition import Contexts, WindowTerm, superpose_contexts
from permutext.runtime.jit import kernel
from permutext.runtime.parallel import parallel_map, split_by_cost
from permutext.space.space import Space
from permutext.state.rice_rows import RiceRows
from permutext.state.state import State, SubtractionError
from permutext.tokenization.batches import Batch
from permutext.transforms.config import SpaceConfig, SpaceOptions
from permutext.transforms.memory import estimate_step_bytes, require_memory
from permutext.transforms.row_source import SAMPLE_STRIDE, RowSource

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from permutext.transforms.basis import Basis

BLOCK_NONZEROS = 1 << 19
BUILD_BYTES_PER_NONZERO = 20  # The count matrix coexists with its parts.


class StoredBlock(NamedTuple):
    """The stored rows of some words, in CSR form with context keys as columns."""

    word_indices: np.ndarray
    values: np.ndarray
    keys: np.ndarray
    offsets: np.ndarray


class ExactCounts(Model):
    """A model with one column for each context."""

    channels = ("context",)
    _side_count = 1  # the nonzeros of the count matrix for each stored entry, at most

    @abstractmethod
    def _select_contexts(self, config: SpaceConfig | None) -> np.ndarray:
        """Return the argument of `_build_count_matrix` for the contexts of `config`, or for all."""

    @abstractmethod
    def _build_count_matrix(
        self, indices: np.ndarray, contexts: np.ndarray, dtype: DTypeLike
    ) -> csr_array:
        """Return the counts of the words at `indices`, over `contexts`."""

    def _read_channel_rows(
        self, channel: str, indices: np.ndarray, dtype: DTypeLike = np.float32
    ) -> csr_array:
        return self._build_count_matrix(indices, self._select_contexts(None), dtype)

    def create_row_source(self, config: SpaceConfig) -> RowSource:
        source = replace(super().create_row_source(config), has_count_columns=True)
        indices, contexts = self.select_word_indices(config), self._select_contexts(config)
        self._validate_memory(config, source, indices, len(contexts))
        matrix = self._build_count_matrix(indices, contexts, np.float32)
        return replace(source, read_rows=lambda _channel, span: matrix[span], matrix=matrix)

    def _validate_memory(
        self, config: SpaceConfig, source: RowSource, indices: np.ndarray, context_count: int
    ) -> None:
        """Raise `SettingError` unless the count matrix and every later step fit the limit."""
        sample = iter_stored_blocks(self.materialize_state(), indices[::SAMPLE_STRIDE])
        stored_count = SAMPLE_STRIDE * sum(len(block.keys) for block in sample)
        nonzero_count = self._side_count * min(stored_count, len(indices) * context_count)
        shape = len(indices), self._side_count * context_count
        step_bytes = estimate_step_bytes(config, shape, nonzero_count)
        if config.refine:  # It streams the matrix, but reserves memory of its own.
            from permutext.transforms.features import MAX_COLUMNS
            from permutext.transforms.refinement import estimate_refinement_bytes

            feature_count = min(shape[1], MAX_COLUMNS[0])
            step_bytes += estimate_refinement_bytes(config, source, shape[1], feature_count, True)
        require_memory(max(BUILD_BYTES_PER_NONZERO * nonzero_count, step_bytes), len(indices))

    def space(
        self,
        channel: str | None = None,
        /,
        *,
        basis: Basis | None = None,
        **options: Unpack[SpaceOptions],
    ) -> Space:
        if basis is not None:
            self._reject_basis()
        return super().space(channel, **options)

    def basis(
        self, channel: str | None = None, *, size: int | None = None, min_count: int | None = None
    ) -> NoReturn:
        """Raise `ModelError`: two count matrices have different columns, and share no basis."""
        self._reject_basis()

    def _reject_basis(self) -> NoReturn:
        raise ModelError(
            f"A basis cannot be shared by {self.kind} models, whose columns change as they learn. "
            "Use Random Indexing, whose columns are fixed."
        )

    def _validate_subtraction(self, remainder: State, changed: np.ndarray) -> None:
        for block in iter_stored_blocks(remainder, changed):
            reject_invalid_entries(block.values < 0, block, remainder)


def count_cooccurrences(
    batch: Batch, keys: np.ndarray, ids: np.ndarray, terms: Sequence[WindowTerm]
) -> Iterator[RiceRows]:
    """Yield the batch's rows, where the context at a position has the key `keys[ids[position]]`."""
    entries = 2 * np.arange(len(keys), dtype=np.uint32)[:, None]
    contexts = Contexts(ids, entries, len(keys), column_keys=keys)
    return superpose_contexts(batch.postings, contexts, terms)


def _split_word_indices(state: State, indices: np.ndarray) -> list[np.ndarray]:
    costs = np.minimum(8 * state.counts[indices], len(state.words)) + 8
    return [indices[span] for span in split_by_cost(costs, BLOCK_NONZEROS)]


def iter_stored_blocks(state: State, indices: np.ndarray) -> Iterator[StoredBlock]:
    """Yield the stored rows of the words at `indices`, in blocks."""
    return parallel_map(
        lambda part: StoredBlock(part, *state.get_rows("context", part).to_csr_arrays()),
        _split_word_indices(state, indices),
    )


def reject_invalid_entries(is_invalid: np.ndarray, block: StoredBlock, remainder: State) -> None:
    """Raise `SubtractionError` for the row of the first entry of `block` that is invalid."""
    if is_invalid.any():
        row = np.searchsorted(block.offsets, is_invalid.argmax(), "right") - 1
        raise SubtractionError.from_invalid_row(remainder.words, block.word_indices[row])


def read_stored_matrix(
    state: State, indices: np.ndarray, column_keys: np.ndarray, dtype: DTypeLike
) -> csr_array:
    """Return the stored rows of the words at `indices`, with a column for each of `column_keys`.

    The entries of a row are sorted by key, not by column.
    """
    from scipy.sparse import csr_array, vstack

    key_columns = np.argsort(column_keys).astype(np.int32)
    sorted_keys = np.append(column_keys[key_columns], np.iinfo(np.int64).max)
    shift = 62 - len(column_keys).bit_length()
    buckets = np.searchsorted(sorted_keys, np.arange(1 << (63 - shift)) << shift).astype(np.int32)

    def read_block(part: np.ndarray) -> csr_array:
        values, keys, offsets = state.get_rows("context", part).to_csr_arrays(dtype)
        columns = np.empty(len(keys), np.int32)
        count = _map_keys_to_columns(
            keys, values, offsets, sorted_keys, key_columns, buckets, shift, columns
        )
        arrays = values[:count].copy(), columns[:count].copy(), offsets.astype(np.int32)
        return csr_array(arrays, (len(part), len(column_keys)))

    return vstack(list(parallel_map(read_block, _split_word_indices(state, indices))), format="csr")


@kernel
def _map_keys_to_columns(
    keys: np.ndarray,  # (nonzeros,) int64
    values: np.ndarray,  # (nonzeros,) float, compacted in place
    offsets: np.ndarray,  # (rows + 1,) int64, updated
    sorted_keys: np.ndarray,  # (columns + 1,) int64, ending in a sentinel
    key_columns: np.ndarray,  # (columns,) int32, the column of each sorted key
    buckets: np.ndarray,  # (2 ** (63 - shift),) int32, the first sorted key of each prefix
    shift: int,
    columns: np.ndarray,  # (nonzeros,) int32 output
) -> int:
    """Look up each entry's column, drop the entries that have none, and return the new count."""
    count = entry = 0
    for row in range(1, len(offsets)):
        while entry < offsets[row]:
            key = max(keys[entry], 0)
            position = buckets[key >> shift]
            while sorted_keys[position] < key:
                position += 1
            if position < len(key_columns) and sorted_keys[position] == key:
                columns[count], values[count] = key_columns[position], values[entry]
                count += 1
            entry += 1
        offsets[row] = count
    return count
