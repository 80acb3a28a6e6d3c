"""The options of the commands that read a model's corpus again."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from permutext.cli.input_options import InputOptions
from permutext.cli.space_options import SpaceOptionGroup

if TYPE_CHECKING:
    from permutext.analysis import CorpusAnalysis
    from permutext.corpus.reader import Corpus


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class CorpusOptions(InputOptions):
    """The text to analyse.

    Parameters
    ----------
    corpus
        The text: files, directories, globs or URLs.
    seed
        Seeds the resampling, the permutations and the clustering.
    """

    corpus: Annotated[tuple[str, ...], Parameter(consume_multiple=True, required=True)]
    seed: int = 0

    def read_corpus(self) -> Corpus:
        """Return all the inputs as one corpus."""
        return self.read(*self.corpus)

    def open_analysis(self, model: Path, space_options: SpaceOptionGroup) -> CorpusAnalysis:
        """Return the analysis of `model` on this corpus."""
        from permutext.analysis import CorpusAnalysis

        options = space_options.get_provided()
        return CorpusAnalysis(model, self.read_corpus(), seed=self.seed, **options)


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class IntervalOptions(CorpusOptions):
    """The optional corpus that adds sampling uncertainty to a result.

    Parameters
    ----------
    corpus
        The text that the model learned. Adds intervals, or the stability of neighbours.
    confidence
        The coverage of an interval.
    samples
        The number of random halves of the documents to compute.
    seed
        Seeds the halves.
    encoding
        The encoding of the corpus or of a vector file, such as cp1252 or utf-16.
    """

    corpus: Annotated[
        tuple[str, ...], Parameter(consume_multiple=True, group="Intervals", show_default=False)
    ] = ()
    confidence: Annotated[float, Parameter(group="Intervals")] = 0.95
    samples: Annotated[int, Parameter(group="Intervals")] = 32
    seed: Annotated[int, Parameter(group="Intervals")] = 0
    encoding: str = "utf-8"


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class PairIntervalOptions(IntervalOptions):
    """`IntervalOptions` for a command whose --encoding is that of a table.

    Parameters
    ----------
    encoding
        The encoding of the corpus, if it differs from --encoding.
    """

    encoding: Annotated[str, Parameter(name="--corpus-encoding", show_default=False)] = ""


DEFAULT_INTERVAL_OPTIONS, DEFAULT_PAIR_INTERVAL_OPTIONS = IntervalOptions(), PairIntervalOptions()
