"""A directory for TensorBoard's embedding projector (`tensorboard --logdir`)."""

from typing import IO

from permutext.io.tables import escape_formula
from permutext.vector_formats.base import VectorFormat, WordVectors
from permutext.vector_formats.escaping import reject_words, replace_separators
from permutext.vector_formats.rows import format_lines


def _write_config(data: WordVectors, stream: IO[bytes]) -> None:
    stream.write(b'embeddings {\n  tensor_path: "vectors.tsv"\n  metadata_path: "words.tsv"\n}\n')


def _write_words(data: WordVectors, stream: IO[bytes]) -> None:
    words = replace_separators(data.words, "\t\n\r", "The projector")
    reject_words(words, r"\A\s*\Z", "The projector")  # it skips blank lines
    stream.write("".join(f"{escape_formula(word)}\n" for word in words).encode())


def _write_values(data: WordVectors, stream: IO[bytes]) -> None:
    stream.writelines(format_lines(data, [b""] * len(data.words), b"\t"))


PROJECTOR = VectorFormat(
    "projector",
    write={
        "projector_config.pbtxt": _write_config,
        "words.tsv": _write_words,
        "vectors.tsv": _write_values,
    },
)
