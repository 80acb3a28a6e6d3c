"""Plots of words. Each function draws on Matplotlib axes, new or provided, and returns them."""

from permutext.plots.drift_chart import drift
from permutext.plots.figures import save
from permutext.plots.maps import neighborhood, word_map
from permutext.plots.projection_chart import projection
from permutext.plots.similarity_matrix import heat_map

__all__ = ["drift", "heat_map", "neighborhood", "projection", "save", "word_map"]
