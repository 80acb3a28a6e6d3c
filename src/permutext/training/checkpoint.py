"""Writing checkpoints to a model directory that other processes may read and update."""

import shutil
import tempfile
from pathlib import Path

from permutext.errors import ModelError
from permutext.io import model_directory
from permutext.io.model_directory import StrPath
from permutext.loading import load
from permutext.models.base import Model
from permutext.models.contents import ModelContents
from permutext.models.input_planner import InputPlanner
from permutext.models.settings import validate_compatibility
from permutext.runtime.logging import log
from permutext.training.resume import FINISHED_TRAIN_KEY, ResumeCursor, select_unfinished


class CheckpointWriter:
    """Adds each checkpoint to the directory's current model, so no writer's update is lost.

    A stream that replaces a model writes its checkpoints to a staging directory until it ends,
    so that a failure leaves the old model intact and loses none of the stream either.

    Args:
        model: The model as the run found it or, if `is_new`, the base of the first checkpoint.
        planner: Records the run's files in the ledger, in the same step as their sums.
        start: The cursor from which a run over files starts; None for a stream.
        force: Whether a new model may replace an existing one.

    Attributes:
        saved_path: The directory of the last checkpoint.
        token_count: The number of tokens that this run has saved.
    """

    def __init__(
        self,
        path: StrPath,
        model: Model,
        planner: InputPlanner,
        start: ResumeCursor | None,
        is_new: bool = False,
        force: bool = False,
    ) -> None:
        self.path = self.saved_path = Path(path)
        self.planner, self.is_new, self._start, self._force = planner, is_new, start, force
        self.saved_model, self.token_count = model, 0
        self._expected_cursor = start and select_unfinished(model.resume_cursors).get(start.key)
        self._needs_staging = is_new and start is None and model_directory.is_model(path)

    def save_delta(
        self,
        delta: ModelContents,
        cursor: ResumeCursor | None = None,
        is_last: bool = False,
        is_finished: bool = False,
        compact: bool = False,
    ) -> Model:
        """Add `delta`, and store the ledger and cursor, in one atomic step.

        Args:
            cursor: The position after `delta`, in a run over files that is not finished.
            is_last: Whether the run saves nothing more.
            is_finished: Whether the run has also read all its input.
            compact: Merge the model into one segment.
        """
        target = self._prepare_target(is_last)
        with model_directory.lock_directory(target):
            current = self.saved_model if self.is_new else load(self.saved_path)
            # Another process may have replaced the model by one with other settings.
            validate_compatibility(
                current.get_compatibility_settings(), self.saved_model.get_compatibility_settings()
            )
            total = current.clone_with_contents(current.materialize_contents() + delta)
            total.ledger, total.resume_cursors = current.ledger, current.resume_cursors
            self._store_cursor(total, cursor, is_finished)
            self.planner.record_inputs(total.ledger, is_finished)
            if (self.is_new or target != self.saved_path) and model_directory.is_model(target):
                # Validate the new model before overwriting the existing one.
                total.select_word_indices(total.space_config)
            if compact:
                total.compact()
            total.save(target, force=self._force or not self.is_new)
        if self.saved_path not in (target, self.path):
            shutil.rmtree(self.saved_path, ignore_errors=True)
        self.is_new, self.saved_model, self.saved_path = False, total, target
        self.token_count += delta.state.token_count
        self._expected_cursor = cursor and cursor.to_json()
        return total

    def save_ledger(self) -> None:
        """Store what planning found out, for a run with nothing to learn. Cached vectors remain."""
        if not self.planner.has_verified_entries:
            return
        with model_directory.lock_directory(self.path):
            self.saved_model = load(self.path)
            self.planner.record_inputs(self.saved_model.ledger)
            self.saved_model.save(self.path)

    def _prepare_target(self, is_last: bool) -> Path:
        if is_last or not self._needs_staging:
            return self.path
        if not self.is_new:
            return self.saved_path
        path = self.path.resolve()
        try:
            staging = Path(tempfile.mkdtemp(prefix=f"{path.name}.new-", dir=path.parent))
        except OSError as error:
            raise ModelError(f"Cannot write to {path.parent}: {error.strerror}.") from error
        log.info(f"Checkpoints go to {staging}, which replaces {self.path} when the stream ends.")
        return staging

    def _store_cursor(self, model: Model, cursor: ResumeCursor | None, is_finished: bool) -> None:
        if (start := self._start) is None:
            return
        if select_unfinished(model.resume_cursors).get(start.key) != self._expected_cursor:
            raise ModelError(
                f"Another process has continued this run in {self.path}, or has replaced the "
                "model. Training stopped to avoid counting tokens twice."
            )
        cursors = {key: each for key, each in model.resume_cursors.items() if key != start.key}
        if cursor is not None:
            cursors[start.key] = cursor.to_json()
        elif is_finished and (start.version == 1 or start.settings_checksum):
            # Without a ledger, only the cursor shows that resuming again must add nothing.
            key = start.key if start.version == 1 else FINISHED_TRAIN_KEY
            inputs = start.inputs_checksum if start.version == 1 else ""
            finished = ResumeCursor(
                key, "", inputs, start.settings_checksum, 0, 0, True, start.version
            )
            cursors[key] = finished.to_json()
        model.resume_cursors = cursors
