"""Option groups for model settings, tokenization and resource limits."""

from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from permutext.runtime.limits import limits

Flag = Annotated[bool, Parameter(negative="")]
Force = Annotated[Flag, Parameter(help="Replace an output that exists.")]


@dataclass(frozen=True, kw_only=True)
class OptionGroup:
    """A group of options, in which None means that an option was not provided."""

    def get_provided(self) -> dict[str, Any]:
        """Return the options that were provided."""
        return {name: value for name, value in asdict(self).items() if value is not None}


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class ModelOptions(OptionGroup):
    """Settings that override the preset's.

    Parameters
    ----------
    dimensions
        The length of every raw vector.
    nonzeros
        Non-zero entries in an index vector.
    order_nonzeros
        The same, for the order channel alone.
    seed
        Selects the random vectors.
    window
        Words on each side that count as context; 0 for no context channel.
    weights
        flat, or linear: nearer words weigh more.
    order_window
        Words on each side in the order channel; 0 for none.
    order
        position or direction.
    contexts
        words, documents or tuples.
    stop_words
        Words to exclude from the context: a file, function-words for those of --language, or a
        number of the most frequent.
    vocabulary
        BEAGLE: a file of the only words that get a vector, for a smaller model.
    max_ngram
        BEAGLE: the longest n-gram.
    binding
        BEAGLE: convolution or permutation.
    context
        BEAGLE: learn context as well as order.
    normalize
        BEAGLE: scale each token's vectors to unit length before adding them.
    """

    dimensions: int | None = None
    nonzeros: int | None = None
    order_nonzeros: int | None = None
    seed: int | None = None
    window: int | None = None
    weights: str | None = None
    order_window: int | None = None
    order: str | None = None
    contexts: str | None = None
    stop_words: str | None = None
    vocabulary: Path | None = None
    max_ngram: int | None = None
    binding: str | None = None
    context: bool | None = None
    normalize: bool | None = None

    def get_provided(self) -> dict[str, Any]:
        """Return the options that were provided."""
        provided = super().get_provided()
        if self.stop_words and self.stop_words.isdecimal():
            provided["stop_words"] = int(self.stop_words)
        return provided


@Parameter(name="*", group="Words and documents")
@dataclass(frozen=True, kw_only=True)
class LayoutOptions(OptionGroup):
    """How the text is laid out. A model stores these as defaults for later text.

    Parameters
    ----------
    pretokenized
        A sentence on each line, split at white space and not normalized.
    wrapped
        Join hard-wrapped lines. By default this is detected for each text.
    documents
        What a document is: paragraph (up to a blank line; the default), line or file.
    """

    pretokenized: bool | None = None
    wrapped: bool | None = None
    documents: str | None = None


@Parameter(name="*", group="Words and documents")
@dataclass(frozen=True, kw_only=True)
class TextOptions(LayoutOptions):
    """Settings that determine the words. They are fixed when a model is created.

    Parameters
    ----------
    keep_case
        Distinguish "Bush" from "bush".
    numbers
        Keep tokens that have digits and no letters.
    phrases
        A file of word sequences to treat as single words, or auto to find them in the text.
    segmenter
        icu, for dictionary words in Chinese, Japanese and Thai.
    language
        An ISO 639 code, for rules that the text cannot show, such as tr for Turkish casing.
    rules
        The version of the reading and tokenization rules: 2, or 1 for those of format 1 models.
    """

    keep_case: bool | None = None
    numbers: bool | None = None
    phrases: str | None = None
    segmenter: str | None = None
    language: str | None = None
    rules: int | None = None


@Parameter(name="*", group="Resources")
@dataclass(frozen=True, kw_only=True)
class ResourceOptions:
    """Limits, which never change a result.

    Parameters
    ----------
    threads
        The number of threads; by default one for each core.
    memory
        The memory limit, such as 700MB; by default half the machine's.
    """

    threads: int | None = None
    memory: str | None = None

    def apply_limits(self) -> AbstractContextManager[None]:
        """Return a context manager that applies these limits."""
        return limits(self.threads, self.memory)


DEFAULT_MODEL_OPTIONS, DEFAULT_LAYOUT_OPTIONS, DEFAULT_TEXT_OPTIONS, DEFAULT_RESOURCE_OPTIONS = (
    ModelOptions(),
    LayoutOptions(),
    TextOptions(),
    ResourceOptions(),
)
