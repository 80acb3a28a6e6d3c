"""Token vectors that combine meaning and spelling, for comparing short texts.

A token's vector is its whitened word vector, if it has one, plus the sum of the random index
vectors of its character n-grams. Tokens that are spelled alike thus match even if they are unknown.
"""

from collections.abc import Sequence

import numpy as np

from permutext.linalg.normalization import normalize_rows
from permutext.space.subwords import encode_words

MAX_NGRAM_LENGTH = 4  # from 2
NONZEROS_PER_NGRAM = 4
SPELLING_WEIGHT = 1.5  # the norm of the spelling part, beside a unit word vector
MIN_RELATIVE_VARIANCE = 1e-3  # Whitening does not amplify directions with less of the mean.
MAX_WHITENING_WORDS = 20_000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ divided by the golden ratio


def compute_whitening(unit_vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the ZCA matrix that equalizes the weighted second moments of `unit_vectors`."""
    variances, axes = np.linalg.eigh((unit_vectors.T * weights) @ unit_vectors)
    variances = np.maximum(variances / (variances.mean() or 1), MIN_RELATIVE_VARIANCE)
    whitening: np.ndarray = ((axes / np.sqrt(variances)) @ axes.T).astype(np.float32)
    return whitening


def add_spelling(words: Sequence[str], vectors: np.ndarray) -> np.ndarray:
    """Return unit vectors for `words` from their spelling and `vectors`, which may be zero."""
    spelling = _superpose_ngrams(words, vectors.shape[1])
    combined = normalize_rows(vectors) + SPELLING_WEIGHT * normalize_rows(spelling, out=spelling)
    return normalize_rows(combined, out=combined)


def _superpose_ngrams(words: Sequence[str], dimensions: int) -> np.ndarray:
    """Return the sum of the ternary index vectors of each word's n-grams, in float32."""
    characters, word_indices = encode_words(words)
    sums = np.zeros(len(words) * dimensions, np.float32)
    keys = characters.astype(np.uint64)
    for length in range(2, MAX_NGRAM_LENGTH + 1):
        keys = _mix_bits(keys[:-1]) + characters[length - 1 :]
        starts = np.flatnonzero(word_indices[: 1 - length] == word_indices[length - 1 :])
        bits = _mix_bits(keys[starts])
        for _ in range(NONZEROS_PER_NGRAM):
            bits = _mix_bits(bits)
            columns = ((bits >> 32) * np.uint64(dimensions) >> 32).astype(np.intp)
            signs = (bits & 1).astype(np.float32) * 2 - 1
            np.add.at(sums, word_indices[starts] * dimensions + columns, signs)
    return sums.reshape(len(words), dimensions)


def _mix_bits(keys: np.ndarray) -> np.ndarray:
    product = (keys + _MULTIPLIER) * _MULTIPLIER
    mixed: np.ndarray = product ^ product >> 29
    return mixed
