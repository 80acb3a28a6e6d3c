"""The immutable content of an index, and the functions that derive a changed one from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from permutext.retrieval.document_space import (
    compute_idf,
    count_documents,
    fit_document_space,
    fold_in_words,
)
from permutext.retrieval.documents import DocumentReader, DocumentStore
from permutext.retrieval.ranking import MAX_COUNT, Ranker, build_postings, compute_inverse_norms
from permutext.space.space import Space
from permutext.space.token_sequences import count_terms, remap_columns, tokenize_texts

MAX_VECTOR_TERMS = 50_000  # Rarer terms are matched by BM25 alone.
REFIT_SHARE = 0.2  # the share of documents whose addition or removal causes a refit


@dataclass(frozen=True, eq=False)
class IndexState:
    """Documents, their term counts, and the word vectors that they are ranked with."""

    documents: DocumentStore
    terms: list[str]  # every word of the documents
    counts: csr_array  # uint8[document_count, term_count]
    space: Space
    term_rows: np.ndarray  # intp[term_count]: each term's row in `space`, or -1
    inverse_norms: np.ndarray  # float32[document_count], of the documents' vectors
    learns_vectors: bool  # False if `space` has the vectors of a provided model
    change_count: int  # documents added or removed since `space` was fitted
    reader: DocumentReader

    @classmethod
    def create_empty(cls, space: Space, learns_vectors: bool, reader: DocumentReader) -> Self:
        """Return a state without documents."""
        documents, counts = DocumentStore.from_lists([], []), csr_array((0, 0), dtype=np.uint8)
        term_rows, inverse_norms = np.empty(0, np.intp), np.empty(0, np.float32)
        return cls(
            documents, [], counts, space, term_rows, inverse_norms, learns_vectors, 0, reader
        )

    @cached_property
    def term_ids(self) -> dict[str, int]:
        """The index of each of `terms`."""
        return {term: index for index, term in enumerate(self.terms)}

    @cached_property
    def postings(self) -> sparse.csc_array:
        """The inverted index, built on first use unless it was loaded."""
        return build_postings(self.counts)

    @cached_property
    def ranker(self) -> Ranker:
        """The ranker over this state."""
        return Ranker(self.space, self.term_rows, self.counts, self.postings, self.inverse_norms)


def add_documents(
    state: IndexState, documents: DocumentStore, texts: list[str], reader: DocumentReader
) -> IndexState:
    """Append `documents`, whose texts are `texts`. Existing word vectors do not change."""
    words, word_counts = count_terms(tokenize_texts(state.space.tokenizer, texts))
    columns = np.array([state.term_ids.get(word, -1) for word in words], np.intp)
    is_new = columns < 0
    new_terms = [words[index] for index in np.flatnonzero(is_new).tolist()]
    terms = state.terms + new_terms
    columns[is_new] = np.arange(len(state.terms), len(terms))
    counts = _clip_counts(remap_columns(word_counts, columns, len(terms)))
    space = state.space
    if state.learns_vectors and len(space) < MAX_VECTOR_TERMS:
        space = fold_in_words(space, words, word_counts, is_new)
    term_rows = np.append(state.term_rows, space.find_indices(new_terms))
    old = state.counts
    widened = csr_array((old.data, old.indices, old.indptr), (old.shape[0], len(terms)))
    return replace(
        state,
        documents=state.documents.concatenate(documents),
        terms=terms,
        counts=sparse.vstack([widened, counts], format="csr"),
        space=space,
        term_rows=term_rows,
        inverse_norms=np.append(
            state.inverse_norms, compute_inverse_norms(space, term_rows, counts)
        ),
        change_count=state.change_count + len(documents),
        reader=reader,
    )


def remove_documents(state: IndexState, positions: list[int]) -> IndexState:
    """Remove the documents at `positions`, and the terms that no other document contains."""
    remaining = np.delete(np.arange(len(state.documents)), positions)
    counts = state.counts[remaining]
    is_used = count_documents(counts) > 0
    terms = [state.terms[index] for index in np.flatnonzero(is_used).tolist()]
    space, term_rows = state.space, state.term_rows[is_used]
    if state.learns_vectors and not is_used.all():
        space = space.subset(np.unique(term_rows[term_rows >= 0]))
        term_rows = space.find_indices(terms)
    return replace(
        state,
        documents=state.documents.take(remaining),
        terms=terms,
        counts=counts[:, is_used],
        space=space,
        term_rows=term_rows,
        inverse_norms=state.inverse_norms[remaining],
        change_count=state.change_count + len(state.documents) - len(remaining),
    )


def refit_if_stale(state: IndexState) -> IndexState:
    """Refit the vectors, or a provided model's word weights, if enough documents have changed."""
    if state.change_count < REFIT_SHARE * len(state.documents) or not state.terms:
        return state
    frequencies, space = count_documents(state.counts), state.space
    if state.learns_vectors:
        columns = np.sort(np.argsort(-frequencies, kind="stable")[:MAX_VECTOR_TERMS])
        words = [state.terms[column] for column in columns.tolist()]
        space = fit_document_space(words, state.counts[:, columns], space.tokenizer)
    else:
        has_vector = state.term_rows >= 0
        row_frequencies = np.zeros(len(space))
        np.maximum.at(row_frequencies, state.term_rows[has_vector], frequencies[has_vector])
        space = space.with_weights(compute_idf(row_frequencies, len(state.documents)))
    term_rows = space.find_indices(state.terms)
    inverse_norms = compute_inverse_norms(space, term_rows, state.counts)
    return replace(
        state, space=space, term_rows=term_rows, inverse_norms=inverse_norms, change_count=0
    )


def _clip_counts(counts: csr_array) -> csr_array:
    data = np.minimum(counts.data, MAX_COUNT).astype(np.uint8)
    return csr_array((data, counts.indices, counts.indptr), counts.shape)
