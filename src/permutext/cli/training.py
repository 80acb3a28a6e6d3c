"""The commands that write models."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from time import perf_counter
from typing import Annotated

from cyclopts import Parameter

import permutext
from permutext.cli.input_options import DEFAULT_INPUT_OPTIONS, InputOptions, Inputs
from permutext.cli.model_options import (
    DEFAULT_LAYOUT_OPTIONS,
    DEFAULT_MODEL_OPTIONS,
    DEFAULT_RESOURCE_OPTIONS,
    DEFAULT_TEXT_OPTIONS,
    Flag,
    Force,
    LayoutOptions,
    ModelOptions,
    ResourceOptions,
    TextOptions,
)
from permutext.cli.space_options import DEFAULT_SPACE_OPTIONS, ModelDirectory, SpaceOptionGroup
from permutext.errors import SettingError
from permutext.models import registry
from permutext.runtime.logging import log

Output = Annotated[Path, Parameter(name=["-o", "--output"], help="The model directory to write.")]
Vectors = Annotated[bool, Parameter(help="Also build and store the vectors that queries use.")]
AllowDuplicates = Annotated[
    Flag, Parameter(help="Count a file again, even if it is named twice or already learned.")
]
Preset = Annotated[str, Parameter(help=f"One of {', '.join(registry.PRESETS)}.")]


@Parameter(name="*", group="Long runs")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Checkpoints and clusters, which never change a result.

    Parameters
    ----------
    checkpoint_seconds
        Save this often. By default 60 for a pipe, which is also saved when it is idle, and 600 for
        files that go into a new directory.
    checkpoint_words
        Save after this many more tokens.
    resume
        Continue an interrupted run over the same files.
    cluster
        Learn with Dask: local, for a worker process on each thread, or a scheduler's address.
    """

    checkpoint_seconds: float | None = None
    checkpoint_words: int | None = None
    resume: Flag = False
    cluster: str | None = None


@Parameter(name="*", group="Several models")
@dataclass(frozen=True, kw_only=True)
class GroupingOptions:
    """How records are assigned to models.

    Parameters
    ----------
    by
        Learn a model for each value of this column. The output is then a directory of models.
    period
        Group the column's numbers, or its dates' years, into spans of this length.
    """

    by: str | None = None
    period: int | None = None


DEFAULT_RUN_OPTIONS, DEFAULT_GROUPING_OPTIONS = RunOptions(), GroupingOptions()


def run_train(
    *inputs: Inputs,
    output: Output,
    preset: Preset = "default",
    vectors: Annotated[
        bool | None,
        Parameter(
            help="Also build and store the vectors that queries use. The default, except with "
            "--by, since compare and drift project the groups through a shared basis instead."
        ),
    ] = None,
    force: Force = False,
    allow_duplicates: AllowDuplicates = False,
    settings: ModelOptions = DEFAULT_MODEL_OPTIONS,
    text: TextOptions = DEFAULT_TEXT_OPTIONS,
    reading: InputOptions = DEFAULT_INPUT_OPTIONS,
    space: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
    grouping: GroupingOptions = DEFAULT_GROUPING_OPTIONS,
    run: RunOptions = DEFAULT_RUN_OPTIONS,
    resources: ResourceOptions = DEFAULT_RESOURCE_OPTIONS,
) -> None:
    """Learn a new model from text."""
    start_time = perf_counter()
    if grouping.by is None and grouping.period is not None:
        raise SettingError("--period groups the values of a column; name it with --by.")
    if grouping.by is not None and run != DEFAULT_RUN_OPTIONS:
        raise SettingError("--by cannot be combined with checkpoints or a cluster.")
    with resources.apply_limits(), _report_stop():
        options = settings.get_provided() | text.get_provided() | space.get_provided()
        model, corpus = registry.preset(preset, **options), reading.read(*inputs)
        corpus = corpus.with_duplicates() if allow_duplicates else corpus
        if grouping.by is None:
            _, token_count = permutext.train(
                corpus,
                output,
                model,
                force=force,
                allow_duplicates=allow_duplicates,
                vectors=vectors is not False,
                **asdict(run),
            )
        else:
            from permutext.training.groups import train_group_directory

            by, period = grouping.by, grouping.period
            token_count = train_group_directory(
                corpus, output, model, by, period=period, force=force, vectors=bool(vectors)
            )
        _log_summary("Learned", token_count, start_time, output)


def run_update(
    model: ModelDirectory,
    /,
    *inputs: Inputs,
    force: Annotated[
        Flag, Parameter(help="Restart an unfinished run; the text it had saved counts twice.")
    ] = False,
    allow_duplicates: AllowDuplicates = False,
    layout: LayoutOptions = DEFAULT_LAYOUT_OPTIONS,
    reading: InputOptions = DEFAULT_INPUT_OPTIONS,
    run: RunOptions = DEFAULT_RUN_OPTIONS,
    resources: ResourceOptions = DEFAULT_RESOURCE_OPTIONS,
) -> None:
    """Add text to a model, skipping files that it has learned."""
    start_time = perf_counter()
    with resources.apply_limits(), _report_stop():
        options = asdict(run) | layout.get_provided()
        result = permutext.update(
            model, reading.read(*inputs), force=force, allow_duplicates=allow_duplicates, **options
        )
        _log_summary("Learned", result.words, start_time, model)


def run_forget(
    model: ModelDirectory,
    /,
    *inputs: Inputs,
    allow_duplicates: AllowDuplicates = False,
    layout: LayoutOptions = DEFAULT_LAYOUT_OPTIONS,
    reading: InputOptions = DEFAULT_INPUT_OPTIONS,
    resources: ResourceOptions = DEFAULT_RESOURCE_OPTIONS,
) -> None:
    """Subtract learned text from a model, exactly."""
    start_time = perf_counter()
    with resources.apply_limits():
        result = permutext.forget(
            model, reading.read(*inputs), allow_duplicates=allow_duplicates, **layout.get_provided()
        )
    _log_summary("Forgot", result.words, start_time, model)


def run_merge(
    model: ModelDirectory,
    /,
    *more: Annotated[Path, Parameter(help="The models to add to it.")],
    output: Output,
    vectors: Vectors = True,
    force: Force = False,
    allow_duplicates: AllowDuplicates = False,
    resources: ResourceOptions = DEFAULT_RESOURCE_OPTIONS,
) -> None:
    """Add models that have the same settings."""
    start_time = perf_counter()
    with resources.apply_limits():
        result = permutext.merge(
            [model, *more], output, force=force, allow_duplicates=allow_duplicates, vectors=vectors
        )
    _log_summary("Merged", result.words, start_time, output)


@contextmanager
def _report_stop() -> Iterator[None]:
    """Treat a stop as the normal end of a stream, and as a failure if files remain unread."""
    try:
        yield
    except permutext.Stopped as stop:
        log.info(str(stop))
        if stop.resumable:
            raise


def _log_summary(verb: str, token_count: int, start_time: float, path: Path) -> None:
    if token_count:
        seconds = perf_counter() - start_time
        log.info(f"{verb} {token_count:,} words in {seconds:.1f} s; saved {path}.")
