"""`Comparison`: several models, projected through a shared basis."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import chain, combinations, zip_longest
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from permutext.analysis.resampling import DEFAULT_SAMPLES, Intervals
from permutext.analysis.uncertainty import UncertaintyEstimator
from permutext.comparison.intervals import ComparisonSampler, Corpora, estimate_drift_variance
from permutext.comparison.shifts import MIN_PEER_COUNT, compute_shifts
from permutext.errors import ModelError, SettingError, UnknownWordError, check_range
from permutext.loading import resolve_source, resolve_space
from permutext.results import Table
from permutext.runtime.logging import log
from permutext.runtime.progress import track_progress
from permutext.space.arguments import require_list
from permutext.space.space import Space
from permutext.training.groups import NamedSources, resolve_named_sources

if TYPE_CHECKING:
    from permutext.models.base import Model
    from permutext.transforms.config import SpaceOptions

MAX_RANKED_MODELS = 32  # `changes` compares every pair of models.
MIN_STABLE_COUNT = 20  # the count at which a word's vector is stable enough to compare
EXAMPLE_NEIGHBOR_COUNT = 3  # neighbours that illustrate a word's use in one model


class _Change(NamedTuple):
    word: str
    change: float
    similarity: float
    typical: float
    start: str
    end: str


class Comparison:
    """Models projected through one basis, which is fitted on their sum, without spelling.

    Vector files, and models that cannot be added, retain their own spaces. Their neighbours can be
    listed side by side, but any query that needs a cosine between two of them raises `ModelError`.

    Args:
        models: A list of models or paths, a dict of them by name, or a directory written by
            `save_models`.
        channel: As for `Model.space`.
        size: As for `Model.space`.
        min_count: As for `Model.space`.
        corpus: The text that the models learned, which adds intervals to `changes` and `drift`.
            Either a list or dict with a corpus for each model, or one corpus together with `by`.
        by: The column that `train_by` grouped the corpus by.
        period: The period that `train_by` used.
        confidence: The coverage of the intervals.
        samples: The number of random halves of each model's documents to compute.
        seed: Seeds the halves.

    Attributes:
        spaces: Each model's `Space`, by name.

    Raises:
        SettingError: If there are fewer than two models, or one of them is empty.
        InputError: If `corpus` is not the text that the models learned.
    """

    def __init__(
        self,
        models: NamedSources,
        *,
        channel: str | None = None,
        size: int | None = None,
        min_count: int | None = None,
        corpus: Corpora | None = None,
        by: str | None = None,
        period: int | None = None,
        confidence: float = 0.95,
        samples: int = DEFAULT_SAMPLES,
        seed: int = 0,
    ) -> None:
        named_sources = resolve_named_sources(models)
        sources = {name: resolve_source(source) for name, source in named_sources.items()}
        if len(sources) < 2:
            raise SettingError("A comparison needs two models or more.")
        options: SpaceOptions = {
            "channel": channel,
            "size": size,
            "min_count": min_count,
            "spelling": False,
        }
        if (by and corpus is None) or (period is not None and not by):
            raise SettingError("by needs corpus, and period needs by.")
        self._pooled_space: Space | None = None
        self._sampler: ComparisonSampler | None = None
        try:
            members = _require_models(sources)
            if corpus is not None:
                sampling = samples, confidence, seed
                self._sampler = ComparisonSampler(members, corpus, by, period, *sampling)
            pooled = _pool_models(members, options)
            self._pooled_space, self.spaces = _project_models(members, pooled)
            if self._sampler:
                self._sampler.create_resamplers(pooled.space_config, pooled.basis())
        except ModelError as error:
            if corpus is not None:
                raise ModelError(f"Intervals need models that share a basis. {error}") from error
            self._incompatibility = str(error)
            self.spaces = {name: resolve_space(item, **options) for name, item in sources.items()}
            log.info(f"Using each model's own vectors. {error}")

    @property
    def has_corpus(self) -> bool:
        """Whether a corpus was given, so that results have intervals."""
        return self._sampler is not None

    def neighbors(self, word: str, n: int = 10) -> Table:
        """List a word's neighbours in each model.

        Args:
            word: The word to look up.
            n: The number of neighbours.

        Returns:
            A column for each model, which is empty if the word has no vector there.

        Raises:
            UnknownWordError: If the word has no vector in any model.
        """
        self._validate_word(word)
        columns = [_list_neighbors(space, word, n) for space in self.spaces.values()]
        return Table(zip_longest(*columns), list(self.spaces))

    def tabulate_neighbors(self, words: Iterable[str], n: int = 10) -> Table:
        """Call `neighbors` for several words, and log the models that lack each.

        Args:
            words: The words to look up.
            n: The number of neighbours of each word.

        Returns:
            The column `query`, followed by a column for each model. With a corpus, there is
            instead a row for each neighbour: `query`, `model`, `word`, `score` and `stability`, as
            in `CorpusAnalysis.estimate_neighbors`.
        """
        columns = ["model", "word", "score", "stability"] if self._sampler else list(self.spaces)
        table = Table(columns=["query", *columns])
        for word in require_list("words", words):
            rows = self._estimate_stability(word, n) if self._sampler else self.neighbors(word, n)
            table += [(word, *row) for row in rows]
            if missing := [name for name, space in self.spaces.items() if word not in space]:
                log.info(f"{word!r} is too rare or unseen in {', '.join(missing)}.")
        return table

    def changes(self, n: int = 20, *, least: int = MIN_STABLE_COUNT) -> Table:
        """Rank the words whose use changed most, each for the pair of models where it did.

        Args:
            n: The number of words.
            least: The minimum count of a word in both models of a pair.

        Returns:
            The columns `word`, `change`, `similarity`, `typical`, `from`, `to`, `was_near` and
            `is_near`. `change` is how far the word's `similarity` to itself is below the `typical`
            value for words of similar frequency, in their standard deviations. With a corpus,
            `standard_error`, `lower` and `upper` follow `similarity`.

        Raises:
            ModelError: If the models share no basis, or too few words.
            SettingError: If there are more than 32 models.
        """
        self._require_pooled_space()
        n, min_count = check_range("n", n, 1), check_range("least", least, 1)
        if len(self.spaces) > MAX_RANKED_MODELS:
            raise SettingError(
                f"Changes are ranked over at most {MAX_RANKED_MODELS} models, not "
                f"{len(self.spaces)}. Pass fewer models, or train with a longer period."
            )
        candidates = []
        model_pairs = list(combinations(self.spaces, 2))
        with track_progress("Comparing", len(model_pairs)) as advance:
            for start, end in model_pairs:
                candidates += self._rank_changes(start, end, n, min_count)
                advance()
        if not candidates:
            raise ModelError(
                f"No two models share {MIN_PEER_COUNT} words seen {min_count:,} times or more, "
                "which is too few to tell change from noise. Give each more text, or lower --least."
            )
        largest_by_word: dict[str, _Change] = {}
        for candidate in sorted(candidates, key=lambda candidate: -candidate.change):
            largest_by_word.setdefault(candidate.word, candidate)
        changes, examples = list(largest_by_word.values())[:n], {}
        for name, space in self.spaces.items():
            words = [change.word for change in changes if name in (change.start, change.end)]
            rankings = space.neighbors_many(words, EXAMPLE_NEIGHBOR_COUNT)
            for word, ranking in zip(words, rankings, strict=True):
                examples[word, name] = ", ".join(ranking.column("word"))
        table = Table(
            [(*row, examples[row.word, row.start], examples[row.word, row.end]) for row in changes],
            ["word", "change", "similarity", "typical", "from", "to", "was_near", "is_near"],
        )
        return self._insert_intervals(table, [(row.word, row.start, row.end) for row in changes])

    def drift(self, word: str, n: int = 5) -> Table:
        """Follow one word through the models.

        The reference is the first model in which the word's count is at least 20 or, if there is
        none, at least its median count.

        Args:
            word: The word to follow.
            n: The number of neighbours to list for each model.

        Returns:
            The columns `model`, `count`, `similarity` (to the word in the reference model),
            `typical` (the median similarity of words of similar frequency) and `neighbors`. With
            a corpus, `standard_error`, `lower` and `upper` follow `similarity`.

        Raises:
            ModelError: If the models share no basis.
            UnknownWordError: If the word has no vector in any model.
        """
        self._require_pooled_space()
        reference_name = self._find_stable_endpoints(word)[0]
        reference = self.spaces[reference_name]
        reference_row = reference.index(word)
        word = reference.words[reference_row]
        table = Table(columns=["model", "count", "similarity", "typical", "neighbors"])
        for name, space in self.spaces.items():
            shifts = compute_shifts(reference, space, 1)
            count = similarity = typical = None
            for index in np.flatnonzero(shifts.first_rows == reference_row):
                count = int(space.require_counts()[shifts.second_rows[index]])
                similarity = float(shifts.similarity[index])
                typical = None if np.isnan(shifts.typical[index]) else float(shifts.typical[index])
            neighbors = ", ".join(_list_neighbors(space, word, n))
            table.append((name, count, similarity, typical, neighbors))
        return self._insert_intervals(table, [(word, reference_name, name) for name in self.spaces])

    def affinities(self, word: str, others: Iterable[str] | None = None) -> Table:
        """Score a word's vector in each model against other words' vectors in the sum of models.

        Args:
            word: The word to follow.
            others: The words to score it against; by default, neighbours that it lost and gained.

        Returns:
            The column `model`, followed by a column of cosines for each of `others`.

        Raises:
            ModelError: If the models share no basis.
            UnknownWordError: If a word has no vector in any model.
        """
        pooled_space = self._require_pooled_space()
        self._validate_word(word)
        if others is None:
            others = self._select_contrast_words(word)
        rows = list(dict.fromkeys(map(pooled_space.index, require_list("others", others))))
        other_vectors = pooled_space.get_unit_vectors(rows)
        table = Table(columns=["model", *(pooled_space.words[row] for row in rows)])
        for name, space in self.spaces.items():
            if word in space:
                table.append((name, *(other_vectors @ _get_unit_vector(space, word)).tolist()))
            else:
                table.append((name, *[None] * len(rows)))
        return table

    def estimate_affinities(self, word: str, others: Iterable[str] | None = None) -> Table:
        """Add intervals to `affinities`. They cover the sampling of `word` in each model.

        Args:
            word: The word to follow.
            others: As for `affinities`.

        Returns:
            The columns `model`, `word`, `similarity`, `standard_error`, `lower` and `upper`, with a
            row for each of `others` in each model that has a vector for `word`.

        Raises:
            SettingError: If the comparison has no corpus.
        """
        if self._sampler is None:
            raise SettingError("Intervals need the models' text; pass corpus to Comparison.")
        affinities, pooled_space = self.affinities(word, others), self._require_pooled_space()
        others = affinities.columns[1:]
        other_vectors = pooled_space.get_unit_vectors(list(map(pooled_space.index, others)))
        table = Table(columns=["model", "word", "similarity", *Intervals._fields])
        for name, *similarities in affinities:
            if word in (space := self.spaces[name]):
                vectors = self._sampler.sample_vectors(name, [space.words[space.index(word)]])[:, 0]
                variances = (vectors @ other_vectors.T).var(axis=0, ddof=1, dtype=np.float64)
                intervals = self._sampler.compute_intervals(
                    np.array(similarities), variances, [name]
                )
                cells = np.column_stack([similarities, *intervals]).tolist()
                table += [(name, other, *row) for other, row in zip(others, cells, strict=True)]
        return table

    def _estimate_stability(self, word: str, n: int) -> list[tuple[object, ...]]:
        assert self._sampler
        self._validate_word(word)
        rows: list[tuple[object, ...]] = []
        for name, space in self.spaces.items():
            if word in space:
                resampler = self._sampler.get_resampler(name)
                estimator = UncertaintyEstimator(space, resampler, has_own_basis=False)
                table = estimator.estimate_stability(
                    word, check_range("n", n, 1), self._sampler.samples
                )
                rows += [(name, *row) for row in table]
        return rows

    def _insert_intervals(self, table: Table, queries: list[tuple[str, str, str]]) -> Table:
        """Add intervals after `similarity`, given each row's word and its two models' names."""
        if self._sampler is None:
            return table
        samples: dict[tuple[str, str], np.ndarray] = {}
        for name, space in self.spaces.items():
            words = [word for word, *names in queries if name in names and word in space]
            if words := list(dict.fromkeys(words)):
                vectors = self._sampler.sample_vectors(name, words)
                samples |= {(name, word): vectors[:, index] for index, word in enumerate(words)}
        stop = table.columns.index("similarity") + 1
        result = Table(columns=[*table.columns[:stop], *Intervals._fields, *table.columns[stop:]])
        for row, (word, start, end) in zip(table, queries, strict=True):
            similarity = row[stop - 1]
            cells = [None] * 3 if similarity is None else [0.0, similarity, similarity]
            if similarity is not None and start != end:
                scores = np.einsum("ij,ij->i", samples[start, word], samples[end, word])
                variance = estimate_drift_variance(similarity, scores)
                intervals = self._sampler.compute_intervals(
                    np.array([similarity]), np.array([variance]), [start, end]
                )
                cells = np.concatenate(intervals).tolist()
            result.append((*row[:stop], *cells, *row[stop:]))
        return result

    def _require_pooled_space(self) -> Space:
        """Return the space of the models' sum, or raise if they share no basis."""
        if self._pooled_space is None:
            raise ModelError(
                f"{self._incompatibility} So they share no basis, and only a word's neighbours in "
                "each can be compared."
            )
        return self._pooled_space

    def _validate_word(self, word: str) -> None:
        if all(space.find_index(word) is None for space in self.spaces.values()):
            vocabulary = dict.fromkeys(chain(*self.spaces.values()))
            reason = "too rare or unseen in every model"
            raise UnknownWordError.from_vocabulary(word, vocabulary, reason)

    def _rank_changes(self, start: str, end: str, n: int, min_count: int) -> list[_Change]:
        words = self.spaces[start].words
        shifts = compute_shifts(self.spaces[start], self.spaces[end], min_count)
        scores = np.column_stack([shifts.change, shifts.similarity, shifts.typical])
        return [
            _Change._make([words[shifts.first_rows[index]], *scores[index].tolist(), start, end])
            for index in np.argsort(-shifts.change, kind="stable")[:n]
            if not np.isnan(shifts.change[index])
        ]

    def _find_stable_endpoints(self, word: str) -> tuple[str, str]:
        """Return the names of the first and the last model in which `word` is frequent enough."""
        self._validate_word(word)
        counts = {
            name: space.require_counts()[space.index(word)]
            for name, space in self.spaces.items()
            if word in space
        }
        is_frequent = max(counts.values()) >= MIN_STABLE_COUNT
        min_count = MIN_STABLE_COUNT if is_frequent else np.median([*counts.values()])
        names = [name for name, count in counts.items() if count >= min_count]
        return names[0], names[-1]

    def _select_contrast_words(self, word: str) -> list[str]:
        """Return the neighbours at each endpoint that are least similar at the other endpoint."""
        pooled_space = self._require_pooled_space()
        first, last = (self.spaces[name] for name in self._find_stable_endpoints(word))
        difference = _get_unit_vector(first, word) - _get_unit_vector(last, word)
        contrast_words = []
        for space, direction in (first, -difference), (last, difference):
            scores = {
                other: float(_get_unit_vector(pooled_space, other) @ direction)
                for other in _list_neighbors(space, word, 10)
                if other in pooled_space
            }
            contrast_words += sorted(scores, key=scores.__getitem__)[:EXAMPLE_NEIGHBOR_COUNT]
        return contrast_words


def _get_unit_vector(space: Space, word: str) -> np.ndarray:
    return space.get_unit_vectors([space.index(word)])[0]


def _list_neighbors(space: Space, word: str, n: int) -> list[str]:
    check_range("n", n, 1)
    return space.neighbors(word, n).column("word") if word in space else []


def _require_models(sources: Mapping[str, Model | Space]) -> dict[str, Model]:
    models = {}
    for name, source in sources.items():
        if isinstance(source, Space):
            raise ModelError(f"{name} is a set of vectors, not a model that can be added.")
        if not source.tokens:
            raise SettingError(f"{name} has learned nothing yet; call update first.")
        models[name] = source
    return models


def _pool_models(models: Mapping[str, Model], options: SpaceOptions) -> Model:
    """Return the sum of the models, whose default space is the refined one with `options`."""
    pooled = reduce(lambda a, b: a.merge(b, allow_duplicates=True), models.values())
    options = options | {"refine": True}
    pooled.space_config = pooled.space_config.with_overrides(**options)
    return pooled


def _project_models(models: Mapping[str, Model], pooled: Model) -> tuple[Space, dict[str, Space]]:
    """Return the space of `pooled`, and each model projected through its basis."""
    basis, pooled_space = pooled.basis(), pooled.space()
    min_count = pooled.space_config.resolve_min_count(pooled.tokens)
    return pooled_space, {
        name: model.space(
            pooled_space.description["channel"],
            min_count=min(min_count, int(model.materialize_state().counts.max())),
            spelling=False,
            basis=basis,
        )
        for name, model in models.items()
    }
