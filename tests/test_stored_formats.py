"""Models saved by released versions, which every later one must open. Never regenerate them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import permutext as pt
from permutext.algebra import Tensor
from permutext.io.model_directory import compute_json_checksum, read_tree
from permutext.models.registry import MODEL_CLASSES

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures" / "format-1"
RECORD = json.loads((FIXTURE_DIRECTORY / "record.json").read_text(encoding="utf-8"))


def test_there_is_a_fixture_of_every_kind():
    paths = (path for path in FIXTURE_DIRECTORY.parent.glob("*/*.ptx") if path.stem != "tensor")
    assert {pt.load(path).kind for path in paths} == set(MODEL_CLASSES)


@pytest.mark.parametrize("name", RECORD["models"])
def test_a_released_model_opens_and_updates(name, tmp_path):
    expected, path = RECORD["models"][name], tmp_path / "copy.ptx"
    model = pt.load(shutil.copytree(FIXTURE_DIRECTORY / f"{name}.ptx", path))
    assert model.fingerprint() == expected["fingerprint"]
    assert model.count("björn") == expected["count"]
    assert np.linalg.norm(model.vector("björn")) == pytest.approx(expected["length"], rel=1e-5)
    similarity = pt.load_space(path).similarity("björn", "baby")
    if model.space_config.refine:  # The stored vectors have an earlier method version.
        rebuilt = model.train_delta(read_texts(name)).space()
        assert similarity == pytest.approx(rebuilt.similarity("björn", "baby"), abs=1e-6)
    else:
        assert similarity == pytest.approx(expected["similarity"], abs=1e-4)

    text = read_texts(name)
    assert model.train_delta(text).fingerprint() == expected["fingerprint"]
    model.update(text).save(path)
    assert pt.load(path).count("björn") == 2 * expected["count"]


def test_a_released_tensor_opens():
    tensor = Tensor.load(FIXTURE_DIRECTORY / "tensor.ptx")
    assert tensor.weights([("baby", "fed", "björn")]) == pytest.approx([2.5])


def read_texts(name):
    return [tuple(item) for item in RECORD["tuples"]] if name == "tuples" else RECORD["texts"]


@pytest.mark.parametrize("name", RECORD["models"])
def test_a_version_1_model_forgets_old_and_new_text_after_migration(name, tmp_path):
    path, text = (
        shutil.copytree(FIXTURE_DIRECTORY / f"{name}.ptx", tmp_path / "m"),
        read_texts(name),
    )
    pt.update(path, text[:2])
    assert json.loads((path / "manifest.json").read_text())["version"] == 2
    assert pt.forget(path, text[:2]).model.fingerprint() == RECORD["models"][name]["fingerprint"]
    rest = pt.forget(path, text[:2]).model
    assert rest.fingerprint() == rest.train_delta(text[2:]).fingerprint()
    assert rest.info()["has_unrecorded_text"]


def test_a_version_1_model_records_new_files_and_checks_its_sums(cli, tmp_path):
    path = shutil.copytree(FIXTURE_DIRECTORY / "default.ptx", tmp_path / "m")
    assert "earlier text is not on record" in cli("info", path).out
    (new_file := tmp_path / "a.txt").write_text("A new file.\n")
    assert [pt.update(path, new_file).words for _ in range(2)] == [3, 0]
    with pytest.raises(pt.ModelError, match=r"never learned.*other contexts"):
        pt.forget(path, ["file new a"])


def test_an_unfinished_version_1_run_resumes(tmp_path):
    (path := tmp_path / "a.txt").write_text("First line.\nSecond line.\n")
    directory = shutil.copytree(FIXTURE_DIRECTORY / "default.ptx", tmp_path / "m")
    expected = pt.load(directory).update(["Second line."]).fingerprint()
    options = {"column": None, "encoding": "utf-8", "errors": "strict", "format": None}
    options |= {"conllu": "words", "by": None, "normalize": None}
    files = [[str(path), path.stat().st_size, path.stat().st_mtime_ns]]
    cursor = {"name": str(path), "inputs": compute_json_checksum([files, options]), "settings": ""}
    manifest = json.loads((directory / "manifest.json").read_text())
    manifest["content"]["progress"] = {
        compute_json_checksum(str(path)): cursor | {"file": 0, "words": 2, "finished": False}
    }
    manifest["checksum"] = compute_json_checksum(manifest["content"])
    (directory / "manifest.json").write_text(json.dumps(manifest))
    assert pt.load(directory).info()["unfinished"] == ["a.txt"]
    assert [pt.update(directory, path, resume=True).words for _ in range(2)] == [2, 0]
    assert pt.load(directory).fingerprint() == expected


@pytest.mark.parametrize("name", ["sentences", "documents", "beagle", "items", "rice"])
def test_a_version_2_model_keeps_its_ledger_and_hashes(name, tmp_path):
    directory = FIXTURE_DIRECTORY.with_name("format-2")
    record = json.loads((directory / "record.json").read_text(encoding="utf-8"))
    model = pt.load(directory / f"{name}.ptx")
    (path := tmp_path / "copy.txt").write_bytes(record["text"].encode())
    assert model.update(path).fingerprint() == record["fingerprints"][name]
    with pytest.raises(pt.ModelError, match="not in the model"):
        model.forget(["The bear fed."])
    assert model.forget(path).tokens == 0


@pytest.mark.parametrize("name", RECORD["models"])
def test_the_migration_gives_every_setting_its_stored_form(name, tmp_path):
    # Otherwise a query that caches its vectors would look like another writer's update.
    path = shutil.copytree(FIXTURE_DIRECTORY / f"{name}.ptx", tmp_path / "m")
    migrated = read_tree(path)
    pt.load(path).save(path)
    saved = read_tree(path)
    for key in ("settings", "tokenizer", "view", "revision"):
        assert saved[key] == migrated[key]


def test_a_version_1_model_forgets_a_file_as_often_as_it_learned_it(tmp_path):
    path = shutil.copytree(FIXTURE_DIRECTORY / "default.ptx", tmp_path / "m")
    (file := tmp_path / "a.txt").write_text(RECORD["texts"][0], encoding="utf-8")
    pt.update(path, [file, file])
    rest = pt.forget(path, [file, file]).model
    assert rest.fingerprint() == RECORD["models"]["default"]["fingerprint"]
    rest.update(RECORD["texts"][:1]).forget([file, file])  # Unrecorded text counted twice.
    assert rest.fingerprint() == rest.train_delta(RECORD["texts"][1:]).fingerprint()


@pytest.mark.parametrize("form", ["directory", "glob", "zip"])
def test_a_version_1_model_forgets_what_it_learned_from_sparks_leftovers(tmp_path, form):
    model, texts = pt.load(FIXTURE_DIRECTORY / "default.ptx"), read_texts("default")
    (output := tmp_path / "output" / "_temporary").mkdir(parents=True)
    (output.parent / "part-0.txt").write_text(texts[0], encoding="utf-8")
    (output / "part-1.txt").write_text(texts[1], encoding="utf-8")
    sources = {
        "directory": output.parent,
        "glob": f"{output.parent}/**/*.txt",
        "zip": shutil.make_archive(tmp_path / "packed", "zip", output.parent),
    }
    assert model.forget(sources[form]).fingerprint() == model.train_delta(texts[2:]).fingerprint()
