"""The export command."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from permutext.cli.model_options import Flag
from permutext.cli.space_options import (
    DEFAULT_SPACE_OPTIONS,
    ModelPath,
    SpaceOptionGroup,
    VectorEncoding,
)
from permutext.runtime.logging import log
from permutext.vector_formats import resolve_export_format
from permutext.vector_formats.registry import EXPORT_FORMATS

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal[*EXPORT_FORMATS]


def run_export(
    model: ModelPath,
    file: Path,
    /,
    *,
    format: FormatName | None = None,
    force: Flag = False,
    encoding: VectorEncoding = "utf-8",
    options: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
) -> None:
    """Write word vectors for other tools.

    Parameters
    ----------
    file
        Ends in .vec (word2vec), .bin (word2vec-binary), .txt (glove), .csv, .npz or .int8.
        Add .gz, .bz2, .xz or .zst to compress it.
    format
        The format, regardless of the suffix. With projector, FILE is a directory for TensorBoard.
    force
        Replace FILE if it exists.
    """
    resolve_export_format(file, format, force)
    space = options.load_space(model, encoding)
    space.export(file, format, force=force)
    log.info(f"Wrote {len(space):,} words by {space.dimensions:,} dimensions to {file}.")
