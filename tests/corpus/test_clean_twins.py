"""Every format gives the model of the same sentences in a plain file."""

import gzip
import io
import os
import sys
import threading

import pytest
from format_writers import SENTENCES, TEXT_WRITERS, WRITERS, encode_file

import permutext as pt
from permutext.io import encoding

EXPECTED = [" ".join(words) for words in pt.Tokenizer().sentences("\n".join(SENTENCES))]


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_gives_its_sentences(read_sentences, name, caplog):
    assert read_sentences(name, encode_file(name)) == EXPECTED
    assert "WARNING" not in caplog.text


def test_a_directory_of_all_formats_has_the_fingerprint_of_plain_text(tmp_path):
    for name in WRITERS:
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(encode_file(name)))
    expected = pt.RandomIndexing().update(SENTENCES * len(WRITERS))
    assert pt.RandomIndexing().update(tmp_path).fingerprint() == expected.fingerprint()


@pytest.mark.parametrize("name", TEXT_WRITERS)
def test_line_ends_and_encodings_make_no_difference(read_sentences, name):
    text = TEXT_WRITERS[name](SENTENCES)
    for variant in [
        text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        "\ufeff\n" + text.rstrip(),
    ]:
        assert read_sentences(name, variant) == EXPECTED
    assert read_sentences(name, text.encode("utf-16"), encoding="utf-16") == EXPECTED


@pytest.mark.parametrize("name", TEXT_WRITERS)
def test_block_boundaries_make_no_difference(tmp_path, name, monkeypatch):
    (tmp_path / name).write_bytes(encode_file(name, SENTENCES * 2))

    def read_paragraphs():
        texts = pt.read(tmp_path / name)
        return [[line.split() for line in text.split("\n")] for text in texts]

    expected = read_paragraphs()
    for size in (1, 7, 64):
        monkeypatch.setattr(encoding, "BLOCK_BYTES", size)
        assert read_paragraphs() == expected


@pytest.mark.skipif(os.name == "nt", reason="needs select on a pipe")
@pytest.mark.parametrize("name", ["film.srt", "eng.train", "pg1.txt", "wrapped.txt"])
def test_formats_are_detected_on_a_pipe_that_delivers_lines(name, monkeypatch):
    read_end, write_end = os.pipe()

    def write_lines():
        with os.fdopen(write_end, "wb", buffering=0) as pipe:
            pipe.writelines(encode_file(name).splitlines(keepends=True))

    threading.Thread(target=write_lines).start()
    with os.fdopen(read_end, "rb") as pipe:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
        sentences = pt.Tokenizer().sentences("\n".join(pt.read("-")))
    assert list(map(" ".join, sentences)) == EXPECTED


@pytest.mark.parametrize(
    "name", [name for name in TEXT_WRITERS if name[-4:] not in (".xml", ".tsv")]
)
def test_rules_1_reads_these_files_as_plain_text(read_sentences, name):
    tokenizer, text = pt.Tokenizer(rules=1), TEXT_WRITERS[name](SENTENCES)
    assert read_sentences(name, text, tokenizer) == list(map(" ".join, tokenizer.sentences(text)))
