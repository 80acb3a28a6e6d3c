"""ICU's dictionary-based segmentation, for scripts that are written without spaces."""

from collections.abc import Callable

from permutext.errors import check_choice, import_extra


def create_segmenter(name: str) -> Callable[[str], list[list[str]]]:
    """Return a function that splits a text into sentences of words, without punctuation."""
    check_choice("segmenter", name, ["icu"])
    breakers = import_extra("icu4py.breakers", "icu")

    def is_word(segment: str) -> bool:
        return segment[0].isalnum() or any(map(str.isalnum, segment))

    def segment_text(text: str) -> list[list[str]]:
        text = text.encode(errors="replace").decode()  # ICU rejects lone surrogates.
        sentences = (
            list(filter(is_word, breakers.WordBreaker(sentence, "und")))
            for sentence in breakers.SentenceBreaker(text, "und")
        )
        return list(filter(None, sentences))

    return segment_text
