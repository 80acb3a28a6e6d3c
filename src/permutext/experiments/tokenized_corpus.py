"""A corpus that is tokenized once into int32 ids, from which many models can learn."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from permutext.algebra.hashing import hash_strings
from permutext.corpus.reader import CorpusSource, as_corpus
from permutext.models import counting
from permutext.runtime.parallel import split_range
from permutext.state.word_table import WordTable, find_key_indices
from permutext.tokenization.corpus_ids import CorpusIdTable, count_word_ids
from permutext.tokenization.pipeline import TokenizedChunk
from permutext.tokenization.scanner import DOCUMENT_END
from permutext.tokenization.tokenizer import Tokenizer
from permutext.transforms.config import SpaceConfig

CHUNK_TOKENS = 1 << 22


@dataclass(frozen=True, eq=False)
class ExperimentCorpus:
    """Word ids and end markers. Some of `words` may not occur."""

    words: WordTable
    ids: np.ndarray
    tokenizer: Tokenizer

    @classmethod
    def read(cls, source: CorpusSource, tokenizer: Tokenizer) -> ExperimentCorpus:
        """Tokenise anything that `Model.update` takes."""
        id_table = CorpusIdTable()
        chunks = counting.tokenize_with_progress(as_corpus(source), tokenizer, "Reading")
        id_blocks = list(map(id_table.remap_chunk, chunks))
        text = cls(
            id_table.build_word_table(),
            np.concatenate([*id_blocks, [DOCUMENT_END]], dtype=np.int32),
            tokenizer,
        )
        if not text.token_count:
            raise counting.EmptyCorpusError
        return text

    @cached_property
    def counts(self) -> np.ndarray:
        """How often each word occurs."""
        return count_word_ids(self.ids, len(self.words))

    @property
    def token_count(self) -> int:
        return int(self.counts.sum())

    @property
    def min_count(self) -> int:
        """The count below which a model of this text gives a word no vector."""
        return SpaceConfig().resolve_min_count(self.token_count)

    @cached_property
    def ranking(self) -> np.ndarray:
        """The words' ids, most frequent first, in the order that a model gives them."""
        return np.lexsort((self.words.keys, -self.counts))

    def find_word_ids(self, words: Iterable[str]) -> np.ndarray:
        """Return the sorted ids of `words`, typed or normalized, that reach the minimum count."""
        forms = [form for word in words for form in (word, self.tokenizer.normalize(word))]
        is_listed = find_key_indices(np.sort(hash_strings(forms)), self.words.keys) >= 0
        return np.flatnonzero(is_listed & (self.counts >= self.min_count))

    def to_chunks(self) -> list[TokenizedChunk]:
        """Split the corpus into chunks for `Model.update_tokenized`."""
        return [
            TokenizedChunk(self.words, self.ids[span])
            for span in split_range(len(self.ids), CHUNK_TOKENS)
        ]

    def sample(self, tokens: int, seed: int, sentences: int | None = None) -> ExperimentCorpus:
        """Sample documents without replacement until they hold `tokens` tokens.

        With `sentences`, documents are first split into parts of that many sentences. For one
        seed, a smaller sample lies within a larger.
        """
        ends = np.flatnonzero(self.ids < 0)
        lengths = np.diff(ends, prepend=-1) - 1
        is_document_end = self.ids[ends] == DOCUMENT_END
        if sentences:
            numbers = np.cumsum(lengths > 0)
            previous_numbers = np.append(0, np.maximum.accumulate(numbers * is_document_end)[:-1])
            is_document_end |= (lengths > 0) & ((numbers - previous_numbers) % sentences == 0)
        ends, sizes = ends[is_document_end], np.diff(np.cumsum(lengths)[is_document_end], prepend=0)
        order = np.random.default_rng(seed).permutation(len(ends))
        is_selected = np.zeros(len(ends), bool)
        is_selected[order[: np.searchsorted(np.cumsum(sizes[order]), tokens) + 1]] = True
        extents = np.diff(ends, prepend=-1)
        ids = self.ids[np.repeat(is_selected, extents)]
        ids[np.cumsum(extents[is_selected]) - 1] = DOCUMENT_END
        return ExperimentCorpus(self.words, ids, self.tokenizer)
