"""The tests that an experiment scores, under the paper's names where they are the paper's."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from permutext.errors import SettingError
from permutext.evaluation import TEST_NAMES, read_test
from permutext.evaluation.catalog import locate_test_sets
from permutext.evaluation.items import ItemSet
from permutext.experiments.published import TESTS
from permutext.io.tables.reader import require_utf8

TestSource = str | os.PathLike[str]


def read_test_sets(sources: Iterable[TestSource] | TestSource | None) -> dict[str, ItemSet]:
    """Read tests by name, the paper's first. A source is a file, a named set, or "NAME=FILE"."""
    if sources is None:
        sources = locate_test_sets(name for name in TEST_NAMES if "analogies" not in name)[0]
    test_sets: dict[str, ItemSet] = {}
    for argument in [sources] if isinstance(sources, str | os.PathLike) else sources:
        source = os.fspath(argument)
        label, _, file = source.partition("=")
        if not (label and file) or Path(source).exists():
            label, file = Path(source).stem, source
        letters = re.sub(r"[\W_]", "", label.casefold())
        name = next((name for name in TESTS if re.fullmatch(TESTS[name], letters)), label)
        if name in test_sets:
            raise SettingError(f"Two tests are called {name}. Rename one by giving NAME={file}.")
        with require_utf8(file):
            test_sets[name] = read_test(file)
        if (kind := test_sets[name].kind) not in ("ratings", "synonyms"):
            raise SettingError(
                f"{file} holds {kind}, and experiments score ratings and synonym tests. "
                f"Use `permutext evaluate` for {kind}."
            )
    if not test_sets:
        raise SettingError("tests must list at least one test.")
    return {name: test_sets[name] for name in (*TESTS, *test_sets) if name in test_sets}
