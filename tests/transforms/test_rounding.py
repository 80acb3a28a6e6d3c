import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import permutext as pt
from permutext.io.model_directory import as_array, read_tree
from permutext.linalg.normalization import normalize_rows
from permutext.transforms import rounding
from permutext.transforms.rounding import round_unit_rows


@pytest.mark.parametrize("size", [1, 7, 300])
def test_rounding_is_idempotent_and_independent_of_other_rows(size, monkeypatch):
    monkeypatch.setattr(rounding, "ENTRIES_PER_TASK", 1000)
    vectors = normalize_rows(np.random.default_rng(size).standard_normal((200, size), np.float32))
    vectors[3] = 0
    rounded = round_unit_rows(vectors)[:]
    assert_array_equal(round_unit_rows(rounded)[:], rounded)
    assert_array_equal(round_unit_rows(vectors[150:])[:], rounded[150:])
    assert_allclose(np.linalg.norm(rounded, axis=1), vectors.any(axis=1), atol=1e-6)
    assert np.abs(rounded @ rounded.T - vectors @ vectors.T).std() < 0.002


def test_stored_vectors_take_a_byte_for_each_dimension_and_keep_their_bits(tmp_path):
    rng = np.random.default_rng(0)
    model = pt.RandomIndexing(size=16).update(rng.integers(0, 60, (400, 9)).astype(str).tolist())
    space = model.space()
    model.save(tmp_path / "m")
    (entry,) = read_tree(tmp_path / "m")["cache"].values()
    assert as_array(entry["arrays"]["codes"]).nbytes == space.vectors.size
    assert "vectors" not in entry["arrays"]
    loaded, copy = pt.load(tmp_path / "m").space(), pt.Space(space.words, space.vectors)
    assert loaded.vectors.dtype == np.float32
    assert_array_equal(loaded.vectors, space.vectors)
    assert list(loaded.neighbors("7")) == list(copy.neighbors("7"))
