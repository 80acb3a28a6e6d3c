import bz2
import gzip
import json
import random

import pandas
import pytest
from sample_files import (
    PLAIN,
    TEXTS,
    TREEBANK,
    build_tar,
    build_wiki_dump,
    build_wiki_page,
    build_zip,
    encode_json_lines,
    get_sample_files,
)

from permutext import Tokenizer
from permutext.corpus.formats.wikitext import extract_prose
from permutext.corpus.reader import read
from permutext.corpus.records import TokenizedDocument, read_record_text
from permutext.errors import InputError
from permutext.io import encoding
from permutext.tokenization.icu import create_segmenter


@pytest.fixture
def corpus(tmp_path):
    def write_and_read(name, data, **options):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return read(tmp_path / name, **options)

    return write_and_read


@pytest.mark.parametrize("name", get_sample_files())
def test_every_format_gives_the_texts(corpus, name, caplog):
    texts = corpus(name, get_sample_files()[name])
    assert list(texts) == TEXTS
    assert texts.position == texts.size == len(get_sample_files()[name])
    assert not caplog.text


@pytest.mark.parametrize("name", ["a.jsonl", "a.CSV", "a.xlsx", "a.parquet", "a.tgz"])
def test_columns_are_selected_and_grouped_alike_in_every_format(corpus, name):
    years = ["2001", "2001", "2002"]
    assert list(corpus(name, get_sample_files()[name]).grouped("YEAR")) == list(
        zip(years, TEXTS, strict=True)
    )
    assert list(corpus(name, get_sample_files()[name], column="Year")) == years
    with pytest.raises(InputError, match=r"no column 'body'.*'year', 'Text'.*--column"):
        list(corpus(name, get_sample_files()[name], column="body"))


def test_the_only_column_is_selected(corpus):
    frame = pandas.DataFrame({"body": [TEXTS[0], None, *TEXTS[1:]]}, index=[3, 1, 4, 5])
    assert list(corpus("a.parquet", frame.to_parquet())) == TEXTS
    assert list(corpus("a.csv", frame.to_csv())) == TEXTS
    assert list(corpus("a.csv", frame.to_csv(index=False, header=False))) == TEXTS
    assert list(corpus("a.jsonl", frame.to_json(orient="records", lines=True))) == TEXTS


def test_json_records_may_differ(corpus, caplog):
    records = [{"id": 1}, {"id": 2, "text": "a"}, {"TEXT": "b"}, {"text": None}, "c"]
    records_read = corpus(
        "a.jsonl", encode_json_lines([*records, {"text": ["d", "e"]}])
    ).iter_records()
    assert list(records_read) == ["a", "b", "c", ["d", "e"]]
    assert "1 record(s) with no 'text'" in caplog.text


@pytest.mark.parametrize(
    "line",
    ['{"text": "b', '{"text": "b"},', "[1]", '{"text": {"a": 1}}', '{"text": ["a b"]}', "[" * 9999],
    ids=range(6),
)
def test_an_invalid_json_line_is_reported_with_its_number(corpus, line):
    with pytest.raises(InputError, match=r"a\.jsonl, line 3"):
        list(corpus("a.jsonl", f'{{"text": "a"}}\r\n\r\n{line}\r\n'))


@pytest.mark.parametrize("name", ["a.jsonl", "a.CSV", "wiki.xml-p1p9", "wiki_00"])
def test_the_encoding_option_applies_to_every_format(corpus, name, caplog):
    data = get_sample_files()[name].replace(b"\\u00e9", "é".encode())
    assert list(corpus(name, data.decode().encode("utf-16"), encoding="utf-16")) == TEXTS
    for invalid in (data.replace("é".encode(), b"\xe9"), data.decode().encode("utf-16")):
        with pytest.raises(InputError, match=rf"{name}, line \d.*--encoding"):
            list(corpus(name, invalid))
    texts = list(corpus(name, data.replace("é".encode(), b"\xe9"), errors="replace"))
    assert texts == [text.replace("é", "\ufffd") for text in TEXTS]
    assert "replaced 1 " in caplog.text


NEVER_SUPPORTED_FILES = {
    "error.csv": "<html><body>Not found",
    "picture": b"\x89PNG\r\n",
    "a.dat": b"a\0b",
    "slides.pptx": build_zip({"ppt/a.txt": "a b"}),
    "settings.xml": "<project><name>demo</name><version>1.0</version></project>",
    "glove.txt": "".join(f"{word} {'0.25 -1.5e-05 ' * 5}\n" for word in ("the", ",", "of")),
}
# The others are read under the current rules, but not by models with `rules=1`.
UNSUPPORTED_FILES = NEVER_SUPPORTED_FILES | {
    "a.json": json.dumps([{"text": "a b"}]),
    "b.json": json.dumps({"text": "a b"}, indent=1),
    "array.txt": json.dumps(["a b", "c d"]),
    "a.HTML": "a b",
    "page": "\n<!DOCTYPE html><p>a b",
    "a.xml": "<text>a b</text>",
    "a.pdf": "a b",
    "paper.txt": "%PDF-1.4 a b",
    "a.docx": build_zip({"word/a.txt": "a b"}),
    "a.html.gz": gzip.compress(b"a b"),
}


@pytest.mark.parametrize("name", UNSUPPORTED_FILES)
def test_unsupported_files_are_rejected_or_skipped(corpus, tmp_path, name, caplog):
    def read_texts(texts):
        rules = Tokenizer(rules=2 if name in NEVER_SUPPORTED_FILES else 1)
        return list(map(read_record_text, texts.iter_records(rules)))

    with pytest.raises(InputError, match=f"{name} is .*not text"):
        read_texts(corpus(name, UNSUPPORTED_FILES[name]))
    corpus("z.txt", "real")
    assert read_texts(read(tmp_path)) == ["real"]
    archive = build_zip({name: UNSUPPORTED_FILES[name], "z": "real"})
    assert read_texts(corpus("a.zip", archive)) == ["real"]
    assert caplog.text.count(f"{name} (") == 2


@pytest.mark.parametrize(
    "text",
    [
        "[1] A note",
        "{braces} a",
        "<3 you",
        "# Title\n1\ta",
        "BZh9 a",
        "Sound, text, film\na",
        "text\na",
    ],
)
def test_text_that_resembles_a_format_is_read_as_text(corpus, text):
    assert list(corpus("notes", text)) == [text]


def test_the_format_option_overrides_detection(corpus):
    assert list(corpus("a.html", "<html>a", format="text")) == ["<html>a"]
    assert (
        list(corpus("a.zip", build_zip({"data": get_sample_files()["a.CSV"]}), format="csv"))
        == TEXTS
    )
    assert list(corpus("data", get_sample_files()["a.zip"], format="zip")) == TEXTS
    with pytest.raises(InputError, match="--format"):
        list(corpus("data", "id,body\n1,a", column="body"))


@pytest.mark.parametrize(
    "name",
    ["a.TXT.GZ", "a.txt.xz", "a.txt.zst", "a.zip", "a.tgz", "a.xlsx", "a.parquet", "wiki.xml-p1p9"],
)
def test_a_truncated_file_is_an_error(corpus, name):
    data = get_sample_files()[name]
    for end in [*random.Random(0).sample(range(12, len(data)), 30), len(data) - 1]:
        with pytest.raises(InputError, match=name):
            list(corpus(name, data[:end]))


def test_a_tar_file_truncated_or_corrupt_between_members_is_an_error(corpus):
    data = get_sample_files()["a.tar"]
    prefixes = [data[:end] for end in range(128, 3073, 128)]
    for invalid in [
        *prefixes,
        data[:1024] + b"x" + data[1025:],
        data[:1024] + bytes(512) + data[1536:],
    ]:
        with pytest.raises(InputError, match=r"a\.tar.* is truncated or corrupt, (at|after|in) "):
            list(corpus("a.tar", invalid))


@pytest.mark.parametrize("size", [10, 20_000])
def test_a_corrupt_later_compressed_stream_is_an_error(corpus, size):
    later = bz2.compress(random.Random(0).randbytes(size))
    with pytest.raises(InputError, match="corrupt, after"):
        list(corpus("a.bz2", bz2.compress(PLAIN.encode()) + b"x" + later[1:]))


def test_nesting_and_record_size_are_limited(corpus, monkeypatch):
    data = b"a"
    for _ in range(10):
        data = build_tar({"a": data})
    with pytest.raises(InputError, match="nested"):
        list(corpus("a.tar", data))
    monkeypatch.setattr(encoding, "MAX_RECORD_LENGTH", 1000)
    monkeypatch.setattr(encoding, "BLOCK_BYTES", 100)
    long = "word\n" * 1000
    files = {
        "a.jsonl": encode_json_lines([long]),
        "a.xml": build_wiki_dump(build_wiki_page(long)),
        "wiki_00": f'<doc id="1" title="T">\n{long}</doc>',
        "a.conllu": "# newdoc\n" + (TREEBANK.replace("newdoc", "") + "\n") * 100,
    }
    for name, data in files.items():
        with pytest.raises(InputError, match=r"line \d.*at most 1,000"):
            list(corpus(name, data))


def test_treebanks_give_words_lemmas_or_dependencies(corpus):
    def read_records(text=TREEBANK, **options):
        return list(corpus("tree", text, **options).iter_records(Tokenizer()))

    city = TokenizedDocument([["new york"]])
    assert read_records() == [TokenizedDocument([["dogs", "barked"], ["zu", "dem"]]), city]
    assert read_records(conllu="lemmas") == [
        TokenizedDocument([["dog", "bark"], ["zu", "der"]]),
        city,
    ]
    assert len(read_records(TREEBANK.replace("newdoc", "note"))) == 3
    assert read_records(conllu="dependencies") == [
        ("barked", "nsubj/dogs", 1),
        ("dogs", "nsubj⁻¹/barked", 1),
        ("dem", "case/zu", 1),
        ("zu", "case⁻¹/dem", 1),
    ]
    for old, new in [("\tbark\t", " bark "), ("2\tbarked", "7\tbarked"), ("0\troot", "9\tx")]:
        with pytest.raises(InputError, match="tree, line 3"):
            read_records(TREEBANK.replace(old, new), conllu="dependencies")


def test_a_dump_gives_articles_only(corpus):
    pages = [
        build_wiki_page("a [[Kategorie:X|y]]", "A"),
        build_wiki_page("no", space=1),
        build_wiki_page("#REDIRECT [[A]]"),
    ]
    assert list(corpus("a.xml", build_wiki_dump(*pages)).grouped("title")) == [("A", "a")]
    with pytest.raises(InputError, match="DOCTYPE"):
        list(corpus("a.xml", b"<!DOCTYPE m>" + build_wiki_dump(), format="mediawiki"))
    with pytest.raises(InputError, match="not closed"):
        list(corpus("wiki_00", get_sample_files()["wiki_00"][:-9]))


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("'''a''' [[b]]s [[x|c]] [[Star Wars: d]]", "a bs c Star Wars: d"),
        ("a{{x|{{y|[[z]]}}|\n|}}b", "a b"),
        ("a<ref name=x/> b<ref>x {{y}}</ref>c<!-- x {{ -->d", "a b cd"),
        ("a [[File:x.jpg|thumb|x [[y]] [http://x.org z]]] b [[Bild:x.png|mini]]", "a b"),
        ("a [[Category:x]] [[de:x]]", "a"),
        ("a\n{| class=x\n| x\n{|\n|y\n|}\n|}\nb", "a b"),
        ("== x ==\n* a\n#: b __NOTOC__", "a b"),
        ("[http://x.org a b] http://x.org/y [//x.org]", "a b"),
        ("a<br/>b <small>c</small> <math>x^{{2}</math>&amp; 1 &lt; 2", "a b c & 1 < 2"),
        ("a {{b [[c <ref>d", "a b c d"),
        pytest.param(f"a &#{'9' * 5000};", "a", id="endless entity"),
    ],
)
def test_wikitext_markup_is_removed(markup, text):
    assert extract_prose(markup).split() == text.split()


def test_icu_gives_dictionary_words():
    sentences = create_segmenter("icu")("😀我们学习。今日は天気です！ฉันกินข้าว \ud800")
    assert sentences == [["我们", "学习"], ["今日", "は", "天気", "です"], ["ฉัน", "กิน", "ข้าว"]]
