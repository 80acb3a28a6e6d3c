"""Splitting a corpus into checkpoint intervals, whose sums add up to exactly the whole.

Text is split after tokenization. A position is therefore a token count whatever the format, and
an interval that is never split costs nothing extra.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from permutext.corpus.reader import Corpus
from permutext.corpus.records import Record
from permutext.models import counting
from permutext.models.base import Model
from permutext.tokenization.pipeline import TokenizedChunk
from permutext.tokenization.scanner import DOCUMENT_END, SENTENCE_END


class CheckpointSplitter:
    """Splits successive corpora at the boundaries that a model permits.

    Args:
        model: Its settings must not need a counting pass.
        get_capacity: Returns how many tokens an interval that starts now should contain.
        is_due: Returns whether the interval should end at the next boundary.
        skip_count: The number of leading tokens that an earlier run has learned.

    Attributes:
        document_count: Counted only for models of documents, and only up to two.
        token_count: The position in the current corpus, skipped tokens included.
        is_exhausted: Whether the current corpus has ended.
    """

    def __init__(
        self,
        model: Model,
        get_capacity: Callable[[], float],
        is_due: Callable[[], bool],
        skip_count: int = 0,
    ) -> None:
        self._model, self._get_capacity, self._is_due = model, get_capacity, is_due
        self._skip_count = skip_count
        self._marker = DOCUMENT_END if model.context_unit == "document" else SENTENCE_END
        self._carried: list[TokenizedChunk] = []  # The rest of the chunk that was last split.
        self._is_between_documents = True
        self.document_count = self.token_count = 0
        self.is_exhausted = False

    def iter_deltas(self, corpus: Corpus) -> Generator[Model]:
        """Yield, for each interval, a model that contains only its text."""
        self.token_count, self.is_exhausted = 0, False
        tokenizer, has_tuples = self._model.tokenizer, self._model.context_unit == "tuple"
        source: Any = (
            corpus.iter_records(tokenizer)
            if has_tuples
            else counting.tokenize_with_progress(corpus, tokenizer, "Reading")
        )
        with closing(source):
            unread: Any = self._skip_tuples(source) if has_tuples else self._skip_tokens(source)
            while not self.is_exhausted:
                delta = self._model.clone_with_state()
                with suppress(counting.EmptyCorpusError):
                    if has_tuples:
                        delta.update(self._take_tuples(unread))
                    else:
                        delta.update_tokenized(self._take_chunks(unread), partial=True)
                yield delta
                del delta

    def _skip_tokens(self, chunks: Iterator[TokenizedChunk]) -> Iterator[TokenizedChunk]:
        for chunk in chunks:
            if self._skip_count:
                positions = np.flatnonzero(chunk.ids >= 0)[: self._skip_count]
                self._skip_count -= len(positions)
                self.token_count += len(positions)
                if self._skip_count:
                    continue
                chunk = replace(chunk, ids=chunk.ids[positions[-1] + 1 :])
            if self._marker == DOCUMENT_END and self.document_count < 2:
                self._count_documents(chunk.ids)
            yield chunk

    def _take_chunks(self, unread: Iterator[TokenizedChunk]) -> Iterator[TokenizedChunk]:
        capacity, carried, self._carried = self._get_capacity(), self._carried, []
        for chunk in chain(carried, unread):
            if (count := chunk.token_count) >= capacity or self._is_due():
                is_token = chunk.ids >= 0
                start = np.flatnonzero(is_token)[int(capacity) - 1] if 0 < capacity <= count else 0
                if len(boundaries := np.flatnonzero(chunk.ids[start:] <= self._marker)):
                    end = start + boundaries[0 if count >= capacity else -1] + 1
                    self._carried = [replace(chunk, ids=chunk.ids[end:])]
                    self.token_count += int(np.count_nonzero(is_token[:end]))
                    yield replace(chunk, ids=chunk.ids[:end])
                    return
            self.token_count, capacity = self.token_count + count, capacity - count
            yield chunk
        self.is_exhausted = True

    def _skip_tuples(self, tuples: Iterator[Record]) -> Iterator[Record]:
        self.token_count = sum(1 for _ in islice(tuples, self._skip_count))
        self._skip_count -= self.token_count
        return tuples

    def _take_tuples(self, unread: Iterator[Record]) -> Iterator[Record]:
        end = self.token_count + self._get_capacity()
        for record in unread:
            self.token_count += 1
            yield record
            if self.token_count >= end or self._is_due():
                return
        self.is_exhausted = True

    def _count_documents(self, ids: np.ndarray) -> None:
        is_end = np.append(self._is_between_documents, ids[ids != SENTENCE_END] == DOCUMENT_END)
        self.document_count += int(np.count_nonzero(is_end[:-1] & ~is_end[1:]))
        self._is_between_documents = bool(is_end[-1])
