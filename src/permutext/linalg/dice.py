"""The Dice coefficient."""

import numpy as np
from numpy.typing import ArrayLike


def compute_dice(
    pair_counts: ArrayLike, first_counts: ArrayLike, second_counts: ArrayLike
) -> np.ndarray:
    """Return 2 · count together / (count of the first + count of the second), elementwise."""
    return np.asarray(2 * np.divide(pair_counts, np.add(first_counts, second_counts)))
