"""The direction in which the vectors of rare words differ from those of frequent words.

Association is concave in the count, so a few occurrences of a word give other features, on
average, than many. Uncorrected, a rare word is nearer to other rare words than to its synonyms.
"""

import numpy as np

from permutext.linalg import sparse_matmul
from permutext.linalg.normalization import normalize_rows
from permutext.transforms.features import FeatureMap
from permutext.transforms.row_source import RowSource

SAMPLE_SIZE = 4096  # the most words in each of the two groups
FREQUENT_FRACTION, RARE_FRACTION = 1 / 16, 1 / 2  # of the vocabulary
# Below this distance between the groups' mean unit vectors, the axis shrinks towards zero.
SATURATION_DISTANCE = 0.1


def estimate_frequency_axis(
    source: RowSource, feature_map: FeatureMap, panels: np.ndarray, frequent_vectors: np.ndarray
) -> np.ndarray:
    """Return the direction from the frequent words' mean to the rare words' mean.

    Args:
        source: The words, by descending count.
        feature_map: The features of `source`.
        panels: The linear map from features to vectors.
        frequent_vectors: The vectors of the first words.
    """
    word_count, size = len(source.words), frequent_vectors.shape[1]
    rare_count = int(RARE_FRACTION * word_count)
    frequent_count = min(int(FREQUENT_FRACTION * word_count), SAMPLE_SIZE)
    if frequent_count < size:  # The means of so few words are mostly noise.
        return np.zeros(size, np.float32)
    rare = np.arange(word_count - rare_count, word_count, -(-rare_count // SAMPLE_SIZE))
    blocks = feature_map.read_features(source.select_rows(rare), slice(0, len(rare)))
    rare_vectors = np.zeros((len(rare), sparse_matmul.get_padded_size(size)), np.float32)
    sparse_matmul.multiply(blocks, panels, rare_vectors)
    rare_mean = normalize_rows(rare_vectors[:, :size]).mean(axis=0)
    difference = rare_mean - normalize_rows(frequent_vectors[:frequent_count]).mean(axis=0)
    axis: np.ndarray = difference / max(float(np.linalg.norm(difference)), SATURATION_DISTANCE)
    return axis
