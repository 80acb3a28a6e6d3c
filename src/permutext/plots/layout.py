"""Two-dimensional layout of words and their labels."""

import numpy as np

SMACOF_ITERATIONS = 200
_LABEL_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)])
_LABEL_GAPS = (0.4, 1.2, 2.4, 4)  # in line heights


def embed_distances(distances: np.ndarray) -> np.ndarray:
    """Return (n, 2) points that approximate an (n, n) distance matrix, widest along x.

    The method is classical multidimensional scaling followed by SMACOF, so it is deterministic.
    """
    count = len(distances)
    centering = np.eye(count) - 1 / count
    eigenvalues, eigenvectors = np.linalg.eigh(-centering @ distances**2 @ centering / 2)
    points = np.zeros((count, 2))
    points[:, :count] = (eigenvectors * np.sqrt(eigenvalues.clip(0)))[:, :-3:-1]
    # SMACOF never separates coincident points, so each gets a distinct perturbation.
    points += 1e-7 * np.column_stack([np.cos(np.arange(count)), np.sin(np.arange(count))])
    for _ in range(SMACOF_ITERATIONS):
        current = np.linalg.norm(points[:, None] - points, axis=2)
        ratios = np.divide(distances, current, out=np.zeros_like(current), where=current > 1e-9)
        points = (ratios.sum(axis=1)[:, None] * points - ratios @ points) / count
    return points * np.where(points[0] > 0, -1, 1)


def compute_map_positions(cosines: np.ndarray) -> np.ndarray:
    """Return (n, 2) positions for words with an (n, n) similarity matrix."""
    return embed_distances(_convert_to_distances(cosines))


def _convert_to_distances(cosines: np.ndarray) -> np.ndarray:
    """Return 1 - cosine. Unbounded scores, such as PMI, are subtracted from their maximum."""
    distances = max(1, cosines.max()) - cosines.astype(float)
    np.fill_diagonal(distances, 0)
    return np.asarray(distances)


def build_neighbor_graph(cosines: np.ndarray, neighbor_count: int = 2) -> np.ndarray:
    """Return the symmetric adjacency matrix of nearest neighbours plus a minimum spanning tree."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    distances = 1 + _convert_to_distances(cosines)  # SciPy reads 0 as a missing edge.
    adjacency = minimum_spanning_tree(distances).toarray() > 0
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, kind="stable")[:, :neighbor_count]
    np.put_along_axis(adjacency, nearest, True, axis=1)
    np.fill_diagonal(adjacency, False)
    return np.asarray(adjacency | adjacency.T)


def compute_graph_positions(adjacency: np.ndarray) -> np.ndarray:
    """Return (n, 2) positions for a connected graph, whose distances follow its path lengths."""
    from scipy.sparse.csgraph import shortest_path

    return embed_distances(shortest_path(adjacency, unweighted=True))


def compute_label_centers(points: np.ndarray, sizes: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Return the centre of each point's label, greedily minimizing overlap in the given order.

    `sizes` has each label's width and height. `frame` has those of the drawing area, whose origin
    is (0, 0).
    """
    line_height = sizes[:, 1].max()
    marker_sizes = np.full_like(sizes, line_height * 0.6)
    directions = np.tile(_LABEL_DIRECTIONS, (len(_LABEL_GAPS), 1))
    gaps = line_height * np.repeat(_LABEL_GAPS, len(_LABEL_DIRECTIONS))[:, None]
    gaps = gaps / np.linalg.norm(directions, axis=1, keepdims=True)
    tie_breakers = np.arange(len(directions)) * 1e-3 * line_height**2
    centers = np.zeros_like(points)
    for index, (point, size) in enumerate(zip(points, sizes, strict=True)):
        candidates = point + directions * (size / 2 + gaps)
        outside = size.prod() - _compute_overlap(candidates, size, frame[None] / 2, frame[None])
        on_labels = _compute_overlap(candidates, size, centers[:index], sizes[:index])
        on_markers = _compute_overlap(candidates, size, points, marker_sizes)
        costs = 4 * outside + 2 * on_labels + on_markers + tie_breakers
        centers[index] = candidates[np.argmin(costs)]
    return centers


def _compute_overlap(
    candidates: np.ndarray, size: np.ndarray, centers: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Return the total area by which a box of `size` at each candidate overlaps the other boxes."""
    high = np.minimum(candidates[:, None] + size / 2, centers + sizes / 2)
    low = np.maximum(candidates[:, None] - size / 2, centers - sizes / 2)
    return np.asarray((high - low).clip(0).prod(axis=2).sum(axis=1))


def compute_leader_endpoints(
    points: np.ndarray, centers: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Return the position on each label's border that is nearest to its point."""
    return np.asarray(points.clip(centers - sizes / 2, centers + sizes / 2))
