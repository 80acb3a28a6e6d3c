"""Users' tables are read without losing a row or a column."""

import pytest
from workbench_reference import (
    VECTORS,
    WORDS,
    approx_score,
    compute_cosine,
)

import permutext as pt


def test_a_data_frame_keeps_its_columns(bench):
    frame = pytest.importorskip("pandas").DataFrame(
        {"id": [7, 8], "x": ["cat", None], "y": ["dog", "sun"], "similarity": [1.5, 2.5]}
    )
    table = bench.pairs(frame)
    assert table.columns == ["id", "x", "y", "similarity", "model_similarity", "note"]
    assert table[0] == (7, "cat", "dog", 1.5, approx_score(compute_cosine("cat", "dog")), "")
    assert table[1][-2:] == (None, "empty")


@pytest.mark.parametrize(
    "content",
    [
        "word1,word2\ncat,dog\nsun,moon\n",
        "My study\n\nItem;Prime;Target;RT\ni1;cat;dog;1,5\ni2;sun;moon;\n",
        "cat\tdog\t7\nsun\tmoon\t8\n",
        "cat dog 7\r\nsun moon 8",
        "noun,verb,rating\ncat,dog,1\nsun,moon,2\n",
        "left_word,right_word\ncat,dog\nsun,moon\n",
        "Wort,Partner\ncat,dog\nsun,moon\n",
    ],
)
def test_table_layout_does_not_change_scores(bench, tmp_path, content):
    (tmp_path / "pairs.csv").write_text(content, "utf-8-sig", newline="")
    actual = bench.pairs(tmp_path / "pairs.csv").column("similarity")
    assert actual == approx_score([compute_cosine("cat", "dog"), compute_cosine("sun", "moon")])


@pytest.mark.parametrize(
    ("content", "message", "fix", "rows"),
    [
        ("noun,verb\ncat,dog\n", "--no-header", {"header": False}, 2),
        ("noun,verb\ncat,dog\n", "--header", {"header": True}, 1),
        ("zzyzx,dog\ncat,dog\n", "--no-header", {"header": False}, 2),
        ("zzyzx,qqq\ncat,dog\n", "--no-header", {"header": False}, 2),
        ("cond,uno,dos\nx,cat,dog\n", "--columns", {"columns": ["UNO", "dos"]}, 1),
    ],
)
def test_an_ambiguous_table_is_rejected_with_its_fix(bench, tmp_path, content, message, fix, rows):
    (tmp_path / "pairs.csv").write_text(content)
    with pytest.raises(pt.InputError, match=message):
        bench.pairs(tmp_path / "pairs.csv")
    assert len(bench.pairs(tmp_path / "pairs.csv", **fix)) == rows


@pytest.mark.parametrize(
    "content", ["cat 10\ndog 1200\n", "Word;Rank;FREQcount\nCat;2;4\ncat;3;6\ndog;1;1 200\n"]
)
def test_imported_vectors_take_a_frequency_table(tmp_path, content):
    imported = pt.Space(WORDS, VECTORS)
    with pytest.raises(pt.ModelError, match="frequency table"):
        pt.Workbench(imported).match(["cat"], (0, 1))
    with pytest.raises(pt.ModelError, match="no order channel"):
        pt.Workbench(imported).pairs([("cat", "dog")], channels=["order"])
    (tmp_path / "counts.txt").write_text(content)
    counts = pt.Workbench(imported, frequencies=tmp_path / "counts.txt").space.counts
    assert counts[:4].tolist() == [0, 10, 1200, 0] and imported.counts is None


@pytest.mark.parametrize("count", ["1.200", "1,200"])
def test_a_count_that_may_have_a_thousands_separator_is_rejected(space, tmp_path, count):
    (tmp_path / "counts.csv").write_text(f"word;count\ncat;12\ndog;{count}\n")
    with pytest.raises(pt.InputError, match=r"line 3.*thousands"):
        pt.Workbench(space, frequencies=tmp_path / "counts.csv")


def test_the_advice_for_an_undecodable_file_works(tmp_path, cli):
    pt.Space(["café", "dog"], [[1, 0], [1, 1]]).export(vectors := tmp_path / "v.vec")
    (path := tmp_path / "pairs.csv").write_bytes("word1,word2\ncafé,dog\n".encode("cp1252"))
    message = cli("pairs", vectors, path).err
    assert "--encoding" in message and "--errors" not in message
    assert "café\tdog\t0.707" in cli("pairs", vectors, path, "--encoding", "cp1252").out
    with pytest.raises(pt.InputError, match="save it as UTF-8"):
        pt.RandomIndexing(stop_words=path)
