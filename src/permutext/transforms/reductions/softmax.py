"""Unit vectors whose cosines predict the co-occurrence counts themselves.

The count of items i and j is modelled as Poisson with mean (b_i + b_j) · exp(τ · cos(v_i, v_j)),
where b_i normalizes row i as in a softmax. An item's nearest neighbors are then the items that most
often occur near it; under an SVD they are items that have similar contexts.

Each epoch computes every row from the previous epoch's vectors, and all sampling is a function of
the words' keys, so the result does not depend on the number of threads.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from permutext.algebra.hashing import derive_stream_seed, generate_uint64, hash_strings
from permutext.errors import ModelError
from permutext.linalg.normalization import normalize_rows
from permutext.runtime.jit import inline_kernel, kernel
from permutext.runtime.parallel import parallel_for, split_range
from permutext.runtime.progress import track_progress
from permutext.transforms.blocks import reserve_memory
from permutext.transforms.pipeline import PipelineState

EDGE_COUNT = 32  # Only each row's largest counts are fitted; the others are treated as zero.
SCALE = 20.0  # τ
EPOCH_COUNT, LEARNING_RATE = 60, 0.7
# The zeros of a row are sampled from its neighbors' neighbors, and from all rows.
NEARBY_SAMPLE_COUNT, UNIFORM_SAMPLE_COUNT, NEARBY_SAMPLE_WEIGHT = 16, 4, 10.0
SMOOTHING_ROUND_COUNT, SMOOTHING_HALF_COUNT = 3, 3
ROWS_PER_TASK = 512
_RANDOM_STREAM = 1 << 16  # The initial vectors use this stream, and each epoch a following one.


def reduce_by_softmax(state: PipelineState) -> np.ndarray:
    """Return a unit vector for each word, or zeros if it never occurs near another word."""
    matrix = state.require_counts("The reduction softmax")
    row_count, size = matrix.shape[0], state.config.size
    if matrix.shape[1] != row_count or (matrix != matrix.T).nnz:
        raise ModelError(
            "The reduction softmax needs symmetric word-by-word counts. Train one of the presets "
            "items, pmi or ppmi-svd, and pass weighting='none' and no context_words."
        )
    keys, spans = hash_strings(state.source.words), split_range(row_count, ROWS_PER_TASK)
    with (
        reserve_memory(row_count * 8 * (size + EDGE_COUNT), row_count),
        track_progress("Fitting", EPOCH_COUNT) as advance,
    ):
        neighbors = np.full((row_count, EDGE_COUNT), -1, np.int32)
        counts = np.zeros((row_count, EDGE_COUNT), np.float32)
        offsets, columns = (
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32, copy=False),
        )
        _select_edges(offsets, columns, matrix.data, neighbors, counts)
        degrees = np.count_nonzero(neighbors >= 0, axis=1)
        vectors, next_vectors = (np.zeros((row_count, size), np.float32) for _ in range(2))
        biases, next_biases = np.zeros((2, row_count))
        _initialize_vectors(keys, degrees, vectors)
        for epoch in range(EPOCH_COUNT):
            update_rows = partial(
                _update_rows, keys, neighbors, counts, degrees, vectors, biases, epoch,
                next_vectors, next_biases,
            )  # fmt: skip
            parallel_for(lambda span: update_rows(span.start, span.stop), spans)  # noqa: B023
            vectors, next_vectors, biases, next_biases = next_vectors, vectors, next_biases, biases
            advance()
        del next_vectors
        return _smooth_rare_rows(vectors, neighbors, counts, state.source.counts)


def _smooth_rare_rows(
    vectors: np.ndarray, neighbors: np.ndarray, counts: np.ndarray, word_counts: np.ndarray
) -> np.ndarray:
    """Move rare words toward their neighbors' mean, since a few counts cannot locate them."""
    weights = (
        1 / (1 + (word_counts / SMOOTHING_HALF_COUNT) ** 2) / np.maximum(counts.sum(axis=1), 1e-30)
    )
    values = (counts * weights[:, None]).astype(np.float32).ravel()
    offsets = np.arange(len(vectors) + 1) * EDGE_COUNT
    averaging = csr_array((values, np.maximum(neighbors, 0).ravel(), offsets), (len(vectors),) * 2)
    for _ in range(SMOOTHING_ROUND_COUNT):
        vectors += averaging @ vectors
        normalize_rows(vectors, vectors)
    return vectors


@kernel
def _select_edges(
    offsets: np.ndarray,  # (rows + 1,) int64
    columns: np.ndarray,  # (nonzeros,) int32
    values: np.ndarray,  # (nonzeros,) float32
    neighbors: np.ndarray,  # (rows, EDGE_COUNT) int32 output, initially -1
    counts: np.ndarray,  # (rows, EDGE_COUNT) float32 output, initially 0
) -> None:
    """Select each row's largest off-diagonal entries. Of equal ones, lower columns come first."""
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            column, value, rank = columns[entry], values[entry], EDGE_COUNT
            while (
                column != row
                and rank
                and (value, -column) > (counts[row, rank - 1], -neighbors[row, rank - 1])
            ):
                rank -= 1
                if rank + 1 < EDGE_COUNT:
                    neighbors[row, rank + 1] = neighbors[row, rank]
                    counts[row, rank + 1] = counts[row, rank]
                neighbors[row, rank], counts[row, rank] = column, value


@kernel
def _initialize_vectors(
    keys: np.ndarray,  # (rows,) int64
    degrees: np.ndarray,  # (rows,) int64
    vectors: np.ndarray,  # (rows, size) float32 output, initially 0
) -> None:
    magnitude = vectors.shape[1] ** -0.5
    for row in range(len(keys)):
        stream_seed = derive_stream_seed(keys[row], 0, _RANDOM_STREAM)
        for column in range(vectors.shape[1] if degrees[row] else 0):
            is_positive = generate_uint64(stream_seed, column) & np.uint64(1)
            vectors[row, column] = magnitude if is_positive else -magnitude


@inline_kernel
def _scale_bits(bits: np.uint64, count: int) -> np.int64:
    """Map the low 32 random bits to `range(count)`."""
    return np.int64((bits & np.uint64(0xFFFFFFFF)) * np.uint64(count) >> np.uint64(32))


@kernel(fastmath={"reassoc", "contract"})
def _update_rows(
    keys: np.ndarray,  # (rows,) int64
    neighbors: np.ndarray,  # (rows, EDGE_COUNT) int32
    counts: np.ndarray,  # (rows, EDGE_COUNT) float32
    degrees: np.ndarray,  # (rows,) int64: the number of valid neighbors
    vectors: np.ndarray,  # (rows, size) float32
    biases: np.ndarray,  # (rows,) float64
    epoch: int,
    next_vectors: np.ndarray,  # (rows, size) float32, output
    next_biases: np.ndarray,  # (rows,) float64, output
    start: int,
    stop: int,
) -> None:
    """Move each row along the gradient of its likelihood, scaled by its total count."""
    row_count, size = vectors.shape
    capacity = EDGE_COUNT + NEARBY_SAMPLE_COUNT + UNIFORM_SAMPLE_COUNT
    others, means = np.empty(capacity, np.int64), np.empty(capacity, np.float64)
    for row in range(start, stop):
        degree, vector, result = degrees[row], vectors[row], next_vectors[row]
        stream_seed = derive_stream_seed(keys[row], 0, _RANDOM_STREAM + 1 + epoch)
        other_count, total_count, partition_sum = 0, 0.0, 0.0
        for index in range(degree + NEARBY_SAMPLE_COUNT + UNIFORM_SAMPLE_COUNT if degree else 0):
            bits = generate_uint64(stream_seed, index)
            if index < degree:
                other, weight = np.int64(neighbors[row, index]), 1.0
                total_count += counts[row, index]
            else:
                if index < degree + NEARBY_SAMPLE_COUNT:
                    neighbor = neighbors[row, _scale_bits(bits >> np.uint64(32), degree)]
                    other = np.int64(neighbors[neighbor, _scale_bits(bits, degrees[neighbor])])
                    weight = NEARBY_SAMPLE_WEIGHT
                else:
                    other, weight = _scale_bits(bits, row_count), row_count / UNIFORM_SAMPLE_COUNT
                is_excluded = other == row
                for edge in range(EDGE_COUNT):
                    is_excluded |= neighbors[row, edge] == other
                if is_excluded:
                    continue
            other_vector, cosine = vectors[other], np.float32(0)
            for column in range(size):
                cosine += vector[column] * other_vector[column]
            others[other_count], means[other_count] = other, weight * np.exp(SCALE * cosine)
            partition_sum += means[other_count]
            other_count += 1
        if not degree:
            continue
        next_biases[row], total_mean = total_count / (2 * partition_sum), 0.0
        for index in range(other_count):
            means[index] *= next_biases[row] + biases[others[index]]
            total_mean += means[index]
        step = LEARNING_RATE * (1 - epoch / EPOCH_COUNT) / max(total_count, total_mean)
        for column in range(size):
            result[column] = vector[column]
        for index in range(other_count):
            residual = (counts[row, index] if index < degree else 0) - means[index]
            other_vector, coefficient = vectors[others[index]], np.float32(step * residual)
            for column in range(size):
                result[column] += coefficient * other_vector[column]
        squared_norm = np.float32(1e-30)
        for column in range(size):
            squared_norm += result[column] * result[column]
        inverse_norm = np.float32(1) / np.sqrt(squared_norm)
        for column in range(size):
            result[column] *= inverse_norm
