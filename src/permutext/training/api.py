"""`train`, `update`, `forget` and `merge`, on model directories."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from permutext.corpus.reader import Corpus, CorpusSource, as_corpus
from permutext.corpus.sources import deduplicate_files
from permutext.errors import ModelError, SettingError
from permutext.io import model_directory
from permutext.io.model_directory import StrPath
from permutext.loading import load, modify_saved_model
from permutext.models.base import Model
from permutext.models.input_files import has_recorded_file, has_unrecorded_bytes
from permutext.models.registry import preset
from permutext.models.settings import override_tokenizer
from permutext.tokenization.config import LayoutOptions, Segmenter
from permutext.training.resume import (
    FINISHED_TRAIN_KEY,
    ResumeCursor,
    RunIdentity,
    select_unfinished,
)
from permutext.training.run import TrainingResult, TrainingRun
from permutext.training.vectors import store_default_vectors

if TYPE_CHECKING:
    from distributed import Client


def train(
    text: CorpusSource,
    path: StrPath,
    model: Model | None = None,
    *,
    checkpoint_seconds: float | None = None,
    checkpoint_words: int | None = None,
    resume: bool = False,
    force: bool = False,
    cluster: Client | str | None = None,
    allow_duplicates: bool = False,
    vectors: bool = False,
) -> TrainingResult:
    """Learn into a new model directory, which other processes can query meanwhile.

    Args:
        text: As for `Model.update`. It may block, and need never end.
        path: The model directory to write.
        model: Provides the settings, by default those of `RandomIndexing()`, and any text that it
            has learned. It is not modified.
        checkpoint_seconds: Save this often: by default 60 for a stream, and 600 for files.
        checkpoint_words: Save at the first sentence end after this many more tokens.
        resume: Continue an interrupted run over the same files, if there is one. After a finished
            run, add only what is new in them.
        force: Replace the model at `path`, once the new one is complete.
        cluster: A Dask `Client`, a scheduler's address, or "local".
        allow_duplicates: Learn a file once for each time that `text` names it.
        vectors: Also build and store the default vectors, instead of at the first query.

    Returns:
        The saved model, and the number of tokens learned.

    Raises:
        Stopped: After saving, on Ctrl-C, SIGTERM or SIGHUP.
        InputError: If the input cannot be read, or contains no words.
        ModelError: If `path` may not be replaced, or cannot be written.
    """
    model = preset("default") if model is None else model
    if not isinstance(model, Model):
        raise SettingError(f"model must be a model, such as pt.preset('rpm'), not {model!r:.60}.")
    if vectors:
        model.resolve_channels(model.space_config.channel)
    corpus = _resolve_corpus(text, allow_duplicates)
    run = TrainingRun(
        corpus,
        path,
        checkpoint_seconds,
        checkpoint_words,
        resume,
        cluster,
        allow_duplicates,
        vectors,
    )
    result = _resume_training(run, model, force) or _start_training(run, model, force)
    if vectors:
        store_default_vectors(result.model, path)
    return result


def _resume_training(run: TrainingRun, model: Model, force: bool) -> TrainingResult | None:
    """Continue the `train` run that the directory holds. Return None if there is none."""
    if not (run.has_files and model_directory.is_model(run.path) and (run.resume or not force)):
        return None
    identity = RunIdentity(run.corpus, model, {})
    cursors = model_directory.read_tree(run.path).get("progress", {})
    if not run.resume:
        identity.reject_restart(cursors, run.path)
        return None
    segmenter = model.tokenizer.segmenter
    load_model = partial(load, run.path, segmenter=segmenter if callable(segmenter) else None)
    if cursor := identity.find_cursor(cursors, run.path):
        return _continue_run(run, load_model, cursor)
    finished_settings = cursors.get(FINISHED_TRAIN_KEY, {}).get("settings")
    if finished_settings == identity.create_cursor().settings_checksum and has_recorded_file(
        load_model().ledger, run.corpus.files
    ):
        return _add_new_text(replace(run, allow_duplicates=False), load_model, identity)
    return None


def _start_training(run: TrainingRun, model: Model, force: bool) -> TrainingResult:
    model_directory.validate_target(run.path, force)
    start = RunIdentity(run.corpus, model, {}).create_cursor() if run.has_files else None
    while True:  # A counting pass must not modify the caller's model.
        if result := run.learn_corpus(copy.copy(model), start, is_new=True, force=force):
            return result


def _continue_run(
    run: TrainingRun, load_model: Callable[[], Model], cursor: ResumeCursor
) -> TrainingResult:
    """Finish an interrupted run, and then add what was appended to its files since it started."""
    model, token_count = run.learn_corpus(load_model(), cursor) or (load_model(), 0)
    if cursor.version > 1 and has_unrecorded_bytes(model.ledger, run.corpus.files):
        rest = replace(run, corpus=run.corpus.with_files(deduplicate_files(run.corpus.files)))
        identity = RunIdentity(rest.corpus, None, {})
        model, count = _add_new_text(replace(rest, allow_duplicates=False), load_model, identity)
        token_count += count
    return TrainingResult(model, token_count)


def _add_new_text(
    run: TrainingRun, load_model: Callable[[], Model], identity: RunIdentity
) -> TrainingResult:
    start = identity.create_cursor() if run.has_files else None
    while True:
        if result := run.learn_corpus(load_model(), start):
            return result


def update(
    path: StrPath,
    text: CorpusSource,
    *,
    checkpoint_seconds: float | None = None,
    checkpoint_words: int | None = None,
    resume: bool = False,
    force: bool = False,
    cluster: Client | str | None = None,
    allow_duplicates: bool = False,
    segmenter: Segmenter | None = None,
    **layout: Unpack[LayoutOptions],
) -> TrainingResult:
    """Add text to a saved model, at a cost proportional to the text.

    A file that the model has already learned is skipped, and of a file that has grown only the
    appended text is learned. Files are added completely or not at all, unless checkpoints are
    requested.

    Args:
        path: The model directory.
        text: As for `train`.
        checkpoint_seconds: As for `train`.
        checkpoint_words: As for `train`.
        resume: Continue an interrupted run over the same files, if there is one.
        force: Restart an unfinished run, so that the text it had saved counts twice.
        cluster: As for `train`.
        allow_duplicates: Learn every file in full, even if the model has learned it.
        segmenter: As for `load`.
        layout: `wrapped`, `documents` or `pretokenized`, if this text differs from the first.

    Returns:
        The saved model, and the number of tokens learned.

    Raises:
        Stopped: After saving, on a termination signal during a stream or a run with checkpoints.
        InputError: If the input cannot be read, contains no words, or is a learned file that has
            been rewritten.
        ModelError: If `path` is not a writable model.
    """
    load_model = partial(_load_with_layout, path, segmenter, layout)
    cursors = load_model().resume_cursors
    corpus = _resolve_corpus(text, allow_duplicates)
    run = TrainingRun(
        corpus, path, checkpoint_seconds, checkpoint_words, resume, cluster, allow_duplicates
    )
    identity = RunIdentity(corpus, None, layout)
    if resume and (cursor := identity.find_cursor(cursors, path)):
        return _continue_run(run, load_model, cursor)
    if run.has_files and not force:
        identity.reject_restart(cursors, path)
    return _add_new_text(run, load_model, identity)


def forget(
    path: StrPath,
    text: CorpusSource,
    *,
    allow_duplicates: bool = False,
    segmenter: Segmenter | None = None,
    **layout: Unpack[LayoutOptions],
) -> TrainingResult:
    """Subtract text from a saved model, as if it had never been learned.

    Args:
        path: The model directory.
        text: The text as it was learned.
        allow_duplicates: Subtract a file once for each time that `text` names it.
        segmenter: As for `load`.
        layout: As for `update`.

    Returns:
        The saved model, and the number of tokens removed.

    Raises:
        ModelError: If the model never learned the text.
        InputError: If the input cannot be read, or contains no words.
    """
    delta = _load_with_layout(path, segmenter, layout).train_subtrahend(text, allow_duplicates)

    def subtract_delta(current: Model) -> Model:
        rest = current - delta
        rest.resume_cursors = {
            key: cursor
            for key, cursor in current.resume_cursors.items()
            if key == FINISHED_TRAIN_KEY or not cursor["finished"]
        }
        return rest

    return TrainingResult(modify_saved_model(path, subtract_delta), delta.tokens)


def merge(
    paths: Iterable[StrPath],
    output: StrPath,
    *,
    force: bool = False,
    allow_duplicates: bool = False,
    vectors: bool = False,
) -> TrainingResult:
    """Save the sum of saved models that have the same settings.

    Args:
        paths: The model directories to add.
        output: The model directory to write.
        force: Replace the model at `output`, which may be one of `paths`.
        allow_duplicates: Permit files that several models have learned, which then count again.
        vectors: Also build and store the default vectors, instead of at the first query.

    Returns:
        The saved model, and its number of tokens.

    Raises:
        ModelError: If the settings differ, two models have learned the same file, or `output`
            may not be replaced.
    """
    model_directory.validate_target(output, force)
    if not (paths := list(paths)):
        raise SettingError("paths must name at least one model.")
    if len({Path(path).resolve() for path in paths}) < len(paths) and not allow_duplicates:
        raise ModelError(
            "A model is given twice, so the sum would count its text twice. If that is intended, "
            "pass --allow-duplicates (allow_duplicates=True)."
        )
    # The output may be an input, so its other writers must wait until it has been replaced.
    is_replaced = model_directory.is_model(output)
    with model_directory.lock_directory(output) if is_replaced else nullcontext():
        total = load(paths[0])
        cursors = select_unfinished(total.resume_cursors)
        for model in map(load, paths[1:]):
            cursors |= select_unfinished(model.resume_cursors)
            total = total.merge(model, allow_duplicates=allow_duplicates)
        total.resume_cursors = cursors
        total.compact().save(output, force=force)
    if vectors:
        store_default_vectors(total, output)
    return TrainingResult(total, total.tokens)


def _load_with_layout(path: StrPath, segmenter: Segmenter | None, layout: LayoutOptions) -> Model:
    if unknown := layout.keys() - LayoutOptions.__optional_keys__:
        raise SettingError(f"{min(unknown)!r} cannot be set for a model that exists.")
    model = load(path, segmenter=segmenter)
    model.tokenizer = override_tokenizer(model.tokenizer, layout)
    return model


def _resolve_corpus(text: CorpusSource, allow_duplicates: bool) -> Corpus:
    return as_corpus(text).with_duplicates() if allow_duplicates else as_corpus(text)
