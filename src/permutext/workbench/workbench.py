"""`Workbench`: comparisons of words and texts, and selection of stimuli."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from permutext.errors import InputError, ModelError, SettingError, check_choice, check_range
from permutext.io.frames import Frame, is_frame
from permutext.loading import resolve_space
from permutext.results import Table
from permutext.runtime.logging import log
from permutext.space.arguments import require_list
from permutext.space.space import Space
from permutext.space.text_embedding import TEXT_WEIGHTINGS
from permutext.workbench.association_test import RowLists, WeatResult, run_weat
from permutext.workbench.density import estimate_density_threshold
from permutext.workbench.fluency import score_fluency_lists
from permutext.workbench.inputs import (
    ItemTable,
    convert_item,
    read_directory,
    read_frequencies,
    read_items,
    read_lines,
)
from permutext.workbench.matching import MatchCriteria, StimulusPool
from permutext.workbench.norms import NormPredictions, extrapolate_norms, read_ratings
from permutext.workbench.scoring import Item, ItemScorer, ResolvedItem, format_scores, merge_notes
from permutext.workbench.word_lists import ResponseLists, read_named_lists, read_responses

if TYPE_CHECKING:
    from permutext.loading import ModelSource
    from permutext.transforms.config import SpaceOptions, WordList
    from permutext.workbench.inputs import ItemSource

CHANNELS = ("context", "order", "composite")
MAX_MATRIX_ITEMS = 5_000

type Frequencies = Mapping[str, float] | str | os.PathLike[str] | Frame
type TextWeights = Literal["frequency", "sum"]


class Workbench:
    """Comparisons of words and texts, and selection of stimuli.

    A model's vectors are used without spelling. Items may be given as a list, a `Table`, a
    DataFrame or a path. An item without a vector gets an empty cell and a note.

    Args:
        source: A model, a `Space`, or the path of a model or vector file.
        frequencies: Word counts, or a table of them or its path, to replace the space's own.
        text_weights: "frequency" down-weights frequent words in a text; "sum" weights all equally.
        strict: Give no score to a text that contains any unknown word.
        encoding: The encoding of the files of items, texts and frequencies.
        **options: The options of `Model.space`.

    Raises:
        SettingError: If `options` are given with a `Space`.
    """

    def __init__(
        self,
        source: ModelSource,
        *,
        frequencies: Frequencies | None = None,
        text_weights: TextWeights = "frequency",
        strict: bool = False,
        encoding: str = "utf-8",
        **options: Unpack[SpaceOptions],
    ) -> None:
        if isinstance(frequencies, str | os.PathLike) or is_frame(frequencies):
            frequencies = read_frequencies(frequencies, encoding)
        self._encoding = encoding
        self._source, self._frequencies, self._strict = source, frequencies, strict
        self._weighting = check_choice("text_weights", text_weights, TEXT_WEIGHTINGS)
        self._options: SpaceOptions = {"spelling": False, **options}
        if isinstance(source, Space) and options:
            raise SettingError(f"{', '.join(options)} can be chosen for a model, not for a Space.")
        self._scorers: dict[str | None, ItemScorer] = {}

    @property
    def space(self) -> Space:
        """The vectors in use."""
        return self._get_scorer().space

    # Comparisons

    def pairs(
        self,
        pairs: ItemSource,
        *,
        columns: Sequence[str] | None = None,
        header: bool | None = None,
        channels: Iterable[str] = (),
    ) -> Table:
        """Score pairs of words or texts.

        Args:
            pairs: A list of pairs, or a table with a pair on each row.
            columns: The names of the table's two item columns; inferred by default.
            header: Whether a file's first row is a header; inferred by default.
            channels: Any of "context", "order" and "composite", for one score column each.

        Returns:
            The input's rows and columns, followed by `similarity` (or the channels) and `note`.

        Raises:
            InputError: If the table cannot be read, or its columns or header are ambiguous.
        """
        scorers = self._get_channel_scorers(channels)
        vocabulary = next(iter(scorers.values())).space
        items = read_items(pairs, ["first", "second"], columns, header, vocabulary, self._encoding)
        return items.append_columns(_compute_score_columns(scorers, *items.item_columns))

    def one_to_many(
        self,
        item: str,
        others: ItemSource,
        *,
        column: str | None = None,
        header: bool | None = None,
        channels: Iterable[str] = (),
    ) -> Table:
        """Score many words or texts against one.

        Args:
            item: The word or text to compare the others with.
            others: A list or table of words or texts.
            column: The name of the table's item column; inferred by default.
            header: Whether a file's first row is a header; inferred by default.
            channels: As for `pairs`.

        Returns:
            The rows of `others`, in order, followed by `similarity` (or the channels) and `note`.
        """
        scorers = self._get_channel_scorers(channels)
        items = self.read_column(others, "item", column, header)
        texts = items.item_columns[0]
        return items.append_columns(
            _compute_score_columns(scorers, [convert_item(item)] * len(texts), texts)
        )

    def matrix(
        self, items: ItemSource, *, column: str | None = None, header: bool | None = None
    ) -> Table:
        """Score every word or text against every other.

        Args:
            items: A list or table of at most 5,000 words or texts.
            column: The name of the table's item column; inferred by default.
            header: Whether a file's first row is a header; inferred by default.

        Returns:
            A row for each item: `item`, one score column for each item, and `note`.
        """
        texts = self.read_column(items, "item", column, header).item_columns[0]
        check_range("The number of items in a matrix", len(texts), 1, MAX_MATRIX_ITEMS)
        resolved = self._get_scorer().resolve_items(texts)
        matrix = format_scores(self._get_scorer().score_all_pairs(resolved))
        rows = zip(texts, matrix, resolved, strict=True)
        return Table(
            [(text, *scores, item.note) for text, scores, item in rows],
            _deduplicate_names(["item", *texts, "note"]),
        )

    def coherence(self, text: str | Path | Iterable[str], *, channels: Iterable[str] = ()) -> Table:
        """Score each sentence against the next, and log the mean.

        Args:
            text: A text, the `Path` of a text file, or a list of sentences.
            channels: As for `pairs`.

        Returns:
            The columns `number`, `sentence`, `next`, `similarity` (or the channels) and `note`.

        Raises:
            InputError: If there are fewer than two sentences.
        """
        scorers = self._get_channel_scorers(channels)
        if isinstance(text, Path):
            text = "\n".join(read_lines(text, self._encoding))
        sentences: Sequence[Item]
        if isinstance(text, str):
            tokenizer = next(iter(scorers.values())).space.tokenizer
            sentences = list(map(tuple, tokenizer.sentences(text)))
            labels = list(map(" ".join, sentences))
        else:
            sentences = labels = require_list("text", text)
        if len(sentences) < 2:
            raise InputError(
                f"Coherence needs two sentences or more, and found {len(sentences)}. In Python, a "
                "string is the text itself; for a file, pass a pathlib.Path."
            )
        score_columns = _compute_score_columns(scorers, sentences[:-1], sentences[1:])
        for name in scorers:
            if scores := [score for score in score_columns[name] if score is not None]:
                log.info(f"Mean {name} of {len(scores):,} pair(s): {np.mean(scores):.3f}")
        rows = zip(range(1, len(labels)), labels, labels[1:], *score_columns.values(), strict=False)
        return Table(rows, ["number", "sentence", "next", *score_columns])

    def nearest_documents(
        self,
        text: str,
        documents: ItemSource | Mapping[str, str],
        n: int = 10,
        *,
        column: str | None = None,
        header: bool | None = None,
    ) -> Table:
        """Find the documents that are most similar to a text.

        Args:
            text: The query.
            documents: A directory of files, a list or table of texts, or texts by name.
            n: The number of documents to return.
            column: The name of the table's text column; inferred by default.
            header: Whether a file's first row is a header; inferred by default.

        Returns:
            The documents' rows followed by `similarity` and `note`, by descending similarity.

        Raises:
            InputError: If `text` has no vector.
        """
        n = check_range("n", n, 1)
        if not (query := self._get_scorer().resolve_items([text])[0]).rows:
            raise InputError(f"The query text has no vector ({query.note}).")
        if isinstance(documents, str | os.PathLike) and Path(documents).is_dir():
            items = read_directory(Path(documents), self._encoding)
        elif isinstance(documents, Mapping):
            items = ItemTable(
                Table(zip(documents), ["document"]), [list(map(convert_item, documents.values()))]
            )
        else:
            items = self.read_column(documents, "document", column, header)
        scorers, texts = self._get_channel_scorers(()), items.item_columns[0]
        table = items.append_columns(_compute_score_columns(scorers, [text] * len(texts), texts))
        table.sort(key=lambda row: np.inf if row[-2] is None else -row[-2])
        return Table(table[:n], table.columns)

    # Stimuli

    def density(
        self,
        words: ItemSource,
        n: int = 10,
        *,
        threshold: float | None = None,
        column: str | None = None,
        header: bool | None = None,
    ) -> Table:
        """Measure the neighbourhood density of words.

        Args:
            words: A list or table of words.
            n: The number of nearest neighbours to average over.
            threshold: The minimum similarity of the words counted in `neighbors`. By default, the
                similarity at which a typical frequent word of this space has ten neighbours.
            column: The name of the table's word column; inferred by default.
            header: Whether a file's first row is a header; inferred by default.

        Returns:
            The input's rows followed by `density` (the mean similarity of the `n` nearest words),
            `neighbors` and `note`.
        """
        n = check_range("n", n, 1)
        items = self.read_column(words, "word", column, header)
        resolved, rows = self._resolve_words(items.item_columns[0])
        cosine_index, candidate_mask = self.space.cosine_index, self._build_candidate_mask(None)
        means = [
            scores.mean(dtype=float) if len(scores) else np.nan
            for _, scores in cosine_index.iter_neighbors(rows, n, candidate_mask)
        ]
        if threshold is None:
            threshold = estimate_density_threshold(cosine_index, candidate_mask)
            log.info("Counting neighbors with a similarity of at least %g.", threshold)
        neighbor_counts = cosine_index.count_neighbors(rows, threshold, candidate_mask)
        return items.append_columns(
            {
                "density": _align_values(resolved, iter(format_scores(np.array(means)))),
                "neighbors": _align_values(resolved, neighbor_counts),
                "note": merge_notes(resolved),
            }
        )

    def candidates(
        self,
        targets: ItemSource,
        n: int = 10,
        *,
        among: WordList | None = None,
        frequency: tuple[float | None, float | None] | None = None,
        column: str | None = None,
        header: bool | None = None,
    ) -> Table:
        """List each target's nearest words within a word list or a range of counts.

        Args:
            targets: A list or table of words.
            n: The number of candidates for each target.
            among: The words to select from, or the path of a file of them.
            frequency: The minimum and maximum count; None leaves a side unbounded.
            column: The name of the table's word column; inferred by default.
            header: Whether a file's first row is a header; inferred by default.

        Returns:
            The columns `target`, `word`, `similarity`, `count` and `note`.
        """
        n = check_range("n", n, 1)
        words = self.read_column(targets, "word", column, header).item_columns[0]
        resolved, rows = self._resolve_words(words)
        candidate_mask = self._build_candidate_mask(among, frequency)
        rankings = self.space.cosine_index.iter_neighbors(rows, n, candidate_mask)
        table = Table(columns=["target", "word", "similarity", "count", "note"])
        for word, item in zip(words, resolved, strict=True):
            matches = self._format_matches(*next(rankings)) if item.rows else []
            table += [(word, *match, "") for match in matches]
            if not matches:
                table.append((word, None, None, None, item.note or "no candidate"))
        return table

    def match(
        self,
        targets: ItemSource,
        band: tuple[float, float],
        n: int = 1,
        *,
        frequency_ratio: float = 1.5,
        length_difference: int = 1,
        among: WordList | None = None,
        column: str | None = None,
        header: bool | None = None,
    ) -> Table:
        """Select words in a band of similarity to each target, matched on frequency and length.

        The closest in frequency come first. No word is selected twice or is itself a target, and
        words with digits are selected only if `among` lists them.

        Args:
            targets: A list or table of words, which are served in order.
            band: The minimum and maximum similarity.
            n: The number of words for each target.
            frequency_ratio: The maximum ratio between a word's count and the target's.
            length_difference: The maximum difference in length, in characters.
            among: The words to select from, or the path of a file of them.
            column: The name of the table's word column; inferred by default.
            header: Whether a file's first row is a header; inferred by default.

        Returns:
            The columns `target`, `target_count`, `word`, `similarity`, `count` and `note`.

        Raises:
            ModelError: If the vectors have no word counts and `frequencies` was not given.
        """
        n = check_range("n", n, 1)
        criteria = MatchCriteria(band, frequency_ratio, length_difference)
        words = self.read_column(targets, "word", column, header).item_columns[0]
        resolved, target_rows = self._resolve_words(words)
        candidate_mask = self._build_candidate_mask(among)
        if among is None:
            candidate_mask &= [
                word.isalpha() or not any(map(str.isdigit, word)) for word in self.space.words
            ]
        candidate_mask[target_rows] = False
        pool = StimulusPool(self.space, candidate_mask, criteria)
        table = Table(columns=["target", "target_count", "word", "similarity", "count", "note"])
        for word, item in zip(words, resolved, strict=True):
            count = self._get_count(item.rows[0]) if item.rows else None
            matches = self._format_matches(*pool.take_matches(item.rows[0], n)) if count else []
            table += [(word, count, *match, "") for match in matches]
            if len(matches) < n:
                shortfall = f"only {len(matches)} of {n} found" if matches else "no word fits"
                note = item.note or (shortfall if count else "no count for the target")
                table.append((word, count, None, None, None, note))
        return table

    def odd_one_out(
        self, items: ItemSource, *, column: str | None = None, header: bool | None = None
    ) -> Table:
        """Rank words or texts by their mean similarity to the others.

        Args:
            items: A list or table of 3 to 5,000 words or texts.
            column: The name of the table's item column; inferred by default.
            header: Whether a file's first row is a header; inferred by default.

        Returns:
            The input's rows followed by `similarity` and `note`, with the outlier first.

        Raises:
            InputError: If fewer than three items have vectors.
        """
        item_table = self.read_column(items, "item", column, header)
        check_range("The number of items", len(item_table.table), 3, MAX_MATRIX_ITEMS)
        resolved = self._get_scorer().resolve_items(item_table.item_columns[0])
        has_vector = np.array([bool(item.rows) for item in resolved])
        if has_vector.sum() < 3:
            causes = "; ".join(item.note for item in resolved if not item.rows)
            raise InputError(f"An odd one out needs three items with vectors ({causes[:300]}).")
        scores = self._get_scorer().score_all_pairs(resolved)
        np.fill_diagonal(scores, 0)
        means = scores[:, has_vector].sum(axis=1) / (has_vector.sum() - 1)
        table = item_table.append_columns(
            {"similarity": format_scores(means), "note": merge_notes(resolved)}
        )
        return Table([table[index] for index in np.argsort(means, kind="stable")], table.columns)

    # Standard analyses

    def project_words(
        self,
        words: ItemSource,
        *,
        positive: Iterable[str],
        negative: Iterable[str],
        column: str | None = None,
        header: bool | None = None,
    ) -> Table:
        """Score words on a semantic axis: the difference between the mean vectors of two poles.

        Args:
            words: A list or table of words or texts.
            positive: The words of the pole that scores high, such as ["big", "large"].
            negative: The words of the pole that scores low, such as ["small", "tiny"].
            column: The name of the table's word column; inferred by default.
            header: Whether a file's first row is a header; inferred by default.

        Returns:
            The input's rows (for a list, `word`), in order, followed by `score`: the cosine with
            the axis. A word without a vector has an empty cell, and is named in a warning.

        Raises:
            InputError: If a pole has no word with a vector, or the poles are equal.
        """
        poles = self._resolve_list("positive", positive), self._resolve_list("negative", negative)
        axis = np.subtract(*(self.space.get_unit_vectors(rows).mean(axis=0) for rows in poles))
        if np.linalg.norm(axis) < 1e-6:
            raise InputError("positive and negative have the same mean vector, so give no axis.")
        items = self.read_column(words, "word", column, header)
        resolved = self._get_scorer().resolve_items(items.item_columns[0])
        if notes := list(filter(None, dict.fromkeys(item.note for item in resolved))):
            log.warning(f"{len(notes):,} item(s) lack a full vector: {'; '.join(notes[:5])}")
        scores = self._get_scorer().score_against_vector(resolved, axis)
        return items.append_columns({"score": format_scores(scores)})

    def compute_weat(
        self,
        targets: tuple[Iterable[str], Iterable[str]],
        attributes: tuple[Iterable[str], Iterable[str]],
        *,
        lists: ItemSource | None = None,
        permutations: int = 99_999,
        seed: int = 0,
    ) -> WeatResult:
        """Run the word embedding association test (Caliskan, Bryson and Narayanan 2017).

        Words without a vector are omitted with a warning.

        Args:
            targets: Two lists of words, such as flowers and insects.
            attributes: Two lists of words, such as pleasant and unpleasant ones.
            lists: A table with the columns `list` and `word`, or with a column for each list. If
                it is given, `targets` and `attributes` are the names of its lists.
            permutations: The maximum number of permutations. With fewer possible ones, the test
                is exact.
            seed: Seeds the permutations.

        Returns:
            The effect size, its one-sided p-value, and each target's association.

        Raises:
            InputError: If a target list has fewer than two words with a vector, or an attribute
                list has none.
        """
        pairs = require_list("targets", targets), require_list("attributes", attributes)
        if any(len(pair) != 2 for pair in pairs):
            raise SettingError("targets and attributes must each be a pair of word lists.")
        word_lists = [*pairs[0], *pairs[1]]
        names = ["targets[0]", "targets[1]", "attributes[0]", "attributes[1]"]
        if lists is not None:
            names = list(map(str, word_lists))
            word_lists = list(read_named_lists(lists, names, self._encoding))
        rows = list(map(self._resolve_list, names, word_lists, (2, 2, 1, 1), strict=True))
        permutations = check_range("permutations", permutations, 1)
        seed = check_range("seed", seed, 0)
        return run_weat(self.space, RowLists(*rows[:2]), RowLists(*rows[2:]), permutations, seed)

    def predict_norms(
        self,
        norms: str | os.PathLike[str] | Frame | Mapping[str, float],
        words: ItemSource | None = None,
        *,
        score_column: str | int | None = None,
    ) -> NormPredictions:
        """Extrapolate word norms from the vectors, with ten-fold cross-validation.

        The method is ridge regression, corrected by the residuals of each word's rated neighbours.

        Args:
            norms: A table of words and ratings or its path, or ratings by word.
            words: The words to predict; by default, the whole vocabulary.
            score_column: The name or 1-based number of the table's column of ratings.

        Returns:
            The predictions, and their cross-validated correlation with the ratings.

        Raises:
            InputError: If the table is malformed or ambiguous, or fewer than ten rated words have
                a vector.
        """
        ratings = read_ratings(norms, score_column, self._encoding)
        if words is not None:
            words = self.read_column(words, "word", None, None).item_columns[0]
        return extrapolate_norms(self._get_scorer(), ratings, words)

    def score_lists(
        self,
        lists: ResponseLists,
        *,
        by: str | Sequence[str] = (),
        column: str | None = None,
        threshold: float | None = None,
        per_item: bool = False,
    ) -> Table:
        """Score verbal fluency lists by consecutive similarity, clusters and switches.

        Args:
            lists: A table with a response on each row, in the order given; or a list or dict of
                lists of responses.
            by: The table's columns that identify a list. Without them, all rows are one list.
            column: The table's column of responses; by default "item".
            threshold: A switch is a similarity below this. By default it is one that is lower than
                both the previous and the next (Hills, Jones and Todd 2012).
            per_item: Return every response instead of a summary of each list.

        Returns:
            A row for each list: the columns `by`, `items`, `unknown`, `repetitions`,
            `mean_similarity`, `switches`, `clusters` and `mean_cluster_size`. With `per_item`, the
            input's rows followed by `similarity` (to the previous response), `switch` (1 or 0),
            `cluster` and `note`. A transition to or from an unknown response has no similarity,
            and is not a switch.

        Raises:
            InputError: If the table cannot be read, or lacks a column.
        """
        by = [by] if isinstance(by, str) else list(by)
        items, key_names = read_responses(lists, by, column, self._encoding)
        keys = [row[:-1] for row in zip(*items.item_columns, strict=True)]
        scored = score_fluency_lists(self._get_scorer(), items.item_columns[-1], keys, threshold)
        return scored.tabulate_items(items) if per_item else scored.summarize_lists(key_names)

    # Spaces and items

    def _resolve_list(self, name: str, words: Iterable[str], min_count: int = 1) -> list[int]:
        """Return the distinct rows of the words that have a vector, and warn about the others."""
        words = list(map(convert_item, require_list(name, words)))
        resolved, rows = self._resolve_words(words)
        missing = [word for word, item in zip(words, resolved, strict=True) if not item.rows]
        note = f" ({self._get_scorer().describe_unknown_words(missing)})" if missing else ""
        if len(rows := list(dict.fromkeys(rows))) < min_count:
            raise InputError(f"{name} needs at least {min_count} word(s) with a vector{note}.")
        if missing:
            log.warning(f"Omitted {len(missing):,} of the {len(words):,} words of {name}{note}.")
        return rows

    def _get_scorer(self, channel: str | None = None) -> ItemScorer:
        if channel not in self._scorers:
            space = self._load_space(channel)
            if not self._scorers:
                _log_spelling_mode(space, is_requested=bool(self._options["spelling"]))
            if self._frequencies is not None:
                space = space.with_counts(self._frequencies)
            self._scorers[channel] = ItemScorer(space, self._weighting, self._strict)
        return self._scorers[channel]

    def _load_space(self, channel: str | None) -> Space:
        if not isinstance(self._source, Space):
            options = self._options.copy()
            if channel:
                options["channel"] = channel
            return resolve_space(self._source, **options)
        if channel not in (None, self._source.description.get("channel")):
            raise ModelError(f"These vectors have no {channel} channel: only a model stores one.")
        return self._source

    def _get_channel_scorers(self, channels: Iterable[str]) -> dict[str, ItemScorer]:
        """Return a scorer for each score column, by column name."""
        scorers = {
            channel: self._get_scorer(check_choice("A channel", channel, CHANNELS))
            for channel in require_list("channels", channels)
        }
        return scorers or {"similarity": self._get_scorer()}

    def read_column(
        self, source: ItemSource, default_name: str, column: str | None, header: bool | None
    ) -> ItemTable:
        """Read a list or table of single items, as the other methods do.

        Args:
            source: A list, a `Table`, a DataFrame or the path of a table.
            default_name: The name of the column, if `source` has none.
            column: The name of the column of items; inferred if None.
            header: Whether a file's first row is a header; inferred if None.

        Returns:
            The table, and its items as `item_columns[0]`.

        Raises:
            InputError: If the table cannot be read, or its column or header is ambiguous.
        """
        vocabulary = next(iter(self._scorers.values())).space if self._scorers else self.space
        return read_items(
            source, [default_name], [column] if column else None, header, vocabulary, self._encoding
        )

    def _resolve_words(self, words: list[str]) -> tuple[list[ResolvedItem], list[int]]:
        """Resolve each word, and also return the rows of those that have a vector."""
        resolved = list(map(self._get_scorer().resolve_word, words))
        return resolved, [item.rows[0] for item in resolved if item.rows]

    def _build_candidate_mask(
        self, among: WordList | None, frequency: tuple[float | None, float | None] | None = None
    ) -> np.ndarray:
        """Return a mask of the nonzero rows that are in `among` and in the `frequency` range."""
        words = None
        if among is not None:
            words = self.space.tokenizer.resolve_word_list(among, "among", normalize=False)
            if unknown := [word for word in words if word not in self.space]:
                note = self._get_scorer().describe_unknown_words(unknown)
                log.warning(f"Excluded from the candidates, as {note}.")
        mask = self.space.build_candidate_mask(words, frequency)
        return (self.space.cosine_index.inverse_norms > 0) & (True if mask is None else mask)

    def _get_count(self, row: int) -> float | None:
        if self.space.counts is None:
            return None
        count = float(self.space.counts[row])
        return int(count) if count.is_integer() else count

    def _format_matches(
        self, rows: np.ndarray, scores: np.ndarray
    ) -> list[tuple[str, float, float | None]]:
        matches = zip(rows.tolist(), format_scores(scores.astype(float)), strict=True)
        return [(self.space.words[row], score, self._get_count(row)) for row, score in matches]


def _compute_score_columns(
    scorers: Mapping[str, ItemScorer], first: Sequence[Item], second: Sequence[Item]
) -> dict[str, list[Any]]:
    """Return a score column for each scorer, and a `note` column."""
    columns = {}
    resolved_sides = []
    for name, scorer in scorers.items():
        resolved = scorer.resolve_items([*first, *second])
        resolved_sides += [resolved[: len(first)], resolved[len(first) :]]
        columns[name] = format_scores(scorer.score_pairs(*resolved_sides[-2:]))
    return columns | {"note": merge_notes(*resolved_sides)}


def _align_values[T](items: list[ResolvedItem], values: Iterator[T]) -> list[T | None]:
    """Assign `values` in order to the items that have vectors, and None to the others."""
    return [next(values) if item.rows else None for item in items]


def _deduplicate_names(names: Iterable[str]) -> list[str]:
    """Make column names unique by numbering the repeats."""
    unique_names: dict[str, None] = {}
    for name in names:
        candidate, number = name, 1
        while candidate in unique_names:
            number += 1
            candidate = f"{name} ({number})"
        unique_names[candidate] = None
    return list(unique_names)


def _log_spelling_mode(space: Space, is_requested: bool) -> None:
    has_spelling = space.description.get("spelling")
    if has_spelling and not is_requested:
        log.warning(
            "This space blends in spelling, so shared letters raise similarity. To avoid that, "
            "pass the model itself, or model.space(spelling=False)."
        )
    elif has_spelling:
        log.info("Using vectors with spelling: shared letters raise similarity.")
    elif space.description:
        log.info("Using vectors without spelling, so that shared letters do not count.")
