"""Exact top-k cosine search."""
