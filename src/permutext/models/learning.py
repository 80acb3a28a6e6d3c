"""The pass from text to a model's contents: batching, summing and hashing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from permutext.corpus.reader import Corpus
from permutext.models.contents import ModelContents
from permutext.models.contexts import iter_tuple_batches, require_several_documents
from permutext.models.counting import tokenize_with_progress
from permutext.models.growth import Growth, extend_growth_by_batch
from permutext.models.unit_hashes import UnitHasher
from permutext.state.hash_multiset import HashMultiset
from permutext.state.state import State
from permutext.state.word_table import ALL_KEYS
from permutext.tokenization.batches import Batch, build_batches
from permutext.tokenization.chunking import Chunk
from permutext.tokenization.pipeline import TokenizedChunk
from permutext.tokenization.scanner import DOCUMENT_END, SENTENCE_END
from permutext.tokenization.tokenizer import Tokenizer


@dataclass(frozen=True, kw_only=True)
class ContentsBuilder:
    """Turns text into contents under one model's settings. It never changes the model.

    Attributes:
        reads_tuples: Whether records are (word, context, weight) tuples instead of text.
        boundary_marker: Batches end only at this marker, unless `window_radius` is set.
        window_radius: The most tokens that a context extends, or None if it is unbounded.
        bytes_per_word: Memory that `add_batch` needs for each distinct word of a batch.
        add_batch: Returns a state with the sums of one more batch.
        key_range: Only the words with these keys need correct rows.
    """

    tokenizer: Tokenizer
    channels: tuple[str, ...]
    reads_tuples: bool
    boundary_marker: int
    window_radius: int | None
    bytes_per_word: int
    add_batch: Callable[[State, Batch], State]
    key_range: range = ALL_KEYS

    def learn_corpus(
        self,
        corpus: Corpus,
        is_complete_corpus: bool = False,
        chunks: Iterable[Chunk] | None = None,
    ) -> ModelContents:
        """Return the contents of `corpus`. Pass `chunks` if reading has already started."""
        return self._accumulate_batches(self._read_batches(corpus, is_complete_corpus, chunks))

    def learn_tokenized(
        self, chunks: Iterable[TokenizedChunk], is_complete_corpus: bool = False
    ) -> ModelContents:
        """Return the contents of tokenized text."""
        return self._accumulate_batches(self._build_batches(chunks, is_complete_corpus))

    def hash_units(self, corpus: Corpus) -> HashMultiset:
        """Return the hashes that learning `corpus` would add, without computing its sums."""
        hasher = self._create_hasher()
        for batch in self._read_batches(corpus):
            hasher.add_batch(batch)
            del batch  # Free it before the next one is built.
        return hasher.finish_multiset()

    def _read_batches(
        self,
        corpus: Corpus,
        is_complete_corpus: bool = False,
        chunks: Iterable[Chunk] | None = None,
    ) -> Iterator[Batch]:
        if self.reads_tuples:
            return iter_tuple_batches(corpus.iter_records(self.tokenizer))
        tokenized = tokenize_with_progress(corpus, self.tokenizer, "Reading", chunks)
        return self._build_batches(tokenized, is_complete_corpus)

    def _build_batches(
        self, chunks: Iterable[TokenizedChunk], is_complete_corpus: bool
    ) -> Iterator[Batch]:
        marker = self.boundary_marker
        batches = build_batches(chunks, marker, self.window_radius, self.bytes_per_word)
        if is_complete_corpus and marker == DOCUMENT_END:
            return require_several_documents(batches)
        return batches

    def _create_hasher(self) -> UnitHasher:
        # The order channel depends on sentence boundaries even where documents are the contexts.
        markers = {self.boundary_marker} | ({SENTENCE_END} if "order" in self.channels else set())
        return UnitHasher(sorted(markers))

    def _accumulate_batches(self, batches: Iterable[Batch]) -> ModelContents:
        state, hasher = State(self.channels), self._create_hasher()
        growth: Growth = ()
        for batch in batches:
            with hasher.add_concurrently(batch):
                if len(batch.words):
                    is_new = ~state.contains_keys(batch.words.keys)
                    growth = extend_growth_by_batch(growth, batch, is_new)
                    state = self.add_batch(state, replace(batch, key_range=self.key_range))
            del batch  # Free it before the next one is built.
        return ModelContents(state, hasher.finish_multiset(), growth)
