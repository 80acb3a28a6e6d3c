"""Words as labelled points: maps and neighbourhood graphs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from permutext.errors import SettingError, check_range
from permutext.plots import layout
from permutext.plots.figures import COLORS, LITERAL_TEXT, resolve_axes, truncate_label
from permutext.space.arguments import require_list
from permutext.space.space import Space

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_WORDS = 300


def word_map(space: Space, words: Iterable[str], n: int = 0, *, ax: Axes | None = None) -> Axes:
    """Draw a map on which similar words are close together.

    Args:
        space: The vectors.
        words: The words to draw.
        n: The number of neighbours to add for each word, in that word's colour.
        ax: The axes to draw on; by default, those of a new figure.

    Returns:
        The axes.

    Raises:
        SettingError: If the map would have fewer than 2 or more than 300 words.
    """
    rows, groups = _select_rows(space, require_list("words", words), n)
    points = layout.compute_map_positions(space.cosine_index.compute_cosine_matrix(rows, rows))
    side = np.clip(np.sqrt(len(rows)), 5, 14)
    ax = resolve_axes(ax, 1.3 * side, side)
    colors = [COLORS[group % len(COLORS) if n else 0] for group in groups]
    highlight_count = len(set(groups)) if n else 0
    _draw_points(ax, points, [space.words[row] for row in rows], colors, highlight_count)
    return ax


def neighborhood(space: Space, word: str, n: int = 20, *, ax: Axes | None = None) -> Axes:
    """Draw a word's neighbours as a graph, in which its senses form clusters.

    Each word has an edge to its two nearest. An edge's width increases with the similarity.

    Args:
        space: The vectors.
        word: The word whose neighbours to draw.
        n: The number of neighbours.
        ax: The axes to draw on; by default, those of a new figure.

    Returns:
        The axes.
    """
    rows, _ = _select_rows(space, [word], check_range("n", n, 1))
    cosines = space.cosine_index.compute_cosine_matrix(rows, rows)
    adjacency = layout.build_neighbor_graph(cosines)
    points = layout.compute_graph_positions(adjacency)
    side = np.clip(np.sqrt(len(rows)), 5, 14)
    ax = resolve_axes(ax, 1.4 * side, side)
    cosine_range = cosines[adjacency].min(), cosines[adjacency].max()
    for edge in np.argwhere(np.triu(adjacency)):
        width = np.interp(cosines[tuple(edge)], cosine_range, (0.6, 3))
        ax.plot(*points[edge].T, color="#c3cdd6", linewidth=width, zorder=1)
    colors = [COLORS[1]] + [COLORS[0]] * (len(rows) - 1)
    _draw_points(ax, points, [space.words[row] for row in rows], colors, 1)
    return ax


def _select_rows(space: Space, words: Iterable[str], n: int) -> tuple[list[int], list[int]]:
    """Return the rows of `words` and their `n` neighbours, and the index of each row's word."""
    if not isinstance(space, Space):
        raise SettingError("space must be a Space, such as model.space() or pt.load_space(path).")
    rows = list(dict.fromkeys(map(space.index, words)))
    check_range("The number of words", len(rows) * (check_range("n", n, 0) + 1), 2, MAX_WORDS)
    group_by_row = {row: group for group, row in enumerate(rows)}
    rankings = space.cosine_index.iter_neighbors(rows, n, None) if n else ()
    neighbors = [
        (-score, row, group)
        for group, ranking in enumerate(rankings)
        for row, score in zip(*ranking, strict=True)
    ]
    for _, row, group in sorted(neighbors):
        group_by_row.setdefault(int(row), group)
    if len(group_by_row) < 2:
        raise SettingError(f"{space.words[rows[0]]!r} has no neighbours to draw.")
    return list(group_by_row), list(group_by_row.values())


def _draw_points(
    ax: Axes, points: np.ndarray, words: list[str], colors: list[str], highlight_count: int
) -> None:
    """Draw labelled points, and emphasize the first `highlight_count`."""
    is_highlighted = np.arange(len(words)) < highlight_count
    marker_areas = np.where(is_highlighted, 70, 26)
    ax.scatter(points[:, 0], points[:, 1], marker_areas, colors, edgecolors="white", zorder=5)
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.12)
    ax.set_axis_off()
    figure = ax.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    labels = [
        ax.annotate(
            truncate_label(word),
            point,
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            weight="bold" if is_bold else "normal",
            bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5},
            in_layout=False,
            zorder=4,
            **LITERAL_TEXT,
        )
        for word, point, is_bold in zip(words, points, is_highlighted, strict=True)
    ]
    sizes = np.array([label.get_window_extent().size for label in labels]) * 1.08
    pixels = ax.transData.transform(points) - ax.bbox.min
    centers = layout.compute_label_centers(pixels, sizes, np.array(ax.bbox.size))
    endpoints = layout.compute_leader_endpoints(pixels, centers, sizes)
    for label, point, center, endpoint in zip(labels, pixels, centers, endpoints, strict=True):
        label.set_position((center - point) * 72 / figure.dpi)
        if np.linalg.norm(endpoint - point) > sizes[:, 1].max() * 0.8:
            line = ax.transData.inverted().transform(ax.bbox.min + np.array([point, endpoint]))
            ax.plot(*line.T, ":", color="#777777", linewidth=0.8, scalex=False, scaley=False)
