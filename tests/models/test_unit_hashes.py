from collections import Counter

import numpy as np
import pytest
from definitions import generate_sentences

import permutext as pt
from permutext.algebra.hashing import hash_strings
from permutext.models import unit_hashes
from permutext.models.registry import PRESETS
from permutext.tokenization import batches, pipeline

MODULUS = 2**64


def compute_hash(words, salt):
    """The definition in the format reference."""
    state = 0
    for key in hash_strings(words).tolist():
        state = ((state << 27 | state >> 37) % MODULUS ^ key) * 0x9E3779B97F4A7C15 % MODULUS
    state = (state + salt) % MODULUS
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % MODULUS
    state = (state ^ state >> 27) * 0x94D049BB133111EB % MODULUS
    return (state ^ state >> 31) >> 6


def read_hashes(model):
    counts = Counter()
    for entry in np.concatenate(model.materialize_contents().hashes.segments).tolist():
        counts[entry >> 6] += 1 << (entry & 63)
    return counts


@pytest.mark.parametrize(("span_tokens", "batch_tokens"), [(1, 10**6), (7, 200), (10**6, 200)])
def test_hashes_equal_their_definition_however_the_text_is_split(
    monkeypatch, span_tokens, batch_tokens
):
    monkeypatch.setattr(unit_hashes, "SPAN_TOKENS", span_tokens)
    monkeypatch.setattr(unit_hashes, "get_available_memory", lambda: 2000)
    monkeypatch.setattr(batches, "MAX_BATCH_TOKENS", batch_tokens)
    monkeypatch.setattr(pipeline, "CHUNK_BYTES", 500)
    long_sentence = [f"w{index % 50}" for index in range(6000 if span_tokens > 1 else 30)]
    documents = [generate_sentences(1, 8), [long_sentence, ["a"], ["a"]], generate_sentences(2, 3)]
    text = "\n\n".join("\n".join(map(" ".join, document)) for document in documents)
    sentences = Counter(compute_hash(words, 1) for document in documents for words in document)
    wholes = Counter(compute_hash([w for words in each for w in words], 2) for each in documents)
    for settings, expected in [
        ({}, sentences),
        ({"contexts": "documents"}, wholes),
        ({"contexts": "documents", "order_window": 1}, wholes + sentences),
    ]:
        model = pt.RandomIndexing(64, pretokenized=True, **settings).update([text], threads=2)
        assert read_hashes(model) == expected


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_rejects_an_unlearned_sentence_of_frequent_words(name):
    words = ["the", "of", "and", "in", "a", "to", "was"]
    texts = [" ".join(words[index:] + words[:index]) for index in range(7)] * 20
    model = pt.preset(name, **({"dimensions": 16} if "beagle" in name else {})).update(texts)
    fingerprint = model.fingerprint()
    for unlearned in (["the of and in"], ["was to a in and of the"], texts[:1] * 21):
        with pytest.raises(pt.ModelError, match="never learned"):
            model.forget(unlearned)
    assert model.fingerprint() == fingerprint
    assert model.forget(texts).tokens == 0


def test_a_tuple_is_forgotten_only_with_its_own_context_and_weight():
    tuples = [("cat", "eats", 2.0), ("dog", "sees", 1.0), ("cat", "sees", 1.0)]
    model = pt.RandomIndexing(contexts="tuples").update(tuples)
    for unlearned in [("cat", "eats", 1.0), ("dog", "eats", 2.0), ("eats", "cat", 2.0)]:
        with pytest.raises(pt.ModelError, match="1 of its tuples is not in the model"):
            model.forget([unlearned])
    assert model.forget(tuples[:2]).tokens == 1
