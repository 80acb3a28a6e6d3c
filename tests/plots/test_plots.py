from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

import permutext as pt
from permutext.plots import layout

pyplot = pytest.importorskip("matplotlib.pyplot")
pyplot.switch_backend("agg")

MARKUP_WORDS = ["$\\nosuch$", "<b>&", "_under"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def space():
    """Two clusters of twelve words, and words that could be taken for markup."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(27, 20)) * 0.5
    vectors[:12, 0] += 4
    vectors[12:, 1] += 4
    return pt.Space(
        [f"{kind}{n}" for kind in ("fruit", "tool") for n in range(12)] + MARKUP_WORDS, vectors
    )


@given(st.integers(1, 20), st.integers(0, 100))
def test_points_of_a_plane_are_recovered(count, seed):
    distances = pdist(np.random.default_rng(seed).normal(size=(count, 2)))
    assert pdist(layout.embed_distances(squareform(distances))) == pytest.approx(
        distances, abs=1e-6
    )


@given(st.integers(2, 27), st.booleans())
def test_the_neighbor_graph_connects_every_word_and_its_nearest(space, count, is_degenerate):
    cosines = (
        np.ones((count, count))
        if is_degenerate
        else space.cosine_index.compute_cosine_matrix(*[np.arange(count)] * 2)
    )
    adjacency = layout.build_neighbor_graph(cosines)
    assert connected_components(adjacency)[0] == 1 and not adjacency.diagonal().any()
    assert adjacency[range(count), (cosines - 9 * np.eye(count)).argmax(axis=1)].all()
    assert (
        pdist(layout.compute_graph_positions(adjacency)).min() > 0.05
    )  # also for words with the same edges


@pytest.mark.parametrize("kind", [np.asarray, csr_array])
def test_a_map_separates_clusters_and_labels(space, kind):
    ax = pt.plots.word_map(pt.Space(space.words, kind(space.vectors)), ["fruit0", "tool0"], 7)
    ax.figure.draw_without_rendering()
    fruit, rest = (
        [text.xy[0] for text in ax.texts if text.get_text().startswith("fruit") == is_fruit]
        for is_fruit in (True, False)
    )
    assert len(fruit) == len(rest) == 8 and max(fruit) < min(rest)
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_graph_shows_the_neighbours(space):
    _, provided_axes = pyplot.subplots()
    ax = pt.plots.neighborhood(space, "fruit0", 6, ax=provided_axes)
    expected = ["fruit0", *space.neighbors("fruit0", 6).column("word")]
    assert ax is provided_axes and [text.get_text() for text in ax.texts] == expected


def test_a_heat_map_leaves_unknown_words_empty(space, caplog):
    scores = pt.plots.heat_map(space, ["fruit0", "tool0", "nothing"]).images[0].get_array()
    assert scores[0, 1] == pytest.approx(space.similarity("fruit0", "tool0"), abs=1e-5)
    assert scores.mask[2].all() and "unknown: nothing" in caplog.text


def test_scores_above_one_keep_their_differences():
    scores = np.array([[0, 8, 2], [8, 0, 2], [2, 2, 0]])
    near, far, _ = pdist(layout.compute_map_positions(scores))
    assert near < far and layout.build_neighbor_graph(scores)[0, 1]
    model = pt.preset("pmi").update(["cat dog", "sun moon", "a b c d e f"])
    image = pt.plots.heat_map(model, ["cat", "dog", "sun"]).images[0]
    assert image.get_clim()[1] == image.get_array().max() > 1


@pytest.mark.parametrize("draw", ["word_map", "heat_map"])
def test_words_stay_text(space, tmp_path, draw):
    pt.plots.save(getattr(pt.plots, draw)(space, MARKUP_WORDS), tmp_path / "odd.svg")
    assert set(MARKUP_WORDS) <= set(ElementTree.parse(tmp_path / "odd.svg").getroot().itertext())


def test_the_command_writes_each_format_and_rejects_invalid_arguments(space, tmp_path, cli):
    space.export(vectors := tmp_path / "words.vec")
    for kind, words, name, start in [
        ("map", ["fruit0"], "a.png", b"\x89PNG"),
        ("graph", ["tool0"], "b.pdf", b"%PDF"),
        ("heat", ["tool0", "fruit1"], "c.SVG", b"<?xml"),
    ]:
        assert cli("plot", kind, vectors, *words, "-o", tmp_path / name).status == 0
        assert (tmp_path / name).read_bytes().startswith(start)
    for arguments, name, cause in [
        (["map", vectors, "fruit0"], "a.png", "exists"),
        (["map", vectors, "fruit0"], "a.gif", ".png, .svg, .pdf"),
        (["map", vectors, "fruit0", "-n", 5000], "d.png", "300"),
        (["map", vectors, "fruit"], "d.png", "Did you mean"),
        (["graph", vectors, "fruit0", "tool0"], "d.png", "one word"),
        (["heat", vectors, "fruit0"], "d.png", "two words"),
    ]:
        result = cli("plot", *arguments, "-o", tmp_path / name)
        assert result.status == 1 and cause in result.err


def test_the_heat_map_command_omits_spelling_by_default(tmp_path, cli):
    model = pt.RandomIndexing(spelling=True).update(["The cat saw a dog.", "The dogs saw cats."])
    model.save(tmp_path / "m.ptx")
    result = cli("plot", "heat", tmp_path / "m.ptx", "cat", "dog", "-o", tmp_path / "heat.svg")
    assert result.status == 0 and "without spelling" in result.err


def test_a_projection_orders_the_words_by_score(space, tmp_path):
    words = ["fruit1", "tool1", "nothing", *MARKUP_WORDS]
    ax = pt.plots.projection(space, words, positive=["fruit0"], negative=["tool0", MARKUP_WORDS[0]])
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[-1] == "fruit1" and len(labels) == 5
    pt.plots.save(ax, tmp_path / "axis.svg")
    assert set(MARKUP_WORDS) <= set(ElementTree.parse(tmp_path / "axis.svg").getroot().itertext())
