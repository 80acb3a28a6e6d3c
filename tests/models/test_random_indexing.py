import pickle
import random
from collections import Counter
from itertools import chain

import numpy as np
import pytest
from definitions import compute_reference_sums, generate_sentences, join_sentences
from numpy.testing import assert_array_equal

import permutext as pt
from permutext.algebra.hashing import hash_strings
from permutext.models import pending, superposition
from permutext.tokenization import batches, pipeline

LECTURE = ["The baby fed the bear."]


def test_vectors_equal_the_lecture_formulas():
    context, direction, order = (pt.preset(p).update(LECTURE) for p in ("ri", "direction", "order"))
    the, baby, bear = map(context.index_vector, ["the", "baby", "bear"])
    roll = np.roll
    assert_array_equal(context.vector("fed"), the + baby + the + bear)
    assert_array_equal(
        direction.vector("fed"), roll(the, -1) + roll(baby, -1) + roll(the, 1) + roll(bear, 1)
    )
    assert_array_equal(
        order.vector("fed"), roll(the, -2) + roll(baby, -1) + roll(the, 1) + roll(bear, 2)
    )
    both = pt.preset("rpm", stop_words=["The"]).update(LECTURE)
    assert_array_equal(both.vector("fed", "composite"), baby + bear + order.vector("fed"))


@pytest.mark.parametrize("seed", range(30))
def test_sums_equal_the_definition(seed, monkeypatch):
    monkeypatch.setattr(superposition, "ADDITIONS_PER_BLOCK", 3000)
    rng, sentences = random.Random(seed), generate_sentences(seed)
    dimensions = rng.choice([1, 3, 7, 64, 100, 1001, 4097, 70_001][seed % 8 :][:2])
    model = pt.RandomIndexing(
        dimensions,
        nonzeros=rng.choice([None, 1, min(dimensions, 3), min(dimensions, 8), min(dimensions, 19)]),
        seed=seed,
        window=rng.randint(1, 20),
        weights=rng.choice(["flat", "linear"]),
        order_window=rng.randint(1, 9),
        order=rng.choice(["position", "direction"]),
        stop_words=rng.choice([(), sentences[0][:3]]),
    ).update([join_sentences(sentences)])
    counts = Counter(word for words in sentences for word in words)
    assert [model.count(word) for word in model.words] == sorted(counts.values(), reverse=True)
    for channel in ("context", "order"):
        for word, expected in compute_reference_sums(model, sentences, channel).items():
            assert_array_equal(model.vector(word, channel), expected)


def test_sums_beyond_32_bits_are_exact():
    entries, count, weight = np.array([[2]], np.uint32), 5000, 10**6
    postings = np.arange(count, dtype=np.int32), np.array([0, count])
    contexts = superposition.Contexts(np.zeros(count, np.int32), entries, 3)
    terms = [superposition.WindowTerm(0, 0, weight)]
    (rows,) = superposition.superpose_contexts(postings, contexts, terms)
    assert rows.to_dense(3).tolist() == [[0, count * weight, 0]]


def test_index_vectors_are_ternary_balanced_and_pinned():
    model = pt.RandomIndexing(2048, nonzeros=8, seed=7)
    assert Counter(model.index_vector("björn").tolist()) == {0: 2040, 1: 4, -1: 4}
    odd = pt.RandomIndexing(100, nonzeros=3)
    assert {odd.index_vector(f"w{n}").sum() for n in range(20)} == {-1, 1}
    words = ["a", "björn", "熊", "🐻", "exactly8", "more than sixteen bytes"]
    assert hash_strings(words).tolist() == [compute_reference_key(word.encode()) for word in words]
    assert hash_strings(["björn"])[0] == 2782398120296966057
    assert np.flatnonzero(model.index_vector("熊")).tolist() == [
        303,
        563,
        573,
        624,
        879,
        932,
        1480,
        1880,
    ]


def compute_reference_key(data):
    def mix_bits(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    state = len(data) * 0x9E3779B97F4A7C15 % 2**64
    for offset in range(0, len(data), 8):
        state = mix_bits(state ^ int.from_bytes(data[offset : offset + 8], "little"))
    return state >> 1


def test_document_contexts_are_identified_by_content():
    def model(*texts):
        return pt.preset("ri-documents").update(texts)

    both = model("a a b. c\n\nb d", "e")
    first, second = both.vector("c"), both.vector("d")
    assert Counter(first.tolist()) == {0: 1792, 1: 4, -1: 4}
    assert_array_equal(both.vector("a"), 2 * first)
    assert_array_equal(both.vector("b"), first + second)
    assert_array_equal(model("B d!", "x", "b d").vector("d"), 2 * second)
    assert not np.array_equal(model("d b", "x").vector("d"), second)


def test_single_document_is_rejected():
    model = pt.preset("ri-documents")
    with pytest.raises(pt.InputError, match="blank line"):
        model.update(["One line.\nAnother line.\n\n\n"])
    assert model.words == []
    assert model.update(["a", "b"]).update(["a c"]).count("a") == 2


def test_tuples_add_weighted_index_vectors():
    model = pt.RandomIndexing(500, contexts="tuples")
    model.update([("dog", "subj:Bark", 2), ("dog", "obj:feed", -0.25), ("Cat", "obj:feed", 1.5)])
    bark, feed = map(model.index_vector, ["subj:Bark", "obj:feed"])
    assert_array_equal(model.vector("dog"), 2 * bark - 0.25 * feed)
    assert_array_equal(model.vector("Cat"), 1.5 * feed)
    before = model.fingerprint()
    for invalid_tuple in [("a", "b", float("nan")), ("a", "b", 1e10), ("", "b", 1), "abc"]:
        with pytest.raises(pt.InputError):
            model.update([("fine", "b", 1), invalid_tuple])
    assert model.fingerprint() == before
    with pytest.raises(pt.InputError, match="contexts='tuples'"):
        pt.RandomIndexing().update([("a", "b", 1)])


def test_frequent_stop_words_are_counted_once_and_frozen():
    model = pt.RandomIndexing(stop_words=2).update([["A", "A", "A", "b", "b", "c", "d"]])
    assert model.settings.stop_words == ("a", "b")
    assert_array_equal(model.vector("c", "context"), 8 * model.index_vector("d"))
    assert model.update(iter(["z z z z z"])).settings.stop_words == ("a", "b")
    with pytest.raises(pt.InputError, match="only once"):
        pt.preset("rpm").update(iter(LECTURE))


@pytest.mark.parametrize("name", ["default", "order", "ri-documents"])
def test_fingerprint_is_independent_of_partitioning(name, tmp_path, monkeypatch):
    texts = [join_sentences(generate_sentences(seed, 300, 400)) for seed in range(6)]
    texts.append(join_sentences([chain(*generate_sentences(9, 2000))]))  # one very long sentence
    expected = pt.preset(name).update(texts, threads=1).fingerprint()
    paths = [tmp_path / f"{n}.txt" for n in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, encoding="utf-8")
    assert pt.preset(name).update(paths[::-1], threads=3).fingerprint() == expected
    monkeypatch.setattr(pending, "MAX_PENDING_BYTES", 3000)
    monkeypatch.setattr(pipeline, "CHUNK_BYTES", 1000)
    for size in (50, 5000):
        monkeypatch.setattr(batches, "MAX_BATCH_TOKENS", size)
        assert pt.preset(name).update(tmp_path, threads=4).fingerprint() == expected
        model = pt.preset(name).update(texts[:2])
        for text in texts[2:]:
            model.update([text])
        assert model.fingerprint() == expected
    assert pickle.loads(pickle.dumps(model)).fingerprint() == expected
    assert pt.preset(name, seed=1).update(texts).fingerprint() != expected
    assert model.update(["w1"]).fingerprint() != expected


def test_token_lists_are_not_normalized():
    model = pt.RandomIndexing().update([["New York", "is", "a\nb", "", "Is"]])
    assert sorted(model.words) == ["Is", "New York", "a\nb", "is"]
    assert (model.count("Is"), model.count("IS"), model.count("nope")) == (1, 1, 0)
    sentences = generate_sentences(0)
    listed = pt.RandomIndexing().update(sentences)
    split = pt.RandomIndexing(pretokenized=True).update([join_sentences(sentences)])
    assert listed.fingerprint() == split.fingerprint()


def test_small_updates_are_buffered_but_validated_immediately(tmp_path):
    model = pt.RandomIndexing().update(LECTURE).update([]).update(["..."])
    for name, content in [("bad", b"caf\xe9"), ("none", b"..."), ("good", b"a file")]:
        (tmp_path / name).write_bytes(content)
    for name in ("bad", "none"):
        with pytest.raises(pt.InputError):
            model.update(tmp_path / name)
    tokens = ["some", "Tokens"]
    model.update(tmp_path / "good").update([tokens]).update(["a text"])
    tokens.clear()
    joint = pt.RandomIndexing().update([*LECTURE, "a file", ["some", "Tokens"], "a text"])
    assert model.fingerprint() == joint.fingerprint()


def test_a_failed_update_changes_nothing(monkeypatch):
    def generate_then_fail():
        yield from generate_sentences(1, 3000)
        raise RuntimeError

    monkeypatch.setattr(pipeline, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(batches, "MAX_BATCH_TOKENS", 2000)
    model = pt.RandomIndexing().update(LECTURE)
    with pytest.raises(RuntimeError):
        model.update(generate_then_fail())
    assert model.fingerprint() == pt.RandomIndexing().update(LECTURE).fingerprint()


@pytest.mark.parametrize(
    "settings",
    [
        {"dimensions": 0},
        {"dimensions": 10**12},
        {"dimensions": 4, "nonzeros": 5},
        {"window": -1},
        {"window": 2.5},
        {"window": 10**6},
        {"window": 0, "order_window": 0},
        {"weights": "steep"},
        {"seed": -1},
        {"stop_words": [1]},
        {"contexts": "documents", "stop_words": ["a"]},
        {"size": 0},
        {"windows": 2},
    ],
    ids=str,
)
def test_invalid_settings_are_rejected(settings):
    with pytest.raises(pt.SettingError):
        pt.RandomIndexing(**settings)


@pytest.mark.parametrize(
    ("shared", "unused"),
    [
        ({"window": 0}, {"weights": "flat", "stop_words": ["the"]}),
        ({"order_window": 0}, {"order": "direction", "order_nonzeros": 5}),
        ({"contexts": "documents"}, {"window": 3, "weights": "flat"}),
        ({"keep_case": True}, {"keep_case": np.True_, "spelling": np.False_, "numbers": 1}),
    ],
)
def test_unused_settings_do_not_change_the_fingerprint(shared, unused, tmp_path):
    texts = [*LECTURE, "a second\ud800text"]
    one, other = (pt.RandomIndexing(**shared | more).update(texts) for more in ({}, unused))
    other.save(tmp_path / "m")
    assert one.fingerprint() == pt.load(tmp_path / "m").fingerprint()
    assert sum([one, other]).count("second") == 2


def test_unknown_words_suggest_spellings():
    with pytest.raises(KeyError, match="Did you mean 'bear'"):
        pt.RandomIndexing().update(LECTURE).vector("beer")
