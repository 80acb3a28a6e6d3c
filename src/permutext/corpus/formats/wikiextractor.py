"""Articles in the output of WikiExtractor: <doc> elements or JSON Lines."""

import re
from collections.abc import Iterator
from itertools import chain

from permutext.corpus.formats.json_fields import read_object_records
from permutext.corpus.formats.json_records import parse_json_lines
from permutext.corpus.formats.lines import iter_numbered_lines
from permutext.corpus.formats.wikitext import strip_tags, unescape_entities
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Document, Record
from permutext.errors import InputError
from permutext.io import encoding
from permutext.io.streams import ByteStream, make_corrupt_file_error

Article = tuple[int, dict[str, object]]  # its first line number, and its columns

# WikiExtractor numbers each <math> and <code> element that it removes, and can mark headings and
# list items.
_PLACEHOLDER = re.compile(
    r"formula_(?<!\wformula_)\d+\b|codice_(?<!\wcodice_)\d+\b|Section::::|BULLET::::"
)
_ATTRIBUTE = re.compile(r' (\w+)="([^"]*)"')


def read_extracted_articles(
    stream: ByteStream, options: ReadOptions
) -> Iterator[Record | Document]:
    """Yield the text of each article, without its title."""
    placeholder = _PLACEHOLDER if options.rules.rules > 1 else None

    def iter_articles() -> Iterator[Article]:
        lines = (item for item in iter_numbered_lines(stream, options) if item[1].strip())
        for first in lines:
            parse = parse_json_lines if first[1].lstrip().startswith("{") else _parse_doc_elements
            for number, columns in parse(chain([first], lines), stream.name):
                if isinstance(text := columns.get("text"), str):
                    # The <doc> form and older JSON repeat the title as the first line.
                    text = unescape_entities(text).removeprefix(f"{columns.get('title')}\n")
                    columns["text"] = strip_tags(placeholder.sub("", text) if placeholder else text)
                yield number, columns

    return read_object_records(iter_articles(), stream.name, options)


def _parse_doc_elements(lines: Iterator[tuple[int, str]], name: str) -> Iterator[Article]:
    for number, start_tag in lines:
        if not start_tag.startswith("<doc "):
            raise InputError(f"{name}, line {number:,}: expected <doc …>, not {start_tag[:40]!r}.")
        columns: dict[str, object] = {
            key: unescape_entities(value) for key, value in _ATTRIBUTE.findall(start_tag)
        }
        body, length, line = [], 0, ""
        for _, line in lines:
            if line.startswith(("</doc>", "<doc id=")):
                break
            body.append(line + "\n")
            if (length := length + len(line)) > encoding.MAX_RECORD_LENGTH:
                raise encoding.make_record_size_error(name, f"line {number:,}")
        if not line.startswith("</doc>"):
            raise make_corrupt_file_error(name, f"at line {number:,}", "this <doc> is not closed")
        yield number, columns | {"text": "".join(body)}
