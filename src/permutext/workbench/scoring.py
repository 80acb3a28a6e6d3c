"""Cosine similarity between items: words or texts, in or out of the vocabulary."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from permutext.errors import ModelError, SettingError
from permutext.linalg.normalization import normalize_vector
from permutext.runtime.parallel import split_range
from permutext.search.top_k import CosineIndex
from permutext.space.first_order import FirstOrderSpace
from permutext.space.space import Space

type Item = str | tuple[str, ...]  # a word, a text, or the tokens of a text

MAX_WORDS_PER_NOTE = 5
TEXT_BATCH_SIZE = 512

# An item with no white space, in a script that uses spaces (those before Thai), is a single word.
_SINGLE_WORD = re.compile(r"[^\s\u0e00-\u1dff\u2070-\U0010ffff]*")
_PUNCTUATION = '.,;:!?"()“”„«»…¿¡'


class ResolvedItem(NamedTuple):
    """The row indices of an item's words (empty if it has no vector), and a note for the user."""

    rows: tuple[int, ...]
    note: str


class ItemScorer:
    """Scores items in one space. A score is NaN where an item has no vector."""

    def __init__(self, space: Space, weighting: str, strict: bool) -> None:
        self.space, self.weighting, self.strict = space, weighting, strict
        self._is_nonzero = (space.cosine_index.inverse_norms > 0).tolist()

    def resolve_word(self, word: str) -> ResolvedItem:
        """Resolve an item that must be a single word."""
        if not isinstance(word, str):
            raise SettingError(f"A word or text must be a string, not {word!r}.")
        word = word.strip()
        row = self.space.find_index(word)
        if row is None:
            return ResolvedItem((), self.describe_unknown_words([word]) if word else "empty")
        if not self._is_nonzero[row]:
            return ResolvedItem((), f"zero vector: {word}")
        return ResolvedItem((row,), "")

    def resolve_items(self, items: Sequence[Item]) -> list[ResolvedItem]:
        """Resolve items that may be words or texts."""
        if invalid_types := set(map(type, items)) - {str, tuple, np.str_}:
            type_name = invalid_types.pop().__name__
            raise SettingError(f"A word or text must be a string, not {type_name}.")
        resolved: dict[Item, ResolvedItem] = {}
        texts = []
        for item in dict.fromkeys(items):
            if isinstance(item, str):
                resolved[item] = self.resolve_word(item)
                if resolved[item].rows:
                    continue
                if _SINGLE_WORD.fullmatch(item.strip()):
                    resolved[item] = self.resolve_word(item.strip().strip(_PUNCTUATION) or item)
                    continue
            texts.append(item)
        resolve_word = cache(self.resolve_word)
        for text, tokens in zip(texts, self.space.tokenize_texts(texts), strict=True):
            token_rows = [resolve_word(token).rows for token in tokens]
            resolved[text] = self._resolve_text(tokens, token_rows)
        return list(map(resolved.__getitem__, items))

    def _resolve_text(
        self, tokens: Sequence[str], token_rows: list[tuple[int, ...]]
    ) -> ResolvedItem:
        """A text has a vector if more than half of its tokens do, or all of them if `strict`."""
        rows = tuple(chain.from_iterable(token_rows))
        if len(rows) == len(tokens):
            return ResolvedItem(rows, "" if rows else "no words")
        missing = [token for token, row in zip(tokens, token_rows, strict=True) if not row]
        if self.strict or len(rows) <= len(missing):
            return ResolvedItem((), self.describe_unknown_words(missing))
        return ResolvedItem(rows, f"left out {self.describe_unknown_words(missing)}")

    def describe_unknown_words(self, words: list[str]) -> str:
        """Return the note for words that have no vector."""
        words = list(dict.fromkeys(words))
        min_count = self.space.description.get("min_count") or 1
        cause = f"unknown or seen fewer than {min_count:,} times" if min_count > 1 else "unknown"
        omitted_count = len(words) - MAX_WORDS_PER_NOTE
        suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
        return f"{cause}: {', '.join(words[:MAX_WORDS_PER_NOTE])}{suffix}"

    def score_pairs(
        self, first: Sequence[ResolvedItem], second: Sequence[ResolvedItem]
    ) -> np.ndarray:
        """Return the cosine of each item in `first` with the corresponding item in `second`."""
        sizes = np.array([[len(item.rows) for item in side] for side in (first, second)], np.intp)
        scores = np.full(len(first), np.nan)
        word_pairs = np.flatnonzero((sizes == 1).all(axis=0)).tolist()
        scores[word_pairs] = self.space.compute_cosines(
            [first[index].rows[0] for index in word_pairs],
            [second[index].rows[0] for index in word_pairs],
        )
        text_pairs = np.flatnonzero(sizes.all(axis=0) & (sizes > 1).any(axis=0)).tolist()
        for span in split_range(len(text_pairs), TEXT_BATCH_SIZE):
            batch = [side[index] for side in (first, second) for index in text_pairs[span]]
            cosine_index, rows = self._build_index(batch)
            scores[text_pairs[span]] = cosine_index.compute_cosines(*rows.reshape(2, -1))
        return scores

    def score_all_pairs(self, items: Sequence[ResolvedItem]) -> np.ndarray:
        """Return the square matrix of cosines between `items`."""
        known = [index for index, item in enumerate(items) if item.rows]
        cosine_index, rows = self._build_index([items[index] for index in known])
        scores = np.full((len(items), len(items)), np.nan)
        scores[np.ix_(known, known)] = cosine_index.compute_cosine_matrix(rows, rows)
        return scores

    def score_against_vector(self, items: Sequence[ResolvedItem], vector: np.ndarray) -> np.ndarray:
        """Return the cosine of each item with a nonzero `vector`."""
        scores, query = np.full(len(items), np.nan), normalize_vector(vector.astype(np.float64))
        known = [index for index, item in enumerate(items) if item.rows]
        for span in split_range(len(known), TEXT_BATCH_SIZE):
            cosine_index, rows = self._build_index([items[index] for index in known[span]])
            scores[known[span]] = cosine_index.compute_exact_scores(query, rows)
        return scores

    def _build_index(self, items: Sequence[ResolvedItem]) -> tuple[CosineIndex, np.ndarray]:
        """Return an index that contains the items' vectors, and each item's row in it."""
        if all(len(item.rows) == 1 for item in items):
            return self.space.cosine_index, np.array([item.rows[0] for item in items], np.intp)
        if isinstance(self.space, FirstOrderSpace):
            raise ModelError("This model scores pairs of words only, so it cannot compare texts.")
        bags = {bag: row for row, bag in enumerate(dict.fromkeys(item.rows for item in items))}
        cosine_index = CosineIndex(self.space.embed_rows(list(bags), self.weighting))
        return cosine_index, np.array([bags[item.rows] for item in items])


def format_scores(scores: np.ndarray) -> list[Any]:
    """Convert scores to (nested) lists of table cells: six decimals, or None for NaN."""
    return np.where(np.isnan(scores), np.array(None), scores.round(6)).tolist()


def merge_notes(*columns: Sequence[ResolvedItem]) -> list[str]:
    """Join the distinct notes of each row's items."""
    rows = zip(*([item.note for item in column] for column in columns), strict=True)
    return ["; ".join(filter(None, dict.fromkeys(row))) if any(row) else "" for row in rows]
