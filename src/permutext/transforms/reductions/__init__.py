"""The classic reductions of a word-by-context matrix to `size` dense columns."""
