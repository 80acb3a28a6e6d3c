"""A canonical orientation for word vectors, which a small change of the text barely moves."""

import numpy as np

from permutext.algebra.vectors import generate_random_bits
from permutext.linalg.normalization import normalize_rows

ANCHOR_COUNT = 4000
MAX_WEIGHT_RANK = 400  # More frequent words get the weight of the word at this rank.
START_STREAM, ANCHOR_STREAM, GROUP_STREAM = 32, 33, 34  # of each word's random sequences


def generate_hashed_rows(keys: np.ndarray, size: int, stream: int) -> np.ndarray:
    """Return `size` uniform, zero-mean float32 values for each key, as a function of the key."""
    bits = generate_random_bits(keys, -(-size // 8), 0, stream)
    return bits.view(np.int8)[:, :size] + np.float32(0.5)


def compute_orientation(
    vectors: np.ndarray, keys: np.ndarray, counts: np.ndarray, size: int
) -> np.ndarray:
    """Return the isometry that best aligns frequent words with targets derived from their keys.

    This is the solution of a weighted orthogonal Procrustes problem. The weights decay to zero at
    rank `ANCHOR_COUNT`, so the result is continuous where words change ranks.

    Args:
        vectors: (words, at most `size`) float32, by descending count.
        keys: The key of each word.
        counts: The count of each word.
        size: The number of output dimensions.
    """
    anchors = normalize_rows(vectors[:ANCHOR_COUNT])
    weights = np.sqrt(np.minimum(counts[: len(anchors)], counts[:MAX_WEIGHT_RANK][-1]))
    if len(counts) > ANCHOR_COUNT:
        weights -= np.sqrt(counts[ANCHOR_COUNT] - 0.5)
    anchors *= weights[:, None].astype(np.float32)
    targets = generate_hashed_rows(keys[: len(anchors)], size, ANCHOR_STREAM)
    left, _, right = np.linalg.svd((anchors.T @ targets).astype(np.float64), full_matrices=False)
    return np.asarray(left @ right, np.float32)
