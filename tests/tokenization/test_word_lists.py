import pytest

import permutext as pt


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "the\nof\nword\n"),
        ("a.txt", "word\nthe\nof"),
        ("a.txt", "\ufeffThe\r\n\r\nOF \r\nword\r\n"),
        ("a.txt", "# A stop list\nthe\nof\nword\n"),
        ("a.txt", "the, of, word"),
        ("a.txt", "the of word\n"),
        ("a.txt", "the 90\nof 50\nword 2\n"),
        ("a.csv", "Word\nthe\nof\nword\n"),
        ("a.csv", "My list;\ncount;word\n9;the\n5;of\n1;word\n"),
        ("a.tsv", "word\tcount\nthe\t9\nof\t5\nword\t1\n"),
    ],
)
def test_stop_list_file_variants_give_the_same_words(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert pt.RandomIndexing(stop_words=tmp_path / name).settings.stop_words == (
        "of",
        "the",
        "word",
    )
