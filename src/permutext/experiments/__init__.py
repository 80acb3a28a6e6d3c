"""The experiments of Recchia et al. (2010) and of Sahlgren's lecture (2012), on any corpus."""

from permutext.experiments.registry import NAMES, run

__all__ = ["NAMES", "run"]
