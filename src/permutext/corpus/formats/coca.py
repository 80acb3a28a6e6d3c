"""The linear text of COCA, NOW, GloWbE and related corpora: an id and a text on each line."""

import re
from collections.abc import Iterator

from permutext.corpus.formats.lines import iter_line_blocks, make_text_stream
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.io.streams import ByteStream

_TEXT_ID = re.compile(r"\n(?:(?:@@|##)\d++|textID\ttext(?=\n))")
# A paragraph or heading tag, a speaker label, or the words removed for copyright
_BREAK = re.compile(r"<[ph]>|@(?: ++@)++|@![^\s@]*+|@\([^()\n]{0,80}+\)")
_OVERLONG_TOKEN = re.compile(r"\*\*\d++;\d++;TOOLONG")
_BREAK_MARKER = "\0"  # cannot occur in decoded text
_BREAK_RUN = re.compile(r"\0[ \0]*+")


def read_coca(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield one text, with a blank line before each id and a line end at each gap or paragraph."""
    yield make_text_stream(stream.name, map(_remove_markup, iter_line_blocks(stream, options)))


def _remove_markup(block: str) -> str:
    text = _TEXT_ID.sub("\n\n", "\n" + _OVERLONG_TOKEN.sub("", block.replace("\xa0", " ")))[1:]
    return _BREAK_RUN.sub("\n", _BREAK.sub(_BREAK_MARKER, text))
