"""Corrupt files give texts or an InputError. PERMUTEXT_FUZZ sets the rounds for each format."""

import io
import os
import random
import zipfile

import pytest
from format_writers import WRITERS, encode_file
from sample_files import (
    TEXTS,
    TREEBANK,
    build_wiki_dump,
    build_wiki_page,
    build_zip,
    get_sample_files,
)

from permutext.corpus.dispatch import read_file_records
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import TextStream
from permutext.errors import InputError
from permutext.io.streams import ByteStream

ROUNDS = int(os.environ.get("PERMUTEXT_FUZZ", 100))
MARKUP = "{{ }} [[ ]] [ ] {| |} | : <ref> </ref> <!-- --> <br &#x110000; &#9 '' = a File: //"
FRAGMENTS = [*MARKUP.encode().split(), *(bytes([byte]) for byte in b'"\t\n\r,; #{}\\\0\xff-.01')]
CHECKSUMMED = ("a.TXT.GZ", "a.txt.xz", "a.txt.zst", "a.tgz")


def corrupt_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        offset, source_offset = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        if rng.random() < 0.5:
            data[offset : offset + 1] = rng.randbytes(1)
        else:
            replacement = rng.choice(
                [b"", rng.choice(FRAGMENTS), data[source_offset : source_offset + 30]]
            )
            data[offset : offset + rng.choice([0, 1, 9])] = replacement
    return bytes(data)


def read_contents(name, data, options):
    records = read_file_records(ByteStream(io.BytesIO(data), name), options, [], is_explicit=True)
    return [
        record.stream.read() if isinstance(record, TextStream) else record for record in records
    ]


@pytest.mark.parametrize("name", [*get_sample_files(), "a.conllu"])
def test_a_corrupt_file_gives_records_or_an_input_error(name):
    rng, original = random.Random(name), get_sample_files().get(name, TREEBANK.encode())
    expected = read_contents(name, original, ReadOptions())
    for _ in range(ROUNDS):
        options = ReadOptions(
            errors=rng.choice(["strict", "replace"]),
            conllu=rng.choice(["words", "lemmas", "dependencies"]),
        )
        try:
            actual = read_contents(name, corrupt_bytes(original, rng), options)
        except InputError as error:
            assert name in str(error)
        else:
            assert name not in CHECKSUMMED or actual == expected


@pytest.mark.parametrize("name", WRITERS)
def test_a_corrupt_corpus_or_document_gives_text_or_an_input_error(name):
    rng, original = random.Random(name), encode_file(name)
    # Each PDF starts a process.
    for _ in range(ROUNDS // (50 if name.endswith(".pdf") else 4)):
        if original.startswith(b"PK") and rng.random() < 0.7:
            with zipfile.ZipFile(io.BytesIO(original)) as archive:
                members = {member: archive.read(member) for member in archive.namelist()}
            member = rng.choice(list(members))
            data = build_zip(members | {member: corrupt_bytes(members[member], rng)})
        else:
            data = corrupt_bytes(original, rng)
        try:
            read_contents(name, data, ReadOptions(errors=rng.choice(["strict", "replace"])))
        except InputError as error:
            assert name in str(error)


def test_random_markup_does_not_affect_the_next_article():
    rng = random.Random(0)
    for _ in range(ROUNDS * 5):
        markup = "".join(rng.choices([*MARKUP.split(), " ", "\n"], k=rng.randrange(60)))
        assert (
            read_contents(
                "a.xml",
                build_wiki_dump(build_wiki_page(markup), build_wiki_page(TEXTS[0])),
                ReadOptions(),
            )[-1]
            == TEXTS[0]
        )
