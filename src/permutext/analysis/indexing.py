"""One pass over a corpus, which stores its tokens and text in memory-mapped temporary files."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from permutext.analysis.concordance import RecordOrigin, SourceText
from permutext.analysis.tokenized_corpus import SCAN_BLOCK_TOKENS, TokenizedCorpus
from permutext.corpus.reader import Corpus
from permutext.corpus.records import Record, TextStream
from permutext.models.counting import EmptyCorpusError
from permutext.runtime.parallel import parallel_for, parallel_map, split_range
from permutext.runtime.progress import track_progress
from permutext.tokenization.chunking import Chunk
from permutext.tokenization.corpus_ids import CorpusIdTable
from permutext.tokenization.id_table import remap_ids
from permutext.tokenization.pipeline import TokenizedChunk, split_into_chunks, tokenize_chunk
from permutext.tokenization.scanner import DOCUMENT_END
from permutext.tokenization.tokenizer import Tokenizer


class CorpusIndex(NamedTuple):
    """The tokens of a corpus, and the text that they came from."""

    tokens: TokenizedCorpus
    text: SourceText


def index_corpus(corpus: Corpus, tokenizer: Tokenizer) -> CorpusIndex:
    """Read and tokenize `corpus`. The temporary files are deleted with the result."""
    origins: list[RecordOrigin] = []

    def iter_records() -> Iterator[Record]:
        for document in corpus.iter_documents(tokenizer):
            content, first_line = document.content, None
            if isinstance(content, TextStream) and not (
                content.is_extracted or tokenizer.segmenter
            ):
                first_line = content.line
            origins.append(RecordOrigin(document.source, document.line, first_line))
            yield content

    def tokenize(chunk: Chunk) -> tuple[Chunk, TokenizedChunk]:
        return chunk, tokenize_chunk(chunk, tokenizer, with_spans=True)

    with (
        TemporaryFile() as id_file,
        TemporaryFile() as span_file,
        TemporaryFile() as text_file,
        track_progress("Indexing", corpus.size) as advance,
    ):
        writer, read_position = _IndexWriter(id_file, span_file, text_file), 0
        for chunk, tokenized in parallel_map(
            tokenize, split_into_chunks(iter_records(), tokenizer)
        ):
            writer.add_chunk(chunk, tokenized)
            advance(corpus.position - read_position)
            read_position = corpus.position
        return writer.finish_index(origins)


class _IndexWriter:
    def __init__(self, id_file: IO[bytes], span_file: IO[bytes], text_file: IO[bytes]) -> None:
        self._id_file, self._span_file, self._text_file = id_file, span_file, text_file
        self._id_table = CorpusIdTable()
        self._record_offsets = [np.zeros(1, np.int64)]
        self._chunk_positions, self._chunk_byte_offsets = [0], [0]

    def add_chunk(self, chunk: Chunk, tokenized: TokenizedChunk) -> None:
        assert tokenized.starts is not None and tokenized.stops is not None
        position, ids = self._chunk_positions[-1], self._id_table.remap_chunk(tokenized)
        data = np.frombuffer(chunk.data, np.uint8)
        # The marker that ends a record is the one at a NUL.
        markers = np.flatnonzero(ids == DOCUMENT_END)
        self._record_offsets.append(position + 1 + markers[data[tokenized.starts[markers]] == 0])
        spans = np.column_stack([tokenized.starts, tokenized.stops]).astype(np.int32, copy=False)
        spans -= chunk.start
        self._id_file.write(ids.data)
        self._span_file.write(spans.data)
        self._text_file.write(data[chunk.start : chunk.stop].data)
        self._chunk_positions.append(position + len(ids))
        self._chunk_byte_offsets.append(self._chunk_byte_offsets[-1] + chunk.stop - chunk.start)

    def finish_index(self, origins: list[RecordOrigin]) -> CorpusIndex:
        words = self._id_table.build_word_table()
        if not len(words):
            raise EmptyCorpusError
        ids, order = _map_file(self._id_file, np.int32), np.argsort(words.keys)
        sorted_ids = np.argsort(order).astype(np.int32)
        parallel_for(
            lambda span: remap_ids(ids[span], sorted_ids, ids[span]),
            split_range(len(ids), SCAN_BLOCK_TOKENS),
        )
        tokens = TokenizedCorpus(words.take(order), ids, np.concatenate(self._record_offsets))
        assert len(tokens.record_offsets) == len(origins) + 1
        text = SourceText(
            _map_file(self._text_file, np.uint8),
            _map_file(self._span_file, np.int32).reshape(-1, 2),
            np.array(self._chunk_positions),
            np.array(self._chunk_byte_offsets),
            origins,
        )
        return CorpusIndex(tokens, text)


def _map_file(file: IO[bytes], dtype: DTypeLike) -> np.ndarray:
    file.flush()
    return np.asarray(np.memmap(file, dtype, "r+"))
