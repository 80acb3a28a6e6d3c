"""Join listed word sequences, such as "new york", into single tokens."""

from collections.abc import Iterable
from itertools import accumulate, chain, islice

import numpy as np

from permutext.algebra.hashing import GOLDEN_GAMMA, hash_strings
from permutext.runtime.jit import kernel
from permutext.state.word_table import WordTable, find_key_indices
from permutext.tokenization.normalization import build_word_table

DROPPED = -3  # The id of a token that has become part of the phrase before it.


class PhraseMatcher:
    """Finds the leftmost, longest phrases by a rolling hash of their words' keys."""

    def __init__(self, phrases: Iterable[tuple[str, list[str]]]) -> None:
        """Take each phrase's spelling and words. Of those with equal words, the first is used."""
        spellings = {
            tuple(words): spelling for spelling, words in reversed(list(phrases)) if len(words) > 1
        }
        self._words = build_word_table(spellings.values())
        self._first_keys = np.unique(hash_strings(words[0] for words in spellings))
        keys = iter(hash_strings(chain.from_iterable(spellings)).tolist())
        phrase_by_hash: dict[int, int] = {}  # -1 for a prefix that is not itself a phrase
        for index, words in enumerate(spellings):
            for prefix_hash in accumulate(islice(keys, len(words)), _extend_hash):
                phrase_by_hash.setdefault(prefix_hash, -1)
            phrase_by_hash[prefix_hash] = index
        hashes = sorted(phrase_by_hash)
        self._hashes = np.array(hashes, np.uint64)
        self._phrase_indices = np.array([phrase_by_hash[value] for value in hashes], np.int64)

    def join_phrases(self, words: WordTable, keys: np.ndarray, ids: np.ndarray) -> WordTable:
        """Rewrite `ids` in place, and return the extended table that they now index.

        `keys` has the key under which each of `words` is matched.
        """
        starts_phrase = find_key_indices(self._first_keys, keys) >= 0
        _match_phrases(ids, keys, starts_phrase, self._hashes, self._phrase_indices)
        positions = np.flatnonzero(ids >= len(words))
        matched, dense_ids = np.unique(ids[positions] - len(words), return_inverse=True)
        ids[positions] = len(words) + dense_ids
        return WordTable.concatenate([words, self._words.take(matched)])


def _extend_hash(prefix_hash: int, key: int) -> int:
    return (prefix_hash * int(GOLDEN_GAMMA) + key) % 2**64


@kernel
def _match_phrases(
    ids: np.ndarray,  # (tokens,) int32, modified in place
    keys: np.ndarray,  # (words,) int64
    starts_phrase: np.ndarray,  # (words,) bool
    hashes: np.ndarray,  # (prefixes,) uint64, ascending
    phrase_indices: np.ndarray,  # (prefixes,) int64
) -> None:
    for start in range(len(ids)):
        if ids[start] < 0 or not starts_phrase[ids[start]]:
            continue
        prefix_hash, end = np.uint64(0), start
        phrase, phrase_end = -1, start
        while end < len(ids) and ids[end] >= 0:
            prefix_hash = prefix_hash * GOLDEN_GAMMA + np.uint64(keys[ids[end]])
            index = np.searchsorted(hashes, prefix_hash)
            if index == len(hashes) or hashes[index] != prefix_hash:
                break
            end += 1
            if phrase_indices[index] >= 0:
                phrase, phrase_end = phrase_indices[index], end
        if phrase >= 0:
            ids[start] = len(keys) + phrase
            ids[start + 1 : phrase_end] = DROPPED
