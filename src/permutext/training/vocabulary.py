"""The word counts of a corpus or of a stored model."""

from permutext.corpus.reader import Corpus
from permutext.io.model_directory import StrPath
from permutext.loading import load
from permutext.models.counting import build_count_table, count_words
from permutext.results import Table
from permutext.tokenization.collocations import resolve_auto_phrases
from permutext.tokenization.tokenizer import Tokenizer


def count_vocabulary(
    source: Corpus | StrPath, tokenizer: Tokenizer, top: int | None = None, min_count: int = 1
) -> Table:
    """Return the words of a corpus or model directory with their counts, most frequent first."""
    state = (
        count_words(source, resolve_auto_phrases(source, tokenizer))
        if isinstance(source, Corpus)
        else load(source).materialize_state()
    )
    return build_count_table(state, top, min_count)
