"""Selecting the text and metadata of JSON objects, whose fields may be nested ("data.text")."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice

from permutext.corpus.formats.columns import (
    DEFAULT_TEXT_COLUMN,
    RowValues,
    build_records,
    find_metadata_columns,
    find_text_column,
)
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Document, Record
from permutext.errors import InputError
from permutext.runtime.logging import log

type NumberedObject = tuple[int, dict[str, object]]  # line number, JSON object
type FieldPath = tuple[str, ...]

_MAX_HEAD_RECORDS = 1000  # a selected field must first occur within this many records
_MAX_DEPTH, _MAX_FIELDS = 8, 10_000
_ENVELOPE_KEYS = ("data", "records", "items", "results", "rows", "documents", "posts", "messages")
_FULL_TWEET_TEXT = ("extended_tweet", "full_text")  # Twitter truncates "text" if this is present


class MissingFieldError(InputError):
    """The objects lack the requested field, or none was requested and no field is the text."""


def read_object_records(
    objects: Iterator[NumberedObject], name: str, options: ReadOptions
) -> Iterator[Record | Document]:
    """Yield a record for each object, or for each element of a list on the path to the text.

    The objects need not all have the same keys.
    """
    head: list[NumberedObject] = []
    fields: dict[str, FieldPath] = {}
    for line, record in islice(objects, _MAX_HEAD_RECORDS):
        head.append((line, record))
        field_count = len(fields)
        _collect_fields(record, (), fields)
        if len(fields) > field_count:
            with suppress(InputError):
                text_path = _select_fields(fields, name, options)[0]
                if _is_same_key(".".join(text_path), options.column or DEFAULT_TEXT_COLUMN):
                    break
    if head:
        rows = _iter_rows(
            chain(head, objects), *_select_fields(fields, name, options), name, options
        )
        yield from build_records(rows, name, "line", options)


def find_text_field(record: dict[str, object], name: str, options: ReadOptions) -> FieldPath:
    """Return the path that `record` alone selects as the text, or raise `MissingFieldError`."""
    fields: dict[str, FieldPath] = {}
    _collect_fields(record, (), fields)
    return _select_fields(fields, name, options)[0]


def _collect_fields(value: object, path: FieldPath, fields: dict[str, FieldPath]) -> None:
    """Add the path of each leaf below `value` to `fields`, under its dotted name."""
    if isinstance(value, dict) and len(path) < _MAX_DEPTH:
        for key, child in value.items():
            if not path or len(fields) < _MAX_FIELDS:
                _collect_fields(child, (*path, key), fields)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for element in value[:_MAX_HEAD_RECORDS]:
            if isinstance(element, dict):
                _collect_fields(element, path, fields)
    elif len(path) == 1:
        fields[path[0]] = path  # a key that contains a dot takes precedence
    else:
        fields.setdefault(".".join(path), path)


def _select_fields(
    fields: Mapping[str, FieldPath], name: str, options: ReadOptions
) -> tuple[FieldPath, list[FieldPath]]:
    """Return the paths of the text and of the metadata."""
    names, paths = list(fields), list(fields.values())
    metadata_paths = [paths[index] for index in find_metadata_columns(names, name, options)]
    try:
        return paths[find_text_column(names, name, options)], metadata_paths
    except InputError as error:
        wrapped = [path for path in paths if len(path) == 2 and path[1] == DEFAULT_TEXT_COLUMN]
        wrapped = [path for path in wrapped if path[0].casefold() in _ENVELOPE_KEYS]
        if options.column is None and len(wrapped) == 1:
            return wrapped[0], metadata_paths
        raise MissingFieldError(str(error)) from None


def _iter_rows(
    objects: Iterator[NumberedObject],
    text_path: FieldPath,
    metadata_paths: list[FieldPath],
    name: str,
    options: ReadOptions,
) -> Iterator[RowValues]:
    key, is_flat, skipped_count = text_path[0], len(text_path) == 1, 0
    tweet_key = _FULL_TWEET_TEXT[0]
    prefers_full_text = options.column is None and options.rules.rules > 1
    if not is_flat:
        objects = ((line, row) for line, record in objects for row in _explode(record, text_path))
    for line, record in objects:
        if is_flat and key in record:
            text = record[key]
        elif (text := _get_value(record, text_path)) is None:
            skipped_count += 1
            continue
        if prefers_full_text and tweet_key in record:
            text = _get_value(record, _FULL_TWEET_TEXT) or text
        yield line, text, metadata_paths and [_get_value(record, path) for path in metadata_paths]
    if skipped_count:
        log.warning(f"{name}: skipped {skipped_count:,} record(s) with no {'.'.join(text_path)!r}.")


def _explode(record: dict[str, object], path: FieldPath) -> Iterator[dict[str, object]]:
    """Yield a copy of `record` for each element of the lists of objects along `path`."""
    value = record.get(path[0]) if len(path) > 1 else None
    children = [c for c in (value if isinstance(value, list) else [value]) if isinstance(c, dict)]
    if not children:
        yield record
    for child in children:
        for row in _explode(child, path[1:]):
            yield record if row is value else record | {path[0]: row}


def _is_same_key(key: str, other: str) -> bool:
    return key.strip().casefold() == other.strip().casefold()


def _get_value(value: object, path: FieldPath) -> object:
    """Return the value at `path`, matching each key exactly or else in any case; None if absent."""
    for key in path:
        if not isinstance(value, dict):
            return None
        if key in value:
            value = value[key]
        else:
            value = next(
                (child for other, child in value.items() if _is_same_key(key, other)), None
            )
    return value
