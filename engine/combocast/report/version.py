"""The version that a report describes, and the way to its tables."""

from functools import cached_property
from typing import Any

import pyarrow as pa

from combocast.hierarchy.levels import Level, level_of
from combocast.project.runs import Run, earlier_runs, last_close
from combocast.project.version import Version
from combocast.report.timeline import Timeline
from combocast.runtime import Frame

Row = dict[str, Any]

_MOST_GROUPS = 500


class ReportedVersion(Version):
    @cached_property
    def settings(self) -> dict[str, Any]:
        return self.run.read_settings()

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.layout, self.settings["forecast_horizon"])

    @cached_property
    def days(self) -> Frame:
        return self.runtime.frame(self.timeline.days())

    @cached_property
    def keys(self) -> list[str]:
        """Our names for the key columns, which no working column can clash with."""
        return [f"_key{position}" for position in range(len(self.layout.keys))]

    @cached_property
    def renamed_keys(self) -> str:
        pairs = zip(self.layout.stored_keys, self.keys, strict=True)
        return ", ".join(f"`{stored}` AS {key}" for stored, key in pairs)

    @cached_property
    def earlier(self) -> list[Run]:
        """The published versions that led to this one, oldest first."""
        return [run for run in earlier_runs(self.runtime, self.run) if run.was_issued]

    @cached_property
    def previous(self) -> Run | None:
        return last_close(self.runtime, self.run)

    @property
    def comparable(self) -> Run | None:
        """The previous version, if it forecast the same thing."""
        return self.previous if self.previous and self.run.has_same_subject(self.previous) else None

    @cached_property
    def levels(self) -> list[Level]:
        """From the total to the combos: the hierarchy's, or one for each key that groups them."""
        between = (self._hierarchy_levels() or self._key_levels()) if len(self.keys) > 1 else []
        totals = sorted({(), *between}, key=lambda level: (len(level), level))
        return [*totals, tuple(range(len(self.keys)))]

    def rows(self, query: str, **frames: Frame | pa.Table) -> list[Row]:
        """A bounded result, with None for null."""
        found = self.query(query, **frames)
        return list(pa.Table.from_pandas(found, preserve_index=False).to_pylist())

    def _hierarchy_levels(self) -> list[Level]:
        kept = ", ".join(f"min(`{key}`) AS `{key}`" for key in self.layout.stored_keys)
        query = f"SELECT {kept} FROM {{reconciled_forecasts}} WHERE NOT is_leaf GROUP BY level"
        return [level for keys in self.rows(query) if (level := level_of(tuple(keys.values())))]

    def _key_levels(self) -> list[Level]:
        counts = ", ".join(f"count(DISTINCT `{key}`) AS `{key}`" for key in self.layout.stored_keys)
        [labels] = self.rows(f"SELECT {counts} FROM {{best_runs}}")
        most = min(_MOST_GROUPS, self.run.combos - 1)
        return [(position,) for position, count in enumerate(labels.values()) if 1 < count <= most]
