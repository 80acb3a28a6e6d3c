import random

import numpy as np
import pytest

import permutext as pt
from permutext.transforms.reductions import softmax


@pytest.fixture(scope="module")
def baskets():
    """Baskets of one category each, in which item 2n is usually followed by item 2n + 1."""
    rng, result = random.Random(0), []
    for _ in range(1500):
        category = 100 * rng.randrange(8)
        first_items = rng.sample(range(category, category + 40, 2), 3)
        result.append(
            [item + step for item in first_items for step in range(rng.choice([1, 2, 2]))]
        )
    return [*result, *[[9999]] * 5]


def test_neighbors_are_the_companion_and_then_the_category(baskets):
    space = pt.preset("items").update(baskets).space()
    for item in range(0, 800, 100):
        neighbors = list(map(int, space.neighbors(str(item), 10).column("word")))
        assert neighbors[0] == item + 1
        assert all(neighbor // 100 == item // 100 for neighbor in neighbors)
    assert not space["9999"].any()


def test_rare_items_are_near_items_that_they_never_occur_with():
    rng = random.Random(0)
    baskets = [rng.sample(range(start, start + 60), 3) for start in [0, 100, 200, 300, 400] * 30]
    space = pt.preset("items").update(baskets).space()
    is_same_category = [
        int(item) // 100 == int(neighbor) // 100
        for item in space.words
        for neighbor in space.neighbors(item, 10).column("word")
    ]
    assert np.mean(is_same_category) > 0.85


def test_vectors_do_not_depend_on_threads_or_on_the_order_of_updates(baskets, monkeypatch):
    monkeypatch.setattr(softmax, "ROWS_PER_TASK", 50)
    with pt.limits(threads=1):
        expected = pt.preset("items").update(baskets).space(size=16).vectors
    with pt.limits(threads=3):
        model = pt.preset("items").update(baskets[700:]) + pt.preset("items").update(baskets[:700])
        assert np.array_equal(model.space(size=16).vectors, expected)


def test_selected_edges_are_the_largest_off_diagonal_entries():
    matrix = np.random.default_rng(0).integers(0, 5, (50, 50)).astype(np.float32)
    matrix[7, 5:] = 0
    rows, columns = np.nonzero(matrix)
    neighbors = np.full((50, softmax.EDGE_COUNT), -1, np.int32)
    counts = np.zeros(neighbors.shape, np.float32)
    offsets = np.searchsorted(rows, np.arange(51))
    softmax._select_edges(
        offsets, columns.astype(np.int32), matrix[rows, columns], neighbors, counts
    )
    np.fill_diagonal(matrix, 0)
    order = np.argsort(-matrix, axis=1, kind="stable")[:, : softmax.EDGE_COUNT]
    assert np.array_equal(counts, np.take_along_axis(matrix, order, axis=1))
    assert np.array_equal(neighbors, np.where(counts > 0, order, -1))


def test_an_update_equals_the_gradient_of_the_poisson_likelihood():
    rng, row_count = np.random.default_rng(0), softmax.EDGE_COUNT + 1  # No zero is left to sample.
    matrix = np.triu(rng.integers(1, 9, (row_count, row_count)), 1).astype(np.float32)
    matrix += matrix.T
    neighbors = np.array([np.flatnonzero(row) for row in matrix], np.int32)
    vectors = pt.algebra.normalize(rng.normal(size=(row_count, 40))).astype(np.float32)
    biases, next_biases, result = (
        rng.random(row_count) / 100,
        np.zeros(row_count),
        np.zeros_like(vectors),
    )
    softmax._update_rows(
        np.arange(row_count), neighbors, np.take_along_axis(matrix, neighbors, axis=1),
        np.full(row_count, softmax.EDGE_COUNT), vectors, biases, 0, result, next_biases, 0,
        row_count,
    )  # fmt: skip
    rates = np.exp(softmax.SCALE * (vectors @ vectors.T)) * (matrix > 0)
    expected_biases = matrix.sum(axis=1) / (2 * rates.sum(axis=1))
    means = rates * (expected_biases[:, None] + biases)
    steps = softmax.LEARNING_RATE / np.maximum(matrix.sum(axis=1), means.sum(axis=1))
    expected = pt.algebra.normalize(vectors + steps[:, None] * (matrix - means) @ vectors)
    assert next_biases == pytest.approx(expected_biases, rel=1e-3)
    assert result == pytest.approx(expected, abs=1e-4)


def test_commands_train_update_and_forget_baskets(cli, baskets, tmp_path):
    first, second, path = tmp_path / "a.txt", tmp_path / "b.csv", tmp_path / "m"
    first.write_text("\n".join(",".join(map(str, basket)) for basket in baskets))
    second.write_text("x,y\n1,A-1\n1,0\n")
    assert cli("train", first, "-o", path, "--preset", "items").status == 0
    fingerprint, columns = pt.load(path).fingerprint(), ["--basket-column", "x", "--column", "y"]
    assert cli("neighbors", path, "0", "-n", "1").out.splitlines()[1].startswith("1\t")
    assert cli("update", path, second, *columns).status == 0
    assert pt.load(path).count("A-1") == 1
    assert pt.load(path).count(9999) == 5
    assert cli("forget", path, second, *columns).status == 0
    assert pt.load(path).fingerprint() == fingerprint


def test_softmax_rejects_counts_that_are_not_symmetric():
    with pytest.raises(pt.ModelError, match="symmetric"):
        pt.preset("hal").update(["a b c"]).space(reduction="softmax")


def test_a_basket_file_can_be_searched_and_analysed(tmp_path):
    (path := tmp_path / "baskets.txt").write_text("Whole Milk,tea,jam\nWhole Milk\ntea,jam\n")
    model = pt.preset("items", size=4).update(path)
    occurrences = pt.CorpusAnalysis(model, path).find_occurrences("Whole Milk")
    assert occurrences.column("source") == [f"{path}:1", f"{path}:2"]
    index = pt.DocumentIndex.build(path, model=model)
    baskets = [["Whole Milk", "tea", "jam"], ["Whole Milk"], ["tea", "jam"]]
    assert [model.tokenizer.words(index[number]) for number in range(3)] == baskets
