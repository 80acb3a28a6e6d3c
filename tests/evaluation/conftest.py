import hashlib
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

from permutext.evaluation import catalog

RATINGS = b"love sex 3\ntiger cat 2\nbook paper 1\n"


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """An empty cache, and a mirror on a loopback port at which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PERMUTEXT_MIRROR", f"http://127.0.0.1:{reserved.getsockname()[1]}")
        monkeypatch.setenv("PERMUTEXT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture
def mirror(offline, monkeypatch, tmp_path):
    """A loopback server with a small substitute for each named set."""
    directory, requests = tmp_path / "mirror", []
    directory.mkdir()
    for name, download in catalog.DOWNLOADS.items():
        (directory / download.filename).write_bytes(RATINGS)
        pinned = download._replace(sha256=hashlib.sha256(RATINGS).hexdigest())
        monkeypatch.setitem(catalog.DOWNLOADS, name, pinned)

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PERMUTEXT_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        yield SimpleNamespace(directory=directory, requests=requests)
        server.shutdown()
