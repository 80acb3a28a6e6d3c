"""How words are used in different corpora, and how that changes."""

from permutext.comparison.comparison import Comparison
from permutext.training.groups import save_models, train_by

__all__ = ["Comparison", "save_models", "train_by"]
