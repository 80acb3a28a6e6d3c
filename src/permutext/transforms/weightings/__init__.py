"""The classic weightings. Each modifies the entries of a word-by-context matrix in place."""
