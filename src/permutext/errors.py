"""The errors that a user can cause, and the validators that raise them."""

import importlib
from collections.abc import Iterable
from types import ModuleType


class PermutextError(Exception):
    """The base class of every error that a user can cause."""


class SettingError(PermutextError, ValueError):
    """A setting or argument is invalid, or exceeds a stated limit."""


class InputError(PermutextError, ValueError):
    """An input is missing, empty or unreadable."""


class ModelError(PermutextError):
    """A model cannot be opened, saved, combined or queried as requested."""


class MissingExtraError(PermutextError, ImportError):
    """An optional dependency is not installed. The message gives the command that installs it."""


class UnknownWordError(PermutextError, KeyError):
    """A word has no vector.

    Attributes:
        word: The word as it was typed.
        suggestions: Known words with a similar spelling.
        reason: Why the word has no vector, or an empty string.
    """

    def __init__(self, word: str, suggestions: Iterable[str] = (), reason: str = "") -> None:
        self.word, self.suggestions, self.reason = word, list(suggestions), reason
        super().__init__(word, self.suggestions, reason)

    @classmethod
    def from_vocabulary(cls, word: str, known: Iterable[str], reason: str = "") -> UnknownWordError:
        """Create the error for `word`, suggesting the closest spellings in `known`.

        `known` is in descending order of frequency, which breaks ties.
        """
        from rapidfuzz import distance, process

        matches = process.extract(
            word.casefold(),
            list(known),
            scorer=distance.OSA.distance,  # A transposition is one edit.
            limit=3,
            score_cutoff=min(max(len(word) // 3, 1), 3, len(word)),
        )
        return cls(word, [match for match, _, _ in matches], reason)

    def __str__(self) -> str:
        message = f"Unknown word {self.word!r}" + (f": {self.reason}." if self.reason else ".")
        if self.suggestions:
            message += f" Did you mean {', '.join(map(repr, self.suggestions))}?"
        return message


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise `MissingExtraError` for its `extra`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise make_missing_extra_error(extra) from error


def make_missing_extra_error(extra: str, subject: str = "This") -> MissingExtraError:
    """Return the error that tells how to install `extra`, which `subject` needs."""
    command = _format_install_command(extra)
    return MissingExtraError(f"{subject} needs the {extra} extra. To install it, run: {command}")


def _format_install_command(extra: str) -> str:
    """List the extra's own packages, which works however permutext was installed."""
    from importlib.metadata import requires

    requirements = (line.partition(";") for line in requires("permutext") or ())
    packages = (f'"{name.strip()}"' for name, _, marker in requirements if f"'{extra}'" in marker)
    return f"pip install {' '.join(packages)}"


def check_range(name: str, value: int, low: int, high: int | None = None) -> int:
    """Return `value` as an int, or raise `SettingError` unless it is from `low` to `high`."""
    if hasattr(value, "__index__") and low <= value and (high is None or value <= high):
        return int(value)
    bounds = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise SettingError(f"{name} must be a whole number {bounds}, not {value!r}.")


def check_choice(name: str, value: str, choices: Iterable[str]) -> str:
    """Return `value`, or raise `SettingError` unless it is one of `choices`."""
    choices = list(choices)
    if value not in choices:
        raise SettingError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value
