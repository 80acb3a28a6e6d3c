"""`CorpusAnalysis`: the questions that need both a model and its text."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Unpack

import numpy as np

from permutext.analysis import group_test, senses
from permutext.analysis.concordance import build_concordance, select_near
from permutext.analysis.context_vectors import ContextEncoder, sum_by_label
from permutext.analysis.group_test import GroupComparison
from permutext.analysis.indexing import CorpusIndex, index_corpus
from permutext.analysis.record_groups import GroupLabels, RecordGroups, read_record_groups
from permutext.analysis.resampling import DEFAULT_SAMPLES, Intervals, Resampler, validate_sampling
from permutext.analysis.sentence_embedding import embed_by_learning
from permutext.analysis.target_embedding import TargetEmbedder, create_embedder
from permutext.analysis.tokenized_corpus import Occurrences, Postings
from permutext.analysis.uncertainty import UncertaintyEstimator
from permutext.corpus.reader import CorpusSource, as_corpus
from permutext.errors import InputError, ModelError, SettingError, UnknownWordError, check_range
from permutext.linalg.normalization import normalize_rows
from permutext.loading import load_space, resolve_source
from permutext.models.beagle.model import Beagle
from permutext.results import Table, build_match_table
from permutext.runtime.logging import log
from permutext.space.arguments import require_list
from permutext.space.space import Space
from permutext.workbench.inputs import read_items
from permutext.workbench.scoring import ItemScorer, format_scores, merge_notes

if TYPE_CHECKING:
    from permutext.loading import ModelSource
    from permutext.models.base import Model
    from permutext.transforms.config import SpaceOptions
    from permutext.workbench.inputs import ItemSource

DEFAULT_WINDOW, MAX_WINDOW = 12, 1000
MIN_RELIABLE_BLOCKS = 5  # An interval for a word in fewer documents gets a note.
DISTINCTIVE_CANDIDATES = 5  # near words that are considered for each one that is listed
MIN_LISTED_COUNT = 20  # Rarer words are listed as neighbours of a sense or group only if needed.
# The spaces that can embed a new sum.
BEAGLE_TARGET_STEPS: list[list[str]] = [[], ["center"], ["refine"]]


class CorpusAnalysis:
    """Intervals, occurrences, senses and group tests, from a model and a corpus.

    The corpus is read at the first query, into temporary files of about three times its size,
    which later queries reuse. Intervals need the text that the model learned. The other queries
    work on any text.

    Args:
        model: A model, or the path of one.
        corpus: Anything that `Model.update` accepts and that can be read more than once.
        seed: Seeds the resampling, the permutations and the clustering.
        **options: The options of `Model.space`, except `spelling`.

    Raises:
        InputError: If the corpus is a pipe or an iterator.
        ModelError: If `model` is a set of vectors, or a model of tuples.
    """

    def __init__(
        self,
        model: ModelSource,
        corpus: CorpusSource,
        *,
        seed: int = 0,
        **options: Unpack[SpaceOptions],
    ) -> None:
        if options.get("spelling"):
            raise SettingError("A corpus analysis measures word use alone, so omit spelling.")
        options["spelling"] = False
        self._corpus, self._seed = as_corpus(corpus), check_range("seed", seed, 0)
        if not self._corpus.rereadable:
            raise InputError(
                "A corpus analysis needs files or a list, not a pipe or an iterator, which can be "
                "read only once."
            )
        self._path = model if isinstance(model, str | os.PathLike) else None
        self._model, self._options = _require_text_model(model), options
        self._config = self._model.space_config.with_overrides(**options)
        self._groups_by_column: dict[tuple[str, int | None], RecordGroups] = {}

    @cached_property
    def space(self) -> Space:
        """The model's vectors, in whose coordinates `embed_target` answers."""
        if self._path is not None and self._config.is_cacheable:
            load_space(self._path, **self._options)  # Stores the vectors for later commands.
            self._model = _require_text_model(self._path)
        return self._model.space(**self._options)

    # Sampling uncertainty

    def estimate_similarities(
        self,
        pairs: ItemSource,
        *,
        confidence: float = 0.95,
        samples: int = DEFAULT_SAMPLES,
        columns: Sequence[str] | None = None,
        header: bool | None = None,
        encoding: str = "utf-8",
    ) -> Table:
        """Estimate how much similarities would vary between corpora of this kind and size.

        Args:
            pairs: A list of pairs of words, or a table with a pair on each row.
            confidence: The coverage of the intervals.
            samples: The number of random halves of the documents to compute.
            columns: The names of the table's two word columns; inferred by default.
            header: Whether a file's first row is a header; inferred by default.
            encoding: The encoding of the file of pairs.

        Returns:
            The input's rows (for a list, `first` and `second`), followed by `similarity`,
            `standard_error`, `lower`, `upper` and `note`. A pair with an unknown word has empty
            cells, and a pair with a text of several words has no interval.

        Raises:
            InputError: If the corpus is not the text that the model learned.
        """
        validate_sampling(samples, confidence)
        items = read_items(pairs, ["first", "second"], columns, header, self.space, encoding)
        scorer = ItemScorer(self.space, "frequency", strict=False)
        first, second = map(scorer.resolve_items, items.item_columns)
        notes = [[note] for note in merge_notes(first, second)]
        similarities = scorer.score_pairs(first, second)
        row_pairs = [a.rows + b.rows for a, b in zip(first, second, strict=True)]
        is_word_pair = ~np.isnan(similarities) & (np.array(list(map(len, row_pairs))) == 2)
        intervals = np.full((len(Intervals._fields), len(first)), np.nan)
        for index in np.flatnonzero(~np.isnan(similarities) & ~is_word_pair):
            notes[index].append("no interval for a text")
        if len(indices := np.flatnonzero(is_word_pair)):
            rows = np.array([row_pairs[index] for index in indices])
            intervals[:, indices] = self._estimator.estimate_intervals(
                rows[:, 0], rows[:, 1], samples, confidence
            )
            note_by_row = self._describe_concentrated_words(np.unique(rows))
            for index in indices:
                notes[index] += map(note_by_row.__getitem__, dict.fromkeys(row_pairs[index]))
        return items.append_columns(
            {
                "similarity": format_scores(similarities),
                **dict(zip(Intervals._fields, format_scores(intervals), strict=True)),
                "note": ["; ".join(filter(None, parts)) for parts in notes],
            }
        )

    def estimate_neighbors(
        self, word: str, n: int = 10, *, samples: int = DEFAULT_SAMPLES
    ) -> Table:
        """List a word's neighbours, with how often each stays in the list under resampling.

        Args:
            word: A word of the space.
            n: The length of the list.
            samples: The number of random halves of the documents to compute.

        Returns:
            The columns `word`, `score` and `stability`: the share of samples, from 0 to 1, in
            which the neighbour is among the nearest `n`.

        Raises:
            UnknownWordError: If the word has no vector.
            InputError: If the corpus is not the text that the model learned.
        """
        validate_sampling(samples, 0.95)
        self.space.index(word)
        return self._estimator.estimate_stability(word, check_range("n", n, 1), samples)

    # Evidence

    def find_occurrences(
        self,
        target: str,
        n: int | None = 20,
        *,
        near: str | None = None,
        window: int = DEFAULT_WINDOW,
    ) -> Table:
        """Build a concordance of a word or phrase, from the original text.

        Args:
            target: A word or phrase, which is matched as the model's tokenizer reads it.
            n: The maximum number of rows, which are spread evenly over the corpus; None for all.
            near: A word or phrase that must be in the window.
            window: The number of tokens on each side. A sentence end counts as one.

        Returns:
            The columns `source` (the file, and the line or row), `left`, `match` and `right`, in
            the order of the corpus. There are no rows if the target does not occur.
        """
        n = None if n is None else check_range("n", n, 1)
        window = check_range("window", window, 1, MAX_WINDOW)
        occurrences = self._find_target(target)
        if near is not None:
            others = self._find_target(near)
            occurrences = select_near(self._index.tokens, occurrences, others, window)
        count = len(occurrences.positions)
        listed = occurrences.sample_evenly(n or count)
        log.info(f"Listing {len(listed.positions):,} of {count:,} occurrence(s).")
        return build_concordance(*self._index, listed, window)

    def embed_target(self, target: str) -> np.ndarray:
        """Compute the vector of any word or phrase from its occurrences, without retraining.

        Args:
            target: A word or phrase of the corpus. It need not be in the model's vocabulary.

        Returns:
            A float32 vector in the coordinates of `space`, for `Space.neighbors` and cosines.

        Raises:
            UnknownWordError: If the target does not occur in the corpus.
            ModelError: If the model is neither Random Indexing nor BEAGLE, or its space has a
                classic weighting or reduction.
            InputError: If none of the target's contexts has a vector.
        """
        occurrences = self._require_target(target)
        if self._embedder:
            postings = Postings(occurrences.positions, np.array([0, len(occurrences.positions)]))
            vectors = self._embedder.embed_postings(postings, occurrences.length)
            vector = (vectors if isinstance(vectors, np.ndarray) else vectors.toarray())[0]
        elif isinstance(self._model, Beagle) and self._config.step_names in BEAGLE_TARGET_STEPS:
            vector = embed_by_learning(self._model, self._index.tokens, occurrences, self._config)
        else:
            raise ModelError(
                "A target vector needs the refined or raw space of Random Indexing or BEAGLE: "
                "other spaces have no basis that maps a new sum to a vector."
            )
        if not vector.any():
            raise InputError(f"{target!r} occurs only in contexts that the model does not know.")
        return np.asarray(vector, np.float32)

    def find_target_neighbors(self, target: str, n: int = 10) -> Table:
        """List the words nearest to the vector of `embed_target`, other than the target's own.

        Args:
            target: As for `embed_target`.
            n: The number of neighbours.

        Returns:
            The columns `word` and `score`, by descending score.
        """
        vector, own_rows = (
            self.embed_target(target),
            self._find_own_rows(self._find_target(target), self.space),
        )
        rows, scores = self.space.cosine_index.find_nearest(
            vector, check_range("n", n, 1), skip=own_rows
        )
        return build_match_table([self.space.words[row] for row in rows], scores)

    # Senses

    def cluster_senses(self, target: str, senses: int | None = None, n: int = 8) -> Table:
        """Group the occurrences of a word or phrase by their contexts.

        Args:
            target: A word or phrase of the corpus.
            senses: The number of senses, at most 12; by default, as many as are distinct.
            n: The number of neighbours to list for each sense.

        Returns:
            A row for each sense, by descending share: `sense` (from 1), `share` (of the
            occurrences), `neighbors` (comma-separated) and `example` (a typical occurrence).

        Raises:
            UnknownWordError: If the target does not occur in the corpus.
        """
        n = check_range("n", n, 1)
        occurrences, (labels, typicality) = self._induce_senses(target, senses)
        space, vectors = self._embed_groups(occurrences, labels)
        table = Table(columns=["sense", "share", "neighbors", "example"])
        for sense, vector in enumerate(vectors):
            members = np.flatnonzero(labels == sense)
            example = occurrences.take(members[[typicality[members].argmax()]])
            _, *text = build_concordance(*self._index, example, DEFAULT_WINDOW)[0]
            rows = self._find_near_rows(space, vector, n, occurrences)
            neighbors = ", ".join(space.words[row] for row in rows)
            table.append((sense + 1, len(members) / len(labels), neighbors, _join_example(*text)))
        return table

    def label_senses(
        self, target: str, senses: int | None = None, *, window: int = DEFAULT_WINDOW
    ) -> Table:
        """List every occurrence of a word or phrase with the sense that `cluster_senses` gives it.

        Args:
            target: A word or phrase of the corpus.
            senses: As for `cluster_senses`.
            window: As for `find_occurrences`.

        Returns:
            The column `sense`, followed by those of `find_occurrences`, in corpus order.

        Raises:
            UnknownWordError: If the target does not occur in the corpus.
        """
        window = check_range("window", window, 1, MAX_WINDOW)
        occurrences, (labels, _) = self._induce_senses(target, senses)
        concordance = build_concordance(*self._index, occurrences, window)
        rows = zip(labels.tolist(), concordance, strict=True)
        return Table([(label + 1, *row) for label, row in rows], ["sense", *concordance.columns])

    # Groups

    def compare_groups(
        self,
        target: str,
        by: GroupLabels,
        *,
        groups: Iterable[object] | None = None,
        period: int | None = None,
        permutations: int = 999,
        n: int = 8,
    ) -> GroupComparison:
        """Test whether groups of documents use a word or phrase in different contexts.

        Whole records are permuted, so repeated uses in one record are not independent evidence.

        Args:
            target: A word or phrase of the corpus.
            by: The column that names each record's group, or a label for each record.
            groups: The groups to compare; by default, all.
            period: Join numbers, or the years of dates, into spans of this length.
            permutations: The number of permutations. The smallest p-value is 1 / (this + 1).
            n: The number of distinctive neighbours to list for each group.

        Returns:
            The distance, its p-value, and each group's distinctive neighbours. A group that has
            the target in fewer than two records is omitted with a warning.

        Raises:
            UnknownWordError: If the target does not occur in the corpus.
            InputError: If the column is missing, or fewer than two groups remain.
        """
        n, permutations = check_range("n", n, 1), check_range("permutations", permutations, 1)
        record_groups = self._read_groups(by, period)
        if groups is not None:
            record_groups = record_groups.select_groups(require_list("groups", groups))
        occurrences = self._require_target(target)
        records = self._index.tokens.locate_records(occurrences.positions)
        record_groups, document_counts = _drop_small_groups(target, record_groups, records)
        labels = record_groups.indices[records]
        occurrences, records = occurrences.take(labels >= 0), records[labels >= 0]
        labels = labels[labels >= 0]

        rng = np.random.default_rng(self._seed)
        documents = np.unique(records)
        documents = documents[group_test.sample_documents(record_groups.indices[documents], rng)]
        is_sampled = np.isin(records, documents)
        document_vectors = group_test.encode_documents(
            self._encoder,
            occurrences.take(is_sampled),
            np.searchsorted(documents, records[is_sampled]),
        )
        distance, p_value = group_test.run_permutation_test(
            document_vectors, record_groups.indices[documents], permutations, rng
        )
        rows = zip(
            record_groups.names,
            document_counts,
            np.bincount(labels).tolist(),
            self._list_distinctive_neighbors(occurrences, labels, n),
            strict=True,
        )
        neighbors = Table(rows, ["group", "documents", "occurrences", "neighbors"])
        return GroupComparison(target, distance, p_value, neighbors)

    # Shared steps

    @cached_property
    def _index(self) -> CorpusIndex:
        return index_corpus(self._corpus, self._model.tokenizer)

    @cached_property
    def _embedder(self) -> TargetEmbedder | None:
        self.space  # noqa: B018 (The model must first have its stored basis.)
        return create_embedder(self._model, self._index.tokens, self._config)

    @cached_property
    def _encoder(self) -> ContextEncoder:
        space = self.space
        if not self._config.is_cacheable:  # Raw vectors are too long to store for each occurrence.
            space = self._model.space(self._config.channel, refine=True, spelling=False)
        return ContextEncoder(space, self._index.tokens)

    @cached_property
    def _estimator(self) -> UncertaintyEstimator:
        space = self.space
        resampler = Resampler(self._model, self._index.tokens, self._config, [self._seed])
        return UncertaintyEstimator(space, resampler, has_own_basis=self._config.refine)

    def _find_target(self, target: str) -> Occurrences:
        if not isinstance(target, str):
            raise SettingError(f"A word or phrase must be a string, not {target!r}.")
        tokenizer, corpus = self._model.tokenizer, self._index.tokens
        # Listed tokens are stored verbatim, so the target is first tried as it is typed.
        for tokens in [target], target.split(), tokenizer.words(target):
            if tokens and len((occurrences := corpus.find_phrase(tokens)).positions):
                return occurrences
        if not tokens:
            raise SettingError(f"{target!r} contains no word.")
        return occurrences

    def _require_target(self, target: str) -> Occurrences:
        if not len((occurrences := self._find_target(target)).positions):
            reason = "it does not occur in the corpus"
            raise UnknownWordError.from_vocabulary(target, self.space.words, reason)
        return occurrences

    def _describe_concentrated_words(self, rows: np.ndarray) -> dict[int, str]:
        """Return a note for each row, which is empty unless few documents contain its word."""
        words = [self.space.words[row] for row in rows]
        counts = self._estimator.resampler.count_blocks(words)
        return {
            row: f"{word} occurs in only {count} document(s)" if count < MIN_RELIABLE_BLOCKS else ""
            for row, word, count in zip(rows.tolist(), words, counts, strict=True)
        }

    def _induce_senses(self, target: str, count: int | None) -> tuple[Occurrences, senses.Senses]:
        count = None if count is None else check_range("senses", count, 1, senses.MAX_SENSES)
        occurrences, rng = self._require_target(target), np.random.default_rng(self._seed)
        return occurrences, senses.induce_senses(self._encoder, occurrences, count, rng)

    def _read_groups(self, by: GroupLabels, period: int | None) -> RecordGroups:
        if isinstance(by, str) and (by, period) in self._groups_by_column:
            return self._groups_by_column[by, period]
        record_count = len(self._index.text.origins)
        groups = read_record_groups(self._corpus, self._model.tokenizer, by, period, record_count)
        if isinstance(by, str):
            self._groups_by_column[by, period] = groups
        return groups

    def _embed_groups(
        self, occurrences: Occurrences, labels: np.ndarray
    ) -> tuple[Space, np.ndarray]:
        """Return a dense space, and in it a unit vector for the occurrences of each label."""
        label_count = int(labels.max()) + 1
        if self._config.refine and self._embedder:
            postings = Postings.from_labels(occurrences.positions, labels, label_count)
            vectors = self._embedder.embed_postings(postings, occurrences.length)
            return self.space, np.asarray(vectors)
        sums, start = np.zeros((label_count, self._encoder.space.dimensions), np.float32), 0
        for block in self._encoder.iter_vectors(occurrences, group_test.WINDOW_RADIUS):
            sums += sum_by_label(block, labels[start : start + len(block)], label_count)
            start += len(block)
        return self._encoder.space, normalize_rows(sums)

    def _find_own_rows(self, occurrences: Occurrences, space: Space) -> list[int]:
        words = self._index.tokens.words.take(occurrences.word_ids).to_strings()
        return [space.index(word) for word in words if word in space]

    def _find_near_rows(
        self, space: Space, vector: np.ndarray, n: int, occurrences: Occurrences
    ) -> np.ndarray:
        """Return the rows of the `n` nearest words, other than the target's own."""
        own_rows = self._find_own_rows(occurrences, space)
        is_frequent = space.require_counts() >= MIN_LISTED_COUNT
        allowed = is_frequent if is_frequent.sum() >= 100 * DISTINCTIVE_CANDIDATES else None
        return space.cosine_index.find_nearest(vector, n, skip=own_rows, allowed=allowed)[0]

    def _list_distinctive_neighbors(
        self, occurrences: Occurrences, labels: np.ndarray, n: int
    ) -> list[str]:
        """For each label, list the near words whose similarity most exceeds that in the others."""
        space, vectors = self._embed_groups(occurrences, labels)
        lists = []
        for vector in vectors:
            rows = self._find_near_rows(space, vector, DISTINCTIVE_CANDIDATES * n, occurrences)
            other_mean = (vectors.sum(axis=0) - vector) / (len(vectors) - 1)
            advantages = space.get_unit_vectors(rows) @ (vector - other_mean)
            best = rows[np.argsort(-advantages, kind="stable")[:n]]
            lists.append(", ".join(space.words[row] for row in best))
        return lists


def _require_text_model(source: ModelSource) -> Model:
    model = resolve_source(source)
    if isinstance(model, Space):
        raise ModelError("A corpus analysis needs a model, not a set of vectors.")
    if model.context_unit == "tuple":
        raise ModelError("A corpus analysis needs a model of text, not of tuples.")
    return model


def _join_example(left: str, match: str, right: str) -> str:
    gap = " " if right[:1] not in ",.;:!?)" else ""
    return f"{left} {match}{gap}{right}".strip()


def _drop_small_groups(
    target: str, groups: RecordGroups, records: np.ndarray
) -> tuple[RecordGroups, list[int]]:
    """Return the groups in which enough of `records` are, and the number of those in each."""
    labels = groups.indices[np.unique(records)]
    counts = np.bincount(labels[labels >= 0], minlength=len(groups.names)).tolist()
    min_count = group_test.MIN_GROUP_DOCUMENTS
    sizes = {name: n for name, n in zip(groups.names, counts, strict=True) if n >= min_count}
    if len(sizes) < 2:
        raise InputError(
            f"A group test needs two groups that each have {target!r} in at least {min_count} "
            f"records, and {len(sizes)} of {len(groups.names):,} have."
        )
    if omitted := [name for name in groups.names if name not in sizes]:
        log.warning(
            f"Omitted {len(omitted):,} group(s) with {target!r} in fewer than {min_count} records: "
            f"{', '.join(omitted[:10])}{', …' * (len(omitted) > 10)}"
        )
    return groups.select_groups(sizes), list(sizes.values())
