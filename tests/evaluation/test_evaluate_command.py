import csv
import json
import sys

import numpy as np
import pytest

import permutext as pt

WORDS = sorted({word.lower() for pair in pt.read_test("ws353").items for word in pair})


@pytest.fixture(autouse=True)
def input_files(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, words in {"a.vec": WORDS, "b.vec": WORDS[30:]}.items():
        vectors = np.random.default_rng(len(words)).normal(size=(len(words), 4))
        pt.Space(words, vectors).export(name)
    (tmp_path / "two.txt").write_text("love sex 1 3\ntiger cat 2 2\nbook paper 3 1\n")
    (tmp_path / "none.txt").write_text("zzz yyy 1\nxxx www 2\n")
    (tmp_path / "analogies.txt").write_text(": royal\nman king woman queen\n")


def parse_rows(result):
    return list(csv.DictReader(result.out.splitlines(), delimiter="\t"))


@pytest.mark.parametrize(("flags", "note"), [([], "use --download"), (["--download"], "offline")])
def test_available_sets_are_scored_by_default(cli, flags, note):
    result = cli("evaluate", "a.vec", *flags)
    (row,) = parse_rows(result)
    assert (result.status, row["test"], row["coverage"]) == (0, "ws353", "1.000000")
    assert float(row["score"]) == pytest.approx(pt.evaluate("a.vec").score, abs=1e-6)
    assert note in result.err
    assert "left out" in result.err


def test_downloaded_sets_are_scored_from_then_on(cli, mirror):
    first, second = cli("evaluate", "a.vec", "--download"), cli("evaluate", "a.vec")
    assert first.out == second.out
    assert len(parse_rows(first)) == 1 + len(mirror.requests) == 9


def test_a_missing_requested_set_fails_after_the_others_are_scored(cli):
    result = cli("evaluate", "a.vec", "rg65", "ws353")
    assert (result.status, [row["test"] for row in parse_rows(result)]) == (1, ["ws353"])
    assert "rg65: not downloaded" in result.err


def test_a_comparison_prints_as_json(cli):
    a, b, difference = json.loads(cli("evaluate", "a.vec", "--against", "b.vec", "--json").out)
    assert (difference["model"], difference["score"]) == ("a.vec - b.vec", a["score"] - b["score"])
    assert a["scored"] == b["scored"] < 353
    assert b["coverage"] < a["coverage"] == 1


def test_an_ambiguous_score_column_must_be_selected(cli):
    ambiguous = cli("evaluate", "a.vec", "two.txt")
    assert (ambiguous.status, ambiguous.out) == (1, "")
    up, down = (
        parse_rows(cli("evaluate", "a.vec", "two.txt", "--score-column", n))[0] for n in (3, 4)
    )
    assert float(up["score"]) == -float(down["score"]) != 0


def test_an_undefined_score_is_null_and_explained(cli):
    result = cli("evaluate", "a.vec", "none.txt", "--json")
    assert json.loads(result.out)[0]["score"] is None
    assert "every item has an unknown word" in result.err


@pytest.mark.parametrize("flags", [[], ["--against", "b.vec"]])
def test_a_terminal_gets_a_compact_table(cli, monkeypatch, flags):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True)
    out = cli("evaluate", "a.vec", "ws353", "analogies.txt", "none.txt", *flags).out
    assert all(text in out for text in ["ws353 (ρ)", "analogies.txt (accuracy)", "royal", "100%"])
    assert "nan" not in out
