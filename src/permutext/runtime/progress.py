"""Progress bars on standard error, shown only on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from rich.progress import Progress

_active_displays: list[Progress] = []  # At most one: nested bars share the outermost display.


class ProgressCallback(Protocol):
    """Advances a bar by `amount`, and shows `detail` beside it."""

    def __call__(self, amount: float = 1, detail: str = "") -> None: ...


@contextmanager
def track_progress(description: str, total: float | None = None) -> Iterator[ProgressCallback]:
    """Show a progress bar inside a `with` block, and yield the callback that advances it."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda amount=1, detail="": None
        return
    with ExitStack() as stack:
        if not _active_displays:
            _active_displays.append(_create_display())
            stack.callback(_stop_display)
            _active_displays[0].start()
        display = _active_displays[0]
        task_id = display.add_task(description, total=total, detail="")
        stack.callback(display.remove_task, task_id)
        yield lambda amount=1, detail="": display.update(task_id, advance=amount, detail=detail)


def _stop_display() -> None:
    with suppress(OSError):  # A closed terminal must not prevent training from saving.
        _active_displays.pop().stop()


def _create_display() -> Progress:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=24),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
