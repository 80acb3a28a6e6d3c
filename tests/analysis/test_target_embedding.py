"""A target's vector is the one that training would have given it as a word."""

import numpy as np
import pytest

import permutext as pt


@pytest.mark.parametrize(
    "settings", [{}, {"stop_words": ["the"]}, {"contexts": "documents"}, {"order": "direction"}]
)
def test_a_word_gets_its_own_raw_sum(documents, settings):
    model = pt.RandomIndexing(512, refine=False, **settings).update(documents)
    vector = pt.CorpusAnalysis(model, documents).embed_target("Birdb")
    np.testing.assert_array_equal(vector, model.vector("birdb"))


def test_a_phrase_gets_the_sum_of_the_joined_word():
    texts = ["we fed a guinea pig some hay today", "guinea pig", "a pig in guinea. Pig"]
    plain = pt.RandomIndexing(512, refine=False).update(texts)
    joined = pt.RandomIndexing(512, refine=False, phrases=["guinea pig"]).update(texts)
    vector = pt.CorpusAnalysis(plain, texts).embed_target("guinea pig")
    np.testing.assert_array_equal(vector, joined.vector("guinea pig"))


def test_a_new_word_lands_in_the_coordinates_of_the_model(model, documents, analysis):
    assert analysis.embed_target("shipa") @ model.space()["shipa"] > 0.95
    renamed = pt.CorpusAnalysis(model, [text.replace("shipa", "ketch") for text in documents])
    assert renamed.find_target_neighbors("ketch", 1)[0].word.startswith("ship")
    assert "shipa" not in analysis.find_target_neighbors("shipa").column("word")


def test_targets_without_a_vector_are_errors(model, documents, analysis):
    with pytest.raises(pt.UnknownWordError, match="does not occur in the corpus"):
        analysis.embed_target("shipaa")
    with pytest.raises(pt.InputError, match="only in contexts"):
        pt.CorpusAnalysis(model, ["alone"]).embed_target("alone")
    with pytest.raises(pt.ModelError, match="Random Indexing"):
        pt.CorpusAnalysis(pt.preset("hal").update(documents), documents).embed_target("shipa")


@pytest.mark.parametrize("options", [{"center": False}, {}, {"refine": True, "size": 8}])
def test_beagle_gives_a_word_its_own_vector(documents, options):
    model = pt.preset("beagle", dimensions=64).update(documents[:20])
    analysis = pt.CorpusAnalysis(model, documents[:20], **options)
    expected = analysis.space["birdb"]
    tolerance = 4e-3 if options.get("refine") else 1e-4  # Refined vectors are rounded to int8.
    np.testing.assert_allclose(analysis.embed_target("birdb"), expected, atol=tolerance)


def test_beagle_gives_a_phrase_the_vector_of_the_joined_word():
    texts = ["we fed a guinea pig hay", "guinea pig eats", "a pig in guinea"]
    plain, joined = (pt.Beagle(64, phrases=each).update(texts) for each in ([], ["guinea pig"]))
    vector = pt.CorpusAnalysis(plain, texts).embed_target("guinea pig")
    np.testing.assert_allclose(vector, joined.space()["guinea pig"], atol=1e-5)


def test_beagle_embeds_a_target_outside_its_fixed_vocabulary():
    texts = ["we fed a guinea pig hay", "guinea pig eats", "a pig in guinea"]
    limited, full = (pt.Beagle(64, vocabulary=each).update(texts) for each in (["pig"], None))
    for target in "hay", "guinea pig":
        actual, expected = (
            pt.CorpusAnalysis(m, texts).embed_target(target) for m in (limited, full)
        )
        np.testing.assert_array_equal(actual, expected)
    assert limited.space().words == ["pig"]
