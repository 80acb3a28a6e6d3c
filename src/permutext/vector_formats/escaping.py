"""Validating and escaping words for export."""

import re
from collections import Counter
from collections.abc import Iterable

from permutext.errors import SettingError
from permutext.runtime.logging import log


def reject_words(words: Iterable[str], pattern: str, format_name: str) -> None:
    """Raise `SettingError` if any word matches the regular expression `pattern`."""
    for word in filter(re.compile(pattern).search, words):
        raise SettingError(
            f"{format_name} cannot represent the word {word[:40]!r}. Nothing was written."
        )


def replace_separators(words: list[str], separators: str, format_name: str) -> list[str]:
    """Replace each of the characters `separators` by "_", unless two words would collide."""
    if "" in words:
        reject_words(words, r"\A\Z", format_name)
    joined = "".join(words)
    if not any(separator in joined for separator in separators):
        return words
    translation = str.maketrans(dict.fromkeys(separators, "_"))
    escaped_words = [word.translate(translation) for word in words]
    changes = [pair for pair in zip(words, escaped_words, strict=True) if pair[0] != pair[1]]
    counts = Counter(escaped_words)
    for word, escaped in changes:
        if counts[escaped] > 1:
            raise SettingError(
                f"{format_name} cannot represent the word {word!r}, and {escaped!r} is another "
                "word. Export to .csv or .npz instead."
            )
    log.warning(
        f"{format_name} cannot represent {len(changes):,} word(s) unchanged: "
        f"{changes[0][0]!r} was written as {changes[0][1]!r}."
    )
    return escaped_words
