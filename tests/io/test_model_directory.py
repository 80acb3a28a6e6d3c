import errno
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from definitions import generate_sentences, join_sentences

import permutext as pt
from permutext.io import model_directory
from permutext.loading import modify_saved_model
from permutext.runtime.memory import get_memory_map


@pytest.fixture
def model_path(tmp_path):
    model = pt.RandomIndexing(size=5).update(generate_sentences(0))
    model.space()
    model.save(tmp_path / "m.ptx")
    return tmp_path / "m.ptx"


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_a_loaded_model_is_equal_and_memory_mapped(model_path):
    model, retrained = pt.load(model_path), pt.RandomIndexing(size=5).update(generate_sentences(0))
    assert model.fingerprint() == retrained.fingerprint()
    assert get_memory_map(model.materialize_state().segments[0].get_rows("order").data) is not None
    assert get_memory_map(pt.load_space(model_path).cosine_index.matrix.codes) is not None
    np.testing.assert_array_equal(pt.load_space(model_path).vectors, retrained.space().vectors)
    assert all(np.load(path, allow_pickle=False).size for path in model_path.glob("*.npy"))


def test_the_files_are_the_same_on_every_run(model_path, tmp_path):
    model = pt.RandomIndexing(size=5).update(generate_sentences(0), threads=3)
    model.space()
    model.save(tmp_path / "again")
    assert read_files(tmp_path / "again") == read_files(model_path)


def test_vectors_are_never_stale(model_path):
    model = pt.load(model_path)
    assert "novel" not in model.space()
    assert "novel" in model.update(["w1 novel"]).space()
    model.update(["w1 newer"]).save(model_path)
    assert not pt.load(model_path).info()["vectors"]
    assert "newer" in pt.load_space(model_path)
    assert pt.load(model_path).info()["vectors"]


def test_save_replaces_only_a_model_and_only_with_force(model_path, tmp_path):
    other, before = pt.RandomIndexing().update(["a b"]), read_files(model_path)
    with pytest.raises(pt.ModelError, match="--force"):
        other.save(model_path)
    assert read_files(model_path) == before
    (model_path / "notes.txt").write_text("mine")
    other.save(model_path, force=True)
    assert pt.load(model_path).tokens == 2
    assert (model_path / "notes.txt").exists()

    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "manifest.json").write_text('{"name": "an app"}')
    for target in (tmp_path, tmp_path / "site", model_path / "notes.txt"):
        with pytest.raises(pt.ModelError, match="never replaced"):
            other.save(target, force=True)
    assert list(read_files(tmp_path / "site")) == ["manifest.json"]


@pytest.mark.parametrize("corruption", ["cut", "altered", "missing"])
@pytest.mark.parametrize("eager_bytes", [0, 1 << 24])
def test_a_corrupt_file_is_rejected_by_name(model_path, corruption, eager_bytes, monkeypatch):
    monkeypatch.setattr(model_directory, "EAGER_CHECK_BYTES", eager_bytes)
    for name, data in read_files(model_path).items():
        if not data or (name, corruption) == (model_directory.MANIFEST, "missing"):
            continue
        offset = data.index(b'"seed": 0') + 8 if name == model_directory.MANIFEST else len(data) - 1
        altered = data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]
        (model_path / name).unlink()
        if corruption != "missing":
            (model_path / name).write_bytes(altered if corruption == "altered" else data[:-3])
        with pytest.raises(pt.ModelError, match=f"m.ptx is corrupt.*{name}"):
            model = pt.load(model_path)
            model.fingerprint(), model.space(), model.basis(), model - model
        (model_path / name).write_bytes(data)


def test_a_newer_format_version_is_rejected(model_path):
    manifest = json.loads((model_path / model_directory.MANIFEST).read_text())
    (model_path / model_directory.MANIFEST).write_text(json.dumps(manifest | {"version": 99}))
    with pytest.raises(pt.ModelError, match="newer format version 99"):
        pt.load(model_path)


@pytest.mark.parametrize("seed", range(40))
def test_malformed_arrays_with_valid_checksums_never_crash(model_path, seed):
    rng, tree = np.random.default_rng(seed), model_directory.read_tree(model_path)
    segment = tree["runs"][0]
    name = sorted(segment)[seed % len(segment)]
    array = model_directory.as_array(segment[name]).copy()
    array[rng.integers(len(array), size=3)] = rng.integers(-(2**62), 2**62, 3).astype(array.dtype)
    segment[name] = [array, array, array[:-1], array.astype(float), array[None]][seed % 5]
    model_directory.write_tree(model_path, {**tree, "cache": {}}, force=True)
    try:
        model = pt.load(model_path)
        for word in model.words:
            assert model.vector(word).shape == (model.settings.dimensions,)
        (model + model).fingerprint()
    except pt.PermutextError as error:
        assert str(error)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failure_at_any_sync_leaves_a_complete_model(model_path, tmp_path, failure, monkeypatch):
    old, new = pt.load(model_path).fingerprint(), pt.load(model_path).update(["x y"]).fingerprint()
    outcomes = []
    for failing_call in range(100):
        copy, calls = shutil.copytree(model_path, tmp_path / str(failing_call)), iter(range(100))

        def fail_sync(descriptor, calls=calls, failing_call=failing_call):
            if next(calls) == failing_call:
                raise failure

        monkeypatch.setattr(os, "fsync", fail_sync)
        try:
            pt.load(copy).update(["x y"]).save(copy)
            break
        except pt.ModelError, KeyboardInterrupt:
            outcomes.append(pt.load(copy).fingerprint())
            assert outcomes[-1] == new or read_files(copy) == read_files(model_path)
    assert set(outcomes) == {old, new}


def test_concurrent_writers_lose_no_update(model_path):
    first, second, reader = pt.load(model_path), pt.load(model_path), pt.load(model_path)
    fingerprint = pt.load(model_path).fingerprint()
    first.update(["first"]).save(model_path)
    with pytest.raises(pt.ModelError, match="Another writer"):
        second.update(["second"]).save(model_path)

    def read_or_update(n):
        if n % 2:
            return pt.load(model_path).count("first")
        return modify_saved_model(model_path, lambda model: model.update(["again"])).count("first")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(read_or_update, range(24))) == {1}
    assert pt.load(model_path).count("again") == 12
    assert reader.fingerprint() == fingerprint


def test_a_small_update_does_not_rewrite_large_files(tmp_path):
    pt.RandomIndexing().update(generate_sentences(0, 40_000, 20_000)).save(tmp_path / "m")
    large = {p: p.stat().st_mtime_ns for p in (tmp_path / "m").iterdir() if p.stat().st_size > 1e6}
    for n in range(12):
        pt.load(tmp_path / "m").update([f"a few words {n}"]).save(tmp_path / "m")
    assert large
    assert large == {path: path.stat().st_mtime_ns for path in large}
    assert len(pt.load(tmp_path / "m").materialize_state().segments) <= 4


KILL_SCRIPT = """
import os, random, shutil, signal, sys, time
import permutext as pt
from permutext.cli.app import run_command

model_path, text, copy = sys.argv[1:]

def run_attempt(delay):
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(model_path, copy)
    start_time = time.perf_counter()
    if not (child := os.fork()):
        os._exit(run_command(["update", copy, text]))
    if delay is not None:
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return time.perf_counter() - start_time

shutil.copytree(model_path, copy)
run_command(["update", copy, text])
random.seed(0)
for n in range(200):
    if n % 20 == 0:
        duration = run_attempt(None)
    run_attempt(random.uniform(0.4, 1.2) * duration)
    print(pt.load(copy).fingerprint())
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_200_kills_leave_the_old_model_or_the_new(model_path, tmp_path):
    for seed in (1, 2):  # The next update then merges segments, and removes their files.
        pt.load(model_path).update(generate_sentences(seed)).save(model_path)
    text = tmp_path / "more.txt"
    text.write_text(join_sentences(generate_sentences(3)), encoding="utf-8")
    command = [sys.executable, "-c", KILL_SCRIPT, model_path, text, tmp_path / "copy"]
    fingerprints = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.split()
    assert len(fingerprints) == 200
    assert set(fingerprints) == {
        pt.load(model_path).fingerprint(),
        pt.load(model_path).update(text).fingerprint(),
    }
