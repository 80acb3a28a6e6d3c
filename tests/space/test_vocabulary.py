"""Word lookup follows the casing, tags and key types of the provided vectors."""

import numpy as np
import pytest

import permutext as pt


def make_space(words, **options):
    return pt.Space(words, np.eye(len(words)), **options)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Straße", "straße"),
        ("STRASSE", "straße"),
        ("Maße", "maße"),
        ("Masse", "masse"),
        ("obama", "Obama"),
        ("OBAMA", "OBAMA"),
        ("BUSH", "bush"),
        ("Bush", "Bush"),
        ("ΟΔΌΣ", "οδός"),
        ("don't", "don’t"),
        ("café", "cafe\u0301"),
    ],
)
def test_a_query_finds_the_closest_casing(query, expected):
    words = ["Bush", "straße", "masse", "maße", "Obama", "OBAMA", "bush", "οδός", "don’t", "café"]
    assert words[make_space(words).index(query)] == expected


def test_keep_case_does_not_match_another_case():
    space = make_space(["Obama", "bush"], tokenizer=pt.Tokenizer(keep_case=True))
    assert "obama" not in space and "Bush" not in space


@pytest.mark.parametrize(
    "key", ["cat_NOUN", "cat|NOUN", "cat-n", "cat.n.01", "/c/en/cat", "/c/en/cat/n", "en_cat"]
)
def test_tagged_and_prefixed_keys_are_suggested_first(key):
    with pytest.raises(pt.UnknownWordError) as raised:
        make_space(["category_NOUN", "cat_food", "cap", key])["Cat"]
    assert raised.value.suggestions == [key, "cat_food", "cap"]


def test_integer_keys_are_their_decimal_strings(tmp_path):
    space = pt.Space(np.array([30, 10, 20]), [[1, 0], [1, 0.1], [0, 1]])
    assert space.words == ["30", "10", "20"]
    assert 10 in space and "10" in space and 11 not in space and 1.5 not in space
    assert np.array_equal(space[[10, "20"]], space.vectors[1:])
    assert space.neighbors(10, among=[20, 30]) == space.neighbors("10")
    space.export(tmp_path / "nodes.vec")
    assert pt.load_space(tmp_path / "nodes.vec").words == space.words


@pytest.mark.parametrize("key", [1.0, None, b"cat", ("a", "b"), True])
def test_other_keys_are_rejected_by_name(key):
    with pytest.raises(pt.SettingError) as raised:
        make_space(["dog", key])
    assert repr(key) in str(raised.value)
