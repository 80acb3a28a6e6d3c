"""The chapters of EPUB books, in reading order."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from permutext.corpus.detection import NotTextError
from permutext.corpus.formats.containers import Container, open_container
from permutext.corpus.formats.html import extract_html_text
from permutext.corpus.formats.lines import make_text_stream
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.io.streams import ByteStream, make_corrupt_file_error

_ENCRYPTION_PART = "META-INF/encryption.xml"


def _list_chapters(container: Container, name: str) -> list[str]:
    """Return the paths of the spine's HTML documents, without the table of contents."""
    if not (packages := container.find_elements("META-INF/container.xml", "rootfile")):
        raise make_corrupt_file_error(name, "in its container.xml", "it names no package")
    package_path = packages[0].get("full-path", "")
    elements = container.find_elements(package_path, "item", "itemref")
    paths_by_id = {
        item.get("id"): posixpath.join(posixpath.dirname(package_path), unquote(item["href"]))
        for item in elements
        if "href" in item
        and "html" in item.get("media-type", "html")
        and "nav" not in item.get("properties", "").split()
    }
    paths = (paths_by_id.get(item["idref"]) for item in elements if "idref" in item)
    return list(dict.fromkeys(posixpath.normpath(path) for path in paths if path))


def read_epub(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the book as one text."""
    with open_container(stream) as container:
        chapters = _list_chapters(container, stream.name)
        if container.has_part(_ENCRYPTION_PART):  # It may list only obfuscated fonts.
            references = container.find_elements(_ENCRYPTION_PART, "CipherReference")
            if not {unquote(item.get("URI", "")) for item in references}.isdisjoint(chapters):
                raise NotTextError(stream.name, "an encrypted e-book")
        # `encoding` is meant for the plain files of a corpus. EPUB uses UTF-8.
        options = replace(options, encoding="utf-8")
        texts = (extract_html_text(container.open_part(path), options) for path in chapters)
        yield make_text_stream(stream.name, texts)
