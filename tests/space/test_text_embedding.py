"""Text vectors equal their plain definition."""

import collections
import itertools

import numpy as np
import pytest
from scipy.sparse import csr_array
from workbench_reference import (
    COUNTS,
    VECTORS,
    WORDS,
    compute_vector,
)

import permutext as pt
from permutext.space.token_sequences import tokenize_texts
from permutext.tokenization import pipeline


@pytest.fixture(params=[np.asarray, csr_array], ids=["dense", "sparse"])
def space(request):
    return pt.Space(WORDS, request.param(VECTORS), counts=COUNTS)


def test_text_vectors_are_weighted_sums_of_unit_vectors(space):
    texts = ["The cat.\n\nThe dog!", "", "zzz", ["new york", "sun"]]
    for weighting in ("frequency", "sum"):
        actual = space.embed_texts(texts, weighting=weighting, normalize=False)
        weighted = weighting == "frequency"
        last = compute_vector("new york", weighted) + compute_vector("sun", weighted)
        expected = [compute_vector("the cat the dog", weighted), np.zeros(8), np.zeros(8), last]
        np.testing.assert_allclose(actual, expected, atol=1e-6)
        units = space.embed_texts(iter(texts), weighting=weighting)
        assert units.dtype == np.float32
        np.testing.assert_allclose(units, pt.algebra.normalize(expected), atol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [{}, {"documents": "line"}, {"phrases": ["a b"]}, {"pretokenized": True}, {"segmenter": list}],
)
def test_texts_split_together_as_they_do_alone(settings, monkeypatch):
    monkeypatch.setattr(pipeline, "CHUNK_BYTES", 1 << 15)
    tokenizer, rng = pt.Tokenizer(**settings), np.random.default_rng(0)
    parts = ["a", "b", " ", "\n", "\n\n", ".", "\0", "É", "熊"]
    texts = ["".join(rng.choice(parts, size)) for size in [0, 1, 0, 40_000, *range(30), 0]]
    assert list(tokenize_texts(tokenizer, texts)) == [tokenizer.words(text) for text in texts]


def test_the_result_does_not_depend_on_batches_or_threads(space, monkeypatch):
    rng = np.random.default_rng(0)
    texts = [list(rng.choice(WORDS, size % 5)) for size in range(40)]
    texts[::3] = map(" ".join, texts[::3])
    expected = np.concatenate([space.embed_texts([text]) for text in texts])
    monkeypatch.setattr("permutext.space.text_embedding.TEXTS_PER_TASK", 7)
    with pt.limits(threads=3):
        assert np.array_equal(space.embed_texts(texts), expected)
    assert space.embed_texts([]).shape == (0, 8)


@pytest.mark.parametrize("texts", ["one text", [None], [["a", 1.5]], [3]])
def test_what_is_not_a_list_of_texts_is_rejected(space, texts):
    with pytest.raises(pt.PermutextError):
        space.embed_texts(texts)


def test_texts_find_the_words_of_a_cased_space():
    space = pt.Space(["Obama", "Paris", "Bush", "bush"], np.eye(4), counts=[1] * 4)
    vectors = space.embed_texts(["Obama Paris", "obama PARIS", "Bush", "a bush"])
    assert (vectors > 0).tolist() == [[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    assert pt.Workbench(space).pairs([("Obama Paris", "Paris Bush")])[0][2] == pytest.approx(0.5)
    model = pt.RandomIndexing(size=4).update([["Obama", "visited", "Paris"]] * 3)
    assert model.space().embed_texts(["Obama Paris"]).any()


@pytest.fixture(scope="module")
def counted_space():
    speeches = itertools.islice(pt.read(pt.SPEECHES), 5)
    counts = collections.Counter(pt.Tokenizer().words(" ".join(speeches)))
    words, counts = zip(*counts.most_common(), strict=True)
    return pt.Space(words, np.random.default_rng(0).normal(size=(len(words), 64)), counts=counts)


def test_a_file_ordered_by_frequency_keeps_its_weighting(counted_space, tmp_path, caplog):
    counted_space.export(tmp_path / "vectors.bin")
    space = pt.load_space(tmp_path / "vectors.bin")
    texts = ["the history of the war", "the security of the people"]
    cosines = (space.embed_texts(texts) * counted_space.embed_texts(texts)).sum(axis=1)
    assert cosines.min() > 0.9 and "unweighted" not in caplog.text
    assert space.counts is None
    with pytest.raises(pt.ModelError, match="no word counts"):
        space.neighbors("war", frequency=(1, None))


@pytest.mark.parametrize("order", ["alphabetical", "shuffled", "reversed"])
def test_other_orders_are_unweighted_with_one_warning(counted_space, order, caplog):
    words = {
        "alphabetical": sorted(counted_space.words),
        "shuffled": np.random.default_rng(0).permutation(counted_space.words),
        "reversed": counted_space.words[::-1],
    }[order]
    space, texts = pt.Space(words, counted_space[words]), ["the history of the war"]
    for _ in range(2):
        assert np.array_equal(space.embed_texts(texts), space.embed_texts(texts, weighting="sum"))
    assert caplog.text.count("Texts are unweighted") == 1
    space = space.with_counts(dict(zip(counted_space.words, counted_space.counts, strict=True)))
    np.testing.assert_allclose(
        space.embed_texts(texts), counted_space.embed_texts(texts), atol=1e-6
    )


def test_spelling_matches_unknown_words_by_the_cosine_of_their_ngrams():
    def count_ngrams(word):
        marked = f"<{word}>"
        return collections.Counter(
            marked[start : start + n] for n in (2, 3, 4) for start in range(len(marked) - n + 1)
        )

    space = pt.Space(["cat"], np.ones((1, 1024)), counts=[1])
    words = ["recommend", "reccomend", "xk4471", "xk4472", "熊猫", "a"]
    ngrams = list(map(count_ngrams, words))
    counts = pt.algebra.normalize([[row[key] for key in sum(ngrams, ngrams[0])] for row in ngrams])
    vectors = space.embed_texts([[word] for word in words], spelling=True)
    np.testing.assert_allclose(vectors @ vectors.T, counts @ counts.T, atol=0.1)
    assert np.array_equal(
        space.embed_texts(["XK4471", ""], spelling=True), [vectors[2], [0] * 1024]
    )
    assert space.embed_texts([], spelling=True).shape == (0, 1024)


def test_spelling_keeps_the_similarity_of_meanings(counted_space):
    vectors = counted_space.vectors.copy()
    vectors[counted_space.index("war")] = counted_space["government"]
    space = pt.Space(counted_space.words, np.tile(vectors, 8), counts=counted_space.counts)
    war, government = space.embed_texts(["war", "government"], spelling=True)
    assert war @ government == pytest.approx(1 / (1 + 1.5**2), abs=0.1)


@pytest.mark.parametrize("options", [{}, {"weighting": "sum", "normalize": False}])
def test_one_text_has_the_vector_that_it_has_in_a_batch(options):
    vectors = np.random.default_rng(0).normal(size=(4, 20))
    space = pt.Space(["the", "cat", "sat", "it's"], vectors, counts=[900, 20, 5, 70])
    texts = ["The cat sat, the end.", "It's the cat", ["sat", "cat"], "unknown", ""]
    singles = np.vstack([space.embed_texts([text], **options) for text in texts])
    assert singles.dtype == np.float32
    assert singles == pytest.approx(space.embed_texts(texts, **options), abs=1e-6)
