"""Sparse products, randomized SVD and normalization."""
