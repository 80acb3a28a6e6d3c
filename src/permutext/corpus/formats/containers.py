"""Documents that are zip files of XML parts."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError

from permutext.corpus.formats.xml_parsing import XmlTextParser
from permutext.errors import InputError
from permutext.io.streams import ByteStream, make_corrupt_file_error, open_seekable
from permutext.io.zip_limits import validate_xml_container

_ZIP_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, LZMAError, OSError, EOFError, ValueError, OverflowError),
    RuntimeError,  # encryption, or an unsupported compression method
)


class Container:
    """An open document."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive, self._name = archive, name

    def open_part(self, path: str) -> ByteStream:
        """Open the part at `path`, which must exist."""
        try:
            return ByteStream(self._archive.open(path), f"{self._name}/{path}")
        except (KeyError, *_ZIP_ERRORS) as error:
            raise make_corrupt_file_error(self._name, f"at {path}", error) from error

    def find_elements(self, path: str, *tags: str) -> list[dict[str, str]]:
        """Return the attributes of the elements of a part that have one of the local `tags`."""
        elements = []

        def collect_element(tag: str, attributes: dict[str, str]) -> None:
            if tag.rpartition(":")[2] in tags:
                elements.append(attributes)

        part = self.open_part(path)
        xml = XmlTextParser(part.name)
        xml.parser.StartElementHandler = collect_element
        list(xml.iter_line_blocks(iter(part.read1, b"")))
        return elements

    def has_part(self, path: str) -> bool:
        """Return whether the document has a part at `path`."""
        return path in self._archive.NameToInfo


@contextmanager
def open_container(stream: ByteStream) -> Iterator[Container]:
    """Open a document, or raise `InputError` if it is corrupt or expands past the limits."""
    with open_seekable(stream) as file:
        try:
            validate_xml_container(file, stream.name)
            archive = zipfile.ZipFile(file)
        except InputError:
            raise
        except _ZIP_ERRORS as error:
            raise make_corrupt_file_error(stream.name, "in its zip container", error) from error
        stream.charge_expansion(sum(info.file_size for info in archive.infolist()))
        yield Container(archive, stream.name)
