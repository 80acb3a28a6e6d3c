"""Reading and writing other tools' word vector files, as words and arrays."""

from permutext.vector_formats.base import WordVectors
from permutext.vector_formats.reader import read_vectors
from permutext.vector_formats.writer import resolve_export_format, write_vectors

__all__ = ["WordVectors", "read_vectors", "resolve_export_format", "write_vectors"]
