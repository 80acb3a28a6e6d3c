"""Projection through a given basis, which reuses the vectors of unchanged words."""

from __future__ import annotations

from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from permutext.space.space import Space
from permutext.transforms.config import SpaceConfig
from permutext.transforms.memory import require_memory
from permutext.transforms.pipeline import PipelineState
from permutext.transforms.row_source import RowSource

if TYPE_CHECKING:
    from permutext.transforms.basis import Basis


class Projection(NamedTuple):
    """The space, without spelling, that `basis` gives for `channels`."""

    basis: Basis
    channels: tuple[str, ...]
    space: Space


def project_source(
    source: RowSource, config: SpaceConfig, basis: Basis, previous: Projection | None
) -> Projection:
    """Project every word of `source`.

    `previous` must come from the same sums, or from sums to which text has only been added since.
    Added text changes a row only if it raises the word's count, and each row is projected
    independently, so a word with an unchanged count keeps its vector bit for bit.
    """
    state = PipelineState(source, replace(config, spelling=False), basis=basis)
    if (
        previous is None
        or previous.basis is not basis
        or previous.channels != source.channels
        or basis.mean_directions is not None  # BLAS rounds a dense row by its position in a block.
    ):
        state.run_steps(["refine"])
    else:
        state.matrix = _project_changed_rows(state, previous.space)
    return Projection(basis, source.channels, state.to_space())


def _project_changed_rows(state: PipelineState, previous: Space) -> np.ndarray:
    source, word_count = state.source, len(state.source.words)
    require_memory((len(previous) + 5 * word_count) * previous.dimensions, word_count)
    word_to_row = dict(zip(previous.words, range(len(previous)), strict=True))
    rows = np.fromiter(map(word_to_row.get, source.words, repeat(-1)), np.intp, word_count)
    vectors = previous.cosine_index.get_rows(rows)
    changed = np.flatnonzero((rows < 0) | (np.asarray(previous.counts)[rows] != source.counts))
    if len(changed):
        changed_state = replace(state, source=source.select_rows(changed))
        changed_state.run_steps(["refine"])
        vectors[changed] = changed_state.get_matrix()
    return vectors
