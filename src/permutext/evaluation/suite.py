"""Scoring stored models on several tests: the implementation of the evaluate command."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from permutext.errors import InputError
from permutext.evaluation.catalog import TEST_NAMES, is_named_test, locate_test_sets, read_test
from permutext.evaluation.items import Kind
from permutext.evaluation.results import COLUMNS
from permutext.evaluation.scoring import UnknownPolicy, evaluate_many
from permutext.results import Table
from permutext.runtime.logging import log
from permutext.runtime.progress import track_progress
from permutext.space.space import Space


class SuiteResult(NamedTuple):
    """The rows of all results, and a message about unavailable named test sets, if any."""

    table: Table
    unavailable: str


def evaluate_suite(
    paths: Sequence[Path],
    tests: Sequence[str],
    load_space: Callable[[Path], Space],
    *,
    unknown: UnknownPolicy = "skip",
    download: bool = False,
    kind: Kind | None = None,
    score_column: str | None = None,
    encoding: str = "utf-8",
) -> SuiteResult:
    """Score the models at `paths` on `tests`, or on every available named set if it is empty.

    The tests are read before `load_space` is called for any path. The keyword options are those
    of `evaluate_many` and `read_test`.

    Raises:
        InputError: A test file cannot be read, or no test is available.
    """
    available, unavailable = locate_test_sets(filter(is_named_test, tests or TEST_NAMES), download)
    test_sets = [
        read_test(test, kind=kind, score_column=score_column, encoding=encoding)
        for test in tests or available
        if test in available or not is_named_test(test)
    ]
    if not test_sets:
        raise InputError(unavailable)
    has_unique_names = len({path.name for path in paths}) == len(paths)
    spaces = {(path.name if has_unique_names else str(path)): load_space(path) for path in paths}
    table = Table(columns=COLUMNS)
    with track_progress("Evaluating", len(test_sets)) as advance:
        for test in test_sets:
            comparison = evaluate_many(spaces, test, unknown=unknown)
            table += comparison.table()
            for name, result in comparison.results.items():
                if result.note:
                    log.warning("%s has no score on %s: %s.", name, test.name, result.note)
                if details := [
                    f"{key.replace('_', ' ')} {n:,g}" for key, n in result.details.items()
                ]:
                    log.info("%s on %s: %s.", name, test.name, ", ".join(details))
            advance()
    return SuiteResult(table, unavailable)
