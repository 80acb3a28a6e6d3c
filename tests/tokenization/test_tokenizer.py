import pytest

import permutext as pt


def test_case_number_phrase_and_pretokenized_settings_apply():
    text = "In New York City, 12 of 3.5 B2 left New York. York new"
    assert pt.Tokenizer(keep_case=True, numbers=False).words(text)[:6] == [
        *["In", "New", "York", "City", "of", "B2"]
    ]
    phrases = pt.Tokenizer(phrases=["new york", "New  York city", "york york"])
    assert "|".join(phrases.words(text)) == "in|new york city|12|of|3.5|b2|left|new york|york|new"
    assert pt.Tokenizer(pretokenized=True).sentences("Mr. X , 1.\nb") == [
        ["Mr.", "X", ",", "1."],
        ["b"],
    ]


def test_custom_segmenter_is_required_again_after_loading(tmp_path):
    def split(line):
        return line.split("|")

    model = pt.RandomIndexing(tokenizer=split).update(["New York|is\r\nBIG"])
    assert sorted(model.words) == ["big", "is", "new york"]
    model.save(tmp_path / "m")
    with pytest.raises(pt.SettingError, match="segmenter=function"):
        pt.load(tmp_path / "m").update(["a|b"])
    assert pt.load(tmp_path / "m", segmenter=split).update(["is|it"]).count("is") == 2


def test_stored_settings_round_trip():
    tokenizer = pt.Tokenizer(keep_case=True, phrases=["New York"], documents="line")
    assert pt.Tokenizer.from_json(tokenizer.to_json()) == tokenizer


def test_settings_without_a_rules_version_are_version_1():
    stored = pt.Tokenizer(wrapped=False).to_json()
    del stored["rules"], stored["language"]
    tokenizer = pt.Tokenizer.from_json(stored)
    assert tokenizer == pt.Tokenizer(rules=1)
    assert list(tokenizer.get_word_settings()) == ["keep_case", "numbers", "phrases", "segmenter"]


@pytest.mark.parametrize(
    "settings", [{"rules": 3}, {"language": "turkish"}, {"language": "tr", "rules": 1}]
)
def test_invalid_rules_or_language_is_rejected(settings):
    with pytest.raises(pt.SettingError, match=next(iter(settings))):
        pt.Tokenizer(**settings)


def test_models_with_different_rules_cannot_be_added():
    with pytest.raises(pt.ModelError, match=r"rules \(1 and 2\)"):
        pt.RandomIndexing(rules=1) + pt.RandomIndexing()
    with pytest.raises(pt.ModelError, match="rules"):
        pt.RandomIndexing() + pt.RandomIndexing(rules=1)


def test_icu_does_not_see_markup():
    pytest.importorskip("icu4py")
    text = "我爱北京<br/>caf&eacute; &amp; https://example.org/a <unk>"
    words = pt.Tokenizer(segmenter="icu").words(text)
    assert words == pt.Tokenizer(segmenter="icu").words("我爱北京 café")
    assert "amp" in pt.Tokenizer(segmenter="icu", rules=1).words(text)
