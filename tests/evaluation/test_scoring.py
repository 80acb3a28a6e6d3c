import math

import numpy as np
import pytest
from scipy import sparse, stats

from permutext.errors import SettingError
from permutext.evaluation import evaluate, evaluate_many, read_test
from permutext.evaluation.items import ItemSet
from permutext.evaluation.norm_regression import fit_norms
from permutext.space.space import Space

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WS353 = read_test("ws353")
WORDS = sorted({word.lower() for pair in WS353.items for word in pair})


def make_random_space(seed, words=WORDS):
    return Space(words, np.random.default_rng(seed).normal(size=(len(words), 4)))


def make_random_items(word_count, item_count=300):
    rng = np.random.default_rng(0)
    return [rng.choice(WORDS[:12], word_count, replace=False).tolist() for _ in range(item_count)]


@pytest.mark.parametrize("unknown", ["skip", "wrong"])
def test_ratings_equal_scipy_on_the_pairs_scored(unknown):
    space = make_random_space(0, WORDS[40:])
    pairs = [
        (space.similarity(a, b) if a in space and b in space else None, rating)
        for (a, b), rating in zip(WS353.items, WS353.ratings, strict=True)
    ]
    known = [pair for pair in pairs if pair[0] is not None]
    scored = known if unknown == "skip" else [(cosine or 0, rating) for cosine, rating in pairs]
    expected = stats.spearmanr(scored, alternative="greater")
    result = evaluate(space, unknown=unknown)
    assert (result.score, result.p_value) == pytest.approx(tuple(expected), abs=1e-4)
    assert result.interval[0] < result.score < result.interval[1]
    assert (result.coverage, result.scored, result.items) == (len(known) / 353, len(scored), 353)
    assert {word.lower() for word in result.unknown_words} == set(WORDS[:40])


def test_synonyms_equal_their_definition_with_any_number_of_choices():
    space, items = make_random_space(0), make_random_items(5) + make_random_items(7)
    correct = sum(
        all(space.similarity(stem, answer) > space.similarity(stem, other) for other in others)
        for stem, answer, *others in items
    )
    result = evaluate(space, ItemSet("test", "synonyms", items))
    expected = stats.binomtest(correct, 600, (1 / 4 + 1 / 6) / 2, alternative="greater")
    assert (result.score, result.p_value) == pytest.approx((correct / 600, expected.pvalue))


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("item", ["stem same scaled far", "stem scaled same far", "zero same far"])
def test_a_tie_is_not_correct(convert, item):
    vectors = convert([[1, 2, 3], [0.1, 0.3, 0.7], [0.3, 0.9, 2.1], [-1, 0, 0], [0, 0, 0]])
    space = Space(["stem", "same", "scaled", "far", "zero"], vectors)
    assert evaluate(space, ItemSet("test", "synonyms", [item.split()])).score == 0


def test_an_unknown_word_skips_a_question_or_makes_it_wrong():
    space = Space(["big", "large", "wet"], [[1, 0], [1, 0.1], [0, 1]])
    test = ItemSet("test", "synonyms", [["Big", "large", "wet"], ["big", "large", "zzz"]])
    skipped, wrong = evaluate(space, test), evaluate(space, test, unknown="wrong")
    assert (skipped.score, skipped.scored, skipped.coverage) == (1, 1, 0.5)
    assert (wrong.score, wrong.scored, wrong.coverage) == (0.5, 2, 0.5)


def test_analogies_equal_gensim_by_section(tmp_path):
    vectors = pytest.importorskip("gensim.models").KeyedVectors(4)
    space = make_random_space(0, WORDS[:11])
    vectors.add_vectors(space.words, space.vectors)
    lines = [" ".join(item) for item in make_random_items(4)]
    path = tmp_path / "analogies.txt"
    path.write_text("\n".join([": one", *lines[:100], ": two", *lines[100:]]))
    score, sections = vectors.evaluate_word_analogies(str(path))
    result = evaluate(space, path)
    assert result.score == score > 0
    for section in sections[:-1]:
        section_result, correct = result.sections[section["section"]], len(section["correct"])
        assert (section_result.scored, section_result.score) == (
            correct + len(section["incorrect"]),
            correct / section_result.scored,
        )
    assert result.table().column("section") == [None, "one", "two"]


def test_analogies_ignore_case_as_gensim_does(tmp_path):
    vectors = pytest.importorskip("gensim.models").KeyedVectors(4)
    space = make_random_space(0, [*WORDS[:12], *map(str.title, WORDS[:12])])
    vectors.add_vectors(space.words, space.vectors)
    path = tmp_path / "analogies.txt"
    path.write_text("\n".join([": one", *map(" ".join, make_random_items(4))]))
    assert evaluate(space, path).score == vectors.evaluate_word_analogies(str(path))[0] > 0


def test_norms_score_the_correlation_of_held_out_predictions():
    reference_space, values = make_random_space(0), np.random.default_rng(5).normal(size=len(WORDS))
    values += 4 * reference_space.get_unit_vectors(range(len(reference_space)))[:, 0]
    test = ItemSet("test", "norms", [[word] for word in [*WORDS, "zzz"]], [*values, 0])
    comparison = evaluate_many({"good": reference_space, "random": make_random_space(1)}, test)
    result, predictions = (
        comparison.results["good"],
        fit_norms(reference_space, WORDS, values).cross_validated,
    )
    assert result.score == pytest.approx(stats.pearsonr(values, predictions).statistic)
    assert 0.85 < result.interval[0] < result.score < result.interval[1] < 0.93
    assert (result.measure, result.scored) == ("pearson", len(WORDS))
    assert comparison.differences[0].p_value < 0.001 < 0.05 < comparison.results["random"].p_value


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_associations_rank_among_the_candidates_that_all_spaces_know(convert):
    space = Space(WORDS, convert(make_random_space(0).vectors))
    items, shared = make_random_items(2, 40), WORDS[:30]
    ranks = [
        space.neighbors(cue, 30, among=shared).column("word").index(associate) + 1
        for cue, associate in items
    ]
    test = ItemSet("test", "associations", items, candidates=WORDS[:60])
    result = evaluate_many({"a": space, "b": make_random_space(1, shared)}, test).results["a"]
    assert result.score == pytest.approx(np.mean(1 / np.array(ranks)))
    assert result.details == {"median_rank": np.median(ranks), "candidates": 30}
    assert result.p_value > 0.01


def test_a_tied_associate_ranks_last():
    test = ItemSet("test", "associations", [WORDS[:2]], candidates=WORDS[:5])
    assert evaluate(Space(WORDS[:5], np.zeros((5, 2))), test).score == 1 / 4


def test_categories_score_the_purity_of_the_clusters():
    categories = np.arange(30) % 3
    vectors = np.eye(3)[categories] + np.random.default_rng(0).normal(0, 0.05, (30, 3))
    vectors[0] = vectors[1]  # one word lies in another category's cluster
    items = [[word] for word in WORDS[:31]]
    test = ItemSet("test", "categories", items, categories=[*map(str, categories), "0"])
    result = evaluate(Space(WORDS[:30], vectors), test)
    assert (result.measure, result.score, result.p_value) == ("purity", 29 / 30, 1 / 2001)
    assert evaluate(Space(WORDS[:30], vectors), test, unknown="wrong").score == 29 / 31
    assert evaluate(make_random_space(0), test).p_value > 0.05


def test_side_by_side_uses_the_items_that_all_know():
    spaces = {"a": make_random_space(0, WORDS[40:]), "b": make_random_space(1, WORDS[:-40])}
    comparison = evaluate_many(spaces | {"copy": spaces["a"]})
    for name, space in spaces.items():
        shared = evaluate(Space(WORDS[40:-40], [space[word] for word in WORDS[40:-40]]))
        result = comparison.results[name]
        assert (result.score, result.scored) == (pytest.approx(shared.score), shared.scored)
        assert result.coverage == evaluate(space).coverage
    difference, zero, _ = comparison.differences
    assert difference.score == comparison.results["a"].score - comparison.results["b"].score
    assert (zero.second, zero.score, zero.interval, zero.p_value) == ("copy", 0, (0, 0), 1)
    assert comparison.table().column("model") == ["a", "b", "copy", "a - b", "a - copy", "b - copy"]


def test_a_true_difference_on_ratings_is_significant():
    reference_space = make_random_space(0)
    test = ItemSet(
        "test", "ratings", WS353.items, [reference_space.similarity(*p) for p in WS353.items]
    )
    (difference,) = evaluate_many(
        {"good": reference_space, "bad": make_random_space(1)}, test
    ).differences
    assert (
        difference.p_value
        < 0.001
        < difference.interval[0]
        < difference.score
        < difference.interval[1]
    )


def test_accuracies_are_compared_by_mcnemars_test():
    items, spaces = make_random_items(3), {"a": make_random_space(0), "b": make_random_space(1)}
    a, b = (
        np.array([space.similarity(s, x) > space.similarity(s, y) for s, x, y in items])
        for space in spaces.values()
    )
    (difference,) = evaluate_many(spaces, ItemSet("test", "synonyms", items)).differences
    expected = stats.binomtest(int(sum(a > b)), int(sum(a != b))).pvalue
    assert (difference.score, difference.p_value) == pytest.approx((a.mean() - b.mean(), expected))


@pytest.mark.parametrize(
    ("space", "test", "note"),
    [
        (make_random_space(0, ["zzz"]), WS353, "unknown word"),
        (
            make_random_space(0, ["zzz"]),
            ItemSet("test", "synonyms", make_random_items(5)),
            "unknown word",
        ),
        (
            make_random_space(0, ["zzz"]),
            ItemSet("test", "analogies", make_random_items(4)),
            "unknown word",
        ),
        (make_random_space(0, ["love", "sex"]), WS353, "too few"),
        (make_random_space(0), ItemSet("test", "norms", [["love"], ["cat"]], [1, 2]), "too few"),
        (make_random_space(0), ItemSet("test", "ratings", WS353.items, [1] * 353), "same rating"),
        (Space(WORDS, np.zeros((len(WORDS), 3))), WS353, "same cosine"),
        (Space(WORDS, np.outer(range(1, len(WORDS) + 1), [0.1, 0.7])), WS353, "same cosine"),
    ],
)
def test_an_undefined_score_is_nan_with_a_reason(space, test, note):
    comparison = evaluate_many({"a": space, "b": space}, test)
    for result in evaluate(space, test), comparison.results["a"], comparison.differences[0]:
        assert all(map(math.isnan, [result.score, result.p_value, *result.interval]))
    assert note in comparison.results["a"].note


def test_invalid_arguments_are_named():
    with pytest.raises(SettingError, match="unknown must be one of skip, wrong"):
        evaluate(make_random_space(0), unknown="guess")
    with pytest.raises(SettingError, match="by name"):
        evaluate_many([make_random_space(0)])
    with pytest.raises(SettingError, match=r"a model.* not a dict"):
        evaluate({})
    with pytest.raises(SettingError, match="source must be a path"):
        evaluate(make_random_space(0), [("cat", "dog", 1)])
