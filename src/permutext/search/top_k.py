"""Exact top-k cosine search over the rows of a dense or sparse matrix.

A search has two passes. The first approximates every score, with a known error bound. The second
rescores in float64 the few rows that the bound cannot exclude. The result is therefore independent
of which first pass ran. Ties rank by row index.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from permutext.errors import InputError
from permutext.linalg.int8_matrix import Int8Matrix
from permutext.linalg.normalization import normalize_vector
from permutext.linalg.packed_csr import PackedCsr
from permutext.runtime.parallel import split_range

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from permutext.search.quantization import Int8Rows, PackedSparseRows

type Indices = Sequence[int] | np.ndarray
type Ranking = tuple[np.ndarray, np.ndarray]  # row indices and their scores, by descending score

BLOCK_ENTRIES = 1 << 17  # a block of this many entries fits in the CPU cache
SCORE_TOLERANCE = 1e-6  # exceeds the rounding of a threshold to float32
MAX_BATCH_ENTRIES = 1 << 25  # scores or query entries that one batch holds in memory
UNQUANTIZED_QUERY_COUNT = 2  # single queries that are answered before Numba is loaded
MIN_QUANTIZED_ENTRIES = 1 << 22  # a smaller matrix is scanned quickly without quantization
MAX_QUANTIZED_COLUMNS = 1 << 18  # wider rows would have too large a quantization error
MAX_PACKED_ROWS = 2048  # to read more rows of a `PackedCsr` at once, decoding it is faster
MIN_NORM = 1e-30  # a smaller norm counts as zero, since its inverse would overflow
FLOAT32_UNIT_ROUNDOFF = 2.0**-24


class CosineIndex:
    """Cosine queries on the rows of a dense or sparse matrix. A zero row scores 0.

    A `PackedCsr` answers the first single queries itself, and is decoded for any other use.
    """

    def __init__(
        self,
        vectors: np.ndarray | csr_array | Int8Matrix | PackedCsr,
        inverse_norms: np.ndarray | None = None,
    ) -> None:
        self.matrix: Any = vectors
        self.is_dense = isinstance(vectors, np.ndarray | Int8Matrix)
        self.row_count: int = vectors.shape[0]
        self.column_count: int = vectors.shape[1]
        self._query_count = 0
        if isinstance(vectors, Int8Matrix):
            inverse_norms = vectors.inverse_norms
        if inverse_norms is not None:
            self.inverse_norms = inverse_norms

    @property
    def vectors(self) -> Any:
        """The array, `csr_array` or `Int8Matrix`."""
        if isinstance(matrix := self.matrix, PackedCsr):
            self.matrix = matrix.to_csr()
        return self.matrix

    @cached_property
    def inverse_norms(self) -> np.ndarray:
        """The reciprocal of each row's norm, or 0 for a zero row. Raises on non-finite values."""
        squared_norms = np.zeros(self.row_count)
        for block in split_range(self.row_count, self._rows_per_block):
            if self.is_dense:
                squared_norms[block] = _multiply_rows(self.vectors[block], self.vectors[block])
            else:
                indptr = self.vectors.indptr[block.start : block.stop + 1]
                nonempty = np.flatnonzero(np.diff(indptr))
                squares = np.square(self.vectors.data[indptr[0] : indptr[-1]], dtype=np.float64)
                offsets = indptr[nonempty] - indptr[0]
                squared_norms[block][nonempty] = np.add.reduceat(squares, offsets)
        if not np.isfinite(squared_norms).all():
            row = np.flatnonzero(~np.isfinite(squared_norms))[0]
            raise InputError(f"Vector {row + 1:,} holds a value that is not a finite number.")
        norms = np.sqrt(squared_norms)
        return np.divide(1, norms, out=np.zeros(self.row_count), where=norms > MIN_NORM)

    @cached_property
    def _inverse_norms_float32(self) -> np.ndarray:
        return self.inverse_norms.astype(np.float32)

    @cached_property
    def _rows_per_block(self) -> int:
        if self.is_dense:
            return max(1, BLOCK_ENTRIES // max(1, self.column_count))
        return max(1, 16 * BLOCK_ENTRIES * self.row_count // max(1, self.vectors.nnz))

    @property
    def _queries_per_batch(self) -> int:
        return max(1, MAX_BATCH_ENTRIES // max(1, self.row_count, 4 * self.column_count))

    @cached_property
    def _quantized_rows(self) -> Int8Rows | PackedSparseRows:
        from permutext.search.quantization import quantize_rows

        return quantize_rows(self.vectors, self._inverse_norms_float32)

    def get_rows(self, indices: Indices) -> np.ndarray:
        """Return a dense copy of the rows at `indices`."""
        if isinstance(matrix := self.matrix, PackedCsr) and len(indices) <= MAX_PACKED_ROWS:
            return matrix.get_rows(np.asarray(indices, np.intp))
        rows = self.vectors[np.asarray(indices, np.intp)]
        return rows if self.is_dense else rows.toarray()

    def get_unit_rows(self, indices: Indices) -> np.ndarray:
        """Return the rows at `indices` with unit norm, dense and in float64."""
        indices = np.asarray(indices, np.intp)
        return self.get_rows(indices) * self.inverse_norms[indices, None]

    def compute_cosines(self, first: Indices, second: Indices) -> np.ndarray:
        """Return the cosine of rows `first[i]` and `second[i]`, for each i."""
        first, second = np.asarray(first, np.intp), np.asarray(second, np.intp)
        scales = self.inverse_norms[first] * self.inverse_norms[second]  # also checks the bounds
        if self.is_dense:
            products = np.empty(len(first))
            for block in split_range(len(first), self._rows_per_block):
                rows = self.vectors[first[block]], self.vectors[second[block]]
                products[block] = _multiply_rows(*rows)
        else:
            from permutext.linalg.pair_products import compute_pair_products

            products = compute_pair_products(
                self.vectors, first % self.row_count, second % self.row_count
            )
        return _round_scores(products * scales)

    def compute_cosine_matrix(self, first: Indices, second: Indices) -> np.ndarray:
        """Return the cosine of every row in `first` with every row in `second`."""
        first, second = np.asarray(first, np.intp), np.asarray(second, np.intp)
        left, right = (self.vectors[indices].astype(np.float64) for indices in (first, second))
        products = left @ right.T if self.is_dense else (left @ right.T).toarray()
        scales = self.inverse_norms
        return _round_scores(products * scales[first, None] * scales[second])

    def compute_exact_scores(self, query: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Return the cosine of a unit `query` with the rows at `indices`, each independently."""
        if isinstance(matrix := self.matrix, PackedCsr) and len(indices) <= MAX_PACKED_ROWS:
            return _round_scores(matrix.multiply_rows(indices, query) * self.inverse_norms[indices])
        products = np.empty(len(indices))
        for block in split_range(len(indices), self._rows_per_block):
            rows = self.vectors[indices[block]]
            products[block] = (rows * query).sum(axis=1) if self.is_dense else rows @ query
        return _round_scores(products * self.inverse_norms[indices])

    def find_nearest(
        self,
        query: np.ndarray,
        n: int,
        skip: Sequence[int] = (),
        allowed: np.ndarray | None = None,
    ) -> Ranking:
        """Rank the `n` rows nearest to `query` that are in the mask `allowed` and not in `skip`."""
        query = normalize_vector(query.astype(np.float64))
        scores, error = self._approximate_query(query)
        _mask_scores(scores, skip, allowed)
        return self._rank_candidates(query, select_candidates(scores, n, error), n)

    def iter_neighbors(
        self, indices: Sequence[int], n: int, allowed: np.ndarray | None = None
    ) -> Iterator[Ranking]:
        """Yield the `n` nearest other rows in the mask `allowed`, for each row in `indices`."""
        for row, query, scores, error in self._iter_approximations(indices):
            _mask_scores(scores, [row], allowed)
            yield self._rank_candidates(query, select_candidates(scores, n, error), n)

    def count_neighbors(
        self, indices: Sequence[int], min_cosine: float, allowed: np.ndarray
    ) -> Iterator[int]:
        """Yield the number of other `allowed` rows within `min_cosine` of each row in `indices`."""
        for row, query, scores, error in self._iter_approximations(indices):
            _mask_scores(scores, [row], allowed)
            borderline = np.flatnonzero(abs(scores - min_cosine) <= error)
            scores[borderline] = self.compute_exact_scores(query, borderline)
            yield int(np.count_nonzero(scores >= min_cosine))

    def solve_analogies(self, questions: np.ndarray) -> np.ndarray:
        """Return the other row nearest to b - a + c, or -1, for each (a, b, c) in `questions`.

        Questions share words, so each distinct word is scored once and a question adds scores.
        Any further columns of `questions` are rows that are excluded too.
        """
        answers = np.full(len(questions), -1)
        for batch in _split_questions(questions.tolist(), max(3, self._queries_per_batch)):
            rows, local_indices = np.unique(questions[batch, :3], return_inverse=True)
            units = self.get_unit_rows(rows)
            word_scores = self._approximate_batch(units)
            error = 3 * max(map(_compute_error_bound, units))
            for index, (a, b, c) in enumerate(local_indices.reshape(-1, 3).tolist(), batch.start):
                scores = word_scores[b] - word_scores[a]
                scores += word_scores[c]
                scores[questions[index]] = -np.inf
                candidates = select_candidates(scores, 1, error)
                if len(candidates) > 1:
                    query = normalize_vector(units[b] - units[a] + units[c])
                    candidates = self._rank_candidates(query, candidates, 1)[0]
                answers[index] = candidates[0] if len(candidates) else -1
        return answers

    def _iter_approximations(
        self, indices: Sequence[int]
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray, float]]:
        """Yield each row's index, unit vector, approximate scores and error bound."""
        for batch in split_range(len(indices), self._queries_per_batch):
            queries = self.get_unit_rows(indices[batch])
            if len(queries) == 1:
                yield indices[batch.start], queries[0], *self._approximate_query(queries[0])
            else:
                scores, errors = (
                    self._approximate_batch(queries),
                    map(_compute_error_bound, queries),
                )
                yield from zip(indices[batch], queries, scores, errors, strict=True)

    def _approximate_batch(self, queries: np.ndarray) -> np.ndarray:
        """Return the float32 cosine of each unit query with every row."""
        queries = queries.astype(np.float32)
        if isinstance(matrix := self.matrix, PackedCsr) and len(queries) == 1:
            scores = matrix.multiply_vector(queries[0])[None]
        elif isinstance(self.vectors, Int8Matrix):
            scores = self.vectors.multiply_rows(queries)
        elif self.is_dense:
            scores = queries @ self.vectors.T
        else:
            scores = np.ascontiguousarray((self.vectors @ queries.T).T)
        scores *= self._inverse_norms_float32
        return scores

    def _approximate_query(self, query: np.ndarray) -> tuple[np.ndarray, float]:
        """Return approximate scores and their error bound, from quantized rows if repeated."""
        self._query_count += 1
        if (
            self._query_count > UNQUANTIZED_QUERY_COUNT
            and self.vectors.size >= MIN_QUANTIZED_ENTRIES  # the nonzeros, for a sparse matrix
            and self.column_count <= MAX_QUANTIZED_COLUMNS
            and query.any()
        ):
            scores, quantization_error = self._quantized_rows.approximate_scores(query)
            return scores, quantization_error + _compute_error_bound(query)
        return self._approximate_batch(query[None])[0], _compute_error_bound(query)

    def _rank_candidates(self, query: np.ndarray, candidates: np.ndarray, n: int) -> Ranking:
        if not query.any():  # A zero vector has no neighbors.
            candidates = candidates[:0]
        scores = self.compute_exact_scores(query, candidates)
        order = np.argsort(-scores, kind="stable")[:n]
        return candidates[order], scores[order]


def select_candidates(
    scores: np.ndarray, n: int, error: float, min_score: float = -np.inf
) -> np.ndarray:
    """Return the indices above `min_score` that can be in the top `n`, given an `error` bound."""
    threshold = -np.inf
    if n == 1 and len(scores):
        threshold = scores.max()
    elif 0 < n < len(scores):
        # The n-th largest group maximum is a cheap lower bound on the n-th largest score.
        group_size = max(1, len(scores) // max(1024, 32 * n))
        groups = scores[: len(scores) // group_size * group_size].reshape(group_size, -1)
        threshold = np.partition(groups.max(axis=0), -n)[-n]
    return np.flatnonzero(scores > max(threshold - 2 * error, min_score))


def select_top_indices(scores: np.ndarray, n: int, min_score: float = -np.inf) -> np.ndarray:
    """Return the indices of the `n` highest scores above `min_score`, with ties in index order."""
    candidates = select_candidates(scores, n, SCORE_TOLERANCE, min_score)
    if len(candidates) > 2 * n:  # Partitioning is much cheaper than a stable sort.
        values = scores[candidates]
        candidates = candidates[values >= np.partition(values, -n)[-n]]
    return candidates[np.argsort(-scores[candidates], kind="stable")[:n]]


def _mask_scores(scores: np.ndarray, skip: Sequence[int], allowed: np.ndarray | None) -> None:
    if allowed is not None:
        scores[~allowed] = -np.inf
    scores[list(skip)] = -np.inf


def _split_questions(questions: Iterable[list[int]], max_words: int) -> Iterator[slice]:
    """Yield consecutive batches of questions with at most `max_words` distinct words each."""
    start = stop = 0
    words: set[int] = set()
    for stop, question in enumerate(questions, 1):
        words.update(question)
        if len(words) > max_words:
            yield slice(start, stop - 1)
            start, words = stop - 1, set(question)
    if stop:
        yield slice(start, stop)


def _compute_error_bound(query: np.ndarray) -> float:
    """Return a bound on the rounding error of a float32 cosine with `query`."""
    return (int(np.count_nonzero(query)) + 8) * FLOAT32_UNIT_ROUNDOFF


def _multiply_rows(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second, dtype=np.float64)


def _round_scores(cosines: np.ndarray) -> np.ndarray:
    """Round to float32, so that float64 noise cannot break a tie or push a cosine above 1."""
    return cosines.astype(np.float32)
