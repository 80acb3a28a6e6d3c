"""The public tokenizer: a configuration that can also be applied to a string."""

from permutext.tokenization.config import TokenizerConfig
from permutext.tokenization.simple_text import split_simple_text


class Tokenizer(TokenizerConfig):
    """Settings for splitting text into documents, sentences and words.

    Args:
        keep_case: Distinguish "Bush" from "bush".
        numbers: Keep tokens that have digits and no letters.
        phrases: Word sequences to treat as single words, or a file with one on each line, or
            the result of `find_phrases`. With "auto", a model finds them in its first corpus.
        segmenter: "icu", or a function from a line of text to its words (or to sentences of
            words), in place of the built-in rules.
        wrapped: Whether to join hard-wrapped lines. By default, this is detected for each text.
        documents: What a document is: "paragraph" (up to a blank line), "line" or "file".
        pretokenized: A sentence on each line, split at white space and not normalized.
        language: An ISO 639 code, for rules that the text cannot show: with "tr" or "az", I is
            lowercased to ı.
        rules: The version of the rules that convert files to tokens. Models that were stored in
            format version 1 have `rules=1`.
        items: The input is baskets of ids, which are used verbatim, as in the preset "items".

    Raises:
        SettingError: A value is invalid, or two settings conflict.
    """

    def sentences(self, text: str) -> list[list[str]]:
        """Split a text as a model with these settings does.

        Args:
            text: The text to split.

        Returns:
            Its sentences, each a list of words.
        """
        # Deferred because it loads Numba, which a query on stored vectors does not need.
        from permutext.tokenization.pipeline import iter_sentences

        return list(iter_sentences([text], self))

    def words(self, text: str) -> list[str]:
        """Split a text as `sentences` does, without the sentence boundaries.

        Args:
            text: The text to split.

        Returns:
            Its tokens, in order.
        """
        simple_words = split_simple_text(text, self)
        return simple_words or [word for sentence in self.sentences(text) for word in sentence]
