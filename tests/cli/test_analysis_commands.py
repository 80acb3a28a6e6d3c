"""Each analysis command prints the table of its library function."""

import json

import pytest
from topic_corpus import TOPICS, generate_documents

import permutext as pt

POLES = {"positive": ["fruita"], "negative": ["shipa", "shipb"]}
LISTS = [[topic + letter for letter in "abc"] for topic in TOPICS]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("analysis")
    rows = [{"side": n // 40, "body": text} for n, text in enumerate(generate_documents())]
    (directory / "c.jsonl").write_text("\n".join(map(json.dumps, rows)))
    model = pt.RandomIndexing(4096, size=16).update(pt.read(directory / "c.jsonl", column="body"))
    model.save(directory / "m.ptx")
    (directory / "pairs.csv").write_text("id,word1,word2\n1,fruita,toolb\n")
    words = [(topic, word) for topic, each in zip(TOPICS, LISTS, strict=True) for word in each]
    (directory / "lists.csv").write_text("\n".join(map(",".join, [("list", "word"), *words])))
    (directory / "norms.csv").write_text("".join(f"{w},{len(t)}\n" for t, w in words))
    return directory


@pytest.fixture(scope="module")
def analysis(directory):
    return pt.CorpusAnalysis(directory / "m.ptx", pt.read(directory / "c.jsonl", column="body"))


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("pairs pairs.csv", lambda a: a.estimate_similarities("pairs.csv")),
        ("neighbors fruita -n 3", lambda a: a.estimate_neighbors("fruita", 3)),
        ("occurrences fruita --near toola", lambda a: a.find_occurrences("fruita", near="toola")),
        ("embed-target fruita", lambda a: a.find_target_neighbors("fruita")),
        ("senses the --senses 2", lambda a: a.cluster_senses("the", 2)),
        ("senses birdl --occurrences", lambda a: a.label_senses("birdl")),
        ("compare-groups toola --by side", lambda a: a.compare_groups("toola", "side").to_table()),
    ],
)
def test_corpus_commands(directory, analysis, monkeypatch, cli, command, call):
    monkeypatch.chdir(directory)
    name, *arguments = command.split()
    result = cli(name, "m.ptx", *arguments, "--corpus", "c.jsonl", "--column", "body", "--json")
    rows, expected = json.loads(result.out), call(analysis).to_dicts()
    for row in *rows, *expected:
        row.pop("source", None)  # One path is relative, and the other absolute.
    assert rows == expected and rows


def test_similarity_adds_an_interval(directory, analysis, cli):
    arguments = "similarity", directory / "m.ptx", "fruita", "toolb", "--json"
    result = cli(*arguments, "--corpus", directory / "c.jsonl", "--column", "body")
    expected = analysis.estimate_similarities([("fruita", "toolb")])[0]
    assert tuple(json.loads(result.out)[0].values()) == expected
    assert json.loads(cli(*arguments).out)[0]["similarity"] == pytest.approx(expected[2], abs=1e-6)
    assert "--corpus" in cli("senses", directory / "m.ptx", "fruita").err


@pytest.mark.parametrize(
    ("command", "call"),
    [
        (
            "explain fruita fruitb",
            lambda _: pt.load("m.ptx").explain_similarity("fruita", "fruitb"),
        ),
        (
            "project fruitb shipc --positive fruita --negative shipa shipb",
            lambda bench: bench.project_words(["fruitb", "shipc"], **POLES),
        ),
        (
            "weat lists.csv --targets fruit tool --attributes bird ship",
            lambda bench: bench.compute_weat(LISTS[:2], LISTS[2:]).to_table(),
        ),
        ("predict-norms norms.csv", lambda bench: bench.predict_norms("norms.csv").predictions),
        (
            "score-lists lists.csv --by list --column word",
            lambda bench: bench.score_lists("lists.csv", by="list", column="word"),
        ),
    ],
)
def test_model_commands(directory, monkeypatch, cli, command, call):
    monkeypatch.chdir(directory)
    name, *arguments = command.split()
    rows = json.loads(cli(name, "m.ptx", *arguments, "--json").out)
    assert rows == call(pt.Workbench("m.ptx")).to_dicts() and rows
