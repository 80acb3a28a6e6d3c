"""Checks for inputs that can be read, but from which a model would learn nothing useful."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain

from permutext.corpus.detection import format_file_list
from permutext.corpus.options import TextRules
from permutext.corpus.records import Document, Record, TextStream, TokenizedDocument
from permutext.corpus.wrap_detection import ends_sentence
from permutext.errors import InputError
from permutext.io.streams import HEAD_BYTES, ByteStream
from permutext.runtime.logging import log

MAX_SAMPLE_SIZE = 5000  # records, or tokens
MIN_SINGLE_WORD_TEXTS, MIN_SENTENCE_TOKENS, MIN_CHARACTER_TOKENS = 50, 8, 100
MIN_SHARE = 0.9

_TOKEN_CHARACTER = re.compile(r"[^\W_]|[\u2600-\u27bf\U0001f300-\U0001faff]")
# Scripts from Thai on may be written without spaces, so one run can be a sentence.
_SINGLE_WORD = re.compile(r"\W*[^\s,;/|\u0e00-\u1dff\u2e80-\uabff]{0,40}\W*")


def validate_shape(records: Iterator[Record], rules: TextRules) -> Iterator[Record]:
    """Yield Python values, and raise `InputError` once a large sample has the wrong shape."""
    texts: list[str] = []
    token_lists: list[list[str]] = []
    sample_size = 0
    for record in records:
        if type(record) is str:
            texts.append(record[:100])
            sample_size += 1
        elif type(record) is list:
            token_lists.append(record[:MAX_SAMPLE_SIZE])
            sample_size += len(record)
        else:
            sample_size += 1
        if sample_size >= MAX_SAMPLE_SIZE:
            _validate_sample(texts, token_lists, rules)
            yield record
            yield from records
            return
        yield record
    if sample_size >= MIN_SENTENCE_TOKENS:
        _validate_sample(texts, token_lists, rules)


def _validate_sample(texts: list[str], token_lists: list[list[str]], rules: TextRules) -> None:
    if len(texts) > len(token_lists):
        if (
            len(texts) >= MIN_SINGLE_WORD_TEXTS
            and not rules.segmenter
            and all(len(text.split()) < 2 for text in texts)
            and sum(map(bool, map(_SINGLE_WORD.fullmatch, texts))) >= MIN_SHARE * len(texts)
        ):
            raise InputError(
                f"Each of the first {len(texts):,} texts is a single word, such as {texts[0]!r}, "
                "so no word has a context. Pass the words of one text as one list, "
                "update([words]), or pass whole texts, update([text])."
            )
        return
    tokens = list(chain.from_iterable(token_lists))
    if len(tokens) < MIN_SENTENCE_TOKENS:
        return
    is_each_alone = len(tokens) == len(token_lists)
    # Product names are long too, but they recur and share their lists.
    min_spaces = 2 if is_each_alone else 5
    sentence_count = sum(token.count(" ") >= min_spaces for token in tokens)
    punctuated_count = sum(token.count(" ") >= 2 and ends_sentence(token) for token in tokens)
    has_sentences = sentence_count >= (0.5 if is_each_alone else MIN_SHARE) * len(tokens)
    if (has_sentences or 2 * punctuated_count > len(tokens)) and (
        is_each_alone or len(set(tokens)) > len(tokens) / 2
    ):
        raise InputError(
            f"The lists contain whole sentences, such as {max(tokens[:9], key=len)!r:.60}, and are "
            "not tokenized. Pass the texts themselves: update([text for row in rows for text in "
            "row]). If these strings are item names, use pt.preset('items')."
        )
    if is_each_alone and len(tokens) >= MIN_SINGLE_WORD_TEXTS:
        raise InputError(
            f"Each of the first {len(tokens):,} lists has one token, such as {tokens[0]!r:.60}, so "
            "no word has a context. Pass one list for each text, update([words]), or pass the "
            "texts as strings, update([row[0] for row in rows])."
        )
    if len(tokens) >= MIN_CHARACTER_TOKENS and all(len(token) == 1 for token in tokens):
        ideograph_count = sum(unicodedata.east_asian_width(token) == "W" for token in tokens)
        if tokens.count(" ") > len(tokens) / 20 and ideograph_count < len(tokens) / 10:
            raise InputError(
                "Every token is one character, spaces included, as in list(text). Pass the texts "
                "as strings, update(texts), or as words, update([text.split() for text in texts])."
            )


def watch_for_tokens(
    records: Iterator[Record | Document], name: str, empty_names: list[str]
) -> Iterator[Record | Document]:
    """Yield the records of the file `name`, and append it to `empty_names` if none has a token."""
    for record in records:
        has_tokens = _has_tokens(record)
        yield record
        if has_tokens:
            yield from records
            return
    empty_names.append(name)


def _has_tokens(record: Record | Document) -> bool:
    """Return False if a record certainly gives no token. This consumes no stream."""
    if isinstance(record, Document):
        record = record.content
    if isinstance(record, TextStream):
        stream = record.stream
        if record.byte or not isinstance(stream, ByteStream) or stream.is_live:
            return True
        if len(head := stream.peek_head()) == HEAD_BYTES:
            return True
        record = head.decode(record.encoding, "ignore")
    if isinstance(record, TokenizedDocument):
        return any(record.sentences)
    return bool(_TOKEN_CHARACTER.search(record) if isinstance(record, str) else record)


def report_empty_files(names: list[str]) -> None:
    """Log one warning that names the files that gave no tokens."""
    if names:
        log.warning(f"No words were found in {format_file_list(names)}.")
