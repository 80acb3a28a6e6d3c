"""The tokenization settings that a model stores, and the normal form of a word."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, Self, TypedDict

from permutext.errors import SettingError, check_choice, check_range
from permutext.io.frames import unwrap_column
from permutext.results import Table

MAX_WORD_LENGTH = 256  # Characters. Longer tokens are skipped and counted.
MAX_PHRASE_WORDS = 24
APOSTROPHES = "'’ʼ"
# Soft hyphens, joiners, direction marks, variation selectors and the byte-order mark.
INVISIBLE_CHARACTERS = "\xad\u034f\u061c\u200c-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
CUSTOM_SEGMENTER = "custom"  # Stored in place of a user-defined function.
AUTO_PHRASES = "auto"  # `phrases` until a model has found them in its first corpus.
LATEST_RULES = 2
DOTLESS_I_LANGUAGES = ("tr", "tur", "az", "aze", "crh", "gag")

_INVISIBLE_RUN_PATTERN = re.compile(f"[{INVISIBLE_CHARACTERS}]+")
# Joiners are part of the spelling from Arabic to Sinhala, and in emoji sequences.
_JOINING_PAIR_PATTERN = re.compile("[\u0600-\u0dff]{2}|[\u2600-\u2bff\U0001f000-\U0001faff]{2}")
_FINAL_SIGMA_PATTERN = re.compile(r"σ(?<=[^\W\d_]σ)(?![^\W\d_]|')")
_PHRASE_SEPARATOR_PATTERN = re.compile(r"[\s,.\-‐‑–]+")
_LANGUAGE_PATTERN = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*")

type Segmenter = Callable[[str], Iterable[str] | Iterable[list[str]]]
type WordListSource = Iterable[str] | Table | str | os.PathLike[str]


class LayoutOptions(TypedDict, total=False):
    """The keyword arguments of `Tokenizer` that may differ between the inputs of one model."""

    wrapped: bool | None
    documents: str
    pretokenized: bool


class TokenizerOptions(LayoutOptions, total=False):
    """The keyword arguments of `Tokenizer`."""

    keep_case: bool
    numbers: bool
    phrases: WordListSource
    segmenter: str | Segmenter | None
    language: str | None
    rules: int
    items: bool


@dataclass(frozen=True, init=False)
class TokenizerConfig:
    """Validated, hashable tokenization settings. `Tokenizer` documents each of them."""

    keep_case: bool
    numbers: bool
    phrases: tuple[str, ...] | Literal["auto"]
    segmenter: str | Segmenter | None
    wrapped: bool | None
    documents: str
    pretokenized: bool
    language: str | None
    rules: int
    items: bool

    def __init__(
        self,
        keep_case: bool = False,
        numbers: bool = True,
        phrases: WordListSource = (),
        segmenter: str | Segmenter | None = None,
        wrapped: bool | None = None,
        documents: str = "paragraph",
        pretokenized: bool = False,
        language: str | None = None,
        rules: int = LATEST_RULES,
        items: bool = False,
    ) -> None:
        rules = check_range("rules", rules, 1, LATEST_RULES)
        if language is not None and rules == 1:
            raise SettingError("language cannot be combined with rules=1, which ignores it.")
        check_choice("documents", documents, ["paragraph", "line", "file"])
        if segmenter is not None and not callable(segmenter):
            check_choice("segmenter", segmenter, ["icu", CUSTOM_SEGMENTER])
        if wrapped and documents == "line":
            raise SettingError("wrapped=True cannot be combined with documents='line'.")
        if pretokenized and (segmenter or wrapped):
            raise SettingError("pretokenized=True cannot be combined with wrapped or segmenter.")
        if items and (segmenter or wrapped or pretokenized or language or rules == 1):
            raise SettingError(
                "Item ids are used verbatim, so segmenter, wrapped, pretokenized, language and "
                "rules=1 do not apply."
            )
        vars(self).update(
            keep_case=bool(keep_case or items),
            items=bool(items),
            numbers=bool(numbers),
            segmenter=segmenter,
            wrapped=None if wrapped is None and rules > 1 else bool(wrapped),
            documents=documents,
            pretokenized=bool(pretokenized),
            language=None if language is None else _parse_language(language),
            rules=rules,
            phrases=(),
        )
        vars(self).update(phrases=self._resolve_phrases(phrases))

    def _resolve_phrases(self, source: WordListSource) -> tuple[str, ...] | str:
        if isinstance(source, str) and source == AUTO_PHRASES:
            return AUTO_PHRASES
        if isinstance(source, tuple) and not source:
            return ()
        if not (isinstance(source, tuple) and set(map(type, source)) == {str}):
            source = self.resolve_word_list(source, "phrases", normalize=False)
        return _normalize_phrases(source, self.keep_case, self.language, self.rules, self.items)

    def normalize(self, word: str) -> str:
        """Convert a word or phrase to the form in which a model stores it.

        Args:
            word: A word, or a phrase with any spaces, hyphens, commas or periods between its words.

        Returns:
            The normal form.
        """
        word = self.normalize_characters(word)
        if self.rules > 1 and self.phrases and self.phrases != AUTO_PHRASES:
            return _index_phrases(self.phrases).get(_get_phrase_key(word), word)
        return word

    def normalize_characters(self, text: str) -> str:
        """Apply NFC and case folding, and unify apostrophes, in each word of `text`."""
        if self.items:
            return text
        if not text.isascii():
            text = _INVISIBLE_RUN_PATTERN.sub(
                _replace_invisible_run if self.rules > 1 else "", text
            )
            text = unicodedata.normalize("NFC", text)
        if not self.keep_case:
            if self.language in DOTLESS_I_LANGUAGES:
                text = text.replace("I", "ı")
            if self.rules > 1:  # Case folding would leave a combining dot on the i.
                text = text.replace("İ", "i")
            text = unicodedata.normalize("NFC", text.casefold())
        for apostrophe in APOSTROPHES[1:]:
            text = text.replace(apostrophe, "'")
        if self.rules > 1 and not self.keep_case and "σ" in text:
            text = _FINAL_SIGMA_PATTERN.sub("ς", text)
        return text

    def resolve_word_list(
        self, source: WordListSource, name: str, normalize: bool = True
    ) -> tuple[str, ...]:
        """Return the distinct words of an iterable or a file, sorted.

        Args:
            source: The words, a `Table` with a column `phrase` or `word`, or the path of a file.
            name: The setting that `source` was passed for.
            normalize: Whether to convert each word to its normal form.

        Raises:
            SettingError: An item of `source` is not a string.
            InputError: The file cannot be read or lists no words.
        """
        if isinstance(source, str | os.PathLike):
            from permutext.tokenization.word_lists import read_word_list

            source = read_word_list(source, spaces=name == "stop_words")
        elif isinstance(source, Table):
            columns = [column for column in ("phrase", "word") if column in source.columns]
            source = source.column(columns[0]) if columns else source
        source = unwrap_column(name, source)
        words = list(source) if isinstance(source, Iterable) else [source]
        if not all(isinstance(word, str) for word in words):
            raise SettingError(f"{name} must be a list of words, or a file of them.")
        if normalize:
            words = [" ".join(self.normalize(word).split()) for word in words]
        return tuple(sorted(set(words) - {""}))

    def get_word_settings(self) -> dict[str, Any]:
        """Return the settings that determine the words, as JSON. They enter the fingerprint."""
        settings = {
            "keep_case": self.keep_case,
            "numbers": self.numbers,
            "phrases": self.phrases if self.phrases == AUTO_PHRASES else list(self.phrases),
            "segmenter": CUSTOM_SEGMENTER if callable(self.segmenter) else self.segmenter,
        }
        if self.rules == 1:  # These fingerprints were defined before the two settings existed.
            return settings
        return (
            settings
            | {"rules": self.rules, "language": self.language}
            | ({"items": True} if self.items else {})
        )

    def to_json(self) -> dict[str, Any]:
        """Return the stored form of the settings. A segmenter function is stored as "custom"."""
        return self.get_word_settings() | {
            "wrapped": self.wrapped,
            "documents": self.documents,
            "pretokenized": self.pretokenized,
            "language": self.language,
            "rules": self.rules,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Return the settings that `to_json` stored. Format version 1 implies `rules=1`.

        Raises:
            KeyError: `stored` lacks a setting.
            SettingError: A stored value is invalid.
        """
        return cls(
            keep_case=stored["keep_case"],
            numbers=stored["numbers"],
            phrases=stored["phrases"],
            segmenter=stored["segmenter"],
            wrapped=stored["wrapped"],
            documents=stored["documents"],
            pretokenized=stored["pretokenized"],
            language=stored.get("language"),
            rules=stored.get("rules", 1),
            items=stored.get("items", False),
        )


def _parse_language(language: str) -> str:
    """Return the primary subtag of a language tag such as "tr" or "pt-BR"."""
    if not (match := _LANGUAGE_PATTERN.fullmatch(str(language).lower())):
        raise SettingError(f"language must be an ISO 639 code such as tr or en, not {language!r}.")
    return match[1]


def _replace_invisible_run(match: re.Match[str]) -> str:
    """Return the joiner of a run of invisible characters if it affects spelling, or else ""."""
    start, stop = match.span()
    if _JOINING_PAIR_PATTERN.fullmatch(
        match.string[start - 1 : start] + match.string[stop : stop + 1]
    ):
        return next((joiner for joiner in "\u200c\u200d" if joiner in match[0]), "")
    return ""


@lru_cache(maxsize=4)  # Each copy of a configuration would repeat this for thousands of phrases.
def _normalize_phrases(
    phrases: tuple[str, ...], keep_case: bool, language: str | None, rules: int, items: bool
) -> tuple[str, ...]:
    config = TokenizerConfig(keep_case, language=language, rules=rules, items=items)
    phrases = config.resolve_word_list(phrases, "phrases")
    for phrase in phrases:
        if phrase.count(" ") >= MAX_PHRASE_WORDS or len(phrase) > MAX_WORD_LENGTH:
            raise SettingError(
                f"A phrase can have at most {MAX_PHRASE_WORDS} words and {MAX_WORD_LENGTH} "
                f"characters, unlike {phrase!r:.60}."
            )
    return phrases


def _get_phrase_key(phrase: str) -> str:
    return _PHRASE_SEPARATOR_PATTERN.sub(" ", phrase).strip()


@lru_cache(maxsize=4)
def _index_phrases(phrases: tuple[str, ...]) -> dict[str, str]:
    """Map each key to the first of the phrases that have it."""
    return {_get_phrase_key(phrase): phrase for phrase in reversed(phrases)}
