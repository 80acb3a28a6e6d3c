"""The default threshold of neighbourhood density, which depends on the space's scale of cosines."""

import numpy as np

from permutext.search.top_k import CosineIndex

REFERENCE_WORD_COUNT, SAMPLE_SIZE = 5000, 200
TYPICAL_NEIGHBOR_COUNT = 10


def estimate_density_threshold(cosine_index: CosineIndex, candidate_mask: np.ndarray) -> float:
    """Return the median similarity of a frequent word's tenth neighbor, to two decimals.

    It depends on the space alone, so that counts for different lists of words are comparable.
    """
    rows = np.flatnonzero(candidate_mask)[:REFERENCE_WORD_COUNT]
    sample = rows[:: max(len(rows) // SAMPLE_SIZE, 1)].tolist()
    rankings = cosine_index.iter_neighbors(sample, TYPICAL_NEIGHBOR_COUNT, candidate_mask)
    similarities = [scores[-1] for _, scores in rankings if len(scores)]
    return round(float(np.median(similarities)), 2) if similarities else 1.0
