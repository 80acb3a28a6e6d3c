"""Queries on word order: which words occurred before, after or between others."""

import re
from typing import NamedTuple, Protocol

import numpy as np

from permutext.errors import ModelError, SettingError, check_choice, check_range
from permutext.results import Table, build_match_table
from permutext.runtime.logging import log
from permutext.state.state import State
from permutext.tokenization.tokenizer import Tokenizer

RANKINGS = ("association", "cosine")
METHODS = ("combined", "decoding", "resonance")

# By default, a pair that occurred fewer times than this is listed only if it accounts for the given
# share of the word's occurrences. The Dice coefficient overrates a rare word that occurred once.
MIN_PAIR_COUNT, MIN_PAIR_SHARE = 3, 0.01


class GapQuery(NamedTuple):
    """A validated request for the best words in a gap."""

    neighbors: dict[int, int]  # the word index at each offset from the gap, by ascending offset
    n: int
    ranking: str
    method: str = "combined"
    min_count: float = 1  # of the occurrences together with a neighbor
    is_offset: bool = False  # whether it is `at` rather than `fill`


class OrderModel(Protocol):
    """The part of `Model` that decoding uses."""

    tokenizer: Tokenizer

    @property
    def decoding_radius(self) -> int: ...
    def __contains__(self, word: object) -> bool: ...
    def count(self, word: str) -> int: ...
    def materialize_state(self) -> State: ...
    def resolve_channels(self, channel: str | None) -> tuple[str, ...]: ...
    def find_word_index(self, word: str) -> int: ...
    def require_word_index(self, word: str) -> int: ...
    def score_gap(self, query: GapQuery) -> np.ndarray: ...
    def explain_empty_gap(self, query: GapQuery) -> str: ...


def decode_offset(
    model: OrderModel, word: str, offset: int, n: int, ranking: str, min_count: int | None
) -> Table:
    """Return the `n` best words at `offset` from `word`."""
    model.resolve_channels("order")
    if not check_range("offset", offset, -(2**31), 2**31):
        raise SettingError("offset must not be 0, which is the word itself.")
    index = model.require_word_index(word)
    if abs(offset) > (radius := model.decoding_radius):
        raise ModelError(
            f"Cannot decode offset {offset}: the model encodes offsets up to {radius}."
        )
    if min_count is None:
        threshold = float(np.clip(MIN_PAIR_SHARE * model.count(word), 1, MIN_PAIR_COUNT))
    else:
        threshold = check_range("min_count", min_count, 1)
    query = GapQuery({-offset: index}, n, ranking, min_count=threshold, is_offset=True)
    return _run_query(model, query, f"at offset {offset} from {word!r}")


def fill_gap(model: OrderModel, phrase: str, n: int, ranking: str, method: str) -> Table:
    """Return the `n` best words for the gap in `phrase`."""
    model.resolve_channels("order")
    sides = re.split(r"(?<!\w)_+(?!\w)", phrase)
    left, right = (_split_words(model, side) for side in sides) if len(sides) == 2 else ([], [])
    if not (left or right):
        raise SettingError('Give words and one gap, written _, as in "martin _ king".')
    radius = model.decoding_radius
    words = dict(enumerate(left, -len(left))) | dict(enumerate(right, 1))
    # A word without a vector still has a random vector, which is all that a probe needs.
    neighbors = {
        offset: model.find_word_index(word) if model.count(word) else model.require_word_index(word)
        for offset, word in words.items()
        if abs(offset) <= radius
    }
    query = GapQuery(neighbors, n, ranking, check_choice("method", method, METHODS))
    return _run_query(model, query, f"for the gap in {phrase!r}")


def _split_words(model: OrderModel, text: str) -> list[str]:
    typed = text.split()
    return typed if all(word in model for word in typed) else model.tokenizer.words(text)


def _run_query(model: OrderModel, query: GapQuery, description: str) -> Table:
    n = check_range("n", query.n, 1)
    check_choice("ranking", query.ranking, RANKINGS)
    scores = model.score_gap(query)
    if not len(indices := np.flatnonzero(scores > 0)):
        log.warning("No word was found %s: %s", description, model.explain_empty_gap(query))
    if len(indices) > n:
        indices = indices[scores[indices] >= np.partition(scores[indices], -n)[-n]]
    state = model.materialize_state()
    top = indices[np.lexsort((-state.counts[indices], -scores[indices]))[:n]]
    return build_match_table(state.words.take(top).to_strings(), scores[top])
