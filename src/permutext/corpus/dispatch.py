"""Reading one file of any format: decompress it, detect its format, and call the reader."""

from collections.abc import Iterator
from dataclasses import replace

from permutext.corpus.baskets import get_detection_options, read_baskets
from permutext.corpus.detection import (
    TEXT_SUFFIXES,
    NotTextError,
    detect_format,
    validate_file_name,
)
from permutext.corpus.input_checks import watch_for_tokens
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Document, Record
from permutext.corpus.registry import ARCHIVE_FORMATS, ARCHIVE_SUFFIXES, FORMATS, load_function
from permutext.corpus.sources import ChecksumReader, InputFile, open_input_file
from permutext.errors import InputError
from permutext.io.streams import ByteStream, decompress_stream, split_suffixes

MAX_ARCHIVE_DEPTH = 8


def read_file_records(
    stream: ByteStream,
    options: ReadOptions,
    skipped: list[tuple[str, str]],
    is_explicit: bool,
    file: InputFile | None = None,
    depth: int = 0,
) -> Iterator[Record | Document]:
    """Yield the records of a file, as documents if `options.metadata_columns` is not None.

    A file without text raises `NotTextError` if `is_explicit`, and is otherwise appended to
    `skipped`. A reader may raise that error only before its first record. `file` is the input that
    `stream` reads, and `depth` the number of enclosing archives.
    """
    if depth > MAX_ARCHIVE_DEPTH:
        raise InputError(f"{stream.name}: archives may be nested at most {MAX_ARCHIVE_DEPTH} deep.")
    try:
        validate_file_name(stream.name, options)
        stream = decompress_stream(stream)
        format_name = detect_format(stream, get_detection_options(stream.name, options))
        if format_name in ARCHIVE_FORMATS:
            yield from _read_archive(stream, format_name, options, skipped, file, depth)
        else:
            yield from _call_reader(stream, format_name, options, is_explicit)
    except NotTextError as error:
        if is_explicit:
            raise
        skipped.append(error.args)


def _read_archive(
    stream: ByteStream,
    format_name: str,
    options: ReadOptions,
    skipped: list[tuple[str, str]],
    file: InputFile | None,
    depth: int,
) -> Iterator[Record | Document]:
    if options.format == format_name:
        options = replace(options, format=None)
    report = file.report if file and not depth else None
    skipped_indices = set(file.skipped_members if file and not depth else ())
    checksums: list[str] = []
    for index, member in enumerate(_iter_members(stream, format_name, skipped, file)):
        if index in skipped_indices:
            continue
        if report is None:
            yield from read_file_records(member, options, skipped, False, file, depth + 1)
            continue
        reader, empty_names = ChecksumReader(member), list[str]()
        content = ByteStream(reader, member.name, parent=stream)
        records = read_file_records(content, options, skipped, False, file, depth + 1)
        yield from watch_for_tokens(records, member.name, empty_names)
        if not empty_names:
            checksums.append(reader.finish_checksum())
    if report is not None:
        report.member_checksums = tuple(checksums)


def _iter_members(
    stream: ByteStream, format_name: str, skipped: list[tuple[str, str]], file: InputFile | None
) -> Iterator[ByteStream]:
    from permutext.io.archives import iter_tar_members, iter_zip_members

    iter_members = iter_zip_members if format_name == "zip" else iter_tar_members
    return iter_members(stream, skipped, file is not None and file.includes_spark_files)


def hash_archive_members(file: InputFile, options: ReadOptions) -> list[str]:
    """Return the checksum of each member of a file that is named as an archive."""
    format_name = ARCHIVE_SUFFIXES.get(split_suffixes(file.name)[0], options.format)
    if format_name is None or format_name not in ARCHIVE_FORMATS:
        return []
    with open_input_file(file) as stream:
        members = _iter_members(decompress_stream(stream), format_name, [], file)
        return [ChecksumReader(member).finish_checksum() for member in members]


def _call_reader(
    stream: ByteStream, format_name: str, options: ReadOptions, is_explicit: bool
) -> Iterator[Record | Document]:
    name, spec = stream.name, FORMATS[format_name]
    read_records = load_function(spec.reader)
    if options.rules.items:
        baskets = read_baskets(stream, format_name, read_records, options)
        if options.metadata_columns is None:
            return baskets
        return (Document(name, basket, number) for number, basket in enumerate(baskets, 1))
    if options.basket_column:
        raise InputError("basket_column applies only to models of items; pass --preset items.")
    if spec.has_columns:
        return iter(read_records(stream, replace(options, format=format_name)))
    if options.metadata_columns:
        raise InputError(
            f"{name} has no columns, so it has no column {options.metadata_columns[0]!r}."
        )
    is_undetected = format_name == "text" and not options.format
    expects_columns = options.column and is_explicit and is_undetected
    if expects_columns and split_suffixes(name)[0] not in TEXT_SUFFIXES:
        raise InputError(
            f"{name} would be read as plain text, which has no column {options.column!r}. "
            "Give its format, such as --format csv."
        )
    records: Iterator[Record] = read_records(stream, options)
    if options.metadata_columns is None:
        return records
    return (Document(name, record) for record in records)
