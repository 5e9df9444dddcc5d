"""The version that a report describes, and the way to its tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa

from combocast.hierarchy.levels import Level, level_of
from combocast.inputs.combos import combo_name_sql, node_name_sql
from combocast.planning.totals import Totaller
from combocast.project.labels import all_labels
from combocast.project.runs import Run, all_runs, earlier_runs, last_close
from combocast.project.version import Version
from combocast.report.timeline import Timeline
from combocast.runtime import Frame
from combocast.tables.results import FORECASTS
from combocast.tables.table import Table

Row = dict[str, Any]

MOST_LABELLED = 4
_MOST_GROUPS = 500
_MOST_KEPT = 500_000  # rows, which take about 100 MB


def as_rows(found: pd.DataFrame) -> list[Row]:
    """With None for null."""
    return list(pa.Table.from_pandas(found, preserve_index=False).to_pylist())


@dataclass(frozen=True)
class ReportedVersion(Version):
    as_renamed: Callable[[Run], Version] | None = field(default=None, kw_only=True)
    given_levels: Sequence[Level] = field(default=(), kw_only=True)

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
        """Our names for the keys and attributes, which no working column can clash with."""
        return [f"_key{position}" for position in range(len(self.layout.labels))]

    @cached_property
    def renamed_keys(self) -> str:
        pairs = zip(self.layout.stored_labels, self.keys, strict=True)
        return ", ".join(f"`{stored}` AS {key}" for stored, key in pairs)

    @cached_property
    def node_name(self) -> str:
        """For a query: the `combo` of a row whose `keys` are null where they are summed over."""
        return node_name_sql(self.keys, self.layout)

    @cached_property
    def labels(self) -> dict[int, str]:
        """By version."""
        found: dict[int, list[str]] = {}
        for one in all_labels(self.runtime):
            found.setdefault(one.agent_version, []).append(one.label)
        return {number: "; ".join(labels) for number, labels in found.items()}

    @cached_property
    def all_labelled(self) -> list[tuple[str, Run]]:
        """The other versions of the same thing that have a label, newest first."""
        runs = reversed(all_runs(self.runtime)) if self.labels.keys() - {self.version} else []
        return [
            (self.labels[run.agent_version], run)
            for run in runs
            if run.agent_version in self.labels and run.agent_version != self.version
            if run.is_whole and self.run.has_same_subject(run)
        ]

    @property
    def labelled(self) -> list[tuple[str, Run]]:
        """Those that the page compares with."""
        return self.all_labelled[:MOST_LABELLED]

    @cached_property
    def earlier(self) -> list[Run]:
        """The published versions that led to this one, oldest first."""
        return [run for run in earlier_runs(self.runtime, self.run) if run.was_issued]

    @cached_property
    def previous(self) -> Run | None:
        return last_close(self.runtime, self.run) if self.run.follows else None

    @property
    def comparable(self) -> Run | None:
        """The previous version, if it forecast the same thing."""
        return self.previous if self.previous and self.run.has_same_subject(self.previous) else None

    @cached_property
    def first_new(self) -> int:
        """The first step that the comparable version forecast, or else the first ahead."""
        known = self.comparable.read_layout().end - self.layout.end if self.comparable else 0
        return max(min(known, 0) + 1, self.timeline.first_compared)

    @cached_property
    def levels(self) -> list[Level]:
        """From the total to the combos: the hierarchy's, or those in which keys group them."""
        if self.given_levels:
            return list(self.given_levels)
        hierarchy = [level for level in self.stored_levels if level]
        between = (hierarchy or self._key_levels()) if len(self.keys) > 1 else []
        return self.layout.in_order([(), *between, tuple(range(len(self.keys)))])

    @cached_property
    def stored_levels(self) -> list[Level]:
        """Those of the totals that its job worked out."""
        kept = ", ".join(f"min(`{key}`) AS `{key}`" for key in self.layout.stored_labels)
        query = f"SELECT {kept} FROM {{forecast_totals}} WHERE NOT is_leaf GROUP BY level"
        return [level_of(tuple(keys.values())) for keys in self.rows(query)]

    @cached_property
    def totaller(self) -> Totaller:
        return Totaller(self.runtime, self.layout.measures, self.keys)

    @cached_property
    def leaves(self) -> Frame:
        """Each `combo`, its `keys`, and whether it was `skipped` and so has no forecast."""
        query = f"""
            SELECT combo, {self.renamed_keys}, _issued IS NULL AS skipped FROM {{best_runs}}
            LEFT JOIN (SELECT DISTINCT combo, 1 AS _issued FROM {{forecasts}}) AS forecast
                USING (combo)
        """
        return self.runtime.cached(self.sql(query))

    def kept(self, points: Frame) -> Frame:
        """Rows by node and step that many parts of a query use, worked out once if they are few."""
        is_few = self.run.combos * len(self.timeline.steps) <= _MOST_KEPT
        return self.runtime.cached(points) if is_few else points

    def forecasts_of(self, run: Run) -> Frame:
        """Another version's, under this one's names."""
        other = self.as_renamed(run) if self.as_renamed else Version(self.runtime, run)
        return other.read(FORECASTS)

    def has(self, table: Table) -> bool:
        """Whether any version has written it. If not, no query is needed."""
        return self.runtime.exists(table.name)

    def rows(self, query: str, **frames: Frame | pa.Table) -> list[Row]:
        """A bounded result."""
        return as_rows(self.query(query, **frames))

    def _key_levels(self) -> list[Level]:
        """Each label, and the first keys together. Of two that group alike, the fuller is kept."""
        positions = range(len(self.keys))
        firsts = (tuple(range(count)) for count in range(1, len(self.layout.keys)))
        levels = sorted(set(map(self.layout.implied, [*((at,) for at in positions), *firsts])))
        names = (combo_name_sql([self.keys[at] for at in level]) for level in levels)
        counts = ", ".join(f"count(DISTINCT {name}) AS _{at}" for at, name in enumerate(names))
        leaves = f"SELECT {self.renamed_keys} FROM {{best_runs}}"
        [found] = self.rows(f"SELECT {counts} FROM ({leaves}) AS leaves")
        groups = dict(zip(levels, found.values(), strict=True))
        most = min(_MOST_GROUPS, self.run.combos - 1)
        return [
            level
            for level, count in groups.items()
            if 1 < count <= most
            if not any(set(level) < set(other) and groups[other] == count for other in groups)
        ]
