"""Files with a token on each line: the vertical format of corpus tools, and CoNLL columns."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from permutext.corpus.detection import make_ambiguity_error, read_sample
from permutext.corpus.formats.lines import iter_line_blocks, make_text_stream
from permutext.corpus.formats.pos_tags import has_known_tags
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.io.streams import ByteStream

_SAMPLE_LINE_COUNT = 400
_MAX_INDEX_COLUMN = 2  # CoNLL-2012 has a document name and a part number before the index.
_MAX_CAPITALIZED_SHARE = 0.8
_HEADER_CELLS = ("word", "token", "form", "tokens", "words")

# While a block is converted, these stand for markup. All three count as white space.
_SENTENCE_END, _DOCUMENT_END, _GLUE = "\x1e", "\x1d", "\x1f"
_MARKUP_LINE = re.compile(r"\n<(?:[/?!]?+([a-zA-Z]\w*+)|!--)[^\n\t]*(?<=>)[ \t]*+(?=\n)")
_MARKERS_BY_TAG = {
    **dict.fromkeys(
        ["s", "p", "u", "sentence", "paragraph", "head", "seg", "l"], "\n" + _SENTENCE_END
    ),
    **dict.fromkeys(["text", "doc", "article"], "\n" + _DOCUMENT_END),
    "g": "\n" + _GLUE,
}
_DOCUMENT_START = re.compile(r"\n-DOCSTART-[^\n]*+")
_DOCUMENT_COMMENT = re.compile(r"\n#(?:(?:begin|end) doc| newdoc)[^\n]*+")
_COMMENT = re.compile(r"\n#(?: id | ?[\w.-]++ ?[=:])[^\n]*+")
_TAB_FILE_COMMENT = re.compile(r"\n#[^\t\n]++(?=\n)")
_WHITE_SPACE_LINE = re.compile(r"\n[ \t]++(?=\n)")
_BOUNDARY_RUN = re.compile(r"[\x1d\x1e][ \x1d\x1e]*+")


class _Table(NamedTuple):
    """The token lines of a sample."""

    rows: list[list[str]]
    separator: str | None  # None for runs of spaces
    word_column: int


def _mark_boundaries(text: str, has_tabs: bool) -> str:
    """Replace the lines that are not tokens. `text` starts and ends with a line end."""
    if "<" in text:
        text = _MARKUP_LINE.sub(lambda match: _MARKERS_BY_TAG.get(match[1], ""), text)
    if "#" in text:
        text = _DOCUMENT_COMMENT.sub("\n" + _DOCUMENT_END, text)
        text = (_TAB_FILE_COMMENT if has_tabs else _COMMENT).sub("", text)
    if "-DOCSTART-" in text:
        text = _DOCUMENT_START.sub("\n" + _DOCUMENT_END, text)
    if " \n" in text or "\t\n" in text:
        text = _WHITE_SPACE_LINE.sub("\n", text)
    return text.replace("\n\n", f"\n{_SENTENCE_END}\n")


def _parse_sample(sample: str) -> _Table:
    has_tabs = 4 * sample.count("\t") > sample.count("\n")
    lines = _mark_boundaries(f"\n{sample}\n", has_tabs).split("\n", _SAMPLE_LINE_COUNT)[:-1]
    separator = "\t" if has_tabs else None
    rows = [line.rstrip().split(separator) for line in lines if line.strip()]
    word_column = 0
    for column in range(min(_MAX_INDEX_COLUMN + 1, min(map(len, rows), default=0) - 1)):
        indices = [int(row[column]) for row in rows if re.fullmatch(r"[0-9]{1,9}", row[column])]
        step_count = sum(second == first + 1 for first, second in pairwise(indices))
        if len(indices) >= 0.8 * len(rows) and step_count >= 0.5 * len(rows):
            word_column = column + 1
    return _Table(rows, separator, word_column)


def is_vertical(sample: str, name: str, options: ReadOptions) -> bool:
    """Return whether each line is one word, with known tags or inside structural elements."""
    rows, separator, word_column = _parse_sample(sample)
    if len(rows) < 3 or sum(" " in row[word_column] for row in rows) > 0.05 * len(rows):
        return False
    column_count, regular_count = Counter(map(len, rows)).most_common(1)[0]
    # CoNLL-2009 and CoNLL-2012 have a column for each predicate of a sentence.
    if regular_count < 0.9 * len(rows) and not (word_column and min(map(len, rows)) > 10):
        return False
    rows = [row for row in rows if len(row) >= column_count]
    tag_columns = [[row[index] for row in rows] for index in range(word_column + 1, column_count)]
    if any(sum(" " in cell for cell in cells) > 0.3 * len(rows) for cells in tag_columns):
        return False
    is_single_token = separator is not None or column_count == 1
    if is_single_token and re.search(r"(?m)^<s(?: [^\n]*)?>\n[^<]", sample):
        return True
    if separator and re.search(r"(?m)^<(?:text|doc|p)\b[^\n]*>\n[^\t\n]+\t", sample):
        return True
    # A list of names, such as cities with their state codes, is not running text.
    if sum(row[word_column].istitle() for row in rows) > _MAX_CAPITALIZED_SHARE * len(rows):
        return False
    if any(has_known_tags(cells, 2) for cells in tag_columns):
        return True
    has_sentences = len(re.findall(r"\S[ \t]*\n[ \t]*\n", sample)) >= 3 and len(rows) >= 20
    has_words = 2 * sum(row[word_column].isalpha() for row in rows) > len(rows)
    if separator and has_sentences and has_words and tag_columns:
        evidence = f"it may have a word and its annotations on each line, as in {rows[0]!r:.60}"
        raise make_ambiguity_error(name, evidence, "vertical")
    return False


def read_vertical(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the word column as one text: a sentence on each line, a blank line after a text."""
    table = _parse_sample(read_sample(stream, options))
    first_row = table.rows[0] if table.rows else [""]
    has_header = len(first_row) > 1 and first_row[table.word_column].lower() in _HEADER_CELLS
    has_header = has_header and not any(has_known_tags([cell], 1) for cell in first_row)
    word = _compile_word_pattern(table)

    def iter_text() -> Iterator[str]:
        pending, skipped_count = "", int(has_header)
        for block in iter_line_blocks(stream, options):
            block = _mark_boundaries("\n" + block, table.separator is not None)
            words = word.findall(block)
            text = " ".join([pending, *words[skipped_count:]])
            skipped_count = max(skipped_count - len(words), 0)
            # Boundaries at the end are held back, since the next block may continue their run.
            body = text.rstrip()
            pending = "".join(sorted(set(text[len(body) :]) - {" "}))
            yield _resolve_boundaries(body)
        yield "\n"

    yield make_text_stream(stream.name, iter_text())


def _resolve_boundaries(text: str) -> str:
    text = re.sub(" ?\x1f ", "", text) if _GLUE in text else text
    return _BOUNDARY_RUN.sub(lambda run: "\n\n" if _DOCUMENT_END in run[0] else "\n", text)


def _compile_word_pattern(table: _Table) -> re.Pattern[str]:
    """Return a pattern that captures the word or the marker of each line."""
    cell, separator = (r"[^\t\n]++", r"\t") if table.separator else (r"[^ \n]++", " ++")
    start = r"\n" if table.separator else r"\n *+"
    if table.word_column:  # The index of a multiword token or an empty node is 1-2 or 1.1.
        cells = (cell + separator) * (table.word_column - 1) + r"\d++" + separator
        start += rf"(?:{cells}|(?=[\x1d-\x1f]))"
    return re.compile(f"{start}({cell})")
