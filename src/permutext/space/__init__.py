"""`Space`, and the vectors of texts and of unknown words."""
