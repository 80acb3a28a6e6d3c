"""The command that describes a model."""

from collections.abc import Iterator

from permutext.cli.output import JsonFlag, print_json, print_table
from permutext.cli.space_options import ModelDirectory
from permutext.io.model_directory import Tree
from permutext.loading import inspect_model
from permutext.models.description import format_vectors
from permutext.results import Table
from permutext.transforms.config import SpaceConfig

MAX_LISTED_WORDS = 5
MAX_LISTED_SOURCES = 20


def run_info(model: ModelDirectory, /, *, json: JsonFlag = False) -> None:
    """Verify a model, and show its settings and sources.

    It also shows the size, the stored vectors and a paragraph for a methods section.
    """
    info = inspect_model(model)
    if json:
        print_json(info)
    else:
        print_table(Table(_iter_rows(info), ["property", "value"]))


def _iter_rows(info: Tree) -> Iterator[tuple[str, str]]:
    summary = {name: info[name] for name in ("kind", "tokens", "words", "fingerprint")}
    for name, value in (summary | info["settings"] | info["tokenizer"]).items():
        yield name, _format_setting(value)
    yield from (("source", text) for text in _iter_sources(info))
    for name in info["unfinished"]:
        yield "unfinished run", f"over {name}; --resume continues it"
    for cached in info["vectors"]:
        yield "vectors", f"{format_vectors(cached)}, minimum count {cached['min_count']}"
    is_unbuilt = SpaceConfig.from_json(info["view"]).is_cacheable and not info["vectors"]
    note = " (built when next needed)" * is_unbuilt
    yield "default vectors", format_vectors(info["view"]) + note
    for point in info["growth"]:
        yield "growth", f"{point['words']:,} words after {point['tokens']:,} tokens"
    yield "methods", info["methods"]


def _iter_sources(info: Tree) -> Iterator[str]:
    if info["has_unrecorded_text"]:
        yield "earlier text is not on record (learned in format version 1)"
    for source in info["sources"][:MAX_LISTED_SOURCES]:
        details = [
            source["selection"],
            source["bytes"] and f"{source['bytes']:,} bytes",
            source["checksum"] and f"checksum {source['checksum'][:16]}",
            source["status"] != "learned" and source["status"],
        ]
        yield f"{source['name']} ({', '.join(filter(None, details))})"
    if (hidden_count := len(info["sources"]) - MAX_LISTED_SOURCES) > 0:
        yield f"{hidden_count:,} more files; --json lists them all"
    if info["has_unlisted_text"]:
        yield "text from a stream or from Python values"


def _format_setting(value: object) -> str:
    if isinstance(value, list | tuple):
        suffix = f", … ({len(value):,})" * (len(value) > MAX_LISTED_WORDS)
        value = ", ".join(value[:MAX_LISTED_WORDS]) + suffix
    return "none" if value in ("", None) else str(value)
