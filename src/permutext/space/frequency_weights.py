"""Smooth inverse frequency (SIF) weights of words, from their counts or their order."""

import operator
from itertools import pairwise, starmap

import numpy as np

SIF_SMOOTHING = 1e-3  # the relative frequency at which a word has weight 0.5
MAX_HEAD_WORDS = 100
MIN_LENGTH_Z_SCORE = 3.0
MAX_ALPHABETICAL_SHARE = 0.9


def compute_sif_weights(counts: np.ndarray, smoothing: float = SIF_SMOOTHING) -> np.ndarray:
    """Return a / (a + p) for each word's relative frequency p (Arora, Liang and Ma, 2017)."""
    weights: np.ndarray = smoothing / (smoothing + counts / (counts.sum() or 1))
    return weights


def estimate_sif_weights(words: list[str]) -> np.ndarray | None:
    """Return weights by Zipf's law if `words` are ordered by descending frequency, else None."""
    if not _is_ordered_by_frequency(words):
        return None
    return compute_sif_weights(1 / np.arange(1, len(words) + 1))


def _is_ordered_by_frequency(words: list[str]) -> bool:
    """Test Zipf's law of abbreviation: the most frequent words are significantly shorter."""
    head = words[: min(MAX_HEAD_WORDS, len(words) // 4)]
    if len(head) < 2:
        return False
    # A sorted list also starts with short keys: punctuation and numbers.
    folded = [word.lower() for word in words[: 10 * MAX_HEAD_WORDS]]
    if np.mean(list(starmap(operator.le, pairwise(folded)))) > MAX_ALPHABETICAL_SHARE:
        return False
    lengths = np.log1p(np.fromiter(map(len, words), float, len(words)))
    difference = lengths.mean() - lengths[: len(head)].mean()
    return bool(difference > MIN_LENGTH_Z_SCORE * lengths.std() / len(head) ** 0.5 + 1e-9)
