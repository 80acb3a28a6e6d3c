"""Scoring one or several spaces on a test."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, combinations
from typing import Literal, get_args

import numpy as np

from permutext.errors import SettingError, check_choice
from permutext.evaluation.catalog import read_test
from permutext.evaluation.estimators import Estimate
from permutext.evaluation.items import ItemSet
from permutext.evaluation.kinds.registry import KINDS
from permutext.evaluation.lookup import ItemLookup
from permutext.evaluation.results import Difference, Evaluation, SideBySide
from permutext.io.frames import Frame
from permutext.loading import ModelSource, resolve_space

UnknownPolicy = Literal["skip", "wrong"]
type TestSource = ItemSet | str | os.PathLike[str] | Frame

_UNDEFINED = Estimate(math.nan, (math.nan, math.nan), math.nan)


def evaluate(
    space: ModelSource, test: TestSource = "ws353", *, unknown: UnknownPolicy = "skip"
) -> Evaluation:
    """Score word vectors on a test.

    Args:
        space: A space, a model, or the path of a model or vector file.
        test: A file, a DataFrame, the name of a test set, or the result of `read_test`.
        unknown: "skip" omits an item that has an unknown word. "wrong" counts it as a wrong
            answer, a cosine of 0 or a prediction of the mean norm.

    Returns:
        The score with its interval, p-value and coverage.

    Raises:
        InputError: The test cannot be read.
    """
    return evaluate_many({"": space}, test, unknown=unknown).results[""]


def evaluate_many(
    spaces: Mapping[str, ModelSource],
    test: TestSource = "ws353",
    *,
    unknown: UnknownPolicy = "skip",
) -> SideBySide:
    """Score several spaces on the same items, and test each pairwise difference.

    Args:
        spaces: Spaces, models or paths, by name.
        test: A file, a DataFrame, the name of a test set, or the result of `read_test`.
        unknown: "skip" scores the items that all spaces know. "wrong" scores every item.

    Returns:
        The result of each space, and the differences.

    Raises:
        SettingError: `spaces` is not a nonempty mapping.
        InputError: The test cannot be read.
    """
    check_choice("unknown", unknown, get_args(UnknownPolicy))
    if not (isinstance(spaces, Mapping) and spaces):
        raise SettingError('Give the spaces by name, as in {"old": space1, "new": space2}.')
    test = test if isinstance(test, ItemSet) else read_test(test)
    run = _EvaluationRun(spaces, test, unknown)
    section_items: dict[str, list[int]] = {}
    for index, section in enumerate(test.sections):
        if section:
            section_items.setdefault(section, []).append(index)
    overall = run.compute_results(np.arange(len(test.items)))
    sections = {name: run.compute_results(np.array(items)) for name, items in section_items.items()}
    results = {
        name: replace(result, sections={key: part.results[name] for key, part in sections.items()})
        for name, result in overall.results.items()
    }
    return SideBySide(results, overall.differences, sections)


class _EvaluationRun:
    """The responses of several spaces to one test."""

    def __init__(
        self, spaces: Mapping[str, ModelSource], test: ItemSet, unknown: UnknownPolicy
    ) -> None:
        self._test, self._unknown, self._names = test, unknown, list(spaces)
        self._kind = KINDS[test.kind]
        resolved = list(map(resolve_space, spaces.values()))
        candidates = [word for word in test.candidates if all(word in space for space in resolved)]
        self._lookups = [
            ItemLookup(space, replace(test, candidates=candidates)) for space in resolved
        ]
        is_shared = np.logical_and.reduce([lookup.is_known for lookup in self._lookups])
        self._is_scored = is_shared | (unknown != "skip")
        self._responses = np.zeros((len(spaces), len(test.items)))
        for lookup, responses in zip(self._lookups, self._responses, strict=True):
            if len(items := np.flatnonzero(self._is_scored & lookup.is_known)):
                responses[items] = self._kind.score_items(lookup, items)

    def compute_results(self, items: np.ndarray) -> SideBySide:
        """Compute the results on the items with the indices `items`."""
        scored, estimator = items[self._is_scored[items]], None
        if len(scored):
            estimator = self._kind.build_estimator(
                self._lookups, scored, self._responses[:, scored]
            )
        words = set(chain.from_iterable(self._test.items[index] for index in items.tolist()))
        results = {}
        for index, (name, lookup) in enumerate(zip(self._names, self._lookups, strict=True)):
            estimate = estimator.estimate_score(index) if estimator else _UNDEFINED
            coverage = float(lookup.is_known[items].mean())
            responses = self._responses[index, scored]
            is_undefined = math.isnan(estimate.score)
            results[name] = Evaluation(
                self._test.name,
                self._test.kind,
                *estimate,
                coverage=coverage,
                scored=len(scored),
                items=len(items),
                unknown=self._unknown,
                note=self._explain_undefined_score(scored, coverage) if is_undefined else "",
                unknown_words=[word for word in lookup.unknown_words if word in words],
                details=self._kind.compute_details(lookup, responses) if estimator else {},
            )
        differences = [
            Difference(a, b, *(estimator.estimate_difference(i, j) if estimator else _UNDEFINED))
            for (i, a), (j, b) in combinations(enumerate(self._names), 2)
        ]
        return SideBySide(results, differences)

    def _explain_undefined_score(self, scored: np.ndarray, coverage: float) -> str:
        if not coverage:
            return "every item has an unknown word"
        if not len(scored):
            return "no item is known to all the spaces"
        return self._kind.explain_undefined(self._test, scored)
