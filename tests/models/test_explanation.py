"""Contributions are additive shares of the cosine, and name only true shared contexts."""

import numpy as np
import pytest
from topic_corpus import generate_documents

import permutext as pt


def test_raw_contributions_equal_the_products_of_shared_counts():
    texts = ["red cat sleeps"] * 3 + ["red dog barks"] * 2 + ["dog sleeps"]
    model = pt.RandomIndexing(window=1, order_window=0, refine=False).update(texts)
    norms = np.sqrt((3**2 + 3**2) * (2**2 + 2**2 + 1))
    assert model.explain_similarity("cat", "dog") == [
        ("red", "context", pytest.approx(6 / norms)),
        ("sleeps", "context", pytest.approx(3 / norms)),
    ]
    assert model.explain_similarity("cat", "red") == []


def test_refined_shares_sum_to_the_projected_cosine():
    model = pt.RandomIndexing(size=16).update(generate_documents())
    indices = np.array([model.find_word_index(word) for word in ("fruita", "fruitb")])
    sums = {channel: model.read_raw_vectors(channel, indices) for channel in model.channels}
    first, second = model.basis().project(sums)
    shares = model.basis().attribute({name: rows[[0]] for name, rows in sums.items()}, second)
    assert sum(share.sum() for share in shares.values()) == pytest.approx(first @ second, abs=1e-4)
    table = model.explain_similarity("fruita", "fruitb", 5)
    assert {context[:5] for context in table.column("context")} == {"fruit"}
    assert not {"fruita", "fruitb"} & set(table.column("context"))
    assert table.column("contribution") == sorted(table.column("contribution"), reverse=True)


def test_words_that_only_share_a_column_are_not_reported():
    texts = ["cat purrs"] * 9 + ["lion purrs"] * 9 + [f"w{n} v{n}" for n in range(3000)]
    model = pt.RandomIndexing(512, nonzeros=1, order_window=0, refine=False).update(texts)
    column = model.index_vector("purrs")
    assert any((model.index_vector(f"w{n}") == column).all() for n in range(3000))
    assert model.explain_similarity("cat", "lion").column("context") == ["purrs"]


def test_order_contexts_must_be_at_the_same_offset():
    model = pt.RandomIndexing(window=0, refine=False).update(["a cat ran", "ran a dog"])
    assert [row[:2] for row in model.explain_similarity("cat", "dog")] == [("a", "order")]


@pytest.mark.parametrize("preset", ["hal", "ri-documents"])
def test_other_kinds_of_context_are_rejected(preset):
    with pytest.raises(pt.ModelError, match="Random Indexing"):
        pt.preset(preset).update(["a b", "b c"]).explain_similarity("a", "c")
