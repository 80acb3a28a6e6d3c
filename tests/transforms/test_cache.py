"""The pipeline's registry, and the cache of built spaces."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import permutext as pt
from permutext.models.description import format_vectors
from permutext.transforms import registry
from permutext.transforms.config import SpaceConfig

TEXTS = ["The cat sat on the mat.", "The dog sat on the rug.", "Birds sing."]


def test_a_config_survives_serialization():
    config = SpaceConfig("order", False, 7, 3, False, "ppmi", "svd", 0.5, ("a", "b"))
    assert SpaceConfig.from_json(config.to_json()) == config


def test_a_registered_weighting_needs_no_other_change(monkeypatch):
    for steps in registry.WEIGHTINGS, registry.STEPS:
        monkeypatch.setitem(steps, "binary", registry.WEIGHTINGS["sign"])
    space = pt.preset("hal").update(TEXTS).space(weighting="binary")
    assert set(space.vectors.data) == {1}


@pytest.mark.parametrize(
    ("preset", "step"), [("default", "refine"), ("lsa", "svd"), ("lsa", "log-entropy-unit")]
)
def test_vectors_of_an_older_method_version_are_rebuilt(preset, step, tmp_path, monkeypatch):
    model = pt.preset(preset, size=2).update(TEXTS)
    expected = np.array(model.space().vectors)
    for entry in model._space_cache.tree.values():
        entry["arrays"] = pt.Space(model.space().words, np.ones_like(expected)).to_arrays()
    model.save(tmp_path / "m")
    assert (pt.load_space(tmp_path / "m").vectors == 1).all()

    current = registry.STEPS[step]
    monkeypatch.setitem(registry.STEPS, step, current._replace(version=current.version + 1))
    assert pt.load(tmp_path / "m").info()["vectors"] == []
    np.testing.assert_array_equal(pt.load(tmp_path / "m").space().vectors, expected)
    np.testing.assert_array_equal(pt.load_space(tmp_path / "m").vectors, expected)
    assert pt.load(tmp_path / "m").info()["vectors"]


def list_files(path):
    return sorted(entry.name for entry in path.iterdir())


@pytest.mark.parametrize("preset", ["order", "hal", "pmi", "beagle"])
def test_the_first_query_stores_unreduced_default_vectors(preset, tmp_path):
    model = pt.preset(preset, min_count=1).update(TEXTS * 200)
    expected = model.space()
    model.save(tmp_path)
    assert pt.load(tmp_path).info()["vectors"] == []
    pt.load_space(tmp_path)
    info = pt.load(tmp_path).info()
    assert info["vectors"] == [expected.description]
    assert info["fingerprint"] == model.fingerprint()
    assert "refined" not in format_vectors(info["vectors"][0])
    for word in expected.words:
        assert pt.load_space(tmp_path).neighbors(word) == expected.neighbors(word)
    stored = pt.load_space(tmp_path)
    assert type(stored) is type(expected)
    np.testing.assert_array_equal(
        stored.get_unit_vectors([0, 2]), expected.get_unit_vectors([0, 2])
    )
    assert stored.similarity("cat", "mat") == expected.similarity("cat", "mat")
    assert (stored.vectors != expected.vectors).sum() == 0

    pt.load(tmp_path).update(["A cat chased birds."]).save(tmp_path)
    assert "chased" in pt.load_space(tmp_path)


def test_a_query_on_stored_sparse_vectors_imports_neither_numba_nor_scipy(tmp_path):
    for preset in "hal", "pmi":
        pt.preset(preset).update(TEXTS).save(tmp_path / preset)
        pt.load_space(tmp_path / preset)
    code = (
        "import sys; from permutext.cli.app import run_command;"
        "[run_command(['neighbors', preset, 'cat']) for preset in ('hal', 'pmi')];"
        "sys.exit(bool({'numba', 'scipy'} & set(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.count("word\tscore") == 2


@pytest.mark.parametrize("cause", ["not default", "read-only", "full disk"])
def test_unreduced_vectors_are_not_stored(cause, tmp_path, monkeypatch):
    pt.preset("hal").update(TEXTS).save(tmp_path)
    names = list_files(tmp_path)
    if cause == "read-only":
        monkeypatch.setattr(os, "access", lambda *_: False)
    elif cause == "full disk":
        usage = shutil.disk_usage(tmp_path)._replace(free=100)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    space = pt.load_space(tmp_path, weighting="sign" if cause == "not default" else None)
    assert space.neighbors("cat")[0][0] == "dog"
    assert list_files(tmp_path) == names
