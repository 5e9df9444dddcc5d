"""Where combos stand alone, overrides call for work on theirs only. The others' rows carry over."""

from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa

from combocast.core.series import Keys
from combocast.hierarchy.levels import level_of
from combocast.inputs.combos import node_name
from combocast.pipeline.batches import unstamped
from combocast.pipeline.job import Job
from combocast.pipeline.totals.hierarchy import Structure
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.tables.hierarchy import RECONCILED, RECONCILED_FORECASTS
from combocast.tables.results import FORECASTS
from combocast.tables.table import Table


def leaves_under(job: Job, structure: Structure, nodes: set[Keys]) -> Frame:
    leaves = job.sql(f"SELECT DISTINCT combo, {structure.keys} FROM {{input_data}}")
    above = replace(structure, levels=sorted({level_of(keys) for keys in nodes}))
    under = job.sql(
        f"""
        SELECT DISTINCT combo FROM {{above}}
        WHERE {structure.node_name} IN (SELECT _name FROM {{nodes}})
        """,
        above=above.at_each_level(leaves, ["combo"]),
        nodes=pa.table({"_name": [node_name(keys, job.layout) for keys in nodes]}),
    )
    return job.runtime.cached(under)


@dataclass(frozen=True)
class Amendment:
    """Of a parent version from which `job` differs in its overrides alone."""

    job: Job
    structure: Structure
    parent: int | None  # without one, every combo is worked out

    @cached_property
    def touched(self) -> Frame | None:
        """By either version's overrides."""
        if self.parent is None:
            return None
        query = """
            SELECT combo FROM {_reconciled} WHERE combo IS NOT NULL
            UNION SELECT combo FROM {before} WHERE combo IS NOT NULL
        """
        before = self.job.read(RECONCILED, self.parent)
        return self.job.runtime.cached(self.job.sql(query, before=before))

    def completed(self, table: Table, fresh: Frame) -> Frame:
        """The touched combos' rows of `fresh`, and the parent's for the others."""
        if self.parent is None:
            return fresh
        columns = column_list(unstamped(table.schema(self.job.layout)).names)
        query = f"""
            SELECT {columns} FROM {{fresh}} WHERE combo IN (SELECT combo FROM {{touched}})
            UNION ALL SELECT {columns} FROM {{before}}
            WHERE combo NOT IN (SELECT combo FROM {{touched}})
        """
        return self.job.sql(query, fresh=fresh, touched=self.touched, before=self._before(table))

    def _before(self, table: Table) -> Frame:
        if table is not RECONCILED_FORECASTS:
            return self.job.read(table, self.parent)
        # Without overrides the parent has none, and with them it has these same rows.
        query = """
            SELECT *, true AS is_leaf, forecast AS base_forecast,
                CAST(0 AS BIGINT) AS leaves_left_out, CAST(NULL AS STRING) AS left_out
            FROM {before} CROSS JOIN {named}
        """
        named = pa.table({"level": [self.structure.name_of(self.structure.levels[-1])]})
        return self.job.sql(query, before=self._before(FORECASTS), named=named)
