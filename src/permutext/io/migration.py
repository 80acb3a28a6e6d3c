"""Upgrading the content of a manifest from an earlier format version, in memory.

A migration gives every new setting the explicit value under which the stored model behaves as it
did, so that its fingerprint is unchanged, also after the same update or forget.
"""

import copy
import re
from collections.abc import Callable
from typing import Any

type _Content = dict[str, Any]


def _migrate_version_1(content: _Content) -> None:
    if "runs" not in content:  # A tensor, whose form is unchanged.
        return
    content["tokenizer"] |= {"rules": 1, "language": None}
    content["view"]["spelling"] = False  # Version 1 did not record whether it was requested.
    content["view"]["center"] = False
    content["hashes"] = {"runs": [], "complete": not content["runs"]}
    content["ledger"] = {"entries": None, "subtractions": 0, "unlisted": False}
    for cursor in content["progress"].values():
        cursor |= {"name": re.split(r"[/\\]", cursor["name"])[-1], "version": 1}


# Each function modifies the content of its version into that of the next.
_MIGRATIONS: dict[int, Callable[[_Content], None]] = {1: _migrate_version_1}

CURRENT_VERSION = max(_MIGRATIONS) + 1


def migrate_content(content: _Content, version: int) -> _Content:
    """Return the content of a manifest of `version` in the form of CURRENT_VERSION."""
    for source_version in range(version, CURRENT_VERSION):
        content = copy.deepcopy(content)
        _MIGRATIONS[source_version](content)
    return content
