"""The positions of runs over files. They are saved with the sums, in `Model.resume_cursors`."""

import os
from contextlib import suppress
from dataclasses import dataclass

from permutext.corpus.reader import Corpus
from permutext.errors import InputError, ModelError, SettingError
from permutext.io.model_directory import StrPath, Tree, compute_json_checksum
from permutext.models.base import Model
from permutext.models.input_files import get_base_name
from permutext.models.settings import override_tokenizer
from permutext.tokenization.config import LayoutOptions, TokenizerOptions

type ResumeCursors = dict[str, Tree]  # Stored cursors, by the checksum of a run's first path.

FINISHED_TRAIN_KEY = "train"  # The cursor that a finished `train` leaves, for its settings.


@dataclass(frozen=True)
class ResumeCursor:
    """A run has learned its files before `file_index`, and `token_count` tokens from there on."""

    key: str
    name: str  # Of the first input, for messages.
    inputs_checksum: str  # Of the files' paths, and of the read options.
    settings_checksum: str  # Of the requested settings of a new model; empty for an update.
    file_index: int = 0
    token_count: int = 0
    is_finished: bool = False
    version: int = 2  # The format version that started the run. Version 1 has no ledger.

    @property
    def has_progress(self) -> bool:
        """Whether the model contains any text of the run."""
        return bool(self.file_index or self.token_count)

    def to_json(self) -> Tree:
        """Return the stored form."""
        return {
            "name": self.name,
            "inputs": self.inputs_checksum,
            "settings": self.settings_checksum,
            "file": self.file_index,
            "words": self.token_count,
            "finished": self.is_finished,
            "version": self.version,
        }

    @classmethod
    def from_json(cls, key: str, stored: Tree) -> ResumeCursor:
        """Invert `to_json`."""
        names = "name", "inputs", "settings", "file", "words", "finished", "version"
        return cls(key, *(stored[name] for name in names))


@dataclass(frozen=True)
class RunIdentity:
    """What makes two commands the same run over files.

    Attributes:
        new_model: The empty model that `train` was asked for; None for an update.
    """

    corpus: Corpus
    new_model: Model | None
    layout: LayoutOptions

    def create_cursor(self) -> ResumeCursor:
        """Return the cursor at the start of the run."""
        paths = [file.real_path for file in self.corpus.files]
        name = get_base_name(self.corpus.files[0]) + f" and {len(paths) - 1:,} more" * (
            len(paths) > 1
        )
        inputs = compute_json_checksum([paths, self.corpus.options.to_json(), self.layout])
        settings = ""
        if (model := self.new_model) is not None:
            settings = compute_json_checksum([model.fingerprint(), model.tokenizer.to_json()])
        return ResumeCursor(compute_json_checksum(paths[0]), name, inputs, settings)

    def find_cursor(self, cursors: ResumeCursors, path: StrPath) -> ResumeCursor | None:
        """Return the stored cursor of this run, or None if no run in the model is unfinished."""
        cursor = self._look_up_cursor(cursors)
        expected = self.create_cursor()
        if cursor is not None and cursor.version == 1:
            expected = self._create_version_1_cursor()
        if cursor is None or cursor.inputs_checksum != expected.inputs_checksum:
            names = [other["name"] for other in select_unfinished(cursors).values()]
            if names or cursor is not None:
                run = f"unfinished run over {names[0]}" if names else "last run"
                raise InputError(
                    f"Cannot resume the {run} in {path}: these inputs are not the same files, in "
                    "the same order and read in the same way."
                )
            return None
        if cursor.settings_checksum != expected.settings_checksum:
            command = "train, with the same settings" if cursor.settings_checksum else "update"
            raise SettingError(f"Cannot resume: repeat the command that began the run ({command}).")
        return cursor

    def reject_restart(self, cursors: ResumeCursors, path: StrPath) -> None:
        """Raise if the model already contains part of this run."""
        if (cursor := self._look_up_cursor(cursors)) is not None and not cursor.is_finished:
            raise ModelError(
                f"{path} holds an unfinished run over {cursor.name}. To continue it, pass "
                "--resume (resume=True). With --force (force=True), train starts a new model, "
                "and update counts the saved text twice."
            )

    def _look_up_cursor(self, cursors: ResumeCursors) -> ResumeCursor | None:
        first = self.corpus.files[0]
        for key in map(compute_json_checksum, [first.real_path, first.location]):
            if key in cursors:
                return ResumeCursor.from_json(key, cursors[key])
        return None

    def _create_version_1_cursor(self) -> ResumeCursor:
        """Return the checksums that format version 1 stored for the same command."""
        files = [
            (file.location, file.size, _get_mtime(file.location))
            for file in self.corpus.with_duplicates().files
        ]
        stored = self.corpus.options.to_json()
        options = {key: stored[key] for key in ("column", "encoding", "errors", "format", "conllu")}
        inputs = [files, options | {"by": None, "normalize": None} | self.layout]
        settings = ""
        if self.new_model is not None:
            model = self.new_model.clone_with_contents(self.new_model.materialize_contents())
            version_1: TokenizerOptions = {"rules": 1, "language": None}
            model.tokenizer = override_tokenizer(model.tokenizer, version_1)
            tokenizer = {k: v for k, v in model.tokenizer.to_json().items() if k not in version_1}
            settings = compute_json_checksum([model.fingerprint(), tokenizer])
        return ResumeCursor("", "", compute_json_checksum(inputs), settings)


def _get_mtime(location: str) -> int | None:
    with suppress(OSError):  # A URL has none.
        return os.stat(location).st_mtime_ns  # noqa: PTH116 (pathlib triples the time for each)
    return None


def select_unfinished(cursors: ResumeCursors) -> ResumeCursors:
    """Return the cursors of the runs that are in progress or were interrupted."""
    return {key: cursor for key, cursor in cursors.items() if not cursor["finished"]}
