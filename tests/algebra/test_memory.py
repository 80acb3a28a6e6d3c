import numpy as np
import pytest

import permutext as pt
from permutext import algebra
from permutext.algebra import CleanupMemory, PairMemory

BINDINGS = ["convolution", "permutation"]


@pytest.fixture(scope="module")
def items():
    return algebra.gaussian_vectors(200, 1024)


def test_cleanup_ranks_by_cosine():
    cleanup = CleanupMemory([[100, 100], [1, 0]])
    assert cleanup.recall([[5, 1], [1, 5], [0, 0]]).tolist() == [1, 0, -1]
    assert cleanup.cosines([2, 0]) == pytest.approx([0.5**0.5, 1])


def test_traces_are_those_of_the_paper(items):
    y, x = items[:2], items[2:4]
    convolved = PairMemory(CleanupMemory(items)).store(y, x)
    assert np.allclose(convolved.trace, algebra.convolve(y, x).sum(axis=0))
    permuted = PairMemory(CleanupMemory(items), "permutation").store(y[0], x[0]).store(y[1], x[1])
    terms = [np.roll(v, n) for n, v in enumerate([y[0], x[0], y[1], x[1]], 1)]
    assert np.allclose(permuted.trace, sum(terms))
    assert len(convolved) == len(permuted) == 2


@pytest.mark.parametrize("binding", BINDINGS)
def test_probes_recall_their_associates(items, binding):
    memory = PairMemory(CleanupMemory(items), binding)
    assert memory.recall(items[0]) == -1
    memory.store(items[:8], items[8:16])
    assert memory.recall(items[:8]).tolist() == list(range(8, 16))
    assert memory.recall(items[3]) == 11


def test_a_threshold_takes_the_first_match_and_best_of_n_the_best(items):
    probes = [items[0] + items[9], items[1], items[0]]
    memory = PairMemory(CleanupMemory(items), "permutation").store(probes, items[2:5])
    memory.trace += np.roll(items[0], 5)
    assert memory.recall(items[0]) == 4
    assert memory.recall(items[[0, 50]], threshold=0.2).tolist() == [2, -1]
    assert memory.recall(items[0], tries=4) == 2


def test_invalid_arguments_raise_and_store_nothing():
    items = algebra.gaussian_vectors(9, 8)
    memory = PairMemory(CleanupMemory(items), "permutation")
    for invalid_call in [
        lambda: memory.store(items[:5], items[:5]),
        lambda: memory.store(items[:2], items[:3]),
        lambda: memory.store(items[0], items[0] * np.nan),
        lambda: memory.store(items[0], items[0, :4]),
        lambda: memory.recall(items[0], tries=0),
        lambda: PairMemory(memory.cleanup).recall(items[0], threshold=0.5),
        lambda: PairMemory(memory.cleanup, "xor"),
        lambda: CleanupMemory(items[0]),
    ]:
        with pytest.raises(pt.SettingError):
            invalid_call()
    assert len(memory) == 0 and not memory.trace.any()
