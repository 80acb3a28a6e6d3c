"""The file-to-file operations of `permutext index` and `permutext embed-texts`."""

from collections.abc import Sequence

from permutext.errors import InputError
from permutext.io.model_directory import StrPath, lock_directory, validate_target
from permutext.loading import ModelSource
from permutext.retrieval.documents import (
    DocumentId,
    DocumentReader,
    DocumentSource,
    convert_unique_ids,
)
from permutext.retrieval.index import DocumentIndex
from permutext.retrieval.storage import require_index
from permutext.runtime.logging import log
from permutext.space.space import Space
from permutext.tokenization.tokenizer import Tokenizer
from permutext.vector_formats import resolve_export_format


def create_index(
    path: StrPath,
    source: DocumentSource,
    *,
    id_column: str | None,
    model: ModelSource | None,
    tokenizer: Tokenizer | None,
    documents: str | None,
    force: bool,
) -> DocumentIndex:
    """Build an index and save it. `path` is validated before any document is read."""
    validate_target(path, force, for_index=True)
    index = DocumentIndex.build(
        source, id_column=id_column, model=model, tokenizer=tokenizer, documents=documents
    )
    index.save(path, force=force)
    return index


def modify_index(
    path: StrPath,
    source: DocumentSource | None,
    *,
    id_column: str | None,
    replace: bool,
    remove: Sequence[DocumentId],
) -> DocumentIndex:
    """Remove and then add documents in one atomic step, while other writers wait."""
    require_index(path)
    with lock_directory(path):
        index = DocumentIndex.load(path)
        if remove:
            index.remove(remove)
        if source is not None:
            index.add(source, id_column=id_column, replace=replace)
        index.save(path)
    return index


def export_text_vectors(
    path: StrPath,
    space: Space,
    source: DocumentSource,
    *,
    id_column: str | None,
    documents: str | None,
    weighting: str,
    spelling: bool,
    force: bool,
) -> int:
    """Write a vector file that has each document's id as its word. Return the document count."""
    resolve_export_format(path, None, force)
    ids, texts = DocumentReader(documents).read_documents(source, space.tokenizer, id_column, None)
    if not texts:
        raise InputError("The input contains no texts.")
    vectors = space.embed_texts(texts, weighting=weighting, spelling=spelling)
    if zero_count := len(texts) - int(vectors.any(axis=1).sum()):
        log.warning(f"{zero_count:,} text(s) have no known word, so their vectors are zero.")
    Space(convert_unique_ids(ids), vectors).export(path, force=force)
    return len(texts)
