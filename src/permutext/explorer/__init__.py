"""A local web page for browsing models."""

from permutext.explorer.launch import explore

__all__ = ["explore"]
