"""Scoring spaces on test sets."""

from permutext.evaluation.catalog import TEST_NAMES, read_test
from permutext.evaluation.results import Difference, Evaluation, SideBySide
from permutext.evaluation.scoring import evaluate, evaluate_many

__all__ = [
    "TEST_NAMES",
    "Difference",
    "Evaluation",
    "SideBySide",
    "evaluate",
    "evaluate_many",
    "read_test",
]
