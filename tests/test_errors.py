import pytest

import permutext as pt


@pytest.mark.parametrize(
    ("word", "expected"),
    [("statse", ["states", "state", "statue"]), ("KINNG", ["king"]), ("xqzw", [])],
)
def test_suggestions_rank_by_edit_distance_and_then_by_frequency(word, expected):
    known = ["the", "status", "states", "state", "king", "stats's", "statue", "stats"]
    assert pt.UnknownWordError.from_vocabulary(word, known).suggestions == expected


def test_an_empty_word_has_no_suggestions():
    assert not pt.UnknownWordError.from_vocabulary("", ["a", "i"]).suggestions
