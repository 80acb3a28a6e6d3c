"""The vector formats. To add one, define a `VectorFormat` in a new module and list it here."""

from permutext.vector_formats import (
    delimited,
    int8,
    npz,
    projector,
    r_table,
    semantic_vectors,
    sspace,
    word2vec,
)

# A file is read by the first format that detects it.
FORMATS = (
    npz.NPZ,
    int8.INT8,
    sspace.SSPACE,
    semantic_vectors.TEXT,
    semantic_vectors.BINARY,
    word2vec.TEXT,
    word2vec.BINARY,
    r_table.R_TABLE,
    word2vec.GLOVE,
    delimited.CSV,
    projector.PROJECTOR,
)

EXPORT_FORMATS = {format.name: format for format in FORMATS if format.write}
FORMAT_BY_SUFFIX = {format.suffix: format.name for format in FORMATS if format.suffix}
