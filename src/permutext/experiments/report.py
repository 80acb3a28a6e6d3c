"""The output of an experiment: a Markdown report, its CSV tables and its figures."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from permutext import plots
from permutext.errors import SettingError, import_extra
from permutext.io import tables
from permutext.io.output import atomic_write, validate_output_path
from permutext.results import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKUP = re.compile(r"[\\`*_\[\]<>|~$]")


class Report:
    """Collects an experiment's results, so that nothing is written until all are computed."""

    def __init__(self, name: str, output_directory: Path, force: bool) -> None:
        import_extra("matplotlib", "plot")
        try:
            output_directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SettingError(
                f"Cannot create the directory {output_directory}: {error.strerror}."
            ) from error
        for pattern in (
            f"{name}.md",
            f"{name}.csv",
            f"{name}.png",
            f"{name}-*.csv",
            f"{name}-*.png",
        ):
            for path in output_directory.glob(pattern):
                validate_output_path(path, force)
        self._name, self._output_directory, self._force = name, output_directory, force
        self._blocks: list[str] = []
        self._tables: dict[str, Table] = {}
        self._figures: dict[str, Axes] = {}

    def add_markdown(self, *paragraphs: str) -> None:
        """Add Markdown."""
        self._blocks += paragraphs

    def add_table(self, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        """Add a table whose cells are Markdown."""
        lines = [columns, ["---"] * len(columns), *rows]
        self.add_markdown("\n".join(f"| {' | '.join(line)} |" for line in lines))

    def add_csv(self, table: Table, name_suffix: str = "") -> None:
        """Add a CSV file."""
        self._tables[self._get_file_name(name_suffix, "csv")] = table

    def add_figure(self, ax: Axes, caption: str, name_suffix: str = "") -> None:
        """Add the figure that contains `ax`."""
        self._figures[file_name := self._get_file_name(name_suffix, "png")] = ax
        self.add_markdown(f"![{caption}]({file_name})")

    def _get_file_name(self, name_suffix: str, extension: str) -> str:
        return f"{self._name}{name_suffix and '-'}{name_suffix}.{extension}"

    def write(self) -> Path:
        """Write every file. Returns the report's path."""
        for file_name, table in self._tables.items():
            tables.write_table(table, self._output_directory / file_name, self._force)
        for file_name, ax in self._figures.items():
            plots.save(ax, self._output_directory / file_name, force=self._force)
        data = f"Data: {', '.join(f'[{file_name}]({file_name})' for file_name in self._tables)}."
        path = self._output_directory / self._get_file_name("", "md")
        with atomic_write(path, self._force) as stream:
            stream.write(("\n\n".join([*self._blocks, data]) + "\n").encode(errors="replace"))
        return path


def escape_markdown(text: str) -> str:
    """Escape user text, so that Markdown renders it literally."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def format_score(value: float, digits: int = 2, sign: str = "") -> str:
    """Format a score as the papers do, without a leading zero."""
    if math.isnan(value):
        return "undefined"
    return re.sub(r"\b0\.", ".", f"{value:{sign}z.{digits}f}").replace("-", "−")
