"""Downloads from an HTTP server on loopback."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from sample_files import TEXTS, get_sample_files

import permutext as pt
from permutext.corpus import remote

LARGE_TEXT = "".join(f"This is sentence {number}.\n" for number in range(10_000))


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`. Each request consumes one item of `server.faults`, if any remains."""

    def do_GET(self):
        server = self.server
        data = server.files.get(self.path[1:].partition("?")[0])
        fault = server.faults.pop(0) if server.faults else None
        server.ranges.append(self.headers["Range"])
        if data is None or isinstance(fault, int):
            return self.send_error(fault or 404)
        if fault == "change":
            server.files["large.txt"] = data = data.upper()
        etag, start = f'"{hash(data)}"', 0
        if server.supports_ranges and self.headers["Range"]:
            if self.headers["If-Match"] != etag:
                return self.send_error(412)
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        self.send_response(206 if start else 200)
        if server.supports_ranges:
            self.send_header("ETag", etag)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        self.send_header("Content-Length", str(len(data) - start))
        self.end_headers()
        with suppress(ConnectionError):  # The request that finds the size reads no content.
            self.wfile.write(data[start : (start + len(data)) // 2 if fault == "drop" else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(remote, "FIRST_RETRY_DELAY_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = get_sample_files() | {"large.txt": LARGE_TEXT.encode()}
        server.faults, server.ranges, server.supports_ranges = [], [], False
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_every_format_is_read_from_a_url(server):
    for name, data in get_sample_files().items():
        corpus = pt.read(f"{server.url}/{name}?key=a.png")
        assert (list(corpus), corpus.size) == (TEXTS, len(data))
    assert list(pt.read(Path(f"{server.url}/a.txt"))) == TEXTS


def test_a_missing_file_is_not_retried_and_its_credentials_are_hidden(server):
    with pytest.raises(pt.InputError, match="404") as caught:
        pt.read(server.url.replace("//", "//me:secret@") + "/missing?key=secret")
    assert "secret" not in str(caught.value)
    assert len(server.ranges) == 1


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_a_failed_download_is_resumed(server, supports_ranges):
    server.supports_ranges = supports_ranges
    server.faults = [503, None, 429, "drop", "drop", 500, "drop"]
    assert list(pt.read(f"{server.url}/large.txt")) == [LARGE_TEXT.strip()]
    assert not server.faults
    assert (server.ranges[-1] is not None) == supports_ranges


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_two_versions_of_a_file_are_never_mixed(server, supports_ranges):
    server.supports_ranges, server.faults = supports_ranges, [None, "drop", "change"]
    with pytest.raises(pt.InputError, match="changed on the server"):
        list(pt.read(f"{server.url}/large.txt"))


def test_a_download_that_keeps_failing_is_not_learned(server, tmp_path):
    before = pt.train(TEXTS, tmp_path / "model").model.fingerprint()
    server.faults = ["drop"] * 100
    with pytest.raises(pt.InputError, match=r"large\.txt is truncated"):
        pt.update(tmp_path / "model", f"{server.url}/large.txt")
    assert pt.load(tmp_path / "model").fingerprint() == before
