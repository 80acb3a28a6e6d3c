"""Locale-tolerant parsing of numeric cells."""

import math
import re
import unicodedata
from collections.abc import Sequence

from permutext.errors import InputError

_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")  # decimal mark, thousands separator
}


def _parse_candidates(cell: str) -> dict[str, float]:
    """Return the finite value of `cell` for each decimal mark under which it parses."""
    text = unicodedata.normalize("NFKC", cell[:400]).strip().replace("−", "-")
    values = {
        mark: float(re.sub(rf"[^\deE+{mark}-]", "", text).replace(",", "."))
        for mark, pattern in _PATTERNS.items()
        if pattern.fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def is_number(cell: str) -> bool:
    """Return whether `cell` is a finite number, with either decimal mark."""
    return bool(_parse_candidates(cell))


def ends_with_total(labels: Sequence[str], values: Sequence[float]) -> bool:
    """Return whether the last row is a spreadsheet's "Total" of the rows above it."""
    is_labeled = len(labels) > 2 and labels[-1].strip(" :").casefold() in ("total", "sum")
    return is_labeled and math.isclose(values[-1], math.fsum(values[:-1]), rel_tol=1e-3)


def parse_numbers(cells: list[tuple[int, str]], name: str) -> list[float]:
    """Parse a column of numbers such as 1.5, 1,5, 1 234,5, 1,234.5 or 1e3.

    The other cells of the column determine whether the comma of "1,234" is a decimal mark.

    Args:
        cells: (line number, cell) pairs.
        name: The table's name, for error messages.

    Raises:
        InputError: A cell is not a number, or its decimal mark is ambiguous.
    """
    candidates = [_parse_candidates(cell) for _, cell in cells]
    marks = {next(iter(values)) for values in candidates if len(values) == 1}
    numbers = []
    for (line, cell), values in zip(cells, candidates, strict=True):
        location = f"{name}, line {line:,}: {cell.strip()[:40]!r}"
        if not values:
            raise InputError(f"{location} is not a number.")
        if len(set(values.values())) == 1:
            numbers.append(next(iter(values.values())))
        elif len(marks) == 1:
            numbers.append(values[next(iter(marks))])
        elif "." in cell and not marks:
            numbers.append(values["."])
        else:
            raise InputError(
                f"{location} could be {values['.']:g} or {values[',']:g}. "
                "Save the numbers with a decimal point and no thousands separator."
            )
    return numbers
