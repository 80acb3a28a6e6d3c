"""Candidate affix rules: substitutions of one prefix or suffix that relate many pairs of words.

The candidates come from the vocabulary alone, in any language, as in Soricut & Och (2015).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MIN_RULE_PAIRS = 10
MAX_SUFFIX_LENGTH, MIN_STEM_BEFORE_SUFFIX = 6, 3  # in characters
MAX_PREFIX_LENGTH, MIN_STEM_AFTER_PREFIX = 5, 4
# A stem with more affixes is a frequent string, such as "con" or an identifier's leading digits.
MAX_AFFIXES_PER_STEM = 48


class RulePairs(NamedTuple):
    """Pairs of word indices, each with the rule that turns its first word into its second."""

    first: np.ndarray
    second: np.ndarray
    rules: np.ndarray  # consecutive ids from 0


def find_rule_pairs(words: Sequence[str]) -> RulePairs:
    """Return the pairs of every suffix or prefix rule that has at least `MIN_RULE_PAIRS`."""
    by_suffix = _find_suffix_pairs(words, MAX_SUFFIX_LENGTH, MIN_STEM_BEFORE_SUFFIX)
    reversed_words = [word[::-1] for word in words]
    by_prefix = _find_suffix_pairs(reversed_words, MAX_PREFIX_LENGTH, MIN_STEM_AFTER_PREFIX)
    by_prefix.rules[:] += by_suffix.rules.max(initial=-1) + 1
    return RulePairs(*map(np.concatenate, zip(by_suffix, by_prefix, strict=True)))


def _find_suffix_pairs(words: Sequence[str], max_length: int, min_stem: int) -> RulePairs:
    """Pair the words that differ only after their longest common prefix, which is the stem."""
    word_ids, stems, suffixes, initials = _split_words(words, max_length, min_stem)
    selected = np.flatnonzero(np.bincount(suffixes)[suffixes] >= MIN_RULE_PAIRS)
    selected = selected[np.bincount(stems[selected])[stems[selected]] <= MAX_AFFIXES_PER_STEM]
    splits = selected[np.lexsort((suffixes[selected], stems[selected]))]
    pairs, starts = [np.zeros((2, 0), np.intp)], np.arange(len(splits))
    for distance in range(1, MAX_AFFIXES_PER_STEM):
        starts = starts[starts + distance < len(splits)]
        starts = starts[stems[splits[starts]] == stems[splits[starts + distance]]]
        pair = splits[np.stack([starts, starts + distance])]
        pairs.append(pair[:, initials[pair[0]] != initials[pair[1]]])
    first, second = np.hstack(pairs)
    rule_keys = suffixes[first].astype(np.int64) << 32 | suffixes[second]
    _, rules, pair_counts = np.unique(rule_keys, return_inverse=True, return_counts=True)
    is_frequent = pair_counts >= MIN_RULE_PAIRS
    is_retained, rule_ids = is_frequent[rules], np.cumsum(is_frequent) - 1
    return RulePairs(
        word_ids[first[is_retained]], word_ids[second[is_retained]], rule_ids[rules[is_retained]]
    )


def _split_words(words: Sequence[str], max_length: int, min_stem: int) -> np.ndarray:
    """Return (4, splits) int32: word index, stem id, suffix id, and the suffix's first character.

    Ids are hashes, renumbered, so that no string is kept for each split.
    """
    rows = (
        (
            index,
            hash(word[:split]),
            hash(word[split:]),
            ord(word[split]) if split < len(word) else -1,
        )
        for index, word in enumerate(words)
        for split in range(max(min_stem, len(word) - max_length), len(word) + 1)
    )
    splits = np.fromiter(rows, (np.int64, 4)).T
    for hashes in splits[1:3]:
        # Numbering by first occurrence is independent of the interpreter's hash seed.
        _, first_indices, ids = np.unique(hashes, return_index=True, return_inverse=True)
        hashes[:] = first_indices[ids]
    return splits.astype(np.int32)
