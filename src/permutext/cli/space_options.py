"""The options that select one of a model's spaces, shared by every command that needs one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from permutext.cli.model_options import OptionGroup
from permutext.transforms.registry import REDUCTIONS, WEIGHTINGS

if TYPE_CHECKING:
    from permutext.space.space import Space

ModelDirectory = Annotated[Path, Parameter(help="A model.")]
ModelPath = Annotated[Path, Parameter(help="A model, or a file of word vectors.")]
VectorEncoding = Annotated[str, Parameter(help="The encoding of the words in a vector file.")]


def _describe_steps(names: Iterable[str]) -> Parameter:
    *others, last = names
    return Parameter(help=f"In place of refinement: none, {', '.join(others)} or {last}.")


@Parameter(name="*", group="Choice of space")
@dataclass(frozen=True, kw_only=True)
class SpaceOptionGroup(OptionGroup):
    """Which space to read from a model.

    Parameters
    ----------
    channel
        What the vectors encode: context, order or composite.
    refine
        Weight and reduce the vectors, or compare the raw sums as the papers do.
    center
        Remove the mean direction from the raw sums, in place of refinement.
    size
        Dimensions of refined or reduced vectors.
    min_count
        Omit words with a lower count.
    spelling
        Blend refined vectors with those of words spelled alike.
    power
        For svd and pca, the power of the singular values, from 0 to 1.
    context_words
        A file of the only words that count as contexts, for hal, pmi and ppmi-svd.
    """

    channel: str | None = None
    refine: Annotated[bool | None, Parameter(negative="--raw")] = None
    center: bool | None = None
    size: int | None = None
    min_count: int | None = None
    spelling: bool | None = None
    weighting: Annotated[str | None, _describe_steps(WEIGHTINGS)] = None
    reduction: Annotated[str | None, _describe_steps(REDUCTIONS)] = None
    power: float | None = None
    context_words: Path | None = None

    def load_space(self, path: Path, encoding: str = "utf-8") -> Space:
        """Return the selected space of a model, or the vectors in a file."""
        from permutext.loading import load_space

        return load_space(path, encoding=encoding, **self.get_provided())


DEFAULT_SPACE_OPTIONS = SpaceOptionGroup()
