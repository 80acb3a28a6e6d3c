"""The raw Random Indexing vectors of a few words, without learning those of all the others."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import vstack

from permutext.analysis.tokenized_corpus import find_postings
from permutext.experiments.tokenized_corpus import ExperimentCorpus
from permutext.models.random_indexing import RandomIndexing
from permutext.models.superposition import Contexts, superpose_contexts
from permutext.space.space import Space


class SubsetTrainer:
    """The postings of selected words in a corpus."""

    def __init__(self, text: ExperimentCorpus, words: Iterable[str]) -> None:
        self.text, word_ids = text, text.find_word_ids(words)
        self.words = text.words.take(word_ids).to_strings()
        self._postings = find_postings(text.ids, len(text.words), word_ids)

    def build_raw_space(self, model: RandomIndexing, stop_words: int = 0) -> Space:
        """Build the vectors of a one-channel `model`, with `stop_words` frequent words stopped."""
        entries = model.generate_index_entries(self.text.words.keys, model.channels[0])
        return self._superpose_rows(model, entries, model.settings.dimensions, stop_words)

    def build_exact_space(self, model: RandomIndexing, stop_words: int = 0) -> Space:
        """Build the context vectors of `model` with one dimension for each context word."""
        column_count = len(self.text.words)
        return self._superpose_rows(
            model, 2 * np.arange(column_count, dtype=np.uint32)[:, None], column_count, stop_words
        )

    def _superpose_rows(
        self, model: RandomIndexing, entries: np.ndarray, column_count: int, stop_words: int
    ) -> Space:
        stop_word_mask = np.zeros(len(self.text.words), bool)
        stop_word_mask[self.text.ranking[:stop_words]] = True
        contexts = Contexts(self.text.ids, entries, column_count, stop_word_mask)
        blocks = superpose_contexts(
            self._postings, contexts, model.get_window_terms(model.channels[0])
        )
        rows = vstack([block.to_sparse(column_count) for block in blocks], format="csr")
        is_dense = rows.nnz > rows.shape[0] * column_count / 4
        return Space(
            self.words, rows.toarray() if is_dense else rows, tokenizer=self.text.tokenizer
        )
