"""Word sense induction: spherical k-means on context vectors, then agglomerative merging.

k-means alone splits a frequent sense before it isolates a rare one. So it makes more clusters than
there are senses, and the clusters with similar centroids are then merged.
"""

from typing import NamedTuple

import numpy as np

from permutext.analysis.context_vectors import ContextEncoder, sum_by_label
from permutext.analysis.tokenized_corpus import Occurrences
from permutext.linalg.normalization import normalize_rows

WINDOW_RADIUS = 25
OTHER_SENTENCE_WEIGHT = 0.5
MAX_FITTED_OCCURRENCES = 3000
MAX_SENSES = 12
OCCURRENCES_PER_CLUSTER = 20  # limits the initial number of clusters of a rare word
MIN_SENSE_SHARE, MIN_SENSE_COUNT = 0.04, 5
MERGE_COSINE = 0.25  # Centroids that are at least this similar are one sense.
KMEANS_STARTS, KMEANS_ITERATIONS, REFINEMENT_ITERATIONS = 3, 15, 2


class Senses(NamedTuple):
    """Parallel to the occurrences: each one's sense, and its cosine with that sense's centroid."""

    labels: np.ndarray  # from 0, by descending size of the sense
    typicality: np.ndarray

    @property
    def sense_count(self) -> int:
        """The number of senses, each of which has an occurrence."""
        return int(self.labels.max()) + 1


def induce_senses(
    encoder: ContextEncoder,
    occurrences: Occurrences,
    sense_count: int | None,
    rng: np.random.Generator,
) -> Senses:
    """Cluster the occurrences into at most `sense_count` senses, or as many as are distinct."""
    sample = occurrences.sample_evenly(MAX_FITTED_OCCURRENCES)
    vectors = encoder.encode_occurrences(sample, WINDOW_RADIUS, OTHER_SENTENCE_WEIGHT)
    centroids = fit_centroids(vectors, sense_count, rng)
    blocks = encoder.iter_vectors(occurrences, WINDOW_RADIUS, OTHER_SENTENCE_WEIGHT)
    scores = np.concatenate([block @ centroids.T for block in blocks])
    labels = scores.argmax(axis=1)
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    return Senses(ranks[labels], scores.max(axis=1))


def fit_centroids(
    vectors: np.ndarray, sense_count: int | None, rng: np.random.Generator
) -> np.ndarray:
    """Return a unit centroid for each sense of the unit or zero `vectors`."""
    cluster_count = min(max(len(vectors) // OCCURRENCES_PER_CLUSTER, 2), MAX_SENSES)
    cluster_count = max(cluster_count, sense_count or 1)
    starts = (rng.permutation(len(vectors)) % cluster_count for _ in range(KMEANS_STARTS))
    labels = max(
        (_run_kmeans(vectors, start, KMEANS_ITERATIONS) for start in starts),
        key=lambda labels: np.linalg.norm(_sum_clusters(vectors, labels), axis=1).sum(),
    )
    labels = _merge_clusters(vectors, labels, sense_count)
    labels = _run_kmeans(vectors, labels, REFINEMENT_ITERATIONS - 1)
    return normalize_rows(_sum_clusters(vectors, labels))


def _sum_clusters(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return sum_by_label(vectors, labels, labels.max() + 1)


def _compact_labels(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _run_kmeans(vectors: np.ndarray, labels: np.ndarray, max_iterations: int) -> np.ndarray:
    for _ in range(max_iterations):
        centroids = normalize_rows(_sum_clusters(vectors, labels))
        labels, previous = _compact_labels((vectors @ centroids.T).argmax(axis=1)), labels
        if np.array_equal(labels, previous):
            break
    return labels


def _merge_clusters(vectors: np.ndarray, labels: np.ndarray, sense_count: int | None) -> np.ndarray:
    """Merge small clusters, then similar ones, then the smallest until `sense_count` remain."""
    min_size = max(MIN_SENSE_COUNT, MIN_SENSE_SHARE * len(labels))
    while labels.max() >= (sense_count or 1):
        centroids = normalize_rows(_sum_clusters(vectors, labels))
        cosines, sizes = centroids @ centroids.T, np.bincount(labels)
        np.fill_diagonal(cosines, -np.inf)
        if sizes.min() >= min_size and cosines.max() >= MERGE_COSINE:
            source = cosines.max(axis=1).argmax()
        elif sizes.min() < min_size or sense_count:
            source = sizes.argmin()
        else:
            break
        labels = _compact_labels(np.where(labels == source, cosines[source].argmax(), labels))
    return labels
