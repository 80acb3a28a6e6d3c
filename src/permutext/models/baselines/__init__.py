"""Baseline models that keep exact counts: HAL, LSA, PMI and PPMI with SVD."""
