import hashlib
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from permutext.errors import InputError
from permutext.evaluation import TEST_NAMES, catalog, read_test


def test_ws353_is_bundled():
    test = read_test("ws353")
    assert (test.name, len(test.items), test.ratings[0]) == ("ws353", 353, 6.77)


def test_a_set_is_downloaded_on_request_only_and_once(mirror):
    with pytest.raises(InputError, match="rg65: not downloaded yet; use --download"):
        read_test("rg65")
    assert mirror.requests == []
    test = read_test("rg65", download=True)
    assert (test.name, test.ratings) == ("rg65", [3, 2, 1])
    assert read_test("rg65") == read_test("rg65", download=True) == test
    assert mirror.requests == ["/EN-RG-65.txt"]


def test_a_failed_download_is_retried(mirror, monkeypatch):
    def fail_once(handler):
        monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", serve_file)
        handler.send_error(503)

    serve_file = SimpleHTTPRequestHandler.do_GET
    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", fail_once)
    assert read_test("rg65", download=True).ratings == [3, 2, 1]
    assert len(mirror.requests) == 2


def test_a_download_with_the_wrong_checksum_is_not_cached(mirror, tmp_path):
    (mirror.directory / "EN-RG-65.txt").write_text("cat dog 1\n")
    with pytest.raises(InputError, match="wrong checksum"):
        read_test("rg65", download=True)
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_corrupt_copy_is_not_used_but_replaced(mirror, tmp_path):
    read_test("rg65", download=True)
    (tmp_path / "cache" / "EN-RG-65.txt").write_text("cat dog 1\n")
    with pytest.raises(InputError, match="--download"):
        read_test("rg65")
    assert read_test("rg65", download=True).ratings == [3, 2, 1]


def test_one_missing_file_does_not_stop_the_others(mirror):
    (mirror.directory / "EN-RG-65.txt").unlink()
    paths, problem = catalog.locate_test_sets(TEST_NAMES, download=True)
    assert set(TEST_NAMES) - set(paths) == {"rg65"}
    assert problem.startswith("rg65: the download failed: 404")


def test_being_offline_is_reported_once_and_bundled_sets_remain():
    paths, problem = catalog.locate_test_sets(TEST_NAMES, download=True)
    assert list(paths) == ["ws353"]
    assert problem.count("offline") == 1
    assert all(name in problem for name in catalog.DOWNLOADS)


def test_an_unwritable_cache_is_an_input_error(mirror, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(InputError, match="cache"):
        read_test("rg65", download=True)


def test_a_file_takes_precedence_over_a_name_and_a_typo_lists_the_names(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("ws353").write_text("cat dog 1\n")
    assert read_test("ws353").items == [["cat", "dog"]]
    with pytest.raises(InputError, match=r"neither a file nor.*simlex999"):
        read_test("simlex")


def test_the_checksums_are_those_of_the_published_files(data):
    for _, file, sha256 in catalog.DOWNLOADS.values():
        path = data / "ratings-as-published" / file
        assert hashlib.sha256(path.read_bytes()).hexdigest() == sha256
