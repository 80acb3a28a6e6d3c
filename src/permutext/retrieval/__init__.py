"""Document search: word vectors from document contexts, fused with BM25."""
