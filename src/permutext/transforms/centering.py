"""Mean centring of raw sums, which share a large component from the most frequent contexts."""

import numpy as np

from permutext.errors import ModelError
from permutext.linalg.centering import center_rows, to_unit_rows
from permutext.linalg.normalization import normalize_vector
from permutext.runtime.parallel import parallel_for, parallel_map, split_range
from permutext.transforms.memory import require_memory
from permutext.transforms.pipeline import PipelineState
from permutext.transforms.row_source import RowSource

MEAN_WORD_COUNT = 8000  # The mean is that of the most frequent words.
MAX_COLUMNS = 1 << 16
BLOCK_ENTRIES = 1 << 19


def apply_centering(state: PipelineState) -> np.ndarray:
    """Return the sum over the channels of each word's centred unit vector."""
    return center_source(state.source)[0]


def center_source(
    source: RowSource, directions: dict[str, np.ndarray] | None = None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the centred vectors, and each channel's mean direction, which may be provided."""
    shape = len(source.words), source.column_count
    if source.is_first_order or shape[1] > MAX_COLUMNS:
        raise ModelError(
            f"center needs vectors of at most {MAX_COLUMNS:,} dimensions that are compared by "
            "cosine. Refined vectors are already centred."
        )
    require_memory(4 * shape[0] * shape[1], shape[0])
    directions = directions or {
        name: compute_mean_direction(source, name) for name in source.channels
    }
    vectors = np.zeros(shape, np.float32)

    def center_block(span: slice) -> None:
        for name, direction in directions.items():
            vectors[span] += center_rows(source.read_rows(name, span), direction)

    parallel_for(center_block, split_dense_rows(source, shape[0]))
    return vectors, directions


def split_dense_rows(source: RowSource, row_count: int) -> list[slice]:
    """Split the first `row_count` rows into blocks that are small as dense matrices."""
    return split_range(min(row_count, len(source.words)), 1 + BLOCK_ENTRIES // source.column_count)


def compute_mean_direction(source: RowSource, channel: str) -> np.ndarray:
    """Return the mean of the frequent words' unit vectors, as a float32 unit vector."""
    sums = parallel_map(
        lambda span: to_unit_rows(source.read_rows(channel, span)).sum(axis=0, dtype=np.float64),
        split_dense_rows(source, MEAN_WORD_COUNT),
    )
    return normalize_vector(np.sum(list(sums), axis=0)).astype(np.float32)
