"""Tokenization: corpus records to chunks of bytes, to tokens, to batches of word ids."""
