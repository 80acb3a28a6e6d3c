"""Vector files are read and written exactly, or rejected."""

import bz2
import csv
import gzip
import lzma
import struct
from compression import zstd

import numpy as np
import pytest
from scipy.sparse import csr_array, load_npz

import permutext as pt
from permutext.vector_formats import base, registry, word2vec

WORDS = ["the", "#tag", "1984", "naïve", "熊", "🐻", 'a"b,c', "=1+1", "'=x", "no\xa0break", "a|b"]
SUFFIXES = [suffix for suffix in registry.FORMAT_BY_SUFFIX if suffix != ".int8"]  # lossless


@pytest.fixture
def space():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(len(WORDS), 6)) * 10 ** rng.uniform(-20, 20, (len(WORDS), 6))
    vectors[3] = 0
    vectors[1, 0] = np.frombuffer(b" \n \n", np.float32)[0]
    return pt.Space(WORDS, vectors, counts=np.arange(len(WORDS), 0, -1))


def to_dense(space):
    return space.cosine_index.get_rows(range(len(space)))


def has_content(loaded, words, vectors):
    return loaded.words == list(words) and np.array_equal(to_dense(loaded), np.float32(vectors))


def load_bytes(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    return pt.load_space(tmp_path / "vectors")


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_round_trips_regardless_of_the_file_name(space, tmp_path, suffix, convert):
    pt.Space(WORDS, convert(space.vectors)).export(tmp_path / f"x{suffix}")
    content = (tmp_path / f"x{suffix}").read_bytes()
    assert has_content(load_bytes(tmp_path, content), WORDS, space.vectors)
    (tmp_path / "x.gz").write_bytes(gzip.compress(content))
    assert has_content(pt.load_space(tmp_path / "x.gz"), WORDS, space.vectors)


@pytest.mark.parametrize("chunk", [1, 7, 29, 64])
def test_binary_records_may_straddle_chunks(space, tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(word2vec, "CHUNK_BYTES", chunk)
    space.export(tmp_path / "x.bin")
    assert has_content(pt.load_space(tmp_path / "x.bin"), WORDS, space.vectors)


@pytest.mark.parametrize("suffix", [".vec", ".bin", ".txt"])
def test_gensim_reads_ours_and_we_read_gensims(space, tmp_path, suffix):
    keyed = pytest.importorskip("gensim.models").KeyedVectors
    space.export(tmp_path / f"x{suffix}")
    binary, no_header = suffix == ".bin", suffix == ".txt"
    keyed_vectors = keyed.load_word2vec_format(
        tmp_path / f"x{suffix}", binary=binary, no_header=no_header
    )
    assert has_content(space, keyed_vectors.index_to_key, keyed_vectors.vectors)
    space.to_gensim().save_word2vec_format(
        tmp_path / "y", binary=binary, write_header=not no_header
    )
    assert has_content(pt.load_space(tmp_path / "y"), WORDS, space.vectors)


def test_npz_keeps_counts_and_settings_and_opens_in_numpy_and_scipy(space, tmp_path):
    tokenizer, description = pt.Tokenizer(keep_case=True), {"channel": "order"}
    sparse = csr_array(space.vectors)
    pt.Space(
        WORDS, sparse, counts=space.counts, tokenizer=tokenizer, description=description
    ).export(tmp_path / "x.npz")
    loaded = pt.load_space(tmp_path / "x.npz")
    assert (loaded.tokenizer, loaded.description, loaded.counts[0]) == (
        tokenizer,
        description,
        len(WORDS),
    )
    assert np.array_equal(load_npz(tmp_path / "x.npz").toarray(), space.vectors)
    assert np.load(tmp_path / "x.npz")["words"].tolist() == WORDS


def test_csv_and_projector_words_cannot_run_as_formulas(space, tmp_path):
    space.export(tmp_path / "x.csv")
    with (tmp_path / "x.csv").open(encoding="utf-8", newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells[0] == "word" and "'=1+1" in cells and "=1+1" not in cells
    space.export(tmp_path / "board", "projector")
    assert (tmp_path / "board/words.tsv").read_text("utf-8").split("\n")[:-1] == cells[1:]
    assert np.array_equal(np.loadtxt(tmp_path / "board/vectors.tsv", "f"), space.vectors)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "word", ["a b", "a\tb", "a\nb", "a\rb", " a", "a ", "\x1b", "", "a\0", "\ud83d", '"']
)
def test_a_special_word_is_kept_escaped_or_rejected(tmp_path, suffix, word):
    path, vectors = tmp_path / f"x{suffix}", np.arange(6).reshape(3, 2) + 0.5
    try:
        pt.Space(["first", word, "last"], vectors).export(path)
    except pt.SettingError:
        assert not list(tmp_path.iterdir())
    else:
        loaded = pt.load_space(path)
        escaped = word.translate(dict.fromkeys(b" \t\n\r\0", "_"))
        assert any(
            has_content(loaded, ["first", form, "last"], vectors) for form in (word, escaped)
        )


def test_exports_that_would_lose_something_are_rejected(tmp_path, monkeypatch):
    (tmp_path / "existing.vec").write_text("mine")
    space = pt.Space(["new york", "new_york"], csr_array(np.eye(2)))
    for name, force, message in [
        ("existing.vec", False, "exists"),
        ("existing.vec", True, "another word"),
        ("x.model", False, "Cannot infer a format"),
        ("missing/x.csv", False, "no directory"),
    ]:
        with pytest.raises(pt.SettingError, match=message):
            space.export(tmp_path / name, force=force)
    monkeypatch.setattr(base, "MAX_DENSE_ENTRIES", 3)
    with pytest.raises(pt.SettingError, match="stays sparse"):
        space.export(tmp_path / "x.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "content",
    [
        b"2 2\ncat 1 2.5\ndog -3 4\n",
        b"\xef\xbb\xbf2 2\r\ncat 1 2.5 \r\n\r\ndog  -3\t4e0",
        b"2\t2\ncat\t1\t2.5\ndog\t-3\t4\n",
        b"cat 1 2.5\ndog -3 4\ncat 9 9\n",
        b"cat\t1\t2.5\ndog\t-3\t4\n",
        b'"","V1","V2"\n"cat",1,2.5\n"dog",-3,4\n',
        b",0,1\ncat,1,2.5\ndog,-3,4\n",
        b"word;d1;d2\ncat;1;2,5\ndog;-3;4\n",
        b"cat ,1,2.5\n dog, -3, 4\n",
        b"2 2\ncat " + struct.pack("<2f", 1, 2.5) + b"dog " + struct.pack("<2f", -3, 4),
        b"\0s\x0002 2\ncat|1 2.5\ndog|-3 4\n",
        b"\0s\x001" + struct.pack(">iiH3s2dH3s2d", 2, 2, 3, b"cat", 1, 2.5, 3, b"dog", -3, 4),
        b"\0s\x0022 2\ncat|1,2.5,0,1.0\ndog|0,-3.0,1,4.0\n",
        b"\0s\x003"
        + struct.pack(">iiH3siidid", 2, 2, 3, b"cat", 2, 0, 1, 1, 2.5)
        + struct.pack(">H3siidid", 3, b"dog", 2, 0, -3, 1, 4),
        b"-vectortype REAL -dimension 2\ncat|1|2.5\ndog|-3|4\n",
        b"\x1d-vectortype REAL -dimension 2"
        + struct.pack(">B3s2fB3s2f", 3, b"cat", 1, 2.5, 3, b"dog", -3, 4),
    ],
)
def test_files_as_other_tools_write_them(tmp_path, content):
    assert has_content(load_bytes(tmp_path, content), ["cat", "dog"], [[1, 2.5], [-3, 4]])
    for length in range(len(content)):  # a truncated file is rejected or shorter, never a crash
        try:
            assert len(load_bytes(tmp_path, content[:length])) <= 2 + content.count(b"cat 9")
        except pt.InputError as error:
            assert "Cannot read word vectors" in str(error)


def test_words_that_contain_a_separator(tmp_path):
    assert load_bytes(tmp_path, b"a 1 2\n. . . 3 4\n").words == ["a", ". . ."]
    assert load_bytes(tmp_path, b"\0s\x0001 2\na|b|1 2\n").words == ["a|b"]
    assert load_bytes(tmp_path, b"\0s\x0021 2\na|b|\n").words == ["a|b"]
    assert load_bytes(tmp_path, b"-dimension 2\na|b|1|2\n").words == ["a|b"]
    bear = struct.pack(">iiH6sd", 1, 1, 6, b"\xed\xa0\xbd\xed\xb0\xbb", 1)
    assert load_bytes(tmp_path, b"\0s\x001" + bear).words == ["🐻"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "contains no vectors"),
        (b"0.5\t1.5\n-2\t3\n", "start with its word"),
        (b"3 2\ncat 1 2\ndog 3 4\n", "header declares 3"),
        (b"2 2\ncat 1 2\ndog 3\n", "line 3"),
        (b"2 2\ncat 1 2\ndog 3 4 5\n", "line 3"),
        (b"2 2\ncat 1,5 2,5\ndog 3,5 4,5\n", "line 2"),
        (b"cat 1 2\ndog 3 x\n", "line 2"),
        (b"cat 1 2\ndog 3 nan\n", "finite"),
        (b"cat 1 2\ndog 3 1e60\n", "finite"),
        (b"cat 1 2\nd\xe9g 3 4\n", "not UTF-8"),
        (b"1 1\ncat \0\0\0\0dog \0\0\0\0", "more than"),
        (b"999999999999 999999\ncat \0\0\0\0", "Cannot read"),
        (b"word,d1,d2\ncat,1,2\ndog,3\n", "line 3"),
        (b"\0s\x0021 2\ncat|5,1.0\n", "Cannot read"),
        (b"-vectortype BINARY -dimension 64\ncat|0101\n", "BINARY"),
        (b"\x80\x04\x95\0\0gensim", "word2vec's format"),
        (b"Just a text.\nOf two lines.\n", "line 1"),
    ],
)
def test_a_malformed_file_is_rejected_with_the_cause(tmp_path, content, message):
    with pytest.raises(pt.InputError, match=message):
        load_bytes(tmp_path, content)


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "x.npz", words=np.array(["a"], object), vectors=np.ones((1, 2)))
    with pytest.raises(pt.InputError, match="pickle"):
        pt.load_space(tmp_path / "x.npz")


def test_files_written_by_sspace_and_semantic_vectors(data):
    directory = data / "vector-files"
    rows = [
        line.split("\t") for line in (directory / "expected.tsv").read_text("utf-8").splitlines()
    ]
    assert len(rows) == 91
    for name, word, values in rows[1:]:
        loaded = pt.load_space(directory / name)
        assert len(loaded) == 15
        np.testing.assert_allclose(loaded[word], np.array(values.split(), "f"), atol=1e-6)


@pytest.mark.parametrize("name", ["x.vec.gz", "x.bin.bz2", "x.csv.xz", "x.txt.zst", "x.npz.gz"])
def test_an_export_is_compressed_according_to_its_name(space, tmp_path, name):
    decompress = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}[name[5:]].decompress
    space.export(tmp_path / name)
    content = decompress((tmp_path / name).read_bytes())
    assert has_content(load_bytes(tmp_path, content), WORDS, space.vectors)
