"""What every stage is handed: one version of one project, which it may write."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pyarrow as pa

from combocast.core.task import Task
from combocast.effects.pooling import priors_from
from combocast.pipeline.batches import BatchFunction, largest_batch, map_batches, map_combos
from combocast.pipeline.progress import Progress
from combocast.project.runs import Run
from combocast.project.version import Version, column_list
from combocast.runtime import Frame
from combocast.settings import Settings, validate_settings
from combocast.settings.group import Mark, Percentage
from combocast.tables.table import Table
from combocast.tracking import Tracker


@dataclass(frozen=True)
class Job(Version):
    """Stays on the driver: give workers `settings` and `layout`, not this."""

    settings: Settings
    progress: Progress = field(default_factory=Progress)
    tracker: Tracker = field(default_factory=Tracker)

    @cached_property
    def task(self) -> Task:
        """With the panel's priors, so only for the stages that come after the pooling."""
        rows = self.query("SELECT * FROM {_pooled_effects}").to_dict("records")
        return replace(self.settings.task, priors=priors_from(rows))

    def write(self, table: Table, rows: Frame | pa.Table) -> None:
        """Replace this version's rows."""
        self.runtime.write(self._stamped(rows), table.name, self.version)

    def append(self, table: Table, rows: Frame | pa.Table) -> None:
        self.runtime.append(self._stamped(rows), table.name)

    def write_all(self, rows: Mapping[str, Frame | pa.Table]) -> None:
        """By the table's name. The commits run side by side, so none may vouch for another."""
        self.runtime.write_all({name: self._stamped(rows[name]) for name in rows}, self.version)

    def copy(self, tables: Iterable[Table], version: int) -> None:
        """Take another version's rows, if it has any, as this one's."""
        stored = (table for table in tables if self.runtime.exists(table.name))
        self.write_all({table.name: self.read(table, version) for table in stored})

    def map_combos(self, rows: Frame, function: BatchFunction, schema: pa.Schema) -> Frame:
        return map_combos(self.runtime, rows, function, schema, self.run.combos, self.layout)

    def map_at_once(
        self, rows: Frame, function: BatchFunction, schema: pa.Schema, combos: int | None = None
    ) -> Frame:
        """One worker has all the rows. `combos` counts those that they are of, if not all."""
        rows = self.sql("SELECT *, CAST(0 AS INT) AS batch FROM {given}", given=rows)
        is_light = (self.run.combos if combos is None else combos) <= largest_batch(self.layout)
        return map_batches(self.runtime, rows, function, schema, 1, is_light=is_light)

    def _stamped(self, rows: Frame | pa.Table) -> Frame:
        schema = rows.schema if isinstance(rows, pa.Table) else self.runtime.schema(rows)
        columns = column_list(name for name in schema.names if name != "agent_version")
        stamp = f"CAST({self.version} AS BIGINT) AS agent_version"
        return self.sql(f"SELECT {stamp}, {columns} FROM {{given}}", given=rows)


def as_forecast(settings: Settings, run: Run, but: Sequence[str] = ()) -> Settings:
    """The settings that a version's forecasts were made with, and today's way to run a job."""
    then, now = run.read_settings(), settings.decisive(with_defaults=True)
    kept = {name: then[name] for name in then.keys() & now.keys() - {"llm", "own_models", *but}}
    kept |= {name: Percentage(kept[name]) for name in Settings.marked(Mark.FRACTION) & {*kept}}
    kept["attributes"] = [column.name for column in run.read_layout().attributes]
    return validate_settings({**dict(settings), **kept})
