"""What every stage is handed: one version of one project, on one runtime."""

from dataclasses import dataclass, field
from functools import cached_property

from combocast.project.runs import Run
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.layout import Layout
from combocast.tables.table import Table
from combocast.workflows.progress import Progress


@dataclass(frozen=True)
class Job:
    """Stays on the driver: give workers `settings` and `layout`, not this."""

    runtime: Runtime
    settings: Settings
    run: Run
    progress: Progress = field(default_factory=Progress)

    @property
    def version(self) -> int:
        return self.run.agent_version

    @cached_property
    def layout(self) -> Layout:
        return self.run.read_layout()

    def read(self, table: Table, version: int | None = None) -> Frame:
        return self.runtime.read(table.name, version or self.version)

    def write(self, table: Table, rows: Frame) -> None:
        """Replace this version's rows."""
        self.runtime.write(self._stamped(rows), table.name, self.version)

    def append(self, table: Table, rows: Frame) -> None:
        self.runtime.append(self._stamped(rows), table.name)

    def copy(self, table: Table, version: int) -> None:
        """Take another version's rows, if it has any, as this one's."""
        if self.runtime.exists(table.name):
            self.write(table, self.read(table, version))

    def count(self, table: Table, version: int | None = None, of: str = "*") -> int:
        if not self.runtime.exists(table.name):
            return 0
        counted = self.runtime.sql(
            f"SELECT count({of}) AS n FROM {{t}}", t=self.read(table, version)
        )
        return int(self.runtime.collect(counted)["n"].iloc[0])

    def _stamped(self, rows: Frame) -> Frame:
        names = [name for name in self.runtime.schema(rows).names if name != "agent_version"]
        columns = ", ".join(f"`{name}`" for name in names)
        stamp = f"CAST({self.version} AS BIGINT) AS agent_version"
        return self.runtime.sql(f"SELECT {stamp}, {columns} FROM {{given}}", given=rows)
