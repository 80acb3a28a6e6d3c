"""Every argument that takes a table or a list of words accepts the common DataFrames."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import permutext as pt

SPACE = pt.Space(["cat", "dog", "sun", "word"], np.array([[1, 0], [1, 0.1], [0, 1], [1, 1]]))


def make_table(columns):
    return pt.Table(zip(*columns.values(), strict=True), list(columns))


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, make_table])
def make_frame(request):
    return request.param


def test_pairs_keep_the_other_columns(make_frame):
    frame = make_frame({"id": [7, 8], "word1": ["cat", "cat"], "word2": ["sun", None]})
    first, second = pt.Workbench(SPACE).pairs(frame)
    assert first == (7, "cat", "sun", 0, "")
    assert second[3] is None


@pytest.mark.parametrize(
    "columns", [{"word": ["dog", "sun"]}, {"n": [1, 2], "noun": ["dog", "sun"]}]
)
def test_a_frame_is_never_read_as_its_column_names(make_frame, columns):
    frame = make_frame(columns)
    assert SPACE.neighbors("cat", among=frame).column("word") == ["dog", "sun"]
    assert len(SPACE.neighbors_many(frame)) == 2
    assert pt.RandomIndexing(stop_words=frame).settings.stop_words == ("dog", "sun")


def test_an_ambiguous_frame_is_rejected(make_frame):
    with pytest.raises(pt.InputError, match=r"'noun', 'verb'.*one column"):
        SPACE.neighbors("cat", among=make_frame({"noun": ["dog"], "verb": ["run"]}))


def test_frequencies_and_test_sets_may_be_frames(make_frame):
    frequencies = make_frame({"word": ["cat", "dog"], "count": [5.0, 1.234]})
    assert pt.Workbench(SPACE, frequencies=frequencies).space.counts.tolist() == [5, 1.234, 0, 0]
    ratings = make_frame({"x": ["cat"] * 3, "y": ["dog", "word", "sun"], "z": [9, 5, 1]})
    assert pt.evaluate(SPACE, ratings).score == pytest.approx(1)


def test_norms_may_be_a_frame(make_frame):
    words, vectors = [f"w{index}" for index in range(12)], np.random.default_rng(0).random((12, 3))
    bench, values = pt.Workbench(pt.Space(words, vectors)), vectors[:, 0].round(3).tolist()
    actual = bench.predict_norms(make_frame({"word": words, "size": values}))
    assert actual == bench.predict_norms(dict(zip(words, values, strict=True)))


@pytest.mark.parametrize("make_series", [pd.Series, pl.Series, pa.array])
def test_a_series_is_a_list_of_words(make_series):
    assert SPACE.neighbors("cat", among=make_series(["sun"])).column("word") == ["sun"]
    assert len(pt.Workbench(SPACE).one_to_many("cat", make_series(["sun", "dog"]))) == 2
