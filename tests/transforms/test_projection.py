"""Incremental projection through a kept basis, against the projection of every word."""

import copy

import numpy as np
import pytest

import permutext as pt
from permutext.transforms.row_source import RowSource


def generate_texts(seed, count):
    word_ids = np.random.default_rng(seed).zipf(1.3, (count, 8)) % 300
    return [" ".join(f"w{word_id}" for word_id in row) for row in word_ids]


def assert_equals_full_projection(model, basis, **options):
    space, expected = (each.space(basis=basis, **options) for each in (model, copy.copy(model)))
    assert (space.words, space.description) == (expected.words, expected.description)
    np.testing.assert_array_equal(space.vectors, expected.vectors)


@pytest.mark.parametrize(
    ("preset", "settings"),
    [("default", {}), ("rpm", {"stop_words": ["w1"]}), ("ri-documents", {}), ("beagle", {})],
)
def test_an_incremental_projection_has_the_bits_of_a_full_one(preset, settings, tmp_path):
    model = pt.preset(preset, min_count=2, **settings).update(generate_texts(0, 300))
    basis = model.basis(size=16)
    assert_equals_full_projection(model, basis)
    model.update([*generate_texts(1, 5), "new new w2", "unknown unknown"])
    assert_equals_full_projection(model, basis)
    model.save(tmp_path)
    model.update(generate_texts(2, 5))
    assert_equals_full_projection(model, basis, spelling=True)
    assert_equals_full_projection(model, basis, min_count=1)
    assert_equals_full_projection(model, model.basis(size=8))
    assert_equals_full_projection(model, basis)
    # The counts stay the same, and the contexts do not.
    model.forget(["new new w2", "unknown unknown"]).update(["new unknown w2", "unknown new"])
    assert_equals_full_projection(model, basis)


def test_only_the_words_of_an_update_are_projected(tmp_path, monkeypatch):
    model = pt.RandomIndexing().update(generate_texts(0, 300))
    basis, selected, select_rows = model.basis(size=16), [], RowSource.select_rows

    def record_selection(source, indices):
        selected.append({source.words[index] for index in indices})
        return select_rows(source, indices)

    monkeypatch.setattr(RowSource, "select_rows", record_selection)
    model.update(["w3 w4"]).space(basis=basis)
    model.save(tmp_path)
    model.update(["w2 new"]).space(basis=basis)
    assert selected == [{"w3", "w4"}, {"w2", "new"}]
    with pytest.raises(pt.ModelError, match="This basis is for"):
        model.space("order", basis=basis)
