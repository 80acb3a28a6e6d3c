import gzip

import pytest
import xxhash

import permutext as pt
from permutext.corpus.ranges import BLANK_LINE, LINE_END, can_split_at
from permutext.corpus.sources import compute_file_checksum


@pytest.mark.parametrize(
    ("name", "prefix", "tail", "boundary", "expected"),
    [
        ("a.txt", b"one two\n", b"three\n", LINE_END, True),
        ("a.txt", b"one two", b"\r\nthree\n", LINE_END, True),
        ("a.txt", b"one two ", b"three\n", LINE_END, False),
        ("a.txt", b"one two\n", b"three\n", BLANK_LINE, False),
        ("a.txt", b"one two\n", b"\nthree\n", BLANK_LINE, True),
        ("a.txt", b"one two\n\n", b"three\n", None, False),
        ("a.jsonl", b'{"text": "one two"}\n', b'{"text": "three"}\n', None, True),
        ("a.gz", gzip.compress(b"one two\n"), gzip.compress(b"three\n"), LINE_END, False),
    ],
)
def test_a_grown_file_splits_only_at_a_boundary(tmp_path, name, prefix, tail, boundary, expected):
    (tmp_path / name).write_bytes(prefix + tail)
    corpus = pt.read(tmp_path / name)
    (file,) = corpus.files
    assert can_split_at(file, len(prefix), corpus.options, pt.Tokenizer(), boundary) == expected
    earlier = file._replace(stop=len(prefix))
    assert [text.strip() for text in corpus.with_files([earlier])] == ["one two"]
    assert compute_file_checksum(earlier) == xxhash.xxh3_128_hexdigest(prefix)
    if expected:
        assert list(corpus.with_files([file._replace(start=len(prefix))])) == ["three"]


def test_errors_in_a_range_give_the_line_in_the_file(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n' * 2 + "{\n")
    corpus = pt.read(tmp_path / "a.jsonl")
    with pytest.raises(pt.InputError, match="line 3 "):
        list(corpus.with_files([corpus.files[0]._replace(start=14)]))
