"""Comparisons and stimuli equal their plain definitions."""

import numpy as np
import pandas as pd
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


def test_pairs_scores_words_and_texts_and_notes_unknown_words(bench, space):
    pairs = [("Cat! ", "dog"), ("new york", "The sun, the moon."), ("cat zzz dog", "sun")]
    pairs += [("cat", "zzz"), ("cat zzz", "yyy"), ("void", "cat"), ("", "cat"), ("? !", "cat")]
    table = bench.pairs(pairs)
    assert [row[:2] for row in table] == pairs
    assert [row[2:] for row in table] == [
        (approx_score(compute_cosine("cat", "dog")), ""),
        (approx_score(compute_cosine("new york", "the sun the moon")), ""),
        (approx_score(compute_cosine("cat dog", "sun")), "left out unknown: zzz"),
        (None, "unknown: zzz"),
        (None, "unknown: zzz; unknown: yyy"),
        (None, "zero vector: void"),
        (None, "empty"),
        (None, "no words"),
    ]
    plain = pt.Workbench(space, text_weights="sum", strict=True).pairs(pairs[1:3])
    assert plain.column("similarity") == [
        approx_score(compute_cosine("new york", "the sun the moon", False)),
        None,
    ]
    assert bench.pairs([]) == []
    assert bench.pairs([("sun-dog", "cat")])[0][2:] == (None, "unknown: sun-dog")


def test_one_to_many_matrix_and_odd_one_out_equal_the_definition(bench):
    items = ["cat", "zzz", "sun moon", "star", "cat"]
    expected = [[None if "zzz" in (a, b) else compute_cosine(a, b) for b in items] for a in items]
    assert bench.one_to_many("sun moon", items).column("similarity") == approx_score(expected[2])
    matrix = bench.matrix(items)
    assert matrix.columns == ["item", *items[:4], "cat (2)", "note"]
    assert [list(row[1:-1]) for row in matrix] == list(map(approx_score, expected))
    means = {index: (sum(filter(None, expected[index])) - 1) / 3 for index in (0, 2, 3, 4)}
    order = sorted(means, key=means.get)
    assert bench.odd_one_out(items) == [
        *((items[index], approx_score(means[index]), "") for index in order),
        ("zzz", None, "unknown: zzz"),
    ]


def test_coherence_accepts_a_text_or_its_sentences(bench):
    expected = approx_score([compute_cosine("the cat", "the dog"), None, None])
    assert bench.coherence("The cat. The dog! Zzz. The sun.").column("similarity") == expected
    assert bench.coherence(["The cat", "The dog", "Zzz", "sun"]).column("similarity") == expected


def test_nearest_documents_accepts_a_list_a_mapping_or_a_directory(bench, tmp_path):
    texts = {"a.txt": "zzz", "b.txt": "cat dog", "c.txt": "sun star", "d.txt": "moon sun the"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    best = sorted(list(texts)[1:], key=lambda name: -compute_cosine("sun moon", texts[name]))[:2]
    assert bench.nearest_documents("sun moon", tmp_path, 2).column("file") == best
    assert bench.nearest_documents("sun moon", texts, 2).column("document") == best
    assert bench.nearest_documents("sun moon", texts.values(), 1)[0][0] == texts[best[0]]


def test_density_and_candidates_equal_the_definition(bench):
    scores = score_other_words("cat")
    ranked = sorted(scores, key=scores.get, reverse=True)
    mean, size = np.mean([scores[w] for w in ranked[:5]]), sum(s >= 0.3 for s in scores.values())
    assert bench.density(["zzz", "cat"], 5, threshold=0.3) == [
        ("zzz", None, None, "unknown: zzz"),
        ("cat", approx_score(mean), size, ""),
    ]
    rare = [word for word in ranked if word in WORDS[::2] and COUNT_BY_WORD[word] <= 300][:3]
    actual = bench.candidates(["zzz", "cat"], 3, among=WORDS[::2], frequency=(None, 300))
    assert actual[0] == ("zzz", None, None, None, "unknown: zzz")
    assert actual[1:] == [
        ("cat", word, approx_score(scores[word]), COUNT_BY_WORD[word], "") for word in rare
    ]


def test_matched_words_are_the_nearest_in_frequency_that_meet_every_condition(bench):
    targets, used = ["cat", "moon", "cat", "dog"], set()
    table = bench.match([*targets, "the", "zzz"], (0.1, 0.6), 2, frequency_ratio=1.4)
    for index, target in enumerate(targets):
        eligible = [
            word
            for word, score in score_other_words(target).items()
            if 0.1 <= score <= 0.6 and abs(len(word) - len(target)) <= 1
            if word not in {*targets, *used, "b52"}
            and 1 / 1.4 <= COUNT_BY_WORD[word] / COUNT_BY_WORD[target] < 1.4
        ]
        eligible.sort(key=lambda word: abs(np.log(COUNT_BY_WORD[word] / COUNT_BY_WORD[target])))
        assert table.column("word")[2 * index : 2 * index + 2] == eligible[:2]
        used.update(eligible[:2])
    assert table.column("note")[-2:] == ["no word fits", "unknown: zzz"]


@pytest.mark.parametrize(
    "invalid_call",
    [
        lambda bench: bench.pairs(("cat", "dog")),
        lambda bench: bench.pairs([("cat", b"dog")]),
        lambda bench: bench.pairs([1, 2]),
        lambda bench: bench.match(["cat"], 0.3),
        lambda bench: bench.candidates(["cat"], frequency=5),
        lambda bench: bench.pairs("no-such-file.csv"),
        lambda bench: bench.pairs([], channels="order"),
        lambda bench: bench.matrix(["cat"] * 5001),
        lambda bench: bench.coherence("One sentence."),
        lambda bench: bench.odd_one_out(["cat", "dog", "zzz"]),
        lambda bench: bench.match(["cat"], (0.6, 0.1)),
        lambda bench: bench.candidates(["cat"], frequency=(9, 1)),
        lambda bench: bench.nearest_documents("zzz", ["cat"]),
        lambda bench: pt.spread([bench.space], [("cat", "dog")]),
    ],
)
def test_invalid_arguments_raise_a_permutext_error(invalid_call):
    with pytest.raises(pt.PermutextError):
        invalid_call(pt.Workbench(pt.Space(WORDS, VECTORS, counts=COUNTS)))


def test_an_integer_is_its_decimal_string_and_a_missing_value_is_empty():
    bench = pt.Workbench(pt.Space([101, 102], [[1, 0], [0.6, 0.8]]))
    expected = [(approx_score(0.6), ""), (None, "empty")]
    frame = pd.DataFrame({"first": [101, None], "second": [102, 102]})  # stored as floats
    for table in (
        bench.pairs([(101, 102), (None, 102)]),
        bench.pairs(frame),
        bench.one_to_many(102, frame["first"]),
    ):
        assert [row[-2:] for row in table] == expected
    assert bench.score_lists([[101, None, 102]]).column("mean_similarity") == [approx_score(0.6)]
