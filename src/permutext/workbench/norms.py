"""Extrapolation of word norms from rated words to the rest of the vocabulary."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from statistics import fmean

import numpy as np

from permutext.errors import InputError, SettingError
from permutext.io.frames import Frame, is_frame
from permutext.results import Table
from permutext.runtime.logging import log
from permutext.workbench.scoring import ItemScorer, format_scores


@dataclass(frozen=True)
class NormPredictions:
    """The result of `Workbench.predict_norms`.

    Attributes:
        predictions: The columns `word`, `prediction` and `rating`, which is empty for an unrated
            word. A rated word's prediction comes from a fit that excludes it.
        cross_validated_r: Pearson's r between the ratings and those held-out predictions.
        rated_count: The number of rated words that have a vector.
    """

    predictions: Table
    cross_validated_r: float
    rated_count: int


def read_ratings(
    norms: str | os.PathLike[str] | Frame | Mapping[str, float],
    score_column: str | int | None,
    encoding: str,
) -> Iterable[tuple[str, object]]:
    """Return the (word, rating) pairs of a file, a frame or a mapping."""
    if isinstance(norms, str | os.PathLike) or is_frame(norms):
        from permutext.evaluation import read_test

        test = read_test(norms, kind="norms", score_column=score_column, encoding=encoding)
        return zip((item[0] for item in test.items), test.ratings, strict=True)
    if not hasattr(norms, "items"):
        raise SettingError(
            "norms must be a path, a DataFrame, or a mapping such as dict(zip(words, ratings))."
        )
    return norms.items()


def extrapolate_norms(
    scorer: ItemScorer, ratings: Iterable[tuple[str, object]], words: Sequence[str] | None
) -> NormPredictions:
    """Fit `ratings`, and predict `words` or the whole vocabulary. Repeats are averaged."""
    from permutext.evaluation.norm_regression import fit_norms
    from permutext.evaluation.statistics import compute_pearson
    from permutext.workbench.neighbor_residuals import correct_predictions

    space, ratings_by_row, unknown_count = scorer.space, defaultdict(list), 0
    for word, rating in ratings:
        if not (isinstance(rating, Real) and isfinite(rating)):
            raise InputError(f"The rating of {word!r} must be a finite number, not {rating!r}.")
        if word_rows := scorer.resolve_word(word).rows:
            ratings_by_row[word_rows[0]].append(float(rating))
        else:
            unknown_count += 1
    rated_rows = np.array(list(ratings_by_row), np.intp)
    values = np.array(list(map(fmean, ratings_by_row.values())))
    regression = fit_norms(space, [space.words[row] for row in rated_rows], values)
    if words is None:
        words = space.words
        rows = np.where(space.cosine_index.inverse_norms > 0, np.arange(len(space)), -1)
    else:
        rows = np.array([(*scorer.resolve_word(word).rows, -1)[0] for word in words], np.intp)
    unrated_rows = np.setdiff1d(rows[rows >= 0], rated_rows)
    held_out, predictions = correct_predictions(regression, rated_rows, values, unrated_rows)
    correlation = float(compute_pearson(values, held_out[None])[0])
    log.info(
        f"Cross-validated r = {correlation:.3f} on {len(rated_rows):,} rated words; "
        f"{unknown_count:,} more have no vector."
    )
    cells = np.full((len(space) + 1, 2), np.nan)  # The last row is for words without a vector.
    cells[unrated_rows, 0], cells[rated_rows] = predictions, np.column_stack([held_out, values])
    table = Table(
        [(word, *row) for word, row in zip(words, format_scores(cells[rows]), strict=True)],
        ["word", "prediction", "rating"],
    )
    return NormPredictions(table, correlation, len(rated_rows))
