import logging

import numpy as np
import pytest

import permutext as pt


@pytest.mark.parametrize("common_component", [0, 3])
def test_default_threshold_gives_a_typical_word_ten_neighbors(common_component, caplog):
    vectors = np.random.default_rng(0).normal(size=(150, 12))
    vectors[:, 0] += common_component
    words = [f"w{index}" for index in range(len(vectors))]
    bench, units = pt.Workbench(pt.Space(words, vectors)), pt.algebra.normalize(vectors)
    expected = round(float(np.median(np.sort(units @ units.T)[:, -11])), 2)
    with caplog.at_level(logging.INFO, "permutext"):
        table = bench.density(words)
    assert f"at least {expected:g}." in caplog.text
    assert table == bench.density(words, threshold=expected)
    assert 8 <= np.median(table.column("neighbors")) <= 12
    assert bench.density(words[:2]) == table[:2]
