"""The utterances of CHAT transcripts, the format of CHILDES and TalkBank."""

import re
from collections.abc import Iterator

from permutext.corpus.formats.lines import iter_line_blocks, make_text_stream
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.io.streams import ByteStream

# A main tier, with its continuation lines. Headers start with @, and dependent tiers with %.
_MAIN_TIER = re.compile(r"\n\*[^\s:]++:([^\n]*+(?:\n[ \t][^\n]*+)*+)")
_REPLACEMENT = re.compile(r" (?:<[^<>\n]*+>|[^\s\]]++) \[::? ([^][\n]*+)\]")
# Each pattern starts with a literal, which is fast. Every word follows a space.
_CODES = [
    ("\x15", re.compile("\x15[^\x15\n]*+\x15")),  # media time marks
    ("[", re.compile(r"\[[^][\n]*+\]")),  # scoped symbols, precodes and postcodes
    ("↫", re.compile("↫[^↫\n]*+↫")),  # repeated segments
    ("(", re.compile(r"\([\d:.]++\)")),  # pauses
    ("@", re.compile(r"@\S*+")),  # special form markers
    ("$", re.compile(r"\$\S*+")),  # parts of speech
]
_MARKS_INSIDE_WORDS = "<>():^ˈˌ↑↓⌈⌉⌊⌋≠°"
# Fillers, fragments and events; omitted words; linkers; unintelligible or untranscribed speech
_NON_WORD = re.compile(r" (?:[&+]\S*+|0(?!\d)\S*+|(?:xxx?|yyy?|www)(?!\S))")


def read_chat(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the transcript as one text, with an utterance on each line."""
    blocks = iter_line_blocks(stream, options, "\n*")
    yield make_text_stream(stream.name, map(_extract_utterances, blocks))


def _extract_utterances(block: str) -> str:
    tiers = _MAIN_TIER.findall("\n" + block.replace("\xa0", " "))
    text = "".join([f" {tier.replace('\n', ' ')}\n" for tier in tiers]).replace("\t", " ")
    if "[:" in text:
        text = _REPLACEMENT.sub(r" \1", text)
    for marker, pattern in _CODES:
        if marker in text:
            text = pattern.sub("", text)
    for mark in _MARKS_INSIDE_WORDS:
        text = text.replace(mark, "")
    lines = _NON_WORD.sub("", text).replace("+", "-").split("\n")
    return "".join([line + "\n" for line in map(str.strip, lines) if line])
