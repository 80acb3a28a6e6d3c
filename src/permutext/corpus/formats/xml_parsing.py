"""Incremental XML parsing with bounded memory. Expat loads no external entities."""

from collections.abc import Iterator
from xml.parsers import expat

from permutext.corpus.formats.lines import iter_decoded_blocks
from permutext.corpus.options import ReadOptions
from permutext.errors import InputError
from permutext.io import encoding
from permutext.io.streams import ByteStream, make_corrupt_file_error

MAX_ELEMENT_DEPTH = 10_000


class XmlTextParser:
    """The base of parsers whose handlers append text to `fragments`."""

    def __init__(self, name: str, namespace_separator: str | None = None) -> None:
        self.name = name
        self.fragments: list[str] = []
        self._fed_bytes = 0
        self.parser = parser = expat.ParserCreate(namespace_separator=namespace_separator)
        parser.buffer_text, parser.buffer_size = True, 1 << 16

    def feed(self, data: bytes | str, is_final: bool = False) -> None:
        """Parse the next block, or raise `InputError` with the line of a syntax error."""
        try:
            self.parser.Parse(data, is_final)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            if "invalid token" in cause and isinstance(data, bytes):
                cause += ". If it is not UTF-8, give its encoding with --encoding"
            raise make_corrupt_file_error(self.name, f"at line {error.lineno:,}", cause) from None
        except InputError:
            raise
        except (ValueError, LookupError) as error:  # Expat supports few declared encodings.
            raise InputError(f"{self.name}: {error}. Give its encoding with --encoding.") from None
        self._fed_bytes += len(data)
        if self._fed_bytes - self.parser.CurrentByteIndex > encoding.MAX_RECORD_LENGTH:
            raise self._make_size_error()

    def validate_depth(self, depth: int) -> None:
        """Raise `InputError` if elements are nested more than `MAX_ELEMENT_DEPTH` deep."""
        if depth > MAX_ELEMENT_DEPTH:
            raise InputError(
                f"{self.name}: elements may be nested at most {MAX_ELEMENT_DEPTH:,} deep."
            )

    def iter_line_blocks(self, blocks: Iterator[bytes] | Iterator[str]) -> Iterator[str]:
        """Parse a whole document, and yield the collected text in blocks of complete lines."""
        pending: list[str] = []
        pending_length = 0
        for block in blocks:
            self.feed(block)
            lines, line_end, remainder = "".join(self.fragments).rpartition("\n")
            self.fragments.clear()
            if line_end:
                yield "".join([*pending, lines, line_end])
                pending, pending_length = [], 0
            pending.append(remainder)
            if (pending_length := pending_length + len(remainder)) > encoding.MAX_RECORD_LENGTH:
                raise self._make_size_error()
        self.feed(b"", is_final=True)
        yield "".join([*pending, *self.fragments])

    def _make_size_error(self) -> InputError:
        return encoding.make_record_size_error(self.name, f"line {self.parser.CurrentLineNumber:,}")


def has_default_decoding(options: ReadOptions) -> bool:
    """Return whether the document's own declaration decides its encoding, as XML specifies."""
    return options.encoding == "utf-8" and options.errors == "strict"


def iter_xml_blocks(stream: ByteStream, options: ReadOptions) -> Iterator[bytes] | Iterator[str]:
    """Return the blocks to parse: bytes, or text if the options override the declaration."""
    if has_default_decoding(options):
        return iter(stream.read1, b"")
    return iter_decoded_blocks(stream, options)
