import json
import random

import pytest

import permutext as pt
from permutext.corpus.formats.json_records import _ValueParser
from permutext.io import encoding

TEXTS = ['One "two" [three].', "Café\nfour, five"]
RECORDS = [{"id": index, "text": text} for index, text in enumerate(TEXTS)]


@pytest.fixture
def read_json(tmp_path):
    def write_and_read(content, name="a.json", **options):
        (tmp_path / name).write_text(content, "utf-8")
        return pt.read(tmp_path / name, **options)

    return write_and_read


def format_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "value",
    [
        RECORDS,
        TEXTS,
        {"version": "1.0", "data": RECORDS},
        {"id": {"0": 0, "1": 1}, "text": {"0": TEXTS[0], "1": TEXTS[1]}},
    ],
)
def test_json_documents_give_their_texts(read_json, value, indent):
    assert list(read_json(json.dumps(value, indent=indent))) == TEXTS


def test_concatenated_objects_are_records(read_json):
    assert list(read_json("\n".join(json.dumps(record, indent=1) for record in RECORDS))) == TEXTS


def test_the_parser_equals_json_loads_for_any_block_size():
    rng = random.Random(0)
    values = [*RECORDS, -12345.678e-9, None, "🐻" * 20, [True, {"a": [1, "\\"]}], 10**30]
    for _ in range(100):
        expected = rng.choices(values, k=rng.randrange(6))
        text, size = json.dumps(expected, indent=rng.choice([None, 1])), rng.randint(1, 30)
        blocks = (text[offset : offset + size] for offset in range(0, len(text), size))
        assert [value for _, value in _ValueParser(blocks, "a")] == expected
        with pytest.raises(pt.InputError, match="not valid JSON"):
            list(_ValueParser(iter([text[: rng.randrange(1, len(text))]]), "a"))


def test_a_syntax_error_names_its_line(read_json):
    with pytest.raises(pt.InputError, match="line 3 is not valid JSON"):
        list(read_json('[\n{"text": "a b"},\n{"text": c}\n]'))


def test_an_oversized_value_is_rejected(read_json, monkeypatch):
    monkeypatch.setattr(encoding, "MAX_RECORD_LENGTH", 1000)
    with pytest.raises(pt.InputError, match="at most 1,000 characters"):
        list(read_json('[{"text": "' + "a" * 600_000 + '"}]'))


def test_nested_fields_select_the_text_and_the_group(read_json):
    records = [{"post": {"body": text, "user": {"name": "ann"}}, "n": 1} for text in TEXTS]
    corpus = read_json(format_lines(records), "a.jsonl", column="post.body")
    assert list(corpus.grouped("post.user.name")) == [("ann", text) for text in TEXTS]
    with pytest.raises(pt.InputError, match=r"'post\.body', 'post\.user\.name', 'n'"):
        list(read_json(format_lines(records), "a.jsonl"))


def test_each_element_of_a_nested_list_is_a_record(read_json):
    messages = [{"role": "q", "content": TEXTS[0]}, {"role": "a", "content": TEXTS[1]}]
    corpus = read_json(format_lines([{"chat": messages}]), "a.jsonl", column="chat.content")
    assert list(corpus.grouped("chat.role")) == [("q", TEXTS[0]), ("a", TEXTS[1])]


def test_a_key_that_contains_a_dot_takes_precedence(read_json):
    content = format_lines([{"a": {"b": "nested"}, "a.b": "flat"}])
    assert list(read_json(content, "a.jsonl", column="a.b")) == ["flat"]


@pytest.mark.parametrize(("rules", "expected"), [(1, "a lo…"), (2, "a long post")])
def test_truncated_tweets_are_read_in_full_except_by_old_models(read_json, rules, expected):
    records = [{"text": "short"}, {"text": "a lo…", "extended_tweet": {"full_text": "a long post"}}]
    corpus = read_json(format_lines(records), "a.jsonl")
    assert list(corpus.iter_records(pt.Tokenizer(rules=rules))) == ["short", expected]


def test_json_without_text_is_skipped_in_a_directory_and_an_error_alone(tmp_path, caplog):
    (tmp_path / "a.json").write_text(json.dumps(RECORDS))
    (tmp_path / "package.json").write_text(json.dumps({"name": "a b", "size": 1}, indent=1))
    assert list(pt.read(tmp_path)) == TEXTS
    assert "package.json (JSON without a text field)" in caplog.text
    with pytest.raises(pt.InputError, match=r"'name', 'size'.*--column"):
        list(pt.read(tmp_path / "package.json"))


def test_a_minified_document_without_text_is_skipped_in_a_directory(tmp_path):
    (tmp_path / "a.json").write_text('{"text":"one two"}')
    (tmp_path / "config.json").write_text('{"width":1,"height":2}\n')
    assert list(pt.read(tmp_path)) == ["one two"]
    (tmp_path / "lines.json").write_text('{"id":1,"body":"three"}\n' * 2)
    with pytest.raises(pt.InputError, match="--column"):
        list(pt.read(tmp_path))
