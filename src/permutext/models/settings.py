"""The types of a model's settings, and the check that two models may be combined."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Protocol

from permutext.errors import ModelError
from permutext.io.model_directory import StrPath, Tree
from permutext.models.counting import StopWords
from permutext.tokenization.config import LayoutOptions, Segmenter, TokenizerOptions
from permutext.tokenization.tokenizer import Tokenizer
from permutext.transforms.config import SpaceOptions


class ModelSettings(Protocol):
    """The immutable settings that determine what one kind of model learns."""

    def to_json(self) -> Tree:
        """Return the stored form, whose keys are keywords of the model's constructor."""


class ModelOptions(TokenizerOptions, SpaceOptions, total=False):
    """The keywords that every model accepts: tokenizer settings, and defaults for `space`."""

    tokenizer: Tokenizer | Segmenter | str | None


class PresetOptions(ModelOptions, total=False):
    """The keywords of `preset`. Each kind of model accepts those of its own constructor."""

    dimensions: int
    seed: int
    stop_words: StopWords
    nonzeros: int | None
    order_nonzeros: int | None
    window: int
    weights: str
    order_window: int | None
    order: str
    contexts: str
    max_ngram: int
    binding: str
    context: bool
    normalize: bool
    vocabulary: Iterable[str] | StrPath | None


def override_tokenizer(tokenizer: Tokenizer, options: LayoutOptions) -> Tokenizer:
    """Return a copy of `tokenizer` with the settings in `options`."""
    return replace(tokenizer, **options)


def validate_compatibility(first: Tree, second: Tree) -> None:
    """Raise a ModelError that names the settings in which two models differ, if any."""
    first, second = {"rules": 1} | first, {"rules": 1} | second  # Fingerprints omit rules=1.
    names = ["kind"] if first["kind"] != second["kind"] else first | second
    differences = [
        _describe_difference(name, first.get(name), second.get(name))
        for name in names
        if first.get(name) != second.get(name)
    ]
    if differences:
        advice = " To match a model of release 0.1.0, train with --rules 1 (rules=1)."
        raise ModelError(
            f"These models cannot be combined. They differ in {'; '.join(differences)}."
            + (advice if first["rules"] != second["rules"] else "")
        )


def _describe_difference(name: str, first: object, second: object) -> str:
    if not (isinstance(first, tuple | list) and isinstance(second, tuple | list)):
        return f"{name} ({_describe_value(first)} and {_describe_value(second)})"
    words = sorted(set(first) ^ set(second))
    return f"{name} (only one has {', '.join(map(repr, words[:3]))}{', …' * (len(words) > 3)})"


def _describe_value(value: object) -> str:
    return f"a list of {len(value):,}" if isinstance(value, tuple | list) else f"{value!r:.40}"
