"""Selecting an export format, and writing its files atomically."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from permutext.errors import InputError, SettingError, check_choice
from permutext.io.compression import compress_output
from permutext.io.output import atomic_write, validate_output_path
from permutext.io.streams import split_suffixes
from permutext.vector_formats.base import VectorFormat, WordVectors, Writer
from permutext.vector_formats.registry import EXPORT_FORMATS, FORMAT_BY_SUFFIX


def resolve_export_format(
    path: str | os.PathLike[str], format: str | None, force: bool
) -> VectorFormat:
    """Return the format to write at `path`. Call this before any long computation.

    Raises:
        SettingError: Neither `format` nor the suffix selects a format, or `path` cannot be written.
    """
    format = format or FORMAT_BY_SUFFIX.get(split_suffixes(os.fspath(path))[0])
    if format is None:
        raise SettingError(
            f"Cannot infer a format from the name {path}. Use one of the suffixes "
            f"{', '.join(FORMAT_BY_SUFFIX)}, or give export a format: "
            f"{', '.join(EXPORT_FORMATS)}."
        )
    vector_format = EXPORT_FORMATS[check_choice("format", format, EXPORT_FORMATS)]
    if not isinstance(vector_format.write, Mapping):
        validate_output_path(path, force)
    return vector_format


def write_vectors(
    data: WordVectors, path: str | os.PathLike[str], format: str | None = None, force: bool = False
) -> None:
    """Write word vectors atomically.

    Args:
        data: The words and vectors.
        path: The output file, or directory for a format of several files. A file whose name
            ends in .gz, .bz2, .xz or .zst is compressed.
        format: The format's name. By default, the suffix of `path` selects it.
        force: Whether existing files may be replaced.

    Raises:
        SettingError: `path` cannot be written, or the format cannot represent `data`.
        InputError: A value is not finite.
    """
    vector_format = resolve_export_format(path, format, force)
    if not len(data.words) * data.dimensions:
        raise SettingError("This space is empty, so there is nothing to export.")
    if not vector_format.keeps_sparse:
        data.validate_dense_size()
    for index in data.find_nonfinite_rows():
        raise InputError(f"Cannot write {path}: {data.describe_nonfinite_row(index)}.")
    try:
        if isinstance(vector_format.write, Mapping):
            _write_directory(data, Path(path), vector_format.write, force)
        elif vector_format.write:
            with (
                atomic_write(path, force, sync=False) as file,
                compress_output(file, os.fspath(path)) as stream,
            ):
                vector_format.write(data, stream)
    except UnicodeEncodeError as error:
        raise SettingError(
            f"A word contains {error.object[error.start]!r}, which UTF-8 cannot encode. "
            "Nothing was written."
        ) from None


def _write_directory(
    data: WordVectors, directory: Path, writers: Mapping[str, Writer], force: bool
) -> None:
    is_new = not directory.exists()
    try:
        directory.mkdir(exist_ok=True)
    except OSError as error:
        raise SettingError(f"Cannot create the directory {directory}: {error.strerror}.") from error
    try:
        with ExitStack() as stack:
            for name, write in writers.items():
                write(data, stack.enter_context(atomic_write(directory / name, force)))
    finally:
        if is_new and not any(directory.iterdir()):
            directory.rmdir()
