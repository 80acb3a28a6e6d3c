"""The ids and texts of an index, and how they are read from a corpus."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from io import IOBase
from itertools import pairwise
from typing import Self, cast

import numpy as np

from permutext.corpus.baskets import join_basket
from permutext.corpus.reader import CorpusSource, as_corpus
from permutext.corpus.records import TextStream
from permutext.errors import InputError, SettingError, check_choice
from permutext.io.frames import Frame, is_frame, read_frame
from permutext.io.tables.header import find_column
from permutext.io.tables.item_columns import infer_item_columns
from permutext.results import Table
from permutext.space.arguments import require_list
from permutext.state.ragged_bytes import RaggedBytes
from permutext.tokenization.tokenizer import Tokenizer

type DocumentId = str | int
type DocumentSource = CorpusSource | Frame | Mapping[str, str] | Mapping[int, str]

DOCUMENT_UNITS = ("file", "paragraph", "line")
_NUMBER = re.compile(r"[0-9]{1,18}")
_BLANK_LINE = re.compile(r"\n\s*\n")


@dataclass(frozen=True, eq=False)
class DocumentStore:
    """Ids and texts in UTF-8, each decoded on demand. An integer id equals its decimal string."""

    ids: RaggedBytes
    is_integer: np.ndarray  # bool[document_count]: whether the id was given as an integer
    texts: RaggedBytes

    @classmethod
    def from_lists(cls, ids: Sequence[DocumentId], texts: Sequence[str]) -> Self:
        """Encode documents. Raises `InputError` if an id is repeated."""
        keys = convert_unique_ids(ids)
        is_integer = np.array([not isinstance(item, str) for item in ids], bool)
        return cls(encode_strings(keys), is_integer, encode_strings(texts))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def positions(self) -> dict[str, int]:
        """The position of each id, as a string."""
        return {key: position for position, key in enumerate(decode_strings(self.ids))}

    def get_id(self, position: int) -> DocumentId:
        """Return the id at `position`, with the type that it was given in."""
        key = _decode_string(self.ids, position)
        return int(key) if self.is_integer[position] else key

    def get_text(self, position: int) -> str:
        """Return the text at `position`."""
        return _decode_string(self.texts, position)

    def take(self, positions: np.ndarray) -> DocumentStore:
        """Return a copy of the documents at `positions`."""
        return DocumentStore(
            self.ids.take(positions), self.is_integer[positions], self.texts.take(positions)
        )

    def concatenate(self, other: DocumentStore) -> DocumentStore:
        """Return these documents followed by those of `other`."""
        return DocumentStore(
            RaggedBytes.concatenate([self.ids, other.ids]),
            np.append(self.is_integer, other.is_integer),
            RaggedBytes.concatenate([self.texts, other.texts]),
        )


def convert_ids(ids: Iterable[object]) -> list[str]:
    """Return document ids as strings. Raises `SettingError` unless each is a str or an integer."""
    ids = list(ids)
    for item in ids:
        if type(item) not in (str, int) and not isinstance(item, str | np.integer):
            raise SettingError(f"A document id must be a string or an integer, not {item!r:.60}.")
    return list(map(str, ids))


def convert_unique_ids(ids: Iterable[object]) -> list[str]:
    """Apply `convert_ids`, and raise `InputError` if an id is repeated."""
    keys = convert_ids(ids)
    if len(set(keys)) < len(keys):
        key, count = Counter(keys).most_common(1)[0]
        raise InputError(f"Document ids must be unique, but {key!r} occurs {count:,} times.")
    return keys


def encode_strings(strings: Iterable[str]) -> RaggedBytes:
    """Encode strings as UTF-8, keeping lone surrogates."""
    encoded = [string.encode(errors="surrogatepass") for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return RaggedBytes(np.frombuffer(b"".join(encoded), np.uint8), offsets)


def decode_strings(strings: RaggedBytes) -> Iterator[str]:
    """Yield the strings that `encode_strings` encoded."""
    data, spans = strings.data.tobytes(), pairwise(strings.offsets.tolist())
    return (data[start:stop].decode(errors="surrogatepass") for start, stop in spans)


def _decode_string(strings: RaggedBytes, index: int) -> str:
    start, stop = strings.offsets[index : index + 2]
    return strings.data[start:stop].tobytes().decode(errors="surrogatepass")


def _split_frame(table: Table, id_column: str | None) -> tuple[list[str], list[DocumentId] | None]:
    """Return a frame's column of texts, and its column of ids if `id_column` is given."""
    if id_column is not None:
        id_column = table.columns[find_column(table.columns, id_column, "The frame")]
    names = [name for name in table.columns if name != id_column]
    candidates = Table(zip(*map(table.column, names), strict=True), names)
    advice = 'Pass one column, such as frame["body"], with ids=frame["id"].'
    (index,) = infer_item_columns(candidates, 1, "source", advice)
    return table.column(names[index]), None if id_column is None else table.column(id_column)


@dataclass
class DocumentReader:
    """Reads ids and texts, and remembers what later additions to the same index need.

    Attributes:
        unit: What a document of a plain text file is; None until the first one is read.
        next_id: The number of the next document that has no id of its own.
    """

    unit: str | None = None
    next_id: int = 0

    def __post_init__(self) -> None:
        if self.unit is not None:
            check_choice("documents", self.unit, DOCUMENT_UNITS)

    def read_documents(
        self,
        source: DocumentSource,
        tokenizer: Tokenizer,
        id_column: str | None,
        ids: Iterable[DocumentId] | None,
    ) -> tuple[list[DocumentId], list[str]]:
        """Return the id and the text of each document of `source`."""
        if is_frame(source):
            source, frame_ids = _split_frame(read_frame(source), id_column)
            if ids is None:
                ids, id_column = frame_ids, None
        elif isinstance(source, Mapping) and ids is None:
            if not all(isinstance(text, str) for text in source.values()):
                raise InputError(
                    "A mapping must have a string for each id. For columns, pass "
                    'data["text"] with ids=data["id"].'
                )
            source, ids = list(source.values()), cast("list[DocumentId]", list(source))
        elif isinstance(source, Iterator) and not isinstance(source, IOBase):
            source = list(source)  # Its length counts any missing values at its end.
        if ids is not None and id_column is not None:
            raise SettingError("id_column cannot be combined with ids or a mapping of ids.")
        own_ids, texts = self._read_source(source, tokenizer, id_column)
        if ids is None:
            numbers = enumerate(own_ids, self.next_id)
            ids = [number if own_id is None else own_id for number, own_id in numbers]
        if len(ids := require_list("ids", ids)) != len(texts):
            raise SettingError(f"ids has {len(ids):,} items, but there are {len(texts):,} texts.")
        numbers_used = (int(item) + 1 for item in ids if _NUMBER.fullmatch(str(item)))
        self.next_id = max(self.next_id, max(numbers_used, default=0))
        return ids, texts

    def _read_source(
        self, source: CorpusSource, tokenizer: Tokenizer, id_column: str | None
    ) -> tuple[list[str | None], list[str]]:
        corpus = as_corpus(source)
        ids: list[str | None] = []
        texts: list[str] = []
        has_files = False
        for document in corpus.iter_documents(tokenizer, id_column):
            if id_column is not None and document.id is None:
                raise InputError(f"{document.source}, line {document.line}: {id_column} is empty.")
            has_files |= bool(document.source)
            if not has_files:  # A missing Python value keeps its position, as an empty text.
                missing_count = (document.line or 0) - 1 - len(texts)
                ids += [None] * missing_count
                texts += [""] * missing_count
            content = document.content
            is_basket = tokenizer.items and isinstance(content, list)
            text = join_basket(cast("list[str]", content)) if is_basket else document.read_text()
            if isinstance(content, TextStream):
                if content.is_extracted:  # Markup leaves runs of white space between paragraphs.
                    text = "\n\n".join(filter(None, map(str.strip, _BLANK_LINE.split(text))))
                parts = self._split_file(text, is_only_file=len(corpus.files) == 1)
                ids += [document.source] if self.unit == "file" else [None] * len(parts)
                texts += parts
            else:
                ids.append(document.id)
                texts.append(text)
        if isinstance(source, Sized) and not (corpus.files or has_files):
            missing_count = len(source) - len(texts)
            ids, texts = ids + [None] * missing_count, texts + [""] * missing_count
        return ids, texts

    def _split_file(self, text: str, is_only_file: bool) -> list[str]:
        text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
        if self.unit is None:
            has_paragraphs = bool(_BLANK_LINE.search(text))
            self.unit = ("paragraph" if has_paragraphs else "line") if is_only_file else "file"
        if self.unit == "file":
            return [text]
        parts = text.split("\n") if self.unit == "line" else _BLANK_LINE.split(text)
        return [part.strip() for part in parts if part.strip()]
