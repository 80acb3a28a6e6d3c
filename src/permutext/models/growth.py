"""A logarithmically spaced record of vocabulary size against token count."""

import numpy as np

from permutext.tokenization.batches import Batch

type Growth = tuple[tuple[int, int], ...]  # (token count, word count); the last is current.

MIN_POINT_RATIO = 1.5  # Between the token counts of consecutive points, except the last.


def extend_growth(growth: Growth, token_count: int, new_word_count: int) -> Growth:
    """Return the record after `token_count` more tokens that introduced `new_word_count` words."""
    last_tokens, last_words = growth[-1] if growth else (0, 0)
    if len(growth) > 1 and last_tokens < MIN_POINT_RATIO * growth[-2][0]:
        growth = growth[:-1]
    return (*growth, (last_tokens + token_count, last_words + new_word_count))


def extend_growth_by_batch(growth: Growth, batch: Batch, is_new: np.ndarray) -> Growth:
    """Return the record after a batch. `is_new` masks the batch's words that the model lacked."""
    length, first_seen = len(batch.ids), batch.first_seen[is_new]
    rounded = np.append(np.where(first_seen > 0.9 * length, length, first_seen), length)
    positions, word_counts = np.unique(rounded, return_counts=True)
    word_counts[-1] -= 1  # The appended end is not a word.
    token_counts = np.diff(positions * batch.counts.sum() // length, prepend=0)
    for token_count, word_count in zip(token_counts.tolist(), word_counts.tolist(), strict=True):
        growth = extend_growth(growth, token_count, word_count)
    return growth
