"""Detection of text whose lines were wrapped at a fixed width.

In wrapped text, lines stop where the next word no longer fits, those stops look like any other
space between words, and the short last line of a paragraph ends a sentence. Text with a sentence,
message or log entry on each line fails at least one of these tests.
"""

import re
from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import NamedTuple

from permutext.errors import InputError

MIN_WIDTH, MAX_WIDTH = 20, 160
MIN_FILLED_WIDTH = 35  # Shorter lines, such as verse, often fill a width by chance.
# Lines of proportional type, or wrapped by hand, deviate from the width by up to this fraction.
WIDTH_TOLERANCE = 0.15
_MAX_LINE_LENGTH = int((1 + WIDTH_TOLERANCE) * MAX_WIDTH)

_SENTENCE_ENDS = tuple(".!?…:。！？।؟")
_CLOSERS = "\"'’”»«)]*_」』）"
_INNER_SENTENCE_END = re.compile(r"[.!?।؟][\"'’”»)]* +[^\sa-z\d]|[。！？][^\n」』]")
_LOWERCASE_SENTENCE_END = re.compile(r"[.!?] +[a-z]")
_CODE_SYMBOL = re.compile(r"[={}]|\w[_(]\w|\(\)|^\s*(?:#|//|/?\* )")
# A speaker, timestamp, log level or list marker
_LINE_PREFIX = re.compile(r"[\d\[<@#*|>•-]|[^\s:]+(?: [^\s:]+)?: |[A-Z]{4,} |\w{3} +\d+ \d")
_SPLIT_WORD = re.compile(r"[^\W\d_][-\u2010\xad][^\W\d_A-Z]")
_LIST_MARKER = re.compile(r"(?:[-*+•>|]|#+|\d{1,3}[.)]) ")
UNSPACED_SCRIPT = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uff65]")


class LineLayout(NamedTuple):
    """How a text is wrapped.

    Attributes:
        width: The wrapping width in characters. None if blank lines separate the paragraphs, so
            that every other line break is joined.
        is_exact: Whether a program filled each line with as many words as fit in `width`.
    """

    width: int | None = None
    is_exact: bool = False

    def is_soft_break(self, line: str, next_line: str) -> bool:
        """Return whether wrapping caused the break between two stripped, non-empty lines."""
        if self.width is None or is_split_word(line, next_line):
            return True
        if not _is_full(line, next_line, self.width):
            return False
        if self.is_exact:
            return next_line[0].islower() or _measure_with_next_word(line, next_line) > self.width
        return not _LIST_MARKER.match(next_line)


def is_split_word(line: str, next_line: str) -> bool:
    """Return whether a hyphen at the end of `line` stands between letters, before lowercase."""
    return _SPLIT_WORD.fullmatch(line[-2:] + next_line[0]) is not None


def _measure_with_next_word(line: str, next_line: str) -> int:
    if UNSPACED_SCRIPT.match(next_line):
        return len(line) + 1
    return len(line) + 1 + len(next_line.partition(" ")[0])


def _is_full(line: str, next_line: str, width: int) -> bool:
    is_too_long = len(line) > (1 + WIDTH_TOLERANCE) * width and " " in line.lstrip()
    min_length = (1 - WIDTH_TOLERANCE) * width
    return not is_too_long and _measure_with_next_word(line, next_line) > min_length


def ends_sentence(line: str) -> bool:
    """Return whether a stripped line ends with the punctuation of a sentence."""
    return line.rstrip(_CLOSERS).endswith(_SENTENCE_ENDS)


def _estimate_width(lengths: list[int]) -> int:
    """Return the length just below which most characters' lines end, or 0. `lengths` is sorted."""
    candidates = dict.fromkeys(
        lengths[bisect_left(lengths, MIN_WIDTH) : bisect_right(lengths, MAX_WIDTH)]
    )

    def score_width(width: int) -> int:
        return (bisect_right(lengths, width) - bisect_left(lengths, 0.75 * width)) * width

    width = max(candidates, key=score_width, default=0)
    # A few longer lines must not draw the estimate above the edge at which most lines stop.
    while width > MIN_WIDTH and 100 * (
        bisect_right(lengths, width * 1.5) - bisect_left(lengths, width)
    ) < len(lengths):
        width -= 1
    return width


class _BreakStatistics:
    """Counts of the line breaks in a sample, for one width."""

    def __init__(self, lines: list[str], width: int) -> None:
        self.open_breaks: list[tuple[str, str]] = []  # after a full line, inside a sentence
        self.full_count = self.short_count = 0  # breaks between non-empty lines
        self.run_count = self.closed_run_count = 0  # runs of full lines; those that end a sentence
        self.mixed_count = 0  # short lines that are followed by text, in blocks with a full line
        self.max_list_length = 0  # lines of a block without a full line
        self.wrapped_length = 0  # characters in runs
        is_in_run, has_full_line, block_short_count = False, False, 0
        for line, next_line in pairwise([*lines, ""]):
            if not line:
                continue
            if next_line and _is_full(line, next_line.lstrip(), width):
                self.full_count += 1
                if not ends_sentence(line):
                    self.open_breaks.append((line, next_line.lstrip()))
                    is_in_run = has_full_line = True
                self.wrapped_length += len(line) * is_in_run
                continue
            if is_in_run:
                self.run_count += 1
                self.closed_run_count += ends_sentence(line)
                self.wrapped_length += len(line)
                is_in_run = False
            if next_line:
                block_short_count += 1
                continue
            self.short_count += block_short_count
            if has_full_line:
                self.mixed_count += block_short_count
            else:
                self.max_list_length = max(self.max_list_length, block_short_count)
            has_full_line, block_short_count = False, 0


def detect_line_layout(sample: str, name: str) -> LineLayout | None:
    """Return the layout of a text that starts with `sample`, or None if it is not wrapped.

    Raises:
        InputError: If the evidence is ambiguous. `name` identifies the text in the message.
    """
    # Every file and record is tested, so the cheapest rejections come first.
    line_count = sample.count("\n") + 1
    if line_count == 1 or len(sample) > MAX_WIDTH * line_count:
        return None
    lines = sample.split("\n")
    if len([line for line in lines if len(line) > _MAX_LINE_LENGTH]) > 0.15 * line_count:
        return None
    if sample.count(".\n") - sample.count(".\n\n") > 0.7 * line_count:
        return None
    lines = list(map(str.rstrip, lines))
    if _is_filled_prose(lines, sample):
        return LineLayout()
    lengths = sorted(len(line) for line, next_line in pairwise(lines) if line and next_line)
    if not (width := _estimate_width(lengths)):
        return None
    long_count = len(lengths) - bisect_right(lengths, (1 + WIDTH_TOLERANCE) * width)
    if long_count > 0.15 * len(lengths):
        return None
    statistics = _BreakStatistics(lines, width)
    breaks = statistics.open_breaks
    coverage = statistics.wrapped_length / sum(map(len, lines))
    if coverage < 0.3 or not _are_word_boundaries(breaks, sample) or _is_code(lines):
        return None
    exact_count = sum(_measure_with_next_word(*pair) > width for pair in breaks)
    is_exact = exact_count >= 0.95 * len(breaks)
    if not is_exact and _are_clause_boundaries(breaks):
        return None
    if len(breaks) < 6 and max(map(len, lines)) > (1 + WIDTH_TOLERANCE) * width + 10:
        return None
    if _has_sentence_evidence(statistics, sample, width, coverage):
        has_blank_line_paragraphs = (
            statistics.mixed_count <= 0.1 * statistics.run_count + 0.01 * len(breaks)
            and statistics.max_list_length <= max(statistics.full_count // 2, 20)
        )
        return LineLayout() if has_blank_line_paragraphs else LineLayout(width, is_exact)
    word_counts = {line.count(" ") for line, _ in breaks}
    has_even_edge = is_exact and width >= 40 and len(word_counts) >= 4 and coverage > 0.8
    if has_even_edge and len(breaks) >= max(20, 2 * statistics.short_count):
        raise InputError(
            f"{name} may be hard-wrapped: its lines stop at column {width}, but it has too little "
            "punctuation to tell. Pass --wrapped (wrapped=True) to join the lines, or "
            "--no-wrapped (wrapped=False) if each line is a sentence."
        )
    return None


def _is_filled_prose(lines: list[str], sample: str) -> bool:
    """Return whether every line break is exactly where a program would fill prose to one width.

    Separate sentences or messages seldom do that by chance, so this needs fewer lines and less
    punctuation than the tests on statistics.
    """
    width, breaks, break_count = max(map(len, lines)), [], 0
    if not MIN_FILLED_WIDTH <= width <= MAX_WIDTH:
        return False
    for line, next_line in pairwise(lines):
        if line and (next_line := next_line.lstrip()):
            if _measure_with_next_word(line, next_line) <= width:
                return False
            break_count += 1
            if not ends_sentence(line):
                breaks.append((line, next_line))
    if not breaks or 2 * len(breaks) < break_count:
        return False
    # Sentences start with capitals here, so a line that starts in lowercase continues one.
    has_sentences = _INNER_SENTENCE_END.search(sample) or (
        not sample.lstrip()[0].islower() and ends_sentence(sample.rstrip())
    )
    lowercase_count = sum(next_line[0].islower() for _, next_line in breaks)
    record_count = sum(1 for line in lines if "\t" in line.strip() or _LINE_PREFIX.match(line))
    return (
        bool(has_sentences)
        and 3 * lowercase_count >= len(breaks)
        and record_count <= break_count / 2
        and not _are_clause_boundaries(breaks)
    )


def _are_word_boundaries(breaks: list[tuple[str, str]], sample: str) -> bool:
    """Return whether the lines after `breaks` start as words inside a sentence do."""
    next_lines = [next_line for _, next_line in breaks]
    if any("\t" in line.strip() for line in next_lines[:3]) and sample.count("\t") > len(breaks):
        return False
    if sum(1 for line in next_lines if _LINE_PREFIX.match(line)) > 0.4 * len(breaks):
        return sample.isupper() and not any(line[0] in "[<0123456789" for line in next_lines[:5])
    inner_words = [word for line in next_lines[:200] for word in line.split()[1:]] or [""]
    inner_rate = sum(word[:1].isupper() for word in inner_words) / len(inner_words)
    initial_rate = sum(line[0].isupper() for line in next_lines) / len(next_lines)
    return initial_rate <= inner_rate + (0.3 if len(breaks) >= 10 else 0.5)


def _are_clause_boundaries(breaks: list[tuple[str, str]]) -> bool:
    """Return whether lines end at commas far more often than their other words do, as in verse."""
    final_count = sum(line.endswith((",", ";", "—")) for line, _ in breaks)
    inner_count = sum(line.count(", ") + line.count("; ") for line, _ in breaks)
    inner_rate = inner_count / max(sum(line.count(" ") for line, _ in breaks), 1)
    return final_count >= 4 and final_count / len(breaks) > inner_rate + 0.25


def _is_code(lines: list[str]) -> bool:
    lines = [line for line in lines if line]
    return sum(1 for line in lines if _CODE_SYMBOL.search(line)) > 0.25 * len(lines)


def _has_sentence_evidence(
    statistics: _BreakStatistics, sample: str, width: int, coverage: float
) -> bool:
    """Return whether sentences end at the ends of paragraphs or inside lines, not at full lines."""
    open_count = len(statistics.open_breaks)
    if open_count < 0.6 * statistics.full_count:
        return False
    full_share = statistics.full_count / (statistics.full_count + statistics.short_count)
    closed_share = statistics.closed_run_count / max(statistics.run_count, 1)
    inner_count = len(_INNER_SENTENCE_END.findall(sample))
    if sample.islower():
        inner_count += len(_LOWERCASE_SENTENCE_END.findall(sample))
    if open_count < 6:  # So little evidence must be unanimous.
        is_wide = width >= 50 or (width >= 30 and open_count >= 3 and inner_count > 0)
        # Chat messages start in lowercase too, but then so does the first line.
        is_lowercase = sample.lstrip()[0].islower() and not inner_count
        return (
            is_wide
            and not is_lowercase
            and closed_share == 1
            and full_share >= 0.75
            and coverage >= 0.6
        )
    closed_full_count = statistics.full_count - open_count
    if full_share >= 0.8 and inner_count >= max(3 * closed_full_count, open_count / 10, 2):
        return statistics.run_count <= open_count / 10 + 1 or closed_share >= 0.4
    contrast = closed_share - closed_full_count / statistics.full_count
    return contrast >= 0.55 and (statistics.run_count >= 4 or full_share >= 0.75)
