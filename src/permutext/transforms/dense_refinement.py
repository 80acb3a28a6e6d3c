"""Refinement of dense sums, such as BEAGLE's, whose columns are not contexts that can be weighted.

Each channel is centred and partly whitened. Frequent contexts are its top principal components, so
whitening discounts them, much as association weighting does for counts.
"""

import numpy as np

from permutext.algebra.hashing import hash_strings
from permutext.linalg.centering import center_rows
from permutext.runtime.parallel import parallel_for, parallel_map
from permutext.runtime.progress import track_progress
from permutext.transforms.basis import Basis
from permutext.transforms.blocks import reserve_memory
from permutext.transforms.centering import compute_mean_direction, split_dense_rows
from permutext.transforms.features import SIGNED_SUMS, ChannelColumns
from permutext.transforms.orientation import ANCHOR_COUNT, compute_orientation
from permutext.transforms.pipeline import PipelineState
from permutext.transforms.row_source import RowSource

FIT_ENTRIES, MIN_FIT_WORDS = 1 << 24, 2048  # 16,384 words at 1,024 dimensions
WHITENING_EXPONENT = 0.8  # Each component is divided by its singular value to this power.
RANK_TOLERANCE = 1e-5  # of the largest variance
# A second channel gets this share of the dimensions, and this norm relative to the first.
SECOND_CHANNEL_SHARE, SECOND_CHANNEL_WEIGHT = 1 / 8, 0.3


def refine_dense_rows(state: PipelineState) -> np.ndarray:
    """Return a unit vector for each word, through `state.basis`, which is fitted if it is None."""
    source, word_count = state.source, len(state.source.words)
    size = state.config.size if state.basis is None else state.basis.size
    fit_count = min(max(FIT_ENTRIES // source.column_count, MIN_FIT_WORDS), word_count)
    fit_bytes = 8 * fit_count * source.column_count + 32 * min(fit_count, source.column_count) ** 2
    with (
        reserve_memory(max(fit_bytes, 4 * word_count * size), word_count),
        track_progress("Refining", word_count) as advance,
    ):
        basis = state.basis = state.basis or _fit_basis(source, size, fit_count)
        basis.validate_source(source.coordinates, source.channels)
        vectors = np.empty((word_count, size), np.float32)

        def project_block(span: slice) -> int:
            sums = {name: source.read_rows(name, span) for name in source.channels}
            vectors[span] = basis.project(sums)
            return span.stop - span.start

        for row_count in parallel_map(project_block, split_dense_rows(source, word_count)):
            advance(row_count)
    return vectors


def _fit_basis(source: RowSource, size: int, fit_count: int) -> Basis:
    column_count, channels = source.column_count, source.channels
    second_size = int(size * SECOND_CHANNEL_SHARE) if len(channels) > 1 else 0
    sizes, weights = (size - second_size, second_size), (1, SECOND_CHANNEL_WEIGHT)
    directions = np.array([compute_mean_direction(source, name) for name in channels])
    components = np.zeros((len(channels), column_count, size), np.float32)
    anchors = np.zeros((min(fit_count, ANCHOR_COUNT), size), np.float32)
    for index, name in enumerate(channels):
        sample = _read_sample(source, name, directions[index], fit_count)
        whitening = weights[index] * _compute_whitening(sample, sizes[index])
        components[index, :, index * sizes[0] :][:, : whitening.shape[1]] = whitening
        anchors += sample[: len(anchors)] @ components[index]
        del sample
    keys = hash_strings(source.words[: len(anchors)])
    matrix = components.reshape(-1, size) @ compute_orientation(anchors, keys, source.counts, size)
    steps = np.abs(matrix).max(axis=1, initial=1e-30) / 127
    codes = np.rint(matrix / steps[:, None]).astype(np.int8)
    indices, shares = np.arange(column_count, dtype=np.int32), np.zeros(column_count, np.float32)
    columns = dict.fromkeys(channels, ChannelColumns(indices, shares))
    return Basis(source.coordinates, columns, codes, steps, SIGNED_SUMS, directions)


def _read_sample(source: RowSource, channel: str, direction: np.ndarray, count: int) -> np.ndarray:
    sample = np.empty((count, source.column_count), np.float32)
    parallel_for(
        lambda span: np.copyto(
            sample[span], center_rows(source.read_rows(channel, span), direction)
        ),
        split_dense_rows(source, count),
    )
    return sample


def _compute_whitening(sample: np.ndarray, size: int) -> np.ndarray:
    """Return up to `size` scaled principal axes, which give `sample` a mean squared norm of 1."""
    is_wide = sample.shape[1] > len(sample)
    gram = sample @ sample.T if is_wide else sample.T @ sample
    variances, axes = np.linalg.eigh(gram.astype(np.float64))
    top = np.flatnonzero(variances > RANK_TOLERANCE * variances[-1])[::-1][:size]
    values, axes = np.sqrt(variances[top]), axes[:, top].astype(np.float32)
    if is_wide:
        axes = sample.T @ axes / values
    scales = values**-WHITENING_EXPONENT
    norm = np.linalg.norm(values * scales) / np.sqrt(len(sample))
    return np.asarray(axes * (scales / (norm or 1)), np.float32)
