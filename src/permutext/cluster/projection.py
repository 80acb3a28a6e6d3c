"""Projecting the words of each block on the worker that holds it."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from uuid import uuid4

import numpy as np

from permutext.cluster import tasks
from permutext.cluster.clients import ClusterError, supervise_futures
from permutext.cluster.versions import describe_build
from permutext.errors import PermutextError

if TYPE_CHECKING:
    from distributed import Client, Future

    from permutext.models.base import Model
    from permutext.transforms.basis import Basis
    from permutext.transforms.row_assembly import RowBlock


def project_blocks(
    client: Client, blocks: list[Future], block_stops: np.ndarray, model: Model, basis: Basis
) -> Iterator[RowBlock]:
    """Yield the rows of the default space of `model`, one block at a time and in any order.

    Args:
        blocks: The blocks whose concatenation is the state of `model`.
        block_stops: The word index after each block.

    Raises:
        ClusterError: If the cluster or a task fails.
    """
    from distributed import as_completed

    config, empty_model = model.space_config, model.clone_with_state()
    min_count = config.resolve_min_count(model.tokens)
    empty_model.space_config = replace(config, min_count=min_count, spelling=False)
    project = partial(tasks.project_block, describe_build(), empty_model)
    # A block ranks its words as the model does, so its vectors are in the order of their rows.
    block_of_row = block_stops.searchsorted(model.select_word_indices(config), "right")
    rows_by_future: dict[Future, np.ndarray] = {}
    with supervise_futures(client, rows_by_future):
        # Unlike scattered data, the result of a task survives the loss of its worker.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # a large graph
            arrays: Future = client.submit(dict, basis.to_arrays(), key=f"basis-{uuid4().hex}")
        workers_by_key = client.who_has(blocks)
        for index, block in enumerate(blocks):
            if len(rows := np.flatnonzero(block_of_row == index)):
                workers = workers_by_key.get(block.key) or None
                future = client.submit(
                    project,
                    arrays,
                    block,
                    pure=False,
                    workers=workers,
                    allow_other_workers=workers is not None,
                )
                rows_by_future[future] = rows
        for future in as_completed(list(rows_by_future), loop=client.loop):
            try:
                # The client rounds these rows to int8 again, which changes no bit.
                yield rows_by_future[future], future.result()[:]
            except PermutextError as error:
                raise ClusterError(f"A worker cannot build vectors. {error}") from error
            future.release()
