"""Lookup, filtering and validation in a Space."""

import pickle

import numpy as np
import pytest
from cosine_reference import make_clustered_vectors, make_space, normalize, rank_by_definition
from scipy.sparse import csr_array

import permutext as pt


@pytest.mark.parametrize("convert", [np.asarray, csr_array], ids=["dense", "sparse"])
def test_a_zero_vector_scores_zero_and_has_no_neighbors(convert):
    space = make_space(convert(make_clustered_vectors()))
    assert space.similarity("w7", "w7") == space.similarity("w7", "w1") == 0
    assert space.neighbors("w7") == space.analogy("w7", "w7", "w7") == []


def test_candidates_and_frequency_limit_neighbors():
    space = make_space(make_clustered_vectors(), counts=np.arange(1500))
    everything = space.neighbors("w0", 1500)
    candidates = space.neighbors("w0", among=["W5", "w9", "w0", "nothing"])
    assert candidates == [match for match in everything if match.word in ("w5", "w9")]
    inside = [match for match in everything if 100 <= int(match.word[1:]) <= 200]
    assert space.neighbors("w0", frequency=(100, 200)) == inside[:10]
    with pytest.raises(pt.ModelError, match="frequency table"):
        make_space(make_clustered_vectors()).neighbors("w0", frequency=(1, None))


def test_the_callers_array_is_not_modified():
    vectors = make_clustered_vectors()
    space = make_space(vectors)
    space.neighbors_many(["w1", "w2"])
    space["w1"][:] = 0
    assert vectors.flags.writeable and not space.vectors.flags.writeable
    assert np.array_equal(vectors, make_clustered_vectors())


def test_a_sparse_entry_stored_twice_counts_as_its_sum():
    matrix = csr_array((np.float32([1, 2, 2, 3]), [1, 0, 1, 0], [0, 3, 4, 4]), (3, 2))
    assert make_space(matrix).similarity("w0", "w1") == pytest.approx(2 / 13**0.5)
    assert matrix.indices.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("convert", [np.asarray, csr_array], ids=["dense", "sparse"])
def test_a_space_survives_arrays_and_pickle(convert):
    words = ["new york", "a\nb", "\0", "\ud83d", "熊"]
    space = pt.Space(words, convert(make_clustered_vectors()[:5]), counts=[5, 4, 3, 2, 1])
    for restored in pt.Space.from_arrays(space.to_arrays()), pickle.loads(pickle.dumps(space)):
        assert restored.words == words and restored.counts.tolist() == [5, 4, 3, 2, 1]
        assert restored.neighbors("熊") == space.neighbors("熊")


def test_words_are_tried_as_typed_and_then_normalised():
    space = pt.Space(["Bush", "bush", "café", "king"], np.eye(4), description={"min_count": 5})
    assert [space.find_index(word) for word in ("Bush", "BUSH", "CAFE\u0301", "x")] == [
        0,
        1,
        2,
        None,
    ]
    assert "KING" in space and 3 not in space
    with pytest.raises(KeyError, match=r"minimum count of 5.*Did you mean 'king'"):
        space["kingg"]


@pytest.mark.parametrize(
    "invalid_call",
    [
        lambda space: space.neighbors("w1", 0),
        lambda space: space.neighbors(["w1", "w2"]),
        lambda space: space.neighbors(np.full(40, np.nan)),
        lambda space: space.neighbors_many("w1"),
        lambda space: space.similarity("w1", None),
        lambda space: space.with_counts({"w1": -1}),
        lambda space: space.with_counts({"other": 1}),
        lambda space: pt.Space(["a"], space.vectors),
        lambda space: pt.Space(["a", "b"], [[1, np.nan], [1, 0]]).neighbors("b"),
        lambda space: space.subset(["w1"]),
        lambda space: space.guess(7),
        lambda space: space.with_counts({"w1": "3"}),
        lambda space: space.neighbors("w1").column("cosine"),
        lambda space: pt.Space(["a", "b"], [[1, 2], [3]]),
        lambda space: pt.Space(["a", "b"], np.eye(2), counts=[1, np.nan]),
        lambda space: pt.Space(["a", "b"], np.eye(2), weights=[1, -1]),
    ],
)
def test_invalid_arguments_raise_permutext_errors(invalid_call):
    with pytest.raises(pt.PermutextError):
        invalid_call(make_space(make_clustered_vectors()))


def test_a_list_of_words_gives_a_matrix():
    space = make_space(make_clustered_vectors())
    assert np.array_equal(space[["w2", "W1"]], space.vectors[[2, 1]])
    assert space[[]].shape == (0, 40)


def test_positive_and_negative_words_are_summed_at_unit_norm_and_excluded():
    vectors = make_clustered_vectors()
    space, units = make_space(vectors), normalize(vectors)
    expected = rank_by_definition(vectors, units[1] + units[2] - units[5], [1, 2, 5], 11)
    assert space.neighbors(positive=["w1", "w2"], negative=["w5"]) == expected[:10]
    excluded = [expected[0][0], "unknown"]
    assert space.neighbors("w1", positive="w2", negative="w5", exclude=excluded) == expected[1:]
    assert space.neighbors(positive=units[1]) == space.neighbors(units[1])
    with pytest.raises(pt.SettingError, match="needs a word"):
        space.neighbors()
