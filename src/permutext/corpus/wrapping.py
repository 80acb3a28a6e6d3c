"""Joining the lines of hard-wrapped text."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from permutext.corpus.hyphenation import HYPHENS, SOFT_HYPHEN, Dehyphenator
from permutext.corpus.options import ReadOptions, TextRules
from permutext.corpus.wrap_detection import UNSPACED_SCRIPT, LineLayout, detect_line_layout
from permutext.io.encoding import decode_sample
from permutext.io.streams import ByteStream, split_suffixes

SAMPLE_SIZE = 1 << 17  # the prefix that decides the layout: bytes of a file, characters of a str
_MAX_BUFFERED_LENGTH = 1 << 20  # of an incomplete line
_RETAINED_LENGTH = 1 << 10  # of such a line, which exceeds any wrapping width
# Long comments and messages can make these look wrapped.
_CODE_AND_LOG_SUFFIXES = re.compile(
    r"\.(?:log|py[ix]?|[ch](?:pp)?|cc|cs|java|kt|scala|go|rs|swift|tsx?|php|rb|p[lm]|r|jl|lua|sh|sql)"
)


class Unwrapper:
    """Joins lines. Each decision depends only on the two lines and on the sample."""

    def __init__(self, is_soft_break: Callable[[str, str], bool], sample: str) -> None:
        self._is_soft_break, self._sample = is_soft_break, sample

    @cached_property
    def _dehyphenator(self) -> Dehyphenator:
        return Dehyphenator(self._sample)

    def unwrap_text(self, text: str) -> str:
        """Return `text`, whose line ends are "\\n", with its wrapped lines joined."""
        return "".join(self.unwrap_blocks([text]))

    def unwrap_blocks(self, blocks: Iterable[str]) -> Iterator[str]:
        """Yield the unwrapped text of consecutive blocks of any size."""
        pending: list[str] = []  # the last complete line, while its successor is unknown
        remainder, is_continuation = "", False
        for block in blocks:
            *lines, remainder = (remainder + block).split("\n")
            lines = [*pending, *map(str.rstrip, lines)]
            if len(remainder) > _MAX_BUFFERED_LENGTH:
                output, is_continuation = self._join_lines([*lines, remainder], is_continuation)
                yield output + remainder[:-_RETAINED_LENGTH]
                pending, remainder, is_continuation = [], remainder[-_RETAINED_LENGTH:], False
                continue
            pending = lines[-1:]
            if pending == [""]:  # A blank line needs no successor, so a live stream is not delayed.
                lines, pending = [*lines, ""], []
            output, is_continuation = self._join_lines(lines, is_continuation)
            yield output
        output, is_continuation = self._join_lines([*pending, remainder], is_continuation)
        yield output + (remainder.lstrip() if is_continuation else remainder)

    def _join_lines(self, lines: list[str], is_continuation: bool) -> tuple[str, bool]:
        """Return all lines but the last with their separators, and whether the last continues."""
        output = []
        is_soft_break = self._is_soft_break
        for line, next_line in pairwise(lines):
            text = line.lstrip() if is_continuation else line
            next_line = next_line.lstrip()
            is_continuation = bool(line and next_line) and is_soft_break(line, next_line)
            if not is_continuation:
                output.append(text + "\n")
            elif (last := line[-1]) in HYPHENS:
                output.append(self._dehyphenator.join_lines(text, next_line))
            elif last == SOFT_HYPHEN:
                output.append(text[:-1])
            elif last >= "\u3000" and self._is_unspaced_break(text, next_line):
                output.append(text)
            else:
                output.append(text + " ")
        return "".join(output), is_continuation

    @staticmethod
    def _is_unspaced_break(line: str, next_line: str) -> bool:
        is_segmented = line.count(" ") > len(line) / 8
        is_unspaced = UNSPACED_SCRIPT.match(line[-1]) and UNSPACED_SCRIPT.match(next_line)
        return bool(is_unspaced) and not is_segmented


def may_unwrap(rules: TextRules) -> bool:
    """Return whether `rules` allow lines to be joined here. With `rules=1` the scanner does it."""
    if rules.rules == 1 or rules.wrapped is False:
        return False
    return not rules.pretokenized and rules.documents != "line"


def create_stream_unwrapper(stream: ByteStream, options: ReadOptions) -> Unwrapper | None:
    """Return the unwrapper for a file of plain text, or None to leave its lines unchanged.

    Raises:
        InputError: If `options.rules.wrapped` is None and the start of the file is ambiguous.
    """
    if not may_unwrap(options.rules):
        return None
    if not options.rules.wrapped and _CODE_AND_LOG_SUFFIXES.fullmatch(
        split_suffixes(stream.name)[0]
    ):
        return None
    sample = decode_sample(stream, options.encoding, SAMPLE_SIZE)
    return _create_unwrapper(sample, stream.name, options.rules)


def _create_unwrapper(sample: str, name: str, rules: TextRules) -> Unwrapper | None:
    layout = LineLayout() if rules.wrapped else detect_line_layout(sample, name)
    return None if layout is None else Unwrapper(layout.is_soft_break, sample)


def unwrap_record(text: str, rules: TextRules) -> str:
    """Return the text of a record or Python string, with its lines joined if it is wrapped."""
    if "\n" not in text or not may_unwrap(rules):
        return text
    sample = text[:SAMPLE_SIZE].replace("\r\n", "\n")
    unwrapper = _create_unwrapper(sample, f"The text {text[:40]!r}…", rules)
    return unwrapper.unwrap_text(text) if unwrapper else text
