import numpy as np
import pytest

import permutext as pt
from permutext.search import top_k

WORDS = ["naïve", "a b", *(f"w{index}" for index in range(198))]


@pytest.fixture
def space():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(200, 300)) * 10 ** rng.uniform(-9, 9, (200, 1))
    vectors[5] = 0
    return pt.Space(WORDS, vectors, counts=range(200), tokenizer=pt.Tokenizer(keep_case=True))


@pytest.mark.parametrize("name", ["x.int8", "x.int8.gz"])
def test_values_are_within_half_a_step_at_about_a_quarter_of_the_size(space, tmp_path, name):
    space.export(tmp_path / name)
    loaded = pt.load_space(tmp_path / name)
    assert (loaded.words, loaded.tokenizer) == (WORDS, space.tokenizer)
    assert loaded.counts.tolist() == list(range(200))
    half_steps = np.abs(space.vectors).max(axis=1, keepdims=True) / 254
    assert np.all(np.abs(loaded.vectors - space.vectors) <= 1.001 * half_steps)
    assert (tmp_path / name).stat().st_size < 0.28 * space.vectors.nbytes


def test_queries_use_the_mapped_codes_and_equal_those_on_float32(space, tmp_path, monkeypatch):
    monkeypatch.setattr(top_k, "MIN_QUANTIZED_ENTRIES", 0)
    space.export(tmp_path / "x.int8")
    loaded = pt.load_space(tmp_path / "x.int8")
    expected = pt.Space(WORDS, pt.load_space(tmp_path / "x.int8").vectors)
    for word in WORDS[:5]:
        actual, reference = loaded.neighbors(word), expected.neighbors(word)
        assert actual.column("word") == reference.column("word")
        assert actual.column("score") == pytest.approx(reference.column("score"), abs=1e-6)
    assert loaded.analogy(*WORDS[:3])[0].word == expected.analogy(*WORDS[:3])[0].word
    assert np.array_equal(loaded["w7"], expected["w7"])
    assert "vectors" not in vars(loaded)
    assert not loaded.cosine_index.vectors.codes.flags.owndata


def test_a_truncated_file_is_an_error(space, tmp_path):
    space.export(tmp_path / "x.int8")
    content = (tmp_path / "x.int8").read_bytes()
    for length in (100, 3000, len(content) - 1):
        (tmp_path / "y.int8").write_bytes(content[:length])
        with pytest.raises(pt.InputError, match="truncated"):
            pt.load_space(tmp_path / "y.int8")


def test_texts_are_embedded_as_with_float32(space, tmp_path):
    space.export(tmp_path / "x.int8")
    loaded = pt.load_space(tmp_path / "x.int8")
    expected, texts = pt.Space(WORDS, loaded.vectors, counts=loaded.counts), ["w1 w2", "w2 w9 w9"]
    for spelling in False, True:
        actual, reference = (
            each.embed_texts(texts, spelling=spelling) for each in (loaded, expected)
        )
        np.testing.assert_allclose(actual, reference, atol=1e-3)
    similarities = [pt.Workbench(each).pairs([texts])[0][2] for each in (loaded, expected)]
    assert similarities[0] == pytest.approx(similarities[1], abs=1e-5)
