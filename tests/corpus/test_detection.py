"""Ordinary text is never taken for a format, and an ambiguous file names its option."""

import argparse
import inspect

import pytest
from format_writers import SENTENCES, write_tagged

import permutext as pt
from permutext.corpus.records import read_record_text

ORDINARY_TEXTS = {
    "code": inspect.getsource(argparse)[:20_000],
    "identifiers": "user_id order_id created_at\nfirst_name last_name is_active\n" * 20,
    "constants": "".join(f"MAX_{name} MIN_{name}\n" for name in ("SIZE", "AGE", "LEN") * 10),
    "paths": "src/main src/test docs/index lib/util\n" * 20,
    "dates": "".join(f"12/{day} 13/{day}\n" for day in range(1, 30)),
    "item ids": "".join(f"item_{n} item_{n + 3} item_{n % 7}\n" for n in range(50)),
    "log": "".join(f"2026-01-08 10:{n:02}:00 INFO worker {n} done. Next\n" for n in range(50)),
    "epoch log": "".join(f"17000000{n:02}\tjob {n} started again\n" for n in range(50)),
    "levels": "main INFO started\nmain WARN slow\npool ERROR failed\n" * 10,
    "chat log": "[10:01] <ann> coming\n[10:02] <bob> yes --> later\n" * 20,
    "frequencies": "".join(f"{word}\t{len(word)}\n" for word in " ".join(SENTENCES).split()),
    "numbered list": "".join(f"{n}. {text}\n" for n, text in enumerate(SENTENCES, 1)),
    "baskets": "".join(f"{n}\t{n * 7} {n * 11}\n" for n in range(1, 30)),
    "diff": "@@ -1,3 +1,4 @@\n-old line\n+new line\n",
    "about fastText": "Lines have __label__spam or so.\nThen it has text.\nThat is all.\n",
    "about Gutenberg": "Project Gutenberg is a library.\n\nEnd of Project Gutenberg's story.\n",
    "headline": "The US TO act\nNATO IN talks\nThe end\n",
    "markdown": "# Title\n\n<b>Bold</b> text and/or more.\n\n\tindented\tcode\n",
    "one row of numbers": "loss" + " 0.25" * 9 + "\nTraining has finished.\nBye.\n",
    "measurements": "height 1.5 2.5 3.5\nweight 0.5 0.7 0.9\n",
}


@pytest.mark.parametrize("kind", ORDINARY_TEXTS)
def test_ordinary_text_is_read_unchanged(tmp_path, kind):
    (tmp_path / "notes").write_text(ORDINARY_TEXTS[kind], encoding="utf-8", newline="")
    texts = map(read_record_text, pt.read(tmp_path / "notes").iter_records())
    assert list(texts) == [ORDINARY_TEXTS[kind]]


AMBIGUOUS_TEXTS = {
    "numbered": "".join(f"{n % 2}\t{text}\n" for n, text in enumerate(SENTENCES)),
    "tagged": write_tagged(SENTENCES, "_", lambda tag: "Z" + tag),
    "vertical": "".join(
        "".join(f"{word}\tz{len(word)}\n" for word in text.split()) + "\n" for text in SENTENCES
    ),
}


@pytest.mark.parametrize("format", AMBIGUOUS_TEXTS)
def test_the_advice_for_an_ambiguous_file_works(read_sentences, format):
    text = AMBIGUOUS_TEXTS[format]
    with pytest.raises(pt.InputError, match=f"--format {format} .*--format text"):
        read_sentences("data.txt", text)
    expected = read_sentences("clean.txt", "\n".join(SENTENCES))
    assert read_sentences("data.txt", text, format=format) == expected
    assert read_sentences("data.txt", text, format="text") != expected


def test_pretokenized_text_keeps_its_tags(read_sentences):
    text = write_tagged(SENTENCES)
    assert read_sentences("a.txt", text, pt.Tokenizer(pretokenized=True)) == text.splitlines()


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("options", [{}, {"errors": "replace"}, {"encoding": "utf-16"}])
@pytest.mark.parametrize("name", ["a.txt", "a.csv", "film"])
def test_the_advice_for_a_wide_encoding_works(read_sentences, name, options, codec):
    if options.get("encoding") != codec:
        content = "text\nКошка спит на окне.\n".encode(codec)
        with pytest.raises(pt.InputError, match=rf"Pass --encoding {codec}\.$"):
            read_sentences(name, content, **options)
        assert read_sentences(name, content, encoding=codec)[-1] == "кошка спит на окне"
