"""The running text of TEI and other XML documents."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from html.entities import html5

from permutext.corpus.detection import NotTextError
from permutext.corpus.formats.lines import make_text_stream
from permutext.corpus.formats.xml_parsing import (
    XmlTextParser,
    has_default_decoding,
    iter_xml_blocks,
)
from permutext.corpus.hyphenation import CONJUNCTIONS
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.errors import InputError
from permutext.io.streams import ByteStream
from permutext.runtime.logging import log

SURVEY_BYTES = 1 << 17  # the prefix from which the elements to read are selected
_MIN_PROSE_WORDS = 4  # per element, on average

# Tag names are compared in lowercase, without a namespace prefix.
_TEI_ROOTS = frozenset(["tei", "tei.2", "teicorpus", "bncdoc"])
_TEXT_TAGS = frozenset(["text", "wtext", "stext"])
_PARAGRAPH_TAGS = frozenset([
    "p", "para", "paragraph", "ab", "head", "title", "article-title", "h1", "h2", "h3", "h4", "u",
    "stage",
])  # fmt: skip
_LINE_TAGS = frozenset(["s", "sentence", "l", "line"])
_CONTAINER_TAGS = frozenset(["div", "lg", "sp", "list", "item", "li", "table", "row", "cell", "td"])
_INLINE_TAGS = frozenset([
    "a", "b", "i", "em", "strong", "hi", "emph", "name", "persname", "placename", "rs", "c", "pc",
    "q", "said", "seg", "choice", "corr", "reg", "expan", "ref", "foreign", "add", "unclear",
    "supplied", "mw", "pb",
])  # fmt: skip
_TOKEN_TAGS = frozenset(["w", "tok", "token", "word"])
# Metadata, editorial notes, running heads, speaker labels, deletions and variant readings
_SKIPPED_TAGS = frozenset([
    "teiheader", "note", "fw", "speaker", "del", "rdg", "figdesc", "desc", "formula", "math",
    "script", "style", "binary", "ref-list",
])  # fmt: skip
_SKIPPED_CHOICES = frozenset(["sic", "orig", "abbr"])

_JOIN_MARKER = "\0"  # a line break inside a word; cannot occur in XML
_JOINED_BREAK = re.compile(r"[-¬\xad]? {0,200}\0[ \0]*+")
_BREAK_MARKER = "\x1f"  # any other line break; cannot occur in XML either
_HYPHENATED_BREAK = re.compile(r"[-¬\xad](?<=[^\W\d_].) *+\x1f[ \x1f]*+(?=(\w++))")


def _normalize_tag(tag: str) -> str:
    return tag.rpartition(":")[2].lower()


class _Survey(XmlTextParser):
    """Counts the words in each kind of element."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.root = ""
        self.word_counts, self.element_counts = Counter[str](), Counter[str]()
        self.words_in_text = self.words_in_paragraphs = 0
        self.parents_by_field = defaultdict[str, set[str]](set)
        self._open_tags: list[str] = []
        self._field_depth: int | None = None  # of the outermost open element that has its own text
        self.parser.StartElementHandler = self._start_element
        self.parser.EndElementHandler = self._end_element
        self.parser.CharacterDataHandler = self._count_words
        self.parser.UseForeignDTD(True)

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        self._open_tags.append(tag := _normalize_tag(tag))
        self.element_counts[tag] += 1
        self.root = self.root or tag
        if len(self._open_tags) > 100:
            raise InputError("The survey needs no deeper elements.")

    def _end_element(self, tag: str) -> None:
        self._open_tags.pop()
        if self._field_depth == len(self._open_tags):
            self._field_depth = None

    def _count_words(self, text: str) -> None:
        # Scripts without spaces have about two characters in a word.
        count = len(text.split()) + sum(character >= "\u3000" for character in text) // 2
        if not count or not _SKIPPED_TAGS.isdisjoint((tags := self._open_tags)[1:]):
            return
        field = next((tag for tag in tags[::-1] if tag not in _INLINE_TAGS), tags[-1])
        if self._field_depth is None:
            self._field_depth = len(tags) - 1 - tags[::-1].index(field)
        self.word_counts[tags[self._field_depth]] += count
        self.parents_by_field[tags[self._field_depth]].add("/".join(tags[: self._field_depth]))
        self.words_in_text += count * (not _TEXT_TAGS.isdisjoint(tags))
        self.words_in_paragraphs += count * (not (_PARAGRAPH_TAGS | _LINE_TAGS).isdisjoint(tags))


def _select_tags(stream: ByteStream, options: ReadOptions) -> frozenset[str]:
    """Return the tags of the elements whose content is the text."""
    if options.column:
        return frozenset([_normalize_tag(options.column)])
    survey, head = _Survey(stream.name), stream.peek_head(SURVEY_BYTES)
    is_well_formed = True
    try:
        survey.feed(
            head if has_default_decoding(options) else head.decode(options.encoding, "ignore")
        )
    except InputError:  # The full pass reports syntax errors.
        is_well_formed = False
    counts = survey.word_counts
    if survey.root in _TEI_ROOTS or 2 * survey.words_in_text > counts.total():
        return _TEXT_TAGS
    if not counts and (len(head) == SURVEY_BYTES or not survey.root):
        return frozenset([survey.root])
    prose_tags = [
        tag for tag in counts if counts[tag] >= _MIN_PROSE_WORDS * survey.element_counts[tag]
    ]
    if 2 * survey.words_in_paragraphs > counts.total() and counts.keys() != {"title"}:
        tags = _PARAGRAPH_TAGS | _LINE_TAGS | {"li", "item"} & counts.keys()
        # Prose beside the paragraphs, such as a quotation or a feed's description, is text too.
        parents = set().union(*(survey.parents_by_field[tag] for tag in tags))
        return tags | {tag for tag in prose_tags if survey.parents_by_field[tag] & parents}
    if counts and counts.keys() <= _TOKEN_TAGS:
        return frozenset([survey.root])
    if survey.words_in_text:
        return _TEXT_TAGS
    if not (prose_tags or is_well_formed):
        return frozenset([survey.root])
    if not prose_tags:
        raise NotTextError(stream.name, "XML data")
    if len(prose_tags) > 1:
        raise InputError(
            f"{stream.name} has text in several elements: {', '.join(map(repr, prose_tags[:10]))}. "
            f"Choose one with --column, or read them all with --column {survey.root}."
        )
    if len(counts) > 1:
        log.info(f"{stream.name}: reading the <{prose_tags[0]}> elements. --column selects others.")
    return frozenset(prose_tags)


class _TextExtractor(XmlTextParser):
    """Collects the text of the selected elements, with a blank line after each block."""

    def __init__(self, name: str, selected_tags: frozenset[str]) -> None:
        super().__init__(name)
        self.has_selected_element = False
        self._selected_tags = selected_tags
        # For each open element: its tag, whether its text is read, and whether it is inline.
        self._stack: list[tuple[str, bool | None, bool]] = [("", None, False)]
        self._text_depth: int | None = None  # of the outermost open element of running text
        self.parser.StartElementHandler = self._start_element
        self.parser.EndElementHandler = self._end_element
        self.parser.CharacterDataHandler = self._add_text
        # Entities of an external DTD, which is not loaded, are nearly always those of HTML.
        self.parser.UseForeignDTD(True)
        self.parser.SkippedEntityHandler = lambda name, _: self._add_text(
            html5.get(f"{name};", " ")
        )

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        tag = _normalize_tag(tag)
        parent, is_read, _ = self._stack[-1]  # None outside the selection, False if skipped
        is_inline = True
        if is_read is None and tag in self._selected_tags:
            self.has_selected_element, is_read, is_inline = True, True, False
        elif (parent and tag in _SKIPPED_TAGS) or (parent == "choice" and tag in _SKIPPED_CHOICES):
            is_read = False
        elif is_read:
            is_inline = self._mark_start(tag, attributes)
        if is_read and self._text_depth is None and (tag in _PARAGRAPH_TAGS or tag in _LINE_TAGS):
            self._text_depth = len(self._stack)
        self._stack.append((tag, is_read, is_inline))
        self.validate_depth(len(self._stack))

    def _mark_start(self, tag: str, attributes: dict[str, str]) -> bool:
        """Append the separator before an element, and return whether the element is inline."""
        if attributes.get("break") == "no":
            self.fragments.append(_JOIN_MARKER)
        elif tag in ("lb", "cb") and attributes.get("break") != "yes":
            self.fragments.append(_BREAK_MARKER)
        elif tag in _TOKEN_TAGS or tag in ("lb", "cb", "gap", "xref"):
            self.fragments.append(" ")
        elif tag == "br":
            self.fragments.append("\n")
        elif tag in _LINE_TAGS:
            return False
        elif tag in _CONTAINER_TAGS or (tag in _PARAGRAPH_TAGS and tag != "title"):
            self.fragments.append("\n\n")
            return False
        else:
            return self._text_depth is not None or tag in _INLINE_TAGS
        return True

    def _end_element(self, _: str) -> None:
        tag, is_read, is_inline = self._stack.pop()
        if is_read and not is_inline:
            self.fragments.append("\n" if tag in _LINE_TAGS else "\n\n")
        if self._text_depth == len(self._stack):
            self._text_depth = None

    def _add_text(self, text: str) -> None:
        if self._stack[-1][1]:
            self.fragments.append(text.replace("\n", " "))
            if self._text_depth is None and not text.isspace():
                self._text_depth = len(self._stack) - 1


def _resolve_breaks(text: str) -> str:
    """Join the words that a line break of the source splits, and turn other breaks into spaces."""
    if _JOIN_MARKER in text:
        text = _JOINED_BREAK.sub("", text)
    if _BREAK_MARKER in text:
        text = _HYPHENATED_BREAK.sub(
            lambda match: "" if match[1].islower() and match[1] not in CONJUNCTIONS else "- ", text
        )
    return text.replace(_BREAK_MARKER, " ")


def read_xml(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the document as one text. `options.column` names the elements to read."""
    if not stream.peek_head():
        return
    extractor = _TextExtractor(stream.name, _select_tags(stream, options))

    def iter_text() -> Iterator[str]:
        blocks = extractor.iter_line_blocks(iter_xml_blocks(stream, options))
        yield from map(_resolve_breaks, blocks)
        if options.column and not extractor.has_selected_element:
            raise InputError(f"{stream.name} has no element {options.column!r} for --column.")

    yield make_text_stream(stream.name, iter_text())
