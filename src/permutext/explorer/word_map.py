"""The pixel layout of a word and its neighbours."""

from unicodedata import east_asian_width

import numpy as np

from permutext.plots import layout
from permutext.plots.figures import truncate_label

CHARACTER_WIDTH, LABEL_HEIGHT, MARGIN = 8, 17, 24  # In pixels.


def compute_word_map(words: list[str], cosines: np.ndarray, width: int) -> dict[str, object]:
    """Lay out `words`, the first in bold, in a frame about `width` pixels wide.

    Each marker is a word, its label, and the positions of its point, label and leader line's end.
    """
    width = min(max(width, 240), 1200)
    frame = np.array([width, min(max(width * 0.72, 420), 560)])
    points = layout.compute_map_positions(cosines)
    points = points[:, ::-1] if frame[1] > frame[0] else points
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    extent = np.abs(points).max(axis=0).clip(1e-6)
    points = frame / 2 + points * ((frame / 2 - MARGIN) / extent).min()
    labels = [truncate_label(word, 20) for word in words]
    sizes = np.array([(_estimate_label_width(label), LABEL_HEIGHT) for label in labels], float)
    sizes[0] *= 1.2
    centers = layout.compute_label_centers(points, sizes, frame)
    endpoints = layout.compute_leader_endpoints(points, centers, sizes)
    positions = np.stack([points, centers, endpoints], axis=1).round(1).tolist()
    return {"frame": frame.tolist(), "markers": list(zip(words, labels, positions, strict=True))}


def _estimate_label_width(label: str) -> float:
    def get_relative_width(character: str) -> float:
        is_wide = character in "mwMW" or east_asian_width(character) in "WF"
        return 1.6 if is_wide else 0.55 if character in "fijlrt'-." else 1

    return CHARACTER_WIDTH * sum(map(get_relative_width, label)) + 4
