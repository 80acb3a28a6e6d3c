"""Parallel reading of a bzip2 multistream dump, against serial reading of the same bytes."""

import bz2
import re

import pytest

import permutext as pt
from permutext.corpus.formats import mediawiki
from permutext.errors import InputError
from permutext.io import bzip2, streams

HEADER = '<mediawiki><siteinfo><namespace key="14">Kategorie</namespace></siteinfo>\n'
PAGE = "<page><title>T</title><text>The '''[[cat|cats]]''' of {}. [[Kategorie:X]]</text></page>\n"
PARTS = [HEADER, *(PAGE.format(number) * 30 for number in range(12)), "", "</mediawiki>"]
STREAMS = [bz2.compress(part.encode()) for part in PARTS]
DUMP = b"".join(STREAMS)


def read_outcome(path, threads):
    """Return the texts before any error, and the error's message."""
    texts = []
    try:
        with pt.limits(threads):
            texts.extend(pt.read(path))
    except InputError as error:
        return texts, str(error)
    return texts, None


def read_serial_outcome(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(bzip2, "iter_bzip2_blocks", lambda _: None)
        return read_outcome(path, 1)


@pytest.mark.parametrize(
    ("data", "message"),
    [(DUMP, None), (DUMP[:-200], "no end marker"), (b"".join(STREAMS[:-1]), "at line 362")],
    ids=["whole", "truncated in a stream", "truncated between streams"],
)
def test_subinterpreters_give_the_same_articles_and_error(data, message, tmp_path, monkeypatch):
    monkeypatch.setattr(mediawiki, "SERIAL_BLOCK_COUNT", 1)
    (path := tmp_path / "dump.xml.bz2").write_bytes(data)
    texts, error = read_outcome(path, 2)
    assert (texts, error) == read_serial_outcome(path, monkeypatch)
    assert texts[299] == "The cats of 9."
    assert message in error if message else error is None


def test_every_truncation_gives_the_serial_outcome(tmp_path, monkeypatch):
    path = tmp_path / "dump.xml.bz2"
    for size in range(1, len(DUMP), 41):
        path.write_bytes(DUMP[:size])
        outcome = read_outcome(path, 2)
        assert outcome == read_serial_outcome(path, monkeypatch)
        assert "truncated or corrupt" in outcome[1]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("READ_BYTES", 7),
        ("MAX_BLOCK_BYTES", 50),
        ("MAX_CONTENT_BYTES", 2490),
        ("_STREAM_HEADER", re.compile(b"BZh|\x08")),  # matches inside streams too
    ],
)
def test_the_content_does_not_depend_on_the_splitting(name, value, tmp_path, monkeypatch):
    monkeypatch.setattr(bzip2, "READ_BYTES", 64)
    monkeypatch.setattr(bzip2, name, value)
    (path := tmp_path / "a.bz2").write_bytes(DUMP + b"\0" * 5 + DUMP)
    with pt.limits(2), streams.open_decompressed(path) as stream:
        assert stream.read() == "".join(PARTS).encode() * 2
