"""A vector for each single occurrence: the weighted mean of the vectors of the words around it."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from permutext.analysis.tokenized_corpus import Occurrences, TokenizedCorpus
from permutext.linalg.normalization import normalize_rows
from permutext.runtime.parallel import parallel_map, split_range
from permutext.space.frequency_weights import compute_sif_weights
from permutext.space.space import Space

SIF_SMOOTHING = 1e-4  # A word of probability p has the weight a / (a + p).
BLOCK_OCCURRENCES = 4096


class ContextEncoder:
    """Encodes occurrences in a dense space, centred on the mean context of the corpus.

    The expected vector of an occurrence does not depend on how many occurrences there are, unlike
    that of a refined sum. Means of these vectors are therefore comparable between sample sizes.
    """

    def __init__(self, space: Space, corpus: TokenizedCorpus) -> None:
        self.space, self._corpus = space, corpus
        word_ids = corpus.find_word_ids(space.words)
        self._row_by_id = np.full(len(corpus.words), -1, np.int32)
        self._row_by_id[word_ids[word_ids >= 0]] = np.flatnonzero(word_ids >= 0)
        probabilities = space.require_counts() / space.require_counts().sum()
        inverse_norms = space.cosine_index.inverse_norms.astype(np.float32)
        weights = compute_sif_weights(space.require_counts(), SIF_SMOOTHING) * (inverse_norms > 0)
        shares = probabilities * weights / ((probabilities @ weights) or 1)
        self._weights, self._inverse_norms = weights.astype(np.float32), inverse_norms
        self._mean = np.einsum(
            "i,ij->j", (shares * inverse_norms).astype(np.float32), space.vectors
        )

    def iter_vectors(
        self, occurrences: Occurrences, radius: int, other_sentence_weight: float = 0.0
    ) -> Iterator[np.ndarray]:
        """Yield blocks of unit vectors, in order; zero where no word of the window has a vector.

        Args:
            occurrences: The occurrences to encode. Their own words never count as context.
            radius: The number of positions on each side. A weight falls as 1 / √distance.
            other_sentence_weight: The factor for words of the document's other sentences.
        """
        distances = np.arange(1, radius + 1)
        offsets = np.stack([-distances, occurrences.length - 1 + distances])  # (sides, radius)

        def encode_block(span: slice) -> np.ndarray:
            block = occurrences.take(span)
            starts, stops = self._corpus.compute_windows(block, radius)
            positions = block.positions[:, None, None] + offsets
            is_inside = (starts[:, None, None] <= positions) & (positions < stops[:, None, None])
            ids = np.where(is_inside, self._corpus.ids[positions * is_inside], -1)
            rows = np.where(ids >= 0, self._row_by_id[ids.clip(0)], -1)
            weights = self._weights[rows] * (rows >= 0) * ~np.isin(ids, block.word_ids)
            weights /= np.sqrt(distances, dtype=np.float32)
            weights[np.logical_or.accumulate(ids < 0, axis=2)] *= other_sentence_weight
            is_used = weights > 0
            row_offsets = np.append(0, np.cumsum(is_used.sum(axis=(1, 2))))
            mixture = csr_array(
                ((weights * self._inverse_norms[rows])[is_used], rows[is_used], row_offsets),
                (len(ids), len(self.space)),
            )
            totals = weights.sum(axis=(1, 2))[:, None]
            return normalize_rows(mixture @ self.space.vectors - totals * self._mean)

        return parallel_map(
            encode_block, split_range(len(occurrences.positions), BLOCK_OCCURRENCES)
        )

    def encode_occurrences(
        self, occurrences: Occurrences, radius: int, other_sentence_weight: float = 0.0
    ) -> np.ndarray:
        """Return the blocks of `iter_vectors` as one (occurrences, dimensions) array."""
        return np.concatenate(list(self.iter_vectors(occurrences, radius, other_sentence_weight)))


def sum_by_label(
    vectors: np.ndarray, labels: np.ndarray, label_count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the (weighted) sum of the `vectors` of each label, as (label_count, dimensions)."""
    weights = np.ones(len(labels)) if weights is None else weights
    coordinates = labels, np.arange(len(labels))
    selector = csr_array((weights.astype(vectors.dtype), coordinates), (label_count, len(labels)))
    return np.asarray(selector @ vectors)
