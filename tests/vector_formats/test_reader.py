"""Vector files as other tools write them: odd rows, other layouts, archives and limits."""

import gzip
import io
import struct
import tarfile
import zipfile

import numpy as np
import pytest

import permutext as pt
from permutext.vector_formats import read_vectors, rows

WORDS, VECTORS = ["cat", "dog", "sun"], [[0.5, 2, 3], [-3, 4.5, 1], [1, 0, 0.25]]
TEXT = b"cat 0.5 2 3\ndog -3 4.5 1\nsun 1 0 0.25\n"


@pytest.fixture
def read_bytes(tmp_path):
    def write_and_read(content, **options):
        (tmp_path / "vectors").write_bytes(content)
        data = read_vectors(tmp_path / "vectors", **options)
        return data.words, data.vectors.tolist()

    return write_and_read


def pack_binary(words, declared_count=None):
    vectors = dict(zip(map(str.encode, WORDS), VECTORS, strict=True))
    records = (word + b" " + struct.pack("<3f", *vectors.get(word, [9] * 3)) for word in words)
    return b"%d 3\n" % (declared_count or len(words)) + b"\n".join(records) + b"\n"


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ('"V1" "V2" "V3"\n', '"{word}" {x} {y} {z}\n'),
        ("V1 V2 V3\r\n", "{word} {x} {y} {z}\r\n"),
        ('"V1" "V2" "V3"\r', '"{word}" {x} {y} {z}\r'),
        ("word,x,y,z,pos\n", "{word},{x},{y},{z},noun\n"),
        ("", '"{word}" {x} {y} {z}\n'),
        ('"1" "2" "3"\n', '"{word}" {x} {y} {z}\n'),
        ('"word" "X1" "X2" "X3"\n', '"{index}" "{word}" {x} {y} {z}\n'),
        ("word X1 X2 X3\n", "{index} {word} {x} {y} {z}\n"),
        (" 0 1 2\n", "{word} {x} {y} {z}\n"),
        ("token 0 1 2\n", "{word} {x} {y} {z}\n"),
        ("V1\tV2\tV3\n", "{word}\t{x}\t{y}\t{z}\n"),
        ("token,0,1,2\n", "{word},{x},{y},{z}\n"),
        ("Wort,0,1,2\n", "{word},{x},{y},{z}\n"),
        ('"","word","V1","V2","V3"\n', '"{index}","{word}",{x},{y},{z}\n'),
        (",word,0,1,2\n", "{index},{word},{x},{y},{z}\n"),
        (",0,1,2,word\n", "{index},{x},{y},{z},{word}\n"),
        ("0,1,2,word\n", "{x},{y},{z},{word}\n"),
        ("word,count,d1,d2,d3\n", "{word},{index},{x},{y},{z}\n"),
        ("word,embedding\n", '{word},"[{x}, {y}, {z}]"\n'),
        (",word,embedding\n", '{index},{word},"[ {x} {y}\n {z}]"\n'),
    ],
)
def test_tables_from_r_and_pandas_are_read(read_bytes, head, row, caplog):
    lines = [
        row.format(index=index, word=word, x=x, y=y, z=z)
        for index, (word, (x, y, z)) in enumerate(zip(WORDS, VECTORS, strict=True), 1)
    ]
    assert read_bytes((head + "".join(lines)).encode()) == (WORDS, VECTORS)
    assert not caplog.records


@pytest.mark.parametrize("separator", [b" ", b","])
@pytest.mark.parametrize("first_row", [b"cat 0 1 2 3", b"cat 1 2 3 4"])
def test_a_first_vector_of_consecutive_integers_is_not_a_header(read_bytes, first_row, separator):
    assert read_bytes((first_row + b"\ndog 5 6 7 8\n").replace(b" ", separator))[0] == WORDS[:2]


def test_quoted_words_may_contain_spaces_and_quotes(read_bytes):
    content = b'"V1" "V2"\n"area 51" 1 2\n"5\\" nail" 3 4\n"1984" 5 6\n'
    assert read_bytes(content)[0] == ["area 51", '5" nail', "1984"]


def test_a_quote_in_a_glove_file_is_a_word(read_bytes):
    assert read_bytes(b'" 1 2\n"a" 3 4\nb 5 6\n')[0] == ['"', '"a"', "b"]


@pytest.mark.parametrize(
    "row", [b"  1 2 3", b"\t 1 2 3", b"caf\xe9 1 2 3", b"x 1 2", b"x 1 2 3 4", b"x 1 nan 3"]
)
@pytest.mark.parametrize("header", [b"", b"4 3\n"])
def test_one_malformed_row_is_skipped_with_a_warning(read_bytes, header, row, caplog):
    assert read_bytes(header + TEXT.replace(b"dog", row + b"\ndog")) == (WORDS, VECTORS)
    assert "skipped 1 of 4 rows" in caplog.text


def test_a_malformed_csv_row_is_skipped_with_a_warning(read_bytes, caplog):
    content = TEXT.replace(b"dog", b"x NA 2 3\ndog").replace(b" ", b",")
    assert read_bytes(content) == (WORDS, VECTORS)
    assert "line 2 is not" in caplog.text


def test_a_word_truncated_inside_a_character_is_skipped(read_bytes, caplog):
    assert read_bytes(pack_binary([b"cat", b"\xd0\xbe\xd0", b"dog", b"sun"])) == (WORDS, VECTORS)
    assert "row 2 is not UTF-8" in caplog.text


def test_a_header_that_is_off_by_one_is_a_warning(read_bytes, caplog):
    assert read_bytes(b"4 3\n" + TEXT) == (WORDS, VECTORS)
    assert read_bytes(pack_binary([b"cat", b"dog", b"sun"], 4)) == (WORDS, VECTORS)
    assert len(read_bytes(pack_binary([b"cat", b"dog", b"sun", b"sky"], 3))[0]) == 4
    assert caplog.text.count("its header declares") == 3


@pytest.mark.parametrize("suffix", [".vec", ".bin", ".txt", ".csv", ".vec.gz"])
def test_a_truncated_file_is_an_error(tmp_path, read_bytes, suffix):
    words = [f"w{index}" for index in range(300)]
    pt.Space(words, np.full((300, 8), 0.25)).export(tmp_path / f"x{suffix}")
    with pytest.raises(pt.InputError, match="truncated"):
        read_bytes((tmp_path / f"x{suffix}").read_bytes()[:-12])


def test_many_undecodable_words_are_an_error_whose_advice_works(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "de.vec").write_bytes("für 1 2\nweg 2 1\nüber 3 1\n".encode("cp1252"))
    failure = cli("neighbors", "de.vec", "weg")
    assert failure.status == 1
    assert cli(*failure.err.partition("as in: permutext ")[2].partition(")")[0].split()).status == 0
    assert pt.load_space("utf8.npz").words == ["für", "weg", "über"]
    assert "über" in cli("neighbors", "de.vec", "weg", "--encoding", "cp1252").out


def pack_archive(kind, members):
    output = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
    else:
        with tarfile.open(fileobj=output, mode="w:gz") as archive:
            for name, content in members.items():
                info = tarfile.TarInfo(f"./{name}")
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    return output.getvalue()


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_the_vector_file_in_an_archive_is_found(read_bytes, kind):
    members = {"README": b"Version 2\n", "notes.txt": b"Some notes\n", "meta.json": b"{}"}
    members |= {"a/model.bin": pack_binary([b"cat", b"dog", b"sun"]), "a/model.txt": TEXT}
    assert read_bytes(pack_archive(kind, members)) == (WORDS, VECTORS)


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_one_of_several_vector_files_in_an_archive_is_selected_by_path(tmp_path, kind):
    (tmp_path / "glove").write_bytes(pack_archive(kind, {"2d.txt": b"a 1 2\n", "3d.txt": TEXT}))
    with pytest.raises(pt.InputError, match=r"2 vector files .*glove.2d\.txt"):
        pt.load_space(tmp_path / "glove")
    assert pt.load_space(tmp_path / "glove" / "3d.txt").words == WORDS
    with pytest.raises(pt.InputError, match="no member '4d"):
        pt.load_space(tmp_path / "glove" / "4d.txt")


@pytest.mark.parametrize(
    ("start", "filler"),
    [
        (b"", b"a"),
        (b"cat", b" 0.5"),
        (b"cat", b",1"),
        (b"9 2\ncat 1 2\n", b"1"),
        (b"9 2\ncat 1 2\n", b"\n"),
        (b"9 2\ncat \0\0\0\0\0\0\0\0", b"\1"),
        (b"\0s\x000", b"1"),
        (b"-dimension 2\n", b"a"),
    ],
)
def test_an_endless_line_is_rejected(read_bytes, monkeypatch, start, filler):
    monkeypatch.setattr(rows, "MAX_ROW_BYTES", 20_000)
    with pytest.raises(pt.InputError, match="of more than 20,000 bytes"):
        read_bytes(gzip.compress(start + filler * 60_000))


@pytest.mark.parametrize("separator", [" ", ","])
@pytest.mark.parametrize(
    ("number_format", "last"), [(".6f", "-0.123456"), (".4e", "1.2345e-02"), (".6g", "4.12345e-05")]
)
def test_a_file_that_ends_inside_its_last_number_is_rejected(
    tmp_path, separator, number_format, last
):
    values = np.random.default_rng(0).normal(0, 0.1, (9, 5))
    values[0, 0] = 3.21987e-05
    lines = [[f"w{i}", *(format(x, number_format) for x in row)] for i, row in enumerate(values)]
    lines[-1][-1] = last
    (path := tmp_path / "a.txt").write_text(text := "\n".join(map(separator.join, lines)))
    assert read_vectors(path).vectors[-1, -1] == np.float32(last)
    for length in range(1, len(last)):
        path.write_text(text[:-length])
        with pytest.raises(pt.InputError, match="may be truncated"):
            read_vectors(path)
