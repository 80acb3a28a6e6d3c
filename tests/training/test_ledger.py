import gzip
import json
import os
import pickle
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import permutext as pt
from permutext.models.input_planner import InputPlanner

FIRST, SECOND = "The cat sat.\nThe dog ran.\nA bird sang.\n", "A fox hid.\nThe dog ran.\n"
TAIL = "An owl flew.\n"


@pytest.fixture
def corpus(tmp_path):
    directory = tmp_path / "private-directory"
    directory.mkdir()
    (directory / "a.txt").write_text(FIRST)
    return directory


@pytest.fixture
def model_path(tmp_path, corpus):
    pt.train(corpus, tmp_path / "m.ptx")
    return tmp_path / "m.ptx"


def assert_contains(model, *texts, **settings):
    model = model if isinstance(model, pt.Model) else pt.load(model)
    assert model.fingerprint() == pt.RandomIndexing(**settings).update(texts).fingerprint()


def append_bytes(path, data):
    with path.open("ab") as file:
        file.write(data)


def list_sources(model_path):
    return [source["name"] for source in pt.load(model_path).info()["sources"]]


def test_update_adds_only_the_new_files_of_a_directory(cli, corpus, model_path):
    (corpus / "b.txt").write_text(SECOND)
    assert (
        "Skipped 1 file that the model has already learned" in cli("update", model_path, corpus).err
    )
    assert_contains(model_path, FIRST, SECOND)
    moved = corpus.rename(corpus.with_name("moved"))
    manifest = (model_path / "manifest.json").read_bytes()
    result = cli("update", model_path, moved)
    assert (result.status, "Skipped 2 files" in result.err) == (0, True)
    assert (model_path / "manifest.json").read_bytes() == manifest
    assert cli("update", model_path, moved / "a.txt", "--allow-duplicates").status == 0
    assert_contains(model_path, FIRST, SECOND, FIRST)


@pytest.mark.parametrize(
    "wrap", [str, lambda path: path.iterdir(), lambda path: [pt.read(path), ""]]
)
def test_a_model_in_memory_skips_learned_files_too(corpus, wrap):
    model = pt.RandomIndexing().update(wrap(corpus))
    (corpus / "b.txt").write_text(SECOND)
    append_bytes(corpus / "a.txt", TAIL.encode())
    model = pickle.loads(pickle.dumps(model.update(wrap(corpus)))).update(wrap(corpus))
    assert_contains(model, FIRST + TAIL, SECOND)
    assert_contains(model.update(wrap(corpus), allow_duplicates=True), *[FIRST + TAIL, SECOND] * 2)


def test_a_file_counts_once_however_it_is_named_but_copies_and_strings_count(corpus, tmp_path):
    (link := tmp_path / "link").symlink_to(corpus)
    shutil.copy(corpus / "a.txt", corpus / "copy.txt")
    inputs = pt.read(corpus, corpus / "a.txt", link)
    assert_contains(pt.train(inputs, tmp_path / "m").model, FIRST, FIRST)
    assert pt.update(tmp_path / "m", [FIRST, FIRST]).words == 18
    assert pt.forget(tmp_path / "m", inputs).words == 18
    assert pt.train(inputs, tmp_path / "n", allow_duplicates=True).words == 45


GROWING_FILES = {
    "log.txt": (b"One two.\n", b"Three four.\n"),
    "line-end-follows.txt": (b"One two.", b"\nThree four.\n"),
    "same-line.txt": (b"One two.", b" Three four.\n"),
    "log.jsonl": (b'{"text": "One two."}\n', b'{"text": "Three four."}\n'),
    "log.csv": (b"id,text\n1,One two.\n", b"2,Three four.\n"),
    "log.txt.gz": (gzip.compress(b"One two.\n"), gzip.compress(b"Three four.\n")),
}


@pytest.mark.parametrize("name", GROWING_FILES)
def test_only_the_tail_of_a_grown_file_is_added(tmp_path, model_path, name):
    path, (head, tail) = tmp_path / name, GROWING_FILES[name]
    path.write_bytes(head)
    pt.update(model_path, path)
    old_copy = shutil.copy(path, tmp_path / f"old-{name}")
    append_bytes(path, tail)
    assert [pt.update(model_path, each).words for each in (path, path, old_copy)] == [2, 0, 0]
    assert_contains(model_path, FIRST, "One two.", "Three four.")
    assert list_sources(model_path) == ["a.txt", name]
    pt.forget(model_path, path)
    assert list_sources(model_path) == ["a.txt"]


@pytest.mark.parametrize(
    ("old", "new", "settings", "message"),
    [
        ("One tw", "One two three.\n", {}, "continues the last sentence.*head -c 6"),
        ("A b.\n\nC d.\n", "A b.\n\nC d.\nE f.\n", {"contexts": "documents"}, "last document"),
        ("One two.\n", "One six.\nThree.\n", {}, "has changed.*forget a copy"),
        ("One two.\nThree.\n", "One two.\n", {}, "has changed"),
    ],
)
def test_any_other_change_is_an_error_whose_advice_works(tmp_path, old, new, settings, message):
    (path := tmp_path / "a.txt").write_text(old)
    model = pt.RandomIndexing(**settings).update([path, "Other text."])
    old_copy = shutil.copy(path, tmp_path / "old.txt")
    path.write_text(new)
    with pytest.raises(pt.InputError, match=message):
        model.update(path)
    assert_contains(model, old, "Other text.", **settings)
    assert_contains(model.forget(old_copy).update(path), new, "Other text.", **settings)


def test_text_appended_during_a_run_is_left_for_the_next(corpus, tmp_path, monkeypatch):
    select_inputs = InputPlanner.select_inputs

    def select_then(action):
        def select_and_act(self, inputs):
            selected = select_inputs(self, inputs)
            action()
            return selected

        return select_and_act

    with monkeypatch.context() as patch:
        append = partial(append_bytes, corpus / "a.txt", TAIL.encode())
        patch.setattr(InputPlanner, "select_inputs", select_then(append))
        pt.train(corpus, tmp_path / "m")
    assert_contains(tmp_path / "m", FIRST)
    assert_contains(pt.update(tmp_path / "m", corpus).model, FIRST + TAIL)

    def rewrite():
        (corpus / "a.txt").write_text((FIRST + TAIL).upper())
        os.utime(corpus / "a.txt", (1, 1))

    monkeypatch.setattr(InputPlanner, "select_inputs", select_then(rewrite))
    with pytest.raises(pt.InputError, match="rewritten while it was being read"):
        pt.train(corpus, tmp_path / "n")


def test_each_column_and_group_is_its_own_entry(tmp_path):
    (path := tmp_path / "a.csv").write_text("year,title,text\n1,Big news,One two\n2,Old news,Six\n")
    model = pt.RandomIndexing().update(path).update(pt.read(path, column="title"))
    model.update(pt.read(path, column="TEXT")).update(pt.read(path, column="Title"))
    assert_contains(model, "One two", "Six", "Big news", "Old news")
    first, second = pt.train_by(path, "year").values()
    assert_contains(first + second, "One two", "Six")
    assert first.info()["sources"][0]["selection"] == "group year=1"
    with pytest.raises(pt.ModelError, match=r"Both models have learned a\.csv"):
        first + second + first

    (single := tmp_path / "b.jsonl").write_text('{"body": "Only column"}\n')
    model = pt.RandomIndexing().update(single).update(pt.read(single, column="body"))
    append_bytes(single, b'{"body": "More"}\n')
    assert_contains(model.update(pt.read(single, column="body")), "Only column", "More")


def test_merge_rejects_overlap_unless_it_is_allowed(cli, corpus, model_path, tmp_path):
    (corpus / "b.txt").write_text(SECOND)
    (corpus / "empty.txt").touch()
    output, overlapping, strings = (tmp_path / name for name in ("out", "overlapping", "strings"))
    pt.train(corpus, overlapping)
    pt.train([FIRST], strings)
    for first, second in [(model_path, model_path), (strings, strings), (model_path, overlapping)]:
        result = cli("merge", first, second, "-o", output)
        assert (result.status, "--allow-duplicates" in result.err) == (1, True)
    assert not output.exists()
    assert_contains(pt.merge([model_path, strings], output).model, FIRST, FIRST)
    merged = pt.merge([model_path, overlapping], output, force=True, allow_duplicates=True)
    assert_contains(merged.model, FIRST, FIRST, SECOND)
    assert pt.Comparison([model_path, overlapping]).neighbors("dog")
    pt.forget(overlapping, corpus / "a.txt")
    pt.merge([model_path, overlapping], output, force=True)
    assert pt.update(output, corpus).words == 0


@pytest.mark.parametrize("command", ["train", "update"])
def test_resuming_a_finished_run_adds_only_what_is_new(corpus, model_path, command):
    def resume():
        if command == "train":
            return pt.train(corpus, model_path, resume=True).words
        return pt.update(model_path, corpus, resume=True).words

    os.utime(corpus / "a.txt", (1, 1))
    assert resume() == 0
    (other := corpus.with_name("other.txt")).write_text(SECOND)
    pt.update(model_path, other)
    assert resume() == 0
    append_bytes(corpus / "a.txt", TAIL.encode())
    assert resume() == 3
    assert_contains(model_path, FIRST + TAIL, SECOND)


def test_a_file_is_checked_against_the_hashes_after_other_text_is_forgotten(
    corpus, model_path, caplog
):
    pt.update(model_path, ["Unrelated words.", "More words."])
    for index in range(4):
        (corpus / f"{index}.txt").write_text(f"File {index}.\n")
    pt.update(model_path, corpus)
    pt.forget(model_path, ["More words.", "File 2."])
    assert pt.update(model_path, corpus).words == 2
    assert {source["status"] for source in pt.load(model_path).info()["sources"]} == {"learned"}
    pt.forget(model_path, sorted(corpus.glob("[0-3].txt")))
    for path in corpus.glob("[0-3].txt"):
        path.unlink()
    pt.forget(model_path, ["The cat sat."])
    assert pt.update(model_path, corpus).words == 0
    assert "2 of the 3 distinct sentences" in caplog.text
    pt.forget(model_path, ["The dog ran."])
    with pytest.raises(pt.InputError, match="1 of the 3 distinct sentences"):
        pt.update(model_path, corpus)
    pt.forget(model_path, ["A bird sang."])
    assert_contains(pt.update(model_path, corpus).model, FIRST, "Unrelated words.")
    assert list_sources(model_path) == ["a.txt"]


def test_a_url_is_downloaded_once_and_leaves_no_path_or_secret(corpus, model_path):
    (corpus / "b.txt").write_text(SECOND)
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *arguments):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=corpus)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://alice:hunter2@127.0.0.1:{server.server_port}/b.txt?signature=s3cret"
        try:
            remote = pt.read(url)
            requests.clear()
            pt.update(model_path, remote, checkpoint_words=1)
            assert len(requests) == 1
            assert pt.update(model_path, url).words == pt.update(model_path, corpus).words == 0
        finally:
            server.shutdown()
    assert list_sources(model_path) == ["a.txt", "b.txt"]
    stored = b"".join(path.read_bytes() for path in model_path.iterdir())
    for secret in ("alice", "hunter2", "s3cret", "127.0.0.1", corpus.name, corpus.parent.name):
        assert secret.encode() not in stored


def test_info_lists_the_sources_and_a_methods_paragraph(cli, model_path):
    model = pt.load(model_path)
    assert f"a.txt ({len(FIRST)} bytes, checksum" in cli("info", model_path).out
    methods = json.loads(cli("info", model_path, "--json").out)["methods"]
    for fact in (pt.__version__, "seed = 0", "9 tokens in 1 file,", model.fingerprint()):
        assert fact in methods
    pt.update(model_path, ["A string."])
    assert "text from a stream or from Python values" in cli("info", model_path).out


def test_a_learned_file_is_skipped_after_compression_or_decompression(corpus, model_path):
    (corpus / "a.txt").unlink()
    (corpus / "a.txt.gz").write_bytes(gzip.compress(FIRST.encode()))
    (corpus / "b.txt.gz").write_bytes(gzip.compress(SECOND.encode()))
    assert_contains(pt.update(model_path, corpus).model, FIRST, SECOND)
    (corpus / "b.txt").write_text(SECOND)
    assert pt.update(model_path, corpus).words == 0
    (corpus / "b.txt").write_text(SECOND + TAIL)
    with pytest.raises(pt.InputError, match="changed version"):
        pt.update(model_path, corpus)
    (corpus / "b.txt").write_text(TAIL)
    assert_contains(pt.update(model_path, corpus).model, FIRST, SECOND, TAIL)


@pytest.mark.parametrize("tail", [b'{"id": 7}\n', b'{"delete": {"id": 7, "user": 8}}\n'])
def test_appended_records_without_the_text_field_add_nothing(tmp_path, tail):
    (path := tmp_path / "posts.jsonl").write_text('{"text": "One two."}\n')
    model = pt.RandomIndexing().update(path)
    append_bytes(path, tail)
    assert_contains(model.update(path), "One two.")


def test_a_refusal_to_build_vectors_says_that_the_model_is_saved(
    cli, corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr("permutext.transforms.memory.get_available_memory", lambda: 0)
    result = cli("train", corpus, "-o", tmp_path / "m", "--preset", "ppmi-svd")
    assert (result.status, "The model is saved" in result.err) == (1, True)
    assert pt.load(tmp_path / "m").tokens == 9


@pytest.mark.parametrize("checkpoint_words", [None, 1])
def test_a_file_that_was_skipped_or_has_no_words_is_not_recorded(
    corpus, tmp_path, checkpoint_words
):
    (corpus / "notes").write_text("{\\rtf1 One two.}\n")
    (corpus / "scan").write_bytes(b"\x89PNG")
    (corpus / "stub.txt").write_text("...\n")
    pt.train(corpus, path := tmp_path / "m", vectors=True, checkpoint_words=checkpoint_words)
    assert list_sources(path) == ["a.txt"]
    manifest = (path / "manifest.json").read_bytes()
    assert pt.update(path, corpus).words == 0
    assert (path / "manifest.json").read_bytes() == manifest
    assert pt.update(path, pt.read(corpus / "notes", format="text")).words == 3
    (corpus / "scan").write_text(SECOND)
    (corpus / "stub.txt").write_text(TAIL)
    assert_contains(pt.update(path, corpus).model, FIRST, "rtf1 One two.", SECOND, TAIL)


def test_hard_links_are_one_file(corpus, tmp_path):
    (corpus / "b.txt").hardlink_to(corpus / "a.txt")
    assert_contains(pt.RandomIndexing().update(corpus.iterdir()), FIRST)
    assert_contains(pt.train(corpus, tmp_path / "m").model, FIRST)
    assert pt.forget(tmp_path / "m", corpus).model.tokens == 0


@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_archives_and_their_files_are_learned_once(corpus, model_path, tmp_path, archive_format):
    def pack(name="packed"):
        return shutil.make_archive(tmp_path / name, archive_format, corpus)

    assert pt.update(model_path, pack()).words == 0
    (corpus / "b.txt").write_text(SECOND)
    assert_contains(pt.update(model_path, pack(), checkpoint_words=1).model, FIRST, SECOND)
    assert pt.update(model_path, corpus).words == pt.update(model_path, pack("copy")).words == 0
    (corpus / "c.txt").write_text(TAIL)
    assert_contains(pt.update(model_path, archive := pack()).model, FIRST, SECOND, TAIL)
    with pytest.raises(pt.ModelError, match="Both models have learned"):
        pt.load(model_path) + pt.RandomIndexing().update(corpus / "c.txt")

    pt.update(model_path, ["Other text."])
    assert_contains(pt.forget(model_path, archive).model, "Other text.")
    assert_contains(pt.update(model_path, pack("copy")).model, FIRST, SECOND, TAIL, "Other text.")
    append_bytes(corpus / "c.txt", b"More text.\n")
    with pytest.raises(pt.InputError, match="has changed"):
        pt.update(model_path, pack("copy"))


LONG_TEXT = "".join(f"Entry {index} of the log.\n" for index in range(40))


@pytest.mark.parametrize(("text", "directory"), [(FIRST, "."), (LONG_TEXT, "elsewhere")])
def test_merge_rejects_an_old_and_a_grown_version(tmp_path, text, directory):
    (old_path := tmp_path / "log.txt").write_text(text)
    old = pt.RandomIndexing().update(old_path)
    (tmp_path / directory).mkdir(exist_ok=True)
    (grown_path := tmp_path / directory / "log.txt").write_text(text + TAIL)
    grown = pt.RandomIndexing().update(grown_path)
    for first, second in (old, grown), (grown, old):
        with pytest.raises(pt.ModelError, match="grown version"):
            first + second
    assert_contains(old.merge(grown, allow_duplicates=True), text, text + TAIL)


def test_merge_accepts_other_text_at_the_same_path(tmp_path):
    models = []
    for text in LONG_TEXT, TAIL + LONG_TEXT.upper().replace("LOG", "DAY"):
        (tmp_path / "shard.txt").write_text(text)
        models.append(pt.RandomIndexing().update(tmp_path / "shard.txt"))
    assert sum(models).tokens == 403


def test_a_file_that_was_renamed_and_has_grown_adds_only_its_tail(tmp_path):
    (path := tmp_path / "today.txt").write_text(LONG_TEXT)
    model = pt.RandomIndexing().update(path)
    append_bytes(path, TAIL.encode())
    assert_contains(model.update(path.rename(tmp_path / "monday.txt")), LONG_TEXT + TAIL)


def test_a_file_whose_start_was_streamed_is_not_counted_twice(tmp_path):
    model = pt.RandomIndexing().update(LONG_TEXT.splitlines())
    (path := tmp_path / "log.txt").write_text(LONG_TEXT + TAIL)
    with pytest.raises(pt.InputError, match=r"contains the start of .*log\.txt"):
        model.update(path)
    path.write_text(FIRST + LONG_TEXT)
    assert_contains(model.update(path), LONG_TEXT, FIRST + LONG_TEXT)
