"""The counting pass, for settings that depend on word frequencies."""

from collections.abc import Iterable, Iterator
from os import PathLike
from time import perf_counter
from typing import SupportsIndex

import numpy as np

from permutext.corpus.reader import Corpus
from permutext.errors import InputError, check_range
from permutext.models.function_words import FUNCTION_WORDS, load_function_words
from permutext.results import Table
from permutext.runtime.progress import track_progress
from permutext.state.state import State
from permutext.state.word_table import find_key_indices
from permutext.tokenization.batches import Batch, build_batches
from permutext.tokenization.chunking import Chunk
from permutext.tokenization.normalization import build_word_table, hash_words, normalize_words
from permutext.tokenization.pipeline import TokenizedChunk, split_into_chunks, tokenize_chunks
from permutext.tokenization.tokenizer import Tokenizer

# A list of words, a file of them, "function-words", or the number of most frequent words.
type StopWords = Iterable[str] | str | PathLike[str] | int | None


class EmptyCorpusError(InputError):
    """An input contains no tokens."""

    def __init__(self, message: str = "The input holds no words.") -> None:
        super().__init__(message)


def tokenize_with_progress(
    corpus: Corpus, tokenizer: Tokenizer, description: str, chunks: Iterable[Chunk] | None = None
) -> Iterator[TokenizedChunk]:
    """Tokenize a corpus with a progress bar. Pass `chunks` if reading has already started."""
    start_time, token_count, position = perf_counter(), 0, 0
    with track_progress(description, corpus.size) as advance:
        chunks = chunks or split_into_chunks(corpus.iter_records(tokenizer), tokenizer)
        for chunk in tokenize_chunks(chunks, tokenizer):
            token_count += chunk.token_count
            rate = token_count / (perf_counter() - start_time)
            advance(corpus.position - position, f"{token_count:,} words, {rate:,.0f} a second")
            position = corpus.position
            yield chunk


def count_words(corpus: Corpus, tokenizer: Tokenizer) -> State:
    """Return a state with the words and counts of a corpus, and no channels."""
    return count_tokenized_chunks(tokenize_with_progress(corpus, tokenizer, "Counting"))


def count_tokenized_chunks(chunks: Iterable[TokenizedChunk]) -> State:
    """Return a state with the words and counts of tokenized text, and no channels."""
    state = State(())
    for batch in build_batches(chunks, window_radius=0):
        state = state.add_segment(batch.words, batch.counts, lambda channel: ())
    if not state.token_count:
        raise EmptyCorpusError
    return state


def build_count_table(counted: State, top: int | None = None, min_count: int = 1) -> Table:
    """Return a table of the words and their counts, by descending count."""
    word_count = np.count_nonzero(counted.counts >= check_range("min_count", min_count, 1))
    indices = counted.ranking[:word_count][: top if top is None else check_range("top", top, 1)]
    words, counts = counted.words.take(indices).to_strings(), counted.counts[indices].tolist()
    return Table(zip(words, counts, strict=True), ["word", "count"])


def resolve_stop_words(stop_words: StopWords, tokenizer: Tokenizer) -> int | tuple[str, ...]:
    """Return normalized stop words, or how many frequent words a counting pass must select."""
    if isinstance(stop_words, SupportsIndex) and not isinstance(stop_words, Iterable):
        return check_range("stop_words", stop_words, 0) or ()
    if isinstance(stop_words, str) and stop_words == FUNCTION_WORDS:
        stop_words = load_function_words(tokenizer.language)
    return tokenizer.resolve_word_list(() if stop_words is None else stop_words, "stop_words")


def select_most_frequent(counted: State, count: int, tokenizer: Tokenizer) -> tuple[str, ...]:
    """Return the `count` most frequent words, as a stop list."""
    words = counted.words.take(counted.ranking[:count]).to_strings()
    return tokenizer.resolve_word_list(words, "stop_words")


def get_stop_word_mask(
    batch: Batch, stop_words: tuple[str, ...], tokenizer: Tokenizer
) -> np.ndarray:
    """Return which of a batch's words are stop words once normalized."""
    normalized = hash_words(normalize_words(batch.words.text, tokenizer))
    return find_key_indices(np.sort(build_word_table(stop_words).keys), normalized.keys) >= 0
