"""A progress bar on the terminal or in a notebook, and a line per stage in a log."""

from typing import Self

import rich.progress
from rich.console import Console


class Progress:
    """Shows nothing until it is entered."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._is_log = not (self._console.is_terminal or self._console.is_jupyter)
        self._bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}"),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            disable=self._is_log,
            refresh_per_second=2,
            speed_estimate_period=600,
        )
        self._task = self._bar.add_task("Starting", total=None)
        self._is_shown = False

    def __enter__(self) -> Self:
        self._is_shown = True
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_shown = False
        if not self._is_log:
            self._bar.stop()

    def stage(self, name: str, total: int | None = None, done: int = 0) -> None:
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(name, total=total, completed=done)
        self._log(name)

    def advance(self, count: int) -> None:
        self._bar.advance(self._task, count)

    def reach(self, done: int) -> None:
        """A milestone, worth a line in a log."""
        self._bar.update(self._task, completed=done)
        task = self._bar.tasks[0]
        if task.total and done < task.total:
            left = f", about {task.time_remaining / 60:.1f} min left" if task.time_remaining else ""
            self._log(f"  {done:,} of {task.total:,.0f}{left}")

    def _log(self, line: str) -> None:
        if self._is_shown and self._is_log:
            self._console.print(line, markup=False, highlight=False)
