"""Association weighting and pruning, against their definitions."""

import numpy as np
import pytest
from scipy import sparse

from permutext.linalg.sparse_matmul import CsrBlock
from permutext.transforms.association import (
    AssociationWeighting,
    compute_context_probabilities,
    convert_to_counts,
    prune_small_entries,
)


def to_dense(block, column_count):
    shape = block.row_count, column_count
    return sparse.csr_array((block.values, block.columns, block.offsets), shape).toarray()


def generate_signed_counts():
    rng = np.random.default_rng(0)
    counts = rng.geometric(0.1, (30, 200)) * rng.choice([-1, 0, 0, 1], (30, 200))
    counts[7] = 0
    return counts


def test_weighting_equals_its_formula():
    counts = generate_signed_counts()
    columns = np.random.default_rng(1).permutation(200)[:120]
    totals = abs(counts).sum(axis=0)
    weighting = AssociationWeighting(
        200,
        columns,
        compute_context_probabilities(totals)[columns],
        offset=5,
        scale=0.5,
        expectation_factor=3,
    )
    expected = np.outer(abs(counts).sum(axis=1).clip(1), totals**0.75 / (totals**0.75).sum())
    weights = 0.5 * np.sign(counts) * np.log1p(abs(counts) / (3 * expected))
    block = weighting(CsrBlock.from_csr(sparse.csr_array(counts)))
    np.testing.assert_allclose(to_dense(block, 125)[:, 5:], weights[:, columns], rtol=0.005)


@pytest.mark.parametrize("loss", [0, 0.02, 0.3])
def test_only_the_smallest_entries_are_dropped_and_as_many_as_allowed(loss):
    counts = generate_signed_counts()
    counts[:, :10] = 0
    pruned = to_dense(
        prune_small_entries(
            CsrBlock.from_csr(sparse.csr_array(counts)), loss, column_stop=150, column_shift=10
        ),
        140,
    )
    for before, after in zip(abs(counts[:, 10:150]), abs(pruned), strict=True):
        dropped, smallest = before[after == 0], after[after > 0].min(initial=np.inf)
        assert dropped.max() < smallest
        assert (dropped**2).sum() <= loss * (before**2).sum()
        assert (before[before <= smallest * 1.07] ** 2).sum() >= loss * (before**2).sum()
    np.testing.assert_array_equal(pruned[pruned != 0], counts[:, 10:150][pruned != 0])


def test_opposite_signs_get_separate_columns_of_counts():
    sums = generate_signed_counts() * 3
    counts = to_dense(convert_to_counts(CsrBlock.from_csr(sparse.csr_array(sums)), 0.6), 400)
    np.testing.assert_allclose(counts[:, 0::2], sums.clip(min=0) ** 0.6, rtol=0.005)
    np.testing.assert_allclose(counts[:, 1::2], (-sums).clip(min=0) ** 0.6, rtol=0.005)
