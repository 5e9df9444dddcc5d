"""Find the hierarchy's levels in the runtime, where the keys are."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import pyarrow as pa

from combocast.hierarchy.levels import (
    Level,
    Overlap,
    declared_levels,
    detect_levels,
    is_grouped,
    level_name,
)
from combocast.inputs import combo_name
from combocast.inputs.names import combo_name_sql
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.layout import Layout


@dataclass(frozen=True)
class Structure:
    """The levels from the total down to the leaves, which are the only one without a hierarchy."""

    runtime: Runtime
    layout: Layout
    levels: Sequence[Level]

    @property
    def has_totals(self) -> bool:
        return len(self.levels) > 1

    @property
    def keys(self) -> str:
        """The key columns, for a query."""
        return ", ".join(_quoted_keys(self.layout))

    @property
    def node_name(self) -> str:
        """A node's `combo`, for a query in which keys may be null."""
        names = (
            f"coalesce({combo_name_sql([key])}, '{combo_name([None])}')"
            for key in _quoted_keys(self.layout)
        )
        return " || '--' || ".join(names)

    def name_of(self, level: Level) -> str:
        return level_name(level, [key.name for key in self.layout.keys])

    def at_each_level(self, rows: Frame, columns: Sequence[str]) -> Frame:
        """Each row once per level, with `level`, `is_leaf`, that level's keys and `columns`."""
        keys = _quoted_keys(self.layout)
        levels = {
            "level": [self.name_of(level) for level in self.levels],
            "is_leaf": [len(level) == len(keys) for level in self.levels],
            **{f"_keeps_{at}": [at in level for level in self.levels] for at in range(len(keys))},
        }
        kept = [f"CASE WHEN _keeps_{at} THEN {key} END AS {key}" for at, key in enumerate(keys)]
        return self.runtime.sql(
            f"""
            SELECT level, is_leaf, {", ".join([*kept, *columns])}
            FROM {{given}} CROSS JOIN {{levels}}
            """,
            given=rows,
            levels=self.runtime.frame(pa.table(levels)),
        )

    def describe(self, rows: Frame) -> str:
        nodes = self.runtime.sql(
            f"""
            SELECT level, count(*) AS nodes
            FROM (SELECT DISTINCT level, {self.keys} FROM {{given}}) AS named GROUP BY level
            """,
            given=self.at_each_level(leaf_keys(self.runtime, self.layout, rows), []),
        )
        counts = self.runtime.collect(nodes).set_index("level")["nodes"]
        levels = ", ".join(f"{name} ({counts[name]:,})" for name in map(self.name_of, self.levels))
        kind = "grouped" if is_grouped(self.levels) else "standard"
        return f"{kind}, {counts.sum():,} nodes: {levels}"


def find_structure(runtime: Runtime, settings: Settings, layout: Layout, rows: Frame) -> Structure:
    count, levels = len(layout.keys), []
    if settings.hierarchy:
        position = [key.name for key in layout.keys].index
        levels = declared_levels([list(map(position, chain)) for chain in settings.chains], count)
    elif settings.allow_hierarchical_forecast and count > 1:
        levels = detect_levels(_overlaps(runtime, layout, rows), count)
    return Structure(runtime, layout, levels or [tuple(range(count))])


def leaf_keys(runtime: Runtime, layout: Layout, rows: Frame) -> Frame:
    keys = ", ".join(_quoted_keys(layout))
    return runtime.sql(f"SELECT DISTINCT {keys} FROM {{given}}", given=rows)


def _overlaps(runtime: Runtime, layout: Layout, rows: Frame) -> dict[tuple[int, int], Overlap]:
    keys = _quoted_keys(layout)
    query = " UNION ALL ".join(
        f"""
        SELECT {child} AS child, {parent} AS parent, count(*) AS labels,
            count(CASE WHEN _lowest = _highest THEN 1 END) AS under_one
        FROM (
            SELECT min({keys[parent]}) AS _lowest, max({keys[parent]}) AS _highest
            FROM {{leaves}} GROUP BY {keys[child]}
        ) AS parents
        """
        for child, parent in permutations(range(len(keys)), 2)
    )
    found = runtime.collect(runtime.sql(query, leaves=leaf_keys(runtime, layout, rows)))
    return {
        (row.child, row.parent): Overlap(row.labels, row.under_one) for row in found.itertuples()
    }


def _quoted_keys(layout: Layout) -> list[str]:
    return [f"`{key}`" for key in layout.stored_keys]
