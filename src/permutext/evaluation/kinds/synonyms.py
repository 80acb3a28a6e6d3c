"""Synonym questions: the fraction of items in which the answer is the choice nearest the stem."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from permutext.evaluation.estimators import Estimator, ProportionEstimator
from permutext.evaluation.grid import ANSWER, CHOICE, LABEL, STEM, Grid
from permutext.evaluation.items import ItemSet
from permutext.evaluation.kinds.base import KindSpec
from permutext.evaluation.lookup import ItemLookup
from permutext.evaluation.statistics import TIE_TOLERANCE

_LETTERS = list("abcdefgh")
_EXPECTED_ROW = "a stem, an answer and distractors"


def _parse_synonyms(grid: Grid, score_column: str | int | None) -> ItemSet:
    items = _parse_with_header(grid) if grid.header else _parse_without_header(grid)
    return ItemSet(grid.path.name, "synonyms", items, [], grid.get_sections())


def _parse_with_header(grid: Grid) -> list[list[str]]:
    stem_column, answer_column, choice_columns = _select_columns(grid)
    if answer_column is None:
        answers = grid.get_column([*choice_columns, stem_column][0])
    else:
        answers = _resolve_labels(grid, grid.get_column(answer_column), choice_columns)
    choices = [[cell for cell in map(row.get_cell, choice_columns) if cell] for row in grid.rows]
    items = [
        [row.get_cell(stem_column), answer, *_remove_answer(options, answer)]
        for row, answer, options in zip(grid.rows, answers, choices, strict=True)
    ]
    is_listed = [len(item) - 2 < len(options) for item, options in zip(items, choices, strict=True)]
    choices_include_answers = 2 * sum(is_listed) >= len(is_listed)
    for row, item, includes_answer in zip(grid.rows, items, is_listed, strict=True):
        if len(item) < 3 or not all(item) or len(row.cells) > len(grid.header):
            raise grid.make_row_error(_EXPECTED_ROW, row)
        if choices_include_answers and not includes_answer:
            raise grid.make_error(f"the answer {item[1]!r} is not among the choices.", row)
    return items


def _select_columns(grid: Grid) -> tuple[int, int | None, list[int]]:
    """Return the indices of the stem column, the answer column if any, and the choice columns."""
    word_columns, answers = grid.find_word_columns(), grid.find_columns(ANSWER)
    named_stems = grid.find_columns(STEM) or grid.find_columns("word|target")
    other_roles = grid.find_columns(f"{ANSWER}|{CHOICE}|{LABEL}")
    stems = [index for index in named_stems if index not in grid.numeric_columns]
    stems += [index for index in word_columns if index not in other_roles]
    if not stems or len(answers) > 1:
        raise grid.make_error("expected one column named stem or question, and one named answer.")
    remaining = set(range(len(grid.names))) - {stems[0], *answers, *grid.index_columns}
    labeled = sorted(remaining.intersection(grid.find_columns(f"{CHOICE}|{LABEL}")))
    choices = labeled if len(labeled) > 1 else sorted(remaining.intersection(word_columns))
    return stems[0], answers[0] if answers else None, choices


def _resolve_labels(grid: Grid, answers: list[str], choice_columns: list[int]) -> list[str]:
    """Replace answers that are the letter or number of a choice by that choice."""
    labels = [answer.casefold() for answer in answers]
    if not all(re.fullmatch(LABEL, label) for label in labels):
        return answers
    rows = zip(grid.rows, answers, strict=True)
    if all(answer in map(row.get_cell, choice_columns) for row, answer in rows):
        return answers
    columns = {re.sub(r"^\D+(?=\d)", "", grid.names[index]): index for index in choice_columns}
    columns |= dict(zip(_LETTERS, choice_columns, strict=False))
    for row, label in zip(grid.rows, labels, strict=True):
        if label not in columns:
            raise grid.make_error(f"the answer {label!r} is not the heading of a choice.", row)
    return [row.get_cell(columns[label]) for row, label in zip(grid.rows, labels, strict=True)]


def _parse_without_header(grid: Grid) -> list[list[str]]:
    rows = [[cell for cell in row.cells[len(grid.index_columns) :] if cell] for row in grid.rows]
    common_length, frequency = Counter(map(len, rows)).most_common(1)[0]
    for row, cells in zip(grid.rows, rows, strict=True):
        is_irregular = len(cells) != common_length and (len(cells) < 5 or 2 * frequency < len(rows))
        if is_irregular or len(cells) < 3 or not _remove_answer(cells[2:], cells[1]):
            raise grid.make_row_error(_EXPECTED_ROW, row)
    has_letters = any(all(cells[i].casefold() in _LETTERS for cells in rows) for i in (1, -1))
    has_words = any(len(cells[0]) > 1 for cells in rows)
    ends_in_answer = all(cells[-1] in cells[1:-1] and cells[1] not in cells[2:-1] for cells in rows)
    if grid.has_values or (has_letters and has_words) or ends_in_answer:
        raise grid.make_error(
            "one column appears to identify the correct choice. Add a header that names it "
            "answer, as in: stem, A, B, C, D, answer."
        )
    return [[stem, answer, *_remove_answer(choices, answer)] for stem, answer, *choices in rows]


def _remove_answer(choices: list[str], answer: str) -> list[str]:
    """Remove one copy of `answer`. A second copy remains, and ties with it."""
    folded = [choice.casefold() for choice in choices]
    index = folded.index(answer.casefold()) if answer.casefold() in folded else len(choices)
    return choices[:index] + choices[index + 1 :]


def _check_answers(lookup: ItemLookup, items: np.ndarray) -> np.ndarray:
    stems, choices = lookup.rows[items, 0], lookup.rows[items, 1:]
    cosines = lookup.space.compute_cosines(np.repeat(stems, choices.shape[1]), choices.ravel())
    cosines = np.where(lookup.is_word[items, 1:], cosines.reshape(choices.shape), -np.inf)
    return cosines[:, 0] > cosines[:, 1:].max(axis=1) + TIE_TOLERANCE


def _build_estimator(
    lookups: Sequence[ItemLookup], items: np.ndarray, outcomes: np.ndarray
) -> Estimator:
    choice_counts = lookups[0].is_word[items].sum(axis=1) - 1
    chance = np.mean(1 / np.maximum(choice_counts, 1))
    return ProportionEstimator.from_chances(outcomes, [chance] * len(lookups))


SPEC = KindSpec("accuracy", _parse_synonyms, _check_answers, _build_estimator)
