"""Sum the combos' rows up to totals, in one pass over them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from combocast.hierarchy.levels import Level
from combocast.report.version import ReportedVersion
from combocast.runtime import Frame


@dataclass(frozen=True)
class Rollup:
    """A row is counted only into the finest levels. The others are summed from those."""

    version: ReportedVersion
    levels: Sequence[Level]  # of totals
    combos: Frame | None = None  # a `combo` for each one that is wanted beside the totals

    def sums(self, rows: Frame, by: Sequence[str], amounts: Mapping[str, str]) -> Frame:
        """The version's `keys`, `by`, and the sum of each expression in `amounts`, by its name.

        An expression may also ask whether the combo is `skipped`, and whether the node `is_leaf`.
        """
        groups = ", ".join([*self.version.keys, *by])
        sums = ", ".join(f"sum({amount}) AS {name}" for name, amount in amounts.items())
        # Without the hint Spark would sort every row by its combo.
        return self.version.sql(
            f"""
            WITH finest AS (
                SELECT /*+ SHUFFLE_HASH(parts) */ _source, {groups}, {sums}
                FROM {{given}} JOIN {{parts}} AS parts USING (combo) GROUP BY _source, {groups}
            ), placed AS (
                SELECT {", ".join([self._kept_keys, *by, *amounts])}
                FROM finest JOIN {{levels}} USING (_source)
            )
            SELECT {groups}, {", ".join(f"sum({name}) AS {name}" for name in amounts)}
            FROM placed GROUP BY {groups}
            """,
            given=rows,
            parts=self._parts,
            levels=self._table_of(self._sources),
        )

    @cached_property
    def _sources(self) -> dict[Level, Level]:
        """For each level, the one that it is summed from."""
        finest_first = sorted(self.levels, key=len, reverse=True)
        sources = {
            level: next(finer for finer in finest_first if set(level) <= set(finer))
            for level in self.levels
        }
        leaves = self.version.levels[-1]
        return sources if self.combos is None else sources | {leaves: leaves}

    @cached_property
    def _parts(self) -> Frame:
        """Each combo once for each source, with the keys of its node there."""
        version = self.version
        parts = version.sql(
            f"""
            SELECT combo, skipped, is_leaf, _source, {self._kept_keys}
            FROM {{leaves}} CROSS JOIN {{levels}}
            """,
            leaves=version.leaves,
            levels=self._table_of({source: source for source in self._sources.values()}),
        )
        if self.combos is None:
            return parts
        query = """
            SELECT parts.* FROM {parts} AS parts LEFT JOIN {wanted} AS wanted
            ON parts.combo = wanted.combo WHERE NOT is_leaf OR wanted.combo IS NOT NULL
        """
        return version.sql(query, parts=parts, wanted=self.combos)

    @property
    def _kept_keys(self) -> str:
        return ", ".join(
            f"CASE WHEN _keeps{key} THEN {key} END AS {key}" for key in self.version.keys
        )

    def _table_of(self, sources: Mapping[Level, Level]) -> pa.Table:
        keys, levels = self.version.keys, self.version.levels
        rows = [
            {"_source": levels.index(source), "is_leaf": len(level) == len(keys)}
            | {f"_keeps{key}": at in level for at, key in enumerate(keys)}
            for level, source in sources.items()
        ]
        return pa.Table.from_pylist(rows)
