"""The records that format readers yield."""

from dataclasses import dataclass
from numbers import Real

from permutext.errors import InputError
from permutext.io.encoding import decode_stream
from permutext.io.streams import Readable


@dataclass(slots=True)
class TextStream:
    """A file of plain text, or the range of one that starts at offset `byte` and line `line`.

    `stream` is closed when the next record is requested.
    """

    name: str
    stream: Readable
    encoding: str
    errors: str
    byte: int = 0
    line: int = 1
    is_extracted: bool = False  # If true, its lines are not those of the file.


@dataclass(slots=True)
class TokenizedDocument:
    """A document that is already split into sentences of tokens."""

    sentences: list[list[str]]


ContextTuple = tuple[str, str, float | Real]  # (word, context, weight)

# A str is the text of one row or article, and a list is the tokens of one document.
Record = TextStream | TokenizedDocument | str | list[str] | ContextTuple


def read_record_text(record: Record) -> str:
    """Return the text of a record. This consumes a `TextStream`.

    Raises:
        InputError: If the record is a (word, context, weight) tuple.
    """
    if isinstance(record, TextStream):
        blocks = decode_stream(
            record.stream, record.name, record.encoding, record.errors, record.line
        )
        return "".join(blocks)
    if isinstance(record, TokenizedDocument):
        return "\n".join(map(" ".join, record.sentences))
    if isinstance(record, tuple):
        raise InputError("This corpus contains (word, context, weight) tuples, not texts.")
    return record if isinstance(record, str) else " ".join(record)


@dataclass(slots=True)
class Document:
    """A record with its origin and metadata.

    Attributes:
        source: The name of the file or archive member; empty for a Python value.
        content: The record. A `TextStream` is valid only until the next document is requested.
        line: The 1-based line, row, basket or item number of the record, or None for a whole file.
        values: The cell of each requested column; a missing one is empty.
        id: The cell of the id column, if one was requested and the cell is not empty.
    """

    source: str
    content: Record
    line: int | None = None
    values: tuple[str, ...] = ()
    id: str | None = None

    def read_text(self) -> str:
        """Return the content as text. The content of a plain file can be read only once."""
        return read_record_text(self.content)
