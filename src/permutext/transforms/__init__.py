"""The pipeline from a model's sums to word vectors, and its cache."""
