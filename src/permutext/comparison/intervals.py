"""Sampling uncertainty of compared models, each resampled through the shared basis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from permutext.analysis.indexing import index_corpus
from permutext.analysis.record_groups import RecordGroups, read_record_groups
from permutext.analysis.resampling import (
    Intervals,
    Resampler,
    compute_intervals,
    validate_sampling,
)
from permutext.analysis.tokenized_corpus import TokenizedCorpus
from permutext.corpus.reader import Corpus, CorpusSource, as_corpus
from permutext.errors import InputError, SettingError, check_range

if TYPE_CHECKING:
    from permutext.models.base import Model
    from permutext.transforms.basis import Basis
    from permutext.transforms.config import SpaceConfig

type Corpora = CorpusSource | Sequence[CorpusSource] | Mapping[str, CorpusSource]


class ComparisonSampler:
    """Resamples the text of each model independently. The arguments are those of `Comparison`."""

    def __init__(
        self,
        models: Mapping[str, Model],
        corpus: Corpora,
        by: str | None,
        period: int | None,
        samples: int,
        confidence: float,
        seed: int,
    ) -> None:
        validate_sampling(samples, confidence)
        self._models, self._by, self._period = models, by, period
        self.samples, self._confidence = samples, confidence
        self._seed = check_range("seed", seed, 0)
        self._corpora = [as_corpus(corpus)] if by else _match_corpora(list(models), corpus)
        self._resamplers: dict[str, Resampler] = {}

    def create_resamplers(self, config: SpaceConfig, basis: Basis) -> None:
        """Read the corpora, and check that each is the text of its model."""
        for number, (name, model) in enumerate(self._models.items()):
            try:
                corpus = self._read_tokens(number, name)
                self._resamplers[name] = Resampler(
                    model, corpus, config, [self._seed, number], basis
                )
            except InputError as error:
                raise InputError(f"{name}: {error}") from error

    def get_resampler(self, name: str) -> Resampler:
        """Return the resampler of one model."""
        return self._resamplers[name]

    def sample_vectors(self, name: str, words: Sequence[str]) -> np.ndarray:
        """Return (samples, words, dimensions) unit vectors; zero where a half lacks a word."""
        samples = []
        for space in self._resamplers[name].iter_spaces(words, self.samples):
            rows = space.find_indices(words)
            vectors = space.get_unit_vectors(rows.clip(0)) * (rows >= 0)[:, None]
            samples.append(vectors)
        return np.array(samples)

    def compute_intervals(
        self, estimates: np.ndarray, variances: np.ndarray, names: Sequence[str]
    ) -> Intervals:
        """Return intervals from `variances` between the halves of the models `names`."""
        resamplers = (self._resamplers[name] for name in names)
        degrees_of_freedom = min(each.get_degrees_of_freedom(self.samples) for each in resamplers)
        return compute_intervals(estimates, variances, degrees_of_freedom, self._confidence)

    def _read_tokens(self, number: int, name: str) -> TokenizedCorpus:
        if not self._by:
            return index_corpus(self._corpora[number], self._models[name].tokenizer).tokens
        corpus, groups = self._grouped_corpus
        if name not in groups.names:
            raise InputError(
                f"no record has this value in column {self._by!r}. Pass the column and the period "
                "that the models were trained with."
            )
        return corpus.select_records(groups.indices == groups.names.index(name))

    @cached_property
    def _grouped_corpus(self) -> tuple[TokenizedCorpus, RecordGroups]:
        assert self._by
        corpus, tokenizer = self._corpora[0], next(iter(self._models.values())).tokenizer
        tokens = index_corpus(corpus, tokenizer).tokens
        record_count = len(tokens.record_offsets) - 1
        return tokens, read_record_groups(corpus, tokenizer, self._by, self._period, record_count)


def estimate_drift_variance(similarity: float, half_similarities: np.ndarray) -> float:
    """Return the variance of a word's `similarity` to itself, given its values in half the text.

    Near 1, the spread of a cosine grows with its distance from 1, which halving the text increases.
    Near 0 it does not. The ratio of the two distances therefore counts by the similarity.
    """
    distance, half_distance = max(1 - similarity, 0), 1 - float(half_similarities.mean())
    ratio = distance / half_distance if half_distance > distance else 1.0
    return float(half_similarities.var(ddof=1, dtype=np.float64) * ratio ** max(similarity, 0))


def _match_corpora(names: list[str], corpora: Corpora) -> list[Corpus]:
    sources: list[Any] = []
    if isinstance(corpora, Mapping):
        by_name = {str(name): corpus for name, corpus in corpora.items()}
        sources = [by_name[name] for name in names if name in by_name]
    elif isinstance(corpora, list | tuple):
        sources = list(corpora)
    if len(sources) != len(names):
        raise SettingError(
            f"Give a corpus for each of the {len(names)} models, in their order or by name; or "
            "give one corpus and the column that the models were trained by (--by)."
        )
    return list(map(as_corpus, sources))
