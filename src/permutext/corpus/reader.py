"""`read` and `Corpus`: files and iterables as one sequence of records."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from numbers import Real
from operator import attrgetter
from pathlib import Path
from typing import cast

from permutext.corpus.baskets import format_basket, read_frame_baskets
from permutext.corpus.detection import report_skipped_files, require_extras
from permutext.corpus.dispatch import read_file_records
from permutext.corpus.input_checks import report_empty_files, validate_shape, watch_for_tokens
from permutext.corpus.options import (
    DEFAULT_RULES,
    ConlluContent,
    DecodeErrors,
    ReadOptions,
    TextRules,
)
from permutext.corpus.records import Document, Record, TextStream, read_record_text
from permutext.corpus.sources import InputFile, deduplicate_files, open_input_file, resolve_inputs
from permutext.errors import InputError
from permutext.io.encoding import read_lines
from permutext.io.frames import is_frame, is_missing_value
from permutext.io.streams import ByteStream
from permutext.runtime.logging import log

PathName = str | os.PathLike[str]
# What `Model.update` accepts: a path, a corpus, or an iterable of texts, token lists and so on.
CorpusSource = PathName | Iterable[object]

_PATH_CHECK_ITEM_COUNT = 16  # Leading strings of an iterable are all checked for naming a file.
_MAX_PATH_LENGTH = 1024
_FILE_SUFFIX = re.compile(r"\.\w{1,7}\Z")


class Corpus:
    """Texts that are read lazily. Iteration yields each as a str, and plain files by paragraph.

    Attributes:
        files: The files to read, in order and each once; empty for a corpus of Python values.
        spark_files: The paths of Spark's leftovers among the sources, which are not read.
        size: Their stored size in bytes, or None if it is unknown.
        rereadable: Whether a second pass is possible.
    """

    def __init__(
        self,
        files: Iterable[InputFile],
        options: ReadOptions,
        files_with_duplicates: list[InputFile] | None = None,
    ) -> None:
        self.files, self.options = list(files), options
        self._files_with_duplicates = files_with_duplicates
        self.spark_files: list[str] = []
        sizes = [size for file in self.files if (size := file.range_size) is not None]
        self.size = sum(sizes) if len(sizes) == len(self.files) else None
        self.rereadable = all(file.rereadable for file in self.files)
        self._completed_bytes, self._pass_count = 0, 0
        self._open_file: tuple[InputFile, ByteStream] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Corpus, (self.files, self.options, self._files_with_duplicates)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self.files):,} file(s)>"

    def with_files(self, files: Iterable[InputFile]) -> Corpus:
        """Return a corpus of `files` with the same read options."""
        return Corpus(files, self.options)

    def with_duplicates(self) -> Corpus:
        """Return a corpus that reads a file once for each time that it was named or linked."""
        return self.with_files(self._files_with_duplicates) if self._files_with_duplicates else self

    def map_files(self, transform: Callable[[Corpus], Corpus]) -> Corpus:
        """Apply `transform` to this corpus of files, or lazily to each one within an iterable."""
        return transform(self)

    @property
    def position(self) -> int:
        """The number of stored bytes that the current pass has consumed."""
        if (open_file := self._open_file) is None:
            return self._completed_bytes
        file, stream = open_file
        if stream.file and not stream.file.closed:
            return self._completed_bytes + min(stream.file.tell(), file.size or 0)
        return self._completed_bytes + stream.byte_count

    def iter_records(self, rules: TextRules | None = None) -> Iterator[Record]:
        """Start a pass over the records that a model learns from.

        Args:
            rules: The model's tokenizer. Without one, the words of treebanks are not normalized.

        Raises:
            InputError: If the corpus can be read only once and has been, or a file is invalid.
        """
        options = replace(self.options, rules=rules or DEFAULT_RULES)
        return cast(Iterator[Record], self._start_pass(options))

    def iter_documents(
        self,
        rules: TextRules | None = None,
        id_column: str | None = None,
        columns: Sequence[str] = (),
    ) -> Iterator[Document]:
        """Start a pass that yields each record with its source, id and other columns.

        Args:
            rules: As for `iter_records`.
            id_column: The column that gives `Document.id`.
            columns: The columns that give `Document.values`.

        Raises:
            InputError: As `iter_records` does, or if a file lacks one of the columns.
        """
        names = (*columns, *([] if id_column is None else [id_column]))
        options = replace(self.options, rules=rules or DEFAULT_RULES, metadata_columns=names)
        documents = cast(Iterator[Document], self._start_pass(options))
        return documents if id_column is None else map(_move_last_value_to_id, documents)

    def grouped(self, by: str) -> Iterator[tuple[str, str | list[str]]]:
        """Pair each record with its value in another column.

        Args:
            by: The column's name, in any case. Records with an empty cell are skipped.

        Returns:
            An iterator of (value, text). The text is a list where the file stores tokens.

        Raises:
            InputError: If a file has no such column.
        """
        return _pair_with_labels(self.iter_documents(columns=[by]), by)

    def __iter__(self) -> Iterator[str]:
        for record in self.iter_records():
            if isinstance(record, TextStream):
                lines = read_lines(record.stream, record.name, record.encoding, record.errors)
                runs = groupby(lines, lambda line: bool(line.strip()))
                yield from ("\n".join(run) for is_paragraph, run in runs if is_paragraph)
            else:
                yield read_record_text(record)

    def _start_pass(self, options: ReadOptions) -> Iterator[Record | Document]:
        if self._pass_count and not self.rereadable:
            raise InputError("This input (a pipe or an iterator) can be read only once.")
        self._completed_bytes, self._pass_count = 0, self._pass_count + 1
        return self._read_records(options)

    def _read_records(self, options: ReadOptions) -> Iterator[Record | Document]:
        skipped: list[tuple[str, str]] = []
        empty_names: list[str] = []
        require_extras((file.name for file in self.files), options)
        for file in self.files:
            if file.stop == 0 and file.size:  # A resumed run reads none of it.
                continue
            empty_count = len(empty_names)
            with open_input_file(file) as stream:
                self._open_file = file, stream
                records = read_file_records(stream, options, skipped, file.is_explicit, file)
                yield from watch_for_tokens(records, file.name, empty_names)
                self._open_file = None
                self._completed_bytes += file.range_size or stream.byte_count
            if file.report and file.range_size == file.size:
                file.report.is_empty = len(empty_names) > empty_count
        if self._pass_count == 1:
            report_skipped_files(skipped)
            skipped_names = {name for name, _ in skipped}
            report_empty_files([name for name in empty_names if name not in skipped_names])


def _move_last_value_to_id(document: Document) -> Document:
    document.id, document.values = document.values[-1] or None, document.values[:-1]
    return document


def _pair_with_labels(
    documents: Iterator[Document], column: str
) -> Iterator[tuple[str, str | list[str]]]:
    for source, group in groupby(documents, attrgetter("source")):
        unlabeled_count = 0
        for document in group:
            if label := document.values[0]:
                yield label, cast(str | list[str], document.content)
            else:
                unlabeled_count += 1
        if unlabeled_count:
            log.warning(f"{source}: skipped {unlabeled_count:,} record(s) with no {column!r}.")


class _IterableCorpus(Corpus):
    """A corpus of Python values: texts, token lists, tuples, paths and other corpora."""

    def __init__(
        self, items: Iterable[object], reject_paths: bool = True, keep_duplicates: bool = False
    ) -> None:
        super().__init__((), ReadOptions())
        self.items, self.reject_paths, self.size = items, reject_paths, None
        self.keep_duplicates = keep_duplicates
        self._transforms: tuple[Callable[[Corpus], Corpus], ...] = ()
        self.rereadable = not isinstance(items, Iterator)

    def __reduce__(self) -> tuple[object, ...]:
        return _IterableCorpus, (self.items, self.reject_paths, self.keep_duplicates)

    def __repr__(self) -> str:
        return f"<Corpus of a {type(self.items).__name__}>"

    def with_duplicates(self) -> Corpus:
        corpus = self._copy()
        corpus.keep_duplicates = True
        return corpus

    def map_files(self, transform: Callable[[Corpus], Corpus]) -> Corpus:
        corpus = self._copy()
        corpus._transforms = (*self._transforms, transform)
        return corpus

    def _copy(self) -> _IterableCorpus:
        corpus = _IterableCorpus(self.items)
        vars(corpus).update(vars(self))
        return corpus

    def _select_new_files(self, corpus: Corpus, seen: set[tuple[str, ReadOptions]]) -> Corpus:
        """Return `corpus` without the files in `seen`, and add the others to it."""
        if self.keep_duplicates:
            return corpus.with_duplicates()
        files = [file for file in corpus.files if (file.identity, corpus.options) not in seen]
        seen.update((file.identity, corpus.options) for file in files)
        return corpus if len(files) == len(corpus.files) else corpus.with_files(files)

    def _read_records(self, options: ReadOptions) -> Iterator[Record | Document]:
        records, rules = self._iter_items(options), options.rules
        is_training_input = self.reject_paths and options.metadata_columns is None
        if is_training_input and rules is not DEFAULT_RULES and rules.rules > 1 and not rules.items:
            return validate_shape(cast(Iterator[Record], records), rules)
        return records

    def _iter_items(self, options: ReadOptions) -> Iterator[Record | Document]:
        items, has_baskets = self.items, options.rules.items
        if is_frame(items):
            if not has_baskets:
                raise _make_table_error(items)
            items = read_frame_baskets(items)
        columns = options.metadata_columns
        seen_files: set[tuple[str, ReadOptions]] = set()
        has_suffix = _FILE_SUFFIX.search
        max_path_length = _MAX_PATH_LENGTH if self.reject_paths else 0
        for index, item in enumerate(items):
            record = item if type(item) is str else _convert_item(item, index, has_baskets)
            if isinstance(record, str):
                if len(record) < max_path_length and (
                    index < _PATH_CHECK_ITEM_COUNT
                    or has_suffix(record[-8:])
                    or (" " not in record and os.sep in record)
                ):
                    _reject_existing_path(record)
            elif isinstance(record, Corpus):
                corpus = self._select_new_files(record, seen_files)
                for transform in self._transforms:
                    corpus = corpus.map_files(transform)
                yield from corpus._start_pass(
                    replace(corpus.options, rules=options.rules, metadata_columns=columns)
                )
                continue
            elif not record:
                continue
            if columns:
                raise InputError(f"Only files can have a column {columns[0]!r}, not Python values.")
            yield record if columns is None else Document("", record, index + 1)


def _make_table_error(table: object) -> InputError:
    return InputError(f'Give one column, such as data["text"], not a whole {type(table).__name__}.')


def _reject_existing_path(text: str) -> None:
    if os.path.exists(text) and any(map(str.isalnum, text)):  # noqa: PTH110 (never raises)
        raise InputError(
            f"{text!r} names a file or directory, but a string in an iterable is a text. "
            "To read files, use pt.read(*names), or give Path objects."
        )


def _convert_item(item: object, index: int, is_basket: bool) -> Record | Corpus | None:
    """Return an item of an iterable as a record or corpus, or None if it is a missing value."""
    if is_basket and isinstance(item, list | tuple | set | frozenset | range):
        return format_basket(item)
    if isinstance(item, list):
        try:
            "".join(item)
        except TypeError:
            raise InputError(
                f"Item {index:,} is not a list of words: {item!r:.60}. For lists of integer ids, "
                "use pt.preset('items')."
            ) from None
        return item
    if isinstance(item, tuple):
        word, context, weight = item if len(item) == 3 else (None, None, None)
        is_weight = type(weight) in (int, float) or isinstance(weight, Real)
        if isinstance(word, str) and isinstance(context, str) and is_weight:
            return item
        raise InputError(
            f"Item {index:,} is {item!r:.60}, but a tuple must be (word, context, weight). "
            "Give tokens as a list."
        )
    if isinstance(item, str):
        return str(item)
    if isinstance(item, Corpus | os.PathLike):
        return as_corpus(item)
    if is_missing_value(item):
        return None
    for method in ("tolist", "as_py"):  # NumPy and Arrow
        if hasattr(item, method):
            return _convert_item(getattr(item, method)(), index, is_basket)
    advice = ' Give one column, such as dataset["text"].' * isinstance(item, Mapping)
    raise InputError(
        f"Item {index:,} is not a text, a list of words or a Path: {item!r:.60}.{advice}"
    )


def read(
    *sources: PathName | Iterable[PathName],
    column: str | None = None,
    encoding: str = "utf-8",
    errors: DecodeErrors = "strict",
    format: str | None = None,
    conllu: ConlluContent = "words",
    basket_column: str | None = None,
) -> Corpus:
    """Describe a corpus of files, to pass to `update` or to iterate over.

    Args:
        *sources: Files, directories, globs, URLs or "-" (standard input), or iterables of them.
        column: The column that contains the text: by default "text" in any case, or the only one.
        encoding: The encoding of the files.
        errors: "replace" continues past invalid bytes, and reports their number.
        format: The format of every file, such as "csv", where it cannot be detected.
        conllu: What to read from treebanks: "words", "lemmas" or "dependencies".
        basket_column: For the preset "items", the column that identifies the basket, in a table
            with one item of `column` in each row.

    Returns:
        A corpus that opens each file when it is reached. It reads a file once, even if several
        sources or links lead to it.

    Raises:
        InputError: If a source does not exist, is unreadable, or contains no text file.
        SettingError: If an option has an invalid value.
    """
    options = ReadOptions(column, encoding, errors, format, conllu, basket_column)
    names: list[object] = []
    for source in sources:
        if isinstance(source, Iterable) and not isinstance(source, str | bytes):
            names += source
        else:
            names.append(source)
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise InputError("Give at least one input, each a path, directory, glob, URL or '-'.")
    spark_files: list[str] = []
    files = resolve_inputs(cast(list[PathName], names), options, spark_files)
    unique_files = deduplicate_files(files)
    corpus = Corpus(unique_files, options, files if len(unique_files) < len(files) else None)
    corpus.spark_files = spark_files
    return corpus


def wrap_literal_texts(texts: Iterable[str | list[str]]) -> Corpus:
    """Return a corpus of texts, which are not checked for being the names of files."""
    return _IterableCorpus(texts, reject_paths=False)


def as_corpus(source: CorpusSource) -> Corpus:
    """Convert an argument of `update` to a corpus, or raise `InputError`."""
    if isinstance(source, Corpus):
        return source
    if isinstance(source, str | os.PathLike):
        return read(source)
    if isinstance(source, bytes | bytearray | memoryview):
        raise InputError("Bytes are not text. Decode them, and put the text in a list.")
    source_type = type(source)
    if is_frame(source):  # A model of items can read it, and any other raises on the first pass.
        return _IterableCorpus(cast(Iterable[object], source))
    if isinstance(source, Mapping):
        raise _make_table_error(source)
    if not (isinstance(source, Iterable) or hasattr(source_type, "__getitem__")):
        raise InputError(f"Give a path or an iterable of texts, not {source!r:.60}.")
    if isinstance(source, list | tuple | set):
        item_types = set(map(type, source))
        if item_types and all(issubclass(item_type, os.PathLike) for item_type in item_types):
            paths = cast(Iterable[Path], source)
            return read(sorted(paths) if isinstance(source, set) else paths)
        if any(issubclass(item_type, os.PathLike | Corpus) for item_type in item_types):
            items = [read(item) if isinstance(item, os.PathLike) else item for item in source]
            corpus = _IterableCorpus(items)
            corpus.rereadable = all(item.rereadable for item in items if isinstance(item, Corpus))
            return corpus
    return _IterableCorpus(source)
