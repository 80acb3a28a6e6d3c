import random
from functools import reduce
from operator import add

import pytest
from definitions import generate_sentences, join_sentences

import permutext as pt
from permutext.models.registry import PRESETS
from permutext.runtime.limits import limits
from permutext.state.state import State
from permutext.tokenization import batches, pipeline

SHARDS = [[join_sentences(generate_sentences(10 * n + k, 20)) for k in range(3)] for n in range(7)]
ALL_TEXTS = [text for shard in SHARDS for text in shard]


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_adds_and_subtracts_exactly(name, tmp_path):
    empty = pt.preset(name).resolve_count_settings(ALL_TEXTS)
    shards = [empty.train_delta(shard) for shard in SHARDS]
    full_model = pt.preset(name).update(ALL_TEXTS)
    assert reduce(add, random.Random(0).sample(shards, 7)).fingerprint() == full_model.fingerprint()
    a, b = shards[:2]
    assert ((a + b) - b).fingerprint() == a.fingerprint() == (empty + a).fingerprint()
    assert (a - a).fingerprint() == empty.fingerprint()
    full_model.save(tmp_path / "m")
    rest = pt.load(tmp_path / "m").forget(SHARDS[0])
    assert rest.fingerprint() == reduce(add, shards[1:]).fingerprint()


def test_state_on_disk_gives_the_same_bits(monkeypatch):
    expected = pt.RandomIndexing().update(ALL_TEXTS).fingerprint()
    monkeypatch.setattr(State, "_get_memory_budget", lambda self: 0)
    monkeypatch.setattr(pipeline, "CHUNK_BYTES", 500)
    monkeypatch.setattr(batches, "MAX_BATCH_TOKENS", 500)
    with limits(memory="400MB"):
        model = pt.RandomIndexing().update(ALL_TEXTS)
        assert model.fingerprint() == expected
    assert all(
        segment.resident_bytes < segment.total_bytes / 2
        for segment in model.materialize_state().segments
    )


@pytest.mark.parametrize(
    ("other", "expected_message"),
    [
        ({"seed": 1}, r"seed \(0 and 1\)"),
        ({"window": 3, "keep_case": True}, "window.*keep_case"),
        ({"stop_words": ["of"]}, "stop_words.*'of'"),
    ],
)
def test_incompatible_settings_are_named_in_the_error(other, expected_message):
    with pytest.raises(pt.ModelError, match=expected_message):
        pt.RandomIndexing().update(["a b"]) + pt.RandomIndexing(**other).update(["a b"])


@pytest.mark.parametrize("name", ["default", "order", "ri", "ri-documents"])
@pytest.mark.parametrize(
    "unseen", ["the unicorn", "fed fed fed fed", "bear baby", "the baby the", "bear the fed dog"]
)
@pytest.mark.parametrize("has_hashes", [True, False])
def test_forgetting_unseen_text_is_rejected(name, unseen, has_hashes):
    model = pt.preset(name).update(["the baby fed the bear", "a dog fed the cat", "fed"])
    model = model if has_hashes else model.clone_with_state(model.materialize_state())
    before = model.fingerprint()
    with pytest.raises(pt.ModelError, match="never learned"):
        model.forget([unseen])
    assert model.fingerprint() == before


@pytest.mark.parametrize("dimensions", [2, 9, 300])
def test_learned_text_is_forgotten_even_when_vectors_collide(dimensions):
    sentences = generate_sentences(dimensions, 30, 12)
    model = pt.RandomIndexing(dimensions, nonzeros=2, stop_words=sentences[0]).update(sentences)
    model = model.clone_with_state(model.materialize_state())  # Without hashes, sums are checked.
    for words in sentences:
        model.forget([words])
    assert model.tokens == 0


def test_counts_never_overflow_silently():
    model = pt.RandomIndexing().update(["a b a b"])
    with pytest.raises(pt.ModelError, match="64 bits"):
        for power in range(1, 70):
            model += model
            assert model.vector("a", "order").max() >= 2**power
            assert model.count("a") == 2 * 2**power


def test_a_forgotten_word_leaves_no_trace(tmp_path):
    secret = ["w1 swordfish w2 swordfish"]
    pt.RandomIndexing().update(ALL_TEXTS).save(tmp_path / "clean")
    model = pt.RandomIndexing().update(ALL_TEXTS + secret)
    model.space()
    model.save(tmp_path / "m")
    model.forget(secret).save(tmp_path / "m")
    clean, cleaned = ({p.name for p in (tmp_path / name).iterdir()} for name in ("clean", "m"))
    assert clean == cleaned
    assert not any(b"swordfish" in path.read_bytes() for path in (tmp_path / "m").iterdir())


def test_an_incompatibility_error_describes_lists_and_rules():
    with pytest.raises(pt.ModelError, match=r"vocabulary \(a list of 2 and None\).*--rules 1"):
        pt.Beagle(8, vocabulary=["a", "b"], rules=1) + pt.Beagle(8)
