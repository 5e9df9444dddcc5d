"""The project as a job sees it, where whatever is written is thrown away."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory

from combocast.analyst.sources import Scan, open_tables
from combocast.runtime import Frame, Runtime
from combocast.runtime.local import LocalRuntime
from combocast.settings import Settings


@contextmanager
def open_scratch(settings: Settings) -> Iterator[Runtime]:
    """It needs no claim and no write access, and runs on this machine whatever the engine."""
    with (
        open_tables(settings) as (project, scan),
        TemporaryDirectory(prefix="combocast-") as folder,
        closing(_Scratch(folder, settings.num_cores, project, scan)) as scratch,
    ):
        yield scratch


class _Scratch(LocalRuntime):
    """A table that has been written in `folder` hides the project's, with all its versions."""

    def __init__(self, folder: str, workers: int | None, project: Runtime, scan: Scan) -> None:
        super().__init__(folder, workers)
        self._project, self._scan_project = project, scan

    def exists(self, table: str) -> bool:
        return super().exists(table) or self._project.exists(table)

    def read(self, table: str, version: int | None = None) -> Frame:
        if super().exists(table):
            return super().read(table, version)
        return self.frame(self._scan_project(table, None if version is None else [version]))
