"""The kinds of test. Each module parses the items of one kind and scores spaces on them."""
