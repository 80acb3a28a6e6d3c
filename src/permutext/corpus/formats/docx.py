"""The body text of Word documents (Office Open XML)."""

from collections.abc import Iterator

from permutext.corpus.formats.containers import Container, open_container
from permutext.corpus.formats.lines import make_text_stream
from permutext.corpus.formats.xml_parsing import XmlTextParser
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.io.streams import ByteStream

_DEFAULT_MAIN_PART = "word/document.xml"
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Tracked deletions, the second copy of each text box, pronunciation guides, formulas, and
# paragraph properties, which contain tab stops
_SKIPPED_TAGS = frozenset(["del", "moveFrom", "Fallback", "rt", "oMath", "pPr"])


class _BodyExtractor(XmlTextParser):
    """Collects the text of runs. Word splits words into several runs, so none adds a space."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._depth = 0
        self._skipped_depth: int | None = None
        self._is_in_text = False
        self._text_box_fragments: list[str] = []
        self._paragraph_depth = 0
        self.parser.StartElementHandler = self._start_element
        self.parser.EndElementHandler = self._end_element
        self.parser.CharacterDataHandler = self._add_text

    def _append(self, text: str) -> None:
        # A text box is anchored inside a paragraph, and is emitted after it.
        (self._text_box_fragments if self._paragraph_depth > 1 else self.fragments).append(text)

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self.validate_depth(self._depth)
        if self._skipped_depth is not None:
            return
        tag = tag.rpartition(":")[2]
        self._is_in_text = tag == "t"
        if tag in _SKIPPED_TAGS:
            self._skipped_depth = self._depth
        elif tag == "p":
            self._paragraph_depth += 1
        elif tag in _CHARACTERS:
            self._append(_CHARACTERS[tag])

    def _end_element(self, tag: str) -> None:
        self._is_in_text = False
        if self._skipped_depth == self._depth:
            self._skipped_depth = None
        elif self._skipped_depth is None and tag.rpartition(":")[2] == "p":
            self._append("\n\n")
            self._paragraph_depth -= 1
            if not self._paragraph_depth:
                self.fragments += self._text_box_fragments
                self._text_box_fragments.clear()
        self._depth -= 1

    def _add_text(self, text: str) -> None:
        if self._is_in_text:
            self._append(text.replace("\n", " "))


def _find_main_part(container: Container) -> str:
    if container.has_part("_rels/.rels"):
        for relationship in container.find_elements("_rels/.rels", "Relationship"):
            if relationship.get("Type", "").endswith("/officeDocument"):
                return relationship.get("Target", "").lstrip("/")
    return _DEFAULT_MAIN_PART


def read_docx(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the body as one text, without headers, footers, notes or comments."""
    with open_container(stream) as container:
        part = container.open_part(_find_main_part(container))
        blocks = _BodyExtractor(part.name).iter_line_blocks(iter(part.read1, b""))
        yield make_text_stream(stream.name, blocks)
