"""The passage of a document that shows why it matched a query."""

import re
from collections import Counter, deque
from collections.abc import Iterable

MAX_CHARACTERS, LEADING_CHARACTERS = 240, 40
PREFIX_LENGTH = 5  # Inflected forms share this many letters, as in the index's features.


def select_excerpt(text: str, query_words: Iterable[str]) -> str:
    """Return the first passage that has the most query words, or else the start of `text`.

    A word that is rare in `text` counts for more. White space is collapsed.
    """
    text = " ".join(text.split())
    if len(text) <= MAX_CHARACTERS:
        return text
    start = max(_find_best_offset(text, query_words) - LEADING_CHARACTERS, 0)
    start = min(start, len(text) - MAX_CHARACTERS)
    if start:
        start = text.find(" ", start - 1, start + LEADING_CHARACTERS) + 1 or start
    stop = start + MAX_CHARACTERS
    return "…" * (start > 0) + text[start:stop] + "…" * (stop < len(text))


def _find_best_offset(text: str, query_words: Iterable[str]) -> int:
    patterns = [
        re.escape(word[:PREFIX_LENGTH]) + r"\b" * (len(word) < PREFIX_LENGTH and word.isascii())
        for word in sorted(set(query_words))
    ]
    if not patterns:
        return 0
    pattern = re.compile(rf"(?<![a-z])(?:{'|'.join(patterns)})", re.IGNORECASE)
    matches = [(match.start(), match[0].lower()) for match in pattern.finditer(text)]
    weights = {word: count**-0.25 for word, count in Counter(w for _, w in matches).items()}
    window = deque[tuple[int, str]]()
    best_score, best_offset = 0.0, 0
    for offset, word in matches:
        window.append((offset, word))
        while offset - window[0][0] > MAX_CHARACTERS - 2 * LEADING_CHARACTERS:
            window.popleft()
        if (score := sum(weights[each] for each in sorted({w for _, w in window}))) > best_score:
            best_score, best_offset = score, window[0][0]
    return best_offset
