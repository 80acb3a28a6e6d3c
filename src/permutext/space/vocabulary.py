"""Word lookup in a space, whatever the casing and tagging conventions of its keys."""

import re
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral

from permutext.errors import SettingError
from permutext.tokenization.config import TokenizerConfig

MAX_SUGGESTIONS = 3


def convert_key(key: object) -> str:
    """Return a string as a plain `str` and an integer in decimal. Other types are rejected."""
    if isinstance(key, str) or (isinstance(key, Integral) and not isinstance(key, bool)):
        return str(key)
    raise SettingError(f"A word must be a string or an integer, not {key!r:.60}.")


def convert_keys(keys: Iterable[object]) -> list[str]:
    """Apply `convert_key` to each key."""
    return [key if type(key) is str else convert_key(key) for key in keys]


class Vocabulary:
    """Maps query words to row indices. Its tables are built on first use."""

    def __init__(self, words: list[str], tokenizer: TokenizerConfig) -> None:
        self._words, self._tokenizer = words, tokenizer

    def _normalize(self, word: str) -> str:
        is_normal = word.isascii() and (word.isdigit() or (word.isalnum() and word.islower()))
        return word if is_normal else self._tokenizer.normalize(word)

    @cached_property
    def _word_to_index(self) -> dict[str, int]:
        return dict(zip(reversed(self._words), reversed(range(len(self._words))), strict=True))

    @cached_property
    def _variants(self) -> dict[str, list[int]]:
        """The ascending indices of the words that are not in normal form, by normal form."""
        variants: dict[str, list[int]] = {}
        for index, word in enumerate(self._words):
            if (form := self._normalize(word)) != word:
                variants.setdefault(form, []).append(index)
        return variants

    @property
    def is_normalized(self) -> bool:
        """Whether every word is in the tokenizer's normal form, as in a model of raw text."""
        return not self._variants

    def find_index(self, key: object) -> int | None:
        """Return the row of `key` as typed, else in lower case, else with the same normal form."""
        word = key if type(key) is str else convert_key(key)
        if (index := self._word_to_index.get(word)) is not None:
            return index
        form = self._normalize(word)
        index = self._word_to_index.get(form)
        if not (variants := self._variants.get(form)):
            return index
        # Case folding merges distinct words, such as "Maße" and "Masse", that `lower` keeps apart.
        lowered, candidates = word.lower(), variants if index is None else [index, *variants]
        return min(
            candidates,
            key=lambda row: (self._words[row].lower() != lowered, self._words[row] != lowered),
        )

    def find_annotated_keys(self, word: str) -> list[str]:
        """Return the keys that add a tag or namespace to `word`, as in cat_NOUN or /c/en/cat."""
        folded = word.casefold().replace(" ", "_")
        pattern = re.compile(rf"(.*[/:#]|[a-z]{{2}}_)?{re.escape(folded)}([_|/#%.:-]\S*)?")
        keys = [key for key in self._words if folded in key.casefold()]
        keys = [key for key in keys if pattern.fullmatch(key.casefold())]
        # Compounds, such as cat_food, have the same shape, but their last part is a word.
        keys.sort(key=lambda key: bool(re.fullmatch(r".{3,}[_-][a-z]{3,}", key)))
        return keys[:MAX_SUGGESTIONS] if folded else []
