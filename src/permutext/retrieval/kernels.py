"""The compiled loops of a search."""

import numpy as np

from permutext.runtime.jit import kernel


@kernel
def add_postings(
    documents: np.ndarray,  # int32[:]: the documents that contain one term
    impacts: np.ndarray,  # float32[:]: the term's saturated frequency in each
    weight: np.float32,
    scores: np.ndarray,  # float32[document_count]: incremented
) -> None:
    """Add one query term's BM25 contribution to the scores of its documents."""
    for i in range(len(documents)):
        scores[np.uint32(documents[i])] += weight * impacts[i]


@kernel(fastmath={"reassoc", "contract"})
def score_terms(
    vectors: np.ndarray,  # float32[word_count, dimensions]
    rows: np.ndarray,  # intp[:]: each term's row of `vectors`, or -1
    scales: np.ndarray,  # float32[word_count]
    query: np.ndarray,  # float32[dimensions]
    term_scores: np.ndarray,  # float32[:]: output, parallel to `rows`
) -> None:
    """Compute the dot product of `query` with each term's scaled vector."""
    for term in range(len(rows)):
        total = np.float32(0)
        if rows[term] >= 0:
            vector = vectors[rows[term]]
            for i in range(len(query)):
                total += vector[i] * query[i]
            total *= scales[rows[term]]
        term_scores[term] = total


@kernel
def add_term_scores(
    indptr: np.ndarray,  # int32 or int64[term_count + 1]
    documents: np.ndarray,  # int32[nnz]: the postings of every term
    terms: np.ndarray,  # intp[:]: the terms to add
    term_scores: np.ndarray,  # float32[term_count]
    sums: np.ndarray,  # float32[document_count]: incremented
) -> None:
    """Add the score of each of `terms` to the documents that contain it."""
    for term in terms:
        score = term_scores[term]
        for i in range(np.uint64(indptr[term]), np.uint64(indptr[term + 1])):
            sums[np.uint32(documents[i])] += score


@kernel
def add_document_scores(
    documents: np.ndarray,  # intp[:]: the documents to score
    indptr: np.ndarray,  # int32 or int64[document_count + 1]
    terms: np.ndarray,  # int32[nnz]
    counts: np.ndarray,  # uint8[nnz]
    count_weights: np.ndarray,  # float32[256]
    term_scores: np.ndarray,  # float32[term_count]
    inverse_norms: np.ndarray,  # float32[document_count]
    scores: np.ndarray,  # float32[:]: incremented, parallel to `documents`
) -> None:
    """Add each document's cosine with the query, as the weighted sum of its terms' scores."""
    for index in range(len(documents)):
        document, total = documents[index], np.float32(0)
        for i in range(np.uint64(indptr[document]), np.uint64(indptr[document + 1])):
            total += count_weights[counts[i]] * term_scores[np.uint32(terms[i])]
        scores[index] += total * inverse_norms[document]
