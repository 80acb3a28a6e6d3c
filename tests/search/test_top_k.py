"""Every way of searching equals the plain definition of cosine similarity."""

import numpy as np
import pytest
from cosine_reference import make_clustered_vectors, make_space, normalize, rank_by_definition
from scipy.sparse import csr_array

from permutext.search import top_k
from permutext.search.quantization import quantize_rows

pytestmark = pytest.mark.parametrize("convert", [np.asarray, csr_array], ids=["dense", "sparse"])


@pytest.mark.parametrize("n", [1, 10, 70, 5000])
def test_plain_batched_and_quantized_passes_agree_with_the_definition(convert, n, monkeypatch):
    vectors = make_clustered_vectors()
    space, rows = make_space(convert(vectors)), [0, 3, 25, 99, 640, 1499]
    expected = [rank_by_definition(vectors, normalize(vectors)[row], [row], n) for row in rows]
    assert [space.neighbors(f"w{row}", n) for row in rows] == expected
    monkeypatch.setattr(top_k, "MAX_BATCH_ENTRIES", 5 * len(vectors))
    assert space.neighbors_many([f"w{row}" for row in rows], n) == expected
    monkeypatch.setattr(top_k, "MIN_QUANTIZED_ENTRIES", 0)
    assert [space.neighbors(f"w{row}", n) for row in rows] == expected
    assert "_quantized_rows" in vars(space.cosine_index)


@pytest.mark.parametrize("column_count", [1, 5, 300, 2048, 70_000, top_k.MAX_QUANTIZED_COLUMNS])
def test_quantized_passes_stay_within_their_bound(convert, column_count):
    rng = np.random.default_rng(column_count)
    vectors = (
        rng.standard_cauchy((24, column_count)) * (rng.random((24, column_count)) < 0.7)
    ).astype("f")
    vectors[0], vectors[1], vectors[-1] = 1, -1, 0  # the largest sums of products, and an empty end
    index = top_k.CosineIndex(convert(vectors))
    rows = quantize_rows(index.vectors, index.inverse_norms.astype(np.float32))
    for query in filter(np.any, normalize(vectors)):
        scores, error = rows.approximate_scores(query)
        assert np.abs(
            scores - normalize(vectors) @ query
        ).max() <= error + top_k._compute_error_bound(query)


def test_analogies_are_3cosadd_without_the_inputs(convert, monkeypatch):
    monkeypatch.setattr(top_k, "MAX_BATCH_ENTRIES", 20 * 1500)
    vectors = make_clustered_vectors()
    space, unit = make_space(convert(vectors)), normalize(vectors)
    questions = np.random.default_rng(1).integers(0, 50, (60, 3))
    best = space.solve_analogies(*questions.T)
    for (a, b, c), answer in zip(questions, best, strict=True):
        expected = rank_by_definition(vectors, unit[b] - unit[a] + unit[c], [a, b, c], 3)
        assert space.analogy(f"w{a}", f"w{b}", f"w{c}", 3) == expected
        assert f"w{answer}" == expected[0][0]
    assert len(space.solve_analogies([], [], [])) == 0
    assert make_space(convert(vectors[:3])).solve_analogies([0], [1], [2]).tolist() == [-1]


def test_cosines_tables_and_counts(convert):
    vectors = make_clustered_vectors()
    space, table = make_space(convert(vectors)), normalize(vectors) @ normalize(vectors).T
    a, b = np.random.default_rng(2).integers(0, 1500, (2, 5000))
    np.testing.assert_allclose(space.compute_cosines(a, b), table[a, b], atol=1e-7)
    np.testing.assert_allclose(
        space.cosine_index.compute_cosine_matrix(a[:9], b), table[a[:9]][:, b], atol=1e-7
    )
    np.testing.assert_allclose(
        space.get_unit_vectors([1, 7]), normalize(vectors)[[1, 7]], atol=1e-7
    )
    near = space.cosine_index.count_neighbors(range(6), 0.4, np.ones(1500, bool))
    assert list(near) == ((table[:6] >= 0.4).sum(axis=1) - 1).tolist()
    assert space.similarity("w3", "w20") == 1
