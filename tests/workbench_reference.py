"""A small vocabulary with random vectors, and the plain definition of the workbench's scores."""

import numpy as np
import pytest

COMMON_WORDS = ["the", "cat", "dog", "sun", "moon", "star", "noun", "verb", "void", "new york"]
WORDS = COMMON_WORDS + [a + b * n for a in "bcdfg" for b in "aeiou" for n in range(1, 9)] + ["b52"]
COUNTS = np.array([100_000] + [400 - index for index in range(1, len(WORDS))])
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 8)).astype(np.float32)
VECTORS[WORDS.index("void")] = 0
UNIT_VECTORS = dict(
    zip(WORDS, VECTORS / np.linalg.norm(VECTORS, axis=1)[:, None].clip(1e-9), strict=True)
)
COUNT_BY_WORD = dict(zip(WORDS, COUNTS.tolist(), strict=True))


def compute_vector(text, weighted=True):
    words = [text] if text in UNIT_VECTORS else text.split()
    weights = [
        1e-3 / (1e-3 + COUNT_BY_WORD[word] / COUNTS.sum()) if weighted else 1 for word in words
    ]
    return sum(weight * UNIT_VECTORS[word] for weight, word in zip(weights, words, strict=True))


def compute_cosine(first, second, weighted=True):
    a, b = compute_vector(first, weighted), compute_vector(second, weighted)
    return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))


def approx_score(value):
    return pytest.approx(value, abs=2e-6)


def score_other_words(word):
    return {other: compute_cosine(word, other) for other in WORDS if other not in (word, "void")}
