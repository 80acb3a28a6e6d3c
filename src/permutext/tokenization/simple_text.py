"""A shortcut for one short sentence of ASCII words, where the pipeline's fixed cost dominates."""

import re

from permutext.tokenization.config import TokenizerConfig

MAX_LENGTH = 1000

# Only what no rule of the scanner treats specially; a test compares the two.
_SIMPLE_SENTENCE = re.compile(r"(?:[A-Za-z]{1,64}+,? )*+[A-Za-z]{1,64}+[.?!]?")


def split_simple_text(text: object, config: TokenizerConfig) -> list[str] | None:
    """Return the words of `text`, or None unless both it and `config` are simple."""
    if not (isinstance(text, str) and len(text) <= MAX_LENGTH and _SIMPLE_SENTENCE.fullmatch(text)):
        return None
    if config.phrases or config.segmenter or config.pretokenized or config.items:
        return None
    return config.normalize_characters(text).rstrip(".?!").replace(",", "").split(" ")
