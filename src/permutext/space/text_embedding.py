"""Text embedding: weighted sums of word vectors, computed in parallel blocks of texts."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from permutext.errors import ModelError, check_choice
from permutext.linalg.normalization import normalize_rows
from permutext.runtime.logging import log
from permutext.runtime.parallel import parallel_for, split_range
from permutext.search.top_k import CosineIndex
from permutext.space.frequency_weights import compute_sif_weights, estimate_sif_weights
from permutext.space.spelling_features import MAX_WHITENING_WORDS, add_spelling, compute_whitening

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TEXT_WEIGHTINGS = ("frequency", "sum")
TEXTS_PER_TASK = 2048


class TextEmbedder:
    """Embeds word counts with the vectors of a space, and caches its words' weights."""

    def __init__(
        self,
        words: list[str],
        vectors: np.ndarray | csr_array,  # float32; `cosine_index` may hold them quantized
        cosine_index: CosineIndex,
        counts: np.ndarray | None,
        weights: np.ndarray | None,
    ) -> None:
        self._words, self._vectors, self._index = words, vectors, cosine_index
        self._counts, self._provided_weights = counts, weights

    @cached_property
    def _weights(self) -> np.ndarray:
        if self._provided_weights is not None:
            return self._provided_weights
        if self._counts is not None:
            return compute_sif_weights(self._counts)
        if (weights := estimate_sif_weights(self._words)) is not None:
            return weights
        log.warning(
            "Texts are unweighted: these vectors have no word counts, and are not ordered by "
            "frequency. Provide counts with --frequencies FILE, or space.with_counts(...)."
        )
        return np.ones(len(self._words))

    @cached_property
    def weighted_scales(self) -> np.ndarray:
        """Each word's weight in a text, divided by the norm of its vector."""
        scales: np.ndarray = self._index.inverse_norms * self._weights
        return scales

    @cached_property
    def _whitening(self) -> np.ndarray:
        """The whitening of the first words, each weighted by its share of all text vectors."""
        rows = np.arange(min(len(self._words), MAX_WHITENING_WORDS))
        counts = 1 / (1 + rows) if self._counts is None else self._counts[rows]
        unit_vectors = normalize_rows(self._index.get_rows(rows))
        return compute_whitening(unit_vectors, counts * compute_sif_weights(counts))

    def embed_counts(
        self, counts: csr_array, weighting: str = "frequency", normalize: bool = True
    ) -> np.ndarray | csr_array:
        """Embed `counts` of texts by the space's words. The result is sparse if the space is."""
        return _sum_vectors(counts, self._get_scales(weighting), self._vectors, normalize)

    def embed_text(self, rows: np.ndarray, weighting: str, normalize: bool) -> np.ndarray:
        """Embed one text of a dense space, given the row of each token, or -1.

        The additions are those of `embed_counts`, without the fixed cost of sparse matrices.
        """
        pairs = np.array(sorted(Counter(rows[rows >= 0].tolist()).items()), int).reshape(-1, 2)
        rows, counts = pairs[:, 0], pairs[:, 1].astype(np.float32)
        coefficients = (counts * self._get_scales(weighting)[rows]).astype(np.float32)
        sums: np.ndarray = (coefficients[:, None] * self._vectors[rows]).sum(axis=0, keepdims=True)
        return normalize_rows(sums, sums) if normalize else sums

    def _get_scales(self, weighting: str) -> np.ndarray:
        is_weighted = check_choice("weighting", weighting, TEXT_WEIGHTINGS) == "frequency"
        return self.weighted_scales if is_weighted else self._index.inverse_norms

    def embed_with_spelling(
        self, counts: csr_array, words: list[str], rows: np.ndarray, weighting: str, normalize: bool
    ) -> np.ndarray:
        """Embed `counts` of texts by `words`, whose `rows` in the space are -1 if unknown."""
        if not self._index.is_dense:
            raise ModelError("spelling=True needs dense vectors; use the refined space.")
        is_known, weights = rows >= 0, np.ones(len(words))
        if check_choice("weighting", weighting, TEXT_WEIGHTINGS) == "frequency":
            weights *= self._weights.max(initial=0)  # An unknown word counts as the rarest.
            weights[is_known] = self._weights[rows[is_known]]
        vectors = np.zeros((len(words), self._index.column_count), np.float32)
        vectors[is_known] = self._index.get_rows(rows[is_known]) @ self._whitening
        return _sum_vectors(counts, weights, add_spelling(words, vectors), normalize)


def _sum_vectors(
    counts: csr_array, scales: np.ndarray, vectors: np.ndarray | csr_array, normalize: bool
) -> np.ndarray | csr_array:
    """Return `counts @ diag(scales) @ vectors` in float32, with unit rows if `normalize`.

    The result is sparse if `vectors` is.
    """
    coefficients = scale_columns(counts, scales)
    if not isinstance(vectors, np.ndarray):
        sums = coefficients @ vectors
        return normalize_sparse_rows(sums) if normalize else sums
    sums = np.empty((counts.shape[0], vectors.shape[1]), np.float32)

    def sum_block(block: slice) -> None:
        rows = coefficients[block] @ vectors
        if normalize:
            normalize_rows(rows, out=sums[block])
        else:
            sums[block] = rows

    parallel_for(sum_block, split_range(len(sums), TEXTS_PER_TASK))
    return sums


def scale_columns(matrix: csr_array, scales: np.ndarray) -> csr_array:
    """Return `matrix @ diag(scales)` in float32, sharing the index arrays of `matrix`."""
    data = (matrix.data * scales[matrix.indices]).astype(np.float32, copy=False)
    return type(matrix)((data, matrix.indices, matrix.indptr), matrix.shape)


def normalize_sparse_rows(matrix: csr_array) -> csr_array:
    """Scale the rows of a float32 matrix to unit norm in place, and return it."""
    matrix.data *= np.repeat(CosineIndex(matrix).inverse_norms, np.diff(matrix.indptr))
    return matrix
