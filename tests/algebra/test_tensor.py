from collections import Counter
from functools import reduce

import numpy as np
import pytest

import permutext as pt
from permutext.algebra import Tensor


def sample_tuples(axes, count=60):
    random = np.random.default_rng(axes)
    tuples = [tuple(f"å{n}" for n in row) for row in random.integers(0, 6, (count, axes))]
    return tuples, random.normal(size=count)


def compute_outer_product(tensor, names):
    vectors = []
    for axis, name in enumerate(names):
        columns, signs = tensor._generate_index_vectors(axis, [name])
        vectors.append(np.bincount(columns[0], signs[0], tensor.dimensions[axis]))
    return reduce(np.multiply.outer, vectors)


@pytest.mark.parametrize(
    "dimensions, nonzeros", [((9,), 3), ((7, 12), 4), ((5, 6, 7), (1, 2, 3)), ((3, 4, 5, 6), 2)]
)
def test_adding_and_reading_equal_the_definition(dimensions, nonzeros):
    tuples, weights = sample_tuples(len(dimensions))
    tensor = Tensor(dimensions, nonzeros=nonzeros).add(iter(tuples), weights)
    dense = sum(w * compute_outer_product(tensor, t) for t, w in zip(tuples, weights, strict=True))
    expected = [
        (dense * compute_outer_product(tensor, t)).sum() / np.prod(tensor.nonzeros) for t in tuples
    ]
    assert tensor.weights(tuples) == pytest.approx(expected, abs=1e-5)
    for axis in range(len(dimensions)):
        before, after = tuples[0][:axis], tuples[0][axis + 1 :]
        names, scores = zip(*tensor.heaviest((*before, None, *after)), strict=True)
        assert list(scores) == sorted(scores, reverse=True)
        assert scores == pytest.approx(tensor.weights([(*before, n, *after) for n in names]))


def test_index_vectors_are_pinned_and_differ_by_axis():
    tensor = Tensor((100, 100), nonzeros=2, seed=7)
    assert [tensor._generate_index_vectors(axis, ["语言"])[0][0].tolist() for axis in (0, 1)] == [
        [3, 19],
        [63, 35],
    ]


def test_sums_do_not_depend_on_partitioning_or_threads(tmp_path):
    tuples, weights = sample_tuples(3)
    with pt.limits(threads=1):
        expected = Tensor((5, 9, 9)).add(tuples, weights)
    with pt.limits(threads=3):
        Tensor((5, 9, 9)).add(tuples[:2], weights[:2]).save(tmp_path / "part")
        merged = Tensor.load(tmp_path / "part").add([]) + Tensor((5, 9, 9)).add(
            tuples[:1:-1], weights[:1:-1]
        )
    assert np.array_equal(merged._sums, expected._sums)
    assert merged.heaviest([None, "å1", "å2"]) == expected.heaviest([None, "å1", "å2"])
    assert not expected.add(tuples, -weights)._sums.any()


def test_word_triples_are_recovered():
    text = pt.Tokenizer().words("The end of it. The end of the use of it. The end of the day.")
    triples = list(zip(text, text[1:], text[2:], strict=False))
    tensor = Tensor((64, 64, 64)).add(triples)
    counts = Counter(triples)
    assert tensor.weights(counts) == pytest.approx(list(counts.values()), abs=0.4)
    assert tensor.heaviest(("the", None, "of"), 2).column("word") == ["end", "use"]


def test_collisions_with_a_large_weight_do_not_displace_a_small_one():
    tensor = Tensor((128, 8)).add([(f"n{n}", "x") for n in range(3000)], 0)
    tensor.add([("heavy", "x"), ("light", "x")], [100, 5])
    assert tensor.heaviest((None, "x"), 2).column("word") == ["heavy", "light"]


def test_overflow_is_rejected():
    tensor = Tensor((4,), nonzeros=1).add([("a",)], 2e11)
    for invalid_call in lambda: tensor.add([("a",)], 2e11), lambda: tensor + tensor:
        with pytest.raises(pt.InputError, match="too large"):
            invalid_call()
    assert tensor.weights([("a",)]) == [2e11]


def test_saving_replaces_nothing_and_loading_checks_the_kind(tmp_path):
    Tensor((4, 4)).save(tmp_path / "t")
    pt.RandomIndexing(8).update(["a b"]).save(tmp_path / "m")
    for invalid_call in (
        lambda: Tensor((4, 4)).save(tmp_path / "t"),
        lambda: Tensor.load(tmp_path / "m"),
        lambda: pt.load(tmp_path / "t"),
    ):
        with pytest.raises(pt.ModelError):
            invalid_call()


@pytest.mark.parametrize(
    "invalid_call",
    [
        lambda t: Tensor(8),
        lambda t: Tensor((2, 8)),
        lambda t: Tensor((8, 8), nonzeros=(2,)),
        lambda t: Tensor((10**6,) * 3),
        lambda t: t.add(("ab", "cd")),
        lambda t: t.add([("a", "b", "c")]),
        lambda t: t.add([("a", 1)]),
        lambda t: t.add([("a", ["b"])]),
        lambda t: t.add([("a", "b")], [1, 2]),
        lambda t: t.add([("a", "b")], np.nan),
        lambda t: t.add([("a", "b")], 1e-9),
        lambda t: t.heaviest(("a", "b")),
        lambda t: t.heaviest((None, "never seen")),
        lambda t: t + Tensor((8, 8), seed=1),
    ],
)
def test_invalid_arguments_raise_and_change_nothing(invalid_call):
    tensor = Tensor((8, 8))
    with pytest.raises(pt.PermutextError):
        invalid_call(tensor)
    assert not tensor._sums.any()
