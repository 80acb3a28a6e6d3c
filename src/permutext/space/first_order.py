"""A first-order space, in which the similarity of two words is their direct association."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from permutext.linalg.packed_csr import PackedCsr
from permutext.search.top_k import CosineIndex, Indices
from permutext.space.space import Space

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from scipy.sparse import csr_array

    from permutext.tokenization.tokenizer import Tokenizer

LOOKUP_ERROR_BOUND = 1e-5


class FirstOrderSpace(Space):
    """A square matrix of words by words, in which the score of two words is their entry."""

    def __init__(
        self,
        words: Iterable[str],
        vectors: csr_array | PackedCsr,
        *,
        counts: ArrayLike | None = None,
        tokenizer: Tokenizer | None = None,
        description: Mapping[str, object] | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        super().__init__(
            words,
            vectors,
            counts=counts,
            tokenizer=tokenizer,
            description=description,
            weights=weights,
        )
        self._row_cosine_index = self.cosine_index
        self.cosine_index = _LookupIndex(self._row_cosine_index.matrix)

    def _set_inverse_norms(self, inverse_norms: np.ndarray) -> None:
        self._row_cosine_index.inverse_norms = self.cosine_index.inverse_norms = inverse_norms

    def get_unit_vectors(self, indices: Indices) -> np.ndarray:
        return self._row_cosine_index.get_unit_rows(indices).astype(np.float32)

    def subset(self, indices: slice | Iterable[int]) -> FirstOrderSpace:
        indices = self._resolve_indices(indices)
        rows = super().subset(indices)
        return FirstOrderSpace(
            rows.words,
            rows.vectors[:, indices],
            counts=rows.counts,
            tokenizer=rows.tokenizer,
            description=rows.description,
        )


class _LookupIndex(CosineIndex):
    """An index in which a row already holds the score of every word, so a search is a lookup."""

    def get_unit_rows(self, indices: Indices) -> np.ndarray:
        return self.get_rows(indices).astype(np.float64)

    def compute_cosines(self, first: Indices, second: Indices) -> np.ndarray:
        if not len(first):
            return np.empty(0, np.float32)
        return np.asarray(self.vectors[np.asarray(first, np.intp), np.asarray(second, np.intp)])

    def compute_cosine_matrix(self, first: Indices, second: Indices) -> np.ndarray:
        rows = self.vectors[np.asarray(first, np.intp)]
        return np.asarray(rows[:, np.asarray(second, np.intp)].toarray())

    def compute_exact_scores(self, query: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return query[indices].astype(np.float32)

    def _approximate_batch(self, queries: np.ndarray) -> np.ndarray:
        return queries.astype(np.float32)

    def _approximate_query(self, query: np.ndarray) -> tuple[np.ndarray, float]:
        return query.astype(np.float32), LOOKUP_ERROR_BOUND
