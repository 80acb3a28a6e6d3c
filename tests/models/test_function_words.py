import pytest

import permutext as pt

GERMAN = ["Der Hund und die Katze sind nicht im Haus."]


@pytest.mark.parametrize("name", ["beagle", "beagle-rp"])
def test_beagle_presets_stop_function_words_and_not_frequent_content_words(name):
    model = pt.preset(name, dimensions=8).update(iter(["war water lincoln of the"] * 9))
    assert {"the", "of", "isn't"} <= set(model.settings.stop_words)
    assert not {"war", "water", "lincoln"} & set(model.settings.stop_words)
    assert len(model.settings.stop_words) == 174


@pytest.mark.parametrize(
    ("language", "word"), [("de", "und"), ("de-AT", "dass"), ("nb", "ikke"), ("ru", "что")]
)
def test_language_selects_the_list(language, word):
    stop_words = pt.preset("beagle", language=language).settings.stop_words
    assert word in stop_words and "the" not in stop_words


def test_a_language_without_a_list_stops_nothing_and_warns(caplog):
    assert pt.preset("beagle", language="hi").settings.stop_words == ()
    assert "no list of function words for language 'hi'" in caplog.text


@pytest.mark.parametrize(("language", "warns"), [(None, True), ("de", False)])
def test_text_in_another_language_is_reported(language, warns, caplog):
    pt.preset("beagle", dimensions=8, language=language).update(GERMAN * 1200)
    assert ("train again with --language" in caplog.text) == warns


def test_the_list_is_stored_and_selectable_on_the_command_line(cli, tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text(GERMAN[0], encoding="utf-8")
    flags = "--preset", "rpm", "--stop-words", "function-words", "--language", "de"
    assert cli("train", corpus, "-o", tmp_path / "m", *flags).status == 0
    assert "und" in pt.load(tmp_path / "m").info()["settings"]["stop_words"]
