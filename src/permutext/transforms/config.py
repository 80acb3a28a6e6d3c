"""The options that select one of a model's spaces. None of them affects what the model learns."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypedDict, Unpack

from permutext.errors import SettingError, check_choice, check_range
from permutext.tokenization.tokenizer import Tokenizer
from permutext.transforms.registry import REDUCTIONS, WEIGHTINGS

MAX_SIZE = 4096

type WordList = str | os.PathLike[str] | Iterable[str]


class SpaceOptions(TypedDict, total=False):
    """Keyword arguments that select a space. An absent key or None keeps the model's default.

    Attributes:
        channel: "context", "order" or "composite".
        refine: Whether to weight and reduce the raw sums.
        center: Whether to remove the mean direction from the raw sums, in place of refinement.
        size: The number of dimensions of refined or reduced vectors.
        min_count: Words with a lower count get no vector.
        spelling: Whether refined vectors are blended with those of similarly spelled words.
        weighting: A classic weighting, which replaces refinement.
        reduction: A classic reduction, which replaces refinement.
        power: The exponent of the singular values in the svd and pca reductions, from 0 to 1.
        context_words: The only words that count as contexts, or the path of a file of them.
    """

    channel: str | None
    refine: bool | None
    center: bool | None
    size: int | None
    min_count: int | None
    spelling: bool | None
    weighting: str | None
    reduction: str | None
    power: float | None
    context_words: WordList | None


@dataclass(frozen=True)
class SpaceConfig:
    """A complete, validated set of `SpaceOptions`."""

    channel: str | None = None
    refine: bool = True
    size: int = 300
    min_count: int | None = None
    spelling: bool = False
    weighting: str = "none"
    reduction: str = "none"
    power: float = 1.0
    context_words: tuple[str, ...] = ()
    center: bool = False

    def __post_init__(self) -> None:
        for name in ("refine", "spelling", "center"):
            object.__setattr__(self, name, bool(getattr(self, name)))
        object.__setattr__(self, "size", check_range("size", self.size, 1, MAX_SIZE))
        if self.min_count is not None:
            object.__setattr__(self, "min_count", check_range("min_count", self.min_count, 1))
        check_choice("weighting", self.weighting, ["none", *WEIGHTINGS])
        check_choice("reduction", self.reduction, ["none", *REDUCTIONS])
        if not (isinstance(self.power, Real) and 0 <= float(self.power) <= 1):
            raise SettingError(f"power must be a number from 0 to 1, not {self.power!r}.")
        object.__setattr__(self, "power", float(self.power))
        words = Tokenizer().resolve_word_list(self.context_words, "context_words", normalize=False)
        object.__setattr__(self, "context_words", words)

    def with_overrides(self, **options: Unpack[SpaceOptions]) -> SpaceConfig:
        """Return a copy with the options that are not None applied.

        Refinement is itself a weighting and a reduction, so it, the classic ones and centring
        replace each other.

        Raises:
            SettingError: An option is unknown, invalid, or has no effect with the others.
        """
        overrides: dict[str, Any] = {k: v for k, v in options.items() if v is not None}
        if unknown := overrides.keys() - SpaceOptions.__optional_keys__:
            raise SettingError(f"A space has no setting {min(unknown)!r}.")
        is_classic = any(overrides.get(key, "none") != "none" for key in ("weighting", "reduction"))
        if overrides.get("center"):
            if is_classic or overrides.get("refine"):
                raise SettingError(
                    "center applies to raw sums, not with refine, a weighting or a reduction; omit "
                    "one. Refined vectors are already centred."
                )
            overrides["refine"] = False
        if "refine" in overrides:
            overrides = {"weighting": "none", "reduction": "none", "center": False} | overrides
        if is_classic:
            overrides["center"] = False
            if overrides.get("refine"):
                raise SettingError(
                    "refine=True cannot be combined with a weighting or reduction; omit one."
                )
            overrides["refine"] = False
        config = replace(self, **overrides)
        if not config.is_cacheable and "size" in overrides:
            raise SettingError(
                "Raw vectors have no size to choose; add --refine (refine=True) or a reduction."
            )
        if not config.refine and overrides.get("spelling"):
            raise SettingError("Only refined vectors take spelling; add --refine (refine=True).")
        power_reductions = [name for name, step in REDUCTIONS.items() if step.uses_power]
        if "power" in overrides and config.reduction not in power_reductions:
            raise SettingError(
                f"power applies only to the reductions {' and '.join(power_reductions)}."
            )
        return config

    @property
    def step_names(self) -> list[str]:
        """The keys in `registry.STEPS` of the steps that produce the vectors, in order."""
        if self.refine:
            return ["refine", "spelling"] if self.spelling else ["refine"]
        if self.center:
            return ["center"]
        return [name for name in (self.weighting, self.reduction) if name != "none"]

    @property
    def is_cacheable(self) -> bool:
        """Whether the vectors are short and expensive to build, so that a model stores them."""
        return self.refine or self.reduction != "none"

    @property
    def cache_key(self) -> str:
        """A string that is equal for configurations that give the same vectors."""
        method = f"{self.size} {'with' if self.spelling else 'no'} spelling"
        if not self.refine:
            method = "raw" if self.weighting == "none" else self.weighting
            method += " centered" * self.center
            method += f" {self.reduction} {self.size} power {self.power}" * self.is_cacheable
        if self.context_words:
            digest = hashlib.sha256(ascii(self.context_words).encode()).hexdigest()
            method += f", contexts {digest[:16]}"
        return f"{self.channel or 'default'}, {method}, count {self.min_count or 'default'}"

    def resolve_min_count(self, token_count: int) -> int:
        """Return `min_count`, or its default, which is lower for a small corpus."""
        default = 5 if token_count >= 1_000_000 else 2 if token_count >= 100_000 else 1
        return self.min_count or default

    def to_json(self) -> dict[str, Any]:
        """Return the stored form. Its keys are part of the model format."""
        return {
            "channel": self.channel,
            "refine": self.refine,
            "center": self.center,
            "size": self.size,
            "min_count": self.min_count,
            "spelling": self.spelling,
            "weighting": self.weighting,
            "reduction": self.reduction,
            "power": self.power,
            "context_words": self.context_words,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> SpaceConfig:
        """Return the configuration that `to_json` serialized."""
        return cls(
            channel=stored["channel"],
            refine=stored["refine"],
            center=stored.get("center", False),
            size=stored["size"],
            min_count=stored["min_count"],
            spelling=stored["spelling"],
            weighting=stored["weighting"],
            reduction=stored["reduction"],
            power=stored["power"],
            context_words=stored["context_words"],
        )
