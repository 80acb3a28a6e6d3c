"""One reader for each input format, listed in `corpus.registry`."""
