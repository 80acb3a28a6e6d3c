"""Test vectors, and the plain definition of cosine ranking."""

import numpy as np

import permutext as pt


def make_clustered_vectors(row_count=1500, column_count=40, seed=0):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(20, column_count))[rng.integers(20, size=row_count)]
    vectors += rng.normal(size=vectors.shape) * rng.choice([1e-4, 0.02, 1], (row_count, 1))
    vectors *= rng.random(vectors.shape) < rng.choice([0.5, 1], (row_count, 1))
    vectors *= 10 ** rng.uniform(-6, 6, (row_count, 1))
    vectors[7], vectors[20:30] = 0, vectors[3]
    return vectors.astype(np.float32)


def make_space(vectors, **options):
    return pt.Space([f"w{row}" for row in range(vectors.shape[0])], vectors, **options)


def normalize(vectors):
    wide = vectors.astype(np.float64)
    return wide / np.maximum(np.linalg.norm(wide, axis=1, keepdims=True), 1e-300)


def rank_by_definition(vectors, query, skip, n):
    scores = (normalize(vectors) * query / np.linalg.norm(query)).sum(axis=1).astype(np.float32)
    order = [row for row in np.argsort(-scores, kind="stable") if row not in skip]
    return [(f"w{row}", float(scores[row])) for row in order[:n]]
