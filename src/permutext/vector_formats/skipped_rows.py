"""The policy for malformed rows: a few are skipped with a warning, and more are an error."""

from permutext.errors import InputError
from permutext.runtime.logging import log

MAX_SKIPPED_FRACTION = 0.01
_MAX_LISTED = 3


class SkippedRows:
    """The malformed rows of one vector file.

    A file of three rows or more may have one, and a larger file up to `MAX_SKIPPED_FRACTION`.
    """

    def __init__(self, name: str) -> None:
        self.count = 0
        self._name = name
        self._problems: list[str] = []

    def add(self, problem: str, row_number: int) -> None:
        """Record a malformed row. Raise early if the first `row_number` rows have far too many."""
        self.count += 1
        if len(self._problems) < _MAX_LISTED:
            self._problems.append(problem)
        if self.count > 100 + 10 * MAX_SKIPPED_FRACTION * row_number:
            raise self._make_error()

    def validate(self, valid_count: int) -> None:
        """Raise `InputError` if too many rows were skipped, beside `valid_count` valid rows."""
        row_count = valid_count + self.count
        if self.count > max(row_count >= 3, MAX_SKIPPED_FRACTION * row_count):
            raise self._make_error()

    def report(self, valid_count: int) -> None:
        """Call `validate`, and then log the skipped rows."""
        self.validate(valid_count)
        row_count = valid_count + self.count
        if self.count:
            log.warning(
                f"{self._name}: skipped {self.count:,} of {row_count:,} rows: "
                f"{'; '.join(self._problems)}{'; …' * (self.count > _MAX_LISTED)}."
            )

    def _make_error(self) -> InputError:
        others = f" (at least {self.count:,} rows are malformed)" * (self.count > 1)
        return InputError(self._problems[0] + others)
