"""Analyses that read a model's corpus again: intervals, concordances, senses and group tests."""

from permutext.analysis.corpus_analysis import CorpusAnalysis
from permutext.analysis.group_test import GroupComparison

__all__ = ["CorpusAnalysis", "GroupComparison"]
