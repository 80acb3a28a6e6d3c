"""Lists of function words, from the Snowball project, for use as stop words."""

from importlib.resources import files

import numpy as np

from permutext.runtime.logging import log
from permutext.tokenization.batches import Batch
from permutext.tokenization.tokenizer import Tokenizer

FUNCTION_WORDS = "function-words"  # The value of `stop_words` that selects a list
DEFAULT_LANGUAGE = "en"
LANGUAGE_ALIASES = {"nb": "no", "nn": "no"}

# Function words are a third or more of the tokens of prose in the list's language.
MIN_TOKEN_SHARE, MIN_CHECKED_TOKENS = 0.15, 10_000


def load_function_words(language: str | None) -> list[str]:
    """Return the function words of an ISO 639-1 `language`. Warn if there is no list for it."""
    text = files("permutext").joinpath("data/function-words.tsv").read_text(encoding="utf-8")
    lists = dict(line.split("\t") for line in text.splitlines())
    language = language or DEFAULT_LANGUAGE
    words = lists.get(LANGUAGE_ALIASES.get(language, language), "").split()
    if not words:
        log.warning(
            "There is no list of function words for language %r, so no word is stopped. Lists "
            "exist for %s. Set --stop-words to a file, or to a number of the most frequent words.",
            language,
            ", ".join(lists),
        )
    return words


def warn_if_language_differs(
    batch: Batch, stop_word_mask: np.ndarray, tokenizer: Tokenizer
) -> None:
    """Warn if the function words cover too little of `batch` to be those of its language."""
    token_count = batch.counts.sum()
    share = batch.counts[stop_word_mask].sum() / token_count
    if token_count >= MIN_CHECKED_TOKENS and share < MIN_TOKEN_SHARE:
        log.warning(
            "The function words of language %r are only %.0f%% of the tokens. If the text is in "
            "another language, train again with --language or --stop-words.",
            tokenizer.language or DEFAULT_LANGUAGE,
            100 * share,
        )
