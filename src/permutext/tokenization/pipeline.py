"""Tokenize chunks in parallel, each into a word table and an array of ids."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain, islice

import numpy as np

from permutext.corpus.records import Record
from permutext.errors import SettingError
from permutext.io.encoding import report_replaced_bytes
from permutext.runtime.limits import get_available_memory, get_thread_count
from permutext.runtime.logging import log
from permutext.runtime.parallel import parallel_map
from permutext.state.ragged_bytes import RaggedBytes
from permutext.state.word_table import WordTable
from permutext.tokenization.character_classes import ScanMode, get_class_table
from permutext.tokenization.chunking import Chunk, Chunker
from permutext.tokenization.config import AUTO_PHRASES, MAX_WORD_LENGTH, TokenizerConfig
from permutext.tokenization.id_table import KeyToIdTable
from permutext.tokenization.normalization import hash_words, normalize_words, unescape_words
from permutext.tokenization.phrases import DROPPED, PhraseMatcher
from permutext.tokenization.scanner import DOCUMENT_END, scan_tokens

CHUNK_BYTES = 1 << 22
LANGUAGE_SAMPLE_WORDS, MIN_LANGUAGE_TOKENS = 2000, 50
MIN_DOTLESS_I_RATE = 0.12  # The letter ı per distinct word; Turkish has several times as many.


@dataclass(frozen=True, eq=False)
class TokenizedChunk:
    """The tokens of a chunk. `words` may contain duplicates, and words that do not occur."""

    words: WordTable
    ids: np.ndarray  # int32: indices into `words`, and negative boundary markers
    overlong_count: int = 0  # tokens skipped for exceeding MAX_WORD_LENGTH
    unspaced_count: int = 0  # tokens that are single letters of a script without spaces
    replaced_bytes: Counter[str] = field(default_factory=Counter)  # invalid bytes, by input
    is_normalized: bool = True  # False for tokens that are used verbatim
    starts: np.ndarray | None = None  # int32 byte offsets in the chunk, parallel to `ids`
    stops: np.ndarray | None = None

    @cached_property
    def token_count(self) -> int:
        """The number of `ids` that are not markers."""
        return int(np.count_nonzero(self.ids >= 0))


def tokenize_records(
    records: Iterable[Record | Chunk], config: TokenizerConfig
) -> Iterator[TokenizedChunk]:
    """Yield the tokens of `records`, in order."""
    return tokenize_chunks(split_into_chunks(records, config), config)


def split_into_chunks(
    records: Iterable[Record | Chunk], config: TokenizerConfig
) -> Iterator[Chunk]:
    """Yield chunks small enough for each thread to hold several within the memory limit."""
    budget_bytes = get_available_memory() // (160 * get_thread_count())
    return Chunker(config, min(CHUNK_BYTES, max(budget_bytes, 1 << 16))).iter_chunks(records)


def tokenize_chunks(
    chunks: Iterable[Chunk], config: TokenizerConfig, splits_clauses: bool = False
) -> Iterator[TokenizedChunk]:
    """Yield the tokens of `chunks` in order, then log warnings about what was skipped."""
    chunks = iter(chunks)
    first_chunks = list(islice(chunks, 2))
    for chunk in first_chunks:
        get_class_table(chunk.mode, config.rules)  # Build the table once, not in every thread.
    # `parallel_map` starts no threads for a list of one item.
    all_chunks = first_chunks if len(first_chunks) < 2 else chain(first_chunks, chunks)
    token_count, overlong_count, unspaced_count, replaced_bytes = 0, 0, 0, Counter[str]()
    checks_turkish = config.rules > 1 and not (config.language or config.keep_case)
    word_count = dotless_i_count = 0
    for tokenized in parallel_map(
        lambda chunk: tokenize_chunk(chunk, config, splits_clauses=splits_clauses), all_chunks
    ):
        token_count += len(tokenized.ids)
        overlong_count += tokenized.overlong_count
        unspaced_count += tokenized.unspaced_count
        replaced_bytes.update(tokenized.replaced_bytes)
        if checks_turkish and tokenized.is_normalized:
            sample = tokenized.words.text.offsets[: LANGUAGE_SAMPLE_WORDS + 1]
            word_count += len(sample) - 1
            dotless_i_count += tokenized.words.text.data[: sample[-1]].tobytes().count("ı".encode())
        yield tokenized
    for name, count in replaced_bytes.items():
        report_replaced_bytes(name, count, "utf-8")
    if overlong_count:
        log.warning(
            f"Skipped {overlong_count:,} token(s) of more than {MAX_WORD_LENGTH} characters."
        )
    if unspaced_count > max(token_count / 10, 1000):
        log.warning(
            "Chinese, Japanese or Thai text was split into single characters. For dictionary "
            "words, pass --segmenter icu."
        )
    if token_count >= MIN_LANGUAGE_TOKENS and dotless_i_count > MIN_DOTLESS_I_RATE * word_count:
        log.warning(
            "This text looks Turkish, and I was lowercased to i, not to ı. Pass --language tr "
            "(language='tr'), or the code of its actual language."
        )


def tokenize_chunk(
    chunk: Chunk, config: TokenizerConfig, with_spans: bool = False, splits_clauses: bool = False
) -> TokenizedChunk:
    """Scan one chunk, normalize its distinct words, join phrases and remove excluded tokens.

    With `with_spans`, the result includes each token's byte offsets in `chunk.data`. With
    `splits_clauses`, punctuation between words also produces SENTENCE_END.
    """
    # Building the matcher runs the scanner, which would overwrite the buffers of `scan`.
    phrase_matcher = _get_phrase_matcher(config) if config.phrases else None
    data = np.frombuffer(chunk.data, np.uint8)
    scan = scan_tokens(data, chunk.mode, config, splits_clauses)
    invalid = scan.invalid_offsets
    invalid = invalid[(chunk.start <= invalid) & (invalid < chunk.stop)]
    replaced_bytes = Counter(map(chunk.locate_decode_error, map(int, invalid)))

    ids, first_positions = KeyToIdTable(min(len(scan.keys), 1 << 16) // 2).assign_ids(scan.keys)
    starts, stops = scan.starts[first_positions], scan.stops[first_positions]
    spellings = RaggedBytes.from_spans(data, starts, stops + 1)
    spellings.data[spellings.offsets[1:] - 1] = 0
    if chunk.mode is ScanMode.RAW and (spellings.data == ord("&")).any():
        spellings = unescape_words(spellings)
    if is_normalized := chunk.mode in (ScanMode.RAW, ScanMode.SEGMENTED):
        spellings = normalize_words(spellings, config)
    words = hash_words(spellings)
    if phrase_matcher:
        matches_spelling = is_normalized or config.rules == 1
        match_keys = (
            words if matches_spelling else hash_words(normalize_words(spellings, config))
        ).keys
        words = phrase_matcher.join_phrases(words, match_keys, ids)

    first, last = np.searchsorted(scan.starts, np.array([chunk.start, chunk.stop], np.int32))
    selection: slice | np.ndarray = slice(first, last)
    overlong_count = 0
    is_overlong, is_excluded = _find_excluded_words(words, config)
    if config.phrases or is_excluded.any():
        # Markers are negative, so they index these tables from the end.
        if is_overlong.any():
            overlong_count = int(np.append(is_overlong, [False] * -DROPPED)[ids[selection]].sum())
        selection = np.append(~is_excluded, [False, True, True])[ids]
        selection[:first] = selection[last:] = False
    tokenized = TokenizedChunk(
        words, ids[selection], overlong_count, scan.unspaced_count, replaced_bytes, is_normalized
    )
    if not with_spans:
        return tokenized
    stops, positions = scan.stops.copy(), np.flatnonzero(ids != DROPPED)
    stops[positions] = stops[np.append(positions, len(ids))[1:] - 1]  # A phrase spans its words.
    return replace(tokenized, starts=scan.starts[selection].copy(), stops=stops[selection])


def _find_excluded_words(
    words: WordTable, config: TokenizerConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the overlong words, and of the words excluded for any reason."""
    byte_lengths = np.diff(words.text.offsets) - 1
    is_overlong = byte_lengths > MAX_WORD_LENGTH
    if is_overlong.any():
        candidates = words.take(np.flatnonzero(is_overlong)).to_strings()
        is_overlong[is_overlong] = [len(word) > MAX_WORD_LENGTH for word in candidates]
    is_excluded = is_overlong | (byte_lengths == 0)
    if not config.numbers:
        first_bytes = words.text.data[words.text.offsets[:-1]]
        indices = np.flatnonzero((first_bytes < ord("A")) | (first_bytes > 127))
        is_excluded[indices] |= np.array([*map(_is_number, words.take(indices).to_strings())], bool)
    return is_overlong, is_excluded


def _is_number(word: str) -> bool:
    return not any(map(str.isalpha, word)) and any(map(str.isnumeric, word))


@lru_cache(maxsize=4)
def _get_phrase_matcher(config: TokenizerConfig) -> PhraseMatcher:
    """Match each phrase as the tokenizer splits it, and as white space splits it."""
    if config.phrases == AUTO_PHRASES:
        raise SettingError(
            "phrases='auto' applies only when a model is trained. Pass the result of "
            "pt.find_phrases, or the file that `permutext phrases` writes."
        )
    phrases, word_config = config.phrases, replace(config, phrases=(), numbers=True)
    if config.rules == 1:
        sequences = [*iter_sentences(phrases, word_config), *map(str.split, phrases)]
        return PhraseMatcher([(" ".join(words), words) for words in sequences])
    token_lists: list[list[str]] = [[]]
    for chunk in tokenize_records(phrases, replace(word_config, documents="file")):
        words = chunk.words.to_strings()
        for word_id in chunk.ids.tolist():
            if word_id >= 0:
                token_lists[-1].append(words[word_id])
            elif word_id == DOCUMENT_END:
                token_lists.append([])
    tokenized = zip(phrases, token_lists, strict=False)
    return PhraseMatcher([*tokenized, *((phrase, phrase.split()) for phrase in phrases)])


def iter_sentences(records: Iterable[Record], config: TokenizerConfig) -> Iterator[list[str]]:
    """Yield the sentences of `records`, each a list of words."""
    sentence: list[str] = []
    for chunk in tokenize_records(records, config):
        words = chunk.words.to_strings()
        for word_id in chunk.ids.tolist():
            if word_id >= 0:
                sentence.append(words[word_id])
            elif sentence:
                yield sentence
                sentence = []
