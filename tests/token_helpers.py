"""Inputs and helpers that the tokenization tests share."""

import io

from hypothesis import strategies as st

import permutext as pt
from permutext.corpus.records import TextStream
from permutext.tokenization import chunking
from permutext.tokenization.pipeline import tokenize_chunk
from permutext.tokenization.scanner import DOCUMENT_END

FRAGMENTS = [
    *"aAbZéÉßİжЖ1²٣ .,.!?…'’ʼ_-/\")»\n\r\t\xa0",
    *"\xad\u200b\u200d\ufeff\u0301\u093c。।中文のがカーก\u0e49한😀",
    *[" ", " ", "\r\n", "\n\n", "Mr", "dr", "U.S", "e.g", "3.14", "word", "elevenchars", "कि"],
]
# Fragments of everything that only version 2 of the rules recognizes.
MARKUP_FRAGMENTS = [
    *"<>&;#@+=:[]|׳״צ\u200cن👍🏽🇫ςΣ",
    *["&amp;", "&#39;", "&eacute;", "&lt;", "amp;", "<br", "</b>", "<a x=", "<!--", "-->", "<unk>"],
    *["http://", "www.", ".com", "l'", "c++", "[UNK]", " ไป ", "โรงเรียน"],
]

TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join) | st.text(
    st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=30
)


def scan_documents(records, chunk_bytes=1 << 20, **settings):
    tokenizer, result = pt.Tokenizer(**settings), [[[]]]
    for chunk in chunking.Chunker(tokenizer, chunk_bytes).iter_chunks(records):
        tokenized = tokenize_chunk(chunk, tokenizer)
        words = tokenized.words.to_strings()
        for index in tokenized.ids:
            if index >= 0:
                result[-1][-1].append(words[index])
            elif index == DOCUMENT_END:
                result.append([[]])
            else:
                result[-1].append([])
    return [
        sentences for document in result if (sentences := [words for words in document if words])
    ]


def make_stream(data, errors="strict"):
    return TextStream("some.txt", io.BytesIO(data), "utf-8", errors)


def format_sentences(text, **settings):
    return "|".join(map(" ".join, pt.Tokenizer(**settings).sentences(text)))
