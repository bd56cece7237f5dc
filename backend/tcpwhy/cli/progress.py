"""A progress bar on standard error, for work that turns out to be long."""

import sys
import time
from types import TracebackType
from typing import TYPE_CHECKING, Self

from tcpwhy.cli.terminal import printable

if TYPE_CHECKING:
    import rich.progress

# Shorter work needs no bar, and would spend a tenth of its time importing one.
QUIET_S = 0.5


class ProgressBar:
    """A `Progress` callback. It draws only on a terminal, and leaves nothing behind."""

    def __init__(self) -> None:
        self._show_at = time.monotonic() + QUIET_S
        self._bar: rich.progress.Progress | None = None
        self._total: int | None = None

    def __call__(self, stage: str, share: float | None) -> None:
        if self._bar is None:
            if time.monotonic() < self._show_at or not sys.stderr.isatty():
                return
            self._bar = _start_bar()
        total = None if share is None else 1
        if self._bar.task_ids and total != self._total:  # a task cannot lose its total
            self._bar.remove_task(self._bar.task_ids[0])
        task = self._bar.task_ids[0] if self._bar.task_ids else self._bar.add_task("", total=total)
        self._total = total
        self._bar.update(task, description=printable(stage), completed=share or 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._bar is not None:
            self._bar.stop()


def _start_bar() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.start()
    return bar
