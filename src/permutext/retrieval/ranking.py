"""Hybrid ranking: BM25 plus the cosine of text vectors, with pseudo-relevance feedback.

Document vectors are not stored. A document's vector is a weighted sum of word vectors, so its dot
product with a query is the same weighted sum of the words' dot products. One pass over the
vocabulary and one over the term counts therefore score every document exactly.

A large index first estimates the scores from the postings of the highest-scoring words alone, and
then scores only the best candidates exactly.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array

from permutext.linalg.normalization import compute_row_norms, normalize_vector
from permutext.retrieval import kernels
from permutext.retrieval.document_space import compute_idf, dampen_counts
from permutext.runtime.memory import get_scratch_buffer
from permutext.runtime.parallel import parallel_for, parallel_map, split_range
from permutext.search.top_k import Ranking, select_top_indices
from permutext.space.space import Space
from permutext.space.token_sequences import remap_columns
from permutext.state.ragged_bytes import as_readonly

BM25_K1, BM25_B = 1.2, 0.75
FEEDBACK_CANDIDATES, FEEDBACK_DOCUMENTS = 100, 10
FEEDBACK_WEIGHT, FEEDBACK_TEMPERATURE = 2.0, 0.1
MAX_COUNT = 255  # Term counts are stored as uint8.
COUNT_WEIGHTS = 1 + np.log(np.arange(MAX_COUNT + 1).clip(1), dtype=np.float32)
MAX_EXACT_ENTRIES = 5_000_000  # In a larger index, only likely documents are scored.
MAX_EXPANSION_TERMS, EXPANSION_POSTINGS = 2000, 400_000
MIN_CANDIDATES, CANDIDATES_PER_RESULT = 4000, 50
DOCUMENTS_PER_TASK = 1 << 15
DOCUMENTS_PER_BLOCK = 2048


def build_postings(counts: csr_array) -> csc_array:
    """Return the inverted index of BM25's saturated term frequencies, which are in (0, 1)."""
    lengths = counts.sum(axis=1, dtype=np.float32)
    mean_length = lengths.sum(dtype=np.float64) / max(len(lengths), 1) or 1
    saturation = (BM25_K1 * (1 - BM25_B + BM25_B * lengths / mean_length)).astype(np.float32)
    postings = counts.tocsc()
    postings.data = postings.data / (postings.data + saturation[postings.indices])
    return postings


def compute_inverse_norms(space: Space, term_rows: np.ndarray, counts: csr_array) -> np.ndarray:
    """Return the reciprocal norm of the vector of each row of `counts`, or 0 for a zero vector."""
    weighted = remap_columns(dampen_counts(counts), term_rows, len(space))

    def compute_block(block: slice) -> np.ndarray:
        return compute_row_norms(space.embedder.embed_counts(weighted[block], normalize=False))

    blocks = parallel_map(compute_block, split_range(counts.shape[0], DOCUMENTS_PER_BLOCK))
    norms = np.concatenate([np.empty(0, np.float32), *blocks])
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)


@dataclass(frozen=True, eq=False)
class Ranker:
    """The read-only arrays that a search needs."""

    space: Space
    term_rows: np.ndarray  # intp[term_count]: each term's row in `space`, or -1
    counts: csr_array  # uint8[document_count, term_count]
    postings: csc_array  # float32[document_count, term_count]
    inverse_norms: np.ndarray  # float32[document_count]

    @cached_property
    def _word_scales(self) -> np.ndarray:
        return self.space.embedder.weighted_scales.astype(np.float32)

    def rank_documents(
        self, terms: np.ndarray, rows: np.ndarray, counts: np.ndarray, n: int, exact: bool
    ) -> Ranking:
        """Rank the best `n` documents for a query, with ties in document order.

        Each distinct word of the query has an entry in `terms` (its term id, or -1), `rows` (its
        row in `space`, or -1) and `counts`.
        """
        is_term, has_vector = terms >= 0, rows >= 0
        starts, stops = self.postings.indptr[terms], self.postings.indptr[terms + 1]
        idf = compute_idf(np.where(is_term, stops - starts, 0), self.counts.shape[0])
        weights = (counts * idf * (is_term | has_vector)).astype(np.float32)
        scores = _get_zeros("document_scores", self.counts.shape[0])
        for index in np.flatnonzero(is_term):
            span = slice(starts[index], stops[index])
            kernels.add_postings(
                as_readonly(self.postings.indices[span]),
                as_readonly(self.postings.data[span]),
                np.float32(weights[index] / weights.sum()),
                scores,
            )
        query = normalize_vector(self._sum_vectors(rows, np.minimum(counts, MAX_COUNT)))
        if not query.any():
            best = select_top_indices(scores, n, min_score=0)
            return best, scores[best]
        # A query's vector represents only its words that have vectors, so it counts only as much.
        coverage = np.sqrt(np.square(weights[has_vector]).sum() / np.square(weights).sum())
        query = self._apply_feedback(query, coverage, scores)
        term_scores = self._score_terms((coverage * query).astype(np.float32))
        candidate_count = max(MIN_CANDIDATES, CANDIDATES_PER_RESULT * n)
        if exact or self.counts.nnz <= MAX_EXACT_ENTRIES or candidate_count >= len(scores):
            documents = np.arange(len(scores))
        else:
            documents = self._select_likely_documents(term_scores, scores, candidate_count)
            scores = scores[documents]
        self._add_cosines(documents, term_scores, scores)
        best = select_top_indices(scores, n)
        return documents[best], scores[best]

    def _sum_vectors(self, rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
        counts, rows = counts[rows >= 0], rows[rows >= 0]
        coefficients = COUNT_WEIGHTS[counts] * self._word_scales[rows]
        vector: np.ndarray = np.einsum("i,ij->j", coefficients, self.space.vectors[rows])
        return vector

    def _apply_feedback(
        self, query: np.ndarray, coverage: float, bm25_scores: np.ndarray
    ) -> np.ndarray:
        """Move `query` toward the best of the top BM25 matches (Rocchio's method)."""
        candidates = select_top_indices(bm25_scores, FEEDBACK_CANDIDATES, min_score=0)
        if not len(candidates):
            return query
        counts = dampen_counts(self.counts[candidates])
        vectors = self.space.embedder.embed_counts(
            remap_columns(counts, self.term_rows, len(self.space))
        )
        scores = bm25_scores[candidates] + coverage * np.einsum("ij,j->i", vectors, query)
        best = np.argsort(-scores, kind="stable")[:FEEDBACK_DOCUMENTS]
        # A document that clearly leads, such as the only one with an identifier, dominates.
        weights = np.exp((scores[best] - scores[best[0]]) / FEEDBACK_TEMPERATURE)
        centroid = np.average(vectors[best], axis=0, weights=weights)
        return normalize_vector(query + FEEDBACK_WEIGHT * centroid)

    def _score_terms(self, query: np.ndarray) -> np.ndarray:
        """Return the dot product of `query` with each term's weighted vector."""
        term_scores = get_scratch_buffer("term_scores", len(self.term_rows), np.float32)
        rows = as_readonly(self.term_rows)
        kernels.score_terms(self.space.vectors, rows, self._word_scales, query, term_scores)
        return term_scores

    def _select_likely_documents(
        self, term_scores: np.ndarray, bm25_scores: np.ndarray, count: int
    ) -> np.ndarray:
        """Return the `count` best documents by BM25 and the highest-scoring terms, ascending."""
        terms = select_top_indices(term_scores, MAX_EXPANSION_TERMS, min_score=0)
        frequencies = self.postings.indptr[terms + 1] - self.postings.indptr[terms]
        terms = terms[np.cumsum(frequencies) - frequencies < EXPANSION_POSTINGS]
        estimates = _get_zeros("document_estimates", len(bm25_scores))
        indptr, documents = as_readonly(self.postings.indptr), as_readonly(self.postings.indices)
        kernels.add_term_scores(indptr, documents, terms, term_scores, estimates)
        estimates *= self.inverse_norms
        estimates += bm25_scores
        return np.sort(select_top_indices(estimates, count))

    def _add_cosines(
        self, documents: np.ndarray, term_scores: np.ndarray, scores: np.ndarray
    ) -> None:
        """Add the cosine of the query with each of `documents` to the parallel array `scores`."""
        arrays = self.counts.indptr, self.counts.indices, self.counts.data, self.inverse_norms
        indptr, terms, counts, inverse_norms = map(as_readonly, arrays)

        def score_block(block: slice) -> None:
            kernels.add_document_scores(
                documents[block],
                indptr,
                terms,
                counts,
                COUNT_WEIGHTS,
                term_scores,
                inverse_norms,
                scores[block],
            )

        parallel_for(score_block, split_range(len(documents), DOCUMENTS_PER_TASK))


def _get_zeros(name: str, size: int) -> np.ndarray:
    """Return this thread's buffer `name`, cleared. Fresh memory would cost page faults."""
    buffer = get_scratch_buffer(name, size, np.float32)
    buffer.fill(0)
    return buffer
