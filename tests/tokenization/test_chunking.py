import random
import textwrap

import pytest
from token_helpers import FRAGMENTS, MARKUP_FRAGMENTS, make_stream, scan_documents

import permutext as pt
from permutext.corpus.wrapping import unwrap_record
from permutext.tokenization import chunking
from permutext.tokenization.pipeline import tokenize_chunk


@pytest.mark.parametrize("options", [{}, {"wrapped": True, "phrases": ["a b", "word a"]}])
def test_a_chunk_may_end_at_any_byte(monkeypatch, options):
    monkeypatch.setattr(chunking, "OVERLAP_BYTES", 100)
    text = "".join(random.Random(1).choices([*FRAGMENTS, " a b "], k=250))
    expected = scan_documents([text], **options)
    for shift in range(110):
        data = b" " * shift + unwrap_record(text, pt.Tokenizer(**options)).encode()
        assert scan_documents([make_stream(data)], chunk_bytes=10, **options) == expected
    assert scan_documents([text], chunk_bytes=1, **options) == expected


def test_decode_error_has_the_line_and_byte_offset():
    with pytest.raises(pt.InputError, match=r"line 20,001 \(byte 180,003\).*--encoding"):
        scan_documents(
            [make_stream(b"fine"), make_stream(b"two word\n" * 20_000 + b"caf\xe9")],
            chunk_bytes=1 << 15,
        )


def test_wrapped_lines_of_a_stream_are_joined():
    text = " ".join(f"Sentence {n}, which goes on for a while and then ends." for n in range(40))
    stream = make_stream(textwrap.fill(text, 55).encode())
    assert scan_documents([stream], wrapped=True) == scan_documents([text])


def test_spans_cover_each_token_and_all_words_of_a_phrase():
    tokenizer = pt.Tokenizer(phrases=["new york"], numbers=False)
    (chunk,) = chunking.Chunker(tokenizer, 1 << 20).iter_chunks(["Café 12 in New  York"])
    tokens = tokenize_chunk(chunk, tokenizer, with_spans=True)
    spans = zip(tokens.starts, tokens.stops, strict=True)
    assert [chunk.data[start:stop].decode() for start, stop in spans] == [
        "Café",
        "in",
        "New  York",
        "",
    ]


def test_markup_does_not_depend_on_chunk_boundaries(monkeypatch):
    monkeypatch.setattr(chunking, "OVERLAP_BYTES", 1500)
    text = "".join(random.Random(2).choices(FRAGMENTS + 2 * MARKUP_FRAGMENTS, k=20_000))
    expected = scan_documents([text])
    for chunk_bytes in (97, 211, 1009):
        assert scan_documents([text], chunk_bytes=chunk_bytes) == expected
