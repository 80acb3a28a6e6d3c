import random

import pytest

import permutext as pt
from permutext.tokenization.simple_text import split_simple_text

WORDS = "The I a U Mr Dr etc vs No www com http c IT l d unk amp Istanbul x" + " " + "w" * 64


@pytest.mark.parametrize(
    "settings", [{}, {"rules": 1}, {"keep_case": True}, {"language": "tr"}, {"numbers": False}]
)
def test_the_shortcut_equals_the_scanner(settings):
    tokenizer, generator = pt.Tokenizer(**settings), random.Random(0)
    for _ in range(200):
        words = generator.choices(WORDS.split(), k=generator.randint(1, 5))
        text = "".join(word + generator.choice([" ", ", "]) for word in words[1:])
        text += words[0] + generator.choice(["", ".", "?", "!"])
        assert [split_simple_text(text, tokenizer)] == tokenizer.sentences(text)


@pytest.mark.parametrize("settings", [{"phrases": ["new york"]}, {"pretokenized": True}])
def test_other_settings_take_no_shortcut(settings):
    assert split_simple_text("New York.", pt.Tokenizer(**settings)) is None
