"""Articles of MediaWiki XML dumps."""

from collections.abc import Iterator
from itertools import chain, islice
from xml.parsers import expat

from permutext.corpus.formats.json_fields import read_object_records
from permutext.corpus.formats.wikitext import Page, convert_pages
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Document, Record
from permutext.errors import InputError
from permutext.io import encoding
from permutext.io.streams import ByteStream, make_corrupt_file_error
from permutext.runtime.interpreters import map_in_interpreters

SERIAL_BLOCK_COUNT = 16  # A dump of fewer blocks is converted before subinterpreters could start.

_HIDDEN_NAMESPACE_KEYS = ("-2", "6", "14")  # media, files and categories
_FIELD_TAGS = ("title", "ns", "timestamp", "text", "namespace")


class _DumpParser:
    """An incremental parser that extracts the last revision of each article."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._articles: list[Page] = []
        self._namespace_keys: dict[str, str] = {}
        self._page: dict[str, str] = {}
        self._fragments: list[str] = []
        self._key_attribute, self._element_length = "", 0
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text, parser.buffer_size = True, 1 << 16
        parser.StartElementHandler = self._start_element
        parser.EndElementHandler = self._end_element
        parser.CharacterDataHandler = self._fragments.append
        parser.StartDoctypeDeclHandler = self._reject_doctype

    def parse_block(self, text: str, is_final: bool = False) -> list[Page]:
        """Return the articles that end in `text`."""
        self._element_length += len(text)
        try:
            self._parser.Parse(text, is_final)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            raise make_corrupt_file_error(self._name, f"at line {error.lineno:,}", cause) from None
        if self._element_length > encoding.MAX_RECORD_LENGTH:
            location = f"line {self._parser.CurrentLineNumber:,}"
            raise encoding.make_record_size_error(self._name, location)
        articles, self._articles = self._articles, []
        return articles

    def _reject_doctype(self, *_: object) -> None:
        raise InputError(f"{self._name} is not a MediaWiki dump: it has a DOCTYPE.")

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        self._fragments.clear()
        self._key_attribute, self._element_length = attributes.get("key", ""), 0
        if tag == "page":
            self._page = {}
        elif tag == "redirect":
            self._page["redirect"] = ""

    def _end_element(self, tag: str) -> None:
        if tag in _FIELD_TAGS:
            self._page[tag] = "".join(self._fragments)
        if tag == "namespace":
            self._namespace_keys[self._page[tag].casefold()] = self._key_attribute
        elif tag == "page" and self._is_article():
            hidden = frozenset(
                name for name, key in self._namespace_keys.items() if key in _HIDDEN_NAMESPACE_KEYS
            )
            columns = {field: self._page.get(field) for field in ("title", "timestamp", "text")}
            self._articles.append((self._parser.CurrentLineNumber, columns, hidden))

    def _is_article(self) -> bool:
        page = self._page
        prefix, colon, _ = page.get("title", "").casefold().partition(":")
        namespace = page.get("ns", self._namespace_keys.get(prefix, "0") if colon else "0")
        is_redirect = "redirect" in page or page.get("text", "")[:9].upper() == "#REDIRECT"
        return namespace == "0" and not is_redirect


def read_dump(stream: ByteStream, options: ReadOptions) -> Iterator[Record | Document]:
    """Yield the prose of each article, skipping redirects and other namespaces."""

    errors: list[InputError] = []

    def iter_page_batches() -> Iterator[list[Page]]:
        parser, name = _DumpParser(stream.name), stream.name
        try:
            for text in encoding.decode_stream(stream, name, options.encoding, options.errors):
                yield parser.parse_block(text)
            yield parser.parse_block("", is_final=True)
        except InputError as error:  # The pool reads ahead, and the earlier articles come first.
            errors.append(error)

    def iter_articles() -> Iterator[tuple[int, dict[str, object]]]:
        batches = filter(None, iter_page_batches())
        for batch in islice(batches, None if stream.is_live else SERIAL_BLOCK_COUNT):
            yield from convert_pages(batch)
        if first_parallel_batch := next(batches, None):
            for articles in map_in_interpreters(
                convert_pages, chain([first_parallel_batch], batches)
            ):
                yield from articles
        if errors:
            raise errors[0]

    return read_object_records(iter_articles(), stream.name, options)
