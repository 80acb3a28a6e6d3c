"""Clusters and switches in verbal fluency lists."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from permutext.results import Table
from permutext.workbench.inputs import ItemTable
from permutext.workbench.scoring import ItemScorer, format_scores, merge_notes

SUMMARY_COLUMNS = (
    "items",
    "unknown",
    "repetitions",
    "mean_similarity",
    "switches",
    "clusters",
    "mean_cluster_size",
)


def find_switches(similarities: np.ndarray, threshold: float | None) -> np.ndarray:
    """Return which transitions of one list start a new cluster. A NaN never does.

    With a threshold, those below it do. Otherwise those that are lower than both the previous and
    the next transition do: the similarity-drop rule of Hills, Jones and Todd (2012).
    """
    if threshold is not None:
        return similarities < threshold
    is_switch, scored = np.zeros(len(similarities), bool), np.flatnonzero(~np.isnan(similarities))
    values = similarities[scored]
    is_switch[scored[1:-1]] = (values[1:-1] < values[:-2]) & (values[1:-1] < values[2:])
    return is_switch


class ScoredLists(NamedTuple):
    """The rows of each list, and arrays that are parallel to all the rows."""

    rows_by_list: dict[tuple[Hashable, ...], list[int]]
    similarities: np.ndarray  # to the previous item of the list; NaN for the first, or an unknown
    is_switch: np.ndarray
    identities: list[Hashable]  # equal for repetitions of an item
    is_unknown: np.ndarray
    notes: list[str]

    def tabulate_items(self, items: ItemTable) -> Table:
        """Return the user's rows with `similarity`, `switch`, `cluster` and `note`."""
        clusters: list[int | None] = [None] * len(self.notes)
        for rows in self.rows_by_list.values():
            for row, cluster in zip(rows, np.cumsum(self.is_switch[rows]).tolist(), strict=True):
                clusters[row] = cluster + 1
        return items.append_columns(
            {
                "similarity": format_scores(self.similarities),
                "switch": self.is_switch.astype(int).tolist(),
                "cluster": clusters,
                "note": self.notes,
            }
        )

    def summarize_lists(self, key_names: Sequence[str]) -> Table:
        """Return a row for each list: its key, and then `SUMMARY_COLUMNS`."""
        summary = Table(columns=SUMMARY_COLUMNS)
        for rows in self.rows_by_list.values():
            scores = self.similarities[rows][~np.isnan(self.similarities[rows])]
            switch_count = int(self.is_switch[rows].sum())
            counts = (
                len(rows),
                int(self.is_unknown[rows].sum()),
                len(rows) - len({self.identities[row] for row in rows}),
            )
            clustering = switch_count, switch_count + 1, round(len(rows) / (switch_count + 1), 6)
            if len(scores):
                summary.append((*counts, round(float(scores.mean()), 6), *clustering))
            else:
                summary.append((*counts, None, None, None, None))
        keys = ItemTable(Table(self.rows_by_list, key_names), [])
        return keys.append_columns({name: summary.column(name) for name in SUMMARY_COLUMNS})


def score_fluency_lists(
    scorer: ItemScorer,
    items: Sequence[str],
    keys: Sequence[tuple[Hashable, ...]],
    threshold: float | None,
) -> ScoredLists:
    """Score `items`, of which those with equal `keys` form a list. Empty items are skipped."""
    resolved = scorer.resolve_items(items)
    rows_by_list: dict[tuple[Hashable, ...], list[int]] = {}
    for row, (item, key) in enumerate(zip(items, keys, strict=True)):
        if item.strip():
            rows_by_list.setdefault(key, []).append(row)
        elif "" not in key:  # A list without responses is a result too.
            rows_by_list.setdefault(key, [])
    transitions = [pair for rows in rows_by_list.values() for pair in pairwise(rows)]
    similarities, is_switch = np.full(len(items), np.nan), np.zeros(len(items), bool)
    similarities[[row for _, row in transitions]] = scorer.score_pairs(
        [resolved[row] for row, _ in transitions], [resolved[row] for _, row in transitions]
    )
    for rows in rows_by_list.values():
        is_switch[rows] = find_switches(similarities[rows], threshold)
    identities: list[Hashable] = [" ".join(item.casefold().split()) for item in items]
    is_unknown = np.array([not item.rows for item in resolved], bool)
    notes = merge_notes(resolved)
    return ScoredLists(rows_by_list, similarities, is_switch, identities, is_unknown, notes)
