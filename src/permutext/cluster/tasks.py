"""The tasks that workers run. Each is a pure function, so Dask can repeat a lost worker's."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from permutext.cluster.blocks import Block, add_blocks, detach_block, split_contents
from permutext.cluster.clients import make_version_error
from permutext.cluster.versions import describe_build
from permutext.corpus.reader import Corpus
from permutext.corpus.sources import InputFile, ReadReport
from permutext.errors import InputError
from permutext.models.contents import ModelContents
from permutext.models.counting import EmptyCorpusError
from permutext.runtime.limits import MIN_MEMORY, get_memory_limit, limits
from permutext.runtime.logging import log
from permutext.state.state import State

if TYPE_CHECKING:
    from permutext.linalg.int8_matrix import Int8Matrix
    from permutext.models.base import Model


class ShardSummary(NamedTuple):
    """What the client collects from each shard, besides the sums.

    Attributes:
        warnings: The messages from reading it.
        grown_files: The files that are longer than the client saw them, with their sizes.
        reports: What reading found in each file, by its resolved path.
    """

    warnings: list[str]
    grown_files: list[tuple[InputFile, int]]
    reports: dict[str, ReadReport]


class ShardResult:
    """A shard's contents. Items 0 to `block_count - 1` are its blocks, and the next its summary.

    Dask cannot measure this object, and so never spills it; a spilled state would be read back
    in full for each block. Whatever exceeds the task's memory limit is already on disk.
    """

    def __init__(self, blocks: list[Block], summary: ShardSummary) -> None:
        self._blocks, self._summary = blocks, summary

    def __getitem__(self, index: int) -> Block | ShardSummary:
        return self._summary if index == len(self._blocks) else detach_block(self._blocks[index])


def process_shard(
    build: str, learn_shard: Callable[[Corpus], ModelContents], shard: Corpus, block_count: int
) -> ShardResult:
    """Compute the contents of one shard, and collect the warnings from reading it."""
    _validate_build(build)
    grown_files = _find_grown_files(shard)
    with _limit_task_resources(), _capture_warnings() as warnings:
        try:
            contents = learn_shard(shard).compact()
        except EmptyCorpusError:
            contents = ModelContents(State(()))
        except InputError:
            # Counting the lines before a range is slow, so it is done only for an error message.
            if any(file.start for file in shard.files):
                files = (file._replace(count_lines=True) for file in shard.files)
                learn_shard(shard.with_files(files))
            raise
        blocks = split_contents(contents, block_count)
    reports = {file.real_path: file.report for file in shard.files if file.report}
    return ShardResult(blocks, ShardSummary(warnings, grown_files, reports))


def _validate_build(expected_build: str) -> None:
    """Every task checks this, because workers can join or restart during a job."""
    if (build := describe_build()) != expected_build:
        raise make_version_error("A worker", build, expected_build)


def _find_grown_files(shard: Corpus) -> list[tuple[InputFile, int]]:
    """Return the files that may have been appended to, and raise for any other change of size."""
    grown_files = []
    for file in shard.files:
        path = Path(file.location)
        if path.is_file() and (size := path.stat().st_size) != file.size:
            if file.stop is None or size < (file.size or 0):
                raise make_file_size_error(file, size)
            grown_files.append((file, size))
    return grown_files


def make_file_size_error(file: InputFile, worker_size: int) -> InputError:
    """Return the error for a file of which a worker has another version than the client."""
    return InputError(
        f"{file.name} has {worker_size:,} bytes on a worker, but {file.size:,} here. Every "
        "machine must see the same files, unchanged, at the same paths."
    )


def sum_blocks(build: str, channels: tuple[str, ...], *blocks: Block) -> Block:
    """Return the sum of blocks that cover the same ranges."""
    _validate_build(build)
    with _limit_task_resources():
        return add_blocks(channels, blocks)


def project_block(
    build: str, empty_model: Model, basis_arrays: dict[str, np.ndarray], block: Block
) -> Int8Matrix:
    """Return the default vectors of a block's words through a basis, by descending count."""
    from permutext.transforms.basis import Basis

    _validate_build(build)
    with _limit_task_resources():
        model = empty_model.clone_with_state(block.to_state(empty_model.channels))
        space = model.space(basis=Basis.from_arrays(basis_arrays))
    return cast("Int8Matrix", space.cosine_index.vectors)


def _limit_task_resources() -> AbstractContextManager[None]:
    """Limit a task to one thread and its share of the worker's memory."""
    from distributed import get_worker

    worker = get_worker()
    memory_limit = worker.memory_manager.memory_limit or get_memory_limit()
    return limits(1, max(memory_limit // worker.state.nthreads, MIN_MEMORY))


@contextmanager
def _capture_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings instead of writing them to the worker's log."""
    warnings: list[str] = []
    thread_id = threading.get_ident()

    def filter_record(record: logging.LogRecord) -> bool:
        if is_captured := record.thread == thread_id and record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return not is_captured

    log.addFilter(filter_record)
    try:
        yield warnings
    finally:
        log.removeFilter(filter_record)
