import csv
import io
import re
import socket
from pathlib import Path

import pytest

import permutext as pt

httpx = pytest.importorskip("httpx")
pytest.importorskip("starlette")

from permutext.explorer.handlers import RequestHandlers  # noqa: E402
from permutext.explorer.server import MAX_BODY_BYTES  # noqa: E402

JSON_HEADERS = {"content-type": "application/json"}


@pytest.fixture(scope="module")
def client(address):
    origin, token = address.split("?token=")
    headers = {"authorization": f"Bearer {token}"}
    with httpx.Client(base_url=origin, headers=headers, trust_env=False, timeout=120) as client:
        yield client


def call_api(client, route, **fields):
    return client.post(f"/api/{route}", json=fields)


def test_responses_equal_the_librarys_results(client, models_directory):
    space, model = (
        pt.load_space(models_directory / "old.ptx"),
        pt.load(models_directory / "old.ptx"),
    )
    response = call_api(client, "word", model="old", word="King", width=300).json()
    assert response["count"] == model.count("king")
    assert response["neighbors"] == list(map(list, space.neighbors("king", 24)))
    assert (
        call_api(client, "order", model="old", word="martin luther").json()["after"][0][0] == "king"
    )
    assert call_api(client, "order", model="old", word="luther").json()["after"][0][0] == "king"
    assert call_api(client, "fill", model="old", phrase="martin _ king").json()[0][0] == "luther"
    assert call_api(client, "complete", model="old", prefix="KI").json() == ["king", "kingdom"]
    assert call_api(client, "changes").json()["changes"][0]["word"] == "kingdom"


def test_the_matrix_has_no_spelling_and_its_csv_no_formula(client, models_directory):
    response = call_api(
        client, "matrix", model="old", rows="=1+1\r\n\r\nking\n@none", columns="kingdom, +x"
    )
    plain = pt.load_space(models_directory / "old.ptx", spelling=False).similarity(
        "king", "kingdom"
    )
    assert response.json()["scores"][1:] == [[pytest.approx(plain, abs=1e-5), None], [None, None]]
    rows = list(csv.reader(io.StringIO(response.json()["csv"])))
    assert rows[0] == ["item", "kingdom", "'+x", "note"]
    assert [row[0] for row in rows[1:]] == ["'=1+1", "king", "'@none", "note"]
    assert "unknown" in rows[3][3] and "unknown" in rows[4][2]


def test_plain_vectors_have_no_order_and_no_counts():
    space = pt.Space(["a", "b", "zero"], [[1, 0], [1, 1], [0, 0]])
    handlers = RequestHandlers({"v": space})
    assert handlers.describe_word("v", "a", 0)["count"] is None
    assert handlers.describe_word("v", "zero", 0)["neighbors"] == []
    with pytest.raises(pt.ModelError, match="no order channel"):
        handlers.decode_order("v", "a")


@pytest.mark.parametrize(
    "host", ["other.invalid", "localhost.other.invalid", "127.0.0.1.invalid:80", ""]
)
def test_other_host_names_are_rejected(client, host):
    assert client.get("/", headers={"host": host}).status_code == 400
    assert client.post("/api/models", json={}, headers={"host": host}).status_code == 400


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("models", b"{", 400),
        ("models", b"[]", 400),
        ("models", b"[" * 100_000, 400),
        ("compare", b"{}", 400),
        ("compare", b'{"word": 3}', 400),
        ("compare", b'{"word": "\\ud83d"}', 400),
        ("compare", b'{"word": "%s"}' % (b"a" * 2000), 413),
        ("models", b" " * (MAX_BODY_BYTES + 1), 413),
        ("compare", b'{"word": ""}', 422),
        ("order", b'{"model": "../old", "word": "king"}', 422),
        ("matrix", b'{"model": "old", "columns": "", "rows": "%s"}' % (b"a," * 201), 422),
        ("_get_model", b'{"model": "old"}', 404),
        ("nothing", b"{}", 404),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_requests_get_a_message(client, route, body, status):
    for content in (body, iter([body])):  # with a stated length, and without
        response = client.post(f"/api/{route}", content=content, headers=JSON_HEADERS)
        assert response.status_code == status and response.json()["error"]


def test_only_the_page_and_json_requests_are_served(client):
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    assert client.get("/..%2Fserver.py").status_code == client.get("/server.py").status_code == 404
    assert client.post("/api/models", content="{}").status_code == 415


def test_a_port_in_use_or_a_missing_model_is_an_error(cli, models_directory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = cli(
            "explore", models_directory, "--no-browser", "--port", listener.getsockname()[1]
        )
    assert result.status == 1 and "Cannot use port" in result.err
    assert "does not exist" in cli("explore", models_directory / "none.ptx", "--no-browser").err


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer null", "Bearer é".encode()])
def test_the_api_needs_the_token_before_routing(client, authorization):
    for method, path in ("POST", "models"), ("POST", "nothing"), ("GET", "models"), ("PUT", "a/b"):
        response = client.request(method, f"/api/{path}", headers={"authorization": authorization})
        assert response.status_code == 403 and "token" in response.json()["error"]
    assert client.get("/", headers={"authorization": authorization}).status_code == 200


def test_the_browsers_command_line_holds_no_token(models_directory, monkeypatch, capsys):
    opened = []

    def open_browser(uri):
        path = Path.from_uri(uri)
        opened.extend([uri, path.read_text(), path.parent.stat().st_mode & 0o077])
        raise KeyboardInterrupt

    monkeypatch.setattr("webbrowser.open", open_browser)
    pt.explore(models_directory)
    token = re.search(r"token=(\S{40,})", capsys.readouterr().out)[1]
    uri, redirect, permissions_of_others = opened
    assert token not in uri and token in redirect and not permissions_of_others


@pytest.mark.parametrize(
    ("route", "field", "query", "expected"),
    [
        ("fill", "phrase", "Lutehr _", "luther _"),
        ("compare", "word", "martin lutehr", "martin luther"),
        ("compare", "word", "LUTEHR", "luther"),
    ],
)
def test_a_suggestion_corrects_the_word_inside_the_query(client, route, field, query, expected):
    fields = {field: query} | ({"model": "old"} if route == "fill" else {})
    correction = call_api(client, route, **fields).json()["corrections"][0]
    assert correction == {"label": "luther", "changes": {field: expected}}
