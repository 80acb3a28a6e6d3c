"""The handlers of the page's requests. Each returns JSON-serializable data."""

import re
import tempfile
from collections.abc import Callable
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path
from typing import Unpack

from permutext.comparison import Comparison
from permutext.corpus.reader import CorpusSource
from permutext.errors import ModelError, SettingError, UnknownWordError, check_choice, check_range
from permutext.explorer.loaded_model import LoadedModel
from permutext.explorer.word_map import compute_word_map
from permutext.io.tables import write_table
from permutext.loading import resolve_order_model
from permutext.results import Table
from permutext.retrieval.excerpts import select_excerpt
from permutext.space.space import Space
from permutext.training.groups import NamedSources, resolve_named_sources
from permutext.transforms.config import SpaceOptions

COMPLETION_COUNT = 8
NEIGHBOR_COUNT = 24
RANKING_LENGTH = 12
MAX_LIST_ITEMS = 200

type JsonObject = dict[str, object]


class RequestHandlers:
    """The loaded models, and in `routes` the handler of each `/api/` path."""

    def __init__(
        self,
        models: NamedSources,
        corpus: CorpusSource | None = None,
        **options: Unpack[SpaceOptions],
    ) -> None:
        self._models = {
            name: LoadedModel(source, corpus, **options)
            for name, source in resolve_named_sources(models).items()
        }
        if corpus is not None and not any(model.analysis for model in self._models.values()):
            raise SettingError("corpus needs a model, not only vectors or a document index.")
        self._options = options
        if not self._models:
            raise SettingError("models must hold at least one model to explore.")
        self.routes: dict[str, Callable[..., object]] = {
            "models": self.list_models,
            "complete": self.complete_prefix,
            "word": self.describe_word,
            "order": self.decode_order,
            "fill": self.fill_gap,
            "matrix": self.compute_matrix,
            "compare": self.compare_neighbors,
            "changes": self.rank_changes,
            "occurrences": self.find_occurrences,
            "senses": self.cluster_senses,
            "contexts": self.explain_similarity,
            "search": self.search_documents,
            "similar": self.find_similar_documents,
        }

    def _get_model(self, name: str) -> LoadedModel:
        return self._models[check_choice("model", name, self._models)]

    def list_models(self) -> list[JsonObject]:
        """Return each model's name and size, and some example words."""
        return [
            {
                "name": name,
                "words": len(model.space),
                "dimensions": model.space.dimensions,
                "examples": model.select_examples(),
                "has_corpus": model.analysis is not None,
                "documents": None if model.index is None else len(model.index),
            }
            for name, model in self._models.items()
        ]

    def complete_prefix(self, model: str, prefix: str) -> list[str]:
        """Return the most frequent words that start with `prefix`."""
        space = self._get_model(model).space
        prefixes = prefix, space.tokenizer.normalize(prefix) or prefix
        return list(islice((word for word in space if word.startswith(prefixes)), COMPLETION_COUNT))

    def describe_word(self, model: str, word: str, width: int) -> JsonObject:
        """Return the neighbours of a word or phrase, and their map for `width` pixels."""
        loaded = self._get_model(model)
        entry = loaded.look_up(word, NEIGHBOR_COUNT)
        words = [entry.text, *entry.neighbors.column("word")]
        return {
            "word": entry.text,
            "count": entry.count_in_corpus,
            "note": entry.note,
            "is_phrase": entry.is_phrase,
            "spelling": loaded.space.description.get("spelling"),
            "neighbors": entry.neighbors,
            "map": None if entry.cosines is None else compute_word_map(words, entry.cosines, width),
        }

    def decode_order(self, model: str, word: str) -> dict[str, Table]:
        """Return the words seen before and after a word or phrase."""
        decoder = resolve_order_model(self._get_model(model).resolved_source)
        if word in decoder or len(word.split()) < 2:
            before, after = (decoder.at(word, offset, RANKING_LENGTH) for offset in (-1, 1))
        else:
            before, after = (
                decoder.fill(gap, RANKING_LENGTH) for gap in (f"_ {word}", f"{word} _")
            )
        return {"before": before, "after": after}

    def fill_gap(self, model: str, phrase: str) -> Table:
        """Return the words that fit the gap in `phrase`."""
        decoder = resolve_order_model(self._get_model(model).resolved_source)
        return decoder.fill(phrase, RANKING_LENGTH)

    def find_occurrences(self, model: str, word: str) -> list[JsonObject]:
        """Return a concordance of a word or phrase."""
        analysis = self._get_model(model).require_analysis()
        return analysis.find_occurrences(word, RANKING_LENGTH).to_dicts()

    def cluster_senses(self, model: str, word: str) -> list[JsonObject]:
        """Return the senses of a word or phrase."""
        return self._get_model(model).require_analysis().cluster_senses(word).to_dicts()

    def explain_similarity(self, model: str, word: str, other: str) -> list[JsonObject]:
        """Return the contexts that contribute most to the similarity of two words."""
        source = self._get_model(model).resolved_source
        if isinstance(source, Space):
            raise ModelError("These are plain vectors, which have no contexts.")
        return source.explain_similarity(word, other, RANKING_LENGTH).to_dicts()

    def search_documents(self, model: str, query: str) -> list[JsonObject]:
        """Return the documents of an index that best match `query`."""
        index = self._get_model(model).require_index()
        return _format_documents(
            index.search(query, RANKING_LENGTH), index.space.tokenizer.words(query)
        )

    def find_similar_documents(self, model: str, id: str) -> list[JsonObject]:
        """Return the documents of an index that are most like the document `id`."""
        index = self._get_model(model).require_index()
        return _format_documents(index.find_similar(id, RANKING_LENGTH), [])

    def compute_matrix(self, model: str, rows: str, columns: str) -> JsonObject:
        """Return the similarities of a pasted list with another or itself, as data and as CSV."""
        row_items = _parse_items(rows, min_count=1)
        column_items = _parse_items(columns, min_count=0) or row_items
        items = list(dict.fromkeys(row_items + column_items))
        workbench = self._get_model(model).workbench
        full_rows = dict(zip(items, workbench.matrix(items), strict=True))
        notes = {item: row[-1] for item, row in full_rows.items()}
        indices = [1 + items.index(item) for item in column_items]
        scores = [[full_rows[item][index] for index in indices] for item in row_items]
        table = Table(
            [(item, *row, notes[item]) for item, row in zip(row_items, scores, strict=True)],
            ["item", *column_items, "note"],
        )
        if column_items != row_items and any(notes[item] for item in column_items):
            table.append(("note", *(notes[item] for item in column_items), ""))
        return {
            "rows": row_items,
            "columns": column_items,
            "scores": scores,
            "notes": [_format_note(item, note) for item, note in notes.items() if note],
            "spelling": workbench.space.description.get("spelling"),
            "csv": _format_csv(table),
        }

    def compare_neighbors(self, word: str) -> JsonObject:
        """Return each model's own neighbours of a word or phrase, as in its Word view."""
        rankings: dict[str, list[str]] = {name: [] for name in self._models}
        errors = []
        for name, model in self._models.items():
            try:
                rankings[name] = model.look_up(word, RANKING_LENGTH).neighbors.column("word")
            except UnknownWordError as error:
                errors.append(error)
        if len(errors) == len(rankings):
            raise max(errors, key=lambda error: len(error.suggestions))
        return {
            "models": list(rankings),
            "rows": list(zip_longest(*rankings.values())) or [[None] * len(rankings)],
        }

    @cached_property
    def _changes(self) -> JsonObject:
        try:
            comparison = Comparison(
                {name: model.source for name, model in self._models.items()},
                channel=self._options.get("channel"),
                size=self._options.get("size"),
                min_count=self._options.get("min_count"),
            )
            changes = comparison.changes().to_dicts()
        except ModelError as error:
            examples = next(iter(self._models.values())).select_examples()
            return {"changes": None, "note": str(error), "examples": examples}
        note = (
            "Change is in standard deviations among equally frequent words. It is measured in a "
            "basis that the models share, so these neighbours can differ from each model's own."
        )
        return {"changes": changes, "note": note}

    def rank_changes(self) -> JsonObject:
        """Return the words whose use changed most, or the reason why they cannot be ranked."""
        return self._changes


def _parse_items(text: str, min_count: int) -> list[str]:
    """Split a pasted list at line ends and tabs; a single line also at commas and semicolons."""
    separators = r"[\r\n\t]" if re.search(r"[\r\n\t]", text.strip()) else "[,;]"
    items = list(filter(None, map(str.strip, re.split(separators, text))))
    check_range("The number of items in a list", len(items), min_count, MAX_LIST_ITEMS)
    return items


def _format_documents(results: Table, query_words: list[str]) -> list[JsonObject]:
    """Give ids as strings, since JavaScript rounds large integers, and excerpts of the texts."""
    return [
        {"id": str(id), "score": score, "text": select_excerpt(text, query_words)}
        for id, score, text in results
    ]


def _format_note(item: str, note: str) -> str:
    return note if note.endswith(f": {item}") else f"“{item}”: {note}"


def _format_csv(table: Table) -> str:
    with tempfile.TemporaryDirectory() as directory:
        write_table(table, path := Path(directory, "matrix.csv"))
        return path.read_bytes().decode()
