"""Analogies: the fraction of items (a, b, c, d) in which d is nearest to b − a + c (3CosAdd)."""

from collections.abc import Sequence

import numpy as np

from permutext.evaluation.estimators import Estimator, ProportionEstimator
from permutext.evaluation.grid import ANALOGY_SECTION, ANSWER, Grid
from permutext.evaluation.items import ItemSet
from permutext.evaluation.kinds.base import KindSpec
from permutext.evaluation.lookup import ItemLookup


def _parse_analogies(grid: Grid, score_column: str | int | None) -> ItemSet:
    columns = [i for i in grid.find_word_columns() if i not in grid.find_columns(ANALOGY_SECTION)]
    sections = grid.get_sections(ANALOGY_SECTION)
    if not grid.header and len(columns) == 5 and all(grid.get_column(columns[4])):
        sections = grid.get_column(columns.pop(0))
    elif not grid.header:
        columns = columns[:4]
    if set(columns) <= set(grid.find_columns(r"(word|w)?[1-4a-d]")):
        columns.sort(key=grid.names.__getitem__)
    columns.sort(key=grid.find_columns(ANSWER).__contains__)
    max_length = len(grid.header) or max([*columns, *grid.numeric_columns], default=0) + 1
    items = [list(map(row.get_cell, columns)) for row in grid.rows]
    for row, item in zip(grid.rows, items, strict=True):
        if len(item) != 4 or not all(item) or len(row.cells) > max_length:
            raise grid.make_row_error("the four words of an analogy", row)
    return ItemSet(grid.path.name, "analogies", items, [], sections)


def _check_answers(lookup: ItemLookup, items: np.ndarray) -> np.ndarray:
    """Ignore case, as gensim does: "Queen" is correct for "queen", and "King" is no candidate."""
    words, outcomes = lookup.space.words, np.zeros(len(items))
    pending, questions = np.arange(len(items)), lookup.rows[items, :3]
    while len(pending):
        answers = lookup.space.cosine_index.solve_analogies(questions)
        is_variant = np.zeros(len(pending), bool)
        rows = zip(lookup.rows[items[pending]].tolist(), answers.tolist(), strict=True)
        for index, (item, answer) in enumerate(rows):
            if answer == item[3]:
                outcomes[pending[index]] = 1
            elif answer >= 0:
                *question, expected = (words[row].casefold() for row in item)
                is_variant[index] = (actual := words[answer].casefold()) in question
                outcomes[pending[index]] = actual == expected and not is_variant[index]
        pending, questions = pending[is_variant], np.column_stack([questions, answers])[is_variant]
    return outcomes


def _build_estimator(
    lookups: Sequence[ItemLookup], items: np.ndarray, outcomes: np.ndarray
) -> Estimator:
    chances = [1 / max(len(lookup.space) - 3, 1) for lookup in lookups]
    return ProportionEstimator.from_chances(outcomes, chances)


SPEC = KindSpec("accuracy", _parse_analogies, _check_answers, _build_estimator)
