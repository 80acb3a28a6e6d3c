"""The logistic factorization against its loss, and on counts with known factors."""

import numpy as np
from scipy import sparse, special

from permutext.linalg.normalization import normalize_rows
from permutext.linalg.sparse_matmul import CsrBlock
from permutext.transforms import logistic


def test_gradients_equal_the_derivative_of_the_loss():
    rng = np.random.default_rng(0)
    scores = rng.uniform(-4, 4, (9, 37)).astype(np.float32)
    codes = rng.integers(0, 150, (9, 50), np.uint8)
    row_weights, column_weights = rng.random(9, np.float32), rng.random(37, np.float32)
    ratios, weights = logistic.RATIOS[codes[:, 5:42]], np.outer(row_weights, column_weights)
    expected = logistic.NEGATIVE_WEIGHT * special.expit(scores) - ratios * special.expit(-scores)
    logistic._convert_to_gradients(scores, codes, 5, logistic.RATIOS, row_weights, column_weights)
    assert (abs(scores / weights - expected) < 0.003 * (ratios + 1)).all()


def test_the_fit_recovers_planted_word_vectors_from_a_noisy_start():
    rng = np.random.default_rng(0)
    words, contexts = normalize_rows(rng.normal(size=(300, 6))), rng.normal(size=(400, 6))
    associations = sparse.csr_array(np.log1p(0.2 * np.exp(2 * words @ contexts.T)))
    factorization = logistic.LogisticFactorization(
        *(logistic.Partition(rng.integers(0, 99, n), np.ones(n)) for n in (300, 400))
    )
    factorization.store_associations(CsrBlock.from_csr(associations), range(400), 0, 1.0)
    initial = (words + 0.3 * rng.normal(size=words.shape)).astype(np.float32)
    fitted = factorization.fit_word_vectors(initial, 64, 1.0, lambda: None)

    def correlate_cosines(vectors):
        units = normalize_rows(vectors)
        return np.corrcoef((units @ units.T).ravel(), (words @ words.T).ravel())[0, 1]

    assert correlate_cosines(initial) < 0.75
    assert correlate_cosines(fitted) > 0.95
