"""Word vectors from document contexts: latent semantic analysis with prefix features.

A word's features are the word itself and its first letters, which inflected forms share. The
truncated SVD of the TF-IDF matrix of documents by features gives each feature a vector, and a word
is the sum of its features.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from permutext.errors import InputError
from permutext.linalg.normalization import compute_row_norms, normalize_rows
from permutext.linalg.sparse_matmul import read_rows
from permutext.linalg.svd import compute_truncated_svd
from permutext.runtime.parallel import parallel_map, split_range
from permutext.space.space import Space
from permutext.space.text_embedding import normalize_sparse_rows, scale_columns
from permutext.space.token_sequences import remap_columns
from permutext.tokenization.tokenizer import Tokenizer

DIMENSIONS = 300
PREFIX_LENGTH = 5
SVD_ITERATIONS = 4
MAX_SVD_DOCUMENTS = 50_000  # A larger collection is sampled, then contributes one iteration.
DOCUMENTS_PER_TASK = 1 << 16


def compute_idf(document_frequencies: np.ndarray, document_count: int) -> np.ndarray:
    """Return BM25's inverse document frequency, in the form that is always positive."""
    odds = (document_count - document_frequencies + 0.5) / (document_frequencies + 0.5)
    idf: np.ndarray = np.log1p(odds).astype(np.float32)
    return idf


def count_documents(counts: csr_array) -> np.ndarray:
    """Return the document frequency of each column of a canonical count matrix."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def dampen_counts(counts: csr_array) -> csr_array:
    """Return the sublinear term frequencies 1 + ln(count), in float32."""
    data = 1 + np.log(counts.data, dtype=np.float32)
    return csr_array((data, counts.indices, counts.indptr), counts.shape)


def fit_document_space(
    words: Sequence[str],
    counts: csr_array,
    tokenizer: Tokenizer,
    size: int = DIMENSIONS,
    use_prefixes: bool = True,
) -> Space:
    """Build vectors from `counts` of documents by `words`, zero-padded to `size` dimensions."""
    if not counts.nnz:
        raise InputError("The texts contain no word that reaches the minimum count.")
    idf = compute_idf(count_documents(counts), counts.shape[0])
    documents = normalize_sparse_rows(scale_columns(dampen_counts(counts), idf))
    documents = documents[np.flatnonzero(np.diff(documents.indptr))]
    features = _build_feature_matrix(words, use_prefixes)
    sample = documents
    if is_sampled := documents.shape[0] > MAX_SVD_DOCUMENTS:
        # The sample is pseudo-random, since a fixed stride could follow a period in the input.
        keys = np.random.PCG64(0).random_raw(documents.shape[0])
        sample = documents[np.sort(np.argsort(keys)[:MAX_SVD_DOCUMENTS])]
    _, singular_values, panels = compute_truncated_svd(sample @ features, size, SVD_ITERATIONS)
    vectors = features @ read_rows(panels, slice(None))[:, : len(singular_values)]
    if is_sampled:
        feature_vectors = features.T @ _multiply_by_gram_matrix(documents, vectors)
        scale = np.float32(sample.shape[0] / documents.shape[0]) / singular_values**2
        vectors = features @ (feature_vectors * scale)
    # The SVD gives rare words short vectors. The square root restores part of their weight.
    weights = idf * np.sqrt(compute_row_norms(vectors))
    return Space(
        words,
        np.pad(normalize_rows(vectors), [(0, 0), (0, size - vectors.shape[1])]),
        counts=counts.sum(axis=0, dtype=np.int64),
        weights=weights,
        tokenizer=tokenizer,
        description={"contexts": "texts"},
    )


def _build_feature_matrix(words: Sequence[str], use_prefixes: bool) -> csr_array:
    """Return unit rows of words by features. A word with a digit, such as an id, has no prefix."""
    identity = sparse.eye_array(len(words), dtype=np.float32, format="csr")
    if not use_prefixes:
        return identity
    prefix_ids: dict[str, int] = {}
    prefixes = (word if any(map(str.isdigit, word)) else word[:PREFIX_LENGTH] for word in words)
    columns = [prefix_ids.setdefault(prefix, len(prefix_ids)) for prefix in prefixes]
    membership = csr_array((identity.data, np.array(columns, np.int32), identity.indptr))
    return normalize_sparse_rows(sparse.hstack([identity, membership], format="csr"))


def _multiply_by_gram_matrix(documents: csr_array, vectors: np.ndarray) -> np.ndarray:
    """Return `documents.T @ documents @ vectors`, in blocks that do not depend on the threads."""

    def multiply_block(block: slice) -> np.ndarray:
        rows = documents[block]
        product: np.ndarray = rows.T @ (rows @ vectors)
        return product

    blocks = split_range(documents.shape[0], DOCUMENTS_PER_TASK)
    return sum(parallel_map(multiply_block, blocks, 1), np.zeros_like(vectors))


def fold_in_words(
    space: Space, words: Sequence[str], counts: csr_array, is_new: np.ndarray
) -> Space:
    """Return `space` with more words, leaving its vectors and weights unchanged.

    `counts` is documents by `words`. Each word in the mask `is_new` gets the mean direction of its
    documents, if they have known words, and the weight of a typical rare word.
    """
    assert space.counts is not None and space.weights is not None
    new_columns = np.flatnonzero(is_new)
    if not (len(new_columns) and len(space)):
        return space
    known_counts = remap_columns(counts, space.find_indices(words), len(space))
    document_vectors = space.embedder.embed_counts(known_counts)
    new_counts = counts[:, new_columns].astype(np.float32)
    vectors = normalize_rows(new_counts.T @ document_vectors)
    has_vector = vectors.any(axis=1)
    rare_weight = np.median(space.weights[space.counts <= np.median(space.counts)])
    return Space(
        space.words + [words[column] for column in new_columns[has_vector].tolist()],
        np.concatenate([space.vectors, vectors[has_vector]]),
        counts=np.append(space.counts, new_counts.sum(axis=0, dtype=np.int64)[has_vector]),
        weights=np.append(space.weights, np.full(has_vector.sum(), rare_weight)),
        tokenizer=space.tokenizer,
        description=space.description,
    )
