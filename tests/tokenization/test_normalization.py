import random
import unicodedata

import pytest
from hypothesis import given
from token_helpers import TEXTS, scan_documents

import permutext as pt
from permutext.tokenization.normalization import build_word_table, hash_words, normalize_words


@given(TEXTS)
def test_composed_and_decomposed_text_agree(text):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert scan_documents([composed]) == scan_documents([decomposed])


@pytest.mark.parametrize("settings", [{}, {"keep_case": True}, {"rules": 1}, {"language": "tr"}])
def test_bulk_normalization_equals_normalize(settings):
    tokenizer, rng = pt.Tokenizer(**settings), random.Random(0)
    characters = [chr(point) for point in range(1, 0x980)]
    words = characters + ["".join(rng.choices(characters, k=3)) for _ in range(5000)]
    words += [first + second for first in "aEиاα" for second in characters]
    result = hash_words(normalize_words(build_word_table(words).text, tokenizer)).to_strings()
    assert result == [tokenizer.normalize(word) for word in words]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"language": "tr-TR"}, ["ışık", "insanlar"]),
        ({}, ["işık", "insanlar"]),
        ({"rules": 1}, ["işık", "i\u0307nsanlar"]),
    ],
)
def test_turkish_casing_depends_on_language(settings, expected):
    assert pt.Tokenizer(**settings).words("Işık İnsanlar") == expected


def test_turkish_text_without_a_language_logs_a_warning(caplog):
    turkish = "Işık kapıdan girer ve çocuklar sabah erken uyanır. " * 10
    pt.Tokenizer(language="tr").words(turkish)
    pt.Tokenizer().words("They drove from the coast to Diyarbakır in one long day last May. " * 10)
    assert not caplog.text
    pt.Tokenizer().words(turkish)
    assert "--language tr" in caplog.text
