import pytest

import permutext as pt
from permutext.tokenization.pipeline import iter_sentences


@pytest.fixture
def read_sentences(tmp_path):
    """A function that writes a file and returns its sentences as a model sees them."""

    def write_and_tokenize(name, content, tokenizer=None, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        tokenizer = tokenizer or pt.Tokenizer()
        records = pt.read(tmp_path / name, **options).iter_records(tokenizer)
        return [" ".join(words) for words in iter_sentences(records, tokenizer)]

    return write_and_tokenize
