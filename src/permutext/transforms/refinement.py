"""Refinement: the default transform from raw sums to short, dense vectors.

It weights the entries by association, fits a `Basis` on the frequent words' rows, and projects
every row through it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

import numpy as np

from permutext.linalg.normalization import normalize_rows
from permutext.linalg.sparse_matmul import CsrBlock
from permutext.runtime.progress import ProgressCallback, track_progress
from permutext.transforms.basis import Basis
from permutext.transforms.basis_fit import FIT_PROGRESS, BasisFit, estimate_fit_bytes
from permutext.transforms.blocks import (
    BlockCache,
    MemoryBudget,
    reserve_memory,
    split_rows,
)
from permutext.transforms.config import SpaceConfig
from permutext.transforms.dense_refinement import refine_dense_rows
from permutext.transforms.features import MAX_COLUMNS
from permutext.transforms.memory import THREAD_BYTES, get_free_bytes
from permutext.transforms.pipeline import PipelineState
from permutext.transforms.row_assembly import RowBlock, assemble_rows
from permutext.transforms.row_source import RowSource

PROJECTION_PROGRESS = 2
SPELLING_BYTES_PER_WORD = 600  # for the affix rules and their pairs
BYTES_PER_COLUMN = 32  # of the weighting's tables, for each column of the raw sums


def refine_rows(state: PipelineState) -> np.ndarray:
    """Return a unit vector for each word, through `state.basis`, which is fitted if it is None."""
    source, basis, word_count = state.source, state.basis, len(state.source.counts)
    if source.is_dense if basis is None else basis.mean_directions is not None:
        return refine_dense_rows(state)
    config = state.config if basis is None else replace(state.config, size=basis.size)

    def reserve_for_features(feature_count: int) -> AbstractContextManager[MemoryBudget]:
        required_bytes = estimate_refinement_bytes(
            config, source, source.column_count, feature_count, includes_fit=basis is None
        )
        return reserve_memory(required_bytes + source.resident_bytes, word_count)

    if basis is not None:
        basis.validate_source(source.coordinates, source.channels)
        with (
            track_progress("Refining", PROJECTION_PROGRESS) as advance,
            reserve_for_features(len(basis.codes)) as budget,
        ):
            read_features = partial(
                basis.get_feature_map(source.column_count).read_features, source
            )
            spans = split_rows(source, 0, word_count)
            blocks = _project_rows(source, read_features, spans, basis, budget)
            return _assemble_vectors(source, basis.size, blocks, advance)
    with track_progress("Refining", FIT_PROGRESS + PROJECTION_PROGRESS) as advance:
        table_bytes = BYTES_PER_COLUMN * source.column_count + source.resident_bytes
        # If even the selection of features cannot run, the error must state a limit for any count.
        with (
            reserve_memory(table_bytes, word_count)
            if get_free_bytes(table_bytes) >= THREAD_BYTES
            else reserve_for_features(sum(MAX_COLUMNS))
        ):
            fit = BasisFit(source, config.size)
        with reserve_for_features(fit.feature_map.feature_count) as budget:
            state.basis, features = fit.fit_basis(budget, advance)
            if source.project_rows is None:
                spans = fit.spans + split_rows(source, fit.spans[-1].stop, word_count)
                blocks = _project_rows(source, features.read_span, spans, state.basis, budget)
            else:
                del features, fit
                blocks = iter(source.project_rows(state.basis))
            return _assemble_vectors(source, config.size, blocks, advance)


def estimate_refinement_bytes(
    config: SpaceConfig,
    source: RowSource,
    column_count: int,
    feature_count: int,
    includes_fit: bool,
) -> int:
    """Return the memory that `refine_rows` reserves. No row of `source` is read."""
    word_count, size = len(source.counts), config.size
    fit_bytes = estimate_fit_bytes(source, size, feature_count) if includes_fit else 0
    resident_count = word_count * _are_vectors_resident(source, size, column_count)
    projection_bytes = (4 * resident_count + 2 * feature_count) * size
    # Spelling is a later step, but an insufficient limit is reported before the fit.
    spelling_bytes = (8 * size + SPELLING_BYTES_PER_WORD) * word_count if config.spelling else 0
    return max(fit_bytes, projection_bytes, spelling_bytes) + BYTES_PER_COLUMN * column_count


def _are_vectors_resident(source: RowSource, size: int, column_count: int) -> bool:
    """Return whether the vectors are assembled in memory, and not in a temporary file."""
    required_bytes = (4 * len(source.counts) + 2 * sum(MAX_COLUMNS)) * size
    required_bytes += BYTES_PER_COLUMN * column_count + source.resident_bytes
    return source.project_rows is None and get_free_bytes(required_bytes) >= THREAD_BYTES


def _assemble_vectors(
    source: RowSource, size: int, blocks: Iterable[RowBlock], advance: ProgressCallback
) -> np.ndarray:
    def track_blocks() -> Iterator[RowBlock]:
        for block in blocks:
            yield block
            advance(PROJECTION_PROGRESS * len(block[0]) / len(source.counts))

    is_resident = _are_vectors_resident(source, size, source.column_count)
    return assemble_rows(track_blocks(), (len(source.counts), size), is_resident)


def _project_rows(
    source: RowSource,
    read_features: Callable[[slice], list[CsrBlock]],
    spans: list[slice],
    basis: Basis,
    budget: MemoryBudget,
) -> Iterator[RowBlock]:
    features = BlockCache(read_features, 0)  # Every block counts towards its group's bytes.
    for blocks in features.iter_groups(spans, budget.group_bytes, bytes_per_row=8 * basis.size):
        rows = basis.apply_components(blocks)
        vectors = normalize_rows(rows, np.empty(rows.shape, np.float32))
        indices = blocks[0].first_row + np.arange(len(rows))
        # Words whose contexts are all unknown to the basis need their raw sums.
        if len(zero_rows := np.flatnonzero(~vectors.any(axis=1))):
            sums = {name: source.read_rows(name, indices[zero_rows]) for name in source.channels}
            vectors[zero_rows] = basis.project(sums)
        yield indices, vectors
