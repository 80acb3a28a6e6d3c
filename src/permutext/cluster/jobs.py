"""A cluster job: shards are split into blocks of rows, and each block is summed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import compress
from operator import getitem, methodcaller
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import numpy as np

from permutext.cluster import tasks
from permutext.cluster.blocks import Block, split_keys
from permutext.cluster.clients import (
    ClusterError,
    cancel_futures,
    connect_cluster,
    supervise_futures,
)
from permutext.cluster.projection import project_blocks
from permutext.cluster.shards import is_cheap_to_read_twice, partition_corpus
from permutext.cluster.versions import describe_build
from permutext.corpus.reader import Corpus, CorpusSource
from permutext.corpus.sources import ReadReport
from permutext.errors import InputError, SettingError
from permutext.models import counting
from permutext.models.base import Model
from permutext.models.contents import ModelContents
from permutext.models.random_indexing import RandomIndexing
from permutext.runtime.logging import log
from permutext.runtime.parallel import split_range
from permutext.runtime.progress import track_progress
from permutext.state.hash_multiset import HashMultiset
from permutext.state.state import State
from permutext.state.word_table import WordTable
from permutext.tokenization.boundaries import get_boundary_pattern
from permutext.tokenization.tokenizer import Tokenizer

if TYPE_CHECKING:
    from dask.delayed import Delayed
    from distributed import Client, Future


type ShardLearner = Callable[[range, Corpus], ModelContents]

FAN_IN = 8  # blocks that one task adds
MIN_BLOCK_COUNT, MAX_BLOCK_COUNT = 8, 256


def part[M: Model](model: M, text: CorpusSource, cluster: Client | str) -> M:
    """Learn `text` on a Dask cluster, into a new model with the settings of `model`.

    Args:
        model: Gives the settings. If one needs a counting pass, the result is stored in it.
        text: Files or URLs. Every worker must see the files at the same paths as this process.
        cluster: A Dask `Client`, a scheduler's address, or "local".

    Returns:
        A model of `text` alone, which can be added to `model`.

    Raises:
        InputError: If `text` is a pipe or Python values, or cannot be read.
        ClusterError: If the cluster is unreachable or fails.
    """

    def learn_contents(corpus: Corpus) -> ModelContents:
        with start_job(model, corpus, cluster) as job:
            return job.learn_contents()

    return model.train_delta(text, learn_contents)


@contextmanager
def start_job(model: Model, corpus: Corpus, cluster: Client | str) -> Iterator[Job]:
    """Connect to a cluster and partition `corpus`. On exit, the workers release the job's data."""
    if not (corpus.files and corpus.rereadable):
        raise InputError(
            "Workers read their own input, so a cluster needs files or URLs, and cannot take "
            "a pipe or Python values."
        )
    with connect_cluster(cluster) as client, closing(Job(client, model, corpus)) as job:
        yield job


def _count_shard(tokenizer: Tokenizer, _key_range: range, shard: Corpus) -> ModelContents:
    return ModelContents(counting.count_words(shard, tokenizer))


def _learn_shard(
    empty_model: Model, is_complete_corpus: bool, key_range: range, shard: Corpus
) -> ModelContents:
    return empty_model.learn_contents(shard, is_complete_corpus, key_range)


class Job:
    """The passes over one corpus. The workers retain the summed blocks of the last pass."""

    def __init__(self, client: Client, model: Model, corpus: Corpus) -> None:
        self._client, self._model, self._corpus = client, model, corpus
        thread_count = sum(client.nthreads().values())
        boundary = get_boundary_pattern(model.tokenizer, model.context_unit)
        # Two tasks that each compute half of a shard's words read it twice. That costs less than
        # halving the shard, whose halves' rows would have to be exchanged and added.
        shares_shards = (
            isinstance(model, RandomIndexing)
            and thread_count % 2 == 0
            and is_cheap_to_read_twice(corpus, model.tokenizer, boundary, thread_count // 2)
        )
        self._key_ranges = split_keys(2 if shares_shards else 1)
        task_count = thread_count // len(self._key_ranges)
        self._shards = partition_corpus(corpus, model.tokenizer, boundary, task_count)
        self._reports = defaultdict[str, list[ReadReport]](list)
        for file in corpus.files:
            self._reports[file.real_path] += [file.report] if file.report else []
        block_count = max(4 * thread_count, len(self._shards), MIN_BLOCK_COUNT)
        self._block_count = min(block_count + block_count % 2, MAX_BLOCK_COUNT)  # an even number
        self._warnings = Counter[str]()  # the number of shards that gave each message
        self._blocks: list[Future] = []  # those that contain words
        self._block_stops = np.zeros(0, np.int64)  # the word index after each of them
        self._token_count = 0

    def close(self) -> None:
        """Release the blocks."""
        cancel_futures(self._client, self._blocks)
        self._blocks = []

    def learn_contents(self) -> ModelContents:
        """Return the sums and hashes of the corpus, after the counting pass if one is needed."""
        model = self._model

        def count_words(_: Corpus, tokenizer: Tokenizer) -> State:
            state = self._run_pass("Counting", partial(_count_shard, tokenizer), ()).state
            if not state.segments:
                raise counting.EmptyCorpusError
            return state

        model.resolve_count_settings(self._corpus, count_words)
        learn_shard = partial(_learn_shard, model.clone_with_state(), len(self._shards) == 1)
        contents = self._run_pass("Learning", learn_shard, model.channels)
        for message, shard_count in self._warnings.items():
            log.warning(message + f" (In each of {shard_count:,} shards.)" * (shard_count > 1))
        return contents

    def build_vectors(self, model: Model) -> None:
        """Build and cache the default space of `model`, to which this job's sums were added.

        Whatever the workers cannot build is left to the caller: the vectors of a model that also
        has other text, and those of exact counts, whose rows depend on the whole vocabulary.
        """
        is_projectable = isinstance(model, RandomIndexing) and model.space_config.refine
        if is_projectable and model.tokens == self._token_count:
            project_rows = partial(
                project_blocks, self._client, self._blocks, self._block_stops, model
            )
            try:
                with suppress(SettingError):  # The caller's own attempt reports a low memory limit.
                    model.build_default_space(project_rows)
            except ClusterError as error:
                log.warning(f"{error} The model is saved, and this process builds its vectors.")

    def _run_pass(
        self, description: str, learn_shard: ShardLearner, channels: tuple[str, ...]
    ) -> ModelContents:
        """Return the sum of `learn_shard` over all key ranges and shards."""
        from distributed import as_completed

        self.close()
        self._warnings.clear()
        summary_futures, block_futures = self._submit_graph(learn_shard, channels)
        futures = [*summary_futures, *block_futures]
        with (
            supervise_futures(self._client, futures),
            track_progress(f"{description} on the cluster", len(futures)) as advance,
        ):
            for future in as_completed(futures, loop=self._client.loop):
                if future in summary_futures:
                    self._record_summary(future.result())
                elif future.status != "finished":
                    future.result()
                advance()
            return self._fetch_contents(block_futures, channels)

    def _record_summary(self, summary: tasks.ShardSummary) -> None:
        """Record a shard's warnings, and check that its files grew here too."""
        self._warnings.update(summary.warnings)
        for path, result in summary.reports.items():
            for report in self._reports[path]:
                report.is_empty, report.member_checksums = result.is_empty, result.member_checksums
        for file, worker_size in summary.grown_files:
            if Path(file.location).stat().st_size < worker_size:
                raise tasks.make_file_size_error(file, worker_size)

    def _submit_graph(
        self, learn_shard: ShardLearner, channels: tuple[str, ...]
    ) -> tuple[set[Future], list[Future]]:
        """Return the futures of each shard's summary, and of each block's sum."""
        from dask import delayed

        build = describe_build()
        results_by_range = []
        for key_range in self._key_ranges:
            task = partial(tasks.process_shard, build, partial(learn_shard, key_range))
            process = delayed(task, pure=False, traverse=False)
            results_by_range.append([process(shard, self._block_count) for shard in self._shards])
        add_blocks = delayed(tasks.sum_blocks)

        def select_items(results: list[Delayed], index: int) -> list[Delayed]:
            # Work stealing would move a whole shard to an idle worker to take one item from it.
            # Dask never steals tasks with this prefix, provided that they are grouped by item.
            group = f"split-stage-{uuid4().hex}"
            return [
                delayed(getitem)(result, index, dask_key_name=(group, shard_index))
                for shard_index, result in enumerate(results)
            ]

        sums = []
        for block_index in range(self._block_count):
            range_index = block_index * len(self._key_ranges) // self._block_count
            terms = select_items(results_by_range[range_index], block_index)
            while len(terms) > 1:
                groups = split_range(len(terms), FAN_IN)
                terms = [add_blocks(build, channels, *terms[group]) for group in groups]
            sums += terms
        summaries = select_items(results_by_range[0], self._block_count)
        futures = self._client.compute([*summaries, *sums], optimize_graph=False)
        return set(futures[: len(summaries)]), futures[len(summaries) :]

    def _fetch_contents(self, blocks: list[Future], channels: tuple[str, ...]) -> ModelContents:
        """Fetch one block of one channel at a time, so that the state need not fit in memory."""
        vocabularies = list(self._fetch_items(Block.get_vocabulary, blocks))
        word_counts = np.array([len(words) for words, _ in vocabularies])
        self._blocks = list(compress(blocks, word_counts))
        self._block_stops = np.cumsum(word_counts[word_counts > 0])
        state = State(channels)
        if self._blocks:
            words = WordTable.concatenate([words for words, _ in vocabularies])
            counts = np.concatenate([counts for _, counts in vocabularies])
            del vocabularies
            state = state.add_segment(
                words,
                counts,
                lambda channel: self._fetch_items(methodcaller("get_rows", channel), self._blocks),
            )
        self._token_count = state.token_count
        hashes = HashMultiset.concatenate(self._fetch_items(Block.get_hashes, blocks))
        return ModelContents.from_state(state, hashes)

    def _fetch_items[T](self, get_item: Callable[[Block], T], blocks: list[Future]) -> Iterator[T]:
        for future in self._client.map(get_item, blocks, pure=False):
            yield future.result()
