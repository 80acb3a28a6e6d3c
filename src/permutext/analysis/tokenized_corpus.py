"""A whole corpus as one array of word ids, and the search for words and phrases in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from permutext.algebra.hashing import hash_strings
from permutext.runtime.parallel import parallel_map, split_range
from permutext.state.word_table import WordTable, find_key_indices
from permutext.tokenization.corpus_ids import count_word_ids
from permutext.tokenization.scanner import DOCUMENT_END

SCAN_BLOCK_TOKENS = 1 << 20


class Postings(NamedTuple):
    """Sets of token positions: set i is `positions[offsets[i]:offsets[i + 1]]`."""

    positions: np.ndarray  # int32
    offsets: np.ndarray  # (sets + 1,) int64

    @classmethod
    def from_labels(cls, positions: np.ndarray, labels: np.ndarray, set_count: int) -> Postings:
        """Group `positions` by their `labels`, which are from 0 to `set_count` - 1."""
        offsets = np.append(0, np.cumsum(np.bincount(labels, minlength=set_count)))
        return cls(positions[np.argsort(labels, kind="stable")].astype(np.int32), offsets)

    def select_positions(self, mask: np.ndarray) -> Postings:
        """Return the same sets with only the positions where `mask` is true."""
        return Postings(self.positions[mask], np.append(0, np.cumsum(mask))[self.offsets])


def find_postings(ids: np.ndarray, word_count: int, word_ids: np.ndarray) -> Postings:
    """Return the positions in `ids` of each of the distinct `word_ids`; none for an id of -1."""
    labels = np.full(word_count - DOCUMENT_END, -1, np.int32)  # Markers index the end.
    labels[word_ids[word_ids >= 0]] = np.flatnonzero(word_ids >= 0)
    is_selected = labels >= 0
    blocks = parallel_map(
        lambda span: span.start + np.flatnonzero(is_selected[ids[span]]),
        split_range(len(ids), SCAN_BLOCK_TOKENS),
    )
    positions = np.concatenate(list(blocks))
    return Postings.from_labels(positions, labels[ids[positions]], len(word_ids))


class Occurrences(NamedTuple):
    """The occurrences of one word or phrase."""

    positions: np.ndarray  # int32, ascending: the position of each occurrence's first token
    word_ids: np.ndarray  # the tokens of the word or phrase

    @property
    def length(self) -> int:
        """The number of tokens in one occurrence."""
        return len(self.word_ids)

    def take(self, indices: np.ndarray | slice) -> Occurrences:
        """Return the occurrences that `indices`, or a mask, selects."""
        return Occurrences(self.positions[indices], self.word_ids)

    def sample_evenly(self, max_count: int) -> Occurrences:
        """Return at most `max_count` occurrences, at equal steps through all of them."""
        count = len(self.positions)
        return self.take(np.arange(max_count) * count // max_count) if count > max_count else self


@dataclass(frozen=True, eq=False)
class TokenizedCorpus:
    """The tokens of a corpus. A record is a file, a row of a table or an item of a list."""

    words: WordTable  # sorted by key
    ids: np.ndarray  # int32: indices into `words`, and negative boundary markers
    record_offsets: np.ndarray  # (records + 1,) int64: where each record starts in `ids`

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of occurrences of each of `words`."""
        return count_word_ids(self.ids, len(self.words))

    @cached_property
    def document_offsets(self) -> np.ndarray:
        """The position at which each of the tokenizer's documents starts, and the total length."""
        return self.find_boundaries(DOCUMENT_END)

    def find_boundaries(self, marker: int) -> np.ndarray:
        """Return 0, and the position after each marker that ends at least what `marker` ends."""
        ends = (
            span.start + 1 + np.flatnonzero(self.ids[span] <= marker)
            for span in split_range(len(self.ids), SCAN_BLOCK_TOKENS)
        )
        return np.concatenate([[0], *ends])

    def locate_records(self, positions: np.ndarray) -> np.ndarray:
        """Return the index of the record that contains each position."""
        return np.searchsorted(self.record_offsets, positions, "right") - 1

    def compute_windows(self, occurrences: Occurrences, radius: int) -> tuple[np.ndarray, ...]:
        """Return the start and stop of `radius` positions on each side, within the document."""
        positions = occurrences.positions.astype(np.int64)
        documents = np.searchsorted(self.document_offsets, positions, "right")
        return (
            np.maximum(positions - radius, self.document_offsets[documents - 1]),
            np.minimum(positions + occurrences.length + radius, self.document_offsets[documents]),
        )

    def find_word_ids(self, words: Sequence[str]) -> np.ndarray:
        """Return the id of each word, exactly as it is spelled, or -1."""
        return find_key_indices(self.words.keys, hash_strings(words))

    def find_phrase(self, tokens: Sequence[str]) -> Occurrences:
        """Return the occurrences of one or more consecutive tokens within a sentence."""
        word_ids = self.find_word_ids(tokens)
        if (word_ids < 0).any():
            return Occurrences(np.empty(0, np.int32), word_ids)
        positions = np.flatnonzero(self.ids == int(word_ids[0])).astype(np.int32)
        for offset, word_id in enumerate(word_ids[1:], 1):  # A marker always ends `ids`.
            positions = positions[self.ids[positions + offset] == word_id]
        return Occurrences(positions, word_ids)

    def select_records(self, mask: np.ndarray) -> TokenizedCorpus:
        """Return the corpus of the records where `mask` is true."""
        lengths = np.diff(self.record_offsets)
        ids = self.ids[np.repeat(mask, lengths)]
        return TokenizedCorpus(self.words, ids, np.append(0, np.cumsum(lengths[mask])))
