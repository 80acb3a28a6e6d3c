"""Parquet: one record on each row."""

from collections.abc import Iterator
from typing import IO

from permutext.corpus.formats.columns import (
    RowValues,
    build_records,
    find_metadata_columns,
    find_text_column,
)
from permutext.corpus.options import ReadOptions
from permutext.corpus.records import Document, Record
from permutext.errors import InputError, import_extra
from permutext.io.streams import ByteStream, make_corrupt_file_error, open_seekable

_BATCH_ROWS = 1024


def read_parquet(stream: ByteStream, options: ReadOptions) -> Iterator[Record | Document]:
    """Yield a record for each row. Only the selected columns are read."""
    with open_seekable(stream) as file:
        yield from build_records(
            _iter_rows(file, stream.name, options), stream.name, "row", options
        )


def _iter_rows(file: IO[bytes], name: str, options: ReadOptions) -> Iterator[RowValues]:
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    row_number = 1
    try:
        reader = parquet.ParquetFile(
            file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        )
        columns = [column for column in reader.schema_arrow.names if column[:8] != "__index_"]
        text_column = columns[find_text_column(columns, name, options)]
        metadata_columns = [columns[i] for i in find_metadata_columns(columns, name, options)]
        selected = [*{text_column, *metadata_columns}]
        for batch in reader.iter_batches(_BATCH_ROWS, columns=selected, use_threads=False):
            array = batch[text_column]
            if arrow.types.is_binary(array.type):  # older writers do not annotate their strings
                array = array.cast(arrow.string())
            texts = array.to_pylist()
            values = [texts if c == text_column else batch[c].to_pylist() for c in metadata_columns]
            metadata = list(zip(*values, strict=True)) or [()] * len(texts)
            yield from zip(range(row_number, row_number + len(texts)), texts, metadata, strict=True)
            row_number += len(texts)
    except InputError:
        raise
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise make_corrupt_file_error(name, f"at or after row {row_number:,}", error) from error
