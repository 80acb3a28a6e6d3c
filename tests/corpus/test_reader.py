import io
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas
import pyarrow
import pytest
from sample_files import TEXTS, build_zip, get_sample_files

import permutext as pt
from permutext.corpus.reader import as_corpus, read
from permutext.errors import InputError, SettingError


@pytest.fixture
def directory_texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["d/b.txt", "d/a/z", "d/[c].txt", "d/.hidden", "d/.git/x", "d/~$lock.xlsx"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"in {name}")
    return ["in d/[c].txt", "in d/a/z", "in d/b.txt"]


def test_directories_globs_and_paths_give_the_same_texts(directory_texts):
    for source in ["d", Path("d"), "d/**", "d/*", [Path("d")], Path().glob("d"), [read("d")]]:
        assert list(as_corpus(source)) == directory_texts
    assert list(read("d/[c].txt", ["d/a", "d/.hidden"])) == [*directory_texts[:2], "in d/.hidden"]


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_link_cycles_are_ignored_and_pipes_are_read_only_if_named(directory_texts, caplog):
    Path("d/a/up").symlink_to("..")
    os.mkfifo("d/pipe")
    assert list(read("d")) == directory_texts
    assert "d/pipe" in caplog.text
    corpus = read("d/pipe")
    threading.Thread(
        target=Path("d/pipe").write_bytes, args=[get_sample_files()["a.json.gz"]]
    ).start()
    assert (list(corpus), corpus.rereadable, corpus.size) == (TEXTS, False, None)


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_each_file_is_read_once_however_it_is_reached(directory_texts):
    Path("link").symlink_to("d")
    Path("d/z.txt").symlink_to("b.txt")
    paths = [Path("d"), Path("link"), Path("d/b.txt"), Path("d/a/../b.txt")]
    for source in [paths, iter(paths), [read(path) for path in paths]]:
        assert list(as_corpus(source)) == directory_texts
    for source in [paths, iter(paths)]:
        assert len(list(as_corpus(source).with_duplicates())) == 4 + 4 + 1 + 1
    Path("copy.txt").write_text("in d/b.txt")
    assert list(read("d/b.txt", "copy.txt")) == ["in d/b.txt"] * 2


def test_subdirectories_are_read_where_every_inode_number_is_zero(directory_texts, monkeypatch):
    def stat_without_inode(path, real_stat=os.stat, **options):
        mode, _, *fields = real_stat(path, **options)
        return os.stat_result((mode, 0, *fields))

    monkeypatch.setattr(os, "stat", stat_without_inode)
    assert list(read("d")) == directory_texts


def test_spark_metadata_and_uncommitted_output_are_skipped(tmp_path, caplog):
    members = {
        "_SUCCESS": "",
        "_committed_123": '{"added":["part-0.txt"],"removed":[]}',
        "_started_123": "",
        "_temporary/0/part-0.txt": "output",
        "_notes.txt": "notes",
        "part-0.txt": "output",
    }
    for name, text in members.items():
        (tmp_path / "job" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "job" / name).write_text(text)
    (tmp_path / "job.zip").write_bytes(build_zip(members))
    for source in ["job", "job/*", "job/**/*.txt", "job.zip"]:
        assert list(read(tmp_path / source)) == ["notes", "output"]
    assert list(read(tmp_path / "job/_temporary/*")) == ["output"]
    assert not caplog.text


def test_a_model_directory_is_not_text(directory_texts, caplog):
    Path("d/m").mkdir()
    for name in ("manifest.json", "a.npy"):
        Path("d/m", name).write_text("{}")
    assert list(read("d")) == directory_texts
    assert "(a model)" in caplog.text
    with pytest.raises(InputError, match="is a model"):
        read("d/m")


def test_missing_inputs_are_reported_before_reading(directory_texts):
    Path("empty").mkdir()
    for missing in ["nothing.txt", "d/*.csv", "empty", "", "a\0b", "a text " * 9999]:
        with pytest.raises(InputError, match=r"No file|no text files"):
            read("d", missing)
    with pytest.raises(InputError, match="nothing"):
        as_corpus(["a text", Path("nothing")])


@pytest.mark.parametrize(
    "option", [{"encoding": "hex"}, {"errors": "ignore"}, {"format": "png"}, {"conllu": "x"}]
)
def test_invalid_options_are_rejected(option):
    with pytest.raises(SettingError):
        read("-", **option)


def test_a_corpus_can_be_pickled_and_subset(directory_texts, monkeypatch):
    corpus = read("d")
    texts = iter(corpus)
    next(texts)
    assert 0 < corpus.position < corpus.size
    monkeypatch.chdir("d")
    assert list(pickle.loads(pickle.dumps(corpus))) == directory_texts
    assert list(corpus.with_files(corpus.files[1:])) == directory_texts[1:]


@pytest.mark.parametrize(
    ("name", "format"), [("a.txt.zst", None), ("a.CSV", "csv"), ("a.parquet", "parquet")]
)
def test_standard_input_is_read_once(monkeypatch, name, format):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(get_sample_files()[name])))
    corpus = read("-", format=format)
    assert (list(corpus), corpus.rereadable, corpus.size) == (TEXTS, False, None)
    with pytest.raises(InputError, match="only once"):
        list(corpus)


def test_missing_values_in_library_columns_are_skipped():
    values = ["a b", None, "c"]
    columns = [pandas.Series(values, dtype=dtype) for dtype in (None, object, "string", "category")]
    for column in [*columns, pyarrow.chunked_array([values]), np.array(["a b", "c"]), values]:
        corpus = as_corpus(column)
        assert corpus.rereadable
        assert [(type(record), record) for record in corpus.iter_records()] == [
            (str, "a b"),
            (str, "c"),
        ]
    assert not as_corpus(iter(values)).rereadable


def test_token_lists_and_tuples_pass_unchanged():
    items = [["New York", "is"], ("a", "b", 0.5), ("a", "b", np.int64(2))]
    assert list(as_corpus([*items, [], np.array(["x"])]).iter_records()) == [*items, ["x"]]


@pytest.mark.parametrize(
    "source",
    [pandas.DataFrame({"text": ["a"]}), {"text": ["a"]}, b"a", 3, None]
    + [[item] for item in ({"text": "a"}, b"a", 3, [["a"]], [1], ("a", "b"), ("a", "b", "c"))],
)
def test_other_values_are_rejected(source):
    with pytest.raises(InputError):
        list(as_corpus(source).iter_records())


def test_strings_that_name_files_are_rejected(directory_texts):
    for texts in (["d"], ["text"] * 99 + ["d/b.txt"], ["text"] * 99 + [str(Path("d/a/z"))]):
        with pytest.raises(InputError, match=r"pt\.read"):
            list(as_corpus(texts))
    texts = [".", "/", "and/or", "a\0.txt", "\ud800.txt", "x" * 999]
    assert list(as_corpus(texts)) == texts


def test_a_plain_file_needs_no_slow_import():
    code = (
        "import sys; from permutext.corpus.reader import read; list(read(sys.argv[1]));"
        "print(*{'smart_open', 'requests', 'numpy', 'openpyxl', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, __file__]).strip() == b""


@pytest.mark.parametrize("name", ["a.jsonl", "a.CSV", "a.xlsx", "a.parquet"])
def test_documents_have_their_source_id_and_columns(tmp_path, name):
    (path := tmp_path / name).write_bytes(get_sample_files()[name])
    documents = list(read(path).iter_documents(id_column="year", columns=["TEXT", "year"]))
    assert [(document.source, document.id, document.values) for document in documents] == [
        (str(path), year, (text, year))
        for year, text in zip(["2001", "2001", "2002"], TEXTS, strict=True)
    ]
    assert [document.read_text() for document in documents] == TEXTS


def test_plain_files_and_python_values_are_documents_without_columns(directory_texts):
    corpus = as_corpus([Path("d/b.txt"), None, ["two", "tokens"]])
    assert [
        (document.source, document.line, document.read_text())
        for document in corpus.iter_documents()
    ] == [(str(Path("d/b.txt")), None, "in d/b.txt"), ("", 3, "two tokens")]
    with pytest.raises(InputError, match="no column 'id'"):
        list(corpus.iter_documents(id_column="id"))


def test_a_missing_extra_is_reported_before_any_file_is_read(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("A text.")
    (tmp_path / "z.pdf").write_bytes(b"%PDF-1.4")
    monkeypatch.setattr("permutext.corpus.detection.find_spec", lambda module: None)
    with pytest.raises(pt.MissingExtraError, match=r"z\.pdf needs the pdf extra"):
        next(iter(pt.read(tmp_path)))
