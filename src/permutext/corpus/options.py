"""The options that format readers receive."""

from dataclasses import dataclass
from typing import Literal, Protocol, get_args

from permutext.corpus.registry import FORMAT_NAMES
from permutext.errors import check_choice
from permutext.io.encoding import normalize_encoding

DecodeErrors = Literal["strict", "replace"]
ConlluContent = Literal["words", "lemmas", "dependencies"]


class TextRules(Protocol):
    """The settings of a `Tokenizer` that affect how files are read."""

    @property
    def rules(self) -> int: ...
    @property
    def wrapped(self) -> bool | None: ...
    @property
    def documents(self) -> str: ...
    @property
    def pretokenized(self) -> bool: ...
    @property
    def segmenter(self) -> object: ...
    @property
    def items(self) -> bool: ...
    def normalize(self, word: str) -> str: ...


@dataclass(frozen=True)
class _DefaultRules:
    """The rules for reading without a model: words keep their spelling."""

    rules: int = 2
    wrapped: bool | None = None
    documents: str = "paragraph"
    pretokenized: bool = False
    segmenter: None = None
    items: bool = False

    def normalize(self, word: str) -> str:
        return word


DEFAULT_RULES: TextRules = _DefaultRules()


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read`, followed by those of one pass over the corpus.

    Attributes:
        metadata_columns: None if readers yield bare records. Otherwise a reader of a format with
            columns yields a `Document` for each record, with the cells of these columns.
        rules: The tokenizer settings of the model that reads the corpus.
    """

    column: str | None = None
    encoding: str = "utf-8"
    errors: str = "strict"
    format: str | None = None
    conllu: str = "words"
    basket_column: str | None = None
    metadata_columns: tuple[str, ...] | None = None
    rules: TextRules = DEFAULT_RULES

    def __post_init__(self) -> None:
        object.__setattr__(self, "encoding", normalize_encoding(self.encoding))
        check_choice("errors", self.errors, get_args(DecodeErrors))
        check_choice("conllu", self.conllu, get_args(ConlluContent))
        if self.format is not None:
            check_choice("format", self.format, FORMAT_NAMES)

    def to_json(self) -> dict[str, str | None]:
        """Return the arguments of `read` as JSON values."""
        return {
            "column": self.column,
            "encoding": self.encoding,
            "errors": self.errors,
            "format": self.format,
            "conllu": self.conllu,
        } | ({"basket_column": self.basket_column} if self.basket_column else {})
