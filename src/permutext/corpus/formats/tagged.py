"""Text in which each word has a part-of-speech tag: word/TAG, word_TAG or word|TAG."""

import re
from collections.abc import Iterator

from permutext.corpus.detection import make_ambiguity_error, read_sample
from permutext.corpus.formats.lines import iter_line_blocks, make_text_stream
from permutext.corpus.formats.pos_tags import has_known_tags
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record
from permutext.io.streams import ByteStream

_TAG_PATTERNS = {
    "/": re.compile(r"/[^\s/]++(?!/)"),
    "_": re.compile(r"_[^\s_]++(?!_)"),
    "|": re.compile(r"\|\S++"),  # Moses and C&C put several factors after a word.
}
_SAMPLE_TOKEN_COUNT = 2000


def _split_sample(sample: str) -> tuple[str, list[str]]:
    """Return the separator of words and tags, and the tokens of the sample."""
    tokens = sample.split(maxsplit=_SAMPLE_TOKEN_COUNT)[:_SAMPLE_TOKEN_COUNT]
    tokens = [token for token in tokens if token.strip("[]=")]  # the Treebank's chunk marks
    return max(_TAG_PATTERNS, key=lambda mark: sum(mark in token for token in tokens)), tokens


def is_tagged(sample: str, name: str, options: ReadOptions) -> bool:
    """Return whether nearly every token ends in a tag. Pretokenized text keeps its tags."""
    if options.rules.pretokenized or 2 * max(map(sample.count, _TAG_PATTERNS)) < sample.count(" "):
        return False
    separator, tokens = _split_sample(sample)
    pairs = [(word, tag) for word, _, tag in (t.rpartition(separator) for t in tokens) if word]
    if len(pairs) < max(0.9 * len(tokens), 3):
        return False
    if separator == "|":
        if len(tokens) < 2 * len(sample.strip().split("\n", len(tokens))):
            return False  # a table, whose rows have no spaces
        factors = zip(*(token.split("|")[1:] for token in tokens if "|" in token), strict=False)
        if any(has_known_tags(values, 3) for values in factors):
            return True
    tags = [tag for _, tag in pairs]
    if separator == "/":  # The Brown corpus has lowercase tags, with suffixes such as -tl.
        is_chinese = 2 * sum(word[0] >= "\u3000" for word, _ in pairs) > len(pairs)
        if is_chinese and has_known_tags(tags, 3, is_chinese=True):
            return True
        tags = [tag if tag[1:2] == "-" else tag.upper().partition("-")[0] for tag in tags]
    if has_known_tags(tags, 3):
        return True
    is_uppercase = sum(tag.isupper() and len(tag) <= 12 for _, tag in pairs) >= 0.75 * len(pairs)
    has_few_tags = 3 <= len(set(tags)) <= min(len(tags) / 5, len({word for word, _ in pairs}))
    has_words = 2 * sum(word.isalpha() and not word.isupper() for word, _ in pairs) > len(pairs)
    if is_uppercase and has_few_tags and has_words:
        evidence = f"its words end in what may be tags, as in {tokens[0][:40]!r}"
        raise make_ambiguity_error(name, evidence, "tagged")
    return False


def read_tagged(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield the file as one text, without its tags."""
    sample = read_sample(stream, options)
    tag_pattern = _TAG_PATTERNS[_split_sample(sample)[0]]
    blocks: Iterator[str] = (
        tag_pattern.sub("", block) for block in iter_line_blocks(stream, options)
    )
    if "\n[ " in sample and "\n=====" in "\n" + sample:
        blocks = _join_chunks(blocks)
    yield make_text_stream(stream.name, blocks)


def _join_chunks(blocks: Iterator[str]) -> Iterator[str]:
    """The Penn Treebank's .pos files have a chunk on each line, and rules between paragraphs."""
    for block in blocks:
        lines = filter(None, (line.strip("[] ") for line in block.split("\n")))
        yield "".join("\n\n" if line.startswith("=====") else line + " " for line in lines)
