"""Whether a hyphen at the end of a line splits one word or belongs to a compound."""

import re
from collections import Counter
from math import log, log1p

HYPHENS = "-\u2010"
SOFT_HYPHEN = "\xad"

_MAX_FRAGMENT_LENGTH = 64
_LETTERS = re.compile(r"[^\W\d_]*")
_WORD = re.compile(r"[^\W\d_]+")
_LINE_END_HYPHEN = re.compile(rf"[{HYPHENS}][ \t]*\n\s?[ \t]*(?=[^\W\d_])")
_INLINE_HYPHEN = re.compile(rf"[{HYPHENS}](?=[^\W\d_])")
# A suspended hyphen precedes these: "pre- and post-war".
CONJUNCTIONS = frozenset(["and", "or", "und", "oder", "och", "eller"])
# In English these start compounds far more often than they start other words.
_COMPOUND_PREFIXES = frozenset([
    "well", "self", "half", "semi", "twenty", "thirty", "forty", "fifty", "sixty", "seventy",
    "eighty", "ninety",
])  # fmt: skip
_LINE_BREAK = re.compile(r"\S[ \t]*\n[ \t]*(?=\S)")
_SPLIT_RATE = 0.12  # the share of line breaks that are inside a word, in hyphenated text
# In English about one word in 70 is followed by a hyphen. This is a prior of that many words.
_PRIOR_COMPOUND_COUNT, _PRIOR_WORD_COUNT = 3, 210
_CONFIRMATION_ODDS = 8  # the likelihood ratio of a split that is spelled inside a line too
_DECISIVE_CONFIRMATIONS = 3


def _get_fragments(text: str, hyphen_offset: int, right_offset: int) -> tuple[str, str]:
    """Return the runs of letters that end at `hyphen_offset` and start at `right_offset`."""
    reversed_left = text[max(hyphen_offset - _MAX_FRAGMENT_LENGTH, 0) : hyphen_offset][::-1]
    right = text[right_offset : right_offset + _MAX_FRAGMENT_LENGTH]
    return _match_letters(reversed_left)[::-1], _match_letters(right)


def _match_letters(text: str) -> str:
    match = _LETTERS.match(text)
    return match[0] if match else ""


class Dehyphenator:
    """Decides from the spellings in a sample of the text, so it works in any language."""

    def __init__(self, sample: str) -> None:
        sample = sample.lower()
        splits = _find_hyphenated_pairs(_LINE_END_HYPHEN, sample)
        self._compounds = _find_hyphenated_pairs(_INLINE_HYPHEN, sample)
        self._compound_prefixes = {left for left, _ in self._compounds}
        self._words = Counter(_WORD.findall(sample))
        for (left, right), count in splits.items():
            self._words.subtract({left: count})
            self._words.subtract({right: count})
        # Some programs break lines at the hyphens of compounds, but never split a word.
        confirmed_splits = sum(self._is_known_word(*pair) for pair in splits)
        confirmed_compounds = sum(pair in self._compounds for pair in splits)
        if abs(balance := confirmed_splits - confirmed_compounds) >= _DECISIVE_CONFIRMATIONS:
            self._splits_words = confirmed_splits > max(confirmed_compounds, len(splits) / 10)
        else:
            hyphen_count = splits.total() - confirmed_compounds
            log_odds = self._compute_rate_evidence(hyphen_count, len(_LINE_BREAK.findall(sample)))
            self._splits_words = log_odds + balance * log(_CONFIRMATION_ODDS) > 0

    def _compute_rate_evidence(self, hyphen_count: int, break_count: int) -> float:
        """Return the log likelihood ratio of split words, for a Poisson count of final hyphens."""
        compound_rate = (self._compounds.total() + _PRIOR_COMPOUND_COUNT) / (
            self._words.total() + _PRIOR_WORD_COUNT
        )
        return hyphen_count * log1p(_SPLIT_RATE / compound_rate) - break_count * _SPLIT_RATE

    def _is_known_word(self, left: str, right: str) -> bool:
        return self._words[left + right] > self._compounds[left, right]

    def join_lines(self, line: str, next_line: str) -> str:
        """Return `line`, which ends in a hyphen, in the form that `next_line` is appended to."""
        left, right = _get_fragments(line + next_line, len(line) - 1, len(line))
        if not (left and right):
            return line if line[-2:-1].isalnum() else line + " "
        is_proper_compound = right[0].isupper() and not left.isupper()
        left, right = left.lower(), right.lower()
        if not self._splits_words or is_proper_compound:
            return line
        if self._is_known_word(left, right):
            return line[:-1]
        if right in CONJUNCTIONS and self._words[right] > 0:
            return line + " "
        if left in _COMPOUND_PREFIXES and len(right) > 3:
            return line
        is_compound = (left, right) in self._compounds or (
            left in self._compound_prefixes and min(self._words[left], self._words[right]) > 0
        )
        return line if is_compound else line[:-1]


def _find_hyphenated_pairs(hyphen: re.Pattern[str], text: str) -> Counter[tuple[str, str]]:
    pairs = (_get_fragments(text, *match.span()) for match in hyphen.finditer(text))
    return Counter(pair for pair in pairs if pair[0])
