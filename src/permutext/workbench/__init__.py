"""Comparing words and texts, and choosing stimuli for experiments."""

from permutext.workbench.association_test import WeatResult
from permutext.workbench.norms import NormPredictions
from permutext.workbench.seed_spread import spread
from permutext.workbench.workbench import Workbench

__all__ = ["NormPredictions", "WeatResult", "Workbench", "spread"]
