"""Projection, WEAT, norms and fluency scores equal their published definitions."""

from itertools import combinations

import numpy as np
import pytest
from workbench_reference import (
    UNIT_VECTORS,
    VECTORS,
    WORDS,
    approx_score,
    compute_cosine,
    compute_vector,
)

import permutext as pt
from permutext.workbench.fluency import find_switches

TARGETS, ATTRIBUTES = (WORDS[10:14], WORDS[20:23]), (WORDS[30:33], WORDS[40:42])


def test_projection_is_the_cosine_with_the_difference_of_the_poles(bench, caplog):
    axis = (UNIT_VECTORS["sun"] + UNIT_VECTORS["star"]) / 2 - UNIT_VECTORS["moon"]
    vectors = [compute_vector("cat"), compute_vector("the dog")]
    scores = [vector @ axis / np.linalg.norm(vector) / np.linalg.norm(axis) for vector in vectors]
    table = bench.project_words(
        ["cat", "zzz", "the dog"], positive=["sun", "star", "yyy"], negative=["moon"]
    )
    assert table.columns == ["word", "score"]
    assert table.column("score") == approx_score([scores[0], None, scores[1]])
    assert "zzz" in caplog.text and "yyy" in caplog.text


def test_weat_equals_the_exact_test(bench):
    words = [*TARGETS[0], *TARGETS[1]]
    means = [[np.mean([compute_cosine(w, a) for a in each]) for w in words] for each in ATTRIBUTES]
    associations = np.subtract(*means)
    sums = [associations[list(subset)].sum() for subset in combinations(range(7), 4)]
    difference = associations[:4].mean() - associations[4:].mean()
    result = bench.compute_weat(TARGETS, ATTRIBUTES)
    assert result.effect_size == pytest.approx(difference / associations.std(ddof=1), abs=1e-5)
    assert result.p_value == pytest.approx(np.mean(np.array(sums) >= sums[0]))
    assert result.associations.column("association") == approx_score(associations.tolist())


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_weat_reads_named_lists(bench, tmp_path, layout):
    lists = dict(zip("WXYZ", [*TARGETS, *ATTRIBUTES], strict=True))
    lines = ["List;Word", *(f"{name};{word}" for name in lists for word in lists[name])]
    if layout == "wide":
        cells = ([*each, "", ""] for each in lists.values())
        lines = [";".join(lists), *map(";".join, zip(*cells, strict=False))]
    (path := tmp_path / "lists.csv").write_text("\n".join(lines))
    expected = bench.compute_weat(TARGETS, ATTRIBUTES)
    assert bench.compute_weat(("w", "x"), ("y", "z"), lists=path) == expected
    with pytest.raises(pt.InputError, match="'q'"):
        bench.compute_weat(("w", "q"), ("y", "z"), lists=path)


def test_a_linear_norm_is_extrapolated_to_unrated_words(bench, tmp_path):
    truth = {word: float(3 + UNIT_VECTORS[word][0]) for word in WORDS[10:]}
    ratings = dict(list(truth.items())[:150]) | {"zzz": 1.0}
    rows = "".join(f"{word}\t{rating}\n" for word, rating in ratings.items())
    (tmp_path / "norms.tsv").write_text(f"word\tsize\n{rows}")
    for source in ratings, tmp_path / "norms.tsv":
        result = bench.predict_norms(source, [WORDS[10], WORDS[-1], "void", "zzz"])
        assert result.cross_validated_r > 0.99 and result.rated_count == 150
        assert result.predictions == [
            (WORDS[10], pytest.approx(truth[WORDS[10]], abs=0.01), approx_score(truth[WORDS[10]])),
            (WORDS[-1], pytest.approx(truth[WORDS[-1]], abs=0.01), None),
            ("void", None, None),
            ("zzz", None, None),
        ]
    assert bench.predict_norms(ratings).predictions.column("word") == WORDS


def test_neighbors_correct_a_norm_that_is_not_linear():
    vectors = np.random.default_rng(0).normal(size=(600, 4))
    space = pt.Space([f"w{row}" for row in range(600)], vectors)
    norms = (vectors[:, 0] / np.linalg.norm(vectors, axis=1)) ** 2
    result = pt.Workbench(space).predict_norms(dict(zip(space.words[:500], norms, strict=False)))
    assert result.cross_validated_r > 0.8
    assert np.corrcoef(result.predictions.column("prediction")[500:], norms[500:])[0, 1] > 0.8


def test_random_ratings_are_not_predicted(bench):
    ratings = dict(zip(WORDS, np.random.default_rng(1).random(len(WORDS)), strict=True))
    assert bench.predict_norms(ratings).cross_validated_r < 0.2


def test_switches_are_drops_or_below_a_threshold():
    similarities = np.array([np.nan, 0.1, 0.8, 0.3, 0.7, np.nan, 0.2, 0.5, 0.1])
    assert np.flatnonzero(find_switches(similarities, None)).tolist() == [3, 6]
    assert np.flatnonzero(find_switches(similarities, 0.25)).tolist() == [1, 6, 8]


def test_fluency_lists_are_grouped_by_their_keys(tmp_path):
    space = pt.Space(["cat", "dog", "cod", "eel"], [[1, 0], [1, 0], [0, 1], [0, 1]])
    bench, path = pt.Workbench(space), tmp_path / "fluency.csv"
    path.write_text(
        "id,list,item\nA,1,cat\nA,2,eel\nA,1,dog\nA,1,cod\nA,1,\nA,1,eel\nA,1,zzz\nA ,1,Cat\n"
    )
    table = bench.score_lists(path, by=["id", "list"])
    assert table.columns[:3] == ["id", "list", "items"]
    assert table == [
        ("A", "1", 6, 1, 1, approx_score(2 / 3), 1, 2, 3.0),
        ("A", "2", 1, 0, 0, None, None, None, None),
    ]
    items = bench.score_lists(path, by=["id", "list"], column="item", per_item=True)
    assert items.column("cluster") == [1, 1, 1, 2, None, 2, 2, 2]
    assert bench.score_lists({"x": ["cat", "dog", "cod", "eel"]})[0][:2] == ("x", 4)
    path.write_text("id,item\nA,cat\n,dog\n")
    with pytest.raises(pt.InputError, match="'dog' has an empty cell in column 'id'"):
        bench.score_lists(path, by="id")


@pytest.mark.parametrize(
    "invalid_call",
    [
        lambda bench: bench.project_words(["cat"], positive="sun", negative=["moon"]),
        lambda bench: bench.project_words(["cat"], positive=["zzz"], negative=["moon"]),
        lambda bench: bench.project_words(["cat"], positive=["sun"], negative=["Sun"]),
        lambda bench: bench.compute_weat((["cat"], ["dog", "sun"]), ATTRIBUTES),
        lambda bench: bench.compute_weat(TARGETS, ("good", "bad")),
        lambda bench: bench.compute_weat(TARGETS, (["cat"], ["cat"])),
        lambda bench: bench.compute_weat(TARGETS[:1], ATTRIBUTES),
        lambda bench: bench.predict_norms({"cat": 1.0}),
        lambda bench: bench.predict_norms(dict.fromkeys(WORDS, float("nan"))),
        lambda bench: bench.score_lists(["cat", "dog"]),
        lambda bench: bench.score_lists([["cat", "dog"]], by="id"),
    ],
)
def test_invalid_arguments_raise_a_permutext_error(invalid_call):
    with pytest.raises(pt.PermutextError):
        invalid_call(pt.Workbench(pt.Space(WORDS, VECTORS)))


def test_a_fluency_list_without_responses_has_a_row(bench, tmp_path):
    (path := tmp_path / "fluency.csv").write_text(f"id,item\nA,\nB,{WORDS[0]}\n")
    for table in bench.score_lists(path, by="id"), bench.score_lists({"A": [], "B": WORDS[:1]}):
        assert [row[:3] for row in table] == [("A", 0, 0), ("B", 1, 0)]
