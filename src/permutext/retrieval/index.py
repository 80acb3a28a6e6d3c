"""`DocumentIndex`: building, changing, searching and storing a collection of documents."""

import copy
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from permutext.errors import InputError, SettingError, check_range
from permutext.loading import ModelSource, resolve_space
from permutext.results import Table
from permutext.retrieval.documents import (
    DocumentId,
    DocumentReader,
    DocumentSource,
    DocumentStore,
    convert_ids,
)
from permutext.retrieval.state import IndexState, add_documents, refit_if_stale, remove_documents
from permutext.retrieval.storage import read_index, write_index
from permutext.space.arguments import require_texts
from permutext.space.space import Space
from permutext.space.token_sequences import tokenize_texts
from permutext.tokenization.config import Segmenter
from permutext.tokenization.tokenizer import Tokenizer


class SearchResult(NamedTuple):
    """A document and its score."""

    id: DocumentId
    score: float
    text: str


class DocumentIndex:
    """A searchable collection of documents, ranked by word vectors and BM25 together.

    Create one with `build` or `load`. `len(index)` counts the documents, `id in index` tests for
    one, and `index[id]` is its text. Several threads can search at once, and each change takes
    effect whole or not at all; changes must not run concurrently with each other.
    """

    def __init__(self, state: IndexState) -> None:
        self._state = state
        self._revisions: dict[Path, str] = {}  # what this object last read from or wrote to a path

    @classmethod
    def build(
        cls,
        source: DocumentSource,
        *,
        id_column: str | None = None,
        ids: Iterable[DocumentId] | None = None,
        model: ModelSource | None = None,
        tokenizer: Tokenizer | None = None,
        documents: str | None = None,
    ) -> Self:
        """Index a collection.

        Args:
            source: A path, `pt.read(...)`, a DataFrame, an iterable of texts, or a mapping from id
                to text.
            id_column: The column of a table that holds the ids.
            ids: One string or integer for each document. Without `ids` or `id_column`, a whole
                file's id is its name, and other documents are numbered from 0.
            model: A model, a space or a path whose word vectors to use. By default, vectors are
                learned from the documents.
            tokenizer: How to tokenize documents and queries. Defaults to that of `model`, or
                else to `Tokenizer()`.
            documents: What a document of a plain text file is: "file", "paragraph" or "line". By
                default it is the file; a single file is split at blank lines, or else at lines.

        Returns:
            The index, in memory.

        Raises:
            InputError: The source is unreadable or has no words, or an id is missing or repeated.
            SettingError: The vectors of `model` are sparse, or `ids` has the wrong length.
        """
        if model is None:
            space = Space([], np.empty((0, 1)), counts=[], weights=[], tokenizer=tokenizer)
        else:
            space = _copy_space(resolve_space(model), tokenizer)
        index = cls(IndexState.create_empty(space, model is None, DocumentReader(documents)))
        if not index.add(source, id_column=id_column, ids=ids)._state.terms:
            raise InputError("The documents contain no words.")
        return index

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, segmenter: Segmenter | None = None) -> Self:
        """Open a saved index, memory-mapped. No code is run from it.

        Args:
            path: The index directory.
            segmenter: The custom segmenter that the index was built with, if any.

        Returns:
            The index.

        Raises:
            ModelError: `path` is not an index, is corrupt, or has a newer format version.
        """
        state, revision = read_index(path, segmenter)
        index = cls(state)
        index._revisions[Path(path).resolve()] = revision
        return index

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the index to a directory, atomically. It includes the documents' full text.

        Args:
            path: A new directory, or one that this index was loaded from or saved to.
            force: Replace another index. Nothing but an index is ever replaced.

        Raises:
            ModelError: `path` holds something else, or another writer has changed it.
        """
        key = Path(path).resolve()
        self._revisions[key] = write_index(path, self._state, force, self._revisions.get(key))

    @property
    def space(self) -> Space:
        """The word vectors in use."""
        return self._state.space

    @property
    def ids(self) -> list[DocumentId]:
        """The ids of the documents, in the order in which they were added."""
        return list(map(self._state.documents.get_id, range(len(self))))

    def __len__(self) -> int:
        return len(self._state.documents)

    def __iter__(self) -> Iterator[DocumentId]:
        return iter(self.ids)

    def __contains__(self, id: object) -> bool:
        return str(id) in self._state.documents.positions

    def __getitem__(self, id: DocumentId) -> str:
        documents = self._state.documents
        return documents.get_text(_find_positions(documents, [id])[0])

    def __repr__(self) -> str:
        return f"<DocumentIndex of {len(self):,} documents and {len(self._state.terms):,} terms>"

    def search(self, query: str, n: int = 10, *, exact: bool = False) -> Table:
        """Find the documents that best match a query.

        Args:
            query: Any text.
            n: The number of results.
            exact: Score every document. By default, an index with more than 5 million pairs of
                document and term scores only likely candidates, and may miss a result.

        Returns:
            Rows of `id`, `score` and `text`, best first; none if no word of `query` is known.

        Raises:
            SettingError: `query` is not a string, or `n` is less than 1.
        """
        return self.search_many([query], n, exact=exact)[0]

    def search_many(
        self, queries: Iterable[str], n: int = 10, *, exact: bool = False
    ) -> list[Table]:
        """Apply `search` to each of several queries.

        Args:
            queries: The query texts.
            n: The number of results for each.
            exact: As for `search`.

        Returns:
            A table for each query.

        Raises:
            SettingError: A query is not a string, or `n` is less than 1.
        """
        state, queries, n = self._state, require_texts("queries", queries), check_range("n", n, 1)
        for query in queries:
            if not isinstance(query, str):
                raise SettingError(
                    f"A query must be a string, not {query!r:.60}. For several, use search_many."
                )
        token_lists = tokenize_texts(state.space.tokenizer, queries)
        return [_search_tokens(state, tokens, n, exact) for tokens in token_lists]

    def find_similar(self, id: DocumentId, n: int = 10, *, exact: bool = False) -> Table:
        """Find the other documents that best match the text of one document.

        Args:
            id: The document's id.
            n: The number of results.
            exact: As for `search`.

        Returns:
            Rows of `id`, `score` and `text`, best first.

        Raises:
            InputError: The index has no such document.
        """
        results = self.search(self[id], check_range("n", n, 1) + 1, exact=exact)
        return Table([row for row in results if str(row.id) != str(id)][:n], results.columns)

    def add(
        self,
        source: DocumentSource,
        *,
        id_column: str | None = None,
        ids: Iterable[DocumentId] | None = None,
        replace: bool = False,
    ) -> Self:
        """Add documents. Each call copies the index's arrays, so add many documents at a time.

        Args:
            source: As for `build`.
            id_column: As for `build`.
            ids: As for `build`. Numbering continues after the highest number used so far.
            replace: Replace documents that have the same id, where the default is an error.

        Returns:
            This index.

        Raises:
            InputError: The source is unreadable, or an id is missing or already in use.
        """
        state = self._state
        reader = copy.copy(state.reader)
        new_ids, texts = reader.read_documents(source, state.space.tokenizer, id_column, ids)
        documents = DocumentStore.from_lists(new_ids, texts)
        if existing := [id for id in new_ids if str(id) in state.documents.positions]:
            if not replace:
                raise InputError(
                    f"The index already has a document with the id {existing[0]!r}. "
                    "To replace it, pass --replace (replace=True)."
                )
            state = remove_documents(state, _find_positions(state.documents, existing))
        self._state = refit_if_stale(add_documents(state, documents, texts, reader))
        return self

    def remove(self, ids: DocumentId | Iterable[DocumentId]) -> Self:
        """Remove documents, with their text and the terms that only they contain.

        Args:
            ids: One id or several.

        Returns:
            This index.

        Raises:
            InputError: An id is unknown. No document is then removed.
        """
        ids = [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids
        positions = _find_positions(self._state.documents, ids)
        self._state = refit_if_stale(remove_documents(self._state, positions))
        return self


def _copy_space(space: Space, tokenizer: Tokenizer | None) -> Space:
    """Return the vectors of a provided model, with the index's tokenizer."""
    if not space.cosine_index.is_dense:
        raise SettingError(
            "An index needs dense word vectors, and this model's are sparse. Pass "
            "model.space(refine=True), or the file that `permutext export --refine` writes."
        )
    tokenizer = tokenizer or space.tokenizer
    return Space(space.words, space.vectors, weights=np.ones(len(space)), tokenizer=tokenizer)


def _find_positions(documents: DocumentStore, ids: Iterable[DocumentId]) -> list[int]:
    try:
        return [documents.positions[key] for key in convert_ids(ids)]
    except KeyError as error:
        raise InputError(f"The index has no document with the id {error}.") from None


def _search_tokens(state: IndexState, tokens: list[str], n: int, exact: bool) -> Table:
    counts = Counter(sorted(tokens))  # Sorted, so that token order cannot change the rounding.
    terms = np.array([state.term_ids.get(word, -1) for word in counts], np.intp)
    rows = state.space.find_indices(counts)
    frequencies = np.array([*counts.values()], np.intp)
    ranking = state.ranker.rank_documents(terms, rows, frequencies, n, exact)
    documents = state.documents
    results = (
        SearchResult(documents.get_id(position), score, documents.get_text(position))
        for position, score in zip(*(array.tolist() for array in ranking), strict=True)
    )
    return Table(results, SearchResult._fields)
