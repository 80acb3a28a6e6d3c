"""The description of a model that `Model.info` returns."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from permutext import __version__
from permutext.io.model_directory import Tree
from permutext.models.ledger import UNKNOWN_SIZE, Ledger, LedgerEntry
from permutext.transforms.config import SpaceConfig

if TYPE_CHECKING:
    from permutext.models.base import Model


def describe_model(model: Model, cached_vectors: list[Tree]) -> Tree:
    """Return the result of `Model.info`. The caller must hold the model's lock."""
    contents, cursors = model.materialize_contents(), model.resume_cursors.values()
    info = {
        "kind": model.kind,
        "tokens": model.tokens,
        "words": len(model.rank_words()),
        "fingerprint": model.fingerprint(),
        **model.serialize_settings(),
        "vectors": cached_vectors,
        "unfinished": [cursor["name"] for cursor in cursors if not cursor["finished"]],
        "growth": [{"tokens": tokens, "words": words} for tokens, words in contents.growth],
        "sources": _describe_sources(model.ledger),
        "has_unlisted_text": model.ledger.has_unlisted_text,
        "has_unrecorded_text": not contents.is_fully_hashed,
    }
    return info | {"methods": _format_methods(info)}


def _describe_sources(ledger: Ledger) -> list[Tree]:
    """Return the name, size, checksum, selection and status of each learned file."""
    return [
        {
            "name": entry.name,
            "bytes": None if entry.size == UNKNOWN_SIZE else entry.size,
            "checksum": entry.checksum or None,
            "selection": entry.selection or None,
            "status": _get_status(ledger, entry),
        }
        for entry in ledger
    ]


def _get_status(ledger: Ledger, entry: LedgerEntry) -> str:
    if entry.run:
        return "unfinished"
    return "learned" if ledger.is_verified(entry) else "learned before other text was forgotten"


def format_vectors(space: Tree) -> str:
    """Describe a space, given its stored configuration or the description of its vectors."""
    spelling = "with spelling" if space["spelling"] else "no spelling"
    channel = f" {space['channel']}" if space["channel"] else ""
    steps = [space[key] for key in ("weighting", "reduction") if space.get(key, "none") != "none"]
    if (
        not (space.get("refine") or space.get("refined"))
        and space.get("reduction", "none") == "none"
    ):
        sums = "centred sums" if space.get("center") or space.get("centered") else "raw sums"
        return f"{steps[0] if steps else sums}{channel}, no spelling"
    if steps:
        return f"{' + '.join(steps)}{channel}, {space['size']} dimensions, no spelling"
    return f"refined{channel}, {space['size']} dimensions, {spelling}"


def _format_methods(info: Tree) -> str:
    """Return a paragraph with all that a reader needs to reproduce and verify a model."""
    file_count = len(info["sources"])
    has_only_files = file_count and not (info["has_unlisted_text"] or info["has_unrecorded_text"])
    origin = f" in {file_count:,} file{'s' * (file_count > 1)}" if has_only_files else ""
    settings = f" ({_format_settings(info['settings'])})" if info["settings"] else ""
    min_count = SpaceConfig.from_json(info["view"]).resolve_min_count(info["tokens"])
    return (
        f"Word vectors were computed with permutext {__version__}, using the "
        f"{info['kind']} model{settings}. The corpus had {info['tokens']:,} tokens{origin}, and "
        f"the vocabulary {info['words']:,} words (tokenizer: "
        f"{_format_settings(info['tokenizer'])}). Default vectors: {format_vectors(info['view'])}, "
        f"minimum count {min_count}. The model's fingerprint is {info['fingerprint']}."
    )


def _format_settings(settings: Tree) -> str:
    def format_value(value: object) -> str:
        if isinstance(value, list | tuple):
            return f"a list of {len(value):,}" if value else "none"
        return "none" if value is None else value if isinstance(value, str) else json.dumps(value)

    return ", ".join(f"{name} = {format_value(value)}" for name, value in settings.items())
