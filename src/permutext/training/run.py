"""One run of `train` or `update`: planning its inputs, learning them, and resuming."""

from __future__ import annotations

import math
from contextlib import nullcontext
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

from permutext.corpus.reader import Corpus
from permutext.errors import SettingError, check_range
from permutext.io import model_directory
from permutext.io.model_directory import StrPath
from permutext.models.base import Model
from permutext.models.input_planner import InputPlanner, LedgerConflictError
from permutext.runtime.logging import log
from permutext.training.checkpoint import CheckpointWriter
from permutext.training.loop import TrainingLoop
from permutext.training.resume import ResumeCursor, select_unfinished

if TYPE_CHECKING:
    from distributed import Client

STREAM_CHECKPOINT_SECONDS, FILE_CHECKPOINT_SECONDS = 60, 600


class TrainingResult(NamedTuple):
    """The model as a run last saved it, and the number of tokens that the run added or removed."""

    model: Model
    words: int


@dataclass(frozen=True)
class TrainingRun:
    """A corpus, the directory to learn it into, and the options of `train` and `update`."""

    corpus: Corpus
    path: StrPath
    checkpoint_seconds: float | None
    checkpoint_tokens: int | None
    resume: bool
    cluster: Client | str | None
    allow_duplicates: bool
    needs_vectors: bool = False

    def __post_init__(self) -> None:
        if self.checkpoint_tokens is not None:
            check_range("checkpoint_words", self.checkpoint_tokens, 1)
        seconds = self.checkpoint_seconds
        if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
            raise SettingError(f"checkpoint_seconds must be more than 0, not {seconds!r}.")
        if self.resume and not self.has_files:
            raise SettingError(
                "Only a run over files can be resumed. To add more of a stream, use update."
            )
        if self.cluster is not None and (self._has_checkpoint_option or self.resume):
            raise SettingError(
                "A cluster run is saved once, at its end: it has no checkpoints to resume from."
            )

    @property
    def has_files(self) -> bool:
        """Whether the corpus consists of files that can be read again."""
        return bool(self.corpus.files) and self.corpus.rereadable

    @property
    def _has_checkpoint_option(self) -> bool:
        return self.checkpoint_seconds is not None or self.checkpoint_tokens is not None

    def learn_corpus(
        self, model: Model, start: ResumeCursor | None, is_new: bool = False, force: bool = False
    ) -> TrainingResult | None:
        """Learn what `model` lacks. Return None if the run must be planned again."""
        if start and start.is_finished:
            log.info("This run has already finished.")
            return TrainingResult(model, 0)
        key = start.key if start else ""
        other_runs = {k: c for k, c in select_unfinished(model.resume_cursors).items() if k != key}
        for cursor in other_runs.values():
            log.warning(f"{self.path} also holds an unfinished run over {cursor['name']}.")
        if self.cluster is None:
            model.resolve_count_settings(self.corpus)
        planner = InputPlanner(model, self.allow_duplicates, key, other_runs)
        if start and start.version == 1:
            corpus = self.corpus.with_duplicates()
        elif start and start.has_progress:
            corpus = planner.resume_inputs(self.corpus)
        else:
            corpus = planner.select_inputs(self.corpus)
        writer = CheckpointWriter(self.path, model, planner, start, is_new, force)
        try:
            if planner.has_inputs or (start and start.has_progress):
                self._learn_selection(writer, model, corpus, start)
            else:
                writer.save_ledger()
        except Exception as error:
            if writer.token_count:
                log.warning(f"{writer.saved_path} keeps {writer.token_count:,} words of this run.")
            elif isinstance(error, LedgerConflictError) and self.corpus.rereadable:
                return None
            raise
        planner.log_skipped_files()
        return TrainingResult(writer.saved_model, writer.token_count)

    def _learn_selection(
        self, writer: CheckpointWriter, model: Model, corpus: Corpus, start: ResumeCursor | None
    ) -> None:
        # Files can be read again, so by default an existing model is changed in one step.
        is_atomic = (
            start is not None
            and model_directory.is_model(self.path)
            and not (self._has_checkpoint_option or start.has_progress)
        )
        default_seconds = FILE_CHECKPOINT_SECONDS if start else STREAM_CHECKPOINT_SECONDS
        seconds = math.inf if is_atomic else self.checkpoint_seconds or default_seconds
        loop = TrainingLoop(model, writer, seconds, self.checkpoint_tokens or math.inf)
        if self.cluster is not None and (corpus.files or start is None):
            from permutext.cluster.jobs import start_job

            with start_job(model, corpus, self.cluster) as job:
                loop.finish_run(job.learn_contents(), start)
                # Local workers exit first, and leave their cores and memory to this process.
                if self.needs_vectors and self.cluster != "local":
                    job.build_vectors(writer.saved_model)
            return
        with nullcontext() if is_atomic else loop.shutdown.install_handlers():
            if start is None:
                loop.learn_stream(corpus)
            else:
                loop.learn_files(corpus, start)
