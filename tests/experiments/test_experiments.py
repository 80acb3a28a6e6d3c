import csv
import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

import permutext as pt
from permutext.algebra import CleanupMemory, gaussian_vectors
from permutext.experiments import capacity, dimensions, noise, run, windows
from permutext.experiments.report import format_score
from permutext.experiments.subset_training import SubsetTrainer
from permutext.experiments.test_sets import read_test_sets
from permutext.experiments.tokenized_corpus import ExperimentCorpus
from permutext.tokenization.scanner import DOCUMENT_END

TOPICS = [[f"{topic}{a}{b}" for a in "klmn" for b in "pqrs"] for topic in ("abc", "def", "ghi")]
FILLERS = [f"f{n}" for n in range(87)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A corpus in which each document keeps to a topic, and tests that ask about the topics."""
    directory, rng = tmp_path_factory.mktemp("study"), random.Random(0)
    documents = [
        "\n".join(
            " ".join(rng.choices(topic + FILLERS[index % 3 :: 3] * 2, k=9)) for index in range(23)
        )
        for topic in TOPICS * 20
    ]
    (directory / "corpus.txt").write_text("\n\n".join(documents), encoding="utf-8")
    pairs = combinations([word for topic in TOPICS for word in topic[:3]], 2)
    ratings = [f"{a}\t{b}\t{(a[0] == b[0]) + rng.random() / 9:.3f}\n" for a, b in pairs]
    (directory / "rg65.tsv").write_text("".join(ratings), encoding="utf-8")
    a, b, c = TOPICS
    questions = [f"{a[n]} | {a[n + 1]} | {b[n]} | {c[n]} | {c[n + 1]}\n" for n in range(12)]
    (directory / "quiz.txt").write_text("".join(questions), encoding="utf-8")
    return directory


@pytest.fixture(scope="module")
def text(files):
    return ExperimentCorpus.read(files / "corpus.txt", pt.Tokenizer())


@pytest.fixture
def skip_rendering(monkeypatch):
    """Figures are laid out but not rendered, which is most of a small experiment's time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *arguments, **options: None)
    monkeypatch.setattr("permutext.evaluation.statistics.RESAMPLE_COUNT", 200)


def read_rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def count_documents(text):
    parts = np.split(text.ids, np.flatnonzero(text.ids == DOCUMENT_END) + 1)
    return Counter(tuple(part[part >= 0]) for part in parts if (part >= 0).any())


@pytest.mark.parametrize("binding", ["convolution", "permutation"])
@pytest.mark.parametrize(("size", "pairs"), [(128, 4), (256, 10), (256, 14), (1024, 14)])
def test_capacity_agrees_with_theory(binding, size, pairs):
    pool = gaussian_vectors(capacity.POOL_SIZE, size)
    correct_count = capacity.count_recalled(
        pool, CleanupMemory(pool), binding, pairs, np.random.default_rng(1)
    )
    p = capacity.compute_expected_accuracy(binding, size, pairs)
    assert abs(correct_count - 500 * p) < 3.5 * np.sqrt(500 * p * (1 - p))


def test_capacity_writes_its_files_and_replaces_none(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(capacity, "DIMENSIONS", (64,))
    monkeypatch.setattr(capacity, "PROBE_COUNT", 20)
    assert cli("experiment", "capacity", "-o", tmp_path / "out").status == 0
    assert (tmp_path / "out/capacity.png").read_bytes().startswith(b"\x89PNG")
    first = read_rows(tmp_path / "out/capacity.csv")
    assert len(first) == 26
    assert "--force" in cli("experiment", "capacity", "-o", tmp_path / "out", "--seed", 1).err
    assert read_rows(tmp_path / "out/capacity.csv") == first
    run("capacity", tmp_path / "out", seed=1, force=True)
    assert read_rows(tmp_path / "out/capacity.csv") != first


@pytest.mark.parametrize("name", ["rpm", "beagle", "lsa"])
def test_tokenising_once_changes_nothing(name, files, text):
    expected = pt.preset(name).update(files / "corpus.txt").fingerprint()
    assert pt.preset(name).update_tokenized(text.to_chunks()).fingerprint() == expected


@pytest.mark.parametrize(
    ("name", "stop_word_count"), [("ri", 0), ("ri", 9), ("order", 0), ("direction", 0)]
)
def test_subset_training_equals_full_training(name, stop_word_count, files, text):
    model = pt.preset(name, seed=3, stop_words=stop_word_count).update(files / "corpus.txt")
    space = SubsetTrainer(text, ["ABCKP", "f1", "absent"]).build_raw_space(
        pt.preset(name, seed=3), stop_word_count
    )
    assert sorted(space.words) == ["abckp", "f1"]
    assert all(np.array_equal(space[word], model.vector(word)) for word in space)


def test_exact_subset_cosines_equal_those_of_counts(files, text):
    counts = pt.preset("pmi", window=2, refine=False).update(files / "corpus.txt").space()
    exact = SubsetTrainer(text, TOPICS[0]).build_exact_space(pt.preset("ri"))
    assert exact.similarity(*TOPICS[0][:2]) == pytest.approx(counts.similarity(*TOPICS[0][:2]))


def test_samples_are_nested_random_documents_of_ten_sentences(text):
    small, large, everything = (text.sample(n, 0, 10) for n in (1000, 5000, text.token_count))
    assert 1000 <= small.token_count < 1090
    assert count_documents(small) < count_documents(large) < count_documents(everything)
    assert count_documents(small) != count_documents(text.sample(1000, 1, 10))
    assert Counter(map(len, count_documents(everything))) == {90: 120, 27: 60}
    assert np.array_equal(everything.counts, text.counts)


def test_injection_only_moves_occurrences_to_new_spellings(text, monkeypatch):
    monkeypatch.setattr(noise, "OCCURRENCES", (5, 10))
    noisy, trials, _ = noise.inject_misspellings(text, 0)
    before, after = (dict(zip(t.words.to_strings(), t.counts, strict=True)) for t in (text, noisy))
    for word, misspelling, occurrences in trials:
        assert misspelling not in before
        assert after[misspelling] == occurrences == before[word] - after[word]
    assert np.sum(noisy.ids != text.ids) == sum(trial.occurrences for trial in trials) > 0


@pytest.mark.parametrize("name", ["binding", "models", "windows", "dimensions", "scale"])
def test_scored_experiments(name, files, tmp_path, cli, monkeypatch, skip_rendering):
    monkeypatch.setattr(windows, "WINDOWS", (2,))
    monkeypatch.setattr(dimensions, "DIMENSIONS", (64, 4096))
    tests = files / "rg65.tsv", f"toefl={files / 'quiz.txt'}"
    result = cli(
        "experiment", name, "-o", tmp_path, "--corpus", files / "corpus.txt", "--tests", *tests
    )
    assert result.status == 0, result.err
    report = (tmp_path / f"{name}.md").read_text(encoding="utf-8")
    assert "Missing tests of the paper's: ESL, M&C, Resnik, WS-353." in report
    scores = read_rows(tmp_path / f"{name}.csv")
    assert {row["test"] for row in scores} == {"TOEFL", "R&G"}
    assert all(row["p_value"] for row in read_rows(tmp_path / f"{name}-paired.csv")[-2:])
    if name == "binding":
        assert "| ↳ published | 418M | .32 | .63† | .32\\* |" in report
        assert [row["published"] for row in scores[:4]] == ["0.46", "0.07", "", ""]
    else:  # Some model must see the topics.
        assert max(float(row["score"] or 0) for row in scores if row["test"] == "R&G") > 0.6


def test_noise_finds_words_by_their_contexts(tmp_path, monkeypatch, skip_rendering):
    monkeypatch.setattr(noise, "OCCURRENCES", (5, 10))
    words = [word for topic in TOPICS for word in topic] + ["recommend"]
    texts = [[f"left{n}", word, f"right{n}"] for n, word in enumerate(words)] * 30 + [FILLERS] * 40
    report = run("noise", tmp_path, corpus=texts).read_text(encoding="utf-8")
    assert {row["share"] for row in read_rows(tmp_path / "noise.csv")} == {"1.0"}
    assert "reccommend 1.00" in report


def test_without_a_corpus_the_report_says_so(files, tmp_path, monkeypatch, skip_rendering, caplog):
    monkeypatch.setattr("permutext.experiments.study.SPEECHES", files / "corpus.txt")
    report = run("binding", tmp_path, tests=f"<b>|x={files / 'rg65.tsv'}").read_text("utf-8")
    assert "bundled sample" in report
    assert "bundled sample" in caplog.text
    assert r"\<b\>\|x" in report


def test_only_the_paper_s_own_tests_take_its_names(files, tmp_path):
    names = ["wordnet-synonyms.tsv", "ws353-sim.tsv", "EN-WS-353-ALL.txt", "MC_30.csv"]
    for name in names:
        (tmp_path / name).write_bytes((files / "rg65.tsv").read_bytes())
    test_sets = read_test_sets(tmp_path / name for name in names)
    assert list(test_sets) == ["M&C", "WS-353", "wordnet-synonyms", "ws353-sim"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("tsne", {}, "must be one of"),
        ("capacity", {"corpus": ["text"]}, "takes no corpus"),
        ("noise", {"tests": ["ws353"]}, "takes no tests"),
        ("scale", {"tests": ["ws353", "ws353"]}, "Two tests"),
        ("scale", {"tests": []}, "at least one"),
        ("scale", {"corpus": ["Too few words."]}, "at least 1,000"),
        ("scale", {"corpus": [["zzz"] * 2000], "tests": "ws353"}, "No word of the tests"),
        ("binding", {"corpus": [["tiger"] * 2000], "subset": 5000}, "less than"),
        ("noise", {"corpus": [["tiger"] * 2000]}, "too few words to misspell"),
    ],
)
def test_invalid_arguments_are_rejected_before_writing(name, options, message, tmp_path):
    with pytest.raises(pt.PermutextError, match=message):
        run(name, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_scores_are_printed_as_in_the_paper():
    formatted = [format_score(value) for value in (0.456, -0.06, -0.001, 1.0, 10.5, float("nan"))]
    assert formatted == [".46", "−.06", ".00", "1.00", "10.50", "undefined"]
