"""A concordance shows the original text of every occurrence, and where it is."""

import json
import re

import numpy as np
import pytest

import permutext as pt
from permutext.tokenization import pipeline


def test_rows_keep_case_and_punctuation_and_name_the_line_or_row(model, tmp_path):
    (tmp_path / "a.txt").write_text("First line.\nThe Bank, he said,\tclosed.\n\nÉté: a bank!\n")
    rows = [{"text": "no match"}, {"text": ""}, {"text": "By the river BANK"}]
    (tmp_path / "b.jsonl").write_text("\n".join(map(json.dumps, rows)))
    table = pt.CorpusAnalysis(model, tmp_path).find_occurrences("bank")
    assert table.columns == ["source", "left", "match", "right"]
    assert table == [
        (f"{tmp_path / 'a.txt'}:2", "First line. The", "Bank", ", he said, closed."),
        (f"{tmp_path / 'a.txt'}:4", "Été: a", "bank", "!"),
        (f"{tmp_path / 'b.jsonl'}:3", "By the river", "BANK", ""),
    ]


def test_lines_and_matches_are_right_across_chunks(model, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "CHUNK_BYTES", 1 << 15)
    rng, expected = np.random.default_rng(0), []
    for name, line_count in ("a.txt", 3), ("b.txt", 6000), ("c.txt", 5):
        words = rng.choice(["New", "york", "naïve", "x", "somethinglonger"], (line_count, 4))
        lines = [" ".join(row) + "." for row in words]
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
        for number, line in enumerate(lines, 1):
            expected += [f"{tmp_path / name}:{number}"] * line.count("New york")
    table = pt.CorpusAnalysis(model, tmp_path).find_occurrences("new York", None)
    assert table.column("source") == expected and set(table.column("match")) == {"New york"}


def test_near_selects_exactly_the_rows_that_show_the_word(analysis):
    every = analysis.find_occurrences("fruita", None, window=4)
    for near in "toola", "fruita", "the fruitb":
        pattern = re.compile(rf"\b{near}\b")
        expected = [row for row in every if pattern.search(row[1]) or pattern.search(row[3])]
        assert 0 < len(expected) < len(every)
        assert analysis.find_occurrences("fruita", None, near=near, window=4) == expected


def test_a_sample_spans_the_corpus(analysis, model):
    assert len(analysis.find_occurrences("the", None)) == model.count("the")
    items = [int(row[0].removeprefix("item ")) for row in analysis.find_occurrences("the", 10)]
    assert len(items) == 10 and items[0] < 5 and items[-1] > 65
    assert (
        analysis.find_occurrences("absent") == analysis.find_occurrences("the", near="absent") == []
    )


def test_listed_tokens_and_model_phrases_are_found():
    texts = [["I", "love", "New York"], None, ["new", "york"]]
    listed = pt.CorpusAnalysis(pt.RandomIndexing(), texts)
    assert listed.find_occurrences("New York") == [("item 1", "I love", "New York", "")]
    assert listed.find_occurrences("new york").column("source") == ["item 3"]
    phrased = pt.CorpusAnalysis(pt.RandomIndexing(phrases=["new york"]), ["In New  York City"])
    assert phrased.find_occurrences("NEW YORK") == [("item 1", "In", "New York", "City")]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: pt.CorpusAnalysis(model, iter(["a b"])), "read only once"),
        (lambda model: pt.CorpusAnalysis(model.space(), ["a b"]), "needs a model"),
        (lambda model: pt.CorpusAnalysis(model, ["a b"], spelling=True), "omit spelling"),
        (lambda model: pt.CorpusAnalysis(model, ["..."]).find_occurrences("a"), "no words"),
        (lambda model: pt.CorpusAnalysis(model, ["a b"]).find_occurrences("?"), "contains no word"),
        (lambda model: pt.CorpusAnalysis(model, ["a b"]).find_occurrences(3), "must be a string"),
    ],
)
def test_invalid_arguments_name_their_cause(model, call, message):
    with pytest.raises(pt.PermutextError, match=message):
        call(model)


def test_extracted_text_has_no_line_number(model, tmp_path):
    (path := tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nTo the bank!\n")
    assert pt.CorpusAnalysis(model, path).find_occurrences("bank")[0][:2] == (str(path), "To the")
