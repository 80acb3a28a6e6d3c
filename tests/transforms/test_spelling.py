"""Affix rules against their definition, and what the blend does and does not move."""

from collections import defaultdict
from itertools import combinations, product

import numpy as np
import pytest

import permutext as pt
from permutext.linalg.normalization import normalize_rows
from permutext.transforms.affix_rules import find_rule_pairs
from permutext.transforms.spelling import blend_relatives

STEMS = ["".join(letters) for letters in product("bdя", "aeo", "kl\U0001f600", "iu", "mn")]


def find_rules_by_definition(words, max_length, min_stem):
    """Return the set of pairs of each rule."""
    rules = defaultdict(set)
    for (i, a), (j, b) in combinations(enumerate(words), 2):
        split = max(n for n in range(min(len(a), len(b)) + 1) if a[:n] == b[:n])
        if split >= min_stem and max(len(a), len(b)) - split <= max_length:
            rules[frozenset([a[split:], b[split:]])].add(frozenset([i, j]))
    return {frozenset(pairs) for pairs in rules.values() if len(pairs) >= 10}


@pytest.mark.parametrize("seed", range(3))
def test_rule_pairs_equal_their_definition(seed):
    forms = list(map("".join, product(["", "un"], STEMS[:40], ["", "s", "ed", "er", "ational"])))
    words = np.random.default_rng(seed).choice(forms, 250, replace=False).tolist()
    expected = find_rules_by_definition(words, 6, 3)
    expected |= find_rules_by_definition([word[::-1] for word in words], 5, 4)
    pairs, actual, changes = find_rule_pairs(words), defaultdict(set), defaultdict(set)
    for first, second, rule in zip(*(array.tolist() for array in pairs), strict=True):
        actual[rule].add(frozenset([first, second]))
        changes[rule].add(len(words[second]) - len(words[first]))
    assert len(expected) > 5
    assert set(map(frozenset, actual.values())) == expected
    assert all(len(change) == 1 for change in changes.values())  # Pairs have one direction.


@pytest.fixture(scope="module")
def lexicon():
    """Stems, rare plurals that are noisy copies with an offset, and unrelated forms in -el."""
    rng = np.random.default_rng(0)
    stems, unrelated, noise = (normalize_rows(rng.normal(size=(len(STEMS), 200))) for _ in range(3))
    true_plurals = normalize_rows(stems + 0.5 * np.eye(200)[0])
    plurals = true_plurals + 1.5 * noise
    plurals[0] = noise[0] - (noise[0] @ stems[0]) * stems[0]  # a false pair, like "new" and "news"
    vectors = normalize_rows(np.vstack([stems, plurals, unrelated])).astype(np.float32)
    words = [stem + suffix for suffix in ("", "s", "el") for stem in STEMS]
    blended = blend_relatives(words, np.repeat([2000, 6, 6], len(STEMS)), vectors)
    return vectors.reshape(3, -1, 200), blended.reshape(3, -1, 200), true_plurals


def test_a_rare_inflection_moves_towards_its_true_vector(lexicon):
    before, after, true_plurals = lexicon
    gains = np.vecdot(after[1] - before[1], true_plurals)[1:]
    assert gains.min() > 0.1
    assert np.vecdot(before, after).min() > 0.8  # No word is replaced by its relatives.
    np.testing.assert_allclose(np.linalg.norm(after, axis=2), 1, rtol=1e-5)


def test_neither_a_lookalike_nor_a_false_pair_moves(lexicon):
    before, after, _ = lexicon
    np.testing.assert_allclose(after[2], before[2], atol=1e-6)
    np.testing.assert_allclose(after[:2, 0], before[:2, 0], atol=1e-6)


@pytest.mark.parametrize("texts", [["a"], ["a b"], ["kings rule kingdoms", "the king rules"]])
def test_a_corpus_without_rules_keeps_its_vectors(texts):
    model = pt.RandomIndexing().update(texts)
    assert not model.space().description["spelling"]
    np.testing.assert_allclose(model.space(spelling=True).vectors, model.space().vectors, atol=1e-6)


def test_a_guess_is_made_only_on_request_and_only_from_like_words():
    space = pt.Space(["kingdom", "kitchen", "kings"], np.eye(3), counts=[50, 40, 30])
    assert space.neighbors(space.guess("Kingdoms"), 1)[0].word == "kingdom"
    assert np.linalg.norm(space.guess("kingdoms")) == pytest.approx(1)
    assert "kingdoms" not in space
    for word in ["zebra", "k", ""]:
        with pytest.raises(pt.UnknownWordError, match="spelled"):
            space.guess(word)
