"""The options of `pt.read`, shared by every command that takes text."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from permutext.corpus.options import ConlluContent, DecodeErrors
from permutext.corpus.registry import FORMAT_NAMES

if TYPE_CHECKING:
    from permutext.corpus.reader import Corpus

Inputs = Annotated[
    str,
    Parameter(help="Files, directories, globs or URLs; - is standard input."),
]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """How to read the inputs.

    Parameters
    ----------
    column
        The column that contains the text: by default "text" in any case, or the only one.
    encoding
        The encoding of the files, such as cp1252 or utf-16.
    errors
        Whether to stop at invalid bytes, or to replace and count them.
    format
        The format of every file, where it cannot be detected from the name or content.
    conllu
        What to read from CoNLL-U treebanks.
    basket_column
        With --preset items, the column that identifies the basket, if each row has one item.
    """

    column: str | None = None
    encoding: str = "utf-8"
    errors: DecodeErrors = "strict"
    format: Annotated[str | None, Parameter(choices=FORMAT_NAMES)] = None
    conllu: ConlluContent = "words"
    basket_column: str | None = None

    def read(self, *inputs: str) -> Corpus:
        """Return the corpus of `inputs`."""
        from permutext.corpus.reader import read

        return read(
            *inputs,
            column=self.column,
            encoding=self.encoding,
            errors=self.errors,
            format=self.format,
            conllu=self.conllu,
            basket_column=self.basket_column,
        )


DEFAULT_INPUT_OPTIONS = InputOptions()
