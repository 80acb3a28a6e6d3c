"""The workbench and query commands on a vector file."""

import csv
import inspect
import json

import pytest
from workbench_reference import (
    COUNT_BY_WORD,
    COUNTS,
    VECTORS,
    WORDS,
    approx_score,
    compute_cosine,
    score_other_words,
)

import permutext as pt
from permutext.cli import workbench as commands
from permutext.cli.app import run_command


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pt.Space(WORDS, VECTORS, counts=COUNTS).export("v.npz")
    (tmp_path / "pairs.csv").write_text("id,word1,word2\n007,cat,dog\n@x,=1+zzz,sun\n")
    (tmp_path / "list.txt").write_text("The cat, the dog.\nsun\nmoon\n")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "column", "expected"),
    [
        ("neighbors v.npz cat -n 1", "score", max(score_other_words("cat").values())),
        ("neighbors v.npz cat dog", "score", max(score_other_words("cat").values())),
        ("similarity v.npz Cat dog", "similarity", compute_cosine("cat", "dog")),
        ("analogy v.npz sun sun cat", "score", max(score_other_words("cat").values())),
        ("pairs v.npz pairs.csv --columns word2 word1", "similarity", compute_cosine("cat", "dog")),
        (
            "one-to-many v.npz sun --file list.txt",
            "similarity",
            compute_cosine("sun", "the cat the dog"),
        ),
        ("matrix v.npz cat dog", "dog", compute_cosine("cat", "dog")),
        ("coherence v.npz list.txt", "similarity", compute_cosine("sun", "the cat the dog")),
        ("nearest-documents v.npz moon list.txt", "similarity", 1),
        ("density v.npz cat -n 1", "density", max(score_other_words("cat").values())),
        ("candidates v.npz moon --among list.txt --min-frequency 1", "count", None),
        ("match v.npz cat --band -1 1", "count", COUNT_BY_WORD["dog"]),
        ("odd-one-out v.npz cat cat dog", "similarity", compute_cosine("cat", "dog")),
        ("spread v.npz v.npz --pair cat dog", "mean", compute_cosine("cat", "dog")),
    ],
)
def test_commands_equal_the_definition(working_directory, capsys, command, column, expected):
    if expected is None:
        (working_directory / "list.txt").write_text("sun\n")
        expected = COUNT_BY_WORD["sun"]
    assert run_command([*command.split(), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0][column] == approx_score(expected)


def test_no_two_options_of_a_command_share_a_name():
    for name, command in vars(commands).items():
        if name.startswith("run_"):
            names = [
                *inspect.signature(command).parameters,
                *vars(commands.DEFAULT_WORKBENCH_OPTIONS),
            ]
            names += vars(commands.DEFAULT_WORKBENCH_OPTIONS.space)
            assert len(names) == len(set(names))


def test_written_tables_keep_cells_and_run_no_formula(working_directory, capsys):
    assert run_command(["pairs", "v.npz", "pairs.csv"]) == 0
    piped = [line.split("\t") for line in capsys.readouterr().out.splitlines()]
    assert run_command(["pairs", "v.npz", "pairs.csv", "-o", "out.csv"]) == 0
    written = list(csv.reader((working_directory / "out.csv").read_text().splitlines()))
    for rows in piped, written:
        assert rows[1][:3] == ["007", "cat", "dog"]
        assert rows[2] == ["'@x", "'=1+zzz", "sun", "", "unknown: =1+zzz"]
    assert run_command(["pairs", "v.npz", "pairs.csv", "-o", "pairs.csv"]) == 1
    assert run_command(["export", "v.npz", "out.csv"]) == 1
    assert run_command(["export", "v.npz", "out.csv", "--force"]) == 0
    assert pt.load_space("out.csv").words == WORDS
