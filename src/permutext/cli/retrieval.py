"""Commands that embed, index and search documents."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from permutext.cli.input_options import DEFAULT_INPUT_OPTIONS, InputOptions, Inputs
from permutext.cli.model_options import (
    DEFAULT_TEXT_OPTIONS,
    Flag,
    Force,
    TextOptions,
)
from permutext.cli.output import JsonFlag, print_table
from permutext.cli.queries import Count
from permutext.cli.space_options import DEFAULT_SPACE_OPTIONS, ModelPath, SpaceOptionGroup
from permutext.errors import SettingError
from permutext.results import Table
from permutext.runtime.limits import limits
from permutext.runtime.logging import log


def run_embed_texts(
    model: ModelPath,
    /,
    *inputs: Inputs,
    output: Annotated[Path, Parameter(name=["-o", "--output"])],
    id_column: str | None = None,
    documents: str | None = None,
    text_weights: str = "frequency",
    text_spelling: Flag = False,
    frequencies: Path | None = None,
    force: Force = False,
    reading: InputOptions = DEFAULT_INPUT_OPTIONS,
    options: SpaceOptionGroup = DEFAULT_SPACE_OPTIONS,
) -> None:
    """Write a vector for each document, under its id.

    Documents and ids are those of `permutext index`.

    Parameters
    ----------
    output
        The vector file, in any format of `permutext export`, such as .csv or .npz.
    id_column
        The column that holds the ids.
    documents
        What a document of a text file is: file, paragraph or line.
    text_weights
        Weight words by inverse frequency (frequency), or all alike (sum).
    text_spelling
        Also match unknown words and similar spellings, as for finding paraphrases.
    frequencies
        A table of words and counts, for vectors that have no counts.
    """
    from permutext.retrieval.files import export_text_vectors
    from permutext.workbench.inputs import read_frequencies

    space = options.load_space(model)
    count = export_text_vectors(
        output,
        space.with_counts(read_frequencies(frequencies, reading.encoding))
        if frequencies
        else space,
        reading.read(*inputs),
        id_column=id_column,
        documents=documents,
        weighting=text_weights,
        spelling=text_spelling,
        force=force,
    )
    log.info(f"Wrote {count:,} vector(s) to {output}.")


def run_index(
    *inputs: Inputs,
    output: Annotated[Path, Parameter(name=["-o", "--output"])],
    id_column: str | None = None,
    model: Path | None = None,
    add: Flag = False,
    replace: Flag = False,
    remove: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = (),
    threads: int | None = None,
    force: Force = False,
    text: TextOptions = DEFAULT_TEXT_OPTIONS,
    reading: InputOptions = DEFAULT_INPUT_OPTIONS,
) -> None:
    """Build a search index of documents, or change one.

    A document is a row of a table, or a text file. A single text file is split at blank lines, or
    else at lines, unless --documents is given.

    Parameters
    ----------
    output
        The index directory.
    id_column
        The column that holds the ids. By default a file's id is its name, and rows are numbered
        from 0.
    model
        A model or vector file to use, in place of vectors learned from the documents.
    add
        Add the inputs to the existing index.
    replace
        Like --add, but replace documents that have the same id.
    remove
        Ids of documents to remove from the existing index.
    threads
        The number of threads; by default one for each core.
    """
    from permutext.retrieval.files import create_index, modify_index
    from permutext.tokenization.tokenizer import Tokenizer

    settings = text.get_provided()
    source = reading.read(*inputs) if inputs or add or replace or not remove else None
    with limits(threads):
        if source is None or add or replace or remove:
            if model or settings or force:
                raise SettingError(
                    "--model, --force and tokenizer options apply only to a new index, not with "
                    "--add, --replace or --remove."
                )
            index = modify_index(
                output, source, id_column=id_column, replace=replace, remove=remove
            )
        else:
            documents = settings.pop("documents", None)
            index = create_index(
                output,
                source,
                id_column=id_column,
                model=model,
                tokenizer=Tokenizer(**settings) if settings else None,
                documents=documents,
                force=force,
            )
    log.info(f"{output} holds {len(index):,} document(s).")


def run_search(
    index: Path,
    /,
    *queries: str,
    like: str | None = None,
    n: Count = 10,
    exact: Flag = False,
    json: JsonFlag = False,
) -> None:
    """List the documents of an index that best match a query.

    Parameters
    ----------
    index
        A directory written by `permutext index`.
    queries
        Query texts. Quote a query of several words.
    like
        In place of a query, the id of a document to find similar ones to.
    exact
        Score every document of a large index, not only likely candidates.
    """
    from permutext.retrieval.excerpts import select_excerpt
    from permutext.retrieval.index import DocumentIndex

    if bool(queries) == (like is not None):
        raise SettingError("Give either a query or --like ID.")
    documents = DocumentIndex.load(index)
    tables = (
        documents.search_many(queries, n, exact=exact)
        if like is None
        else [documents.find_similar(like, n, exact=exact)]
    )
    if not all(tables):
        log.warning("A query has no results, since none of its words is in the index.")
    if sys.stdout.isatty() and not json:  # A pipe and JSON get the full text.
        for query, table in zip(queries or [""], tables, strict=True):
            words = documents.space.tokenizer.words(query)
            table[:] = [row._replace(text=select_excerpt(row.text, words)) for row in table]
    if len(tables) == 1:
        print_table(tables[0], json)
    else:
        rows = [
            (query, *row) for query, table in zip(queries, tables, strict=True) for row in table
        ]
        print_table(Table(rows, ["query", *tables[0].columns]), json)
