"""Fitting a basis on the rows of the most frequent words.

1. A randomized SVD of the features gives initial vectors.
2. If the sums are counts, logistic matrix factorization improves them.
3. The vectors are rotated to a canonical orientation.
4. A regression of those vectors on the features gives a linear map, which applies to any row.

With F the weighted rows of features, the map is Fᵀ · coefficients. Every step before that product
works on matrices with one row for each word, which are much smaller than the map.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from permutext.algebra.hashing import hash_strings
from permutext.algebra.vectors import generate_random_bits
from permutext.linalg import sparse_matmul, svd
from permutext.linalg.normalization import compute_row_norms, normalize_rows
from permutext.linalg.sparse_matmul import CsrBlock
from permutext.linalg.tall_matrices import multiply_rows, multiply_transposed
from permutext.runtime.parallel import parallel_for, split_range
from permutext.runtime.progress import ProgressCallback
from permutext.transforms.association import prune_small_entries
from permutext.transforms.basis import Basis
from permutext.transforms.blocks import BlockCache, MemoryBudget, split_rows
from permutext.transforms.features import select_features
from permutext.transforms.frequency_axis import estimate_frequency_axis
from permutext.transforms.logistic import LogisticFactorization, Partition
from permutext.transforms.orientation import (
    GROUP_STREAM,
    START_STREAM,
    compute_orientation,
    generate_hashed_rows,
)
from permutext.transforms.row_source import RowSource

MIN_SVD_WORDS, MAX_SVD_WORDS = 16_000, 32_000  # Between them, twice the logistic fit's words.
SVD_ITERATIONS = 4
COUNT_EXPONENT = 0.05  # A row's weight in the SVD is its word's count to this power.
MAX_SKETCH_LOSS = 0.35  # the fraction of a row's squared norm that the sketch drops
MAX_SKETCH_COLUMNS = (16_384, 4096)  # of the first channel, and of the second
EIGENVALUE_TOLERANCE = 1e-6  # In float32, eigenvalues below this fraction of the largest are noise.

# From their values at REFERENCE_TOKENS, the logistic fit's words grow with the fourth root of the
# corpus size and its steps with the square root, so its cost is proportional to that size.
REFERENCE_TOKENS = 16_000_000
LOGISTIC_WORDS, MAX_LOGISTIC_WORDS = 10_000, 24_000
LOGISTIC_STEPS, MAX_LOGISTIC_STEPS = 40, 100
MIN_WORDS_PER_DIMENSION = 4  # With fewer words the fit is underdetermined, and is skipped.
COLUMNS_PER_WORD = (0.6, 0.15)
CHANNEL_LOSS_WEIGHTS = (1.0, 0.15)
ROW_WEIGHT_EXPONENT = 0.4

# Each pair holds a value for at most SMALL_CORPUS_TOKENS and one for at least REFERENCE_TOKENS. The
# first is more conservative, since minor components and rare contexts are then mostly noise.
SMALL_CORPUS_TOKENS = 1_000_000
SVD_EXPONENTS, LOGISTIC_EXPONENTS = (0.8, 0.5), (0.8, 0.65)  # of the singular values
WORD_RATES = (0.5, 1.7)  # of the logistic fit
NORM_EXPONENTS = (1.0, 0.6)  # of a feature's norm in the map, which is small for a rare context
FREQUENCY_SHRINKAGES = (0.0, 0.75)  # the fraction of the map removed along the frequency axis

LOGISTIC_PROGRESS = 8
FIT_PROGRESS = SVD_ITERATIONS + LOGISTIC_PROGRESS + 4


def count_fitted_words(source: RowSource, size: int) -> tuple[int, int]:
    """Return the number of words in the SVD, and in the logistic fit, which is 0 if skipped."""
    counts = source.counts
    growth = (counts.sum() / REFERENCE_TOKENS) ** 0.25
    logistic_count = min(int(LOGISTIC_WORDS * growth), MAX_LOGISTIC_WORDS, len(counts))
    if not source.has_count_columns or logistic_count < MIN_WORDS_PER_DIMENSION * size:
        logistic_count = 0
    return min(max(MIN_SVD_WORDS, 2 * logistic_count), MAX_SVD_WORDS, len(counts)), logistic_count


def estimate_fit_bytes(source: RowSource, size: int, feature_count: int) -> int:
    """Return the peak memory of `BasisFit.fit_basis`, without the blocks that it caches."""
    svd_count, logistic_count = count_fitted_words(source, size)
    subspace_size = svd.get_subspace_size(svd_count, size + 1)
    product_bytes = 8 * svd_count + 6 * feature_count
    row_bytes = 20 * svd_count + 8 * logistic_count
    code_bytes = logistic_count * min(int(sum(COLUMNS_PER_WORD) * logistic_count), feature_count)
    logistic_bytes = (8 * svd_count + 20 * logistic_count) * subspace_size + code_bytes
    return max(max(product_bytes, row_bytes) * subspace_size, logistic_bytes)


class Eigenpairs(NamedTuple):
    """Approximate top eigenvectors of the Gram matrix K = F Fᵀ, by descending eigenvalue."""

    values: np.ndarray  # (components,) float64
    vectors: np.ndarray  # (words, components) float32, orthonormal
    scores: np.ndarray  # K · vectors / values: what the coefficients vectors / values produce


class BasisFit:
    """One fit of a basis with `size` dimensions. Construction selects the features.

    Attributes:
        spans: The rows that the fit reads.
        feature_map: The selected features.
    """

    def __init__(self, source: RowSource, size: int) -> None:
        self._source, self._size = source, size
        svd_count, self._logistic_count = count_fitted_words(source, size)
        self._logistic_spans = split_rows(source, 0, self._logistic_count)
        self.spans = self._logistic_spans + split_rows(source, self._logistic_count, svd_count)
        self.feature_map = select_features(source, self.spans)
        self._keys = hash_strings(source.words[:svd_count])
        self._row_weights = (source.counts[:svd_count] ** COUNT_EXPONENT).astype(np.float32)
        self._logistic_columns = {
            name: min(int(ratio * self._logistic_count), len(columns.indices))
            for (name, columns), ratio in zip(
                self.feature_map.channels.items(), COLUMNS_PER_WORD, strict=False
            )
        }
        self._factorization: LogisticFactorization | None = None

    def fit_basis(
        self, budget: MemoryBudget, advance: ProgressCallback
    ) -> tuple[Basis, BlockCache]:
        """Return the basis, and a reader of features that has cached some rows of `spans`."""
        cache_bytes = budget.cache_bytes
        logistic_bytes = self._logistic_count * sum(self._logistic_columns.values())
        if 0 < logistic_bytes < cache_bytes // 2:  # It is then filled by the SVD's first pass.
            self._factorization = self._create_factorization()
            cache_bytes -= logistic_bytes
        features = BlockCache(self._read_features, cache_bytes * 2 // 3)

        def read_groups() -> Iterator[list[CsrBlock]]:
            return features.iter_groups(self.spans, budget.group_bytes)

        subspace = self._iterate_on_sketch(features, budget.group_bytes, cache_bytes // 3, advance)
        eigenpairs = self._compute_eigenpairs(subspace, read_groups)
        del subspace
        features.stop_caching()
        advance(2)
        coefficients, vectors = self._fit_coefficients(eigenpairs, advance)
        del eigenpairs
        basis = self._create_basis(self._combine_rows(coefficients, read_groups), vectors)
        advance(2)
        return basis, features

    def _read_features(self, span: slice) -> list[CsrBlock]:
        is_stored = self._factorization is not None and span.start < self._logistic_count
        observer = self._store_associations if is_stored else None
        return self.feature_map.read_features(self._source, span, observer)

    def _iterate_on_sketch(
        self, features: BlockCache, group_bytes: int, cache_bytes: int, advance: ProgressCallback
    ) -> np.ndarray:
        """Return an orthonormal basis of about the top left singular vectors of F.

        Subspace iteration runs on a sketch, which holds only the large entries of the most
        frequent columns.
        """
        column_ranges, sketch_count = [], 0
        channels = self.feature_map.channels.items()
        for (name, columns), max_columns in zip(channels, MAX_SKETCH_COLUMNS, strict=False):
            offset, count = self.feature_map.offsets[name], min(max_columns, len(columns.indices))
            column_ranges.append((offset + count, offset - sketch_count))
            sketch_count += count

        def compute_sketch(span: slice) -> list[CsrBlock]:
            pairs = zip(features.read_span(span), column_ranges, strict=True)
            blocks = [prune_small_entries(block, MAX_SKETCH_LOSS, *bound) for block, bound in pairs]
            for block in blocks:
                block.values[:] *= np.repeat(self._row_weights[span], np.diff(block.offsets))
            return blocks

        subspace_size = svd.get_subspace_size(len(self._keys), self._size + 1)
        subspace = generate_hashed_rows(self._keys, subspace_size, START_STREAM)
        read_sketch = partial(
            BlockCache(compute_sketch, cache_bytes).iter_groups, self.spans, group_bytes
        )
        svd.iterate_subspace(
            read_sketch, sketch_count, subspace, SVD_ITERATIONS, advance, is_rounded=True
        )
        return subspace

    def _combine_rows(self, coefficients: np.ndarray, read: svd.MatrixReader) -> np.ndarray:
        """Return Fᵀ · coefficients, as panels."""
        size = coefficients.shape[1]
        weighted = np.zeros((len(coefficients), sparse_matmul.get_padded_size(size)), np.float32)
        np.multiply(coefficients, self._row_weights[:, None], out=weighted[:, :size])
        panels = sparse_matmul.allocate_panels(self.feature_map.feature_count, size)
        for blocks in read():
            sparse_matmul.multiply_transposed(blocks, weighted, panels)
        return panels

    def _compute_eigenpairs(self, subspace: np.ndarray, read: svd.MatrixReader) -> Eigenpairs:
        """Apply the Rayleigh-Ritz method to the full rows."""
        panels = sparse_matmul.round_to_bfloat16(self._combine_rows(subspace, read))
        products = np.zeros_like(subspace)
        for blocks in read():
            sparse_matmul.multiply(blocks, panels, products)
        del panels
        products *= self._row_weights[:, None]
        values, axes = np.linalg.eigh(multiply_transposed(subspace, products))
        order = np.flatnonzero(values > EIGENVALUE_TOLERANCE * abs(values[-1]))[::-1]
        values, axes = values[order], axes[:, order]
        scores = multiply_rows(products, axes / values)
        del products
        return Eigenpairs(values, multiply_rows(subspace, axes), scores)

    def _fit_coefficients(
        self, eigenpairs: Eigenpairs, advance: ProgressCallback
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients, and about the vectors that they give the most frequent words."""
        values = eigenpairs.values
        first = int(len(values) > self._size)  # The first component mostly encodes frequency.
        scales = values[first : first + self._size] ** (
            self._interpolate_constant(SVD_EXPONENTS) / 2
        )
        vectors = eigenpairs.scores[: self._logistic_count or None, first : first + len(scales)]
        vectors = vectors * scales.astype(np.float32)
        if not (self._logistic_count and first):
            advance(LOGISTIC_PROGRESS)
            rotation = self._compute_orientation(vectors)
            mixing = (np.eye(len(values), len(scales), -first) * scales) @ rotation
            coefficients = multiply_rows(eigenpairs.vectors, mixing / values[:, None])
            return coefficients, multiply_rows(vectors, rotation)
        norms = compute_row_norms(vectors)
        vectors = self._fit_logistic(vectors, advance)
        vectors = _whiten_vectors(vectors, self._interpolate_constant(LOGISTIC_EXPONENTS))
        vectors = multiply_rows(vectors, self._compute_orientation(vectors))
        return _regress_vectors(eigenpairs, vectors, norms), vectors

    def _interpolate_constant(self, values: tuple[float, float]) -> float:
        """Return the value for the size of this corpus, from those for a small and a large one."""
        log_tokens = np.log([self._source.counts.sum(), SMALL_CORPUS_TOKENS, REFERENCE_TOKENS])
        return float(np.interp(log_tokens[0], log_tokens[1:], values))

    def _compute_orientation(self, vectors: np.ndarray) -> np.ndarray:
        return compute_orientation(vectors, self._keys, self._source.counts, self._size)

    def _create_factorization(self) -> LogisticFactorization:
        """Weight rows and columns by about the square roots of their frequencies."""
        keys, weights = [], []
        pairs = zip(self._logistic_columns.items(), CHANNEL_LOSS_WEIGHTS, strict=False)
        for (name, count), channel_weight in pairs:
            indices, probabilities = self.feature_map.channels[name]
            roots = np.sqrt(probabilities[:count])
            keys.append(indices[:count].astype(np.int64))
            weights.append(channel_weight * roots / (roots.sum() or 1))

        def create_partition(keys: np.ndarray, weights: np.ndarray) -> Partition:
            return Partition(generate_random_bits(keys, 1, 0, GROUP_STREAM)[:, 0], weights)

        row_weights = self._source.counts[: self._logistic_count] ** ROW_WEIGHT_EXPONENT
        return LogisticFactorization(
            create_partition(self._keys[: self._logistic_count], row_weights),
            create_partition(np.concatenate(keys), np.concatenate(weights)),
        )

    def _store_associations(self, channel: str, block: CsrBlock) -> None:
        assert self._factorization is not None
        index, offset = self._source.channels.index(channel), self.feature_map.offsets[channel]
        counts = list(self._logistic_columns.values())
        scale = self.feature_map.settings.channel_weights[index]
        features = range(offset, offset + counts[index])
        self._factorization.store_associations(block, features, sum(counts[:index]), scale)

    def _fit_logistic(self, initial: np.ndarray, advance: ProgressCallback) -> np.ndarray:
        if self._factorization is None:
            self._factorization = self._create_factorization()
            parallel_for(self._read_features, self._logistic_spans)
        factorization, self._factorization = self._factorization, None
        growth = max(self._source.counts.sum() / REFERENCE_TOKENS, 1) ** 0.5
        step_count = min(int(LOGISTIC_STEPS * growth), MAX_LOGISTIC_STEPS)
        return factorization.fit_word_vectors(
            initial,
            step_count,
            self._interpolate_constant(WORD_RATES),
            partial(advance, LOGISTIC_PROGRESS / step_count),
        )

    def _create_basis(self, panels: np.ndarray, frequent_vectors: np.ndarray) -> Basis:
        """Quantize the map in `panels`, after two corrections if the features are of counts."""
        feature_map, size = self.feature_map, self._size
        codes = np.zeros((feature_map.feature_count, size), np.int8)
        steps = np.zeros(len(codes), np.float32)
        axis, norm_power = None, self._interpolate_constant(NORM_EXPONENTS) - 1
        shrinkage = self._interpolate_constant(FREQUENCY_SHRINKAGES)
        if self._source.has_count_columns:
            axis = estimate_frequency_axis(self._source, feature_map, panels, frequent_vectors)

        def quantize_span(span: slice) -> None:
            rows = sparse_matmul.read_rows(panels, span)[:, :size]
            if axis is not None:
                rows -= np.outer(rows @ axis, shrinkage * axis)
            steps[span] = np.abs(rows).max(axis=1, initial=1e-30) / 127
            codes[span] = np.rint(rows / steps[span, None])
            if axis is not None:
                steps[span] *= np.maximum(compute_row_norms(rows), 1e-12) ** norm_power

        parallel_for(quantize_span, split_range(len(codes), 512))
        return Basis(
            self._source.coordinates, feature_map.channels, codes, steps, feature_map.settings
        )


def _regress_vectors(eigenpairs: Eigenpairs, targets: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """Return coefficients whose product with K starts with about `targets` · `norms`.

    Least squares gives the part that the eigenvectors explain. One gradient step outside their
    span, where the last eigenvalue bounds the curvature, fits much of the rest.
    """
    values, vectors, scores = eigenpairs
    target_scores = scores[: len(targets)]
    inverse_norms = np.divide(1, norms, np.zeros_like(norms), where=norms > 0)
    inputs = target_scores * inverse_norms[:, None]
    gram_inverse = np.linalg.pinv(multiply_transposed(inputs, inputs), 1e-7, hermitian=True)
    mixing = gram_inverse @ multiply_transposed(inputs, targets)
    residuals = multiply_rows(inputs, mixing)
    np.subtract(targets, residuals, out=residuals)
    residuals *= (norms[:, None] / values[-1]).astype(np.float32)
    overlap = multiply_transposed(target_scores, residuals)
    coefficients = multiply_rows(vectors, mixing / values[:, None] - overlap)
    coefficients[: len(targets)] += residuals
    return coefficients


def _whiten_vectors(vectors: np.ndarray, exponent: float) -> np.ndarray:
    """Center unit vectors, raise their singular values to `exponent`, and normalize them again."""
    normalize_rows(vectors, vectors)
    vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    variances, axes = np.linalg.eigh(multiply_transposed(vectors, vectors))
    scales = np.maximum(variances, 1e-6 * variances[-1] + 1e-30) ** ((exponent - 1) / 2)
    whitened = multiply_rows(vectors, axes * scales)
    return normalize_rows(whitened, whitened)
