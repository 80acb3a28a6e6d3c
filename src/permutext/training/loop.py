"""The training loop: learn an interval, and save when a checkpoint is due."""

import math
from contextlib import closing
from dataclasses import replace
from time import monotonic

import numpy as np

from permutext.corpus.reader import Corpus
from permutext.errors import PermutextError
from permutext.models.base import Model
from permutext.models.contents import ModelContents
from permutext.models.contexts import SingleDocumentError
from permutext.models.counting import EmptyCorpusError
from permutext.runtime.logging import log
from permutext.runtime.parallel import split_by_cost
from permutext.state.state import State
from permutext.training.checkpoint import CheckpointWriter
from permutext.training.intervals import CheckpointSplitter
from permutext.training.resume import ResumeCursor
from permutext.training.signals import ShutdownHandler, Stopped
from permutext.training.stream_reader import IDLE_TIMEOUT_SECONDS, StreamReader

# Files are read in groups of about this size. Resuming reads only the last group again.
GROUP_BYTES = 1 << 31


class TrainingLoop:
    """Learns into a directory, saving every `max_seconds` or `max_tokens`, and at the end."""

    def __init__(
        self, model: Model, writer: CheckpointWriter, max_seconds: float, max_tokens: float
    ) -> None:
        self._model, self._writer = model, writer
        self._max_seconds, self._max_tokens = max_seconds, max_tokens
        self._is_new = writer.is_new and not model.tokens
        self._unsaved, self._deadline = (
            ModelContents(State(model.channels)),
            monotonic() + max_seconds,
        )
        self.shutdown = ShutdownHandler()

    def learn_files(self, corpus: Corpus, start: ResumeCursor) -> None:
        """Learn the files of `corpus` from the position `start`."""
        shutdown = self.shutdown
        splitter = CheckpointSplitter(
            self._model,
            self._get_capacity,
            lambda: shutdown.is_requested or self._is_past_deadline(),
            start.token_count,
        )
        files = corpus.files[start.file_index :]
        groups = split_by_cost(np.array([file.range_size or 0 for file in files]), GROUP_BYTES)
        for group in groups:
            with closing(splitter.iter_deltas(corpus.with_files(files[group]))) as deltas:
                for delta in deltas:
                    self._unsaved += delta.materialize_contents()
                    del delta
                    if splitter.is_exhausted and group is groups[-1]:
                        break
                    file_index = start.file_index + group.start
                    cursor = replace(start, file_index=file_index, token_count=splitter.token_count)
                    if shutdown.is_requested or self._is_checkpoint_due():
                        self._save_checkpoint(cursor)
                    if shutdown.is_requested:
                        raise self._create_stopped(resumable=True)
        self._validate_documents(splitter)
        self.finish_run(self._unsaved, start)

    def learn_stream(self, corpus: Corpus) -> None:
        """Learn a corpus that can be read only once, and may block."""
        reader = StreamReader(corpus, self._model, self.shutdown)
        splitter = CheckpointSplitter(self._model, self._get_capacity, self._is_past_deadline)
        # Tokens are counted only once tokenized, so a token limit needs short reads.
        read_seconds = math.inf if self._max_tokens == math.inf else IDLE_TIMEOUT_SECONDS

        def learn_interval() -> None:
            end = monotonic() + read_seconds
            interval = reader.read_until(lambda: monotonic() >= min(end, self._deadline))
            for delta in splitter.iter_deltas(interval):
                self._unsaved += delta.materialize_contents()
                del delta
                is_last = reader.is_exhausted and splitter.is_exhausted
                if not is_last and (reader.is_idle or self._is_checkpoint_due()):
                    self._save_checkpoint()

        def learn_intervals() -> None:
            while not reader.is_exhausted:
                learn_interval()

        reader.run_consumer(learn_intervals)
        if self.shutdown.is_requested:
            if isinstance(reader.error, PermutextError):  # The producer stopped in mid-record.
                log.warning(str(reader.error))
            self._save_checkpoint(is_last=True)
            raise self._create_stopped(resumable=False)
        if reader.error is not None:
            if self._writer.token_count:  # Otherwise the directory stays unchanged.
                self._save_checkpoint()
            raise reader.error
        self._validate_documents(splitter)
        self.finish_run(self._unsaved)

    def _get_capacity(self) -> float:
        return self._max_tokens - self._unsaved.state.token_count

    def _is_past_deadline(self) -> bool:
        return monotonic() >= self._deadline

    def _is_checkpoint_due(self) -> bool:
        return self._get_capacity() <= 0 or self._is_past_deadline()

    def _save_checkpoint(self, cursor: ResumeCursor | None = None, is_last: bool = False) -> None:
        writer = self._writer
        if self._unsaved.state.segments or (is_last and writer.saved_path != writer.path):
            total = writer.save_delta(self._unsaved, cursor, is_last)
            self._unsaved = ModelContents(State(self._model.channels))
            log.debug(f"Checkpoint: {writer.saved_path} holds {total.tokens:,} tokens.")
        self._deadline = monotonic() + self._max_seconds

    def _validate_documents(self, splitter: CheckpointSplitter) -> None:
        if self._is_new and splitter.document_count == 1:
            raise SingleDocumentError

    def finish_run(self, unsaved: ModelContents, start: ResumeCursor | None = None) -> None:
        """Save the last sums of a run that has read all its input."""
        writer, planner = self._writer, self._writer.planner
        unsaved += planner.tail_contents
        token_count = unsaved.state.token_count + writer.token_count
        if not (token_count or planner.known_count or (start and start.has_progress)):
            raise EmptyCorpusError
        planner.verify_inputs()
        if not (
            token_count or planner.has_inputs or writer.is_new or (start and start.has_progress)
        ):
            writer.save_ledger()
            return
        # Compaction rewrites the state, which is worthwhile if this run added much of it.
        is_large = 2 * token_count > self._model.tokens
        compact = start is not None and bool(start.settings_checksum or is_large)
        writer.save_delta(unsaved, is_last=True, is_finished=True, compact=compact)
        if self.shutdown.is_requested:
            raise self._create_stopped(resumable=False)

    def _create_stopped(self, resumable: bool) -> Stopped:
        count, path = self._writer.token_count, self._writer.path
        outcome = f"after {count:,} words; saved {path}." if count else "with nothing new to save."
        advice = " To continue, repeat the command with --resume (resume=True)." * resumable
        return Stopped(f"Stopped {outcome}{advice}", resumable)
