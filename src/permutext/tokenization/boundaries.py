"""Positions at which plain text can be split without changing what a model learns."""

from permutext.corpus.ranges import BLANK_LINE, LINE_END
from permutext.tokenization.config import TokenizerConfig


def get_boundary_pattern(config: TokenizerConfig, unit: str) -> bytes | None:
    """Return a regex on UTF-8 that always ends a `unit` ("sentence" or "document"), or None."""
    if config.items:  # The rows of one basket may be anywhere in a table.
        return None
    if unit != "document":
        return BLANK_LINE if config.wrapped else LINE_END
    return {"line": LINE_END, "paragraph": BLANK_LINE, "file": None}[config.documents]
