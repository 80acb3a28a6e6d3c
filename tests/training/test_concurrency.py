import os
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import permutext as pt
from permutext.models import pending
from permutext.models.contents import ModelContents


def test_threads_that_update_query_and_save_one_model_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(pending, "MAX_PENDING_BYTES", 20_000)
    (path := tmp_path / "a.txt").write_text("A file that every thread offers.\n")
    model, texts = pt.RandomIndexing(256), [f"shared w{index}" for index in range(1000)]

    def update_and_query(index):
        model.update([texts[index]])
        if index % 100 == 0:
            model.update(path).save(tmp_path / "m")
            assert model.count(f"w{index}") == 1
            assert f"w{index}" in model.space(refine=False)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(update_and_query, range(len(texts))))
    finally:
        sys.setswitchinterval(interval)
    assert model.fingerprint() == pt.RandomIndexing(256).update([path, *texts]).fingerprint()


def test_merging_into_an_input_keeps_a_concurrent_update(tmp_path, monkeypatch):
    first, second = tmp_path / "a", tmp_path / "b"
    pt.train(["first text"], first)
    pt.train(["second text"], second)
    writer = threading.Thread(target=pt.update, args=[first, ["third text"]])
    compact = ModelContents.compact

    def update_then_compact(self):
        writer.start()
        writer.join(0.3)  # Long enough to finish, unless it waits for the lock.
        return compact(self)

    monkeypatch.setattr(ModelContents, "compact", update_then_compact)
    pt.merge([first, second], first, force=True)
    writer.join()
    assert pt.load(first).count("text") == 3


@pytest.mark.skipif(os.name != "posix", reason="file modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_every_writer_keeps_the_mode_of_a_models_files(tmp_path, mode):
    pt.train(["first text", "second text"], tmp_path / "m")
    for path in (tmp_path / "m").iterdir():
        path.chmod(mode)
    pt.update(tmp_path / "m", ["third text"])
    pt.forget(tmp_path / "m", ["first text"])
    pt.train(["other text"], tmp_path / "m", force=True)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "m").iterdir()} == {mode}


def test_an_update_is_not_added_to_a_replacement_with_other_settings(tmp_path):
    pt.train(["first text"], tmp_path / "m")

    def generate_texts():
        pt.RandomIndexing(seed=1).update(["other text"]).save(tmp_path / "m", force=True)
        yield "second text"

    with pytest.raises(pt.ModelError, match="differ in seed"):
        pt.update(tmp_path / "m", generate_texts())
    assert pt.load(tmp_path / "m").tokens == 2
