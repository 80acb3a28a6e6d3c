"""The decoding and learning experiments."""

import csv
import random
from collections import Counter

import numpy as np
import pytest
from definitions import generate_sentences

import permutext as pt
from permutext.experiments import decoding, learning, run, word_order
from permutext.experiments.tokenized_corpus import ExperimentCorpus
from permutext.experiments.word_groups import SEMANTIC_CATEGORIES, WORD_CLASSES


@pytest.fixture(autouse=True)
def skip_rendering(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *arguments, **options: None)
    monkeypatch.setattr(
        "permutext.experiments.study.Study.warm_up", lambda *arguments, **options: None
    )


@pytest.fixture
def sentences(monkeypatch):
    monkeypatch.setattr(word_order, "FREQUENT_WORD_COUNT", 3)
    return generate_sentences(2, 300) + [["martin", "luther", "king"]] * 6


def read_rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_gap_items_equal_their_definition(sentences):
    text = ExperimentCorpus.read(sentences, pt.Tokenizer())
    trigrams = Counter(tuple(s[i : i + 3]) for s in sentences for i in range(len(s) - 2))
    slots, expected = Counter(), set()
    gaps = [(" ".join([*t[:i], "_", *t[i + 1 :]]), t, i) for t in trigrams for i in range(3)]
    for phrase, trigram, _ in gaps:
        slots[phrase] += trigrams[trigram]
    for phrase, trigram, i in gaps:
        is_frequent = trigram[i] in text.words.take(text.ranking[:3]).to_strings()
        if trigrams[trigram] >= max(2, 0.6 * slots[phrase]) and not is_frequent:
            expected.add((phrase, trigram[i], i))
    assert len(expected) > 3
    assert set(word_order.find_gap_items(text, 2)) == expected


def test_decoding_reports_examples_gaps_and_neighbors(sentences, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "PRESETS", ("order", "beagle"))
    monkeypatch.setattr(decoding, "MAX_CUES", 5)
    report = run("decoding", tmp_path, corpus=sentences).read_text(encoding="utf-8")
    assert "Lecture: luther, martin" in report and "| beagle | luther " in report
    gaps = [row for row in read_rows(tmp_path / "decoding.csv") if row["position"] == "all"]
    assert [row["method"] for row in gaps] == ["combined", "combined", "decoding", "resonance"]
    assert all(float(row["accuracy"]) == 1 for row in gaps)
    for row in read_rows(tmp_path / "decoding-neighbors.csv"):
        assert float(row["occurred"]) == float(row["listed"]) > 0.3


def test_group_measures_count_an_unseen_word_as_a_miss():
    vectors = np.array([[1, 0], [1, 0], [0, 1], [0, 0]], float)
    assert learning.measure_groups(vectors, np.array(list("aabb"))) == (0.5, 0, 0.5)


def test_learning_shows_groups_separating(tmp_path, cli):
    rng, lines = random.Random(0), []
    groups = [*list(WORD_CLASSES.values())[:3], *list(SEMANTIC_CATEGORIES.values())[:3]]
    for _ in range(900):
        index = rng.randrange(len(groups))
        cues = [f"cue{index}{rng.choice('abcdefgh')}" for _ in range(2)]
        lines.append(f"{cues[0]} {rng.choice(groups[index].split())} {cues[1]}\n")
    (corpus := tmp_path / "corpus.txt").write_text("".join(lines), encoding="utf-8")
    assert cli("experiment", "learning", "-o", tmp_path, "--corpus", corpus).status == 0
    rows = read_rows(tmp_path / "learning.csv")
    for name, (_, channel) in learning.GROUPINGS.items():
        curve = [r for r in rows if (r["grouping"], r["channel"]) == (name, channel)]
        assert float(curve[0]["accuracy"]) < float(curve[-1]["accuracy"]) == 1
        assert float(curve[0]["within"]) < float(curve[-1]["within"])


def test_learning_rejects_a_corpus_without_its_words(sentences, tmp_path):
    with pytest.raises(pt.InputError, match="needs English text"):
        run("learning", tmp_path, corpus=sentences)
