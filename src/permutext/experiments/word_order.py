"""Tests of decoding whose answers are counted in the corpus itself."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from permutext.experiments.tokenized_corpus import ExperimentCorpus
from permutext.models.base import Model
from permutext.runtime.logging import log
from permutext.state.word_table import find_key_indices

FREQUENT_WORD_COUNT = 100  # The most frequent words are neither answers nor cues.
MIN_SLOT_SHARE = 0.6
MAX_CUE_RANK = 2100
NEIGHBOR_COUNT = 5
MAX_CODED_WORDS = 2_000_000  # Three ids below this fit in an int64.


class GapItem(NamedTuple):
    """A trigram with one word replaced by a gap."""

    phrase: str
    answer: str
    position: int  # of the gap: 0, 1 or 2


def find_gap_items(text: ExperimentCorpus, min_count: int) -> list[GapItem]:
    """Return the trigrams of `min_count` or more in which one word has most of its slot."""
    coded = text.ranking[: min(np.count_nonzero(text.counts >= min_count), MAX_CODED_WORDS)]
    words, base = text.words.take(coded).to_strings(), len(coded) + 1
    ranks = np.full(len(text.words), len(coded), np.int32)  # All rarer words share the last rank.
    ranks[coded] = np.arange(len(coded))
    codes, counts = _count_ngrams(np.where(text.ids < 0, -1, ranks[text.ids.clip(0)]), base, 3)
    trigrams = np.stack(np.unravel_index(codes, (base,) * 3), axis=1)
    is_eligible = (counts >= min_count) & (trigrams < len(coded)).all(axis=1)
    items = []
    for position in range(3):
        _, slots = np.unique(np.delete(trigrams, position, 1) @ [base, 1], return_inverse=True)
        is_dominant = counts >= MIN_SLOT_SHARE * np.bincount(slots, counts)[slots]
        is_item = is_eligible & is_dominant & (trigrams[:, position] >= FREQUENT_WORD_COUNT)
        for trigram in trigrams[is_item].tolist():
            phrase = ("_" if i == position else words[rank] for i, rank in enumerate(trigram))
            items.append(GapItem(" ".join(phrase), words[trigram[position]], position))
    return items


def score_gap_items(model: Model, items: Sequence[GapItem], method: str = "combined") -> np.ndarray:
    """Return whether the first answer to each item is right."""
    with suppress_empty_answer_warnings():
        answers = [model.fill(item.phrase, 1, method=method).column("word") for item in items]
    return np.array([[item.answer] == words for item, words in zip(items, answers, strict=True)])


class NeighborTest:
    """The true counts of the words that a model lists before and after cue words."""

    def __init__(self, text: ExperimentCorpus, max_cue_count: int) -> None:
        cues = text.ranking[FREQUENT_WORD_COUNT:MAX_CUE_RANK]
        cues = cues[text.counts[cues] >= text.min_count]
        self.cues = cues[:: max(-(-len(cues) // max_cue_count), 1)].tolist()
        self._words = text.words.to_strings()
        self._ids = {word: index for index, word in enumerate(self._words)}
        self._codes, self._counts = _count_ngrams(text.ids, len(self._words), 2)

    def count_answers(self, model: Model) -> np.ndarray:
        """Return the (2 · cues, NEIGHBOR_COUNT) true pair counts; -1 where there is no answer."""
        counts = np.full((2 * len(self.cues), NEIGHBOR_COUNT), -1)
        queries = ((cue, offset) for cue in self.cues for offset in (-1, 1))
        with suppress_empty_answer_warnings():
            for row, (cue, offset) in zip(counts, queries, strict=True):
                answers = model.at(self._words[cue], offset, NEIGHBOR_COUNT).column("word")
                ids = np.array([self._ids[word] for word in answers], np.int64)
                first, second = (cue, ids) if offset > 0 else (ids, cue)
                indices = find_key_indices(self._codes, first * len(self._words) + second)
                row[: len(ids)] = np.where(indices < 0, 0, self._counts[indices])
        return counts


def _count_ngrams(ids: np.ndarray, base: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the ascending codes of the n-grams within sentences, and their counts."""
    count = max(len(ids) - length + 1, 0)
    codes, is_valid = np.zeros(count, np.int64), np.ones(count, bool)
    for offset in range(length):
        codes *= base
        codes += ids[offset : offset + count]
        is_valid &= ids[offset : offset + count] >= 0
    return np.unique(codes[is_valid], return_counts=True)


@contextmanager
def suppress_empty_answer_warnings() -> Iterator[None]:
    """Silence the warning for each empty answer, which a report counts instead."""

    def is_not_from_decoding(record: logging.LogRecord) -> bool:
        return record.module != "decoding"

    log.addFilter(is_not_from_decoding)
    try:
        yield
    finally:
        log.removeFilter(is_not_from_decoding)
