"""A model or set of vectors that the explorer has opened, and the lookup of typed queries in it."""

import os
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Unpack

import numpy as np

from permutext.analysis import CorpusAnalysis
from permutext.corpus.reader import CorpusSource
from permutext.errors import ModelError, PermutextError, UnknownWordError
from permutext.io.model_directory import is_index
from permutext.loading import ModelSource, resolve_source, resolve_space
from permutext.models.base import Model
from permutext.results import Table
from permutext.retrieval.index import DocumentIndex
from permutext.space.space import Space
from permutext.transforms.config import SpaceOptions
from permutext.workbench import Workbench


class Entry(NamedTuple):
    """What a query resolves to: a word with a vector, a phrase, or a word too rare for a vector."""

    text: str
    count_in_corpus: int | None
    neighbors: Table
    cosines: np.ndarray | None  # Among the query and its neighbours; None without a vector.
    note: str = ""
    is_phrase: bool = False


class LoadedModel:
    """One source with its space. The model's sums are opened only when a request needs them."""

    def __init__(
        self,
        source: ModelSource | DocumentIndex,
        corpus: CorpusSource | None,
        **options: Unpack[SpaceOptions],
    ) -> None:
        if isinstance(source, str | os.PathLike) and is_index(source):
            source = DocumentIndex.load(source)
        self.index = source if isinstance(source, DocumentIndex) else None
        self.source = source.space if isinstance(source, DocumentIndex) else source
        self.space = resolve_space(self.source, **options)
        self.workbench = Workbench(self.source, **options)
        self.analysis = None
        if corpus is not None and not isinstance(self.resolved_source, Space):
            options["spelling"] = None
            self.analysis = CorpusAnalysis(self.source, corpus, **options)

    def require_index(self) -> DocumentIndex:
        """Return the document index, or raise `ModelError` if this source is not one."""
        if self.index is None:
            raise ModelError("This is not a document index. Build one with permutext index.")
        return self.index

    def require_analysis(self) -> CorpusAnalysis:
        """Return the analysis of the corpus, or raise `ModelError` if there is none."""
        if self.analysis is None:
            raise ModelError("This query needs a model and its text: pass --corpus (corpus=).")
        return self.analysis

    @cached_property
    def resolved_source(self) -> Model | Space:
        """The model, or the space if the source has only vectors."""
        return resolve_source(self.source) if self.space.description else self.space

    def select_examples(self) -> list[str]:
        """Select a few words that are frequent, but not the most frequent."""
        words = self.space.words[min(len(self.space) // 20, 150) :]
        return list(islice((word for word in words if len(word) > 3), 0, 120, 20))

    def look_up(self, query: str, neighbor_count: int) -> Entry:
        """Resolve a word or phrase, or raise `UnknownWordError` for its first unknown word."""
        space, tokens = self.space, [query]
        if query not in space:
            with suppress(UnknownWordError):
                return self._look_up_rare_word(query)
            tokens = query.split()
            if not (tokens and all(token in space for token in tokens)):
                tokens = space.tokenizer.words(query) or [query]
        indices = [space.index(token) for token in tokens]
        if len(indices) > 1:
            return self._look_up_phrase([space.words[index] for index in indices], neighbor_count)
        word = space.words[indices[0]]
        neighbors = space.neighbors(word, neighbor_count)
        count = None if space.counts is None else int(space.counts[indices[0]])
        indices += map(space.index, neighbors.column("word"))
        cosines = space.cosine_index.compute_cosine_matrix(indices, indices)
        return Entry(word, count, neighbors, cosines)

    def _look_up_rare_word(self, word: str) -> Entry:
        model = self.resolved_source
        if isinstance(model, Space) or not (count := model.count(word)):
            raise UnknownWordError(word)
        note = "This word is too rare to have a vector, so it has no neighbours."
        return Entry(word, count, Table(columns=["word", "score"]), None, note)

    def _look_up_phrase(self, words: list[str], neighbor_count: int) -> Entry:
        space, phrase = self.space, " ".join(words)
        try:
            vector = self.require_analysis().embed_target(phrase)
            note = "The vector of this phrase is computed from its occurrences in the corpus."
        except PermutextError:  # There is no corpus, no occurrence, or no basis to project through.
            vector = space.embed_texts([words])[0]
            note = "The vector of this phrase is the weighted sum of its words' vectors."
        neighbors = space.neighbors(vector, neighbor_count, exclude=words)
        indices = [space.index(word) for word in neighbors.column("word")]
        cosines = np.ones((len(indices) + 1,) * 2)
        cosines[0, 1:] = cosines[1:, 0] = neighbors.column("score")
        cosines[1:, 1:] = space.cosine_index.compute_cosine_matrix(indices, indices)
        return Entry(phrase, None, neighbors, cosines, note, is_phrase=True)
