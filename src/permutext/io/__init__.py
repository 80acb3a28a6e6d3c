"""Atomic output, decoding, compression, the model directory and tables."""
