"""The visible running text of HTML pages."""

import re
from collections import Counter
from collections.abc import Iterator
from html.parser import HTMLParser
from io import BytesIO

from permutext.corpus.detection import SAMPLE_BYTES
from permutext.corpus.formats.gutenberg import has_start_marker, strip_boilerplate
from permutext.corpus.formats.lines import make_text_stream
from permutext.corpus.formats.xml_parsing import has_default_decoding
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.corpus.wrapping import unwrap_record
from permutext.errors import SettingError
from permutext.io import encoding
from permutext.io.streams import ByteStream, make_corrupt_file_error

MAX_ELEMENT_DEPTH = 10_000

_BLOCK_TAGS = frozenset([
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details",
    "dialog", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2",
    "h3", "h4", "h5", "h6", "header", "hr", "legend", "li", "main", "nav", "ol", "p", "pre",
    "section", "summary", "table", "td", "th", "tr", "ul",
])  # fmt: skip
# Code, controls, formulas, pronunciation guides and a site's navigation
_SKIPPED_TAGS = frozenset([
    "button", "canvas", "datalist", "footer", "iframe", "math", "nav", "noscript", "object", "rp",
    "rt", "script", "select", "style", "svg", "template", "textarea", "title", "video", "audio",
])  # fmt: skip
# Footnote marks, page numbers, edit links and Project Gutenberg's licence
_SKIPPED_NAMES = frozenset([
    "navigation", "contentinfo", "doc-noteref", "doc-pagebreak", "noteref", "pagebreak",
    "pagenum", "fnanchor", "mw-editsection", "mw-ref", "pg-boilerplate",
])  # fmt: skip
_NAME_ATTRIBUTES = ("class", "role", "epub:type")
_VOID_TAGS = frozenset([
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track",
    "wbr",
])  # fmt: skip
# The end tags of these are optional. The next of the same group, or the parent's end, closes one.
_IMPLICIT_END_GROUPS = {
    "p": ("p",), "li": ("li",), "dd": ("dd", "dt"), "dt": ("dd", "dt"), "td": ("td", "th"),
    "th": ("td", "th"), "tr": ("td", "th", "tr"), "rt": ("rt", "rp"), "rp": ("rt", "rp"),
    "option": ("option",),
}  # fmt: skip

# Pages that declare these encodings use their supersets, as the WHATWG Encoding Standard notes.
_BROWSER_ENCODINGS = {
    "ascii": "cp1252", "iso8859-1": "cp1252", "iso8859-9": "cp1254", "tis-620": "cp874",
    "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949",
}  # fmt: skip

_CHARSET_DECLARATION = re.compile(rb"""<meta\b[^<>]*?charset\s*=["'\s]*([\w-]+)""", re.I)
_PAGE_EVIDENCE = re.compile(r"<!doctype html|<html\b|</[a-z]|<(?:body|div|meta)\s+[\w-]+=", re.I)


def is_html(sample: str, name: str, options: ReadOptions) -> bool:
    """Return whether a text that starts with a tag is markup, unlike the chat line `<meta> hi`."""
    return "\n" not in sample.strip() or _PAGE_EVIDENCE.search(sample) is not None


class _TextExtractor(HTMLParser):
    """Collects text, with a blank line around each block and a line end for each <br>."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__()
        self.fragments: list[str] = []
        self._rules = options.rules
        self._open_tags: list[str] = []
        self._open_counts = Counter[str]()
        self._skipped_depth: int | None = None  # the index in `_open_tags` of a skipped element
        self._preformatted_start = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        closed_tags = _IMPLICIT_END_GROUPS.get(tag, ()) + ("p",) * (tag in _BLOCK_TAGS)
        while self._open_tags and self._open_tags[-1] in closed_tags:
            self.handle_endtag(self._open_tags[-1])
        if self._skipped_depth is None:
            if tag == "br":
                self.fragments.append("\n")
            elif tag in _BLOCK_TAGS:
                self.fragments.append("\n\n")
            if tag == "pre":
                self._preformatted_start = len(self.fragments)
        if tag in _VOID_TAGS or len(self._open_tags) >= MAX_ELEMENT_DEPTH:
            return
        if self._skipped_depth is None and (tag in _SKIPPED_TAGS or _is_skipped(tag, attrs)):
            self._skipped_depth = len(self._open_tags)
        self._open_tags.append(tag)
        self._open_counts[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        if self._open_counts[tag]:
            while True:
                self._open_counts[closed := self._open_tags.pop()] -= 1
                if closed == tag:
                    break
            if self._skipped_depth is not None and self._skipped_depth >= len(self._open_tags):
                self._skipped_depth = None
        if self._skipped_depth is None and tag in _BLOCK_TAGS:
            if tag == "pre":
                text = "".join(self.fragments[self._preformatted_start :])
                self.fragments[self._preformatted_start :] = [unwrap_record(text, self._rules)]
                self._preformatted_start = len(self.fragments)
            self.fragments.append("\n\n")

    def handle_data(self, data: str) -> None:
        if self._skipped_depth is None:
            self.fragments.append(data if self._open_counts["pre"] else data.replace("\n", " "))


def _is_skipped(tag: str, attributes: list[tuple[str, str | None]]) -> bool:
    if tag in ("html", "body"):  # Their classes describe the page, and a script reveals them.
        return False
    for name, value in attributes:
        if name in _NAME_ATTRIBUTES and value:
            names = set(value.split())
            if name == "class" and tag in _BLOCK_TAGS:
                names.discard("pagebreak")  # It styles a chapter or paragraph that starts a page.
            if not _SKIPPED_NAMES.isdisjoint(names) or (tag == "sup" and "reference" in names):
                return True
        elif name == "hidden" or (
            name == "style" and "display:none" in f"{value}".replace(" ", "")
        ):
            return True
    return False


def _find_declared_encoding(data: bytearray) -> str | None:
    """Return the encoding that a browser would use for the page's <meta> charset, if any."""
    if not (declaration := _CHARSET_DECLARATION.search(data, 0, SAMPLE_BYTES)):
        return None
    try:
        name = encoding.normalize_encoding(declaration[1].decode())
    except SettingError:
        return None
    # A declaration that is legible as ASCII is not in a wide encoding.
    return None if name.startswith("utf") else _BROWSER_ENCODINGS.get(name, name)


def _decode_page(stream: ByteStream, options: ReadOptions) -> str:
    """Decode a page. Valid UTF-8 overrides <meta>, which conversions often leave unchanged."""
    data = bytearray()
    for block in iter(stream.read1, b""):
        data += block
        if len(data) > encoding.MAX_RECORD_LENGTH:  # in bytes, since the encoding is unknown
            raise encoding.make_record_size_error(stream.name, "its HTML")
    name = options.encoding
    if has_default_decoding(options):
        try:
            data.decode()
        except UnicodeDecodeError:
            name = _find_declared_encoding(data) or name
    blocks = encoding.decode_stream(BytesIO(data), stream.name, name, options.errors)
    return "".join(blocks)


def extract_html_text(stream: ByteStream, options: ReadOptions) -> str:
    """Return the running text of one page."""
    page = _decode_page(stream, options)
    extractor = _TextExtractor(options)
    try:
        # One call, because the parser scans an unclosed comment again for every block.
        extractor.feed(page)
        extractor.close()
    except (AssertionError, ValueError) as error:  # a marked section, or an endless number
        location = f"at line {extractor.getpos()[0]:,}"
        raise make_corrupt_file_error(stream.name, location, error) from error
    text = "".join(extractor.fragments) + "\n\n"
    return "".join(strip_boilerplate([text])) if has_start_marker(text[:SAMPLE_BYTES]) else text


def read_html(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the page as one text, with a paragraph for each block element."""
    yield make_text_stream(stream.name, [extract_html_text(stream, options)])
