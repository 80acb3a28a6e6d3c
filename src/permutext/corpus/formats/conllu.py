"""CoNLL-U treebanks: words, lemmas, or dependencies as contexts."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain

from permutext.corpus.formats.lines import iter_numbered_lines
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Record, TokenizedDocument
from permutext.errors import InputError
from permutext.io import encoding
from permutext.io.streams import ByteStream
from permutext.runtime.logging import log

ID, FORM, LEMMA, UPOS, HEAD, DEPREL = 0, 1, 2, 3, 6, 7
FIELD_COUNT = 10
_UNIVERSAL_TAGS = frozenset([
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN",
    "SCONJ", "SYM", "VERB", "X",
])  # fmt: skip

Sentence = list[tuple[int, list[str]]]  # the line number and fields of each word


def read_conllu(stream: ByteStream, options: ReadOptions) -> Iterator[Record]:
    """Yield a document for each `# newdoc` (without any, each sentence), or dependency tuples."""
    normalize = lru_cache(1 << 16)(options.rules.normalize)
    field = LEMMA if options.conllu == "lemmas" else FORM
    document: list[list[str]] = []
    has_document_markers, length, missing_lemma_count = False, 0, 0
    for starts_document, sentence in _parse_sentences(stream, options):
        if options.conllu == "dependencies":
            yield from _iter_dependencies(sentence, stream.name, options, normalize)
            continue
        has_document_markers |= starts_document
        if document and (starts_document or not has_document_markers):
            yield TokenizedDocument(document)
            document, length = [], 0
        rows = [row for _, row in sentence if not _is_punctuation(row, options)]
        missing_lemma_count += sum(row[field] == "_" != row[FORM] for row in rows)
        if words := [normalize(row[FORM if row[field] == "_" else field]) for row in rows]:
            document.append(words)
        if (length := length + sum(map(len, words))) > encoding.MAX_RECORD_LENGTH:
            raise encoding.make_record_size_error(stream.name, f"line {sentence[0][0]:,}")
    if document:
        yield TokenizedDocument(document)
    if missing_lemma_count:
        log.warning(
            f"{stream.name}: {missing_lemma_count:,} word(s) have no lemma; their forms were used."
        )


def _is_punctuation(row: list[str], options: ReadOptions) -> bool:
    """CoNLL-X has the same ten columns, but each treebank has its own tags for punctuation."""
    if row[UPOS] == "PUNCT":
        return True
    if options.rules.rules == 1 or row[UPOS] in _UNIVERSAL_TAGS:
        return False
    return row[FORM] in ("-LRB-", "-RRB-") or not any(map(str.isalnum, row[FORM]))


def _parse_sentences(stream: ByteStream, options: ReadOptions) -> Iterator[tuple[bool, Sentence]]:
    """Yield (whether it starts a document, its syntactic words) for each sentence."""
    sentence: Sentence = []
    starts_document = False
    for number, line in chain(iter_numbered_lines(stream, options), [(0, "")]):
        if line.startswith("#"):
            starts_document |= line[1:].lstrip().startswith("newdoc")
        elif not line.strip():
            if sentence:
                yield starts_document, sentence
                sentence, starts_document = [], False
        elif len(row := line.split("\t")) != FIELD_COUNT:
            raise InputError(
                f"{stream.name}, line {number:,}: CoNLL-U has {FIELD_COUNT} tab-separated fields, "
                f"not {len(row)}."
            )
        elif row[ID] == str(len(sentence) + 1):
            sentence.append((number, row))
        elif "-" not in row[ID] and "." not in row[ID]:  # a multiword token or an empty node
            raise InputError(
                f"{stream.name}, line {number:,}: expected word {len(sentence) + 1} of the "
                f"sentence, not {row[ID][:20]!r}."
            )


def _iter_dependencies(
    sentence: Sentence, name: str, options: ReadOptions, normalize: Callable[[str], str]
) -> Iterator[Record]:
    """Yield (head, "relation/dependent", 1) and (dependent, "relation⁻¹/head", 1) for each arc."""
    rows = {row[ID]: row for _, row in sentence}
    for number, row in sentence:
        if row[HEAD] == "0" or _is_punctuation(row, options):
            continue
        if row[HEAD] not in rows:
            raise InputError(
                f"{name}, line {number:,}: the head {row[HEAD][:20]!r} is not a word of the "
                "sentence. Dependencies require a parsed file."
            )
        if not _is_punctuation(rows[row[HEAD]], options):
            word, head = normalize(row[FORM]), normalize(rows[row[HEAD]][FORM])
            yield head, f"{row[DEPREL]}/{word}", 1
            yield word, f"{row[DEPREL]}⁻¹/{head}", 1
