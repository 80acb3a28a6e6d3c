"""One model for each value of a column, and the directory that stores such a group."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast
from unicodedata import normalize

from permutext.corpus.reader import Corpus, CorpusSource, as_corpus
from permutext.errors import InputError, ModelError, SettingError, check_range
from permutext.io import model_directory, tables
from permutext.io.model_directory import StrPath
from permutext.io.output import validate_output_path
from permutext.loading import ModelSource
from permutext.models.base import Model
from permutext.models.input_files import DescribedFile, describe_files, describe_group
from permutext.models.ledger import Ledger
from permutext.models.registry import preset
from permutext.results import Table
from permutext.runtime.limits import limits
from permutext.runtime.logging import log
from permutext.runtime.parallel import parallel_for
from permutext.training.group_sums import Text, learn_groups
from permutext.training.vectors import store_default_vectors

type NamedSources = ModelSource | Sequence[ModelSource] | Mapping[str, ModelSource]

INDEX_FILE = "models.tsv"
MAX_GROUPS = 500
CONCURRENT_SAVES = 8  # Saving mostly waits for fsync, which a file system commits in batches.

_NUMBER_OR_DATE = re.compile(
    r"""
      (-?\d{1,15}\.\d+) | (-?\d{1,15}) (?:,0{1,2})?
    | (\d{4}) [-/.]\d\d? (?:[-/.]\d.*)?                                        # 2001-12-31
    | (?: \d\d?[-/.]\d\d?[-/.] | (?:\d\d?\W+)? [^\W\d]+\W+ (?:\d\d?\W+)? )   # 31/12/ or 31 Dec
      (\d{4}) (?:\ \d\d?:.*)?
    """,
    re.VERBOSE,
)
_WINDOWS_DEVICE_NAME = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d", re.IGNORECASE)


def train_by(
    text: CorpusSource, column: str, *, period: int | None = None, model: Model | None = None
) -> dict[str, Model]:
    """Learn one model for each value of a column.

    Args:
        text: Files with columns: a path, a directory, a glob or `read(...)`.
        column: The column whose values name the groups.
        period: Group numbers, or the years of dates, into spans of this length.
        model: Provides the settings. The text that it has learned is not used.

    Returns:
        The models by group name, in the natural order of the names.

    Raises:
        InputError: If the column is missing, gives more than 500 groups, or does not suit `period`.
    """
    corpus = as_corpus(text)
    period = None if period is None else check_range("period", period, 1)
    template = preset("default") if model is None else model.clone_with_contents()
    template.resolve_count_settings(corpus)
    ledgers: dict[str, Ledger] = defaultdict(Ledger)
    contents = learn_groups(template, _read_groups(corpus, column, period, ledgers))
    models = {
        name: template.clone_with_contents(sums, ledgers[name])
        for name, sums in contents.items()
        if sums.state.segments
    }
    for name in sorted(contents.keys() - models.keys()):
        log.warning(f"No model for {name!r}: its records hold no words.")
    if not models:
        raise InputError(f"No record has both words and a value in column {column!r}.")
    return {name: models[name] for name in sorted(models, key=get_natural_sort_key)}


def train_group_directory(
    text: CorpusSource,
    directory: StrPath,
    model: Model,
    column: str,
    *,
    period: int | None = None,
    force: bool = False,
    vectors: bool = False,
) -> int:
    """Run `train_by` and `save_models`, optionally store vectors, and return the token count."""
    model.resolve_channels(model.space_config.channel)
    validate_group_directory(directory, force)
    models = train_by(text, column, period=period, model=model)
    paths = save_models(models, directory, force=force)
    for name, path in paths.items():
        log.info(f"{path.name}: {models[name].tokens:,} words")
    token_count = sum(member.tokens for member in models.values())
    while vectors and models:  # Release each model, and so its vectors, before the next.
        name, member = models.popitem()
        store_default_vectors(member, paths[name])
    return token_count


def _read_groups(
    corpus: Corpus, column: str, period: int | None, ledgers: dict[str, Ledger]
) -> Iterator[tuple[str, Text]]:
    """Yield each record with its group's name, and enter each file in the ledgers of its groups."""
    inputs: Sequence[DescribedFile | None] = [None]
    if corpus.files and corpus.rereadable:
        inputs = describe_files(corpus.files, corpus.options)
    for described in inputs:
        names: set[str] = set()
        for value, text in (corpus.with_files([described.file]) if described else corpus).grouped(
            column
        ):
            name = format_period(value, period, column) if period else value
            if name not in names:
                names.add(name)
                ledgers[name].has_unlisted_text |= described is None
                if len(ledgers) > MAX_GROUPS:
                    raise InputError(
                        f"Column {column!r} gives more than {MAX_GROUPS} groups. Choose another, "
                        "or join numbers and dates into longer spans with --period."
                    )
            yield name, text
        if described is not None:
            for name in names:
                ledgers[name].add_entry(describe_group(described, column, name))


def format_period(value: str, length: int, column: str) -> str:
    """Return the name of the span of `length` that contains a number, or a date's year."""
    if not (match := _NUMBER_OR_DATE.fullmatch(value)):
        raise InputError(
            f"A period needs numbers or dates such as 2001-12-31, "
            f"but column {column!r} holds {value!r:.40}."
        )
    start = math.floor(float(next(filter(None, match.groups())))) // length * length
    return str(start) if length == 1 else f"{start}-{start + length - 1}"


def get_natural_sort_key(name: str) -> tuple[list[float | str], str]:
    """Return a key that sorts "9" before "10", and "-50" before both."""
    parts = re.split(r"((?:^-)?\d{1,15}(?:\.\d{1,15})?)", name.casefold())
    return [float(part) if index % 2 else part for index, part in enumerate(parts)], name


def _generate_directory_names(names: Iterable[str]) -> Iterator[str]:
    """Yield directory names that are safe in a shell, and distinct on any file system."""
    import regex

    used_keys = set()
    for name in names:
        stem = regex.sub(r"[^\p{L}\p{M}\p{N}-]+", "_", name)[:50].strip("-_") or "group"
        candidate, number = stem + "_" * bool(_WINDOWS_DEVICE_NAME.fullmatch(stem)), 1
        while (key := normalize("NFKC", candidate).casefold()) in used_keys:
            number += 1
            candidate = f"{stem}_{number}"
        used_keys.add(key)
        yield f"{candidate}.ptx"


def validate_group_directory(path: StrPath, force: bool = False) -> None:
    """Raise the error that `save_models` would raise for `path`, before any training."""
    directory = Path(path)
    if directory.is_file() or model_directory.is_model(directory):
        raise SettingError(f"{directory} is a file or a single model, not a directory of models.")
    if directory.exists():
        validate_output_path(directory / INDEX_FILE, force)


def save_models(
    models: Mapping[str, Model], folder: StrPath, *, force: bool = False
) -> dict[str, Path]:
    """Save models in one directory, with an index of their names.

    Args:
        models: The models by name, as `train_by` returns them.
        folder: The output directory.
        force: Replace an existing index and models of the same names.

    Returns:
        The path of each model, by name.

    Raises:
        SettingError: If `folder` is a file or a single model.
        ModelError: If a model may not be replaced, or cannot be written.
    """
    validate_group_directory(folder, force)
    directory_names = zip(models, _generate_directory_names(models), strict=True)
    paths = {name: Path(folder, directory_name) for name, directory_name in directory_names}
    for path in paths.values():
        model_directory.validate_target(path, force)
    for model in models.values():  # Merging must follow the caller's limits.
        model.compact()
    with limits(CONCURRENT_SAVES):
        parallel_for(lambda name: models[name].save(paths[name], force=force), paths)
    rows = [(name, path.name, models[name].tokens) for name, path in paths.items()]
    tables.write_table(Table(rows, ["name", "folder", "words"]), Path(folder, INDEX_FILE), force)
    return paths


def is_group_directory(path: StrPath) -> bool:
    """Return whether `save_models` wrote the directory `path`."""
    return os.path.isfile(Path(path, INDEX_FILE))  # noqa: PTH113 (never raises)


def resolve_named_sources(sources: NamedSources) -> dict[str, ModelSource]:
    """Return models, spaces or paths by name. A group directory expands to its members."""
    if isinstance(sources, Mapping):
        return {str(name): source for name, source in sources.items()}
    named: dict[str, ModelSource] = {}
    members: Sequence[tuple[str, ModelSource]]
    is_sequence = isinstance(sources, Sequence) and not isinstance(sources, str)
    for source in cast(Sequence[ModelSource], sources if is_sequence else [sources]):
        if not isinstance(source, str | os.PathLike):
            members = [(f"model {len(named) + 1}", source)]
        elif is_group_directory(source):
            members = _read_index(Path(source))
        else:
            members = [(Path(source).resolve().name.removesuffix(".ptx"), Path(source))]
        for name, member in members:
            if member in named.values():
                raise SettingError(f"{member} is given twice.")
            named[str(member) if name in named else name] = member
    return named


def _read_index(directory: Path) -> list[tuple[str, Path]]:
    with tables.open_table(directory / INDEX_FILE, expected_names=["name", "folder"]) as sheet:
        name_column, path_column = sheet.find_column("name"), sheet.find_column("folder")
        rows = [
            (tables.unescape_formula(cells[name_column]), cells[path_column].strip())
            for _, cells in sheet
        ]
    if not rows or any(Path(entry).name != entry or entry in ("", "..") for _, entry in rows):
        raise ModelError(f"{directory / INDEX_FILE} must list models that are in {directory}.")
    return [(name, directory / entry) for name, entry in rows]
