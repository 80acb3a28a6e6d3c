from collections import Counter
from itertools import pairwise

import beagle_definition as definition
import numpy as np
import pytest
from definitions import generate_sentences

import permutext as pt
from permutext import algebra

TEXTS = [
    *["Martin Luther King spoke today."] * 6,
    *["The old king died."] * 3,
    *["Then Martin Smith spoke."] * 2,
    *(f"Word{a} word{b} word{a}{b}." for a in "abcdefgh" for b in "ijklmnop"),
]


@pytest.fixture(scope="module", params=["convolution", "permutation"])
def model(request):
    return pt.Beagle(binding=request.param).update(TEXTS)


@pytest.mark.parametrize("ranking", ["association", "cosine"])
def test_neighbours_and_gaps_are_decoded(model, ranking):
    assert model.before("King", 2, ranking=ranking).column("word") == ["luther", "old"]
    assert model.after("king", 2, ranking=ranking).column("word") == ["spoke", "died"]
    assert model.fill("Martin _ King", ranking=ranking)[0].word == "luther"
    assert model.fill("the old _", ranking=ranking)[0].word == "king"


def test_a_word_that_fits_the_whole_phrase_beats_a_frequent_one_that_fits_part(model):
    assert model.fill("_ smith spoke")[0].word == "martin"


def test_association_is_near_the_dice_coefficient(model):
    assert model.before("king")[0].score == pytest.approx(2 * 6 / (6 + 9), abs=0.1)
    assert model.fill("martin _ king")[0].score == pytest.approx(2 * 6 / (6 + 8), abs=0.1)
    assert model.after("today") == []


def test_cosines_equal_the_definition(model):
    memory, words = model.vector("king", "order"), ["the", "old", "king", "died"]
    vectors = [model.environment_vector(word) for word in words]
    if model.settings.binding == "convolution":
        left, right = model.permutations
        noisy = algebra.correlate(model.placeholder[left], memory)[np.argsort(right)]
        probe = definition.sum_ngrams(vectors, 2, model.placeholder, model.permutations, 7)
    else:
        noisy, probe = np.roll(memory, -1), definition.sum_rotations(vectors, 2, 7)
    after = dict(model.after("king", ranking="cosine"))["died"]
    assert after == pytest.approx(algebra.CleanupMemory([noisy]).cosines(vectors[3])[0], abs=1e-5)
    filled = dict(model.fill("the old _ died", ranking="cosine", method="resonance"))["king"]
    assert filled == pytest.approx(algebra.CleanupMemory([probe]).cosines(memory)[0], abs=1e-5)


def test_only_permutation_binding_decodes_nonadjacent_offsets(model):
    if model.settings.binding == "permutation":
        assert model.at("king", -2)[0].word == "martin"
    with pytest.raises(pt.ModelError):
        model.at("king", 7 if model.settings.binding == "permutation" else 2)
    with pytest.raises(pt.UnknownWordError):
        model.fill("martian _ king")


def test_normalized_model_is_decoded():
    model = pt.Beagle(normalize=True).update(TEXTS)
    assert model.before("king")[0].word == model.fill("martin _ king")[0].word == "luther"


@pytest.mark.parametrize("preset", ["beagle", "beagle-rp"])
def test_commands_accept_a_beagle_model(cli, tmp_path, preset):
    corpus, path, words = tmp_path / "corpus.txt", tmp_path / "m.ptx", tmp_path / "words.tsv"
    corpus.write_text("\n".join(TEXTS), encoding="utf-8")
    assert cli("vocabulary", corpus, "--min-count", 2, "-o", words).status == 0
    flags = "--preset", preset, "--max-ngram", 3, "--stop-words", 2, "--vocabulary", words
    assert cli("train", corpus, "-o", path, *flags).status == 0
    assert cli("update", path, corpus, "--allow-duplicates").status == 0
    assert cli("before", path, "king", "-n", 1).out.split()[2] == "luther"
    assert cli("fill", path, "martin _ king", "-n", 1).out.split()[2] == "luther"
    assert cli("neighbors", path, "luther").status == cli("info", path).status == 0
    assert pt.load(path).count("king") == 18


@pytest.fixture(scope="module")
def crowded_sentences():
    """Zipf-distributed text, in which the frequent word "w5" also fills two phrases."""
    sentences = generate_sentences(0, 6000, 1500)
    frequent = Counter(word for words in sentences for word in words).most_common(6)[-1][0]
    sentences = [["w5" if word == frequent else word for word in words] for words in sentences]
    return sentences + [["martin", "luther", "w5", "jr"], ["w5", "midas", "touch"]] * 5


@pytest.fixture(scope="module", params=["convolution", "permutation"])
def crowded_model(request, crowded_sentences):
    return pt.Beagle(512, binding=request.param, context=False).update(crowded_sentences)


@pytest.mark.parametrize("phrase", ["martin luther _ jr", "luther _", "_ midas touch"])
def test_decoding_finds_a_frequent_answer_that_resonance_misses(crowded_model, phrase):
    assert "w5" not in crowded_model.fill(phrase, method="resonance").column("word")
    assert crowded_model.fill(phrase, method="decoding").column("word") == ["w5"]
    assert crowded_model.fill(phrase).column("word") == ["w5"]


def test_resonance_finds_a_rare_answer_that_decoding_misses(crowded_model):
    assert "midas" not in crowded_model.fill("w5 _", 99, method="decoding").column("word")
    assert "midas" in crowded_model.fill("w5 _", 99, method="resonance").column("word")
    assert "midas" in crowded_model.after("w5", 99).column("word")


@pytest.mark.parametrize("ranking", ["association", "cosine"])
def test_listed_words_did_occur_there(crowded_model, crowded_sentences, ranking):
    pairs = {pair for words in crowded_sentences for pair in pairwise(words)}
    listed = [
        (word, following)
        for word in crowded_model.words[:40]
        for following in crowded_model.after(word, ranking=ranking).column("word")
    ]
    assert len(listed) > 120
    assert sum(pair in pairs for pair in listed) >= 0.98 * len(listed)


def test_an_empty_answer_is_explained(crowded_model, caplog):
    assert crowded_model.fill("jr _") == []
    assert "'jr _'" in caplog.text and "above the noise of 512 dimensions" in caplog.text


def test_each_term_decodes_to_the_word_that_it_encodes(model):
    binding, words = model._binding, dict(zip((-2, -1, 0, 1, 2), "abcde", strict=True))
    vectors = {offset: model.environment_vector(word) for offset, word in words.items()}
    phrase = {offset: vector for offset, vector in vectors.items() if offset}
    for term in binding.list_terms(phrase):
        for focus in term:
            shifted = {offset - focus: vector for offset, vector in vectors.items()}
            shifted_term = tuple(offset - focus for offset in sorted((*term, 0)) if offset != focus)
            memory = binding.encode_term(shifted, shifted_term)
            assert np.allclose(binding.decode_term(phrase, term, focus, memory), vectors[0])


def test_decoding_follows_updates_and_respects_min_count():
    model = pt.Beagle(256, min_count=3).update(["old king"] * 3 + ["young king"] * 2)
    assert model.before("king").column("word") == ["old"]
    assert model.update(["young king"] * 5).before("king").column("word") == ["young", "old"]


def test_presets_center_their_vectors_unless_another_method_is_chosen():
    model = pt.preset("beagle", dimensions=32, min_count=1).update(TEXTS)
    assert model.space().description["centered"]
    assert np.allclose(model.space(refine=False)["king"], model.vector("king"), atol=1e-6)
    for options in {"refine": False}, {"refine": True}, {"weighting": "sign"}, {"center": False}:
        assert not pt.preset("beagle", **options).space_config.center
